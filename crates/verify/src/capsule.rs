//! One capsule, alone or with values that it commits to.

use hindlog_capsule::disclosure::{self, Code};
use hindlog_capsule::{Authorship, class1};
use hindlog_wire::json::Value;

use super::{Options, Status, VerifyFinding, VerifyReport};

const DOES_NOT_SHOW: &str = "that the record is true, or that it is in any log";

pub(super) fn single(capsule: &Value, options: &Options) -> VerifyReport {
    let mut report = VerifyReport::new("capsule", DOES_NOT_SHOW);
    check_capsule(&mut report, capsule, &class1::verify(capsule), options);
    report
}

pub(super) fn disclosure(envelope: &Value, options: &Options) -> VerifyReport {
    let checked = disclosure::verify(envelope);
    let mut report = VerifyReport::new("disclosure", DOES_NOT_SHOW);
    check_capsule(&mut report, &envelope["capsule"], &checked.capsule, options);
    for finding in &checked.findings {
        let status = if finding.code == Code::Match { Status::Passed } else { Status::Failed };
        report.check("disclosed", status, finding.to_string());
    }
    if checked.findings.is_empty() {
        report.check("disclosed", Status::NotChecked, "it discloses nothing");
    }
    report.fact("disclosures_checked", checked.findings.len());
    report.fact("disclosures_matched", checked.matched());
    report
}

pub(super) fn check_capsule(
    report: &mut VerifyReport,
    capsule: &Value,
    class1: &class1::Class1Report,
    options: &Options,
) {
    let authorship = Authorship::with_id(capsule, class1.recomputed_id);
    let fault = class1.first_error().map_or(Ok("its id matches its content, and it passes the Class 1 checks"), Err);
    report.outcome("capsule", fault);
    if let Authorship::Invalid(why) = authorship {
        report.check("signature", Status::Failed, why.to_string());
    }
    report.check_signers(authorship.signer().as_slice(), &options.keys);
    report.findings.extend(class1.findings.iter().chain(&authorship.finding()).map(VerifyFinding::from));
    report.fact("id", class1.recomputed_id);
}
