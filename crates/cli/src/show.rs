//! `show`.

use clap::Args;

use crate::browse::kind;
use crate::failure::usage;
use crate::output::Tone;
use crate::{Context, Exit, Outcome};

/// Show one record, and open its commitments from the store's private table
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog show 3f9a1c07")]
pub struct Show {
    /// The id of a record or of a verdict, or its first eight digits or more
    id: String,
    /// For a block or an undo, print only the record and its opening, which anyone can check with `hindlog verify`
    #[arg(long)]
    opening: bool,
}

impl Show {
    pub fn run(self, context: &mut Context) -> Outcome {
        let shown = context.node()?.show(&self.id.parse()?)?;
        if self.opening {
            let opening = shown
                .opening
                .ok_or_else(|| usage("only a block or an undo has an opening; `hindlog blocks` gives the ids"))?;
            context.out.document(opening.document(shown.record).to_string().as_bytes());
            return Ok(Exit::Done);
        }
        let record = serde_json::to_string_pretty(&shown.record)?;
        context.out.result(&shown, |out, shown| {
            out.fields([
                ("id", shown.summary.id.to_string()),
                ("position", shown.summary.seq.to_string()),
                ("time", shown.summary.time.to_string()),
                ("type", kind(&shown.summary)),
                ("checkpoint", shown.covered_by.map_or("none covers it yet".into(), |anchor| anchor.to_string())),
            ]);
            crate::verdict::describe_opened(out, shown);
            out.line("");
            out.lines(&record);
            if !shown.private.is_empty() {
                out.line("");
                out.labelled(Tone::Caution, "Private values", ", which only this store holds:");
                out.fields(shown.private.iter().map(|(name, value)| (name, value.to_string())));
            }
        });
        Ok(Exit::Done)
    }
}

/// Returns a string's own text, and any other value as JSON.
pub fn plain(value: &hindlog_wire::json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
