//! The four counts. They stay in their own units, and each opens down to its verdicts.

use std::collections::{BTreeMap, BTreeSet};
use std::ops;

use hindlog_evidence_layer::EpistemicType;
use hindlog_wire::{Digest, Timestamp};
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::gates::TrustNow;
use crate::{Bucket, Entry, Exclusion, Index, Source};

/// Mesh-LLM's name for the model of a verdict that names none.
const NO_MODEL: &str = "null";

/// A range of the times at which verdicts were issued or received. Both ends are inside.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Period {
    /// The start. Verdicts are timed to the minute, so the whole of this minute is inside.
    pub from: Option<Timestamp>,
    /// The end.
    pub to: Option<Timestamp>,
}

/// The verdicts in one bucket, in log order. It serializes as `{count, verdict_capsule_ids}`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Count(pub Vec<Digest>);

/// All four buckets, indexed by [`Bucket`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Buckets([Count; 4]);

/// A verdict that was left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NotCounted {
    /// Where the node's record of it is.
    pub position: u64,
    /// Its id.
    pub verdict_capsule_id: Digest,
    /// The referee's name.
    pub referee: String,
    /// Those of the peers read that it is about.
    pub peers: Vec<String>,
    /// Why.
    pub reason: Exclusion,
}

/// What referees said of some peers. A count is not a rate, and includes verdicts that the rule has spent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Always `derived_metric`.
    pub epistemic_type: EpistemicType,
    /// How many leaves the log had when it was read.
    pub log_size: u64,
    /// The times that were read.
    pub period: Period,
    /// For each peer read, the verdicts that this node asked for: `received` and `issued` together.
    pub peers: BTreeMap<String, Buckets>,
    /// The same verdicts by peer and model. Those that name no model are under `null`.
    pub by_model: BTreeMap<String, BTreeMap<String, Buckets>>,
    /// Those of them that a referee delivered.
    pub received: BTreeMap<String, Buckets>,
    /// Those of them that this node judged itself.
    pub issued: BTreeMap<String, Buckets>,
    /// Verdicts that this node issued on someone else's ask. They are in none of the above.
    pub issued_for_others: BTreeMap<String, Buckets>,
    /// In log order.
    pub not_counted: Vec<NotCounted>,
}

impl Counts {
    /// Reads the entries of `peers`, and no others.
    pub fn read<I: Index>(
        index: &I,
        peers: impl IntoIterator<Item = impl Into<String>>,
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
        let (mut trust, mut left_out) = (TrustNow::new(index), BTreeMap::new());
        for peer in peers.into_iter().map(Into::into).collect::<BTreeSet<String>>() {
            counts.peers.insert(peer.clone(), Buckets::default());
            for entry in index.entries(&peer) {
                let entry = entry?;
                match entry.outcome {
                    _ if !period.contains(entry.time) => {}
                    Ok(bucket) if trust.holds(entry.referee_key)? => counts.add(&peer, bucket, &entry),
                    outcome => {
                        let reason = outcome.err().unwrap_or(Exclusion::RefereeNotTrusted);
                        let Entry { position, verdict_id: verdict_capsule_id, referee, .. } = entry;
                        let first = NotCounted { position, verdict_capsule_id, referee, peers: Vec::new(), reason };
                        left_out.entry(position).or_insert(first).peers.push(peer.clone());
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
        note(self.by_model.entry(peer.into()).or_default(), entry.model.as_deref().unwrap_or(NO_MODEL));
    }
}

impl Period {
    /// Whether `time` lies in it. An unknown time lies only in a period with no bounds.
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

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut count = serializer.serialize_struct("Count", 2)?;
        count.serialize_field("count", &self.0.len())?;
        count.serialize_field("verdict_capsule_ids", &self.0)?;
        count.end()
    }
}
