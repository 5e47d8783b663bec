//! Numbers of verdicts without their ids, which an index can keep up to date.

use std::ops;

use hindlog_wire::tokens;
use serde::{Deserialize, Serialize};

use crate::{Bucket, Entry, Source};

tokens! {
    /// Where a verdict on a peer is listed: in one of the four buckets, or apart from them.
    Heading {
        Corroborated = "corroborated",
        Contradicted = "contradicted",
        Inconclusive = "inconclusive",
        NotComparable = "not_comparable",
        /// This node issued the verdict on another node's ask.
        IssuedForOthers = "issued_for_others",
        /// The verdict has an [`Exclusion`](crate::Exclusion).
        NotCounted = "not_counted",
    }
}

impl Heading {
    /// Returns the heading of an entry for as long as its referee is trusted.
    pub fn of(entry: &Entry) -> Self {
        match (entry.outcome, entry.source) {
            (Err(_), _) => Self::NotCounted,
            (Ok(_), Source::IssuedForOthers) => Self::IssuedForOthers,
            (Ok(bucket), _) => bucket.into(),
        }
    }

    /// Returns the heading under which these verdicts are listed today.
    #[must_use]
    pub fn under_trust(self, is_referee_trusted: bool) -> Self {
        if is_referee_trusted { self } else { Self::NotCounted }
    }
}

impl From<Bucket> for Heading {
    fn from(bucket: Bucket) -> Self {
        match bucket {
            Bucket::Corroborated => Self::Corroborated,
            Bucket::Contradicted => Self::Contradicted,
            Bucket::Inconclusive => Self::Inconclusive,
            Bucket::NotComparable => Self::NotComparable,
        }
    }
}

/// A number of verdicts for each [`Heading`]. The numbers are never combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally([u64; Heading::ALL.len()]);

impl Tally {
    /// Adds one referee's verdicts.
    pub fn add(&mut self, of_referee: &Self, is_referee_trusted: bool) {
        for &heading in Heading::ALL {
            let number = &mut self[heading.under_trust(is_referee_trusted)];
            *number = number.saturating_add(of_referee[heading]);
        }
    }

    /// Whether there is no verdict under any heading.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl ops::Index<Heading> for Tally {
    type Output = u64;

    fn index(&self, heading: Heading) -> &u64 {
        &self.0[heading as usize]
    }
}

impl ops::IndexMut<Heading> for Tally {
    fn index_mut(&mut self, heading: Heading) -> &mut u64 {
        &mut self.0[heading as usize]
    }
}
