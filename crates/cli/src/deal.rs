//! `deal`.

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};
use hindlog_evidence_request::personal::StepKind;
use serde_json::json;

use crate::destination::Destination;
use crate::{Context, Exit, Outcome};
use hindlog::{DealSummary, Moment, Name};
use hindlog_verify::text::count;

/// Record the steps of deals, and show chosen ones to one recipient as a personal History
#[derive(Subcommand)]
pub enum Deal {
    /// Open a deal, and print its random reference
    #[command(after_help = "Example:\n  deal=$(hindlog deal open --with 'Corner Cycles' --note 'a used bicycle')")]
    Open {
        /// The other party. It is kept in the store, and never shared
        #[arg(long = "with", value_name = "NAME", value_parser = Name::captured)]
        party: Option<Name>,
        /// What the deal is about. It is kept in the store, and never shared
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Seal a step of a deal, and print the record's id
    #[command(after_help = "Example:\n  hindlog deal step $deal completed --note 'paid'")]
    Step {
        /// The deal's reference, or its first 8 digits or more
        deal: String,
        /// How the step ended
        result: Ended,
        /// What happened. It is kept in the store, and never shared
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// When it happened: RFC 3339, a day, or 30m, 12h or 7d ago. A recipient sees this [default: this minute]
        #[arg(long, value_name = "TIME")]
        at: Option<Moment>,
    },
    /// Write the History of chosen deals for one recipient; this is sealed
    ///
    /// It shows when each step was recorded and whether it completed or failed. The recipient can forward it.
    #[command(after_help = "Example:\n  hindlog deal share --to marketplace $first $second -o history.json")]
    Share {
        /// Whom it is for. If this is a peer on file or a key in hex, that key may also ask for it over HTTP
        #[arg(long, value_name = "RECIPIENT", value_parser = Name::captured)]
        to: Name,
        /// The deals' references, or the first 8 digits or more of each
        #[arg(required = true, value_name = "DEAL")]
        deals: Vec<String>,
        /// Write the History to this file. A name that ends in .html gives a page that checks itself
        #[arg(long, short, value_name = "FILE", required_unless_present = "definition")]
        output: Option<PathBuf>,
        /// Write only what is selected, for the recipient's `hindlog ask --definition`
        #[arg(long, value_name = "FILE")]
        definition: Option<PathBuf>,
    },
    /// List the deals, with their parties and notes
    #[command(after_help = "Example:\n  hindlog deal list")]
    List,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Ended {
    Completed,
    Failed,
}

impl Deal {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let out = &mut context.out;
        match self {
            Self::Open { party, note } => {
                let (deal, sealed) = node.deals().open(party.as_ref(), note.as_deref())?;
                out.result(&json!({ "deal": deal, "id": sealed.id, "seq": sealed.seq }), |out, _| out.line(&deal));
            }
            Self::Step { deal, result, note, at } => {
                let kind = if matches!(result, Ended::Completed) { StepKind::Completed } else { StepKind::Failed };
                let deal = node.deals().find(&deal.parse()?)?;
                let at = at.map(|at| at.looking_back(node.now()));
                let sealed = node.deals().step(&deal, kind, note.as_deref(), at)?;
                out.result(&json!({ "deal": deal, "id": sealed.id, "seq": sealed.seq }), |out, _| out.line(sealed.id));
            }
            Self::Share { to, deals, output, definition } => {
                let other = [("--definition", definition.as_deref())];
                let output = output.map(|file| Destination::new(file)?.apart_from(other)).transpose()?;
                let definition = definition.map(Destination::new).transpose()?;
                let deals: Vec<_> = deals.iter().map(|deal| deal.parse()).collect::<Result<_, _>>()?;
                let shared = node.deals().share(&to, &deals)?;
                if let Some(file) = &output {
                    file.write_evidence(shared.file.to_json())?;
                }
                if let Some(file) = &definition {
                    file.write(shared.definition.to_object().to_string().as_bytes())?;
                }
                let selection = shared.definition.selection();
                let id = shared.definition.id();
                let result = json!({
                    "id": shared.record.id, "deals": selection, "definition": id, "recipient_key": shared.recipient_key,
                });
                out.result(&result, |out, _| {
                    let deals = count(selection.len(), "deal");
                    out.line(format_args!("Shared {deals} with {to} (record {:.12})", shared.record.id));
                    out.line(format_args!("The recipient checks it under your key, {}", node.identity().key));
                    if shared.recipient_key.is_some() {
                        out.line("It may also ask for these deals, with their later steps, while `hindlog serve` runs");
                    } else if definition.is_some() {
                        out.line(format_args!(
                            "{to} is no peer on file, so it cannot ask yet; run `hindlog peer add`, then share again"
                        ));
                    }
                });
            }
            Self::List => {
                let deals = node.deals().list()?;
                let headings = ["DEAL", "OPENED", "COMPLETED", "FAILED", "WITH", "NOTE"];
                out.result(&json!({ "deals": deals }), |out, _| out.table(headings, deals.iter().cloned().map(row)));
            }
        }
        Ok(Exit::Done)
    }
}

fn row(DealSummary { deal, opened_at, party, note, steps, .. }: DealSummary) -> [String; 6] {
    let [completed, failed] = [StepKind::Completed, StepKind::Failed]
        .map(|kind| steps.iter().filter(|step| **step == kind).count().to_string());
    [deal, opened_at.to_string(), completed, failed, party.unwrap_or_default(), note.unwrap_or_default()]
}
