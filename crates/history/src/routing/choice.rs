//! The routing-choice record. It names the peer and the verdicts only by salted commitments, and links to nothing.

use std::fmt;
use std::str::FromStr;

use hindlog_capsule::{ActionType, SHA_256};
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp, hex, object, serde_as_text, tokens};
use serde::{Deserialize, Serialize};

use super::{CHOICE, SPENT};
use crate::record::{MESH, OURS, optional, required};
use crate::{Draft, Firing, Malformed, Occasion, Opening, SealedFiring};

/// The value of `requested_via` for a change that the node requested. It is Mesh-LLM's value, and is used for every
/// kind of host.
const REQUESTED: &str = "host_local_api";
const OBSERVED: &str = "observed_on_host";

/// The 32 secret bytes that salt one record's commitments. `Display` writes them in hex; `Debug` hides them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Salt([u8; 32]);

/// The error from parsing text that is not 64 hex digits as a [`Salt`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a salt is 64 hex digits")]
pub struct SaltError;

impl Salt {
    /// Wraps `bytes`, which must be fresh output of a secure random source.
    pub fn new(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// Returns the commitment to `text`: the SHA-256 of the salt followed by the text. A verdict id is committed to as
    /// its hex text.
    pub fn commit(&self, text: &str) -> Digest {
        Digest::of_parts(&[&self.0, text.as_bytes()])
    }
}

impl FromStr for Salt {
    type Err = SaltError;

    fn from_str(text: &str) -> Result<Self, SaltError> {
        hex::decode(text).ok().and_then(|bytes| bytes.try_into().ok()).map(Self).ok_or(SaltError)
    }
}

impl fmt::Display for Salt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for Salt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Salt(..)")
    }
}

serde_as_text!(Salt);

tokens! {
    /// Which way routing changed.
    Change { Block = "block", Unblock = "unblock" }
}

tokens! {
    /// The three kinds of routing record.
    ChoiceKind {
        /// The node asked for a change, and the host confirmed it.
        Made = "made",
        /// Someone else made a change on the host, and the node noticed.
        Observed = "observed",
        /// The rule fired for a peer that was already blocked. Routing did not change, but the verdicts are now spent.
        Spent = "spent",
    }
}

/// What happened to a peer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    /// The node blocked the peer.
    Block {
        /// When the block expires, or `None` if it lasts until it is undone.
        until: Option<Timestamp>,
        /// Why the rule fired, or `None` for a manual block.
        firing: Option<Firing>,
    },
    /// The node unblocked the peer.
    Unblock,
    /// The node found that someone else had blocked the peer on the host.
    ObservedBlock {
        /// When that block expires, or `None` if it has no expiry.
        until: Option<Timestamp>,
    },
    /// The node found that a block had been removed from the host before its expiry.
    ObservedUnblock,
    /// The rule fired while the peer was already blocked.
    Spend(Firing),
}

/// A routing change, with the private values that open its record's commitments. The same value is stored as the intent
/// before the host is called.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    /// The peer's name.
    pub peer: String,
    /// The salt of the record's commitments. Each record needs a fresh one.
    pub salt: Salt,
    /// The change that was made or observed.
    pub act: Act,
    /// The operator's reason for the change. [`Choice::draft`] leaves it out: the node commits to it separately, so
    /// that the reason can be erased and the peer stays known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// The public content of a routing record, which is all that a reader without the salt can see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SealedChoice {
    /// Whether the change was made or observed, or verdicts were only spent.
    pub kind: ChoiceKind,
    /// The direction of the change, or `None` if verdicts were only spent.
    pub change: Option<Change>,
    /// The salted commitment to the peer's name.
    pub peer_commitment: Digest,
    /// When the block expires, rounded down to the minute.
    pub until: Option<Timestamp>,
    /// Why the rule fired, or `None` if the rule had no part in the change.
    pub firing: Option<SealedFiring>,
}

