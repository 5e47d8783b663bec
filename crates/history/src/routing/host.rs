//! The seam to whatever routes requests.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::json::Value;
use hindlog_wire::{Timestamp, object};
use serde::{Deserialize, Serialize};

use super::HOST;
use crate::record::{required, text};
use crate::rule::add_days;
use crate::{Draft, Malformed, Occasion};

/// Where blocks take effect. A host must list a peer under exactly the name that it was blocked under, so one that
/// would respell a name refuses it instead.
pub trait Host {
    /// The blocks, whoever made them. Those that have lapsed by `now` may be among them.
    fn list(&mut self, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError>;

    /// As [`Host::list`], but it may leave out every other peer. For a host that can look one up.
    fn list_for(&mut self, _peer: &str, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        self.list(now)
    }

    /// Stops routing to a peer that was not blocked just before. `reason` is null for a block by hand.
    fn block(&mut self, peer: &str, block: Block, reason: &Value, now: Timestamp) -> Result<Applied, HostError>;

    /// Routes to it again.
    fn unblock(&mut self, peer: &str, now: Timestamp) -> Result<Applied, HostError>;
}

/// A block on a host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// When it lapses. Without an end it holds until it is undone.
    pub until: Option<Timestamp>,
}

/// A host's word that it made a change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Applied {
    /// The end that the host gave the block, which is the one that is sealed.
    pub until: Option<Timestamp>,
    /// The host's warning that the change will not outlast its restart.
    pub not_saved: Option<String>,
}

/// Why a host did not confirm.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostError {
    /// It has no means of blocking peers.
    #[error("the host cannot block peers")]
    Unsupported,
    /// It certainly changed nothing.
    #[error("the host refused: {0}")]
    Refused(String),
    /// It may have made the change, as when it does not answer in time.
    #[error("the host gave no clear answer: {0}")]
    Unclear(String),
}

impl Block {
    /// A block from `now` for that many days, or until it is undone. Its end is a whole minute, as in its record.
    pub fn lasting(days: Option<NonZeroU32>, now: Timestamp) -> Self {
        Self { until: days.map(|days| add_days(now, days.get().into()).floor_minute()) }
    }

    /// Whether it holds at `now`. It is over at its end.
    pub fn holds_at(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now < until)
    }
}

/// The host on which blocks take effect from now on, as the node spells it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostChange(pub String);

impl HostChange {
    /// The record of the change.
    pub fn draft(&self, occasion: &Occasion<'_>) -> Draft {
        let capsule = occasion.numbered(HOST, ActionType::Decide, object! { "host" => &self.0 });
        Draft { capsule, about: Description::new(HOST, EpistemicType::ProducerClaim) }
    }

    pub(crate) fn read(block: &Value) -> Result<Self, Malformed> {
        required(block, "host", text).map(Self)
    }
}
