//! Applies the stop-routing rule to one peer, and explains each contradiction that does not count.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;

use hindlog_wire::{Digest, Timestamp};
use serde::Serialize;

use super::reading::Recent;
use super::window::{Bounds, Window};
use crate::{BlockEnd, Index, Minutes, Rule, SetAside, Standing, minutes};

/// Whether the rule fires for a peer, and why. `Display` gives the explanation in one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Assessment {
    /// The name of the peer that was assessed.
    pub peer: String,
    /// Whether the rule fires. A pool can still hold the block back.
    pub fires: bool,
    /// Whether the operator has exempted the peer.
    pub exempt: bool,
    /// The number of contradictions that the rule requires.
    pub after: NonZeroU32,
    /// How many verdicts back the rule looks, if it has such a limit. Earlier contradictions are not listed.
    pub of_last: Option<NonZeroU32>,
    /// How far back in time the rule looks.
    #[serde(flatten, with = "minutes::window")]
    pub window: Minutes,
    /// The most contradictions that count from one referee key.
    pub per_referee: u32,
    /// Contradictions up to this log position were spent by an earlier firing, and were not read. Zero if the rule
    /// never fired for this peer.
    pub spent_through: u64,
    /// How the peer's last block ended, if one has. No verdict on work from before that counts.
    pub block_ended: Option<BlockEnd>,
    /// The contradictions that count toward the threshold, in log order.
    pub counted: Vec<Digest>,
    /// The verdict ids of the contradictions that do not count, grouped by reason.
    pub set_aside: BTreeMap<SetAside, Vec<Digest>>,
    /// The contradictions whose time is earlier than that of the previous one in the log. The node's clock stepped back
    /// there, so the window may include or exclude the wrong verdicts.
    pub clock_stepped_back: Vec<Digest>,
}

impl Rule {
    /// Applies the rule to `peer`, and explains the result.
    pub fn assess<I: Index>(&self, index: &I, peer: &str, now: Timestamp) -> Result<Assessment, I::Error> {
        let standing = index.standing(peer)?;
        let bounds = Bounds::new(self, &standing, now);
        let recent = self.read_recent(index, peer, &bounds, u64::MAX)?;
        self.explain(index, peer, &standing, recent, now)
    }

    /// Like [`Rule::assess`], over the verdicts that the log held at the past time `then`, when the peer had the
    /// routing state `standing`. Referees are trusted as they are today.
    pub fn assess_past<I: Index>(
        &self,
        index: &I,
        peer: &str,
        standing: &Standing,
        then: Timestamp,
    ) -> Result<Assessment, I::Error> {
        let recent = self.read_past(index, peer, &Bounds::new(self, standing, then), then)?;
        self.explain(index, peer, standing, recent, then)
    }

    fn explain<I: Index>(
        &self,
        index: &I,
        peer: &str,
        standing: &Standing,
        recent: Recent,
        now: Timestamp,
    ) -> Result<Assessment, I::Error> {
        let bounds = Bounds::new(self, standing, now);
        let mut window = Window::new(self);
        let mut set_aside = BTreeMap::<_, Vec<_>>::new();
        let mut clock_stepped_back = Vec::new();
        let mut previous_time = None;
        for verdict in &recent.trusted {
            let reason = window.add(verdict, &bounds);
            let Some(id) = verdict.contradiction else { continue };
            if let Some(reason) = reason {
                set_aside.entry(reason).or_default().push(id);
            }
            if verdict.time.is_some() && verdict.time < previous_time {
                clock_stepped_back.push(id);
            }
            previous_time = verdict.time.or(previous_time);
        }

        let mut backlog = Vec::new();
        for verdict in index.backlog(peer, bounds.floor()) {
            let verdict = verdict?;
            if bounds.sets_aside(&verdict) == Some(SetAside::BeforeBlockEnded) {
                backlog.extend(verdict.contradiction);
            }
        }
        backlog.reverse();
        let untrusted = recent.untrusted.iter().filter_map(|verdict| verdict.contradiction).collect();
        let (counted, over_cap) = window.split();
        let others = [
            (SetAside::BeforeBlockEnded, backlog),
            (SetAside::RefereeNotTrusted, untrusted),
            (SetAside::OverCap, over_cap),
        ];
        for (reason, ids) in others.into_iter().filter(|(_, ids)| !ids.is_empty()) {
            set_aside.entry(reason).or_default().extend(ids);
        }

        let exempt = self.never_block.contains(peer);
        Ok(Assessment {
            peer: peer.into(),
            fires: !exempt && window.is_met(),
            exempt,
            after: self.after,
            of_last: self.of_last,
            window: self.window,
            per_referee: self.cap(),
            spent_through: standing.spent_through,
            block_ended: bounds.block_ended,
            counted,
            set_aside,
            clock_stepped_back,
        })
    }
}

impl fmt::Display for Assessment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { after, window, per_referee, .. } = self;
        let verdict = if self.fires {
            "fires"
        } else if self.exempt {
            "does not fire, as the peer is exempt"
        } else {
            "does not fire"
        };
        let count = if self.counted.len() == 1 { "contradiction counts" } else { "contradictions count" };
        write!(f, "{verdict}: {} {count}, and it takes {after}", self.counted.len())?;
        if let Some(last) = self.of_last {
            write!(f, " among the last {last} verdicts")?;
        }
        for (reason, verdicts) in &self.set_aside {
            write!(f, "; {} ", verdicts.len())?;
            match reason {
                SetAside::RefereeNotTrusted => f.write_str("from a referee that was removed"),
                SetAside::NoTime => f.write_str("with no readable time"),
                SetAside::InTheFuture => f.write_str("timed in the future"),
                SetAside::BeforeWindow => write!(f, "older than the window of {window}"),
                SetAside::BeforeBlockEnded => f.write_str("on work from before its last block ended"),
                SetAside::OverCap => write!(f, "over the cap of {per_referee} per referee"),
            }?;
        }
        match self.block_ended {
            Some(BlockEnd::Undone(position)) => write!(f, "; only work since the undo at position {position} counts")?,
            Some(BlockEnd::Lapsed(time)) => write!(f, "; only work since its block lapsed at {time} counts")?,
            None if self.spent_through > 0 => write!(f, "; those through position {} are spent", self.spent_through)?,
            None => {}
        }
        if !self.clock_stepped_back.is_empty() {
            f.write_str("; the clock stepped back between two of them")?;
        }
        Ok(())
    }
}
