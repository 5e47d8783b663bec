//! `conformance run`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use hindlog_conformance::{CaseResult, External, Outcome as CaseOutcome, Run, Scope, Tally};
use serde_json::json;

use super::suites::{Filter, Selection};
use crate::destination::Destination;
use crate::failure::usage;
use crate::output::{Output, Tone};
use crate::{Context, Exit, Outcome};

/// Run the built-in suites, or the vectors in a folder
///
/// Exit 0: every case passed. 1: a case failed. 3: none failed, but some were skipped.
#[derive(Args)]
#[command(after_help = "Examples:
  hindlog conformance run
  hindlog conformance run capsule --scope draft --against 'python3 adapter.py' --junit report.xml
  hindlog conformance run --vectors ./checkpointed-local-log")]
pub struct RunSuites {
    #[command(flatten)]
    filter: Filter,
    /// Test this command instead; repeat for a matrix. It is split into words, and not given to a shell
    #[arg(long, value_name = "COMMAND")]
    against: Vec<String>,
    /// Run only the counts and rule cases, each through a real store in a temporary folder
    #[arg(long, conflicts_with = "against")]
    on_store: bool,
    /// How long a command under test has for one case
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the results as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

impl RunSuites {
    pub fn run(self, context: &mut Context) -> Outcome {
        let report_file = self.report.map(Destination::new).transpose()?;
        let junit_file = self.junit.map(Destination::new).transpose()?;
        for file in report_file.iter().chain(&junit_file) {
            file.clear()?;
        }
        let cases = Selection::load(&self.filter)?;
        let start = |command: &String| {
            let started = External::start(command, Duration::from_secs(self.timeout.into()));
            started.map_err(|cause| usage(format!("cannot start {command:?}: {cause}")))
        };
        let others: Vec<_> = self.against.iter().map(start).collect::<Result<_, _>>()?;
        let runs: Vec<Run> = if self.on_store {
            vec![cases.run_on_store()?]
        } else if others.is_empty() {
            vec![cases.run_built_in()]
        } else {
            self.against.iter().zip(others).map(|(name, other)| cases.run_against(name, other)).collect()
        };

        let Tally { passed, failed, skipped } = runs.iter().flat_map(|run| &run.cases).collect();
        let report = json!({ "passed": passed, "failed": failed, "skipped": skipped, "runs": runs });
        if let Some(file) = report_file {
            file.write_public(format!("{report:#}\n").as_bytes())?;
        }
        if let Some(file) = junit_file {
            file.write_public(hindlog_conformance::junit(&runs)?.as_bytes())?;
        }
        context.out.result(&report, |out, _| print(out, &runs));
        Ok(match (failed, skipped) {
            (1.., _) => Exit::Failed,
            (0, 1..) => Exit::Incomplete,
            (0, 0) => Exit::Done,
        })
    }
}

fn print(out: &mut Output, runs: &[Run]) {
    let Some(first) = runs.first() else { return };
    let label = |index: usize| if runs.len() > 1 { format!("[{}] ", index + 1) } else { String::new() };
    if runs.len() > 1 {
        for (index, run) in runs.iter().enumerate() {
            out.line(label(index) + &run.implementation);
        }
    }
    for &scope in Scope::ALL {
        let rows: Vec<_> = first.kinds.iter().enumerate().filter(|(_, kind)| kind.scope == scope).collect();
        if rows.is_empty() {
            continue;
        }
        out.line(match scope {
            Scope::Draft => "Conformance to the specifications",
            Scope::Peers => "Agreement with existing implementations, where no specification demands the result",
            Scope::Policy => "This project's own rules",
        });
        let cells = |cell: &dyn Fn(usize, &Run) -> String| {
            runs.iter().enumerate().map(|(index, run)| format!("{:>27}", cell(index, run))).collect::<String>()
        };
        let numbers = |t: Tally| format!("{:>6} {:>6} {:>7}", t.passed, t.failed, t.skipped);
        let kinds = rows.iter().map(|(row, kind)| {
            [format!("  {}", kind.suite), kind.kind.clone(), cells(&|_, run| numbers(run.kinds[*row].tally))]
        });
        let total = ["  total".into(), String::new(), cells(&|_, run| numbers(run.scopes[&scope]))];
        let headings = cells(&|index, _| label(index) + "passed failed skipped");
        out.table(["  suite", "kind", &headings], kinds.chain([total]));
        out.line("");
    }
    for (index, run) in runs.iter().enumerate() {
        print_faults(out, run, &label(index));
    }
    for (index, run) in runs.iter().enumerate() {
        let Tally { passed, failed, skipped } = run.tally;
        out.line(format_args!("{}{passed} passed, {failed} failed, {skipped} skipped", label(index)));
    }
}

fn print_faults(out: &mut Output, run: &Run, label: &str) {
    let same = |a: &CaseResult, b: &CaseResult| {
        matches!(a.outcome, CaseOutcome::Skipped(_)) && (a.suite, &a.kind, &a.outcome) == (b.suite, &b.kind, &b.outcome)
    };
    for cases in run.cases.chunk_by(same) {
        let [case, others @ ..] = cases else { continue };
        let name = format!("{label}{}/{}/{}", case.suite, case.kind, case.name);
        match (&case.outcome, others.len()) {
            (CaseOutcome::Passed, _) => {}
            (CaseOutcome::Failed(why), _) => {
                out.labelled(Tone::Bad, "failed  ", format_args!("{name}: {why}"));
                for (heading, text) in case.explanation() {
                    out.labelled(Tone::Quiet, &format!("  {heading:<9} "), text);
                }
            }
            (CaseOutcome::Skipped(why), 0) => out.labelled(Tone::Caution, "skipped ", format_args!("{name}: {why}")),
            (CaseOutcome::Skipped(why), more) => {
                out.labelled(Tone::Caution, "skipped ", format_args!("{name} and {more} more: {why}"));
            }
        }
    }
}
