//! A personal History.

use hindlog_capsule::class1::Severity;
use hindlog_evidence_request::personal::{Acceptance, Deal, HistoryFile, Mode, Step};
use hindlog_history::fold_name;
use hindlog_wire::Timestamp;

use crate::demands::Demands;
use crate::report::{CheckName, Kind, Missing, Status, VerifyFinding, VerifyReport};

/// How far two honest clocks may be apart.
const CLOCK_SLACK_SECONDS: i64 = 3600;

/// Checks a personal History. `mode` says whether the reader made the requests in the file.
pub fn check(file: &HistoryFile, mode: Mode, demands: &Demands) -> VerifyReport {
    let mut verification = file.verify(&demands.trust(), mode);
    let mut report = VerifyReport::new(Kind::PersonalHistory);
    if matches!(verification.acceptance, Acceptance::NotAccepted) {
        let cause = verification.faults().next().map(|fault| format!(": {fault}")).unwrap_or_default();
        report.check(CheckName::History, Status::Failed, format!("the History is not accepted{cause}"));
    } else {
        report.check(CheckName::History, Status::Passed, "each selected deal is answered once, under this definition");
        report.check_signers(&Vec::from_iter(verification.holder_keys.iter().copied()), &demands.keys);
        check_recipient(&mut report, verification.recipient.as_deref(), demands.recipient.as_deref());
    }
    if !report.ok() {
        verification.acceptance = Acceptance::NotAccepted;
    }
    if let Acceptance::Accepted(deals) = &verification.acceptance {
        report.findings.extend(deals.iter().filter_map(|deal| time_in_future(deal, demands.now)));
    }
    report.facts.personal = Some(verification);
    report
}

/// A History can be forwarded, so the reader must check that it was made for them (profile §6.3).
fn check_recipient(report: &mut VerifyReport, named: Option<&str>, demanded: Option<&str>) {
    let made_for = named.map_or("it names no recipient".into(), |named| format!("it was made for {named:?}"));
    match demanded {
        None => {
            let detail = format!("{made_for}, and nothing shows that it is meant for you");
            report.check(CheckName::Recipient, Status::NotChecked, detail).missing = Some(Missing::Recipient);
        }
        Some(demanded) if named.map(fold_name) == Some(fold_name(demanded)) => {
            report.check(CheckName::Recipient, Status::Passed, made_for);
        }
        Some(demanded) => {
            report.check(CheckName::Recipient, Status::Failed, format!("{made_for}, and you are {demanded:?}"));
        }
    }
}

/// Returns a warning about the deal's first step with a time that cannot be true.
fn time_in_future(deal: &Deal, now: Option<Timestamp>) -> Option<VerifyFinding> {
    let is_after = |time: Timestamp, limit: Timestamp| time > limit.saturating_add_seconds(CLOCK_SLACK_SECONDS);
    let fault = |step: &Step| match (step.event_time_claim, step.committed_at, now) {
        (Some(claimed), _, Some(now)) if is_after(claimed, now) => {
            Some(format!("is claimed for {claimed}, which is in the future"))
        }
        (_, Some(committed), Some(now)) if is_after(committed, now) => {
            Some(format!("is recorded at {committed}, which is in the future"))
        }
        (Some(claimed), Some(committed), _) if is_after(claimed, committed) => {
            Some(format!("is claimed for {claimed}, which was in the future when the step was recorded"))
        }
        _ => None,
    };
    let fault = deal.steps.iter().find_map(fault)?;
    Some(VerifyFinding::new(
        Severity::Warning,
        "time_in_future",
        format_args!("a step of the deal {:?} {fault}", deal.reference),
    ))
}
