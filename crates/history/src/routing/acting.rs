//! Changes routing so that the host and the log stay consistent across a crash. Each change first writes a durable
//! intent, then calls the host, and then seals its record in one commit. A record never claims a change that the host
//! did not confirm.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroU32;

use hindlog_wire::json::Value;
use hindlog_wire::{Digest, Timestamp};
use serde::Serialize;

use crate::{Act, Applied, Block, Change, Choice, Firing, Host, HostError, Journal, Rule, Standing, clean_name};

const REFUSAL_WAIT_SECONDS: i64 = 3600;

/// Something that happened to one peer during a run. It serializes as `{"peer_id", "outcome", ...}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Outcome {
    /// The peer's name.
    #[serde(rename = "peer_id")]
    pub peer: String,
    /// What happened to the peer.
    #[serde(flatten)]
    pub step: Step,
}

/// One result of a run. A `position` is the log position of the record that was sealed for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the variants' documentation covers their fields")]
pub enum Step {
    /// The host blocked the peer. The verdicts are those that made the rule fire, and are empty for a manual block.
    Blocked {
        position: u64,
        verdict_capsule_ids: Vec<Digest>,
        #[serde(flatten)]
        applied: Applied,
    },
    /// The host unblocked the peer. `not_saved` is as in [`Applied`].
    Unblocked { position: u64, not_saved: Option<String> },
    /// The host had already blocked the peer, and that block is unchanged. If the rule fired, its verdicts are now
    /// spent.
    AlreadyBlocked { until: Option<Timestamp>, position: Option<u64>, verdict_capsule_ids: Vec<Digest> },
    /// There was no block to undo.
    NotBlocked,
    /// An interrupted run's change had taken effect on the host, and has now been sealed.
    Recovered { position: u64, change: Change },
    /// An interrupted run's change is not on the host. Its intent was removed, and nothing was sealed or spent.
    Unconfirmed { change: Change },
    /// Someone else made this change on the host, and the node has now recorded it.
    Observed { position: u64, change: Change },
    /// The host refused or could not be reached, or the peer's name is invalid. Nothing was sealed or spent.
    Refused { reason: String },
    /// The host gave no clear answer, and may have made the change. The intent stays for the next run to resolve.
    /// Nothing was sealed or spent.
    Unanswered { reason: String },
    /// The host recently refused to block this peer, and will not be asked again before `until`.
    Waiting { until: Timestamp },
    /// The host still listed an expired block, and has now removed it. No record is sealed for an expiry.
    Lapsed,
    /// An active block was copied to a new host. Its original record still applies, so nothing was sealed.
    CarriedOver,
    /// The host cannot block peers.
    NoHostHook,
}

/// A one-hour backoff for each peer that the host refused to block. It is kept only in memory, so a long-running
/// process backs off, while a run that an operator starts always asks the host.
#[derive(Clone, Debug, Default)]
pub struct RefusalWait(HashMap<String, Timestamp>);

impl RefusalWait {
    /// Returns when the backoff for `peer` ends, or `None` if there is no backoff at `now`.
    pub fn until(&self, peer: &str, now: Timestamp) -> Option<Timestamp> {
        self.0.get(peer).copied().filter(|until| now < *until)
    }
}

impl Step {
    /// Returns the log position of the record that this step sealed, if it sealed one.
    pub fn position(&self) -> Option<u64> {
        match *self {
            Self::Blocked { position, .. }
            | Self::Unblocked { position, .. }
            | Self::Recovered { position, .. }
            | Self::Observed { position, .. } => Some(position),
            Self::AlreadyBlocked { position, .. } => position,
            _ => None,
        }
    }
}

/// One run of routing changes against a journal and a host. The whole run uses one value of the current time.
///
/// ```
/// use hindlog_history::memory::{BlockList, Memory};
/// use hindlog_history::{Actor, Step};
///
/// let mut journal = Memory::new([3; 32]);
/// let mut host = BlockList::default();
/// let mut actor = Actor::new(&mut journal, &mut host, "2027-01-04T12:00:00Z".parse()?);
/// actor.block("provider-b", None)?;
///
/// assert!(matches!(actor.finish()[0].step, Step::Blocked { position: 1, .. }));
/// assert!(host.0.contains_key("provider-b"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Actor<'a, J, H: ?Sized> {
    journal: &'a mut J,
    host: &'a mut H,
    now: Timestamp,
    /// The error from listing the host's blocks. After one failure the host is not listed again in this run, so a host
    /// that hangs costs only one timeout.
    list_error: Option<HostError>,
    /// The expired blocks in the host's latest list.
    lapsed: BTreeMap<String, Block>,
    outcomes: Vec<Outcome>,
}

