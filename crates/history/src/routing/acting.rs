//! The order of work that keeps the host and the log in step through a crash: a durable intent,
//! then the host, then one commit. A record never claims a change that the host did not confirm.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZeroU32;

use hindlog_wire::json::Value;
use hindlog_wire::{Digest, Timestamp};
use serde::Serialize;

use crate::{Act, Applied, Block, Change, Choice, Firing, Host, HostError, Journal, Rule, Standing, clean_name};

const REFUSAL_WAIT_SECONDS: i64 = 3600;

/// What became of one peer. It serializes as `{"peer_id", "outcome", ...}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Outcome {
    /// The peer.
    #[serde(rename = "peer_id")]
    pub peer: String,
    /// What happened.
    #[serde(flatten)]
    pub step: Step,
}

/// One thing that happened. Where there is a `position`, a record was sealed there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the variants' documentation covers their fields")]
pub enum Step {
    /// The host blocked it. The verdicts are those that the rule cited.
    Blocked {
        position: u64,
        verdict_capsule_ids: Vec<Digest>,
        #[serde(flatten)]
        applied: Applied,
    },
    /// The host unblocked it.
    Unblocked { position: u64, not_saved: Option<String> },
    /// The host had it blocked, and that block stands. If the rule fired, its verdicts are spent.
    AlreadyBlocked { until: Option<Timestamp>, position: Option<u64>, verdict_capsule_ids: Vec<Digest> },
    /// There was no block to undo.
    NotBlocked,
    /// An earlier run's change had taken effect, and is sealed now.
    Recovered { position: u64, change: Change },
    /// An earlier run's change is not on the host. Its intent is closed, with nothing sealed or spent.
    Unconfirmed { change: Change },
    /// Someone else had made this change on the host.
    Observed { position: u64, change: Change },
    /// The host changed nothing, or could not be asked, or the name is not acceptable. Nothing is sealed or spent.
    Refused { reason: String },
    /// The host may have made the change. The intent stays open for the next run, with nothing sealed or spent.
    Unanswered { reason: String },
    /// The host refused this peer a short while ago, and is not asked again before then.
    Waiting { until: Timestamp },
    /// The host still held a block that had reached its end, and lifted it. A lapse has no record.
    Lapsed,
    /// A block in force was put on a new host. Its record stands, so nothing is sealed.
    CarriedOver,
    /// The host cannot block peers.
    NoHostHook,
}

/// Keeps a long-lived process from asking a host that refused a peer again within the hour. A new one knows of no
/// refusal, so a run that an operator starts always asks.
#[derive(Clone, Debug, Default)]
pub struct RefusalWait(HashMap<String, Timestamp>);

impl RefusalWait {
    /// When the host will be asked about `peer` again, if that is after `now`.
    pub fn until(&self, peer: &str, now: Timestamp) -> Option<Timestamp> {
        self.0.get(peer).copied().filter(|until| now < *until)
    }
}

impl Step {
    /// Where the record that it sealed is.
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

/// One run of acts, at one time.
#[derive(Debug)]
pub struct Actor<'a, J, H: ?Sized> {
    journal: &'a mut J,
    host: &'a mut H,
    now: Timestamp,
    /// Why the host gave no list. It is not asked again in this run, so one that hangs costs one wait.
    silence: Option<HostError>,
    /// The blocks in the host's last list that are over.
    lapsed: BTreeMap<String, Block>,
    outcomes: Vec<Outcome>,
}

impl<'a, J: Journal, H: Host + ?Sized> Actor<'a, J, H> {
    /// Begins a run.
    pub fn new(journal: &'a mut J, host: &'a mut H, now: Timestamp) -> Self {
        Self { journal, host, now, silence: None, lapsed: BTreeMap::new(), outcomes: Vec::new() }
    }

    /// All that happened, in order.
    pub fn finish(self) -> Vec<Outcome> {
        self.outcomes
    }

    /// For every peer, finishes what an earlier run left open, and seals changes that others made on the host. The
    /// acts below do the same for their own peer first. The inner error is that of a host that gave no list.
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

    /// Lifts the blocks that were over but still there when the host last gave its list, for a host that keeps a
    /// block's end and has no clock of its own.
    pub fn lift_lapsed(&mut self) {
        for peer in std::mem::take(&mut self.lapsed).into_keys() {
            let lifted = self.host.unblock(&peer, self.now);
            self.report(
                &peer,
                lifted.map_or_else(|error| Step::Refused { reason: error.to_string() }, |_| Step::Lapsed),
            );
        }
    }

    /// For a host that is about to replace another: puts each block that the log has in force on it, so that the next
    /// [`Actor::catch_up`] finds none missing. Intents were meant for the old host, and are closed as unconfirmed.
    /// After the inner error, the old host must stay.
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

    /// Applies the rule to `peers`, in byte order. The host is asked only about those for which it fires. It never
    /// unblocks, and it is safe to run again.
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
            let step = self.in_step(peer, |actor, on_host| {
                // The recovery just now may have spent these verdicts since the first look.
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

    /// Blocks a peer by hand, for that many days or until it is undone. A block that is there is never replaced.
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
        self.in_step(peer, act).map(drop)
    }

    /// Undoes a block, whoever made it. Spent verdicts stay spent.
    pub fn unblock(&mut self, peer: &str) -> Result<(), J::Error> {
        let peer = peer.trim();
        let act = |actor: &mut Self, on_host: Option<Block>| {
            on_host.map_or(Ok(Step::NotBlocked), |_| actor.make_unblock(peer)).map(Some)
        };
        self.in_step(peer, act).map(drop)
    }

    /// Brings the log in step with the host, and then runs `act` with the peer's block there.
    fn in_step(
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
                    // The new block took the place of the one that was over.
                    self.lapsed.remove(peer);
                }
                step
            }
        };
        Ok(step.and_then(|step| self.report(peer, step)))
    }

    /// An intent is written only while the host is the other way, so a host that matches it has changed since.
    fn recover(&mut self, peer: &str, on_host: Option<Block>) -> Result<(), J::Error> {
        let Some(mut intent) = self.journal.intent(peer)? else { return Ok(()) };
        // A block that took effect may have reached its end before anyone came back to seal it.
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
        let (block, reason) = (Block::lasting(days, self.now), firing.as_ref().map_or(Value::Null, Firing::reason));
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
            HostError::Refused(_) => self.journal.abandon(peer).map(|()| Step::Refused { reason }),
            HostError::Unsupported => self.journal.abandon(peer).map(|()| Step::NoHostHook),
        }
    }

    fn live_blocks(&mut self, peer: Option<&str>) -> Result<BTreeMap<String, Block>, HostError> {
        let listed = match (&self.silence, peer) {
            (Some(error), _) => Err(error.clone()),
            (None, Some(peer)) => self.host.list_for(peer, self.now),
            (None, None) => self.host.list(self.now),
        };
        self.silence = listed.as_ref().err().cloned();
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

/// What someone else must have done, if the host is not as the log has it. A lapse is no one's doing.
fn difference(standing: Standing, on_host: Option<Block>, now: Timestamp) -> Option<Act> {
    match on_host {
        None => standing.is_blocked(now).then_some(Act::ObservedUnblock),
        Some(Block { until }) => {
            let as_sealed = Block { until: until.map(Timestamp::floor_minute) };
            standing.block.is_none_or(|(sealed, _)| sealed != as_sealed).then_some(Act::ObservedBlock { until })
        }
    }
}
