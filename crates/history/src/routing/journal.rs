//! The storage that an [`Actor`](crate::Actor) needs from a node.

use hindlog_wire::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Assessment, Block, Change, Choice, Placement, Rule, Salt, SealedChoice};

/// The durable state that makes calls to the host recoverable after a crash. Each method is its own transaction, so no
/// transaction is open while the host is called.
///
/// Only one [`Actor`](crate::Actor) may work on a log at a time. If several processes share the log, the journal must
/// hold a lease until it is dropped.
pub trait Journal {
    /// The storage's own error.
    type Error;

    /// Runs [`Rule::assess`] on the current state of the log.
    fn assess(&mut self, rule: &Rule, peer: &str, now: Timestamp) -> Result<Assessment, Self::Error>;

    /// Returns the routing state of `peer` according to the log.
    fn standing(&mut self, peer: &str) -> Result<Standing, Self::Error>;

    /// Returns the pending intent for `peer`, if there is one.
    fn intent(&mut self, peer: &str) -> Result<Option<Choice>, Self::Error>;

    /// Returns whether the node made the peer's [`Standing::block`] itself, as opposed to observing it on the host.
    fn made_block(&mut self, peer: &str) -> Result<bool, Self::Error>;

    /// Returns the peer's placement on the run's host. Each host has its own placements.
    fn placement(&mut self, peer: &str) -> Result<Option<Placement>, Self::Error>;

    /// Returns the peers that have a pending intent, a placement or a [`Standing::block`].
    fn peers_in_hand(&mut self) -> Result<Vec<String>, Self::Error>;

    /// Returns a fresh, secret salt.
    fn salt(&mut self) -> Result<Salt, Self::Error>;

    /// Makes `writes`, in order, in one durable commit. Returns the position of each record that it sealed.
    fn commit(&mut self, writes: &[JournalWrite], now: Timestamp) -> Result<Vec<u64>, Self::Error>;
}

/// One part of a [`Journal::commit`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JournalWrite {
    /// Stores the choice as its peer's pending intent.
    Open(Choice),
    /// Removes this peer's intent, and seals nothing.
    Abandon(String),
    /// Seals [`Choice::draft`], keeps [`Choice::opening`], applies the record to the peer's [`Standing`], and removes
    /// the peer's intent if it has one.
    Seal(Choice),
    /// Sets this peer's placement on the run's host, or removes it.
    Place(String, Option<Placement>),
}

/// A peer's routing state, which is the result of applying its routing records in order. It can be rebuilt from those
/// records and their openings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// The peer's latest block and the position of its record, or `None` if it was undone. The block may have expired,
    /// because no record marks an expiry.
    pub block: Option<(Block, u64)>,
    /// The rule has spent the peer's contradictions up to this position. Zero if it has not fired.
    pub spent_through: u64,
}

impl Standing {
    /// Updates the state with the peer's next routing record, which is at `position`.
    pub fn apply(&mut self, position: u64, choice: &SealedChoice) {
        match choice.change {
            Some(Change::Block) => self.block = Some((Block { until: choice.until }, position)),
            Some(Change::Unblock) => self.block = None,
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
}