impl<'a, J: Journal, H: Host + ?Sized> Actor<'a, J, H> {
    /// Begins a run.
    pub fn new(journal: &'a mut J, host: &'a mut H, now: Timestamp) -> Self {
        Self { journal, host, now, list_error: None, lapsed: BTreeMap::new(), outcomes: Vec::new() }
    }

    /// Ends the run, and returns its outcomes in order.
    pub fn finish(self) -> Vec<Outcome> {
        self.outcomes
    }

    /// For every peer, resolves the intent that an interrupted run left, and records changes that others made on the
    /// host. [`Actor::run_rule`], [`Actor::block`] and [`Actor::unblock`] do the same for their own peer first.
    ///
    /// The inner error means that the host's blocks could not be listed.
    pub fn catch_up(&mut self) -> Result<Result<(), HostError>, J::Error> {
        let blocks = match self.live_blocks(None) {
            Ok(blocks) => blocks,
            Err(error) => return Ok(Err(error)),
        };
        let peers: BTreeSet<_> = self.journal.peers_in_hand()?.into_iter().chain(blocks.keys().cloned()).collect();
        for peer in &peers {
            let on_host = blocks.get(peer).copied();
            self.recover(peer, on_host)?;
            self.observe(peer, on_host)?;
        }
        Ok(Ok(()))
    }

    /// Removes the expired blocks that the host's latest list still held. This serves a host that stores a block's
    /// expiry time but does not enforce it.
    pub fn lift_lapsed(&mut self) {
        for peer in std::mem::take(&mut self.lapsed).into_keys() {
            let step = match self.host.unblock(&peer, self.now) {
                Ok(_) => Step::Lapsed,
                Err(error) => Step::Refused { reason: error.to_string() },
            };
            self.report(&peer, step);
        }
    }

    /// Prepares this run's host to replace another, by copying to it every block that is active in the log. The next
    /// [`Actor::catch_up`] then finds no block missing. Pending intents were meant for the old host, so they are
    /// removed and reported as unconfirmed.
    ///
    /// After an inner error, the caller must keep using the old host.
    pub fn take_over(&mut self) -> Result<Result<(), HostError>, J::Error> {
        let peers = BTreeSet::from_iter(self.journal.peers_in_hand()?);
        let listed = self.live_blocks(None);
        for peer in &peers {
            let in_force = self.journal.standing(peer)?.block.filter(|(block, _)| block.holds_at(self.now));
            let carried = match (in_force, &listed) {
                (None, _) => continue,
                (_, Err(error)) => Err(error.clone()),
                (_, Ok(blocks)) if blocks.contains_key(peer) => continue,
                (Some((block, _)), _) => self.host.block(peer, block, &Value::Null, self.now),
            };
            if let Err(error) = carried {
                return Ok(Err(error));
            }
            self.report(peer, Step::CarriedOver);
        }
        for peer in &peers {
            if let Some(intent) = self.journal.intent(peer)? {
                self.journal.abandon(peer)?;
                self.report(peer, Step::Unconfirmed { change: intent.sealed().change.unwrap_or(Change::Block) });
            }
        }
        Ok(Ok(()))
    }

