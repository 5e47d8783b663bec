//! `verify`.

use std::path::PathBuf;

use clap::Args;
use hindlog_capsule::class1::Severity;
use hindlog_wire::PublicKey;

use super::output::{Output, Tone};
use super::{Context, Exit, Outcome};
use crate::verify::{self, Finding, Options, Report, Status};
use crate::{Location, Node, input};

/// How many findings of one severity are printed. `--json` has more.
const FINDINGS_SHOWN: usize = 20;

/// Check the store; or, with no store needed, a ledger, capsule, disclosure, checkpoint or reply
///
/// Exit 0: every check passed under a trusted key. 1: a check failed. 2: the input cannot be read. 3: nothing failed,
/// but no key was trusted or some records are not covered by a checkpoint.
#[derive(Args)]
#[command(after_help = "Examples:\n  hindlog verify\n  hindlog verify ./audit --key gateway.pem")]
pub struct Verify {
    /// A folder or a file; - is standard input [default: the store]
    path: Option<PathBuf>,
    /// A key that may sign (hex, or a PEM file); repeat for several. Any other signer fails
    #[arg(long = "key", value_name = "KEY")]
    keys: Vec<String>,
    /// Also demand that it extends the last checkpoint in this earlier file
    #[arg(long, value_name = "FILE")]
    since: Option<PathBuf>,
    /// The request that a reply must answer, exactly as it was sent
    #[arg(long, value_name = "FILE")]
    request: Option<PathBuf>,
}

impl Verify {
    pub fn run(self, context: &mut Context) -> Outcome {
        let options = Options {
            keys: trusted_keys(&self.keys)?,
            since: self.since,
            request: self.request,
            progress: context.progress(),
        };
        let report = match self.path {
            None => context.node()?.verify(&options)?,
            Some(path) if Node::is_store(&path) => context.open(&Location::find(Some(path))?)?.verify(&options)?,
            Some(path) => verify::path(&path, &options)?,
        };
        Ok(print(context.results(), &report))
    }
}

pub fn trusted_keys(given: &[String]) -> crate::Result<Vec<PublicKey>> {
    given.iter().map(|key| input::public_key(key)).collect()
}

/// Prints any verification's report, and gives its exit status.
pub fn print(out: &mut Output, report: &Report) -> Exit {
    let (exit, tone, verdict) = match (report.ok(), report.complete()) {
        (false, _) => (Exit::Failed, Tone::Bad, "FAILED"),
        (true, false) => (Exit::Incomplete, Tone::Caution, "INCOMPLETE"),
        (true, true) => (Exit::Done, Tone::Good, "VERIFIED"),
    };
    out.result(report, |out, report| {
        out.labelled(tone, verdict, format_args!(" {}", report.subject));
        let width = report.checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
        for check in &report.checks {
            let (tone, word) = match check.status {
                Status::Passed => (Tone::Good, "passed"),
                Status::Failed => (Tone::Bad, "failed"),
                Status::Incomplete => (Tone::Caution, "incomplete"),
                Status::NotChecked => (Tone::Quiet, "not checked"),
            };
            out.labelled(tone, &format!("  {word:<11}"), format_args!("  {:width$}  {}", check.name, check.detail));
        }
        for (severity, tone) in
            [(Severity::Error, Tone::Bad), (Severity::Warning, Tone::Caution), (Severity::Info, Tone::Quiet)]
        {
            let mut findings = report.findings.iter().filter(|finding| finding.severity == severity);
            for finding in findings.by_ref().take(FINDINGS_SHOWN) {
                out.labelled(
                    tone,
                    severity.as_str(),
                    format_args!(": {}{} [{}]", place(finding), finding.detail, finding.code),
                );
            }
            if findings.next().is_some() {
                out.labelled(tone, severity.as_str(), ": there are more; --json lists them");
            }
        }
        if report.ok() {
            out.line(format_args!("This does not show {}.", report.does_not_show));
        }
    });
    exit
}

fn place(finding: &Finding) -> String {
    match (&finding.file, finding.line, finding.position) {
        (Some(file), Some(line), Some(position)) if line != position => {
            format!("{file}, line {line} (position {position}): ")
        }
        (Some(file), Some(line), _) => format!("{file}, line {line}: "),
        (.., Some(position)) => format!("position {position}: "),
        _ => String::new(),
    }
}
