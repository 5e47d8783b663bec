//! `verify`.

use std::path::{Path, PathBuf};

use clap::Args;
use hindlog_capsule::class1::Severity;
use hindlog_verify::contents::ShownRecord;
use hindlog_wire::PublicKey;

use crate::destination::Destination;
use crate::failure::usage;
use crate::output::{Output, Tone};
use crate::{Context, Exit, Outcome, failure};
use hindlog::verify::{self, CheckName, Kind, Options, Status, VerifyFinding, VerifyReport};
use hindlog::{Name, input};

/// How many of a bundle's records are printed.
const RECORDS_SHOWN: usize = 20;

/// Check the store; or, with no store needed, a bundle, shared page, ledger, card or any other file of evidence
///
/// Exit 0: every check passed under a trusted key. 1: a check failed. 2: the input cannot be read. 3: nothing failed,
/// but no key was trusted or some records are not covered by a checkpoint. A store's own newest records need none.
///
/// A path is evidence, even a store's folder: its key is trusted only if you give it or this machine has signed with it.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  hindlog verify\n  hindlog verify --new\n  hindlog verify ./audit --key gateway.pem\n  hindlog verify card.json --key gateway.pem --html card.html"
)]
pub struct Verify {
    /// A folder or a file; - is standard input [default: the store]
    path: Option<PathBuf>,
    /// Check only what the store has gained since it last passed a full check on this machine
    #[arg(long, conflicts_with_all = ["path", "keys", "request", "kind", "DemandFlags", "RefereeFlags"])]
    new: bool,
    /// A key that may sign (hex, or a PEM file); repeat for several. Any other signer fails
    #[arg(long = "key", value_name = "KEY")]
    keys: Vec<String>,
    /// The request that a reply must answer, exactly as it was sent
    #[arg(long, value_name = "FILE")]
    request: Option<PathBuf>,
    /// Demand this kind of evidence, as the report's `subject` names it: capsule, disclosure, ledger, history-card...
    #[arg(long = "as", value_name = "KIND", requires = "path")]
    kind: Option<Kind>,
    /// Also write the result as one self-contained web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    demands: DemandFlags,
    #[command(flatten)]
    referees: crate::mesh::RefereeFlags,
}

/// What `verify` and `ask` can demand of a log, besides its key.
#[derive(Args)]
pub struct DemandFlags {
    /// Also demand that it extends the last checkpoint in this earlier file
    #[arg(long, value_name = "FILE")]
    since: Option<PathBuf>,
    /// Also demand this witness's receipt for its last checkpoint; repeat for several
    #[arg(long = "witness", value_name = "URL=KEY")]
    witnesses: Vec<String>,
    /// Hold a refusal or a silence against this retention commitment, or the one in this saved exchange
    #[arg(long, value_name = "FILE")]
    commitment: Option<PathBuf>,
    /// Also demand that a personal History was made for this recipient
    #[arg(long, value_name = "NAME", value_parser = Name::captured)]
    recipient: Option<Name>,
}

impl DemandFlags {
    pub fn files(&self) -> [(&'static str, Option<&Path>); 2] {
        [("--since", self.since.as_deref()), ("--commitment", self.commitment.as_deref())]
    }

    pub fn options(self, keys: Vec<PublicKey>, context: &Context) -> anyhow::Result<Options> {
        let mut options = Options::default();
        for given in &self.witnesses {
            let (url, key) =
                given.rsplit_once('=').ok_or_else(|| usage("--witness: give its address and its key, as URL=KEY"))?;
            let witness = url.parse::<hindlog::transport::Url>().and_then(|url| Ok((url, input::public_key(key)?)));
            options.witnesses.push(witness.map_err(|error| error.at("--witness"))?);
        }
        options.keys = keys;
        options.since = self.since;
        options.recipient = self.recipient;
        options.now = Some(context.now());
        options.commitment = self.commitment.as_deref().map(verify::commitment).transpose()?;
        options.progress = context.progress();
        Ok(options)
    }
}

impl Verify {
    pub fn run(self, context: &mut Context) -> Outcome {
        let own = [("checked", self.path.as_deref()), ("--request", self.request.as_deref())];
        let keys = self.keys.iter().map(|key| ("--key", Some(Path::new(key))));
        let inputs = self.demands.files().into_iter().chain(own).chain(keys);
        let html = self.html.clone().map(|file| Destination::new(file)?.apart_from(inputs)).transpose()?;
        let report = match html {
            Some(file) => {
                let source = source_name(self.path.as_deref());
                let report = check_for_page(&file, &source, context, |context| self.check(context))?;
                file.write(hindlog_page::of_report(&report, &source, context.now()).as_bytes())?;
                report
            }
            None => self.check(context)?,
        };
        Ok(print(context.results(), &report))
    }

