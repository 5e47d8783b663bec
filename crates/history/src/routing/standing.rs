//! A peer's routing state, as its routing records leave it.

use hindlog_wire::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Block, Change, SealedChoice, Work};

/// A peer's routing state, which is the result of applying its routing records in order. It can be rebuilt from those
/// records and their openings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// The peer's latest block and the position of its record, or `None` if it was undone. The block may have expired,
    /// because no record marks an expiry.
    pub block: Option<(Block, u64)>,
    /// The rule has spent the peer's contradictions up to this position. Zero if it has not fired.
    pub spent_through: u64,
    /// How the last block before `block` ended. Use [`Standing::last_end`], which looks at `block` too.
    pub earlier_end: Option<BlockEnd>,
}

/// How a block ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockEnd {
    /// The record at this position undid the block.
    Undone(u64),
    /// The block expired at this time.
    Lapsed(Timestamp),
}

impl Standing {
    /// Updates the state with the peer's next routing record, which was sealed at `position` and `time`.
    pub fn apply(&mut self, position: u64, time: Timestamp, choice: &SealedChoice) {
        match choice.change {
            Some(Change::Block) => self.begin_block(Block { until: choice.until }, position, time),
            Some(Change::Unblock) => {
                self.block = None;
                self.earlier_end = Some(BlockEnd::Undone(position));
            }
            None => {}
        }
        if let Some(firing) = &choice.firing {
            self.spent_through = self.spent_through.max(firing.through.unwrap_or(position));
        }
    }

    /// Returns whether the peer is blocked at `now`, according to the log.
    pub fn is_blocked(&self, now: Timestamp) -> bool {
        self.block.is_some_and(|(block, _)| block.holds_at(now))
    }

    /// Returns the latest end of a block of this peer, as of `now`.
    pub fn last_end(&self, now: Timestamp) -> Option<BlockEnd> {
        let lapse = self.block.and_then(|(block, _)| block.until).map(BlockEnd::Lapsed);
        // A lapse that a clock which was ahead has noted must not shut out the work that is done until then.
        let has_happened = |end: &BlockEnd| !matches!(end, BlockEnd::Lapsed(time) if *time > now);
        lapse.filter(has_happened).or(self.earlier_end.filter(has_happened))
    }

    /// Returns whether a verdict that arrives at `now` judges `work` from before the peer's last block ended. Such a
    /// verdict is counted, but must not feed the rule, or a slow judge would overturn every undo and every lapse.
    pub fn is_backlog(&self, work: Work, now: Timestamp) -> bool {
        self.last_end(now).is_some_and(|end| end.follows(work))
    }

    pub(crate) fn begin_block(&mut self, block: Block, position: u64, now: Timestamp) {
        self.earlier_end = self.last_end(now);
        self.block = Some((block, position));
    }
}

impl BlockEnd {
    /// Returns whether the block ended after `work` was recorded.
    pub fn follows(self, work: Work) -> bool {
        match self {
            Self::Undone(position) => work.position < position,
            Self::Lapsed(time) => work.time.is_some_and(|recorded| recorded < time),
        }
    }
}
