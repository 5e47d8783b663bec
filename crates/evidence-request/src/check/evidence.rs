//! The last steps for every artifact: its anchor, the coverage, and the witnesses' receipts.

use std::collections::HashMap;

use hindlog_local_log::{Checkpoint, Continuity, Head, Stamp, StampError, StampVerdict};
use hindlog_wire::Digest;
use hindlog_wire::json::{Object, Value};

use super::content::{Content, ProvenRecord};
use super::failure::{Failure, Finding, require};
use super::trust::Trust;
use crate::exchange::lowercase_hex;
use crate::subject::states_freshness;
use crate::{Coverage, Envelope};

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

    /// How this answer stands to `earlier`. If that is undetermined, ask for a `history_card/1`, or set
    /// [`Request::since_leaves`](crate::Request::since_leaves).
    pub fn extends(&self, earlier: &Head) -> Continuity {
        // The anchor, which comes last, is proved to extend each of these.
        let known: Vec<Head> = self.bridge.iter().chain(self.checkpoints()).cloned().map(Head::from).collect();
        match earlier.continuity(&known) {
            // A pinned anchor was the requester's choice.
            Continuity::Rollback if self.envelope().freshness().is_none() => Continuity::Undetermined,
            continuity => continuity,
        }
    }

    /// The envelope that it came in.
    pub fn envelope(&self) -> &Envelope {
        &self.envelope
    }

    /// The checkpoint that it verifies against. Keep its bytes, to hold later answers against it.
    pub fn anchor(&self) -> &Checkpoint {
        &self.content.anchor
    }

    /// Every checkpoint that it lists, oldest first. The last is the anchor.
    pub fn checkpoints(&self) -> impl Iterator<Item = &Checkpoint> {
        self.content.checkpoints()
    }

    /// Its records, by ascending position; none for a list of checkpoints or a card.
    pub fn records(&self) -> &[ProvenRecord] {
        &self.content.records
    }

    /// The witnesses' receipts. Anyone on the path can strip them.
    pub fn receipts(&self) -> &[Receipt] {
        &self.receipts
    }

    /// The artifact's members besides its records and checkpoints: for a derivation, the result that it claims.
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
        let status =
            receipt_status(&stamp, checkpoint, trust).map_err(|cause| invalid(format!("receipt {number}: {cause}")))?;
        Ok(Receipt { checkpoint: digest, witness: stamp.ts_url, status })
    };
    (1..).zip(stamps).map(receipt).collect()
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

/// The checkpoint in a `since_proof`, if `anchor` is proved to extend it. The member is unsigned, so a bad one is
/// treated as a stripped one.
fn bridge(since_proof: &Value, anchor: &Checkpoint) -> Option<Checkpoint> {
    let bridge = Checkpoint::verify(&lowercase_hex(&since_proof["checkpoint"])?, Some(anchor.key())).ok()?;
    let proof = lowercase_hex(&since_proof["consistency"])?;
    anchor.is_proved_to_extend(&bridge, &proof).then_some(bridge)
}
