//! The interface to the router or gateway that enforces blocks.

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

/// The router or gateway where blocks take effect.
///
/// A host must list a peer under exactly the name that it was blocked under. A host that would normalise a name must
/// refuse the block instead.
pub trait Host {
    /// Returns all blocks by peer name, whoever made them. The result may include blocks that have expired by `now`.
    fn list(&mut self, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError>;

    /// Like [`Host::list`], but the result may leave out every other peer. Override this if the host can look up one
    /// peer cheaply.
    fn list_for(&mut self, _peer: &str, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        self.list(now)
    }

    /// Stops routing to `peer`, which the host has just listed as not blocked. `reason` is null for a manual block.
    fn block(&mut self, peer: &str, block: Block, reason: &Value, now: Timestamp) -> Result<Applied, HostError>;

    /// Resumes routing to `peer`.
    fn unblock(&mut self, peer: &str, now: Timestamp) -> Result<Applied, HostError>;
}

/// A routing block: while it is active, the host sends no requests to the peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// When the block expires, or `None` if it lasts until it is undone.
    pub until: Option<Timestamp>,
}

/// A host's confirmation that it made a change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Applied {
    /// The expiry that the host gave the block. This value is sealed, even if another was requested.
    pub until: Option<Timestamp>,
    /// The host's warning, if any, that the change will be lost when the host restarts.
    pub not_saved: Option<String>,
}

/// Why a host did not confirm a change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostError {
    /// The host has no means of blocking peers.
    #[error("the host cannot block peers")]
    Unsupported,
    /// The host certainly made no change.
    #[error("the host refused: {0}")]
    Refused(String),
    /// The host may have made the change, for example because the request timed out.
    #[error("the host gave no clear answer: {0}")]
    Unclear(String),
}

impl Block {
    /// Returns a block that expires `days` days after `now` or, with `None`, never. The expiry is rounded down to the
    /// minute, as its record stores it.
    pub fn lasting(days: Option<NonZeroU32>, now: Timestamp) -> Self {
        Self { until: days.map(|days| add_days(now, days.get().into()).floor_minute()) }
    }

    /// Returns whether the block is active at `now`. It is no longer active at exactly its expiry time.
    pub fn holds_at(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now < until)
    }
}

/// A switch to another host. The text is the node's own description of that host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostChange(pub String);

impl HostChange {
    /// Drafts the record of this change.
    pub fn draft(&self, occasion: &Occasion<'_>) -> Draft {
        let capsule = occasion.numbered(HOST, ActionType::Decide, object! { "host" => &self.0 });
        Draft { capsule, about: Description::new(HOST, EpistemicType::ProducerClaim) }
    }

    pub(crate) fn read(section: &Value) -> Result<Self, Malformed> {
        required(section, "host", text).map(Self)
    }
}
