//! The operation behind `counts`: the verdicts on each peer, and what came of this node's requests for evidence.

use std::collections::BTreeMap;

use hindlog_history::{Counts, Period};
use hindlog_wire::{Digest, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::BriefCounts;
use crate::{Invalid, Moment, Name, Node, Result};

/// What to count.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CountsRequest {
    /// Only this peer.
    pub peer: Option<Name>,
    /// Only verdicts that were issued or received at this time or later.
    #[serde(alias = "since")]
    pub from: Option<Moment>,
    /// Only verdicts at this time or earlier.
    #[serde(alias = "until")]
    pub to: Option<Moment>,
    /// Give the numbers alone, without the id of every verdict and request.
    pub no_ids: bool,
}

/// The counts of verdicts and, apart from them, of requests for evidence.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CountsReply {
    /// The verdicts.
    #[serde(flatten)]
    pub verdicts: VerdictCounts,
    /// The requests, by the peer that was asked and by their outcome.
    pub requests: BTreeMap<String, BTreeMap<&'static str, RequestCount>>,
}

/// The counts of verdicts, with or without their ids.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum VerdictCounts {
    /// With the ids.
    Full(Counts),
    /// Without the ids.
    Brief(BriefCounts),
}

/// The requests to one peer that had one outcome.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RequestCount {
    /// Their number.
    pub count: usize,
    /// The ids of their records, unless the numbers alone were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record_ids: Option<Vec<Digest>>,
}

impl CountsRequest {
    pub(crate) fn period(&self, now: Timestamp) -> Result<Period> {
        let [from, to] = [self.from, self.to].map(|end| end.map(|end| end.looking_back(now)));
        if from.zip(to).is_some_and(|(from, to)| from > to) {
            return Err(Invalid::EmptyPeriod.into());
        }
        Ok(Period { from, to })
    }
}

impl VerdictCounts {
    pub(crate) fn new(counts: Counts, no_ids: bool) -> Self {
        if no_ids { Self::Brief(BriefCounts::from(&counts)) } else { Self::Full(counts) }
    }
}

impl Node {
    /// Returns [`Node::counts`] and [`Node::request_counts`] for one period.
    pub fn count(&self, request: &CountsRequest) -> Result<CountsReply> {
        let period = request.period(self.now())?;
        let peer = request.peer.as_ref();
        let verdicts = if request.no_ids && period == Period::default() {
            VerdictCounts::Brief(self.read(|log| self.brief_counts(log, &self.peers_to_count(log, peer)?))?)
        } else {
            VerdictCounts::new(self.counts(peer, period)?, request.no_ids)
        };
        let count = |ids: Vec<Digest>| RequestCount { count: ids.len(), record_ids: (!request.no_ids).then_some(ids) };
        let mut requests = BTreeMap::new();
        for (peer, outcomes) in self.request_counts(request.peer.as_deref(), period)? {
            requests.insert(peer, outcomes.into_iter().map(|(outcome, ids)| (outcome, count(ids))).collect());
        }
        Ok(CountsReply { verdicts, requests })
    }
}
