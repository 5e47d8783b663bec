//! The storage that an [`Actor`](crate::Actor) needs from a node.

use hindlog_wire::Timestamp;

use crate::{Choice, Due, Placement, Rule, Salt, Standing, Triggers};

/// The durable state that makes calls to the host recoverable after a crash. Each method is its own transaction, so no
/// transaction is open while the host is called.
///
/// Only one [`Actor`](crate::Actor) may work on a log at a time. If several processes share the log, the journal must
/// hold a lease until it is dropped.
pub trait Journal {
    /// The storage's own error.
    type Error;

    /// Runs [`Rule::due`] on the current state of the log.
    fn due(&mut self, rule: &Rule, triggers: &Triggers, now: Timestamp) -> Result<Vec<Due>, Self::Error>;

    /// Returns the routing state of `peer` according to the log.
    fn standing(&mut self, peer: &str) -> Result<Standing, Self::Error>;

    /// Returns the pending intent for `peer`, if there is one.
    fn intent(&mut self, peer: &str) -> Result<Option<Choice>, Self::Error>;

    /// Returns whether the node made the peer's [`Standing::block`] itself, as opposed to observing it on the host.
    fn made_block(&mut self, peer: &str) -> Result<bool, Self::Error>;

    /// Returns the peer's placement on the run's host. Each host has its own placements.
    fn placement(&mut self, peer: &str) -> Result<Option<Placement>, Self::Error>;

    /// Returns the peers that have a pending intent, a placement or a [`Standing::block`].
    fn tracked_peers(&mut self) -> Result<Vec<String>, Self::Error>;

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
