//! What a verdict is about, and what it can say.

use std::fmt;

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, PublicKey, tokens};
use serde::{Deserialize, Serialize};

use super::{PAIR, SINGLE};
use crate::record::{list, required, text};
use crate::{Malformed, match_name};

tokens! {
    /// The category in which a verdict is counted for one peer. The four counts are never summed or offset against each
    /// other.
    Bucket {
        Corroborated = "corroborated",
        Contradicted = "contradicted",
        Inconclusive = "inconclusive",
        NotComparable = "not_comparable",
    }
}

/// A record, and the peer whose work it shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// The peer's name.
    pub peer: String,
    /// The record's id.
    pub record: Digest,
}

/// The one or two records that a verdict judges.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Subjects {
    /// Two peers' answers to one request, as in Mesh-LLM.
    Pair([Subject; 2]),
    /// One record, as an evaluation job, a test suite or a person judges it.
    Single(Subject),
}

impl Subjects {
    /// The one or two subjects, in order.
    pub fn as_slice(&self) -> &[Subject] {
        match self {
            Self::Pair(pair) => pair,
            Self::Single(only) => std::slice::from_ref(only),
        }
    }

    /// The peers' names, in order.
    pub fn peers(&self) -> impl Iterator<Item = &str> {
        self.as_slice().iter().map(|subject| subject.peer.as_str())
    }

    /// The records' ids, in order.
    pub fn records(&self) -> impl Iterator<Item = Digest> {
        self.as_slice().iter().map(|subject| subject.record)
    }

    /// Returns the idempotency key of a verdict by `referee` on these records. The order of the records does not affect
    /// it.
    pub fn once_key(&self, referee: &PublicKey) -> Digest {
        let mut records: Vec<[u8; 32]> = self.records().map(|id| *id.as_bytes()).collect();
        records.sort_unstable();
        Digest::of_parts(&[referee.as_bytes(), records.as_flattened()])
    }

    /// Returns whether both attribute the same records to the same peers, in either order.
    pub(crate) fn same_as(&self, other: &Self) -> bool {
        let ours = self.as_slice();
        let theirs = other.as_slice();
        ours.iter().eq(theirs) || ours.iter().eq(theirs.iter().rev())
    }

    /// Whether the referee and the peers are all different.
    pub(crate) fn apart_from(&self, referee: &str) -> bool {
        !matches!(self, Self::Pair([a, b]) if a.peer == b.peer) && self.peers().all(|peer| peer != referee)
    }

    pub(crate) fn repeats_a_record(&self) -> bool {
        matches!(self, Self::Pair([a, b]) if a.record == b.record)
    }

    /// Returns the `compute_attestation` member that holds a verdict on these subjects.
    pub(crate) fn family(&self) -> &'static str {
        if matches!(self, Self::Pair(_)) { PAIR } else { SINGLE }
    }

    /// Writes the subjects to `section`, with the member names that asks and citations use.
    pub(crate) fn write(&self, section: &mut Object) {
        match self {
            Self::Pair(_) => {
                section.insert("halves", self.records().collect::<Value>());
                section.insert("half_node_ids", self.peers().collect::<Value>());
            }
            Self::Single(Subject { peer, record }) => {
                section.insert("peer", peer);
                section.insert("record_id", *record);
            }
        }
    }

    pub(crate) fn read_pair(section: &Value) -> Result<Self, Malformed> {
        let [a, b] =
            required(section, "halves", |halves| list::<_, Vec<_>>(halves, Value::as_digest)?.try_into().ok())?;
        let [x, y] = required(section, "half_node_ids", |peers| list::<_, Vec<_>>(peers, text)?.try_into().ok())?;
        Ok(Self::Pair([Subject { peer: x, record: a }, Subject { peer: y, record: b }]))
    }

    pub(crate) fn read_single(section: &Value) -> Result<Self, Malformed> {
        Subject::read(section, "peer", "record_id").map(Self::Single)
    }
}

impl Subject {
    pub(crate) fn read(section: &Value, peer: &'static str, record: &'static str) -> Result<Self, Malformed> {
        Ok(Self { peer: required(section, peer, text)?, record: required(section, record, Value::as_digest)? })
    }
}

/// What a referee found: `corroborated`, `inconclusive`, `not_comparable`, or `contradicted:` and a peer.
///
/// A ruling that was read from a citation may hold any text. Text other than these forms has no [`Bucket`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Ruling(pub(crate) String);

/// The error for text that is not a valid ruling on the given subjects.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not `corroborated`, `inconclusive`, `not_comparable`, or `contradicted:` and a peer that is judged")]
pub struct RulingError(String);

const CONTRADICTED: &str = "contradicted:";

impl Ruling {
    /// Returns the ruling under which the work of `peer` falls in `bucket`.
    pub fn new(bucket: Bucket, peer: &str) -> Self {
        match bucket {
            Bucket::Contradicted => Self(format!("{CONTRADICTED}{peer}")),
            other => Self(other.as_str().into()),
        }
    }

    /// Parses a ruling that a user typed. The word and the peer may be in either case. With one subject, a bare
    /// `contradicted` refers to that subject's peer.
    pub fn parse(text: &str, subjects: &Subjects) -> Result<Self, RulingError> {
        let (word, peer) = match text.split_once(':') {
            Some((word, peer)) => (word, Some(peer.trim())),
            None => (text, None),
        };
        let word = word.trim().to_ascii_lowercase();
        let ruling = Self(match (peer, subjects) {
            (Some(peer), _) => format!("{word}:{}", match_name(peer, subjects.peers()).unwrap_or(peer)),
            (None, Subjects::Single(only)) if word == Bucket::Contradicted.as_str() => format!("{word}:{}", only.peer),
            (None, _) => word,
        });
        ruling.check(subjects)?;
        Ok(ruling)
    }

    /// Returns the ruling's bucket for `peer`, which is one of `subjects`. If one of two peers is contradicted, the
    /// other is corroborated.
    pub fn bucket(&self, peer: &str, subjects: &Subjects) -> Option<Bucket> {
        match self.0.strip_prefix(CONTRADICTED) {
            Some(named) if named == peer => Some(Bucket::Contradicted),
            Some(named) if subjects.peers().any(|other| other == named) => Some(Bucket::Corroborated),
            Some(_) => None,
            None => self.0.parse().ok().filter(|bucket| *bucket != Bucket::Contradicted),
        }
    }

    /// Returns the ruling as the verdict spells it.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn check(&self, subjects: &Subjects) -> Result<(), RulingError> {
        let fits = subjects.peers().all(|peer| self.bucket(peer, subjects).is_some());
        if fits { Ok(()) } else { Err(RulingError(self.0.clone())) }
    }

    /// Returns the value of the `status` member in Mesh-LLM's layout.
    pub(crate) fn status(&self) -> &'static str {
        match self.as_str() {
            "corroborated" => "SATISFIED",
            text if text.starts_with(CONTRADICTED) => "CONTRADICTED",
            _ => "UNKNOWN",
        }
    }
}

impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
