//! Runs a rule over past verdicts, and changes nothing.

use std::collections::HashMap;
use std::convert::Infallible;

use hindlog_wire::{Digest, Timestamp};
use serde::Serialize;

use super::window::{Bounds, Window};
use crate::{Block, Change, Decided, Pool, Rule, SealedChoice, Standing, last_open_in};

/// A replay of one rule. Give it verdicts and other people's routing changes in log order.
#[derive(Clone, Debug)]
pub struct Replay<'a> {
    rule: &'a Rule,
    pools: &'a [Pool],
    peers: HashMap<String, PeerState<'a>>,
    result: Replayed,
}

#[derive(Clone, Debug)]
struct PeerState<'a> {
    window: Window<'a>,
    standing: Standing,
    /// The index in [`Replayed::blocks`] of the rule's latest block, until someone else changes the peer's routing.
    block: Option<usize>,
    /// Whether the rule was held back at the peer's previous verdict.
    is_held_back: bool,
}

/// What a rule would have done.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Replayed {
    /// The number of verdicts that were replayed. A verdict on two peers counts twice.
    pub verdicts: u64,
    /// The rule's blocks, in order.
    pub blocks: Vec<ReplayedBlock>,
    /// Each time that the rule began to hold back, in order.
    pub held_back: Vec<ReplayedHold>,
}

/// A block that a rule would have made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ReplayedBlock {
    /// The peer's name.
    pub peer: String,
    /// When the verdict that fired the rule was sealed.
    pub since: Timestamp,
    /// The log position of that verdict.
    pub position: u64,
    /// When the block would have lapsed, after any lengthening by the rule.
    pub until: Option<Timestamp>,
    /// When an undo in the log would have ended the block.
    pub undone: Option<Timestamp>,
    /// The contradictions that the block would have cited.
    pub verdict_capsule_ids: Vec<Digest>,
}

/// A firing that a pool would have held back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ReplayedHold {
    /// The peer's name.
    pub peer: String,
    /// The pool whose last open member the peer was.
    pub pool: String,
    /// When the verdict that fired the rule was sealed.
    pub since: Timestamp,
}

impl<'a> Replay<'a> {
    /// Starts with no verdicts and no blocks.
    pub fn new(rule: &'a Rule, pools: &'a [Pool]) -> Self {
        Self { rule, pools, peers: HashMap::new(), result: Replayed::default() }
    }

    /// Applies the rule after the next verdict, at the time it was sealed. Leave out the verdicts of untrusted referees.
    pub fn verdict(&mut self, peer: &str, verdict: &Decided) {
        let Some(now) = verdict.sealed else { return };
        self.result.verdicts += 1;
        let rule = self.rule;
        let Some(state) = self.state(peer) else { return };
        if state.standing.is_backlog(verdict.work, now) {
            return;
        }
        state.window.add(verdict, &Bounds::new(rule, &state.standing, now));
        if state.window.is_met() && !rule.never_block.contains(peer) {
            self.fire(peer, verdict.position, now);
        } else {
            state.is_held_back = false;
        }
    }

    /// Applies a routing record that was sealed at `position` and `time`. The firings of the log's own rule are
    /// ignored, because the replayed rule takes its place.
    pub fn choice(&mut self, peer: &str, position: u64, time: Timestamp, choice: &SealedChoice) {
        let Some(state) = self.state(peer) else { return };
        let is_undo = choice.change == Some(Change::Unblock);
        let ends_sooner = |(current, _): (Block, u64)| !Block { until: choice.until }.outlasts(current);
        let changes_nothing = match state.standing.is_blocked(time) {
            true => !is_undo && state.standing.block.is_some_and(ends_sooner),
            false => is_undo,
        };
        if choice.firing.is_some() || changes_nothing {
            return;
        }
        state.standing.apply(position, time, choice);
        if let Some(block) = state.block.take().filter(|_| is_undo) {
            self.result.blocks[block].undone = Some(time);
        }
    }

    /// Returns whether `peer` would be blocked at `now`.
    pub fn is_blocked(&self, peer: &str, now: Timestamp) -> bool {
        self.peers.get(peer).is_some_and(|state| state.standing.is_blocked(now))
    }

    /// Ends the replay.
    pub fn finish(self) -> Replayed {
        self.result
    }

    /// Returns the peer's state, and creates it first if needed. The name is copied only then.
    fn state(&mut self, peer: &str) -> Option<&mut PeerState<'a>> {
        if !self.peers.contains_key(peer) {
            let window = Window::new(self.rule);
            let state = PeerState { window, standing: Standing::default(), block: None, is_held_back: false };
            self.peers.insert(peer.into(), state);
        }
        self.peers.get_mut(peer)
    }

    fn fire(&mut self, peer: &str, position: u64, now: Timestamp) {
        let Ok(pool) = last_open_in(self.pools, peer, |other| Ok::<_, Infallible>(self.is_blocked(other, now)));
        let Some(state) = self.peers.get_mut(peer) else { return };
        let current = state.standing.block.map(|(block, _)| block).filter(|block| block.holds_at(now));
        if let (Some(pool), None) = (pool, current) {
            if !std::mem::replace(&mut state.is_held_back, true) {
                self.result.held_back.push(ReplayedHold { peer: peer.into(), pool: pool.name.clone(), since: now });
            }
            return;
        }
        state.is_held_back = false;
        let Some(firing) = state.window.fire() else { return };
        if current.is_some_and(|current| pool.is_some() || !self.rule.lengthens(current, false, now)) {
            return;
        }
        let block = Block::lasting(self.rule.block_for, now);
        state.standing.begin_block(block, position, now);
        if let Some(lengthened) = state.block.filter(|_| current.is_some()) {
            self.result.blocks[lengthened].until = block.until;
            return;
        }
        state.block = Some(self.result.blocks.len());
        self.result.blocks.push(ReplayedBlock {
            peer: peer.into(),
            since: now,
            position,
            until: block.until,
            undone: None,
            verdict_capsule_ids: firing.verdicts,
        });
    }
}
