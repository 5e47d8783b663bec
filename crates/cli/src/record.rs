//! `record`.

use std::path::PathBuf;

use clap::Args;
use hindlog_wire::Digest;
use hindlog_wire::json::{self, Value};

use crate::failure::usage;
use crate::output::Output;
use crate::{Context, Exit, Outcome};
use hindlog::input::{self, Document};
use hindlog::{Action, Name, OpaqueKey, Recorded};

const LINES_PER_COMMIT: usize = 32_768;

/// Seal an action, or a file of them, and print each record's id once it is durable
///
/// The action's name and model stand in the record in clear. Its payloads and its peer enter only as salted
/// commitments.
#[derive(Args)]
#[command(override_usage = "hindlog record [OPTIONS] --action <NAME>\n       hindlog record [OPTIONS] <FILE>")]
#[command(after_help = "Examples:
  hindlog record --action chat --peer provider-a --input '{\"prompt\":\"hi\"}' --output '\"hello\"'
  hindlog record actions.jsonl")]
pub struct Record {
    /// JSON Lines of {"action", "input", "output", "peer", "model", "keep", "once", "correlation", "cites"}; - is
    /// standard input
    #[arg(required_unless_present = "action")]
    #[arg(conflicts_with_all = ["action", "input", "output", "peer", "model", "once", "correlation", "cites"])]
    file: Option<PathBuf>,
    /// What was done
    #[arg(long, value_name = "NAME", value_parser = Name::captured)]
    action: Option<Name>,
    /// What went in
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    input: Option<String>,
    /// What came out
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    output: Option<String>,
    /// Who served it
    #[arg(long, value_name = "NAME", value_parser = Name::captured)]
    peer: Option<Name>,
    /// Which model
    #[arg(long, value_parser = Name::captured)]
    model: Option<Name>,
    /// Keep the payloads in the store, so that they can be shown and disclosed later
    #[arg(long)]
    keep: bool,
    /// Make a retry safe: a repeated KEY seals nothing and prints the first record
    #[arg(long, value_name = "KEY")]
    once: Option<OpaqueKey>,
    /// The key by which `ask --correlation` finds it. It stands in the record in clear, so make it random
    #[arg(long, value_name = "KEY")]
    correlation: Option<OpaqueKey>,
    /// The id of the counterparty's own record of this exchange, by which `ask --exchange` finds it
    #[arg(long, value_name = "ID")]
    cites: Option<Digest>,
}

impl Record {
    pub fn run(self, context: &mut Context) -> Outcome {
        let Self { file, action, input, output, peer, model, keep, once, correlation, cites } = self;
        let node = context.node()?;
        if let Some(name) = action {
            let input = payload("--input", input)?;
            let output = payload("--output", output)?;
            print(
                &mut context.out,
                &node.record(Action { name, input, output, peer, model, keep, once, correlation, cites })?,
            );
        }
        if let Some(file) = file {
            let read =
                |line: &Document| input::line(line, Action::from_json).map(|a| Action { keep: keep || a.keep, ..a });
            context.seal_lines(&file, LINES_PER_COMMIT, read, |actions, out| {
                for record in node.record_all(actions)? {
                    print(out, &record);
                }
                Ok(())
            })?;
        }
        Ok(Exit::Done)
    }
}

fn payload(flag: &str, text: Option<String>) -> anyhow::Result<Option<Value>> {
    let advise = |cause| usage(format!("{flag}: {cause}; plain text needs JSON's double quotes, as in '\"text\"'"));
    text.map(|text| json::parse(text.as_bytes()).map_err(advise)).transpose()
}

fn print(out: &mut Output, record: &Recorded) {
    out.result(record, |out, record| out.line(record.id));
}
