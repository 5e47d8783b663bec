//! `ask`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use hindlog_evidence_request::personal::Definition;
use hindlog_evidence_request::{Coverage, DerivationId, Encoding, Reason, State, Subject};
use hindlog_wire::json::{MAX_SAFE_INTEGER, Value};
use hindlog_wire::{Digest, PublicKey, Timestamp};

use super::destination::Destination;
use super::http::client::Http;
use super::output::{Tone, message};
use super::subjects::{Subjects, whole_id};
use super::verify::{Demands, print, print_under};
use super::{Context, Exit, Outcome};
use crate::ask::{Asked, Asker, Question};
use crate::transport::Url;
use crate::{Error, Node, Peer, Result, input};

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
    demands: Demands,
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
    /// Under one signed at or after this RFC 3339 time
    #[arg(long, value_name = "TIME")]
    min_time: Option<Timestamp>,
}

impl Ask {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node_if_any()?;
        let (url, key) = find(node.as_ref(), &self.responder, self.key.as_deref().map(input::public_key).transpose()?)?;
        let own = [("--definition", self.definition.as_deref()), ("--key", self.key.as_deref().map(Path::new))];
        let inputs = self.demands.files().into_iter().chain(own);
        let output = self.output.map(|file| Destination::new(file)?.apart_from(inputs)).transpose()?;
        let options = self.demands.options(key.into_iter().collect(), context)?;
        let asker = Asker {
            node: node.as_ref(),
            transport: &Http::default(),
            url,
            options,
            encoding: if self.cbor { Encoding::Cbor } else { Encoding::Json },
            window: Duration::from_secs(self.timeout),
            now: context.fixed_time(),
        };
        let Covering { pin, min_leaves, min_time } = self.coverage;
        let floor = min_leaves.map(Coverage::MinLeaves).or(min_time.map(Coverage::MinTime));
        let coverage = pin.map(Coverage::Pin).or(floor).unwrap_or(Coverage::LATEST);
        let mut subjects = self.subjects.read(None)?;
        subjects.extend(self.checkpoints.then_some(Subject::Checkpoints));
        subjects.extend(self.full_history.then_some(Subject::FullHistory));
        let save = |text: String| output.as_ref().map_or(Ok(()), |file| file.write(text.as_bytes()));

        let level = self.level_of.map(|agent| DerivationId::Definition(crate::verify::level_definition(&agent)));
        let asked = match (subjects.pop(), self.derivation.or(level), self.definition) {
            (Some(_), _, definition) if definition.is_some() || !subjects.is_empty() => {
                return Err(Error::invalid("a request names one subject; ask once for each").into());
            }
            (_, _, Some(path)) => match asker.personal_history(&input::document(&path, definition)?, coverage)? {
                Ok((file, report)) => {
                    save(file.to_json())?;
                    return Ok(print(context.results(), &report));
                }
                Err(unanswered) => *unanswered,
            },
            (None, None, _) => asker.history_card(coverage)?,
            (subject, derivation, _) => {
                asker.ask(Question { subject: subject.unwrap_or(Subject::Checkpoints), coverage, derivation })?
            }
        };
        let saved = asked.exchange.as_ref().map(|exchange| save(exchange.to_object().to_string()));
        let exit = show(context, &asked, asker.node.is_some() && key.is_some());
        if asked.reason == Some(Reason::NotAuthorized) && self.full_history && pin.is_none() {
            message("a hindlog peer serves the full history only with --pin ANCHOR");
        }
        Ok(saved.transpose().map(|_| exit)?)
    }
}

fn show(context: &mut Context, asked: &Asked, can_sign: bool) -> Exit {
    let (out, report) = (context.results(), &asked.report);
    let exit = match asked.state {
        State::Refusal => print_under(out, report, (Exit::Failed, Tone::Bad, "REFUSED")),
        State::RecordedAbsence => print_under(out, report, (Exit::Incomplete, Tone::Caution, "NO ANSWER")),
        _ => print(out, report),
    };
    if let Some(id) = report.facts.get("outcome_record").and_then(|id| id.as_str()).filter(|_| !out.json) {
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

/// The responder's address, and the key to hold it to.
fn find(node: Option<&Node>, responder: &str, key: Option<PublicKey>) -> Result<(Url, Option<PublicKey>)> {
    if let Some(Peer { name, key: on_file, url, .. }) =
        node.map(|node| node.peer(responder.trim())).transpose()?.flatten()
    {
        if key.is_some_and(|key| key != on_file) {
            return Err(Error::invalid(format!("{:?} is on file with the key {on_file}, not the one given", &*name)));
        }
        let advice = format!("{:?} has no address on file; add one with `hindlog peer add NAME KEY --url URL`", &*name);
        return Ok((url.ok_or_else(|| Error::invalid(advice))?.parse()?, Some(on_file)));
    }
    let url: Url =
        responder.parse().map_err(|cause| Error::invalid(format!("{responder:?} is no peer on file, and {cause}")))?;
    let peers = node.map(Node::peers).transpose()?.unwrap_or_default();
    let endpoint = |url: &Url| url.or_path(crate::ask::PATH);
    let is_there = |peer: &&Peer| {
        peer.url.as_ref().and_then(|at| at.parse().ok()).is_some_and(|at| endpoint(&at) == endpoint(&url))
    };
    let key = key.or(peers.iter().find(is_there).map(|peer| peer.key));
    Ok((url, key))
}

fn definition(file: Value) -> Result<Definition> {
    Definition::from_value(file.get("definition").unwrap_or(&file)).map_err(Error::invalid)
}
