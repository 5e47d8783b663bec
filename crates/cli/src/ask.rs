//! `ask`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use hindlog_evidence_request::personal::Definition;
use hindlog_evidence_request::{Coverage, DerivationId, Encoding, Reason, State, Subject};
use hindlog_wire::json::{MAX_SAFE_INTEGER, Value};
use hindlog_wire::{Digest, PublicKey, Timestamp};

use crate::destination::Destination;
use crate::failure::usage;
use crate::output::{Tone, message};
use crate::subjects::{Subjects, whole_id};
use crate::verify::{DemandFlags, heading_of, print, print_under, with_advice};
use crate::{Context, Exit, Outcome};
use hindlog::ask::{Asked, Asker, Question};
use hindlog::transport::{Http, Url};
use hindlog::{Error, Node, Peer, input};

/// Ask a peer for evidence, by default its history card, and check the whole answer
///
/// With a store, the request and its one outcome are sealed, and the answer must extend the peer's last. Records need
/// the peer's grant. Exit 0: verified. 1: refused, or a check failed. 3: no answer, or no key to check it under.
#[derive(Args)]
#[command(after_help = "Examples:
  hindlog ask https://gateway.example.org --key gateway.pem -o february.json --since january.json
  hindlog ask gateway --range 1..20")]
pub struct Ask {
    /// A name on file, or the responder's address
    #[arg(value_name = "PEER|URL")]
    responder: String,
    /// The responder's key (hex, or a PEM file) [default: the one on file]
    #[arg(long)]
    key: Option<String>,
    /// Save the request and the reply together, for `hindlog verify`
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How long to wait before the request counts as unanswered
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..=240))]
    timeout: u64,
    /// Ask in CBOR, and not JSON
    #[arg(long)]
    cbor: bool,
    #[command(flatten)]
    demands: DemandFlags,
    #[command(flatten)]
    subjects: Subjects,
    /// The list of checkpoints, without a card's proofs
    #[arg(long)]
    checkpoints: bool,
    /// Every line under the checkpoint
    #[arg(long)]
    full_history: bool,
    /// The result of a derivation: history_card/1, history_card/2, or a definition's digest
    #[arg(long, value_name = "NAME")]
    derivation: Option<DerivationId>,
    /// A proof of this agent's HALO level
    #[arg(long, value_name = "AGENT", conflicts_with_all = ["derivation", "definition"])]
    level_of: Option<String>,
    /// The personal History that this file defines: a definition, or a History that was handed over
    #[arg(long, value_name = "FILE", conflicts_with = "derivation")]
    definition: Option<PathBuf>,
    #[command(flatten)]
    coverage: Covering,
}

#[derive(Args)]
#[group(multiple = false)]
#[command(next_help_heading = "Coverage (by default, the newest checkpoint)")]
struct Covering {
    /// Under exactly this checkpoint. With --exchange it may be that same id: the first checkpoint that covers it
    #[arg(long, value_name = "ANCHOR", value_parser = whole_id)]
    pin: Option<Digest>,
    /// Under one that covers at least this many leaves
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=MAX_SAFE_INTEGER.unsigned_abs()))]
    min_leaves: Option<u64>,
    /// Under one signed at or after this time: RFC 3339, a day, or 30m, 12h or 7d ago
    #[arg(long, value_name = "TIME")]
    min_time: Option<hindlog::Moment>,
}

impl Covering {
    fn at(&self, now: Timestamp) -> Coverage {
        match (self.pin, self.min_leaves, self.min_time) {
            (Some(anchor), _, _) => Coverage::Pin(anchor),
            (None, Some(leaves), _) => Coverage::MinLeaves(leaves),
            (None, None, Some(time)) => Coverage::MinTime(time.looking_back(now)),
            (None, None, None) => Coverage::LATEST,
        }
    }
}

impl Ask {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node_if_any()?;
        let (url, key) = find(node.as_ref(), &self.responder, self.key.as_deref().map(input::public_key).transpose()?)?;
        let own = [("--definition", self.definition.as_deref()), ("--key", self.key.as_deref().map(Path::new))];
        let inputs = self.demands.files().into_iter().chain(own);
        let output = self.output.map(|file| Destination::new(file)?.apart_from(inputs)).transpose()?;
        let demands = self.demands.options(key.into_iter().collect(), context)?.demands()?;
        if demands.recipient.is_some() && self.definition.is_none() {
            return Err(usage("--recipient applies only to a personal History, which --definition asks for"));
        }
        let clock = context.clock();
        let asker = Asker {
            node: node.as_ref(),
            transport: &Http::default(),
            url,
            demands,
            encoding: if self.cbor { Encoding::Cbor } else { Encoding::Json },
            window: Duration::from_secs(self.timeout),
            clock: &clock,
        };
        let coverage = self.coverage.at(context.now());
        let mut subjects = self.subjects.read(None)?;
        if self.checkpoints {
            subjects.push(Subject::Checkpoints);
        }
        if self.full_history {
            subjects.push(Subject::FullHistory);
        }
        let save = |text: String| match &output {
            Some(file) => file.write(text.as_bytes()),
            None => Ok(()),
        };

