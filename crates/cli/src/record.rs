//! `record`.

use std::path::PathBuf;

use clap::Args;
use hindlog_wire::Digest;
use hindlog_wire::json::{self, Value};

use crate::failure::usage;
use crate::flags::{OrBlank, name_or_blank, not_blank, or_blank};
use crate::lines::{self, Refusals};
use crate::output::{Output, message};
use crate::{Context, Exit, Outcome};
use hindlog::intake::Actions;
use hindlog::{Action, ActionStatus, Invalid, Label, Labels, Name, OpaqueKey, Recorded};

/// Seal an action, or a file of them, and print each record's id once it is durable
///
/// The action's name, model and status stand in the record in clear. Its payloads, peer, agent and session enter only as
/// commitments, and its labels stay private. A file is checked whole first. A stream gets an id or an error for each line, and exits 2 at its end
/// if any line failed.
#[derive(Args)]
#[command(override_usage = "hindlog record [OPTIONS] --action <NAME>\n       hindlog record [OPTIONS] <FILE>")]
#[command(after_help = "Examples:
  hindlog record --action chat --peer provider-a --input '{\"prompt\":\"hi\"}' --output '\"hello\"'
  hindlog record --action chat --input-text 'What is 6 x 7?' --output-text 42
  hindlog record actions.jsonl")]
pub struct Record {
    /// JSON Lines of {"action", "input", "output", "peer", "model", "status", "agent", "session", "labels", "keep",
    /// "once", "correlation", "cites"}; - is standard input
    #[arg(required_unless_present = "action")]
    #[arg(conflicts_with_all = ["action", "input", "output", "peer", "model", "once", "correlation", "cites"])]
    #[arg(conflicts_with_all = ["input_text", "output_text", "status", "agent", "session", "labels"])]
    file: Option<PathBuf>,
    /// What was done
    #[arg(long, value_name = "NAME", value_parser = Name::captured)]
    action: Option<Name>,
    /// What went in
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    input: Option<String>,
    /// What went in, as plain text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "input")]
    input_text: Option<String>,
    /// What came out
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    output: Option<String>,
    /// What came out, as plain text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "output")]
    output_text: Option<String>,
    /// Who served it
    #[arg(long, value_name = "NAME", value_parser = name_or_blank)]
    peer: Option<OrBlank<Name>>,
    /// Which model
    #[arg(long, value_parser = name_or_blank)]
    model: Option<OrBlank<Name>>,
    /// How it ended: ok, failed or denied
    #[arg(long, value_parser = or_blank::<ActionStatus>)]
    status: Option<OrBlank<ActionStatus>>,
    /// Which agent did it
    #[arg(long, value_name = "NAME", value_parser = name_or_blank)]
    agent: Option<OrBlank<Name>>,
    /// The conversation or run that it belongs to
    #[arg(long, value_name = "NAME", value_parser = name_or_blank)]
    session: Option<OrBlank<Name>>,
    /// A private label by which to find it, such as request=r-17 or customer=acme; repeat for several
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = label_or_blank)]
    labels: Vec<OrBlank<Label>>,
    /// Keep the payloads in the store, so that they can be shown and disclosed later
    #[arg(long)]
    keep: bool,
    /// Make a retry safe: the same KEY with the same content seals nothing, and prints the earlier record
    #[arg(long, value_name = "KEY", value_parser = or_blank::<OpaqueKey>)]
    once: Option<OrBlank<OpaqueKey>>,
    /// The key by which `ask --correlation` finds it. It stands in the record in clear, so make it random
    #[arg(long, value_name = "KEY", value_parser = or_blank::<OpaqueKey>)]
    correlation: Option<OrBlank<OpaqueKey>>,
    /// The id of the counterparty's own record of this exchange, by which `ask --exchange` finds it
    #[arg(long, value_name = "ID", value_parser = or_blank::<Digest>)]
    cites: Option<OrBlank<Digest>>,
}

impl Record {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        if let Some(name) = self.action {
            let action = Action {
                name,
                input: payload("--input", self.input, self.input_text)?,
                output: payload("--output", self.output, self.output_text)?,
                peer: self.peer.flatten(),
                model: self.model.flatten(),
                status: self.status.flatten(),
                agent: self.agent.flatten(),
                session: self.session.flatten(),
                labels: Labels::new(self.labels.into_iter().flatten())?,
                keep: self.keep,
                once: self.once.flatten(),
                correlation: self.correlation.flatten(),
                cites: self.cites.flatten(),
            };
            print(&mut context.out, &node.record(action)?);
        }
        let Some(file) = self.file else { return Ok(Exit::Done) };
        lines::seal(Actions { node: &node, keep: self.keep }, &file, Refusals::Answered, &mut context.out, print)
    }
}

fn label_or_blank(text: &str) -> hindlog::Result<OrBlank<Label>> {
    match or_blank(text) {
        Err(hindlog::Error::Invalid(Invalid::BlankLabel(_))) => Ok(None),
        label => label,
    }
}

/// Returns the payload that `flag` gave as JSON, or that the matching `-text` flag gave as plain text.
fn payload(flag: &str, json: Option<String>, text: Option<String>) -> anyhow::Result<Option<Value>> {
    let Some(json) = json.as_deref().and_then(not_blank) else { return Ok(text.map(Value::from)) };
    let advise = |cause| usage(format!("{flag}: {cause}; give plain text with {flag}-text"));
    json::parse_captured(json.as_bytes()).map(Some).map_err(advise)
}

fn print(out: &mut Output, record: &Recorded) {
    out.result(record, |out, record| out.line(record.id));
    let id = record.id;
    if record.key_reused {
        message(format_args!("{id:.12}: the retry key was reused with other content, so this is a new record"));
    }
    if record.payloads_erased {
        message(format_args!("{id:.12}: taken for a repeat, though what was erased from it cannot be compared"));
    }
}
