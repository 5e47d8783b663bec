//! Retention commitments: alone, and compared with a later refusal or silence.

use hindlog_evidence_request::{Commitment, Exchange, Retention, Trust, Verdict};
use hindlog_wire::json::Value;

use crate::demands::Demands;
use crate::input::InputFault;
use crate::report::{CheckName, Kind, Status, VerifyReport};
use crate::text::subject;

/// Reads a commitment from its own document, or from a saved exchange that carried one. The signature must verify.
pub fn read_commitment(document: &Value) -> Result<Commitment, InputFault> {
    let Some(exchange) = Exchange::from_value(document) else { return Ok(Commitment::verify(document)?) };
    match exchange.check(&Trust::nobody()).verdict {
        Verdict::Verified(evidence) => Ok(evidence.envelope().commitment().ok_or(InputFault::NoCommitment)??),
        _ => Err(InputFault::NoCommitment),
    }
}

/// Adds the check that says what a refusal or a silence means for a commitment that the reader holds.
pub fn check_meaning(report: &mut VerifyReport, meaning: Retention, commitment: &Commitment) {
    let (status, words) = match meaning {
        Retention::Breach => (Status::Failed, "this signed refusal breaks"),
        Retention::WrongToken => (Status::Failed, "the refusal denies the subject, where it should cite the end of"),
        Retention::AttributableAbsence => (Status::Incomplete, "the silence is no refusal, but falls within"),
        Retention::AttemptOnly | Retention::Correct => (Status::Passed, "this comes after"),
        Retention::NoBreach | Retention::NoCommitment => (Status::Passed, "this refusal does not break"),
    };
    let until = commitment.promise().until;
    report.check(CheckName::Retention, status, format!("{words} the promise until {until} [{meaning}]"));
    report.facts.retention = Some(meaning);
}

pub(crate) fn alone(document: &Value, demands: &Demands) -> VerifyReport {
    let mut report = VerifyReport::new(Kind::RetentionCommitment);
    match Commitment::verify(document) {
        Ok(commitment) => {
            report.check_signers(&[commitment.signer()], &demands.keys);
            describe(&mut report, commitment);
        }
        Err(error) => {
            report.check(CheckName::Commitment, Status::Failed, error.to_string());
        }
    }
    report
}

/// Adds what a verified commitment promises.
pub(crate) fn describe(report: &mut VerifyReport, commitment: Commitment) {
    let promise = commitment.promise();
    let detail =
        format!("its signer promises to keep {} answerable until {}", subject(&promise.subject), promise.until);
    report.check(CheckName::Commitment, Status::Passed, detail);
    report.facts.commitment = Some(commitment);
}