        let level = self.level_of.map(|agent| DerivationId::Definition(hindlog::verify::level_definition(&agent)));
        let mut asked = match (subjects.pop(), self.derivation.or(level), self.definition) {
            (Some(_), _, definition) if definition.is_some() || !subjects.is_empty() => {
                return Err(usage("a request names one subject; ask once for each"));
            }
            (_, _, Some(path)) => match asker.personal_history(&input::document(&path, definition)?, coverage)? {
                Ok((file, report)) => {
                    save(file.to_json())?;
                    return Ok(print(context.results(), &with_advice(report)));
                }
                Err(unanswered) => *unanswered,
            },
            (None, None, _) => asker.history_card(coverage)?,
            (subject, derivation, _) => {
                asker.ask(Question { subject: subject.unwrap_or(Subject::Checkpoints), coverage, derivation })?
            }
        };
        asked.report = with_advice(asked.report);
        let saved = asked.exchange.as_ref().map(|exchange| save(exchange.to_object().to_string()));
        let exit = show(context, &asked, asker.node.is_some() && key.is_some());
        if asked.reason == Some(Reason::NotAuthorized) && self.full_history && self.coverage.pin.is_none() {
            message("a hindlog peer serves the full history only with --pin ANCHOR");
        }
        saved.transpose()?;
        Ok(exit)
    }
}

fn show(context: &mut Context, asked: &Asked, can_sign: bool) -> Exit {
    let out = context.results();
    let heading = match asked.state {
        State::Refusal => (Exit::Failed, Tone::Bad, "REFUSED"),
        State::RecordedAbsence => (Exit::Incomplete, Tone::Caution, "NO ANSWER"),
        _ => heading_of(&asked.report),
    };
    out.result(asked, |out, asked| print_under(out, &asked.report, heading));
    let (exit, ..) = heading;
    if let Some(id) = asked.outcome_record
        && !out.json
    {
        out.line(format_args!("Sealed as {} (record {id:.12})", asked.state));
    }
    out.flush();
    match asked.reason {
        Some(Reason::NotAuthorized) if can_sign => {
            message("the peer must add this node's key and run `hindlog peer grant`")
        }
        Some(Reason::NotAuthorized) => message("that needs a signed request, and so a store and the peer's key"),
        Some(Reason::DeadlineUnmet) => message("the peer's clock may be ahead of this one; try a longer --timeout"),
        _ => {}
    }
    exit
}

/// Returns the responder's address, and the key that must sign its replies.
fn find(node: Option<&Node>, responder: &str, key: Option<PublicKey>) -> Result<(Url, Option<PublicKey>)> {
    if let Some(Peer { name, key: on_file, url, .. }) =
        node.map(|node| node.peers().get(responder.trim())).transpose()?.flatten()
    {
        if key.is_some_and(|key| key != on_file) {
            return Err(usage(format!("{:?} is on file with the key {on_file}, not the one given", &*name)));
        }
        let advice = format!("{:?} has no address on file; add one with `hindlog peer add NAME KEY --url URL`", &*name);
        return Ok((url.ok_or_else(|| usage(advice))?.parse()?, Some(on_file)));
    }
    let url: Url =
        responder.parse().map_err(|cause| usage(format!("{responder:?} is no peer on file, and {cause}")))?;
    let peers = node.map(|node| node.peers().list()).transpose()?.unwrap_or_default();
    let endpoint = |url: &Url| url.or_path(hindlog::ask::PATH);
    let is_there = |peer: &&Peer| {
        peer.url.as_ref().and_then(|at| at.parse().ok()).is_some_and(|at| endpoint(&at) == endpoint(&url))
    };
    let key = key.or(peers.iter().find(is_there).map(|peer| peer.key));
    Ok((url, key))
}

fn definition(file: Value) -> hindlog::Result<Definition> {
    Definition::from_value(file.get("definition").unwrap_or(&file)).map_err(Error::invalid)
}
