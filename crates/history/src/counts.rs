//! Counts of each peer's verdicts in four buckets. The buckets are never combined, and each lists the ids of its
//! verdicts.

use std::collections::{BTreeMap, BTreeSet};
use std::ops;

use hindlog_evidence_layer::EpistemicType;
use hindlog_wire::{Digest, Timestamp};
use serde::{Serialize, Serializer};

use crate::gates::TrustNow;
use crate::{Bucket, Entry, Exclusion, Index, Source};

/// An inclusive range of the times at which verdicts were issued or received.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Period {
    /// The start, or `None` for no bound. Verdicts are timed to the minute, so the start is rounded down to the minute.
    pub from: Option<Timestamp>,
    /// The end, or `None` for no bound.
    pub to: Option<Timestamp>,
}

/// The verdicts in one bucket, in log order. It serializes as `{count, verdict_capsule_ids}`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Count(pub Vec<Digest>);

/// All four buckets, indexed by [`Bucket`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "schemars",
    derive(schemars::JsonSchema),
    schemars(with = "BTreeMap<Bucket, ListedCount<'static>>")
)]
pub struct Buckets([Count; 4]);

/// A verdict that is in the log but is not counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct NotCounted {
    /// The log position of the node's record of the verdict.
    pub position: u64,
    /// The verdict's capsule id.
    pub verdict_capsule_id: Digest,
    /// The referee's name.
    pub referee: String,
    /// The requested peers that the verdict is about.
    pub peers: Vec<String>,
    /// Why the verdict is not counted.
    pub reason: Exclusion,
}

/// The verdicts on a set of peers, counted by bucket. A count is not a rate, and it includes verdicts that the rule has
/// spent.
///
/// ```
/// use hindlog_history::memory::Memory;
/// use hindlog_history::{Bucket, Counts, Period};
///
/// let index = Memory::new([3; 32]);
/// let counts = Counts::read(&index, ["provider-b"], Period::default(), index.log_size())?;
/// assert!(counts.peers["provider-b"][Bucket::Contradicted].0.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Counts {
    /// Always `derived_metric`.
    pub epistemic_type: EpistemicType,
    /// How many leaves the log had when it was read.
    pub log_size: u64,
    /// The period that the counts cover.
    pub period: Period,
    /// For each requested peer, the verdicts that this node asked for: `received` and `issued` together.
    pub peers: BTreeMap<String, Buckets>,
    /// The verdicts of `peers`, by peer and then by model. Verdicts that name no model are under `null`.
    pub by_model: BTreeMap<String, BTreeMap<String, Buckets>>,
    /// The verdicts of `peers` that a referee delivered.
    pub received: BTreeMap<String, Buckets>,
    /// The verdicts of `peers` for which this node was the referee.
    pub issued: BTreeMap<String, Buckets>,
    /// The verdicts that this node issued on another node's ask. They appear in none of the fields above.
    pub issued_for_others: BTreeMap<String, Buckets>,
    /// The verdicts that are not counted, in log order.
    pub not_counted: Vec<NotCounted>,
}

impl Counts {
    /// Mesh-LLM's name for the model of a verdict that names none.
    pub const NO_MODEL: &str = "null";

    /// Counts the verdicts on `peers` within `period`. It reads only those peers' index entries. `log_size` is copied
    /// to the result.
    pub fn read<I: Index>(
        index: &I,
        peers: impl IntoIterator<Item = impl Into<String>>,
        period: Period,
        log_size: u64,
    ) -> Result<Self, I::Error> {
        let peers: BTreeSet<String> = peers.into_iter().map(Into::into).collect();
        Self::of_entries(index, peers.iter().map(|peer| (&**peer, index.entries(peer))), period, log_size)
    }

    /// Like [`Counts::read`], for only these entries of each peer. The peers must be in ascending order.
    pub fn of_entries<'a, I: Index>(
        index: &I,
        peers: impl IntoIterator<Item = (&'a str, impl IntoIterator<Item = Result<Entry, I::Error>>)>,
        period: Period,
        log_size: u64,
    ) -> Result<Self, I::Error> {
        let mut counts = Self {
            epistemic_type: EpistemicType::DerivedMetric,
            log_size,
            period,
            peers: BTreeMap::new(),
            by_model: BTreeMap::new(),
            received: BTreeMap::new(),
            issued: BTreeMap::new(),
            issued_for_others: BTreeMap::new(),
            not_counted: Vec::new(),
        };
        let mut trust = TrustNow::new(index);
        let mut left_out = BTreeMap::new();
        for (peer, entries) in peers {
            counts.peers.insert(peer.into(), Buckets::default());
            for entry in entries {
                let entry = entry?;
                if !period.contains(entry.time) {
                    continue;
                }
                match entry.outcome {
                    Ok(bucket) if trust.holds(entry.referee_key)? => counts.add(peer, bucket, &entry),
                    outcome => {
                        let reason = outcome.err().unwrap_or(Exclusion::RefereeNotTrusted);
                        let Entry { position, verdict_id: verdict_capsule_id, referee, .. } = entry;
                        let first = NotCounted { position, verdict_capsule_id, referee, peers: Vec::new(), reason };
                        left_out.entry(position).or_insert(first).peers.push(peer.into());
                    }
                }
            }
        }
        counts.not_counted = left_out.into_values().collect();
        Ok(counts)
    }

    fn add(&mut self, peer: &str, bucket: Bucket, entry: &Entry) {
        let note = |map: &mut BTreeMap<String, Buckets>, name: &str| {
            map.entry(name.into()).or_default().0[bucket as usize].0.push(entry.verdict_id);
        };
        match entry.source {
            Source::IssuedForOthers => return note(&mut self.issued_for_others, peer),
            Source::Issued => note(&mut self.issued, peer),
            Source::Received => note(&mut self.received, peer),
        }
        note(&mut self.peers, peer);
        note(self.by_model.entry(peer.into()).or_default(), entry.model.as_deref().unwrap_or(Self::NO_MODEL));
    }
}

impl Period {
    /// Returns whether `time` is in the period. An unknown time is only in a period that has no bounds.
    pub fn contains(&self, time: Option<Timestamp>) -> bool {
        let from = self.from.is_none_or(|from| time.is_some_and(|time| time >= from.floor_minute()));
        from && self.to.is_none_or(|to| time.is_some_and(|time| time <= to))
    }
}

impl ops::Index<Bucket> for Buckets {
    type Output = Count;

    fn index(&self, bucket: Bucket) -> &Count {
        &self.0[bucket as usize]
    }
}

impl Serialize for Buckets {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Bucket::ALL.iter().zip(&self.0))
    }
}

/// A number of verdicts, with their ids.
#[derive(Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
struct ListedCount<'a> {
    count: usize,
    verdict_capsule_ids: &'a [Digest],
}

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        ListedCount { count: self.0.len(), verdict_capsule_ids: &self.0 }.serialize(serializer)
    }
}
