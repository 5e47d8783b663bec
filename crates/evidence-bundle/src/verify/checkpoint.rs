//! The claim that the checkpoint is signed, and that the bundle's copies of its members are true.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hindlog_local_log::{Checkpoint, Form};
use hindlog_wire::json::Value;

use crate::members::{CERTIFICATE, checkpoint_copies};
use crate::{Claim, Code};

/// The copies that the proofs are checked against.
const REQUIRED: [&str; 3] = ["log_id", "mmr_size", "root"];

/// Returns the claim, with the signed statement if that verifies. The statement may still disagree with the copies.
pub(super) fn check(bundle: &Value) -> (Claim, Option<Checkpoint>) {
    let stated = &bundle["checkpoint"];
    if stated["cose"].is_null() {
        return (Claim::withheld(Code::CheckpointSignatureAbsent), None);
    }
    let Some(bytes) = stated["cose"].as_str().and_then(|text| BASE64_URL_SAFE_NO_PAD.decode(text).ok()) else {
        return (Claim::fail(Code::CheckpointSignatureMalformed), None);
    };
    let Ok(signed) = Checkpoint::verify_as(Form::Legacy, &bytes, None) else {
        return (Claim::fail(Code::CheckpointSignatureInvalid), None);
    };
    let mut findings = Vec::new();
    for (name, value) in checkpoint_copies(&signed) {
        let second_copy = bundle[CERTIFICATE].get(name).filter(|_| name == "log_id");
        if stated.get(name).into_iter().chain(second_copy).any(|copy| *copy != value) {
            findings.push(Code::CheckpointFieldMismatch.named(name));
        }
    }
    let absent = REQUIRED.into_iter().filter(|name| stated.get(name).is_none());
    findings.extend(absent.map(|name| Code::CheckpointFieldMissing.named(name)));
    (Claim::failing_on(findings), Some(signed))
}
