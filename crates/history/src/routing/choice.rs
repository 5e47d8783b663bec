//! The routing-choice record. It names the peer and the verdicts only by salted commitments, and links to nothing.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use hindlog_capsule::{ActionType, SHA_256};
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp, hex, object, serde_as_text, tokens};
use serde::{Deserialize, Serialize};

use super::{CHOICE, SPENT};
use crate::record::{MESH, OURS, list, optional, required};
use crate::{Draft, Firing, Malformed, Occasion, Opening, rule};

/// Mesh-LLM's word for a change that the node asked of its host, whatever the host is.
const REQUESTED: &str = "host_local_api";
const OBSERVED: &str = "observed_on_host";

/// The 32 secret bytes behind one record's commitments. `Display` writes them in hex, and `Debug` does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Salt([u8; 32]);

/// Text that is no salt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a salt is 64 hex digits")]
pub struct SaltError;

impl Salt {
    /// `bytes` must be fresh from a secure source.
    pub fn new(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// SHA-256 of the salt, then the text. An id in hex is hashed as text too.
    pub fn commit(&self, text: &str) -> Digest {
        Digest::of_parts(&[&self.0, text.as_bytes()])
    }

    pub(super) fn commit_all(&self, verdicts: &[Digest]) -> Vec<Digest> {
        verdicts.iter().map(|id| self.commit(&id.to_string())).collect()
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
    /// What a record of routing records.
    ChoiceKind {
        /// The node asked for a change, and the host confirmed it.
        Made = "made",
        /// Someone else made a change on the host, and the node noticed.
        Observed = "observed",
        /// The rule fired for a peer that was blocked already. Nothing changed but that its verdicts are spent.
        Spent = "spent",
    }
}

/// What happened to a peer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    /// The node blocked it.
    Block {
        /// When the block lapses.
        until: Option<Timestamp>,
        /// The rule's grounds; `None` for a block by hand.
        firing: Option<Firing>,
    },
    /// The node unblocked it.
    Unblock,
    /// The node found it blocked.
    ObservedBlock {
        /// When that block lapses.
        until: Option<Timestamp>,
    },
    /// The node found its block gone before its end.
    ObservedUnblock,
    /// The rule fired while it was blocked.
    Spend(Firing),
}

/// An act with all that opens its record. As an intent it is also what is written down before the host is called.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    /// The peer.
    pub peer: String,
    /// Fresh for each record.
    pub salt: Salt,
    /// What happened.
    pub act: Act,
}

/// Why a choice cannot be made.
#[cfg(feature = "conformance")]
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChoiceError {
    /// The peer's name is not acceptable.
    #[error(transparent)]
    Name(#[from] crate::NameError),
    /// Only a block has an end, or grounds in the rule.
    #[error("an unblock has no end and cites no verdict")]
    UnblockWithTerms,
}

/// A choice as its record shows it to someone without the salt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SealedChoice {
    /// What is recorded.
    pub kind: ChoiceKind,
    /// `None` when verdicts were only spent.
    pub change: Option<Change>,
    /// Commits to the peer's name.
    pub peer_commitment: Digest,
    /// When the block lapses, cut to the minute.
    pub until: Option<Timestamp>,
    /// The rule's grounds.
    pub firing: Option<SealedFiring>,
}

/// A [`Firing`] as its record shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SealedFiring {
    /// The threshold.
    pub after: NonZeroU32,
    /// The window.
    pub window_days: NonZeroU32,
    /// One for each verdict, in order.
    pub verdict_commitments: Vec<Digest>,
    /// The position through which the peer's contradictions are spent.
    pub through: Option<u64>,
}

impl Choice {
    /// A block or an unblock, from its parts as a caller gives them.
    #[cfg(feature = "conformance")]
    pub fn new(
        change: Change,
        peer: &str,
        salt: Salt,
        until: Option<Timestamp>,
        firing: Option<Firing>,
    ) -> Result<Self, ChoiceError> {
        let act = match (change, until, firing) {
            (Change::Block, until, firing) => Act::Block { until, firing },
            (Change::Unblock, None, None) => Act::Unblock,
            (Change::Unblock, ..) => return Err(ChoiceError::UnblockWithTerms),
        };
        Ok(Self { peer: crate::clean_name(peer)?.into(), salt, act })
    }

    /// What the node must keep to open the record later.
    pub fn opening(&self) -> Opening {
        let verdicts = self.act.firing().map(|firing| firing.verdicts.clone()).unwrap_or_default();
        Opening { salt: self.salt, peer: self.peer.clone(), verdicts }
    }

