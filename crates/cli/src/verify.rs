//! `verify`.

use std::path::{Path, PathBuf};

use clap::Args;
use hindlog_capsule::class1::Severity;
use hindlog_wire::PublicKey;

use super::destination::Destination;
use super::output::{Output, Tone};
use super::{Context, Exit, Outcome, page};
use crate::verify::{self, Options, Status, VerifyFinding, VerifyReport};
use crate::{Error, Location, Node, input};

/// How many findings of one severity are printed. `--json` has more.
const FINDINGS_SHOWN: usize = 20;

/// Check the store; or, with no store needed, a ledger, card, proof or any other file of evidence
///
/// Exit 0: every check passed under a trusted key. 1: a check failed. 2: the input cannot be read. 3: nothing failed,
/// but no key was trusted or some records are not covered by a checkpoint. A store's own newest records need none.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  hindlog verify\n  hindlog verify ./audit --key gateway.pem\n  hindlog verify card.json --key gateway.pem --html card.html"
)]
pub struct Verify {
    /// A folder or a file; - is standard input [default: the store]
    path: Option<PathBuf>,
    /// A key that may sign (hex, or a PEM file); repeat for several. Any other signer fails
    #[arg(long = "key", value_name = "KEY")]
    keys: Vec<String>,
    /// The request that a reply must answer, exactly as it was sent
    #[arg(long, value_name = "FILE")]
    request: Option<PathBuf>,
    /// Also write the result as one self-contained web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    demands: Demands,
}

/// What `verify` and `ask` can hold a log to, besides its key.
#[derive(Args)]
pub struct Demands {
    /// Also demand that it extends the last checkpoint in this earlier file
    #[arg(long, value_name = "FILE")]
    since: Option<PathBuf>,
    /// Also demand this witness's receipt for its last checkpoint; repeat for several
    #[arg(long = "witness", value_name = "URL=KEY")]
    witnesses: Vec<String>,
    /// Hold a refusal or a silence against this retention commitment, or the one in this saved exchange
    #[arg(long, value_name = "FILE")]
    commitment: Option<PathBuf>,
}

impl Demands {
    pub fn files(&self) -> [(&'static str, Option<&Path>); 2] {
        [("--since", self.since.as_deref()), ("--commitment", self.commitment.as_deref())]
    }

    pub fn options(self, keys: Vec<PublicKey>, context: &Context) -> crate::Result<Options> {
        let witness = |given: &String| {
            let pair = given.rsplit_once('=').ok_or_else(|| Error::invalid("give its address and its key, as URL=KEY"));
            pair.and_then(|(url, key)| Ok((url.parse()?, input::public_key(key)?))).map_err(|e| e.at("--witness"))
        };
        Ok(Options {
            keys,
            since: self.since,
            witnesses: self.witnesses.iter().map(witness).collect::<Result<_, _>>()?,
            commitment: self.commitment.as_deref().map(verify::commitment).transpose()?,
            progress: context.progress(),
            ..Options::default()
        })
    }
}

impl Verify {
    pub fn run(self, context: &mut Context) -> Outcome {
        let own = [("checked", self.path.as_deref()), ("--request", self.request.as_deref())];
        let keys = self.keys.iter().map(|key| ("--key", Some(Path::new(key))));
        let inputs = self.demands.files().into_iter().chain(own).chain(keys);
        let html = self.html.map(|file| Destination::new(file)?.apart_from(inputs)).transpose()?;
        let options = Options { request: self.request, ..self.demands.options(trusted_keys(&self.keys)?, context)? };
        let report = match self.path {
            None => context.node()?.verify(&options)?,
            Some(path) if Node::is_store(&path) => context.open(&Location::find(Some(path))?)?.verify(&options)?,
            Some(path) => verify::path(&path, &options)?,
        };
        if let Some(file) = html {
            file.write(page::of_report(&report, context.now()).as_bytes())?;
        }
        Ok(print(context.results(), &report))
    }
}

pub fn trusted_keys(given: &[String]) -> crate::Result<Vec<PublicKey>> {
    given.iter().map(|key| input::public_key(key)).collect()
}

/// Prints any verification's report, and gives its exit status.
pub fn print(out: &mut Output, report: &VerifyReport) -> Exit {
    let verdict = match (report.ok(), report.complete()) {
        (false, _) => (Exit::Failed, Tone::Bad, "FAILED"),
        (true, false) => (Exit::Incomplete, Tone::Caution, "INCOMPLETE"),
        (true, true) => (Exit::Done, Tone::Good, "VERIFIED"),
    };
    print_under(out, report, verdict)
}

/// The same, under a verdict of the caller's.
pub fn print_under(out: &mut Output, report: &VerifyReport, (exit, tone, verdict): (Exit, Tone, &str)) -> Exit {
    out.result(report, |out, report| {
        if let Some(history) = &report.personal {
            out.lines(&history.to_string());
            out.line("");
        }
        out.labelled(tone, verdict, format_args!(" {}", report.subject));
        let width = report.checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
        for check in &report.checks {
            let tone = match check.status {
                Status::Passed => Tone::Good,
                Status::Failed => Tone::Bad,
                Status::Incomplete => Tone::Caution,
                Status::NotChecked => Tone::Quiet,
            };
            out.labelled(
                tone,
                &format!("  {:<11}", check.status),
                format_args!("  {:width$}  {}", check.name, check.detail),
            );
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
        if report.ok() && report.personal.is_none() {
            out.line(format_args!("This does not show {}.", report.does_not_show));
        }
    });
    exit
}

fn place(finding: &VerifyFinding) -> String {
    match (&finding.file, finding.line, finding.position) {
        (Some(file), Some(line), Some(position)) if line != position => {
            format!("{file}, line {line} (position {position}): ")
        }
        (Some(file), Some(line), _) => format!("{file}, line {line}: "),
        (.., Some(position)) => format!("position {position}: "),
        _ => String::new(),
    }
}
