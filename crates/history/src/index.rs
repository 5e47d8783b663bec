//! What the engine reads. A node keeps these rows beside its log, and can rebuild them from it.

use std::collections::HashMap;

use hindlog_wire::{Digest, PublicKey, Timestamp, tokens};
use serde::{Deserialize, Serialize};

use crate::{Bucket, Subjects};

/// Lookups over the node's own records. None needs the whole log.
///
/// With each record that the node seals, in the same commit, it writes the rows for that record's
/// [`Fact`](crate::Fact). [`Memory::note`](crate::memory::Memory::note) does so, and is the model to follow.
pub trait Index {
    /// The storage's own error.
    type Error;

    /// The key now on file under a name. The node's own name gives its own key.
    fn key_of(&self, name: &str) -> Result<Option<PublicKey>, Self::Error>;

    /// Whether a key is now on file under any name, or is the node's own.
    fn trusts(&self, key: &PublicKey) -> Result<bool, Self::Error>;

    /// The latest ask under an [`Ask::once_key`](crate::Ask::once_key).
    fn asked(&self, once_key: &Digest) -> Result<Option<Asked>, Self::Error>;

    /// The position of the record whose [`Admission`](crate::Admission) took a key.
    fn taken(&self, once_key: &Digest) -> Result<Option<u64>, Self::Error>;

    /// The position of the first record that cites a verdict.
    fn cited_at(&self, verdict_id: &Digest) -> Result<Option<u64>, Self::Error>;

    /// Every entry for a peer, in log order.
    fn entries(&self, peer: &str) -> impl Iterator<Item = Result<Entry, Self::Error>>;

    /// A peer's entries for which [`Entry::feeds_rule`] holds, past the position `after`, in log order. They deserve
    /// rows of their own: the rule runs after every verdict, and should not wade through a peer's corroborations.
    fn contradictions(&self, peer: &str, after: u64) -> impl Iterator<Item = Result<Entry, Self::Error>>;

    /// Returns a bounded part of [`Index::contradictions`]: for each referee key, the `per_referee` entries with the
    /// earliest times at or after `since`. Entries without a time are left out.
    ///
    /// The order of the result is free. An implementation may return further entries from `contradictions`, as long as
    /// it returns none twice and gives each the same `referee_key` as `contradictions` does.
    ///
    /// The default reads every contradiction. An index that is sorted by referee key and time should override it, so
    /// that [`Rule::fires`](crate::Rule::fires) reads a bounded number of rows for each referee.
    fn earliest_contradictions(
        &self,
        peer: &str,
        after: u64,
        since: Timestamp,
        per_referee: usize,
    ) -> Result<Vec<Entry>, Self::Error> {
        let mut by_referee: HashMap<PublicKey, Vec<Entry>> = HashMap::new();
        for entry in self.contradictions(peer, after) {
            let entry = entry?;
            if entry.time.is_some_and(|time| time >= since) {
                by_referee.entry(entry.referee_key).or_default().push(entry);
            }
        }
        let mut earliest = Vec::new();
        for mut entries in by_referee.into_values() {
            entries.sort_by_key(|entry| entry.time);
            earliest.extend(entries.into_iter().take(per_referee));
        }
        Ok(earliest)
    }

    /// The peer's [`Standing::spent_through`](crate::Standing::spent_through).
    fn spent_through(&self, peer: &str) -> Result<u64, Self::Error>;
}

/// The row of an ask. Mesh-LLM does not seal its asks, and notes no more of one than the referee and the records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asked {
    /// Where its record is.
    pub position: u64,
    /// That record's id.
    pub id: Option<Digest>,
    /// Which peer it puts to which record.
    pub subjects: Option<Subjects>,
    /// The model that it names.
    pub model: Option<String>,
}

/// The row of one verdict for one peer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Where the node's record of the verdict is.
    pub position: u64,
    /// The verdict's id.
    pub verdict_id: Digest,
    /// The referee's name.
    pub referee: String,
    /// The referee's key, which is what tells referees apart.
    pub referee_key: PublicKey,
    /// The model that the ask named, or else the verdict.
    pub model: Option<String>,
    /// When the node issued or received it, to the minute.
    pub time: Option<Timestamp>,
    /// How the node came by it.
    pub source: Source,
    /// What the gates decided. Whether the referee is still trusted is asked at each reading.
    pub outcome: Result<Bucket, Exclusion>,
}

impl Entry {
    /// Whether it is a contradiction that the node asked for.
    pub fn feeds_rule(&self) -> bool {
        self.outcome == Ok(Bucket::Contradicted) && self.source != Source::IssuedForOthers
    }
}

tokens! {
    /// How a node came by a verdict.
    Source {
        /// A referee delivered it.
        Received = "received",
        /// The node was its own judge.
        Issued = "issued",
        /// The node judged for someone who chose the records and the names. It never feeds the rule.
        IssuedForOthers = "issued_for_others",
    }
}

tokens! {
    /// Why a verdict is not counted.
    Exclusion {
        Unverified = "unverified",
        NotAsked = "not_asked",
        Misattributed = "misattributed",
        Repeated = "repeated",
        UnknownRuling = "unknown_ruling",
        RefereeNotTrusted = "referee_not_trusted",
    }
}

impl Exclusion {
    /// The reason, for people.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Unverified => "the referee's signed verdict is missing, or is not what the record says",
            Self::NotAsked => "no earlier record asks this referee about these records",
            Self::Misattributed => "it puts other peers to the records than the ask does",
            Self::Repeated => "this referee's key has ruled on these records already",
            Self::UnknownRuling => "its ruling falls in no bucket",
            Self::RefereeNotTrusted => "the referee's key is no longer on file",
        }
    }
}
