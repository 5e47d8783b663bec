//! Turns the evidence layer's result for a ledger into a report.

use hindlog_evidence_layer::ledger::{LedgerReport, Spot, Topic};

use super::places::Places;
use crate::demands::Demands;
use crate::facts::LedgerFacts;
use crate::report::{CheckName, Kind, Status, VerifyFinding, VerifyReport};
use crate::text::count;
use crate::witness;

pub(super) fn describe(kind: Kind, checked: &LedgerReport, places: &Places, demands: &Demands) -> VerifyReport {
    let mut report = VerifyReport::new(kind);
    let mut check_topic = |name, topic, passed: String| {
        match checked.errors(topic) {
            0 => report.check(name, Status::Passed, passed),
            errors => report.check(name, Status::Failed, count(errors, "error")),
        };
    };
    let unsigned = if checked.unsigned == 0 { String::new() } else { format!(" ({} not signed)", checked.unsigned) };
    let records =
        count(checked.records - checked.duplicates - checked.pruned, "record") + &and_duplicates(checked.duplicates);
    let backfilled = match checked.backfilled {
        0 => String::new(),
        backfilled => format!("; {backfilled} imported after the fact"),
    };
    let pruned = match checked.pruned {
        0 => String::new(),
        pruned => format!("; {pruned} more pruned, as the log's own signed records state"),
    };
    let sound = format!("{records}: ids, signatures, chains and Class 1 checks hold{unsigned}{backfilled}{pruned}");
    check_topic(CheckName::Records, Topic::Line, sound);
    if checked.checkpoints > 0 || checked.errors(Topic::Checkpoint) > 0 {
        let sound =
            format!("{}: signed, in one chain, and matching the lines", count(checked.checkpoints, "checkpoint"));
        check_topic(CheckName::Checkpoints, Topic::Checkpoint, sound);
    }
    if demands.earlier.is_some() {
        check_topic(CheckName::Since, Topic::Earlier, "it extends the earlier checkpoint".into());
    }
    if let Some(head) = checked.head.as_ref().filter(|_| !demands.witnesses.is_empty()) {
        let seen_by =
            |pinned: &_| witness::seen_in(&checked.receipts, &head.state, pinned).unwrap_or(witness::Seen::Nothing);
        witness::check(&mut report, head.state.size.leaves(), demands, seen_by);
    }
    for finding in &checked.findings {
        let place = places.of(finding.spot);
        report.findings.push(VerifyFinding {
            severity: finding.severity,
            code: finding.code,
            check: finding.check,
            position: if let Spot::Line(position) = finding.spot { Some(position) } else { None },
            file: place.as_ref().map(|place| place.file.to_string()),
            line: place.map(|place| place.line).filter(|line| *line > 0),
            detail: finding.detail.clone(),
        });
    }
    let (records, covered) = counted_once(checked);
    report.facts.ledger = Some(LedgerFacts {
        log_id: checked.head.as_ref().map(|head| head.state.log_id.clone()),
        records,
        duplicates: checked.duplicates,
        backfilled: checked.backfilled,
        pruned: checked.pruned,
        covered,
        uncovered: records - covered,
        unsigned: checked.unsigned,
        leaves: checked.lines,
        checkpoints: checked.checkpoints,
        findings_left_out: checked.findings_left_out,
    });
    report.head = checked.head.clone();
    report
}

/// Adds the check that says how many records a checkpoint covers.
pub(super) fn check_coverage(report: &mut VerifyReport, checked: &LedgerReport, status: Status) {
    let (records, covered) = counted_once(checked);
    let covers = format!("a checkpoint covers {covered} of {}", count(records, "record"));
    let detail = if checked.records > checked.covered {
        let uncovered = records - covered;
        let duplicates = and_duplicates(checked.duplicates - checked.covered_duplicates);
        format!("{covers}; {uncovered} uncovered{duplicates}, so lines there could have been removed or added unseen")
    } else if checked.head.is_none() {
        "there is no checkpoint".into()
    } else {
        covers
    };
    report.check(CheckName::Coverage, status, detail);
}

/// Returns the number of records and the number that are covered, with each `duplicates` pair counted once (capsule
/// draft, §5.4.3).
fn counted_once(checked: &LedgerReport) -> (u64, u64) {
    (checked.records - checked.duplicates, checked.covered - checked.covered_duplicates)
}

fn and_duplicates(duplicates: u64) -> String {
    if duplicates == 0 { String::new() } else { format!(" (and {})", count(duplicates, "duplicate")) }
}