    fn check(self, context: &Context) -> anyhow::Result<VerifyReport> {
        let mut options = self.demands.options(trusted_keys(&self.keys)?, context)?;
        options.request = self.request;
        options.kind = self.kind;
        options.referees = self.referees.keys()?;
        Ok(with_advice(match self.path {
            None if self.new => context.node()?.verify_new()?,
            None => context.node()?.verify(&options)?,
            Some(path) => verify::path(&path, &options)?,
        }))
    }
}

/// Runs a check whose result is to go into the page `file`. If the check cannot be made, the page says so. An earlier
/// run's page never stays, even if this run is interrupted.
pub fn check_for_page<T>(
    file: &Destination,
    source: &str,
    context: &Context,
    check: impl FnOnce(&Context) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    file.clear()?;
    check(context).or_else(|error| {
        let mut report = VerifyReport::new(Kind::Unreadable);
        report.check(CheckName::Input, Status::Failed, failure::explain(&error).0);
        file.write(hindlog_page::of_report(&report, source, context.now()).as_bytes())?;
        Err(error)
    })
}

/// Returns what a page calls the evidence at `path`. With no path, the evidence is the store.
pub fn source_name(path: Option<&Path>) -> String {
    match path {
        None => "the store".into(),
        Some(path) if path == Path::new("-") => "standard input".into(),
        Some(path) => path.display().to_string(),
    }
}

pub fn trusted_keys(given: &[String]) -> hindlog::Result<Vec<PublicKey>> {
    given.iter().map(|key| input::public_key(key)).collect()
}

/// Adds this command's advice to the detail of each check.
pub fn with_advice(mut report: VerifyReport) -> VerifyReport {
    for check in &mut report.checks {
        let advice = failure::for_check(check);
        check.detail += &advice;
    }
    report
}

/// The exit status of a report, with the tone and the word that head it.
pub type Heading = (Exit, Tone, &'static str);

pub fn heading_of(report: &VerifyReport) -> Heading {
    match (report.ok(), report.complete()) {
        (false, _) => (Exit::Failed, Tone::Bad, "FAILED"),
        (true, false) => (Exit::Incomplete, Tone::Caution, "INCOMPLETE"),
        (true, true) => (Exit::Done, Tone::Good, "VERIFIED"),
    }
}

/// Prints any verification's report, and returns its exit status.
pub fn print(out: &mut Output, report: &VerifyReport) -> Exit {
    let heading = heading_of(report);
    out.result(report, |out, report| print_under(out, report, heading));
    heading.0
}

/// Prints a report as text, under a heading.
pub fn print_under(out: &mut Output, report: &VerifyReport, (_, tone, verdict): Heading) {
    if let Some(history) = &report.facts.personal {
        out.lines(&history.to_string());
        out.line("");
    }
    out.labelled(tone, verdict, format_args!(" {}", report.kind.name()));
    let width = report.checks.iter().map(|check| check.name.as_str().len()).max().unwrap_or(0);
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
        let (rows, left_out) = report.finding_rows(severity);
        for row in rows {
            let VerifyFinding { detail, code, .. } = row.first;
            let place = row.first.place().map(|place| place + ": ").unwrap_or_default();
            let remainder = row.remainder().map(|remainder| format!("; {remainder}")).unwrap_or_default();
            out.labelled(tone, severity.as_str(), format_args!(": {place}{detail} [{code}]{remainder}"));
        }
        if left_out > 0 {
            out.labelled(tone, severity.as_str(), ": there are more; --json lists them");
        }
    }
    if let Some(bundle) = &report.facts.bundle {
        if report.ok() {
            print_records(out, &report.facts.contents);
        }
        let verdict = bundle.verdict;
        out.line(format_args!(
            "The draft's verdict is {verdict}. It ignores who signed, and only a whole interval can be VALID."
        ));
    }
    if report.ok() && report.facts.personal.is_none() {
        out.line(format_args!("This does not show {}.", report.kind.does_not_show()));
    }
}

fn print_records(out: &mut Output, records: &[ShownRecord]) {
    let row = |record: &ShownRecord| {
        let revealed = [("input", &record.input), ("output", &record.output)];
        let revealed: Vec<_> = revealed.iter().filter(|(_, value)| value.is_some()).map(|(name, _)| *name).collect();
        [
            record.position.map_or("not logged".into(), |position| position.to_string()),
            format!("{:.12}", record.id),
            format!("{:.35}", record.time),
            format!("{:.60}", record.action),
            format!("{:.60}", record.peer.as_deref().unwrap_or_default()),
            revealed.join(", "),
        ]
    };
    out.table(["POSITION", "ID", "TIME", "ACTION", "PEER", "REVEALED"], records.iter().take(RECORDS_SHOWN).map(row));
    if records.len() > RECORDS_SHOWN {
        out.line(format_args!("and {} more; --json and --html show them all", records.len() - RECORDS_SHOWN));
    }
}
