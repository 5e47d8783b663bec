//! A bundle that holds every entry of an interval, which ends on the checkpoint's last entry.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use hindlog_evidence_layer::{Padding, PaddingError};
use hindlog_local_log::{Checkpoint, RangeProof};
use hindlog_wire::Digest;
use hindlog_wire::json::{Object, Value};

use super::membership::StatedLog;
use super::records::Records;
use crate::members::CERTIFICATE;
use crate::{Claim, ClaimStatus, Code, Finding, Subject};

/// The number of members of a padding record without an inline signature.
const PADDING_MEMBERS: usize = 4;

/// An interval whose entries are proved to be the log's.
pub(super) struct Interval<'a> {
    log: StatedLog<'a>,
    positions: RangeInclusive<u64>,
    entries: Vec<Digest>,
}

impl<'a> Interval<'a> {
    /// Checks the claim of interval coverage.
    pub fn check(bundle: &'a Value, signed: Option<&Checkpoint>) -> Result<Self, Code> {
        let certificate = &bundle[CERTIFICATE];
        let proof = &certificate["range_proof"];
        let log = StatedLog::read(bundle);
        let (Some(log), Some(positions), Some(proof_positions), Some(proof_indexes)) = (
            log.filter(|_| proof["size"].as_u64().is_some() && proof["size"] == bundle["checkpoint"]["mmr_size"]),
            span(certificate, "first_seq", "last_seq", 1),
            span(proof, "from_seq", "to_seq", 1),
            span(proof, "from_index", "to_index", 0).filter(|_| proof["witness"].as_array().is_some()),
        ) else {
            return Err(Code::CompletenessCertificateInvalid);
        };

        let indexes = positions.start() - 1..=positions.end() - 1;
        let size = log.size.filter(|size| size.leaves() == *positions.end());
        let (Some(size), Some(entries), Some(witness)) = (
            size.filter(|_| proof_positions == positions && proof_indexes == indexes),
            digests(&certificate["body_digests"]),
            digests(&proof["witness"]),
        ) else {
            return Err(Code::RangeProofInvalid);
        };
        let proof = RangeProof::from_witness(size, indexes.clone(), witness);
        proof.verify(&log.root, size, indexes, &entries).map_err(|_| Code::RangeProofInvalid)?;

        let is_of_log = |signed: &Checkpoint| {
            (signed.log_id(), signed.size(), signed.state().root()) == (log.log_id, size, log.root)
        };
        if bundle["checkpoint"].get("cose").is_some() && !signed.is_some_and(is_of_log) {
            return Err(Code::CheckpointAuthenticationInvalid);
        }
        Ok(Self { log, positions, entries })
    }

    /// Checks that the records and the padding fill the interval, and gives each proven record its position.
    pub fn memberships(&self, bundle: &Value, records: &mut Records<'_>) -> Claim {
        let certificate = &bundle[CERTIFICATE];
        let Some(memberships) = certificate["memberships"].as_object() else {
            return Claim::fail(Code::MembershipsAbsent);
        };
        let mut findings = Vec::new();
        let mut taken = HashSet::new();
        let mut bound = HashSet::new();
        for (id, membership) in memberships.iter() {
            match self.place(id, membership, records) {
                Err(code) => findings.push(code.of_record(id)),
                Ok((_, seq)) if !taken.insert(seq) => {
                    findings.push(Code::MembershipSeqDuplicate.about(Subject::Position(seq)));
                }
                Ok((index, seq)) => {
                    bound.insert(id);
                    if self.log.includes(membership, seq, id) {
                        records.carried[index].seq = Some(seq);
                    } else {
                        findings.push(Code::MembershipProofInvalid.of_record(id));
                    }
                }
            }
        }
        if let Some(leaves) = certificate.get("non_record_leaves") {
            findings.extend(self.check_other_leaves(leaves, memberships, &mut taken));
        }
        let gaps = self.positions.clone().filter(|seq| !taken.contains(seq));
        findings.extend(gaps.map(|seq| Code::MembershipRecordMissing.about(Subject::Position(seq))));

        // The draft excuses a record that is also declared missing. Such a record gets no position.
        bound.extend(bundle["completeness"]["missing"].as_array().unwrap_or_default().iter().filter_map(Value::as_str));
        let unbound = records.sound.keys().filter(|id| !bound.contains(*id));
        findings.extend(unbound.map(|id| Code::MembershipRecordUnbound.of_record(id)));

        if !findings.is_empty() && findings.iter().all(|finding| finding.code == Code::NonRecordLeafTypeUnsupported) {
            return Claim { status: ClaimStatus::Withheld, findings };
        }
        Claim::failing_on(findings)
    }

