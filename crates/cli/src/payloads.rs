//! `disclose` and `erase`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use hindlog_capsule::disclosure::Field;
use hindlog_verify::text::count;
use serde_json::json;

use crate::destination::Destination;
use crate::selection::SelectionFlags;
use crate::{Context, Exit, Outcome};

/// Reveal a record's kept payloads, in an envelope that anyone can verify; this is sealed
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog disclose 5f55c2aa --only output -o disclosure.json")]
pub struct Disclose {
    /// The record's id, or its first eight digits or more
    id: String,
    /// Reveal one payload, and withhold the other
    #[arg(long, value_name = "PAYLOAD")]
    only: Option<Payload>,
    /// Write the envelope to this file, and not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Payload {
    Input,
    Output,
}

impl Disclose {
    pub fn run(self, context: &mut Context) -> Outcome {
        let only =
            self.only.map(|only| if matches!(only, Payload::Input) { Field::AgentInput } else { Field::AgentOutput });
        let output = self.output.filter(|file| file.as_os_str() != "-").map(Destination::new).transpose()?;
        let (sealed, envelope) = context.node()?.disclose(&self.id.parse()?, only)?;
        match output {
            None => context.out.document(envelope.to_string().as_bytes()),
            Some(file) => {
                file.write(format!("{envelope}\n").as_bytes())?;
                context.out.result(&sealed, |out, sealed| {
                    out.line(format_args!("Disclosed in {file} (record {:.12})", sealed.id));
                });
            }
        }
        Ok(Exit::Done)
    }
}

/// Erase the kept payloads, notes, summaries and labels of records for good; this is sealed
///
/// Give ids, or a selection; `hindlog list --all` shows what a selection meets. The records stay, and every proof keeps
/// working. Backups and earlier disclosures keep what they hold.
#[derive(Args)]
#[command(override_usage = "hindlog erase <ID>...\n       hindlog erase <SELECTION>")]
#[command(after_help = "Examples:\n  hindlog erase 5f55c2aa 91d0e7b3\n  hindlog erase --label customer=acme")]
pub struct Erase {
    /// The records' ids, or their first eight digits or more. A deal's reference names all of its records
    #[arg(value_name = "ID", conflicts_with = "selection")]
    ids: Vec<String>,
    #[command(flatten)]
    selection: SelectionFlags,
}

impl Erase {
    pub fn run(self, context: &mut Context) -> Outcome {
        let ids: Vec<_> = self.ids.iter().map(|id| id.parse()).collect::<Result<_, _>>()?;
        let selection = self.selection.selection()?;
        let node = context.node()?;
        let records = if ids.is_empty() { node.erase_selected(&selection)? } else { node.erase(&ids)? };
        context.results().result(&json!({ "records": records }), |out, _| {
            if records.is_empty() {
                return out.line("No record that meets the selection has anything left to erase");
            }
            if ids.is_empty() {
                let names: BTreeSet<_> = records.iter().flat_map(|record| record.erased.iter().copied()).collect();
                let names = Vec::from_iter(names).join(", ");
                return out.line(format_args!("Erased {names} of {}", count(records.len(), "record")));
            }
            for record in &records {
                let names = if record.erased.is_empty() { "nothing more".into() } else { record.erased.join(", ") };
                out.line(format_args!("Erased {names} of {:.12}", record.id));
            }
        });
        Ok(Exit::Done)
    }
}
