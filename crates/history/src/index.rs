//! The index that the gates, the counts and the rule read. A node stores it beside its log, and can rebuild it from the
//! log.

use std::collections::HashMap;

use hindlog_wire::{Digest, PublicKey, Timestamp, tokens};
use serde::{Deserialize, Serialize};

use crate::{Bucket, Pool, Standing, Subjects};

/// Lookups over the node's own records. None of them needs to scan the whole log.
///
/// When a node seals a record, it must write the rows for that record's [`Fact`](crate::Fact) in the same commit.
/// [`Memory::note`](crate::memory::Memory::note) is the reference for which rows to write.
pub trait Index {
    /// The storage's own error.
    type Error;

    /// Returns the key that is currently trusted under `name`. For the node's own name, returns the node's key.
    fn key_of(&self, name: &str) -> Result<Option<PublicKey>, Self::Error>;

    /// Returns whether `key` is currently trusted under any name, or is the node's own key.
    fn trusts(&self, key: &PublicKey) -> Result<bool, Self::Error>;

    /// Returns the latest ask with this idempotency key. See [`Ask::once_key`](crate::Ask::once_key).
    fn asked(&self, once_key: &Digest) -> Result<Option<Asked>, Self::Error>;

    /// Returns the position of the record whose [`Admission`](crate::Admission) used up this idempotency key.
    fn taken(&self, once_key: &Digest) -> Result<Option<u64>, Self::Error>;

    /// Returns the position of the first record that cites this verdict.
    fn cited_at(&self, verdict_id: &Digest) -> Result<Option<u64>, Self::Error>;

    /// Returns every entry for `peer`, in log order.
    fn entries(&self, peer: &str) -> impl Iterator<Item = Result<Entry, Self::Error>>;

    /// Returns the entries for `peer` for which [`Entry::feeds_rule`] holds and whose position is greater than `after`,
    /// in log order, without those of [`Index::backlog`]. Index these separately, so that the rule does not have to
    /// read past a peer's other verdicts.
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

    /// Returns the verdicts on `peer` for which [`Entry::is_decided`] holds and whose position is greater than `after`,
    /// newest first, without those of [`Index::backlog`]. The rule reads only one window's worth, so fetch them lazily.
    fn decided(&self, peer: &str, after: u64) -> impl Iterator<Item = Result<Decided, Self::Error>>;

    /// Like [`Index::decided`], for the verdicts for which [`Standing::is_backlog`] held when they were sealed. They
    /// are kept apart so that the rule never has to read past them.
    fn backlog(&self, peer: &str, after: u64) -> impl Iterator<Item = Result<Decided, Self::Error>>;

    /// Returns the routing state of `peer`.
    fn standing(&self, peer: &str) -> Result<Standing, Self::Error>;

    /// Returns whether `peer` is blocked at `now`. Override this if a peer can be blocked under several names.
    fn is_blocked(&self, peer: &str, now: Timestamp) -> Result<bool, Self::Error> {
        Ok(self.standing(peer)?.is_blocked(now))
    }

    /// Returns every pool, in the byte order of their names.
    fn pools(&self) -> Result<Vec<Pool>, Self::Error>;
}

/// The index row of an ask. `id` and `subjects` are optional because Mesh-LLM does not seal its asks, and keeps only
/// the referee and the record ids.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Asked {
    /// The log position of the ask's record.
    pub position: u64,
    /// The capsule id of the ask's record.
    pub id: Option<Digest>,
    /// The records to be judged, each with the peer that the ask attributes it to.
    pub subjects: Option<Subjects>,
    /// The model that the ask names, if any.
    pub model: Option<String>,
}

/// The index row of one verdict, for one of the peers that the verdict is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The log position of the node's record of the verdict.
    pub position: u64,
    /// The verdict's id.
    pub verdict_id: Digest,
    /// The referee's name.
    pub referee: String,
    /// The referee's key. Referees are identified by key, so one key under two names is one referee.
    pub referee_key: PublicKey,
    /// The model that the ask names or, failing that, the model that the verdict names.
    pub model: Option<String>,
    /// When the node issued or received the verdict, to the minute.
    pub time: Option<Timestamp>,
    /// Whether the node received the verdict or issued it.
    pub source: Source,
    /// The verdict's bucket for this peer, or why the gates excluded it. Trust in the referee is checked separately, on
    /// every read.
    pub outcome: Result<Bucket, Exclusion>,
}

impl Entry {
    /// Returns whether this entry is input to the rule: a contradiction that the node itself asked for.
    pub fn feeds_rule(&self) -> bool {
        self.outcome == Ok(Bucket::Contradicted) && self.source != Source::IssuedForOthers
    }

    /// Returns whether this entry takes a place among the last verdicts of [`Rule::of_last`](crate::Rule::of_last): a
    /// corroboration or a contradiction that the node itself asked for.
    pub fn is_decided(&self) -> bool {
        matches!(self.outcome, Ok(Bucket::Corroborated | Bucket::Contradicted))
            && self.source != Source::IssuedForOthers
    }
}

/// What the rule needs to know of a verdict that corroborates or contradicts a peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decided {
    /// The log position of the node's record of the verdict.
    pub position: u64,
    /// As in [`Entry::time`]. The rule's window in time applies to this.
    pub time: Option<Timestamp>,
    /// When the node appended its record of the verdict, to the second. The rule first ran on the verdict then.
    pub sealed: Option<Timestamp>,
    /// The referee's key.
    pub referee_key: PublicKey,
    /// Whether the node was the referee.
    pub is_own: bool,
    /// The verdict's id, if the verdict contradicts the peer.
    pub contradiction: Option<Digest>,
    /// The record that the verdict judges.
    pub work: Work,
    /// Whether the same referee had said the same of this record before, as when one answer is compared with several
    /// others. Among the last verdicts of [`Rule::of_last`](crate::Rule::of_last), an answer takes only one place.
    pub is_repeat: bool,
}

/// Where and when a judged record entered the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    /// The record's position.
    pub position: u64,
    /// When the record was appended.
    pub time: Option<Timestamp>,
}

/// An entry has only the verdict's own position and time, so these stand in for `sealed` and `work`.
impl From<&Entry> for Decided {
    fn from(entry: &Entry) -> Self {
        Self {
            position: entry.position,
            time: entry.time,
            sealed: entry.time,
            referee_key: entry.referee_key,
            is_own: entry.source == Source::Issued,
            contradiction: (entry.outcome == Ok(Bucket::Contradicted)).then_some(entry.verdict_id),
            work: Work { position: entry.position, time: entry.time },
            is_repeat: false,
        }
    }
}

tokens! {
    /// How a verdict reached a node's log.
    Source {
        /// A referee delivered the verdict.
        Received = "received",
        /// The node was the referee for its own ask.
        Issued = "issued",
        /// The node was the referee for another node, which chose the records and the peers' names. The rule ignores
        /// such a verdict.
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
        Retracted = "retracted",
    }
}

impl Exclusion {
    /// Returns the reason as a phrase to show to a user.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::Unverified => "the referee's signed verdict is missing, or is not what the record says",
            Self::NotAsked => "no earlier record asks this referee about these records",
            Self::Misattributed => "it attributes the records to different peers than the ask does",
            Self::Repeated => "this referee's key has ruled on these records already",
            Self::UnknownRuling => "its ruling is not one of the four that are counted",
            Self::RefereeNotTrusted => "the referee's key is no longer on file",
            Self::Retracted => "it was retracted",
        }
    }
}
