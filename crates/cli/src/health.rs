//! `checkpoint` and `status`.

use std::path::PathBuf;

use clap::Args;
use hindlog_local_log::Form;
use serde_json::json;

use crate::destination::Destination;
use crate::failure::advised;
use crate::output::Tone;
use crate::{Context, Exit, Outcome};
use hindlog::{CheckpointSummary, Delivery};
use hindlog_verify::text::count;

/// Sign the log's present state, so that nothing in it can be changed unseen
///
/// It then sends the checkpoint to each witness. One that cannot be reached gets it later.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog checkpoint -o january.cose")]
pub struct Checkpoint {
    /// Also write the signed statement (COSE) to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write it in the form of draft -02, not the one that released implementations read
    #[arg(long, requires = "output")]
    draft: bool,
}

impl Checkpoint {
    pub fn run(self, context: &mut Context) -> Outcome {
        let output = self.output.map(Destination::new).transpose()?;
        let node = context.node()?;
        let Some(cut) = node.checkpoint()? else {
            anyhow::ensure!(output.is_none(), "the log is empty, so there is no checkpoint to write");
            let none = json!({ "anchor": null, "leaves": 0, "records": 0 });
            context.out.result(&none, |out, _| out.line("The log is empty, so there is nothing to sign"));
            return Ok(Exit::Done);
        };
        if let Some(file) = output {
            let form = if self.draft { Form::Draft02 } else { Form::Legacy };
            file.write_public(&node.checkpoint_statement(&cut, form)?)?;
        }
        context.out.result(&cut, |out, cut| out.line(format_args!("Checkpoint {}", describe(cut))));
        context.out.flush();
        node.witnesses().deliver(Delivery::WhenDue)?;
        Ok(Exit::Done)
    }
}

/// Show how much is recorded and covered, and exit 1 if something needs attention
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog --json status")]
pub struct Status {}

impl Status {
    pub fn run(self, context: &mut Context) -> Outcome {
        let status = context.node()?.status()?;
        let stuck = status.stuck.as_ref().map(advised);
        let mut result = serde_json::to_value(&status)?;
        result["stuck"] = stuck.clone().into();
        context.out.result(&result, |out, _| {
            let since = status.oldest_uncovered.map(|time| format!(", the oldest from {time}")).unwrap_or_default();
            let due = if status.checkpoint_due { "; a checkpoint is due: run `hindlog checkpoint`" } else { "" };
            out.fields([
                ("name", status.name.to_string()),
                ("log", status.log_id.clone()),
                ("key", status.key_id.to_string()),
                ("records", status.records.to_string()),
                ("uncovered", format!("{}{since}{due}", status.uncovered)),
                ("checkpoints", status.checkpoints.to_string()),
                ("newest", status.last_checkpoint.as_ref().map_or("none".into(), describe)),
            ]);
            if let Some(promised) = status.next_checkpoint_by {
                let (tone, what) = if status.cadence_missed {
                    (Tone::Bad, format!("missed the checkpoint promised by {promised}; run `hindlog checkpoint`"))
                } else {
                    (Tone::Quiet, format!("the next checkpoint is promised by {promised}"))
                };
                out.labelled(tone, "Cadence: ", what);
            }
            for to in &status.witnesses {
                let state = format!("{}: {}", to.witness.url, crate::witness::describe(to));
                out.labelled(if to.stuck { Tone::Bad } else { Tone::Quiet }, "Witness ", state);
            }
            if let Some(time) = status.dated_ahead {
                let (tone, what, remedy) = if status.checkpoint_dated_ahead {
                    (Tone::Bad, "the newest checkpoint is", "; the next record and checkpoint get the right time")
                } else {
                    (Tone::Caution, "some records or checkpoints are", "; their signed dates cannot be changed")
                };
                out.labelled(tone, "Clock: ", format!("{what} dated in the future, up to {time}{remedy}"));
            }
            for state in &status.pools {
                let tone = if state.needs_attention() { Tone::Bad } else { Tone::Quiet };
                out.labelled(tone, "Pool ", format_args!("{}: {}", state.pool.name, crate::pool::describe(state)));
            }
            if let Some(error) = &status.host_error {
                out.labelled(Tone::Bad, "Host: ", advised(error));
            }
            if let Some(why) = &stuck {
                out.labelled(Tone::Bad, "Stuck: ", why);
            }
        });
        Ok(if status.problems().is_empty() { Exit::Done } else { Exit::Failed })
    }
}

fn describe(cut: &CheckpointSummary) -> String {
    let records = count(cut.records, "record");
    format!("{} of {}: {records} in {} leaves", cut.anchor, cut.issued_at, cut.leaves)
}
