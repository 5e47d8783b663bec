//! Applies the stop-routing rule to one peer, and explains each contradiction that does not count.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::num::NonZeroU32;

use hindlog_wire::{Digest, Timestamp, tokens};
use serde::{Deserialize, Serialize};

use crate::gates::TrustNow;
use crate::rule::add_days;
use crate::{Entry, Index, Rule};

tokens! {
    /// Why an unspent contradiction does not count toward the threshold.
    SetAside {
        RefereeNotTrusted = "referee_not_trusted",
        NoTime = "no_time",
        InTheFuture = "in_the_future",
        BeforeWindow = "before_window",
        OverCap = "over_cap",
    }
}

/// Whether the rule fires for a peer, and why. `Display` gives the explanation in one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Assessment {
    /// The name of the peer that was assessed.
    pub peer: String,
    /// Whether the rule fires.
    pub fires: bool,
    /// Whether the operator has exempted the peer.
    pub exempt: bool,
    /// The number of contradictions that the rule requires.
    pub after: NonZeroU32,
    /// How many days back the rule looks.
    pub window_days: NonZeroU32,
    /// The most contradictions that count from one referee key.
    pub per_referee: u32,
    /// Contradictions up to this log position were spent by an earlier firing, and were not read. Zero if the rule
    /// never fired for this peer.
    pub spent_through: u64,
    /// The contradictions that count toward the threshold, in log order.
    pub counted: Vec<Digest>,
    /// The verdict ids of the contradictions that do not count, grouped by reason.
    pub set_aside: BTreeMap<SetAside, Vec<Digest>>,
    /// The contradictions whose time is earlier than that of the previous one in the log. The node's clock stepped back
    /// there, so the window may include or exclude the wrong verdicts.
    pub clock_stepped_back: Vec<Digest>,
    #[serde(skip)]
    last_position: u64,
}

/// The settings and verdicts that made the rule fire.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Firing {
    /// The rule's threshold when it fired.
    pub after: NonZeroU32,
    /// The rule's window, in days, when it fired.
    pub window_days: NonZeroU32,
    /// The verdict id of every contradiction that counted. There can be more than the threshold.
    pub verdicts: Vec<Digest>,
    /// All of the peer's contradictions up to this log position are spent, whether or not they are in `verdicts`. None
    /// of them can then block the peer again after an unblock. `None` in Mesh-LLM's records.
    pub through: Option<u64>,
}

impl Rule {
    /// Applies the rule to `peer`, and explains the result. Reads all of the peer's contradictions since the rule last
    /// fired for that peer.
    pub fn assess<I: Index>(&self, index: &I, peer: &str, now: Timestamp) -> Result<Assessment, I::Error> {
        let spent_through = index.spent_through(peer)?;
        self.assess_entries(index, peer, now, spent_through, index.contradictions(peer, spent_through))
    }

    /// Returns whether the rule fires for `peer`. The answer equals the `fires` field of [`Rule::assess`].
    ///
    /// This asks [`Index::earliest_contradictions`] for at most the threshold's number of entries per referee, however
    /// many contradictions are over the cap or before the window. It is cheap enough to call after every verdict.
    pub fn fires<I: Index>(&self, index: &I, peer: &str, now: Timestamp) -> Result<bool, I::Error> {
        let spent_through = index.spent_through(peer)?;
        // A referee's entries beyond the cap do not count, and those beyond the threshold cannot change the answer.
        // Taking the earliest ones means that an entry timed in the future never displaces one that counts.
        let per_referee = self.cap().min(self.after.get()) as usize;
        let entries = index.earliest_contradictions(peer, spent_through, self.window_start(now), per_referee)?;
        Ok(self.assess_entries(index, peer, now, spent_through, entries.into_iter().map(Ok))?.fires)
    }

    /// Returns the earliest time that is inside the window at `now`.
    fn window_start(&self, now: Timestamp) -> Timestamp {
        add_days(now, -i64::from(self.window_days.get()))
    }

    /// Decides which of `entries` count and whether the rule fires. The order of the entries affects which verdicts
    /// are listed as counted, but not how many.
    fn assess_entries<I: Index>(
        &self,
        index: &I,
        peer: &str,
        now: Timestamp,
        spent_through: u64,
        entries: impl Iterator<Item = Result<Entry, I::Error>>,
    ) -> Result<Assessment, I::Error> {
        let mut assessment = Assessment {
            peer: peer.into(),
            fires: false,
            exempt: self.never_block.contains(peer),
            after: self.after,
            window_days: self.window_days,
            per_referee: self.cap(),
            spent_through,
            counted: Vec::new(),
            set_aside: BTreeMap::new(),
            clock_stepped_back: Vec::new(),
            last_position: 0,
        };
        let window_start = self.window_start(now);
        let mut trust = TrustNow::new(index);
        let mut counted_by_referee = HashMap::new();
        let mut previous_time = None;
        for entry in entries {
            let entry = entry?;
            let from_referee = counted_by_referee.entry(entry.referee_key).or_insert(0);
            let reason = match entry.time {
                _ if !trust.holds(entry.referee_key)? => Some(SetAside::RefereeNotTrusted),
                None => Some(SetAside::NoTime),
                Some(time) if time > now => Some(SetAside::InTheFuture),
                Some(time) if time < window_start => Some(SetAside::BeforeWindow),
                Some(_) if *from_referee == self.cap() => Some(SetAside::OverCap),
                Some(_) => None,
            };
            if let Some(reason) = reason {
                assessment.set_aside.entry(reason).or_default().push(entry.verdict_id);
            } else {
                *from_referee += 1;
                assessment.counted.push(entry.verdict_id);
            }
            if entry.time.is_some() && entry.time < previous_time {
                assessment.clock_stepped_back.push(entry.verdict_id);
            }
            previous_time = entry.time.or(previous_time);
            assessment.last_position = entry.position;
        }
        assessment.fires = !assessment.exempt && assessment.counted.len() as u64 >= u64::from(self.after.get());
        Ok(assessment)
    }
}

impl Assessment {
    /// Returns the grounds for blocking, or `None` if the rule does not fire.
    pub fn into_firing(self) -> Option<Firing> {
        let Self { fires, after, window_days, counted: verdicts, last_position, .. } = self;
        if !fires {
            return None;
        }
        Some(Firing { after, window_days, verdicts, through: Some(last_position) })
    }
}

impl fmt::Display for Assessment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { after, window_days, per_referee, .. } = self;
        let verdict = if self.fires {
            "fires"
        } else if self.exempt {
            "does not fire, as the peer is exempt"
        } else {
            "does not fire"
        };
        write!(f, "{verdict}: {} contradiction(s) count, and it takes {after}", self.counted.len())?;
        for (reason, verdicts) in &self.set_aside {
            write!(f, "; {} ", verdicts.len())?;
            match reason {
                SetAside::RefereeNotTrusted => f.write_str("from a referee that was removed"),
                SetAside::NoTime => f.write_str("with no readable time"),
                SetAside::InTheFuture => f.write_str("timed in the future"),
                SetAside::BeforeWindow => write!(f, "older than the window of {window_days} day(s)"),
                SetAside::OverCap => write!(f, "over the cap of {per_referee} per referee"),
            }?;
        }
        if self.spent_through > 0 {
            write!(f, "; those through position {} are spent", self.spent_through)?;
        }
        if !self.clock_stepped_back.is_empty() {
            f.write_str("; the clock stepped back between two of them")?;
        }
        Ok(())
    }
}