    /// Returns the index of a membership's record, and the position that the membership states.
    fn place(&self, id: &str, membership: &Value, records: &Records<'_>) -> Result<(usize, u64), Code> {
        let index = records.sound.get(id).filter(|_| membership.as_object().is_some());
        let index = *index.ok_or(Code::MembershipRecordUnknown)?;
        let coordinates = &membership["log_coordinates"];
        coordinates.as_object().ok_or(Code::MembershipCoordinatesMissing)?;
        let seq = self.log.position(coordinates).filter(|seq| self.positions.contains(seq));
        Ok((index, seq.ok_or(Code::MembershipCoordinatesInvalid)?))
    }

    fn check_other_leaves(&self, leaves: &Value, memberships: &Object, taken: &mut HashSet<u64>) -> Vec<Finding> {
        let Some(leaves) = leaves.as_array() else { return vec![Code::NonRecordLeavesMalformed.into()] };
        let of_records: HashSet<_> =
            memberships.iter().filter_map(|(_, membership)| membership["log_coordinates"]["seq"].as_u64()).collect();
        let mut findings = Vec::new();
        for (index, leaf) in leaves.iter().enumerate() {
            let seq = leaf["seq"].as_u64().filter(|seq| self.positions.contains(seq) && !of_records.contains(seq));
            findings.extend(match seq.filter(|seq| taken.insert(*seq)) {
                Some(seq) => {
                    self.check_padding(seq, &leaf["content"]).err().map(|code| code.about(Subject::Position(seq)))
                }
                None if leaf.as_object().is_some() => Some(Code::NonRecordLeafSeqInvalid.about(Subject::Index(index))),
                None => Some(Code::NonRecordLeafElementInvalid.about(Subject::Index(index))),
            });
        }
        findings
    }

    fn check_padding(&self, seq: u64, content: &Value) -> Result<(), Code> {
        if content["record_type"].as_str().ok_or(Code::NonRecordLeafMalformed)? != Padding::RECORD_TYPE {
            return Err(Code::NonRecordLeafTypeUnsupported);
        }
        let members = content.as_object().filter(|members| members.len() == PADDING_MEMBERS);
        let members = members.filter(|members| members["capsule_id"].as_digest().is_some());
        let entry = usize::try_from(seq - self.positions.start()).ok().and_then(|index| self.entries.get(index));
        match Padding::parse(members.ok_or(Code::NonRecordLeafMalformed)?) {
            Ok(padding) if entry == Some(&padding.id()) => Ok(()),
            Ok(_) | Err(PaddingError::IdMismatch) => Err(Code::NonRecordLeafMismatch),
            Err(_) => Err(Code::NonRecordLeafMalformed),
        }
    }
}

/// Reads two members as a range that is not empty, and starts at `least` or later.
fn span(object: &Value, first: &str, last: &str, least: u64) -> Option<RangeInclusive<u64>> {
    Some(object[first].as_u64()?..=object[last].as_u64()?).filter(|span| *span.start() >= least && !span.is_empty())
}

fn digests(list: &Value) -> Option<Vec<Digest>> {
    list.as_array()?.iter().map(Value::as_digest).collect()
}
