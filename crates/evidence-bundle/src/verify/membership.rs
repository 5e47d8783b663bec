//! The two claims that join the records to the log, and the check of selected records' inclusion proofs.

use std::collections::HashSet;

use hindlog_local_log::{Checkpoint, InclusionProof, Size};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;

use super::records::{Carried, Records};
use super::{is_empty_history, range};
use crate::members::{CERTIFICATE, SELECTED};
use crate::{Claim, ClaimStatus, Code};

/// The log as the bundle's unsigned copies describe it. The checkpoint's claim compares those with what is signed.
pub(super) struct StatedLog<'a> {
    pub log_id: &'a str,
    pub root: Digest,
    pub size: Option<Size>,
}

impl<'a> StatedLog<'a> {
    /// Returns `None` if the certificate is malformed, or is for another root than the checkpoint's.
    pub fn read(bundle: &'a Value) -> Option<Self> {
        let checkpoint = &bundle["checkpoint"];
        let root = &bundle[CERTIFICATE]["range_root"];
        Some(Self {
            log_id: bundle[CERTIFICATE]["log_id"].as_str()?,
            root: root.as_digest().filter(|_| *root == checkpoint["root"])?,
            size: checkpoint["mmr_size"].as_u64().and_then(|nodes| Size::from_nodes(nodes).ok()),
        })
    }

    /// Returns the position that `log_coordinates` states, if it is a position in this log.
    pub fn position(&self, coordinates: &Value) -> Option<u64> {
        let seq = coordinates["seq"].as_u64()?;
        let leaf_index = seq.checked_sub(1)?;
        (coordinates["log_id"] == self.log_id && coordinates["leaf_index"].as_u64() == Some(leaf_index)).then_some(seq)
    }

    /// Whether a membership's proof shows that `id` is the entry at `seq`.
    pub fn includes(&self, membership: &Value, seq: u64, id: &str) -> bool {
        match (InclusionProof::from_json(&membership["inclusion_proof"]), self.size, id.parse()) {
            (Some(proof), Some(size), Ok(id)) => proof.verify(&self.root, size, seq - 1, &id).is_ok(),
            _ => false,
        }
    }
}

/// Returns the claims of interval coverage and of membership, and gives each proven record its position.
pub(super) fn check(
    bundle: &Value,
    records: &mut Records<'_>,
    checkpoint: &Claim,
    signed: Option<&Checkpoint>,
) -> (Claim, Claim) {
    let both = |claim: Claim| (claim.clone(), claim);
    let (mut coverage, mut membership) = match bundle["completeness"].get("selection") {
        _ if is_empty_history(bundle) => both(Claim::withheld(Code::NoRecords)),
        Some(selection) if *selection == SELECTED => {
            (Claim::withheld(Code::SelectionNotCheckable), selected(bundle, &mut records.carried, checkpoint))
        }
        _ if lacks_proofs(bundle) => both(Claim::withheld(Code::CompletenessEvidenceAbsent)),
        Some(_) => both(Claim::withheld(Code::CertificateModeUnsupported)),
        None => match range::Interval::check(bundle, signed) {
            Ok(interval) => (Claim::pass(), interval.memberships(bundle, records)),
            Err(code) => both(Claim::fail(code)),
        },
    };
    if checkpoint.status != ClaimStatus::Pass {
        records.carried.iter_mut().for_each(|record| record.seq = None);
        for claim in [&mut coverage, &mut membership].into_iter().filter(|claim| !claim.failed()) {
            claim.status = ClaimStatus::Withheld;
            if claim.findings.iter().all(|finding| finding.code != Code::CheckpointUnverified) {
                claim.findings.push(Code::CheckpointUnverified.into());
            }
        }
    }
    (coverage, membership)
}

fn lacks_proofs(bundle: &Value) -> bool {
    bundle[CERTIFICATE].as_object().is_none() || bundle["checkpoint"].as_object().is_none()
}

/// Checks each record's inclusion proof by itself, and gives each proven record its position.
pub(super) fn selected(bundle: &Value, records: &mut [Carried<'_>], checkpoint: &Claim) -> Claim {
    let certificate = &bundle[CERTIFICATE];
    if certificate.get("non_record_leaves").is_some() {
        return Claim::fail(Code::CompletenessCertificateInvalid);
    }
    match checkpoint.status {
        ClaimStatus::Fail => return Claim::withheld(Code::CheckpointUnverified),
        ClaimStatus::Withheld if lacks_proofs(bundle) => return Claim::withheld(Code::CompletenessEvidenceAbsent),
        _ => {}
    }
    let log = StatedLog::read(bundle).filter(|log| bundle["checkpoint"]["log_id"] == log.log_id);
    let (Some(log), Some(memberships)) = (log, certificate["memberships"].as_object()) else {
        return Claim::fail(Code::CompletenessCertificateInvalid);
    };
    let mut findings = Vec::new();
    let mut taken = HashSet::new();
    for record in records.iter_mut() {
        let membership = &memberships[record.stated_id];
        let coordinates = &membership["log_coordinates"];
        let fault = match log.position(coordinates).filter(|seq| taken.insert(*seq)) {
            None if coordinates.as_object().is_none() => Code::MembershipRecordUnbound,
            None => Code::MembershipCoordinatesInvalid,
            Some(seq) if log.includes(membership, seq, record.stated_id) => {
                record.seq = record.id.map(|_| seq);
                continue;
            }
            Some(_) => Code::MembershipProofInvalid,
        };
        findings.push(fault.of_record(record.stated_id));
    }
    let stated: HashSet<_> = records.iter().map(|record| record.stated_id).collect();
    let unknown = memberships.names().filter(|id| !stated.contains(id));
    findings.extend(unknown.map(|id| Code::MembershipRecordUnknown.of_record(id)));
    if findings.is_empty() && bundle["checkpoint"].get("cose").is_some_and(Value::is_null) {
        return Claim::fail(Code::CheckpointAuthenticationInvalid);
    }
    Claim::failing_on(findings)
}
