//! The flags and the output that the commands share for a Mesh-LLM node's folder.

use std::path::{Path, PathBuf};

use clap::Args;
use hindlog::mesh::{self, RefereeKeys};
use hindlog::verify::{Options, VerifyReport};
use hindlog_capsule::class1::Severity;

use crate::destination::Destination;
use crate::output::{Output, message};
use crate::verify::{check_for_page, heading_of, print_under, source_name, trusted_keys, with_advice};
use crate::{Context, Exit, Outcome};

/// The flags that make a command read a Mesh-LLM node's folder in place of the store.
#[derive(Args)]
#[command(next_help_heading = "Mesh-LLM")]
pub struct MeshFlags {
    /// Read this Mesh-LLM node's data folder, and no store; nothing in it is written or locked
    #[arg(long, value_name = "DIR")]
    pub mesh: Option<PathBuf>,
    /// The node's own key (hex, or a PEM file); repeat for several. Any other signer of its log fails
    #[arg(long = "key", value_name = "KEY")]
    keys: Vec<String>,
    #[command(flatten)]
    referees: RefereeFlags,
}

/// The keys of a Mesh-LLM node's referees.
#[derive(Args)]
pub struct RefereeFlags {
    /// The key of a Mesh-LLM referee or provider; repeat for several. It also takes the JSON of CAPSULES_PEER_KEYS, or a file of that
    #[arg(long = "referee", value_name = "NODE=KEY")]
    referees: Vec<String>,
}

impl MeshFlags {
    /// Returns the folder and how to check it, unless the command is to read the store.
    pub fn folder(&self, context: &Context) -> anyhow::Result<Option<(PathBuf, Options)>> {
        let mut options = Options::default();
        options.keys = trusted_keys(&self.keys)?;
        options.referees = self.referees.keys()?;
        options.progress = context.progress();
        match self.mesh.clone() {
            Some(folder) => Ok(Some((folder, options))),
            None if options.keys.is_empty() && options.referees.is_empty() => Ok(None),
            None => {
                Err(crate::failure::usage("--key and --referee apply only to a Mesh-LLM node's folder; give --mesh"))
            }
        }
    }
}

impl RefereeFlags {
    pub fn keys(&self) -> hindlog::Result<RefereeKeys> {
        mesh::referee_keys(&self.referees).map_err(|error| error.at("--referee"))
    }
}

/// Writes the page of a node's folder.
pub fn write_page(file: &Destination, folder: &Path, options: &Options, context: &mut Context) -> Outcome {
    let source = source_name(Some(folder));
    let mut history = check_for_page(file, &source, context, |_| Ok(mesh::read(folder, options)?.allowing_excerpt()))?;
    history.report = with_advice(history.report);
    file.write(hindlog_page::of_mesh(&history, &source, context.now()).as_bytes())?;
    let report = history.report;
    let result = serde_json::json!({ "file": file.to_string(), "ok": report.ok() });
    context
        .results()
        .result(&result, |out, _| out.line(format_args!("Wrote {file}; it is private, as it names nodes")));
    if !report.ok() {
        message("the folder does not verify, and the page says why");
    }
    Ok(exit_of(&report))
}

/// Prints the checks behind a result that was read from a node's folder.
pub fn print_checks(out: &mut Output, report: &VerifyReport) {
    // The plugin's records hold values that the capsule draft has not registered, so each of them would get a note.
    let mut report = report.clone();
    report.findings.retain(|finding| finding.severity != Severity::Info);
    out.line("");
    print_under(out, &report, heading_of(&report));
}

/// Returns the status of a command that read a node's folder. What could not be checked is printed, and is no failure.
pub fn exit_of(report: &VerifyReport) -> Exit {
    if report.ok() { Exit::Done } else { Exit::Failed }
}
