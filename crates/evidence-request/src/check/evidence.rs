//! The last steps for every artifact: its anchor, the coverage, and the witnesses' receipts.

use std::collections::HashMap;

use hindlog_local_log::{Checkpoint, Continuity, Head, Stamp, StampError, StampVerdict};
use hindlog_wire::Digest;
use hindlog_wire::json::{Object, Value};

use super::content::{Content, ProvenRecord};
use super::failure::{Failure, Finding, require};
use super::trust::Trust;
use crate::member::{lowercase_hex, states_freshness};
use crate::{Coverage, Envelope};

hindlog_wire::tokens! {
    /// The result of checking a receipt that was not rejected.
    ReceiptStatus {
        /// The receipt verifies under its witness's pinned key. Only this status means that the witness
        /// registered the checkpoint.
        Verified = "verified",
        /// The receipt is well formed and names its checkpoint, but no key that could verify it is pinned for its
        /// witness.
        NoKey = "no_key",
        /// The receipt is a placeholder, and was not checked.
        Stub = "stub",
    }
}

/// A witness's receipt that came with an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// The digest of the checkpoint that the receipt is for.
    pub checkpoint: Digest,
    /// The witness's address, as the reply gives it. Escape it before showing it.
    pub witness: String,
    /// The result of checking the receipt.
    pub status: ReceiptStatus,
    /// Whether the receipt is verified and [vouches for continuity](hindlog_local_log::Receipt::vouches_for_continuity).
    /// Any other verified receipt shows registration alone.
    pub continuity: bool,
}

/// An answer that verifies against its anchor.
///
/// Evidence does not show that a record is true, that nothing else happened, or that a `correlation` or `exchange` set
/// is complete. Without a verified receipt for it, or a pin obtained elsewhere, the anchor is the responder's own word.
#[derive(Clone, Debug)]
pub struct Evidence {
    envelope: Envelope,
    content: Content,
    receipts: Vec<Receipt>,
    /// An earlier checkpoint that the anchor is proved to extend, sent because the request set `since_leaves`.
    bridge: Option<Checkpoint>,
}

impl Evidence {
    /// Ties checked `content` to the envelope that carried it, and checks the coverage and the receipts.
    pub(super) fn bind(content: Content, envelope: Envelope, trust: &Trust) -> Result<Self, Failure> {
        check_anchor(&content, &envelope)?;
        check_coverage(&content, &envelope)?;
        let receipts = check_receipts(&content, &envelope, trust)?;
        let bridge = bridge(&envelope.members["since_proof"], &content.anchor);
        Ok(Self { envelope, content, receipts, bridge })
    }

    /// Checks whether this answer extends `earlier`, a head that the requester verified before (§5, anchor
    /// consistency). If the result is undetermined, ask for a `history_card/1` or set
    /// [`Request::since_leaves`](crate::Request::since_leaves).
    pub fn extends(&self, earlier: &Head) -> Continuity {
        // The anchor, which comes last, is proved to extend each of these.
        let known: Vec<Head> = self.bridge.iter().chain(self.checkpoints()).cloned().map(Head::from).collect();
        match earlier.continuity(&known) {
            // If the requester pinned an old anchor, a smaller size is no sign of a rollback.
            Continuity::Rollback if self.envelope().freshness().is_none() => Continuity::Undetermined,
            continuity => continuity,
        }
    }

    /// Returns the envelope that carried the answer.
    pub fn envelope(&self) -> &Envelope {
        &self.envelope
    }

    /// Returns the checkpoint that the answer verifies against. Store its bytes in order to check later answers with
    /// [`Evidence::extends`].
    pub fn anchor(&self) -> &Checkpoint {
        &self.content.anchor
    }

    /// Returns every checkpoint in the answer, oldest first. The last one is the anchor.
    pub fn checkpoints(&self) -> impl Iterator<Item = &Checkpoint> {
        self.content.checkpoints()
    }

    /// Returns the answer's records in ascending position. A checkpoint list or a history card has none.
    pub fn records(&self) -> &[ProvenRecord] {
        &self.content.records
    }

    /// Returns the witnesses' receipts. The responder does not sign them, so an intermediary can remove them.
    pub fn receipts(&self) -> &[Receipt] {
        &self.receipts
    }

    /// Returns the artifact's members other than its records and checkpoints. For a derivation, these are the claimed
    /// result.
    pub fn members(&self) -> &Object {
        &self.content.members
    }
}

