//! Works out what the rule must do after new verdicts.
//!
//! Verdicts that share a commit must have the same effect as if the rule had run after each of them. So the window
//! slides over the new verdicts one by one, and pools are applied in the order in which the rule fired.

use std::collections::{BTreeMap, BTreeSet};

use hindlog_wire::Timestamp;

use super::window::{Bounds, Window};
use crate::{Decided, Firing, Index, Rule, last_open_in};

/// The peers to apply the rule to, each with the log position of its first new verdict. For a peer with `None`, the
/// rule looks only at the log as it is now.
pub type Triggers = BTreeMap<String, Option<u64>>;

/// A peer for which the rule fires.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Due {
    /// The peer is to be blocked or, if it is blocked already, its contradictions are to be spent.
    Fires(Firings),
    /// The peer is the last open member of a pool, so the rule leaves it open and spends nothing.
    HeldBack {
        /// The peer's name.
        peer: String,
        /// The pool's name.
        pool: String,
    },
}

/// The firings for one peer in one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Firings {
    /// The peer's name.
    pub peer: String,
    /// The first firing, which is the one that a block cites.
    pub first: Firing,
    /// The further firings, merged into one. They only spend verdicts, because the peer is blocked by then.
    pub later: Option<Firing>,
    /// Whether the peer is blocked along with all the rest of a pool. The rule does not lengthen such a block.
    pub pool_is_closed: bool,
}

impl Due {
    /// Returns the peer's name.
    pub fn peer(&self) -> &str {
        match self {
            Self::Fires(Firings { peer, .. }) | Self::HeldBack { peer, .. } => peer,
        }
    }
}

impl Rule {
    /// Returns whether the rule fires for `peer`. The answer equals the `fires` field of [`Rule::assess`], and the cost
    /// depends on the rule's settings but not on the peer's history.
    pub fn fires<I: Index>(&self, index: &I, peer: &str, now: Timestamp) -> Result<bool, I::Error> {
        self.fires_since(index, peer, None, now)
    }

    /// Returns whether the rule fires for `peer` at any position from `from` on or, with `None`, at the log's end.
    pub fn fires_since<I: Index>(
        &self,
        index: &I,
        peer: &str,
        from: Option<u64>,
        now: Timestamp,
    ) -> Result<bool, I::Error> {
        if self.never_block.contains(peer) {
            return Ok(false);
        }
        let bounds = Bounds::new(self, &index.standing(peer)?, now);
        if self.of_last.is_some() {
            let from = from.unwrap_or(u64::MAX);
            let recent = self.read_recent(index, peer, &bounds, from)?;
            return Ok(!self.slide(&recent.trusted, &bounds, from).is_empty());
        }
        // No new verdict can push a contradiction out of a window in time, so only the log's end matters.
        let enough = self.read_enough(index, peer, &bounds)?;
        Ok(!self.slide(&enough.trusted, &bounds, u64::MAX).is_empty())
    }

    /// Returns those of `triggers` for which the rule fires, in the order in which it fires for them.
    pub fn due<I: Index>(&self, index: &I, triggers: &Triggers, now: Timestamp) -> Result<Vec<Due>, I::Error> {
        let mut met = Vec::new();
        for (peer, from) in triggers {
            if self.fires_since(index, peer, *from, now)? {
                met.push((peer, from.unwrap_or(u64::MAX)));
            }
        }
        if met.is_empty() {
            return Ok(Vec::new());
        }

        let pools = index.pools()?;
        let mut due = Vec::new();
        let mut fired = Vec::new();
        for (peer, from) in met {
            // The contradictions of a peer that is held back pile up unspent, so they are not read.
            if let Some(pool) = last_open_in(&pools, peer, |other| index.is_blocked(other, now))?
                && !index.is_blocked(peer, now)?
            {
                due.push(Due::HeldBack { peer: peer.clone(), pool: pool.name.clone() });
                continue;
            }
            let bounds = Bounds::new(self, &index.standing(peer)?, now);
            let recent = self.read_recent(index, peer, &bounds, from)?;
            let mut firings = self.slide(&recent.trusted, &bounds, from).into_iter();
            if let Some((position, first)) = firings.next() {
                let later = firings.map(|(_, firing)| firing).reduce(merge);
                fired.push((position, Firings { peer: peer.clone(), first, later, pool_is_closed: false }));
            }
        }

        fired.sort_by_key(|(position, firings)| (*position, firings.first.through));
        let mut blocked = BTreeSet::new();
        for (_, firings) in fired {
            let is_blocked = |other: &str| Ok(blocked.contains(other) || index.is_blocked(other, now)?);
            match last_open_in(&pools, &firings.peer, is_blocked)? {
                Some(pool) if !index.is_blocked(&firings.peer, now)? => {
                    due.push(Due::HeldBack { peer: firings.peer, pool: pool.name.clone() });
                }
                pool => {
                    blocked.insert(firings.peer.clone());
                    due.push(Due::Fires(Firings { pool_is_closed: pool.is_some(), ..firings }));
                }
            }
        }
        Ok(due)
    }

    /// Returns each firing, with its position, when the rule is applied at `from` and after each later verdict.
    fn slide(&self, verdicts: &[Decided], bounds: &Bounds, from: u64) -> Vec<(u64, Firing)> {
        let (earlier, later) = verdicts.split_at(verdicts.partition_point(|verdict| verdict.position <= from));
        let mut window = Window::new(self);
        for verdict in earlier {
            window.add(verdict, bounds);
        }
        let mut firings = Vec::from_iter(window.fire().map(|firing| (from, firing)));
        for verdict in later {
            window.add(verdict, bounds);
            firings.extend(window.fire().map(|firing| (verdict.position, firing)));
        }
        firings
    }
}

fn merge(mut earlier: Firing, later: Firing) -> Firing {
    earlier.verdicts.extend(later.verdicts);
    Firing { through: later.through, ..earlier }
}
