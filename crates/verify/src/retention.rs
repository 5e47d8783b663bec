//! Retention commitments: alone, and beside a later refusal or absence.

use std::path::Path;

use hindlog_evidence_request::{Commitment, Exchange, Retention, Trust, Verdict};
use hindlog_wire::json::Value;

use super::{Options, Status, VerifyReport};
use crate::words::subject;
use crate::{Error, Result, input};

pub(super) const RETENTION: &str = "retention";

/// Reads a commitment from its own file, or from a saved exchange that carried one. Its signature must verify.
pub fn commitment(path: &Path) -> Result<Commitment> {
    let carries_none = || Error::invalid("the exchange holds no verified answer with a retention commitment");
    input::document(path, |file| match Exchange::from_value(&file).map(|saved| saved.check(&Trust::nobody()).verdict) {
        None => Commitment::verify(&file).map_err(Error::invalid),
        Some(Verdict::Verified(evidence)) => {
            evidence.envelope().commitment().ok_or_else(carries_none)?.map_err(Error::invalid)
        }
        Some(_) => Err(carries_none()),
    })
}

pub(super) fn is_commitment(value: &Value) -> bool {
    value.get("until").is_some() && value.get("evidence_stream").is_some()
}

pub(super) fn alone(value: &Value, options: &Options) -> VerifyReport {
    let mut report = VerifyReport::new("retention commitment", "that the evidence exists, or that you may ask for it");
    match Commitment::verify(value) {
        Ok(held) => {
            report.check_signers(&[held.signer()], &options.keys);
            report.note_commitment(&held);
        }
        Err(error) => report.check("commitment", Status::Failed, error.to_string()),
    }
    report
}

impl VerifyReport {
    pub(super) fn note_commitment(&mut self, held: &Commitment) {
        let (what, until) = (subject(&held.promise().subject), held.promise().until);
        self.check(
            "commitment",
            Status::Passed,
            format!("its signer promises to keep {what} answerable until {until}"),
        );
        self.fact("commitment", Value::from(held.members().clone()));
    }

    /// What a refusal or an absence means beside the commitment that is `held`.
    pub(crate) fn check_retention(&mut self, meaning: Retention, held: &Commitment) {
        let (status, words) = match meaning {
            Retention::Breach => (Status::Failed, "this signed refusal breaks"),
            Retention::WrongToken => {
                (Status::Failed, "the refusal denies the subject, where it should cite the end of")
            }
            Retention::AttributableAbsence => (Status::Incomplete, "the silence is no refusal, but falls within"),
            Retention::AttemptOnly | Retention::Correct => (Status::Passed, "this comes after"),
            Retention::NoBreach | Retention::NoCommitment => (Status::Passed, "this refusal does not break"),
        };
        self.fact(RETENTION, meaning);
        self.check(RETENTION, status, format!("{words} the promise until {} [{meaning}]", held.promise().until));
    }
}
