//! The last steps for every artifact: its anchor, the coverage, and the witnesses' receipts.

use std::collections::HashMap;

use hindlog_local_log::{Checkpoint, Stamp, StampError, StampVerdict};
use hindlog_wire::json::{self, Object, Value};
use hindlog_wire::{Digest, Timestamp};

use super::{ProvenRecord, Trust, continuity};
use crate::subject::whole_seconds;
use crate::{Coverage, Envelope};

hindlog_wire::tokens! {
    /// The first check that a response fails. They run in this order.
    Finding {
        /// The refusal is not authentic, or does not conform.
        RefusalRejected = "refusal_rejected",
        /// The envelope is not authentic.
        EnvelopeRejected = "envelope_rejected",
        /// The artifact is the result of a derivation that the caller must check. No fault of the responder's.
        DerivationUnchecked = "derivation_unchecked",
        /// The artifact does not have the members that its subject calls for.
        ArtifactMalformed = "artifact_malformed",
        /// It names another subject or derivation than its envelope does.
        NamesMismatch = "names_mismatch",
        /// A `history_card/2` does not list the positions that its window calls for.
        PositionsWrong = "positions_wrong",
        /// A record's bytes are not those behind its digest.
        RecordMismatch = "record_mismatch",
        /// The checkpoint or an inclusion proof was not sent. No evidence against the responder: some send none.
        MaterialMissing = "material_missing",
        /// A checkpoint fails the log's checks, or is under a key that is not accepted.
        CheckpointInvalid = "checkpoint_invalid",
        /// The first checkpoint listed is not the log's first.
        NotFromStart = "not_from_start",
        /// A gap, a fork or a rollback between two checkpoints.
        ChainBroken = "chain_broken",
        /// A proof is missing, out of place or false.
        ProofInvalid = "proof_invalid",
        /// The records are not those that the subject names.
        SetMismatch = "set_mismatch",
        /// The checkpoint is not the anchor that was signed for.
        AnchorMismatch = "anchor_mismatch",
        /// The anchor does not meet the coverage that was asked for or claimed.
        CoverageUnmet = "coverage_unmet",
        /// A witness's receipt is false. Receipts are not signed for, so the path may be to blame.
        ReceiptInvalid = "receipt_invalid",
    }
}

/// Why a response is not evidence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{finding}: {detail}")]
pub struct Failure {
    /// The check.
    pub finding: Finding,
    /// Where and how, in words that hold none of the reply's own text.
    pub detail: String,
}

impl Failure {
    pub(super) fn new(finding: Finding, detail: impl Into<String>) -> Self {
        Self { finding, detail: detail.into() }
    }
}

pub(super) fn require(holds: bool, finding: Finding, otherwise: &str) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure::new(finding, otherwise)) }
}

hindlog_wire::tokens! {
    /// What a receipt that did not fail is worth.
    ReceiptStatus {
        /// It verifies under the key held for its witness. Only this means witnessed.
        Verified = "verified",
        /// It is well formed and about its checkpoint, but no key that could verify it is held for its witness.
        NoKey = "no_key",
        /// It is a placeholder, and was not examined.
        Stub = "stub",
    }
}

/// A witness's receipt that came with an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// The digest of its checkpoint.
    pub checkpoint: Digest,
    /// The witness's address, as the reply gives it. Escape it before showing it.
    pub witness: String,
    /// What it is worth.
    pub status: ReceiptStatus,
}

/// An answer that verifies against its anchor.
///
/// It does not show that a record is true, that nothing else happened, or that a `correlation` or `exchange` set is
/// complete. Without a verified receipt for it, or a pin obtained elsewhere, the anchor is the responder's own word.
#[derive(Clone, Debug)]
pub struct Evidence {
    envelope: Envelope,
    pub(super) bound: Bound,
}

impl Evidence {
    pub(super) fn new(envelope: Envelope, bound: Bound) -> Self {
        Self { envelope, bound }
    }

    /// The envelope that it came in.
    pub fn envelope(&self) -> &Envelope {
        &self.envelope
    }

    /// The checkpoint that it verifies against. Keep its bytes, to hold later answers against it.
    pub fn anchor(&self) -> &Checkpoint {
        &self.bound.content.anchor
    }