    /// What the record will show.
    pub fn sealed(&self) -> SealedChoice {
        let (kind, change, until) = match self.act {
            Act::Block { until, .. } => (ChoiceKind::Made, Some(Change::Block), until),
            Act::Unblock => (ChoiceKind::Made, Some(Change::Unblock), None),
            Act::ObservedBlock { until } => (ChoiceKind::Observed, Some(Change::Block), until),
            Act::ObservedUnblock => (ChoiceKind::Observed, Some(Change::Unblock), None),
            Act::Spend(_) => (ChoiceKind::Spent, None, None),
        };
        let firing = self.act.firing().map(|&Firing { after, window_days, ref verdicts, through }| SealedFiring {
            after,
            window_days,
            verdict_commitments: self.salt.commit_all(verdicts),
            through,
        });
        let until = until.map(Timestamp::floor_minute);
        SealedChoice { kind, change, peer_commitment: self.salt.commit(&self.peer), until, firing }
    }

    /// The record.
    pub fn draft(&self, occasion: &Occasion<'_>) -> Draft {
        let SealedChoice { kind, change, peer_commitment, until, firing } = self.sealed();
        let mut block = object! { "peer_commitment" => commitment(peer_commitment), "rule" => firing.map(SealedFiring::into_block) };
        let (action, epistemic_type, via) = match kind {
            ChoiceKind::Observed => (ActionType::Fyi, EpistemicType::ObservedEvent, OBSERVED),
            ChoiceKind::Made | ChoiceKind::Spent => (ActionType::Decide, EpistemicType::ProducerClaim, REQUESTED),
        };
        let (owner, name, instance) = match change {
            None => (OURS, SPENT, peer_commitment.to_string()),
            Some(change) => {
                block.insert("change", change);
                block.insert("requested_via", via);
                block.insert("scope", "this_node_only");
                block.insert("until", until);
                (MESH, CHOICE, format!("{change}/{peer_commitment}"))
            }
        };
        Draft {
            capsule: occasion.capsule(owner, name, &instance, action, block),
            about: Description::new(name, epistemic_type),
        }
    }
}

impl Act {
    /// The rule's grounds, if it had a part.
    pub fn firing(&self) -> Option<&Firing> {
        match self {
            Self::Block { firing, .. } => firing.as_ref(),
            Self::Spend(firing) => Some(firing),
            _ => None,
        }
    }
}

impl SealedChoice {
    pub(crate) fn read(blocks: &Value) -> Option<Result<Self, Malformed>> {
        let changed = blocks.get(CHOICE);
        Some(Self::read_block(changed.or(blocks.get(SPENT))?, changed.is_some()))
    }

    fn read_block(block: &Value, changed: bool) -> Result<Self, Malformed> {
        let kind = match block["requested_via"].as_str() {
            _ if !changed => ChoiceKind::Spent,
            Some(OBSERVED) => ChoiceKind::Observed,
            _ => ChoiceKind::Made,
        };
        Ok(Self {
            kind,
            change: changed.then(|| required(block, "change", Value::parsed)).transpose()?,
            peer_commitment: required(block, "peer_commitment", committed)?,
            until: optional(block, "until", Value::parsed)?,
            firing: optional(block, "rule", Some)?.map(SealedFiring::read).transpose()?,
        })
    }
}

impl SealedFiring {
    fn into_block(self) -> Object {
        let mut block = grounds(self.after, self.window_days);
        block.insert("verdict_commitments", self.verdict_commitments.into_iter().map(commitment).collect::<Value>());
        block.insert_some("spent_through", self.through);
        block
    }

    fn read(block: &Value) -> Result<Self, Malformed> {
        Ok(Self {
            after: required(block, "after", rule::setting)?,
            window_days: required(block, "window_days", rule::setting)?,
            verdict_commitments: required(block, "verdict_commitments", |all| list(all, committed))?,
            through: optional(block, "spent_through", Value::as_u64)?,
        })
    }
}

impl Firing {
    /// What a host is told. It holds no verdict's id.
    pub(super) fn reason(&self) -> Value {
        let mut reason = grounds(self.after, self.window_days);
        reason.insert("contradictions", self.verdicts.len());
        reason.into()
    }
}

fn grounds(after: NonZeroU32, window_days: NonZeroU32) -> Object {
    object! { "after" => after.get(), "rule" => rule::NAME, "window_days" => window_days.get() }
}

fn commitment(digest: Digest) -> Object {
    object! { "alg" => SHA_256, "digest" => digest }
}

fn committed(commitment: &Value) -> Option<Digest> {
    commitment["digest"].as_digest().filter(|_| commitment["alg"] == SHA_256)
}
