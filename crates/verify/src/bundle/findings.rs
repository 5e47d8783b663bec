//! Says where in a bundle each fault is.

use std::fmt::Display;

use hindlog_capsule::class1::Severity;
use hindlog_evidence_bundle::{Finding, Subject};
use hindlog_wire::json::Value;

use crate::report::VerifyFinding;

/// Returns an error about one record, at the position that the bundle states for it.
pub(super) fn of_record(bundle: &Value, id: &str, code: &'static str, detail: impl Display) -> VerifyFinding {
    if id.is_empty() {
        return VerifyFinding::new(Severity::Error, code, detail);
    }
    let position = bundle["completeness_certificate"]["memberships"][id]["log_coordinates"]["seq"].as_u64();
    VerifyFinding { position, ..VerifyFinding::new(Severity::Error, code, format_args!("record {id:.12}: {detail}")) }
}

/// Returns the error for one of the draft's findings.
pub(super) fn of_claim(bundle: &Value, Finding { code, subject }: &Finding) -> VerifyFinding {
    let error = |detail: &dyn Display| VerifyFinding::new(Severity::Error, code.as_str(), detail);
    match subject {
        Subject::Whole => error(code),
        Subject::Record(id) => of_record(bundle, id, code.as_str(), code),
        Subject::Payload(id, name) if name.is_empty() => of_record(bundle, id, code.as_str(), code),
        Subject::Payload(id, name) => of_record(bundle, id, code.as_str(), format_args!("{name:.80}: {code}")),
        Subject::Index(index) => error(&format_args!("element {}: {code}", index + 1)),
        Subject::Position(seq) => VerifyFinding { position: Some(*seq), ..error(code) },
        Subject::Name(name) => error(&format_args!("{name:.200}: {code}")),
    }
}