    /// Every checkpoint that it lists, oldest first. The last is the anchor.
    pub fn checkpoints(&self) -> impl Iterator<Item = &Checkpoint> {
        self.bound.content.checkpoints()
    }

    /// Its records, by ascending position; none for a list of checkpoints or a card.
    pub fn records(&self) -> &[ProvenRecord] {
        &self.bound.content.records
    }

    /// The witnesses' receipts. Anyone on the path can strip them.
    pub fn receipts(&self) -> &[Receipt] {
        &self.bound.receipts
    }

    /// The artifact's members besides its records and checkpoints: for a derivation, the result that it claims.
    pub fn members(&self) -> &Object {
        &self.bound.content.members
    }
}

/// What an artifact holds, with its proofs checked but not yet tied to the envelope.
#[derive(Clone, Debug)]
pub(super) struct Content {
    /// Empty for a single record, which has no head.
    pub members: Object,
    pub before_anchor: Vec<Checkpoint>,
    pub anchor: Checkpoint,
    pub records: Vec<ProvenRecord>,
    /// Receipts inside the artifact, each with the digest of its entry's checkpoint.
    pub stamps: Vec<(Digest, Value)>,
}

#[derive(Clone, Debug)]
pub(super) struct Bound {
    content: Content,
    receipts: Vec<Receipt>,
    /// A checkpoint that the anchor is proved to extend, sent at the requester's wish.
    pub bridge: Option<Checkpoint>,
}

impl Content {
    fn checkpoints(&self) -> impl Iterator<Item = &Checkpoint> {
        self.before_anchor.iter().chain([&self.anchor])
    }

    pub fn bind(self, envelope: &Envelope, trust: &Trust) -> Result<Bound, Failure> {
        let digest = self.anchor.digest();
        let says = |name, value: Value| self.members.get(name).is_none_or(|stated| *stated == value);
        let is_named = says("anchor", digest.into()) && (envelope.pins_half() || envelope.anchor() == digest);
        require(is_named, Finding::AnchorMismatch, "the last checkpoint is not the anchor that was signed for")?;
        let same_log = says("evidence_stream", self.anchor.log_id().into());
        require(same_log, Finding::AnchorMismatch, "the artifact names another log than its checkpoint does")?;
        self.meets_coverage(envelope)?;
        let receipts = self.receipts(envelope, trust)?;
        let bridge = continuity::bridge(&envelope.members["since_proof"], &self.anchor);
        Ok(Bound { content: self, receipts, bridge })
    }

    fn meets_coverage(&self, envelope: &Envelope) -> Result<(), Failure> {
        let meets = |holds, otherwise| require(holds, Finding::CoverageUnmet, otherwise);
        let (size, time) = (self.anchor.size(), self.anchor.time());
        let is_pinned = envelope.pins_half() || matches!(envelope.coverage, Some(Coverage::Pin(_)));
        let is_true = |claim: &Value| !is_pinned && states_freshness(claim, size.nodes(), time);
        meets(envelope.freshness().is_none_or(is_true), "the freshness claimed is not the checkpoint's")?;
        let stated = envelope.members["anchor"].as_object().map(Object::len);
        meets(stated == Some(1 + usize::from(envelope.freshness().is_some())), "the anchor has an unknown member")?;
        if let Some(Coverage::MinLeaves(floor)) = envelope.coverage {
            meets(size.leaves() >= floor, "the checkpoint covers fewer records than were asked for")?;
        }
        let covered_before = |last: &ProvenRecord| last.leaf_index < self.anchor.previous().size().leaves();
        let is_late = envelope.pins_half() && self.records.last().is_some_and(covered_before);
        meets(!is_late, "an earlier checkpoint covers the exchange")
    }

