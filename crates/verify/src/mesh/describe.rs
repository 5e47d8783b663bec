//! Adds what became of a node's verdicts to the report on its log.

use std::collections::BTreeSet;

use hindlog_capsule::class1::Severity;

use super::lines::MOST_REMARKS;
use super::{MeshVerdict, RefereeKeys};
use crate::report::{CheckName, Missing, Status, VerifyFinding, VerifyReport};
use crate::text::count;

/// The code of the finding for a counted verdict that does not verify.
pub(super) const UNVERIFIED: &str = "verdict_unverified";
/// How many referees with unknown keys are named.
const MOST_NAMED: usize = 3;

/// Adds the first of `findings` to the report, and counts the others as left out.
pub(super) fn add_findings(report: &mut VerifyReport, findings: impl IntoIterator<Item = VerifyFinding>) {
    let mut findings = findings.into_iter();
    report.findings.extend(findings.by_ref().take(MOST_REMARKS));
    if let Some(ledger) = &mut report.facts.ledger {
        ledger.findings_left_out += findings.count() as u64;
    }
}

pub(super) fn verdicts(report: &mut VerifyReport, verdicts: &[MeshVerdict], referees: &RefereeKeys) {
    let counted = count(verdicts.len(), "counted verdict");
    let (sound, failed): (Vec<_>, Vec<_>) = verdicts.iter().partition(|verdict| verdict.fault.is_none());
    match failed.len() {
        0 if sound.is_empty() => report.check(CheckName::Verdicts, Status::NotChecked, "no verdict is counted"),
        0 => report.check(CheckName::Verdicts, Status::Passed, format!("{counted}: signed, and as the log records")),
        failed => report.check(CheckName::Verdicts, Status::Failed, format!("{failed} of {counted} did not verify")),
    };
    add_findings(report, failed.into_iter().filter_map(unverified));
    if !sound.is_empty() {
        check_referees(report, &sound, referees);
        check_halves(report, &sound);
    }
}

fn unverified(verdict: &MeshVerdict) -> Option<VerifyFinding> {
    let detail = format!("the verdict {} does not verify: {}", verdict.verdict_capsule_id, verdict.fault.as_ref()?);
    Some(VerifyFinding { position: Some(verdict.position), ..VerifyFinding::new(Severity::Error, UNVERIFIED, detail) })
}

fn check_referees(report: &mut VerifyReport, sound: &[&MeshVerdict], referees: &RefereeKeys) {
    let unknown = sound.iter().filter(|verdict| !verdict.referee_key_known);
    let signers: BTreeSet<_> =
        unknown.clone().filter_map(|verdict| Some((&verdict.referee, verdict.referee_key_id?))).collect();
    if signers.is_empty() {
        let detail = "each verdict that verifies is signed with its referee's key, which you gave or is the node's own";
        report.check(CheckName::Referees, Status::Passed, detail);
        return;
    }
    let mut named: Vec<_> = signers.iter().take(MOST_NAMED).map(|(referee, key)| format!("{referee}={key}")).collect();
    if signers.len() > MOST_NAMED {
        named.push(format!("and {} more", signers.len() - MOST_NAMED));
    }
    let verdicts = count(unknown.count(), "verdict");
    let detail =
        format!("no key was given for the referee of {verdicts}, so anyone could have signed as {}", named.join(", "));
    // As with witnesses, a reader who names no key has not asked for this check.
    let status = if referees.is_empty() { Status::NotChecked } else { Status::Incomplete };
    report.check(CheckName::Referees, status, detail).missing = Some(Missing::RefereeKey);
}

fn check_halves(report: &mut VerifyReport, sound: &[&MeshVerdict]) {
    let halves = sound.iter().flat_map(|verdict| &verdict.judged);
    let all = halves.clone().count();
    let absent = halves.clone().filter(|half| half.held.is_none()).count();
    let keyless = halves.filter(|half| !half.key_known).count();
    let (status, detail) = if absent > 0 {
        (
            Status::NotChecked,
            format!("the node keeps no copy of {absent} of {all} halves, so only the referee says whose they are"),
        )
    } else if keyless > 0 {
        (
            Status::NotChecked,
            format!(
                "{all} halves name the peers that their verdicts name, but no key was given for the peer of {keyless}"
            ),
        )
    } else {
        (Status::Passed, format!("{all} halves are signed by the peers that their verdicts name"))
    };
    report.check(CheckName::Halves, status, detail).missing =
        (absent == 0 && keyless > 0).then_some(Missing::RefereeKey);
}
