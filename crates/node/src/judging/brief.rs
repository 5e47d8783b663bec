//! Counts without the ids behind them.

use std::collections::BTreeMap;

use hindlog_evidence_layer::EpistemicType;
use hindlog_history::{Bucket, Buckets, Counts, Exclusion, NotCounted, Period, Source};
use schemars::JsonSchema;
use serde::Serialize;

/// A number of verdicts or of requests. It is an object, so that `count` is where it is in a full count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct BriefCount {
    /// The number.
    pub count: usize,
}

/// The four counts of each peer, or of each model.
pub type BriefBuckets = BTreeMap<String, BTreeMap<Bucket, BriefCount>>;

/// [`Counts`] without verdict ids. Its size depends on the numbers of peers and models, and not on that of verdicts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct BriefCounts {
    /// As in [`Counts::epistemic_type`].
    pub epistemic_type: EpistemicType,
    /// As in [`Counts::log_size`].
    pub log_size: u64,
    /// As in [`Counts::period`].
    pub period: Period,
    /// As in [`Counts::peers`].
    pub peers: BriefBuckets,
    /// As in [`Counts::by_model`].
    pub by_model: BTreeMap<String, BriefBuckets>,
    /// As in [`Counts::received`].
    pub received: BriefBuckets,
    /// As in [`Counts::issued`].
    pub issued: BriefBuckets,
    /// As in [`Counts::issued_for_others`].
    pub issued_for_others: BriefBuckets,
    /// The number of verdicts that are left out for each reason.
    pub not_counted: BTreeMap<Exclusion, BriefCount>,
    /// Those verdicts, as in [`Counts::not_counted`]. They are not serialized.
    #[serde(skip)]
    pub left_out: Vec<NotCounted>,
}

impl BriefCounts {
    /// Counts this many more verdicts on a peer.
    pub(super) fn add(&mut self, peer: &str, source: Source, model: Option<&str>, bucket: Bucket, number: usize) {
        let note = |map: &mut BriefBuckets, name: &str| {
            let buckets = map.entry(name.into()).or_insert_with(|| numbers(&Buckets::default()));
            buckets.entry(bucket).or_default().count += number;
        };
        match source {
            Source::IssuedForOthers => return note(&mut self.issued_for_others, peer),
            Source::Issued => note(&mut self.issued, peer),
            Source::Received => note(&mut self.received, peer),
        }
        note(&mut self.peers, peer);
        note(self.by_model.entry(peer.into()).or_default(), model.unwrap_or(Counts::NO_MODEL));
    }
}

impl From<&Counts> for BriefCounts {
    fn from(counts: &Counts) -> Self {
        let mut not_counted = BTreeMap::<_, BriefCount>::new();
        for verdict in &counts.not_counted {
            not_counted.entry(verdict.reason).or_default().count += 1;
        }
        Self {
            epistemic_type: counts.epistemic_type,
            log_size: counts.log_size,
            period: counts.period,
            peers: brief(&counts.peers),
            by_model: counts.by_model.iter().map(|(peer, models)| (peer.clone(), brief(models))).collect(),
            received: brief(&counts.received),
            issued: brief(&counts.issued),
            issued_for_others: brief(&counts.issued_for_others),
            not_counted,
            left_out: counts.not_counted.clone(),
        }
    }
}

fn brief(full: &BTreeMap<String, Buckets>) -> BriefBuckets {
    full.iter().map(|(name, buckets)| (name.clone(), numbers(buckets))).collect()
}

fn numbers(buckets: &Buckets) -> BTreeMap<Bucket, BriefCount> {
    Bucket::ALL.iter().map(|bucket| (*bucket, BriefCount { count: buckets[*bucket].0.len() })).collect()
}