    fn receipts(&self, envelope: &Envelope, trust: &Trust) -> Result<Vec<Receipt>, Failure> {
        let invalid = |detail: String| Failure::new(Finding::ReceiptInvalid, detail);
        let beside = envelope.members.get("witness_receipts").map_or(Some(&[][..]), Value::as_array);
        let beside = beside.ok_or_else(|| invalid("the receipts are not a list".into()))?;
        let beside = beside.iter().map(|entry| (entry["checkpoint"].as_digest(), &entry["witness"]));
        let stamps: Vec<_> = self.stamps.iter().map(|(digest, stamp)| (Some(*digest), stamp)).chain(beside).collect();
        if stamps.is_empty() {
            return Ok(Vec::new());
        }
        let carried: HashMap<_, _> = self.checkpoints().map(|checkpoint| (checkpoint.digest(), checkpoint)).collect();
        let receipt = |(number, (digest, stamp)): (u64, (Option<Digest>, &Value))| {
            let (&digest, checkpoint) = digest
                .and_then(|digest| carried.get_key_value(&digest))
                .ok_or_else(|| invalid(format!("receipt {number} names no checkpoint of this answer")))?;
            let stamp: Stamp = stamp.to_typed().map_err(|_| invalid(format!("receipt {number} is malformed")))?;
            let status = receipt_status(&stamp, checkpoint, trust)
                .map_err(|cause| invalid(format!("receipt {number}: {cause}")))?;
            Ok(Receipt { checkpoint: digest, witness: stamp.ts_url, status })
        };
        (1..).zip(stamps).map(receipt).collect()
    }
}

fn receipt_status(stamp: &Stamp, checkpoint: &Checkpoint, trust: &Trust) -> Result<ReceiptStatus, StampError> {
    if stamp.is_stub {
        return Ok(ReceiptStatus::Stub);
    }
    match stamp.verify(&checkpoint.record_body(), trust.witness(&stamp.ts_url)) {
        StampVerdict::Witnessed(_) => Ok(ReceiptStatus::Verified),
        StampVerdict::Unverified => Ok(ReceiptStatus::NoKey),
        StampVerdict::Invalid(error) => Err(error),
    }
}

/// Whether `claim` is a checkpoint's size in nodes, or its time in whole seconds.
pub(super) fn states_freshness(claim: &Value, nodes: u64, time: Option<Timestamp>) -> bool {
    claim.as_u64() == Some(nodes) || time.is_some_and(|time| whole_seconds(claim) == Some(time.floor_second()))
}

pub(super) fn malformed(detail: &str) -> Failure {
    Failure::new(Finding::ArtifactMalformed, detail)
}

/// The artifact as a JSON object without its member `list`, and that list, which is not empty.
pub(super) fn split_artifact(envelope: &Envelope, list: &str) -> Result<(Object, Vec<Value>), Failure> {
    let members = json::parse(envelope.artifact()).ok().and_then(Value::into_object);
    let mut members = members.ok_or_else(|| malformed("the artifact is not a JSON object"))?;
    match members.remove(list) {
        Some(Value::Array(entries)) if !entries.is_empty() => Ok((members, entries)),
        _ => Err(malformed(&format!("the artifact lists no `{list}`"))),
    }
}

/// Checks that `members` are the head of an artifact, and `only` that.
pub(super) fn check_head(members: &Object, envelope: &Envelope, only: bool) -> Result<(), Failure> {
    let is_derived = envelope.derivation().is_some();
    let is_whole = ["anchor", "evidence_stream", "subject"].iter().all(|name| members.contains(name))
        && members.contains("derivation") == is_derived;
    let fits = is_whole && (!only || members.len() == 3 + usize::from(is_derived));
    require(fits, Finding::ArtifactMalformed, "the artifact lacks a member, or has one too many")
}

pub(super) fn check_names(members: &Object, envelope: &Envelope) -> Result<(), Failure> {
    let agrees = |name| members.get(name).is_none_or(|value| *value == envelope.members[name]);
    require(agrees("subject") && agrees("derivation"), Finding::NamesMismatch, "the artifact answers another question")
}

/// Runs the log's full check on the `number`th statement, which must be under the key of `first` if there is one.
pub(super) fn accept_checkpoint(
    statement: &[u8],
    number: usize,
    first: Option<&Checkpoint>,
    trust: &Trust,
) -> Result<Checkpoint, Failure> {
    let invalid = |cause: String| Failure::new(Finding::CheckpointInvalid, format!("checkpoint {number}: {cause}"));
    let checkpoint =
        Checkpoint::verify(statement, first.map(Checkpoint::key)).map_err(|error| invalid(error.to_string()))?;
    let accepted = trust.accepts_log(checkpoint.key(), &checkpoint.identity().issuer, checkpoint.subject());
    if accepted { Ok(checkpoint) } else { Err(invalid(format!("its key {} is not trusted", checkpoint.key()))) }
}
