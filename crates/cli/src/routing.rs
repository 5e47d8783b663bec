//! `host`, `block`, `unblock`, `blocks` and `route`.

use std::num::NonZeroU32;

use clap::{Args, Subcommand};
use hindlog_history::{Rule, Step};
use hindlog_wire::Timestamp;
use serde_json::json;

use crate::failure::{advised, usage};
use crate::output::{Output, message};
use crate::{Context, Exit, Outcome};
use hindlog::{
    Acted, BlockInForce, BlockList, BlockRequest, HostSetting, Name, OpenPeers, Run, TimeSpan, Trouble, UnblockRequest,
};
use hindlog_verify::text::count;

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

/// Prints what a run did, or `idle` if it did nothing. Trouble goes to standard error, and sets the exit status.
pub fn print(out: &mut Output, run: &Run, idle: Option<&str>) -> Exit {
    out.result(run, |out, run| {
        for acted in run.outcomes.iter().filter(|acted| acted.trouble().is_none()) {
            out.line(sentence(acted));
        }
        if let Some(idle) = idle
            && run.outcomes.is_empty()
        {
            out.line(idle);
        }
    });
    out.flush();
    warn_of_trouble(&run.outcomes);
    if let Some(error) = &run.host_error
        && run.outcomes.iter().all(|acted| acted.trouble().is_none())
    {
        message(error);
    }
    exit_status(run)
}

fn exit_status(run: &Run) -> Exit {
    match run.trouble() {
        None => Exit::Done,
        Some(Trouble::HostFailed | Trouble::NotBlocked) => Exit::Failed,
        Some(Trouble::Unconfirmed) => Exit::Incomplete,
    }
}

pub fn warn_of_trouble(outcomes: &[Acted]) {
    for acted in outcomes.iter().filter(|acted| acted.trouble().is_some()) {
        message(sentence(acted));
    }
}

/// Says that the rule leaves a peer open for the sake of `pool`. The peer's name and a colon go before this.
pub fn held_back(pool: &str) -> String {
    format!("the rule fires, but is held back, as this is the last open member of the pool {pool}")
}

/// Describes one outcome in a sentence.
pub fn sentence(acted: &Acted) -> String {
    let lasting = |until: &Option<Timestamp>| until.map_or("until undone".into(), |until| format!("until {until}"));
    let unsaved = |why: &Option<String>| {
        why.as_ref().map_or(String::new(), |why| format!("; the host did not save it, so a restart loses it: {why}"))
    };
    let grounds = |verdicts: &[_], words: &str| match verdicts.len() {
        0 => String::new(),
        number => format!("{words} {}", count(number, "contradiction")),
    };
    let what = match &acted.outcome.step {
        Step::Blocked { verdict_capsule_ids: ids, applied, .. } => {
            format!(
                "blocked {}{}{}",
                lasting(&applied.until),
                grounds(ids, ", by the rule, on"),
                unsaved(&applied.not_saved)
            )
        }
        Step::Unblocked { not_saved, .. } => format!("unblocked{}", unsaved(not_saved)),
        Step::AlreadyBlocked { until, verdict_capsule_ids: ids, .. } => {
            format!("blocked already, {}{}", lasting(until), grounds(ids, "; the rule spent"))
        }
        Step::HeldBack { pool } => held_back(pool),
        Step::NotBlocked => "not blocked; `hindlog blocks` lists those that are".into(),
        Step::Recovered { change, .. } => format!("an earlier run's {change} had taken effect, and is sealed now"),
        Step::Unconfirmed { change } => {
            format!("an earlier run's {change} is not on the host, so nothing is sealed for it")
        }
        Step::Observed { change, .. } => format!("someone else's {change} was found on the host"),
        Step::Refused { reason } => format!("nothing is sealed, as {reason}"),
        Step::Unanswered { reason } => format!("nothing is sealed yet, as {reason}; `hindlog rule run` settles it"),
        Step::Waiting { until } => {
            format!("the host refused a block, and is asked again from {until} or by `hindlog rule run`")
        }
        Step::Lapsed => "its block has lapsed, and the host lifted it".into(),
        Step::Restored { until } => {
            format!("its block is back on the host {}, after a clock that was ahead had lifted it", lasting(until))
        }
        Step::CarriedOver => "its block is carried over; the old host is left as it was".into(),
        Step::NoHostHook => "nothing is sealed, as the host cannot block peers".into(),
    };
    let record = acted.record.map_or(String::new(), |id| format!(" (record {id:.12})"));
    format!("{}: {what}{record}", acted.outcome.peer)
}