impl Choice {
    /// Returns the private values that the node must keep to open the record's commitments later.
    pub fn opening(&self) -> Opening {
        let verdicts = match self.act.firing() {
            Some(firing) => firing.cited().to_vec(),
            None => Vec::new(),
        };
        Opening { salt: self.salt, peer: self.peer.clone(), verdicts }
    }

    /// Returns the public content that the record will have.
    pub fn sealed(&self) -> SealedChoice {
        let (kind, change, until) = match self.act {
            Act::Block { until, .. } => (ChoiceKind::Made, Some(Change::Block), until),
            Act::Unblock => (ChoiceKind::Made, Some(Change::Unblock), None),
            Act::ObservedBlock { until } => (ChoiceKind::Observed, Some(Change::Block), until),
            Act::ObservedUnblock => (ChoiceKind::Observed, Some(Change::Unblock), None),
            Act::Spend(_) => (ChoiceKind::Spent, None, None),
        };
        let firing = self.act.firing().map(|firing| SealedFiring::of(firing, &self.salt));
        let until = until.map(Timestamp::floor_minute);
        SealedChoice { kind, change, peer_commitment: self.salt.commit(&self.peer), until, firing }
    }

    /// Drafts the record of this choice.
    pub fn draft(&self, occasion: &Occasion<'_>) -> Draft {
        let SealedChoice { kind, change, peer_commitment, until, firing } = self.sealed();
        let grounds = firing.map(SealedFiring::into_section);
        let mut section = object! { "peer_commitment" => commitment(peer_commitment), "rule" => grounds };
        let (action, epistemic_type, via) = match kind {
            ChoiceKind::Observed => (ActionType::Fyi, EpistemicType::ObservedEvent, OBSERVED),
            ChoiceKind::Made | ChoiceKind::Spent => (ActionType::Decide, EpistemicType::ProducerClaim, REQUESTED),
        };
        let (owner, name, instance) = match change {
            None => (OURS, SPENT, peer_commitment.to_string()),
            Some(change) => {
                section.insert("change", change);
                section.insert("requested_via", via);
                section.insert("scope", "this_node_only");
                section.insert("until", until);
                (MESH, CHOICE, format!("{change}/{peer_commitment}"))
            }
        };
        Draft {
            capsule: occasion.capsule(owner, name, &instance, action, section),
            about: Description::new(name, epistemic_type),
        }
    }
}

impl Act {
    /// Returns why the rule fired, or `None` if the rule had no part in this change.
    pub fn firing(&self) -> Option<&Firing> {
        match self {
            Self::Block { firing, .. } => firing.as_ref(),
            Self::Spend(firing) => Some(firing),
            _ => None,
        }
    }
}

impl SealedChoice {
    pub(crate) fn read(sections: &Value) -> Option<Result<Self, Malformed>> {
        let changed = sections.get(CHOICE);
        Some(Self::read_section(changed.or(sections.get(SPENT))?, changed.is_some()))
    }

    fn read_section(section: &Value, changed: bool) -> Result<Self, Malformed> {
        let kind = match section["requested_via"].as_str() {
            _ if !changed => ChoiceKind::Spent,
            Some(OBSERVED) => ChoiceKind::Observed,
            _ => ChoiceKind::Made,
        };
        Ok(Self {
            kind,
            change: if changed { Some(required(section, "change", Value::parsed)?) } else { None },
            peer_commitment: required(section, "peer_commitment", committed)?,
            until: optional(section, "until", Value::parsed)?,
            firing: optional(section, "rule", Some)?.map(SealedFiring::read).transpose()?,
        })
    }
}

pub(super) fn commitment(digest: Digest) -> Object {
    object! { "alg" => SHA_256, "digest" => digest }
}

pub(super) fn committed(commitment: &Value) -> Option<Digest> {
    commitment["digest"].as_digest().filter(|_| commitment["alg"] == SHA_256)
}
