//! What acting needs of a node's storage.

use hindlog_wire::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Assessment, Block, Change, Choice, Rule, Salt, SealedChoice};

/// Durable state around a call to the host. Each method is a transaction of its own, and none is open during that call.
///
/// One [`Actor`](crate::Actor) works on a log at a time. Where several processes share the log, the journal holds a
/// lease for as long as it lives.
pub trait Journal {
    /// The storage's own error.
    type Error;

    /// [`Rule::assess`] on the log as it is now.
    fn assess(&mut self, rule: &Rule, peer: &str, now: Timestamp) -> Result<Assessment, Self::Error>;

    /// What the log says of a peer.
    fn standing(&mut self, peer: &str) -> Result<Standing, Self::Error>;

    /// The peer's open intent.
    fn intent(&mut self, peer: &str) -> Result<Option<Choice>, Self::Error>;

    /// The peers that have an open intent, or a [`Standing::block`].
    fn peers_in_hand(&mut self) -> Result<Vec<String>, Self::Error>;

    /// A fresh salt.
    fn salt(&mut self) -> Result<Salt, Self::Error>;

    /// Writes an intent down durably.
    fn open(&mut self, intent: &Choice) -> Result<(), Self::Error>;

    /// Removes the peer's intent, and seals nothing.
    fn abandon(&mut self, peer: &str) -> Result<(), Self::Error>;

    /// In one commit: seals [`Choice::draft`], keeps [`Choice::opening`], applies the record to the peer's
    /// [`Standing`], and removes the peer's intent if it has one. Returns the record's position.
    fn seal(&mut self, choice: &Choice, now: Timestamp) -> Result<u64, Self::Error>;
}

/// The sum of a peer's routing records. It is rebuilt from them and their openings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// The last block, unless it was undone, with its record's position. It may have lapsed, which has no record.
    pub block: Option<(Block, u64)>,
    /// The rule has spent the peer's contradictions up to this position. Zero if it has not fired.
    pub spent_through: u64,
}

impl Standing {
    /// Takes in the peer's next routing record, which is at `position`.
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

    /// Whether the log has the peer blocked at `now`.
    pub fn is_blocked(&self, now: Timestamp) -> bool {
        self.block.is_some_and(|(block, _)| block.holds_at(now))
    }
}
