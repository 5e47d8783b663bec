//! Holds an answer against a checkpoint that the requester verified earlier (§5, anchor consistency).

use hindlog_local_log::{Checkpoint, Continuity, Head};
use hindlog_wire::json::Value;

use super::Evidence;
use crate::exchange::lowercase_hex;

impl Evidence {
    /// How this answer stands to `earlier`. If that is undetermined, ask for a `history_card/1`, or set
    /// [`Request::since_leaves`](crate::Request::since_leaves).
    pub fn extends(&self, earlier: &Head) -> Continuity {
        // The anchor, which comes last, is proved to extend each of these.
        let known: Vec<Head> = self.bound.bridge.iter().chain(self.checkpoints()).cloned().map(Head::from).collect();
        match earlier.continuity(&known) {
            // A pinned anchor was the requester's choice.
            Continuity::Rollback if self.envelope().freshness().is_none() => Continuity::Undetermined,
            continuity => continuity,
        }
    }
}

/// The checkpoint in a `since_proof`, if `anchor` is proved to extend it. The member is unsigned, so a bad one is
/// treated as a stripped one.
pub(super) fn bridge(since_proof: &Value, anchor: &Checkpoint) -> Option<Checkpoint> {
    let bridge = Checkpoint::verify(&lowercase_hex(&since_proof["checkpoint"])?, Some(anchor.key())).ok()?;
    let proof = lowercase_hex(&since_proof["consistency"])?;
    anchor.is_proved_to_extend(&bridge, &proof).then_some(bridge)
}
