//! Holds an answer against a checkpoint that the requester verified earlier (§5, anchor consistency).

use hindlog_local_log::{Checkpoint, Relation, Size};
use hindlog_wire::json::Value;

use super::Evidence;
use super::history::proves_growth;
use crate::exchange::lowercase_hex;

/// How an answer stands to an earlier checkpoint. Where two statements are given, keep both: they are the proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Continuity<'a> {
    /// The answer's anchor is the earlier state, or is proved to extend it.
    Extends,
    /// One key signed two histories. The statements give one node two values, or one steps over the other's size.
    Fork {
        /// The checkpoint that was held.
        earlier: &'a Checkpoint,
        /// The answer's checkpoint that contradicts it.
        later: &'a Checkpoint,
    },
    /// The responder chose an anchor that is smaller than one that it had signed before.
    Rollback {
        /// The checkpoint that was held.
        earlier: &'a Checkpoint,
        /// The answer's anchor.
        later: &'a Checkpoint,
    },
    /// The two are of different logs, or under different keys.
    OtherLog,
    /// Nothing links them and nothing conflicts. This is no pass: ask for a `history_card/1`, or set
    /// [`Request::since_leaves`](crate::Request::since_leaves).
    Undetermined,
}

impl Evidence {
    /// Checks that this answer carries on from `earlier`.
    pub fn extends<'a>(&'a self, earlier: &'a Checkpoint) -> Continuity<'a> {
        let anchor = self.anchor();
        if matches!(anchor.compare(earlier), Relation::DifferentLogs | Relation::DifferentKeys) {
            return Continuity::OtherLog;
        }
        // The anchor is proved to extend each of these.
        let known = || self.checkpoints().chain(&self.bound.bridge);
        if let Some(later) = known().find(|later| diverge(earlier, later)) {
            Continuity::Fork { earlier, later }
        } else if known().any(|later| [later.state(), later.previous()].contains(&earlier.state())) {
            Continuity::Extends
        } else if anchor.size() < earlier.size() && self.envelope().freshness().is_some() {
            Continuity::Rollback { earlier, later: anchor }
        } else {
            Continuity::Undetermined
        }
    }
}

/// Each checkpoint names the one before it, so in one chain none has a size strictly inside another's step.
fn diverge(one: &Checkpoint, other: &Checkpoint) -> bool {
    let steps_over = |step: &Checkpoint, size: Size| step.previous().size() < size && size < step.size();
    steps_over(one, other.size()) || steps_over(other, one.size()) || one.compare(other) == Relation::Equivocation
}

/// The checkpoint in a `since_proof`, if `anchor` is proved to extend it. The member is unsigned, so a bad one is
/// treated as a stripped one.
pub(super) fn bridge(since_proof: &Value, anchor: &Checkpoint) -> Option<Checkpoint> {
    let bridge = Checkpoint::verify(&lowercase_hex(&since_proof["checkpoint"])?, Some(anchor.key())).ok()?;
    let proof = lowercase_hex(&since_proof["consistency"])?;
    (bridge.identity() == anchor.identity() && proves_growth(&proof, &bridge, anchor)).then_some(bridge)
}