fn check_anchor(content: &Content, envelope: &Envelope) -> Result<(), Failure> {
    let digest = content.anchor.digest();
    let says = |name, value: Value| content.members.get(name).is_none_or(|stated| *stated == value);
    let is_named = says("anchor", digest.into()) && (envelope.pins_half() || envelope.anchor() == digest);
    require(is_named, Finding::AnchorMismatch, "the last checkpoint is not the anchor that was signed for")?;
    let same_log = says("evidence_stream", content.anchor.log_id().into());
    require(same_log, Finding::AnchorMismatch, "the artifact names another log than its checkpoint does")
}

fn check_coverage(content: &Content, envelope: &Envelope) -> Result<(), Failure> {
    let meets = |holds, otherwise| require(holds, Finding::CoverageUnmet, otherwise);
    let size = content.anchor.size();
    let time = content.anchor.time();
    let is_pinned = envelope.pins_half() || matches!(envelope.coverage, Some(Coverage::Pin(_)));
    let is_true = |claim: &Value| !is_pinned && states_freshness(claim, size.nodes(), time);
    meets(envelope.freshness().is_none_or(is_true), "the freshness claimed is not the checkpoint's")?;
    let stated = envelope.members["anchor"].as_object().map(Object::len);
    meets(stated == Some(1 + usize::from(envelope.freshness().is_some())), "the anchor has an unknown member")?;
    if let Some(Coverage::MinLeaves(floor)) = envelope.coverage {
        meets(size.leaves() >= floor, "the checkpoint covers fewer records than were asked for")?;
    }
    let covered_before = |last: &ProvenRecord| last.leaf_index < content.anchor.previous().size().leaves();
    let is_late = envelope.pins_half() && content.records.last().is_some_and(covered_before);
    meets(!is_late, "an earlier checkpoint covers the exchange")
}

fn check_receipts(content: &Content, envelope: &Envelope, trust: &Trust) -> Result<Vec<Receipt>, Failure> {
    let invalid = |detail: String| Failure::new(Finding::ReceiptInvalid, detail);
    let beside = envelope.members.get("witness_receipts").map_or(Some(&[][..]), Value::as_array);
    let beside = beside.ok_or_else(|| invalid("the receipts are not a list".into()))?;
    let beside = beside.iter().map(|entry| (entry["checkpoint"].as_digest(), &entry["witness"]));
    let stamps: Vec<_> = content.stamps.iter().map(|(digest, stamp)| (Some(*digest), stamp)).chain(beside).collect();
    if stamps.is_empty() {
        return Ok(Vec::new());
    }
    let carried: HashMap<_, _> = content.checkpoints().map(|checkpoint| (checkpoint.digest(), checkpoint)).collect();
    let receipt = |(number, (digest, stamp)): (u64, (Option<Digest>, &Value))| {
        let (&digest, checkpoint) = digest
            .and_then(|digest| carried.get_key_value(&digest))
            .ok_or_else(|| invalid(format!("receipt {number} names no checkpoint of this answer")))?;
        let stamp: Stamp = stamp.to_typed().map_err(|_| invalid(format!("receipt {number} is malformed")))?;
        let (status, continuity) =
            receipt_status(&stamp, checkpoint, trust).map_err(|cause| invalid(format!("receipt {number}: {cause}")))?;
        Ok(Receipt { checkpoint: digest, witness: stamp.ts_url, status, continuity })
    };
    (1..).zip(stamps).map(receipt).collect()
}

/// Returns the receipt's status, and whether it vouches for continuity.
fn receipt_status(stamp: &Stamp, checkpoint: &Checkpoint, trust: &Trust) -> Result<(ReceiptStatus, bool), StampError> {
    if stamp.is_stub {
        return Ok((ReceiptStatus::Stub, false));
    }
    let body = checkpoint.record_body();
    match stamp.verify(&body, trust.witness(&stamp.ts_url)) {
        StampVerdict::Witnessed(receipt) => Ok((ReceiptStatus::Verified, receipt.vouches_for_continuity(&body))),
        StampVerdict::Unverified => Ok((ReceiptStatus::NoKey, false)),
        StampVerdict::Invalid(error) => Err(error),
    }
}

/// Returns the checkpoint in a `since_proof` if `anchor` is proved to extend it. The member is unsigned, so an invalid
/// one is treated as if an intermediary had removed it.
fn bridge(since_proof: &Value, anchor: &Checkpoint) -> Option<Checkpoint> {
    let bridge = Checkpoint::verify(&lowercase_hex(&since_proof["checkpoint"])?, Some(anchor.key())).ok()?;
    let proof = lowercase_hex(&since_proof["consistency"])?;
    anchor.is_proved_to_extend(&bridge, &proof).then_some(bridge)
}
