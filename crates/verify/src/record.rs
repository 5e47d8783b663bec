//! One capsule, alone or with values that it commits to.

use hindlog_capsule::Authorship;
use hindlog_capsule::class1::{self, Class1Report, DeclaredRetention, Severity};
use hindlog_capsule::disclosure::{self, Code};
use hindlog_wire::json::Value;

use crate::closure::Closure;
use crate::contents::ShownRecord;
use crate::demands::Demands;
use crate::facts::{CapsuleFacts, DisclosureFacts};
use crate::report::{CheckName, Kind, Status, VerifyFinding, VerifyReport};

pub(crate) fn single(capsule: &Value, demands: &Demands) -> VerifyReport {
    let mut report = check_capsule(Kind::Capsule, capsule, &class1::verify(capsule), demands);
    if let Some((signer, closure)) = Closure::signed_in(capsule) {
        closure.describe(signer, &mut report);
    }
    report
}

pub(crate) fn disclosure(envelope: &Value, demands: &Demands) -> VerifyReport {
    let checked = disclosure::verify(envelope);
    let mut report = check_capsule(Kind::Disclosure, &envelope["capsule"], &checked.capsule, demands);
    let mut shown = ShownRecord::of(&envelope["capsule"]);
    for finding in &checked.findings {
        if let (Code::Match, Ok(field)) = (finding.code, finding.member.parse()) {
            shown.reveal(field, &envelope["disclosures"][finding.member.as_str()]);
        }
        let status = if finding.code == Code::Match { Status::Passed } else { Status::Failed };
        report.check(CheckName::Disclosed, status, finding.to_string());
    }
    if checked.findings.is_empty() {
        report.check(CheckName::Disclosed, Status::NotChecked, "the envelope discloses nothing");
    }
    report.facts.contents.push(shown);
    report.facts.disclosure =
        Some(DisclosureFacts { disclosures_checked: checked.findings.len(), disclosures_matched: checked.matched() });
    report
}

/// Starts a report with the capsule's Class 1 result, its signature and its signer.
pub(crate) fn check_capsule(kind: Kind, capsule: &Value, class1: &Class1Report, demands: &Demands) -> VerifyReport {
    let mut report = VerifyReport::new(kind);
    let authorship = Authorship::with_id(capsule, class1.recomputed_id);
    let passed = "its id matches its content, and it passes the Class 1 checks";
    match class1.first_error() {
        Some(error) => report.check(CheckName::Capsule, Status::Failed, error.to_string()),
        None => report.check(CheckName::Capsule, Status::Passed, passed),
    };
    if let Authorship::Invalid(why) = authorship {
        report.check(CheckName::Signature, Status::Failed, why.to_string());
    }
    report.check_signers(authorship.signer().as_slice(), &demands.keys);
    report.findings.extend(class1.findings.iter().chain(&authorship.finding()).map(VerifyFinding::from));
    report.findings.extend(declarations(class1));
    report.facts.declared_retention.clone_from(&class1.declared_retention);
    report.facts.capsule = Some(CapsuleFacts {
        id: class1.recomputed_id,
        provenance_mode: class1.derived.and_then(|derived| derived.provenance_mode),
        provenance_time_rung: class1.derived.and_then(|derived| derived.provenance_time_rung),
    });
    report
}

/// Returns a note for each thing that the capsule draft has a verifier report without verifying it: that a record is
/// backfilled, with the rung of its time (§5.4.3), and what its references declare about retention (§5.5.6).
pub(crate) fn declarations(class1: &Class1Report) -> impl Iterator<Item = VerifyFinding> {
    let backfilled = class1.derived.and_then(|derived| derived.provenance_time_rung).map(|rung| {
        VerifyFinding::new(
            Severity::Info,
            "backfilled",
            format_args!("imported after the fact; the action's time is {rung}"),
        )
    });
    let retention = class1.declared_retention.iter();
    backfilled
        .into_iter()
        .chain(retention.map(|declared| VerifyFinding::new(Severity::Info, DeclaredRetention::CODE, declared)))
}
