//! A whole log: a ledger on disk, or a store.

use hindlog_evidence_layer::ledger::{LedgerCheck, LedgerReport, Spot, Topic};
use hindlog_store::Reader;

use super::{Head, Options, SINCE, Status, VerifyFinding, VerifyReport};
use crate::ledger_files::{CheckedLedger, LedgerFiles, Places, check_lines};
use crate::words::count;
use crate::{Error, Node, Result};

const DOES_NOT_SHOW: &str =
    "that a record is true, that everything was recorded, or that the signer keeps no second log";

pub(super) fn ledger(files: LedgerFiles, options: &Options, earlier: Option<&Head>) -> Result<VerifyReport> {
    let CheckedLedger { report: checked, places } = files.check(start(options, earlier), &options.progress)?;
    let mut report = describe("ledger", &checked, &places, options, earlier);
    let uncovered = checked.records - checked.covered;
    let status = if uncovered == 0 && checked.head.is_some() { Status::Passed } else { Status::Incomplete };
    report.check("coverage", status, coverage(&checked));
    report.check_signers(&checked.signers, &options.keys);
    Ok(report)
}

impl Node {
    /// Checks the whole store: every record and checkpoint, the tree and the indexes, and that it is not an old copy.
    /// With no keys given it trusts the store's own, whose checkpoints vouch for what was imported.
    pub fn verify(&self, options: &Options) -> Result<VerifyReport> {
        let earlier = options.earlier()?;
        let signable = self.check_signable();
        self.read(|log| {
            let (mut check, mut damage) = (start(options, earlier.as_ref()), Vec::new());
            for anchor in log.anchors_covering(0) {
                match anchor.and_then(|anchor| Self::stamped_line(log, &anchor)) {
                    Ok(line) => check.push_checkpoint(Ok(line)),
                    Err(error) => damage.push(Error::from(error)),
                }
            }
            check_lines(&mut check, stored_lines(log, options)?, None)?;
            let checked = check.finish();
            let mut report = describe("store", &checked, &Places::default(), options, earlier.as_ref());
            let whole = checked.records == checked.covered;
            report.check("coverage", if whole { Status::Passed } else { Status::NotChecked }, coverage(&checked));

            damage.extend(log.audit_rows().err().map(Error::from).or_else(|| self.audit_indexes(log).err()));
            let intact = "every row is as it was written, and the tree and indexes follow from the records";
            report.outcome("storage", damage.first().map_or(Ok(intact), Err));
            report.outcome("head", signable.map(|()| "the log extends the last head that this machine remembers"));
            let own = [self.identity().key];
            match options.keys.as_slice() {
                [] => report.check_signers(&own, &own),
                keys => report.check_signers(if checked.signers.is_empty() { &own } else { &checked.signers }, keys),
            }
            options.all_applied(report)
        })
    }
}

/// The store's lines as they are, damaged or not, so that each fault is named by the check that it breaks.
fn stored_lines<'a>(log: &Reader<'a>, options: &'a Options) -> Result<impl Iterator<Item = Result<Vec<u8>>> + 'a> {
    let total = log.leaves()?;
    let lines = (1..).zip(log.unchecked_lines());
    Ok(lines.map(move |(done, line)| Ok(line.inspect(|_| options.progress.step("checking", done, Some(total)))?)))
}

fn start(options: &Options, earlier: Option<&Head>) -> LedgerCheck {
    LedgerCheck::new(&options.keys).extending(earlier.map(|head| head.state.clone()))
}

fn describe(
    subject: &'static str,
    checked: &LedgerReport,
    places: &Places,
    options: &Options,
    earlier: Option<&Head>,
) -> VerifyReport {
    let mut report = VerifyReport::new(subject, DOES_NOT_SHOW);
    let mut topic = |name, topic, passed: String| match checked.errors(topic) {
        0 => report.check(name, Status::Passed, passed),
        errors => report.check(name, Status::Failed, count(errors, "error")),
    };
    let unsigned = if checked.unsigned == 0 { String::new() } else { format!(" ({} not signed)", checked.unsigned) };
    let records = count(checked.records, "record");
    topic("records", Topic::Line, format!("{records}: ids, signatures, chains and Class 1 checks hold{unsigned}"));
    if checked.checkpoints > 0 || checked.errors(Topic::Checkpoint) > 0 {
        let checkpoints = count(checked.checkpoints, "checkpoint");
        topic("checkpoints", Topic::Checkpoint, format!("{checkpoints}: signed, in one chain, and matching the lines"));
    }
    if earlier.is_some() {
        topic(SINCE, Topic::Earlier, "it extends the earlier checkpoint".into());
    }
    report.check_stamped(options, checked.head.as_slice());
    report.findings.extend(checked.findings.iter().map(|finding| {
        let place = places.of(finding.spot);
        VerifyFinding {
            severity: finding.severity,
            code: finding.code,
            check: finding.check,
            position: if let Spot::Line(position) = finding.spot { Some(position) } else { None },
            file: place.as_ref().map(|place| place.file.to_string()),
            line: place.map(|place| place.line),
            detail: finding.detail.clone(),
        }
    }));
    report.fact("records", checked.records);
    report.fact("covered", checked.covered);
    report.fact("uncovered", checked.records - checked.covered);
    report.fact("unsigned", checked.unsigned);
    report.fact("leaves", checked.lines);
    report.fact("checkpoints", checked.checkpoints);
    report.fact("findings_left_out", checked.findings_left_out);
    report.fact("log_id", checked.head.as_ref().map(|head| &head.record().body().log_id));
    report.head = checked.head.clone().map(Head::from);
    report
}

fn coverage(checked: &LedgerReport) -> String {
    let (covered, records) = (checked.covered, count(checked.records, "record"));
    match checked.records - covered {
        0 if checked.head.is_none() => "there is no checkpoint".into(),
        0 => format!("a checkpoint covers {covered} of {records}"),
        uncovered => format!(
            "a checkpoint covers {covered} of {records}; {uncovered} uncovered, so lines there could have been removed or added unseen"
        ),
    }
}
