//! The interface to the router or gateway that enforces blocks.

use std::collections::BTreeMap;

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::json::Value;
use hindlog_wire::{Timestamp, object};
use serde::{Deserialize, Serialize};

use super::HOST;
use crate::record::{required, text};
use crate::{Draft, Malformed, Minutes, Occasion};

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

    /// Stops routing to `peer`. If the peer is blocked already, `block` ends later and replaces the earlier block.
    /// `reason` is null unless the rule fired.
    fn block(&mut self, peer: &str, block: Block, reason: &Value, now: Timestamp) -> Result<Applied, HostError>;

    /// Resumes routing to `peer`.
    fn unblock(&mut self, peer: &str, now: Timestamp) -> Result<Applied, HostError>;

    /// Makes several changes, each for a different peer, and returns their results in the same order. Override this if
    /// the host can make them more cheaply together than one by one.
    fn apply(&mut self, requests: &[HostRequest], now: Timestamp) -> Vec<Result<Applied, HostError>> {
        let apply = |request: &HostRequest| match request.block {
            Some(block) => self.block(&request.peer, block, &request.reason, now),
            None => self.unblock(&request.peer, now),
        };
        requests.iter().map(apply).collect()
    }

    /// Returns the blocks that were lifted as expired, if the host remembers them. With these, a node that shares the
    /// host can put back a block that another node lifted while its clock was ahead.
    fn lifted(&mut self) -> Result<BTreeMap<String, Block>, HostError> {
        Ok(BTreeMap::new())
    }

    /// Returns the shortest block that the host can make and that lasts as long as `block`. The node requests that
    /// block when it moves or restores `block`, and lifts it at the original end.
    fn covering(&self, block: Block, _now: Timestamp) -> Block {
        block
    }

    /// Returns whether the host is known to list every timed block with an end. If it is not, a block without an end
    /// that appears after an interrupted request for a timed block is taken for that block.
    fn keeps_ends(&self) -> bool {
        false
    }

    /// Returns whether the host records who requested each block. Replacing a block would overwrite that, so on such a
    /// host the rule leaves other people's blocks as they are, as Mesh-LLM's rule does.
    fn records_requesters(&self) -> bool {
        false
    }
}

/// One change for [`Host::apply`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostRequest {
    /// The peer's name.
    pub peer: String,
    /// The block to make, or `None` to unblock the peer.
    pub block: Option<Block>,
    /// As in [`Host::block`].
    pub reason: Value,
}

impl HostRequest {
    /// Returns a request that gives no reason.
    pub fn new(peer: &str, block: Option<Block>) -> Self {
        Self { peer: peer.into(), block, reason: Value::Null }
    }
}

/// A routing block: while it is active, the host sends no requests to the peer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// When the block expires, or `None` if it lasts until it is undone.
    pub until: Option<Timestamp>,
}

/// A host's confirmation that it made a change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Applied {
    /// The expiry that the host gave the block. This value is sealed, even if another was requested. If a timed block
    /// gets no expiry, the requested one is sealed, and the node lifts the block at that time.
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
    /// Returns a block that expires `length` after `now` or, with `None`, never. The expiry is a whole minute, as its
    /// record stores it.
    pub fn lasting(length: Option<Minutes>, now: Timestamp) -> Self {
        Self { until: length.map(|length| length.after(now)) }
    }

    /// Returns whether the block is active at `now`. It is no longer active at exactly its expiry time.
    pub fn holds_at(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now < until)
    }

    /// Returns whether this block ends later than `other`.
    pub fn outlasts(&self, other: Self) -> bool {
        other.until.is_some_and(|other_end| self.holds_at(other_end))
    }

    /// Returns this block as its record stores it, with the expiry rounded down to the minute.
    pub(super) fn as_sealed(self) -> Self {
        Self { until: self.until.map(Timestamp::floor_minute) }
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
