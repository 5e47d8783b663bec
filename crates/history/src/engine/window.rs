//! The sliding window over one peer's verdicts. This is the only code that decides whether the rule fires.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroU32;

use hindlog_wire::{Digest, PublicKey, Timestamp, tokens};
use serde::{Deserialize, Serialize};

use crate::{BlockEnd, Decided, Minutes, Rule, Standing, minutes};

tokens! {
    /// Why an unspent contradiction does not count toward the threshold.
    SetAside {
        RefereeNotTrusted = "referee_not_trusted",
        NoTime = "no_time",
        InTheFuture = "in_the_future",
        BeforeWindow = "before_window",
        BeforeBlockEnded = "before_block_ended",
        OverCap = "over_cap",
    }
}

/// The settings and verdicts that made the rule fire.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Firing {
    /// The rule's threshold when it fired.
    pub after: NonZeroU32,
    /// The rule's window in verdicts when it fired, if it had one.
    pub of_last: Option<NonZeroU32>,
    /// The rule's window in time when it fired.
    #[serde(flatten, with = "minutes::window")]
    pub window: Minutes,
    /// The ids of the contradictions that the firing rests on. There can be more than the threshold.
    pub verdicts: Vec<Digest>,
    /// All of the peer's contradictions up to this log position are spent, whether or not they are in `verdicts`. None
    /// of them can then block the peer again after an unblock. `None` in Mesh-LLM's records.
    pub through: Option<u64>,
}

/// Which of a peer's verdicts are recent enough for the rule, at one instant.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    now: Timestamp,
    window_start: Timestamp,
    spent_through: u64,
    pub block_ended: Option<BlockEnd>,
}

impl Bounds {
    pub fn new(rule: &Rule, standing: &Standing, now: Timestamp) -> Self {
        let window_start = rule.window.before(now);
        Self { now, window_start, spent_through: standing.spent_through, block_ended: standing.last_end(now) }
    }

    /// Returns the position at or before which no verdict counts.
    pub fn floor(&self) -> u64 {
        match self.block_ended {
            Some(BlockEnd::Undone(position)) => self.spent_through.max(position),
            _ => self.spent_through,
        }
    }

    /// Returns the time before which no verdict counts.
    pub fn earliest(&self) -> Timestamp {
        match self.block_ended {
            Some(BlockEnd::Lapsed(time)) => self.window_start.max(time),
            _ => self.window_start,
        }
    }

    /// Returns why `verdict` is out of bounds, if it is.
    pub fn sets_aside(&self, verdict: &Decided) -> Option<SetAside> {
        match verdict.time {
            None => Some(SetAside::NoTime),
            Some(time) if time > self.now => Some(SetAside::InTheFuture),
            Some(time) if time < self.window_start => Some(SetAside::BeforeWindow),
            Some(_) if self.block_ended.is_some_and(|end| end.follows(verdict.work)) => {
                Some(SetAside::BeforeBlockEnded)
            }
            Some(_) => None,
        }
    }
}

impl Rule {
    /// Returns whether `verdict` takes no place in the window. A plain count takes every verdict, as Mesh-LLM's does.
    pub(super) fn passes_over(&self, verdict: &Decided) -> bool {
        verdict.is_repeat && self.of_last.is_some()
    }
}

/// The contradictions among a peer's latest verdicts. Adding a verdict takes constant time on average.
#[derive(Clone, Debug)]
pub(super) struct Window<'a> {
    rule: &'a Rule,
    /// The number of verdicts that were added.
    added: u64,
    /// The contradictions that are in the window, oldest first, each with the value of `added` when it came.
    contradictions: VecDeque<(u64, Decided)>,
    /// The number of `contradictions` from each referee.
    by_referee: BTreeMap<PublicKey, u32>,
    /// The number of `contradictions` that are within their referee's cap.
    counted: u32,
    /// The position of the last contradiction that was added, whether or not it counted.
    through: u64,
}

impl<'a> Window<'a> {
    pub fn new(rule: &'a Rule) -> Self {
        Self { rule, added: 0, contradictions: VecDeque::new(), by_referee: BTreeMap::new(), counted: 0, through: 0 }
    }

    /// Adds the peer's next verdict, whose referee must be trusted, and drops the contradictions that have left the
    /// window. If the verdict is a contradiction that is out of bounds, returns why.
    pub fn add(&mut self, verdict: &Decided, bounds: &Bounds) -> Option<SetAside> {
        if self.rule.passes_over(verdict) {
            return None;
        }
        self.added += 1;
        while let Some((number, oldest)) = self.contradictions.front().copied() {
            let has_slid_out = self.rule.of_last.is_some_and(|last| self.added - number >= u64::from(last.get()));
            if !has_slid_out && bounds.sets_aside(&oldest).is_none() {
                break;
            }
            self.contradictions.pop_front();
            let from_referee = self.by_referee.entry(oldest.referee_key).or_insert(1);
            self.counted -= u32::from(*from_referee <= self.rule.cap_for(&oldest));
            *from_referee -= 1;
        }
        verdict.contradiction?;
        self.through = verdict.position;
        let reason = bounds.sets_aside(verdict);
        if reason.is_none() {
            self.contradictions.push_back((self.added, *verdict));
            let from_referee = self.by_referee.entry(verdict.referee_key).or_insert(0);
            *from_referee += 1;
            self.counted += u32::from(*from_referee <= self.rule.cap_for(verdict));
        }
        reason
    }

    /// Returns whether the contradictions in the window reach the rule's threshold.
    pub fn is_met(&self) -> bool {
        self.counted >= self.rule.after.get()
    }

    /// Returns the ids of the contradictions that count, and of those that are over their referee's cap.
    pub fn split(&self) -> (Vec<Digest>, Vec<Digest>) {
        let mut by_referee = BTreeMap::new();
        let mut counted = Vec::new();
        let mut over_cap = Vec::new();
        for (_, verdict) in &self.contradictions {
            let from_referee = by_referee.entry(verdict.referee_key).or_insert(0);
            *from_referee += 1;
            let list = if *from_referee <= self.rule.cap_for(verdict) { &mut counted } else { &mut over_cap };
            list.extend(verdict.contradiction);
        }
        (counted, over_cap)
    }

    /// If the threshold is met, spends the contradictions in the window and returns the firing.
    pub fn fire(&mut self) -> Option<Firing> {
        if !self.is_met() {
            return None;
        }
        let Rule { after, of_last, window, .. } = *self.rule;
        let (mut verdicts, _) = self.split();
        // Mesh-LLM's rule cites every contradiction that counts. "N of the last M" cites the newest N.
        if of_last.is_some() {
            verdicts.drain(..verdicts.len().saturating_sub(after.get() as usize));
        }
        let through = Some(self.through);
        *self = Self::new(self.rule);
        Some(Firing { after, of_last, window, verdicts, through })
    }
}
