//! The last record of a closed log, which names the log that carries on from it.

use hindlog_capsule::{Capsule, compute_attestation};
use hindlog_evidence_layer::INLINE_HEADER;
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{PublicKey, object};
use serde::{Deserialize, Serialize};

use crate::report::{CheckName, Status, VerifyReport};

/// The successor that a closing record names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closure {
    /// The new log's id.
    pub log_id: String,
    /// The new log's key.
    pub key_id: PublicKey,
}

impl Closure {
    /// The record's type, and the name of its member in `compute_attestation`.
    pub const RECORD_TYPE: &str = "log_closed";

    /// The value of that member.
    pub fn members(&self) -> Object {
        object! { "successor" => object! { "key_id" => self.key_id, "log_id" => self.log_id.as_str() } }
    }

    /// Returns the key that signed a closing record, and the successor that the record names.
    pub(crate) fn signed_in(record: &Value) -> Option<(PublicKey, Self)> {
        if record[INLINE_HEADER]["record_type"] != Self::RECORD_TYPE {
            return None;
        }
        let closure = compute_attestation(record)[Self::RECORD_TYPE]["successor"].to_typed().ok()?;
        Some((Capsule::check(record.clone()).ok()?.signer()?, closure))
    }

    /// Adds the check that says who closed the log, and which log carries on.
    pub(crate) fn describe(self, signer: PublicKey, report: &mut VerifyReport) {
        let detail =
            format!("{signer} closed its log, and named {:?} with the key {} to carry on", self.log_id, self.key_id);
        report.check(CheckName::Successor, Status::Passed, detail);
        report.facts.successor = Some(self);
    }
}
