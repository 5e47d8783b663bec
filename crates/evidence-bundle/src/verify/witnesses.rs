//! The check of the witnesses' receipts for the checkpoint.

use hindlog_local_log::{Checkpoint, Stamp, StampVerdict};
use hindlog_wire::json::Value;

use crate::{Claim, ClaimStatus, Code, Policy, Subject};

/// Returns the result, and the stamps that are well formed.
pub(super) fn check(bundle: &Value, checkpoint: Option<&Checkpoint>, policy: &Policy) -> (Claim, Vec<Stamp>) {
    let listed = bundle["checkpoint"]["witnesses"].as_array().unwrap_or_default();
    if listed.is_empty() {
        return (Claim::withheld(Code::WitnessReceiptAbsent), Vec::new());
    }
    let Some(body) = checkpoint.map(Checkpoint::record_body) else {
        return (Claim::withheld(Code::CheckpointUnverified), Vec::new());
    };
    let mut findings = Vec::new();
    let mut stamps: Vec<Stamp> = Vec::new();
    for (index, stamp) in listed.iter().enumerate() {
        match stamp.as_object().and_then(|_| stamp.to_typed().ok()) {
            Some(stamp) => stamps.push(stamp),
            None => findings.push(Code::WitnessReceiptMalformed.about(Subject::Index(index))),
        }
    }
    let mut is_witnessed = false;
    for stamp in &stamps {
        let url = stamp.ts_url.trim_end_matches('/');
        let known =
            policy.witnesses.iter().filter(|(address, _)| !stamp.is_stub && address.trim_end_matches('/') == url);
        let verdicts: Vec<_> = known.map(|(_, key)| stamp.verify(&body, Some(key))).collect();
        if verdicts.iter().any(|verdict| matches!(verdict, StampVerdict::Witnessed(_))) {
            is_witnessed = true;
        } else if verdicts.iter().all(|verdict| *verdict == StampVerdict::Unverified) {
            findings.push(Code::WitnessUnverified.named(&stamp.ts_url));
        } else {
            findings.push(Code::WitnessReceiptInvalid.named(&stamp.ts_url));
        }
    }
    let status = if findings.iter().any(|finding| finding.code != Code::WitnessUnverified) {
        ClaimStatus::Fail
    } else if is_witnessed {
        ClaimStatus::Pass
    } else {
        ClaimStatus::Withheld
    };
    (Claim { status, findings }, stamps)
}