    /// Applies the rule to `peers`, in the byte order of their names. The host is contacted only for peers for which
    /// the rule fires. This never unblocks a peer, and is safe to repeat.
    pub fn run_rule(
        &mut self,
        rule: &Rule,
        peers: impl IntoIterator<Item = impl Into<String>>,
        refusals: &mut RefusalWait,
    ) -> Result<(), J::Error> {
        let now = self.now;
        refusals.0.retain(|_, until| now < *until);
        for peer in &peers.into_iter().map(Into::into).collect::<BTreeSet<String>>() {
            if !self.journal.assess(rule, peer, now)?.fires {
                continue;
            }
            let step = self.reconcile_then(peer, |actor, on_host| {
                // Assess again, because recovering an interrupted block may just have spent these verdicts.
                let Some(firing) = actor.journal.assess(rule, peer, now)?.into_firing() else { return Ok(None) };
                Ok(Some(match (on_host, refusals.0.get(peer)) {
                    (Some(block), _) => actor.spend(peer, block, firing)?,
                    (None, Some(&until)) => Step::Waiting { until },
                    (None, None) => actor.make_block(peer, rule.block_days, Some(firing))?,
                }))
            })?;
            match step {
                Some(Step::NoHostHook) => break,
                Some(Step::Refused { .. } | Step::Unanswered { .. }) => {
                    refusals.0.insert(peer.clone(), now.saturating_add_seconds(REFUSAL_WAIT_SECONDS));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Blocks a peer manually, for `days` days or, with `None`, until it is unblocked. An existing block is never
    /// replaced.
    pub fn block(&mut self, peer: &str, days: Option<NonZeroU32>) -> Result<(), J::Error> {
        let peer = match clean_name(peer) {
            Ok(name) => name,
            Err(error) => {
                self.report(peer, Step::Refused { reason: error.to_string() });
                return Ok(());
            }
        };
        let act = |actor: &mut Self, on_host| match on_host {
            Some(Block { until }) => {
                Ok(Some(Step::AlreadyBlocked { until, position: None, verdict_capsule_ids: Vec::new() }))
            }
            None => actor.make_block(peer, days, None).map(Some),
        };
        self.reconcile_then(peer, act).map(drop)
    }

    /// Undoes a block, whoever made it. Spent verdicts stay spent.
    pub fn unblock(&mut self, peer: &str) -> Result<(), J::Error> {
        let peer = peer.trim();
        let act = |actor: &mut Self, on_host: Option<Block>| match on_host {
            Some(_) => actor.make_unblock(peer).map(Some),
            None => Ok(Some(Step::NotBlocked)),
        };
        self.reconcile_then(peer, act).map(drop)
    }

    /// Reconciles the log with the host for `peer`, and then calls `act` with the host's active block of that peer.
    fn reconcile_then(
        &mut self,
        peer: &str,
        act: impl FnOnce(&mut Self, Option<Block>) -> Result<Option<Step>, J::Error>,
    ) -> Result<Option<&Step>, J::Error> {
        let step = match self.live_blocks(Some(peer)) {
            Err(HostError::Unsupported) => Some(Step::NoHostHook),
            Err(error) => Some(Step::Refused { reason: error.to_string() }),
            Ok(blocks) => {
                let on_host = blocks.get(peer).copied();
                self.recover(peer, on_host)?;
                self.observe(peer, on_host)?;
                let step = act(self, on_host)?;
                if matches!(step, Some(Step::Blocked { .. } | Step::Unanswered { .. })) {
                    // The new block replaced the expired one, so `lift_lapsed` must not remove it.
                    self.lapsed.remove(peer);
                }
                step
            }
        };
        Ok(step.and_then(|step| self.report(peer, step)))
    }

    /// Resolves the intent that an interrupted run left for `peer`. An intent is written only when the host is in the
    /// opposite state, so a host that now matches the intent has applied the change.
    fn recover(&mut self, peer: &str, on_host: Option<Block>) -> Result<(), J::Error> {
        let Some(mut intent) = self.journal.intent(peer)? else { return Ok(()) };
        // The intended block may have taken effect and then expired before this run.
        let intended = |block: &Block| matches!(intent.act, Act::Block { until, .. } if until == block.until);
        let on_host = on_host.or(self.lapsed.get(peer).copied().filter(intended));
        let change = if let Act::Block { until, .. } = &mut intent.act {
            *until = on_host.and_then(|block| block.until);
            Change::Block
        } else {
            Change::Unblock
        };
        let step = if on_host.is_some() == (change == Change::Block) {
            Step::Recovered { position: self.journal.seal(&intent, self.now)?, change }
        } else {
            self.journal.abandon(peer)?;
            Step::Unconfirmed { change }
        };
        self.report(peer, step);
        Ok(())
    }

    fn observe(&mut self, peer: &str, on_host: Option<Block>) -> Result<(), J::Error> {
        let Some(act) = difference(self.journal.standing(peer)?, on_host, self.now) else { return Ok(()) };
        let change = if on_host.is_some() { Change::Block } else { Change::Unblock };
        let choice = self.choice(peer, act)?;
        let position = self.journal.seal(&choice, self.now)?;
        self.report(peer, Step::Observed { position, change });
        Ok(())
    }

    fn spend(&mut self, peer: &str, block: Block, firing: Firing) -> Result<Step, J::Error> {
        let choice = self.choice(peer, Act::Spend(firing))?;
        let position = Some(self.journal.seal(&choice, self.now)?);
        Ok(Step::AlreadyBlocked { until: block.until, position, verdict_capsule_ids: choice.opening().verdicts })
    }

    fn make_block(&mut self, peer: &str, days: Option<NonZeroU32>, firing: Option<Firing>) -> Result<Step, J::Error> {
        let block = Block::lasting(days, self.now);
        let reason = firing.as_ref().map_or(Value::Null, Firing::reason);
        let intent = self.choice(peer, Act::Block { until: block.until, firing: firing.clone() })?;
        self.journal.open(&intent)?;
        match self.host.block(peer, block, &reason, self.now) {
            Ok(applied) => {
                let choice = Choice { act: Act::Block { until: applied.until, firing }, ..intent };
                let position = self.journal.seal(&choice, self.now)?;
                Ok(Step::Blocked { position, verdict_capsule_ids: choice.opening().verdicts, applied })
            }
            Err(error) => self.not_confirmed(peer, error),
        }
    }

    fn make_unblock(&mut self, peer: &str) -> Result<Step, J::Error> {
        let intent = self.choice(peer, Act::Unblock)?;
        self.journal.open(&intent)?;
        match self.host.unblock(peer, self.now) {
            Ok(Applied { not_saved, .. }) => {
                Ok(Step::Unblocked { position: self.journal.seal(&intent, self.now)?, not_saved })
            }
            Err(error) => self.not_confirmed(peer, error),
        }
    }

    fn not_confirmed(&mut self, peer: &str, error: HostError) -> Result<Step, J::Error> {
        let reason = error.to_string();
        match error {
            HostError::Unclear(_) => Ok(Step::Unanswered { reason }),
            HostError::Refused(_) => {
                self.journal.abandon(peer)?;
                Ok(Step::Refused { reason })
            }
            HostError::Unsupported => {
                self.journal.abandon(peer)?;
                Ok(Step::NoHostHook)
            }
        }
    }

    fn live_blocks(&mut self, peer: Option<&str>) -> Result<BTreeMap<String, Block>, HostError> {
        let listed = match (&self.list_error, peer) {
            (Some(error), _) => Err(error.clone()),
            (None, Some(peer)) => self.host.list_for(peer, self.now),
            (None, None) => self.host.list(self.now),
        };
        self.list_error = listed.as_ref().err().cloned();
        self.lapsed.clear();
        let mut blocks = listed?;
        self.lapsed.extend(blocks.extract_if(.., |_, block| !block.holds_at(self.now)));
        Ok(blocks)
    }

    fn choice(&mut self, peer: &str, act: Act) -> Result<Choice, J::Error> {
        Ok(Choice { peer: peer.into(), salt: self.journal.salt()?, act })
    }

    fn report(&mut self, peer: &str, step: Step) -> Option<&Step> {
        self.outcomes.push(Outcome { peer: peer.into(), step });
        self.outcomes.last().map(|outcome| &outcome.step)
    }
}

/// Returns the change that someone else must have made, if the host differs from the log. An expiry is not such a
/// change.
fn difference(standing: Standing, on_host: Option<Block>, now: Timestamp) -> Option<Act> {
    match on_host {
        None if standing.is_blocked(now) => Some(Act::ObservedUnblock),
        None => None,
        Some(Block { until }) => {
            let as_sealed = Block { until: until.map(Timestamp::floor_minute) };
            match standing.block {
                Some((sealed, _)) if sealed == as_sealed => None,
                _ => Some(Act::ObservedBlock { until }),
            }
        }
    }
}
