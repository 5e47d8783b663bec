//! `host`, `block`, `unblock`, `blocks` and `route`.

use std::num::NonZeroU32;

use clap::{Args, Subcommand};
use hindlog_history::Rule;
use serde_json::json;

use crate::failure::{advised, usage};
use crate::outcomes::{exit_status, print, sentence};
use crate::output::message;
use crate::{Context, Exit, Outcome};
use hindlog::{BlockInForce, BlockList, BlockRequest, HostSetting, Name, OpenPeers, Run, TimeSpan, UnblockRequest};

/// Choose where blocks take effect
#[derive(Subcommand)]
pub enum Host {
    /// Move to a host, carrying the blocks in force over to it; this is sealed
    #[command(after_help = "Examples:
  hindlog host set file:/etc/gateway/blocks.json
  hindlog host set exec:./haproxy-host
  hindlog host set mesh-llm:http://127.0.0.1:3131")]
    Set {
        /// store, file:PATH, exec:PROGRAM, mesh-llm:URL, or embedded:NAME for a Rust program that embeds the node
        host: HostSetting,
    },
    /// Show the host
    #[command(after_help = "Example:\n  hindlog host show")]
    Show,
}

impl Host {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let run = match self {
            Self::Set { host } => node.set_host(host)?,
            Self::Show => Run::default(),
        };
        let host = node.host()?;
        context.out.result(&json!({ "host": host, "outcomes": run.outcomes }), |out, _| {
            out.line(host);
            for acted in &run.outcomes {
                out.line(sentence(acted));
            }
        });
        if let Some(error) = run.host_error {
            message(format_args!("the host is set, but no block can be made yet: {error}"));
        }
        Ok(Exit::Done)
    }
}

/// Stop routing to a peer; this is sealed
///
/// A block that would end sooner is lengthened. To shorten a block, undo it first.
///
/// Exit 1: the host refused. 3: it did not confirm, and the next run will settle it.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog block provider-a --for 30m --reason 'timeouts in eu-west'")]
pub struct Block {
    /// The peer's name
    peer: String,
    /// Let the block lapse after this long, such as 30m, 12h or 7d [default: it holds until undone]
    #[arg(long = "for", value_name = "DURATION")]
    length: Option<TimeSpan>,
    /// The same as --for, in days
    #[arg(long, value_name = "N", value_parser = Rule::parse_setting, conflicts_with = "length")]
    days: Option<NonZeroU32>,
    /// Why; `hindlog why` shows it. Only this store holds the text, and `hindlog erase` can erase it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
}

impl Block {
    pub fn run(self, context: &mut Context) -> Outcome {
        let length = self.length.or(self.days.map(TimeSpan::days));
        let run =
            context.node()?.block_with(&BlockRequest { peer: self.peer.parse()?, length, reason: self.reason })?;
        Ok(print(&mut context.out, &run, None))
    }
}

/// Undo a block, whoever made it; this is sealed, and only verdicts on new work can overturn it
///
/// Exit 1: the peer was not blocked, or the host refused. 3: it did not confirm, and the next run will settle it.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog unblock provider-a --reason 'they rolled back'")]
pub struct Unblock {
    /// The peer's name
    peer: String,
    /// Why; `hindlog why` shows it. Only this store holds the text, and `hindlog erase` can erase it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
}

impl Unblock {
    pub fn run(self, context: &mut Context) -> Outcome {
        let run = context.node()?.unblock_with(&UnblockRequest { peer: self.peer.parse()?, reason: self.reason })?;
        Ok(print(&mut context.out, &run, None))
    }
}

/// List the blocks in force, after sealing what others changed on the host
///
/// Exit 1: the host's list could not be read, or the host refused to take a block back. 3: it did not confirm.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog blocks")]
pub struct Blocks;

impl Blocks {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let run = node.catch_up()?;
        for acted in &run.outcomes {
            message(sentence(acted));
        }
        if let Some(error) = &run.host_error {
            message(format_args!("these are the log's blocks alone, as {error}"));
        }
        let list = BlockList { host_error: run.host_error.clone(), ..node.block_list()? };
        context.out.result(&list, |out, list| {
            let row = |(peer, block): (&String, &BlockInForce)| {
                let until = block.until.map_or("undone".into(), |until| until.to_string());
                [peer.clone(), block.by.to_string(), block.since.to_string(), until, format!("{:.12}", block.record)]
            };
            out.table(["PEER", "BY", "SINCE", "UNTIL", "RECORD"], list.blocks.iter().map(row));
        });
        // The command can never reach an embedded host, so reading the log alone is all that it can be asked to do.
        Ok(if matches!(list.host, HostSetting::Embedded(_)) { Exit::Done } else { exit_status(&run) })
    }
}

/// Print the peers that are not blocked, one a line, exactly as given and in that order
///
/// Exit 1: every peer is blocked. 2: the store cannot be read, so nothing is known.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog route provider-a provider-b provider-c")]
pub struct Route {
    /// The candidates
    #[arg(required = true, value_name = "PEER", value_parser = candidate)]
    peers: Vec<String>,
}

/// A caller matches the reply against its own candidates, so a name comes back as it was given.
fn candidate(text: &str) -> hindlog::Result<String> {
    Name::captured(text).map(|_| text.into())
}

impl Route {
    pub fn run(self, context: &mut Context) -> Outcome {
        let open = context.node().and_then(|node| node.route(self.peers)).map_err(|error| usage(advised(&error)))?;
        let open = OpenPeers { peers: open };
        context.out.result(&open, |out, open| {
            for peer in &open.peers {
                // A line break would make two names of one, so such a name is escaped in a pipe too.
                if peer.contains('\n') { out.line(peer.trim()) } else { out.document(peer.as_bytes()) }
            }
        });
        if open.peers.is_empty() {
            message("every one of these peers is blocked; `hindlog why PEER` says why");
        }
        Ok(if open.peers.is_empty() { Exit::Failed } else { Exit::Done })
    }
}
