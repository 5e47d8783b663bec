//! `import` and `export`.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::output::message;
use crate::verify::trusted_keys;
use crate::{Context, Exit, Outcome};
use hindlog::ClearNames;
use hindlog_verify::text::count;

/// Append another writer's ledger, a HALO ledger or trace, or OpenTelemetry spans; it is checked whole first, and safe to repeat
///
/// A ledger is checked first as `verify` checks it, and nothing in it is ever counted or acted on. HALO events keep
/// their ids and are marked as imported. Telemetry is sealed as `serve --api` seals it.
///
/// Of a Mesh-LLM node's folder, the log is imported; `counts --mesh` counts its verdicts. A file of providers' halves
/// is put on file without the ledgers that they chain to.
///
/// Exit 3: some spans could not be sealed, and the others are.
#[derive(Args)]
#[command(
    after_help = "Example:\n  hindlog import ./capsule-ledger\n  hindlog import ~/.halo/ledger.sqlite\n  hindlog import traces.jsonl"
)]
pub struct Import {
    /// A ledger's folder, or a file; - is standard input
    path: PathBuf,
    /// Refuse a ledger that any other key signed, or that none did (hex, or a PEM file); repeat for several
    #[arg(long = "key", value_name = "KEY")]
    keys: Vec<String>,
}

impl Import {
    pub fn run(self, context: &mut Context) -> Outcome {
        let done = context.node()?.import(&self.path, &trusted_keys(&self.keys)?)?;
        context.results().result(&done, |out, done| {
            let imported = count(done.imported, if done.telemetry.is_some() { "call" } else { "record" });
            out.line(format_args!("Imported {imported}; skipped {} held already", done.skipped));
            if done.halves {
                out.line(
                    "They are Mesh-LLM halves, on file without their ledgers; `hindlog verdict ask` takes their ids",
                );
            }
            if let Some(spans) = done.telemetry {
                let events = count(spans.events, "HALO event");
                let others = count(spans.ignored, "other span");
                out.line(format_args!("Sealed {events}; ignored {others}; rejected {}", spans.rejected));
            }
        });
        Ok(if done.telemetry.is_some_and(|spans| spans.rejected > 0) { Exit::Incomplete } else { Exit::Done })
    }
}

/// Write the log as JSON Lines that other implementations read
///
/// It holds every record, and names peers and referees only by salted commitments. It holds no salt and no payload, so
/// it is not a backup.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog export ./audit")]
pub struct Export {
    /// Write capsules.jsonl and checkpoints.jsonl here, instead of the lines to standard output
    dir: Option<PathBuf>,
    /// Export even if older or imported records name peers or referees in clear
    #[arg(long)]
    with_names: bool,
}

impl Export {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let names = if self.with_names { ClearNames::Include } else { ClearNames::Refuse };
        let with_names = if let Some(dir) = self.dir.filter(|dir| dir != Path::new("-")) {
            let done = node.export(&dir, names)?;
            context.results().result(&done, |out, done| {
                let lines = count(done.lines, "line");
                let checkpoints = count(done.checkpoints, "checkpoint");
                out.line(format_args!("Wrote {lines} and {checkpoints} to {}", dir.display()));
            });
            done.records_with_names
        } else {
            let out = context.results();
            node.export_lines(names, |line| {
                out.document(line);
                !out.is_closed()
            })?
        };
        context.out.flush();
        let names = match with_names {
            0 => "whose peers and referees are concealed".into(),
            records => format!("and names peers or referees in {}", count(records, "older or imported record")),
        };
        message(format_args!("this export includes private records, such as verdicts and blocks, {names}"));
        Ok(Exit::Done)
    }
}
