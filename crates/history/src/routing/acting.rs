//! The node's own routing changes: the rule's blocks, and blocks and undos by hand.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use hindlog_wire::json::Value;

use super::actor::{BATCH, UNCOMMITTED};
use super::placement::{OnHost, lacks};
use crate::{
    Act, Actor, Applied, Block, Choice, Firing, Host, HostError, HostRequest, Journal, JournalWrite, RefusalWait, Rule,
    Step, clean_name,
};

/// What to do about one peer, once the log and the host agree about that peer.
enum Plan {
    Nothing,
    /// Reports this step, and changes nothing.
    Report(Step),
    /// Seals a choice that needs no change on the host.
    Seal(Choice, Step),
    /// Asks the host for a change, and seals the change if the host confirms it.
    Ask(Choice),
}

impl<J: Journal, H: Host + ?Sized> Actor<'_, J, H> {
    /// Applies the rule to `peers`, in the byte order of their names. The host is contacted only for peers for which
    /// the rule fires. This never unblocks a peer or shortens a block, and is safe to repeat.
    pub fn run_rule(
        &mut self,
        rule: &Rule,
        peers: impl IntoIterator<Item = impl Into<String>>,
        refusals: &mut RefusalWait,
    ) -> Result<(), J::Error> {
        let now = self.now;
        let mut due = Vec::new();
        for peer in peers.into_iter().map(Into::into).collect::<BTreeSet<String>>() {
            if self.journal.assess(rule, &peer, now)?.fires {
                due.push(peer);
            }
        }
        for batch in due.chunks(BATCH) {
            let earlier = self.outcomes().len();
            self.settle_then(batch, |actor, peer, active| actor.plan_firing(rule, refusals, peer, active))?;
            let outcomes = &self.outcomes()[earlier..];
            let refused = outcomes
                .iter()
                .filter(|outcome| matches!(outcome.step, Step::Refused { .. } | Step::Unanswered { .. }));
            refusals.start(refused.map(|outcome| outcome.peer.clone()), now);
            if outcomes.iter().any(|outcome| outcome.step == Step::NoHostHook) {
                break;
            }
        }
        Ok(())
    }

    /// Blocks a peer manually, for `days` days or, with `None`, until it is unblocked. An existing block that would end
    /// sooner is lengthened, whoever made it. A block is never shortened.
    pub fn block(&mut self, peer: &str, days: Option<NonZeroU32>) -> Result<(), J::Error> {
        let peer = match clean_name(peer) {
            Ok(name) => name,
            Err(error) => {
                self.report(peer, Step::Refused { reason: error.to_string() });
                return self.commit();
            }
        };
        let block = Block::lasting(days, self.now);
        self.settle_then(&[peer.into()], |actor, peer, active| match active {
            Some(OnHost { block: Block { until }, .. }) if !lacks(active, block) => {
                Ok(Plan::Report(Step::AlreadyBlocked { until, position: None, verdict_capsule_ids: Vec::new() }))
            }
            _ => actor.choice(peer, Act::Block { until: block.until, firing: None }).map(Plan::Ask),
        })
    }

    /// If `peer` is blocked and the rule fires for it, spends its verdicts and leaves its block as it is. Call this
    /// before [`Actor::unblock`], or the next run would overturn the undo with those verdicts.
    pub fn spend(&mut self, rule: &Rule, peer: &str) -> Result<(), J::Error> {
        self.settle_then(&[peer.into()], |actor, peer, _| {
            let firing = actor.journal.assess(rule, peer, actor.now)?.into_firing();
            match (firing, actor.journal.standing(peer)?.block) {
                (Some(firing), Some((block, _))) if block.holds_at(actor.now) => actor.plan_spend(peer, block, firing),
                _ => Ok(Plan::Nothing),
            }
        })
    }

    /// Undoes a block, whoever made it. Spent verdicts stay spent.
    pub fn unblock(&mut self, peer: &str) -> Result<(), J::Error> {
        self.settle_then(&[peer.trim().into()], |actor, peer, active| {
            if active.is_some() {
                return actor.choice(peer, Act::Unblock).map(Plan::Ask);
            }
            if !actor.unrestored.contains(peer) {
                return Ok(Plan::Report(Step::NotBlocked));
            }
            // The host did not take this block back, so only the log has a block to undo.
            let choice = actor.choice(peer, Act::Unblock)?;
            Ok(Plan::Seal(choice, Step::Unblocked { position: UNCOMMITTED, not_saved: None }))
        })
    }

    fn plan_firing(
        &mut self,
        rule: &Rule,
        refusals: &RefusalWait,
        peer: &str,
        active: Option<OnHost>,
    ) -> Result<Plan, J::Error> {
        // Assess again, because recovering an interrupted block may just have spent these verdicts.
        let Some(firing) = self.journal.assess(rule, peer, self.now)?.into_firing() else { return Ok(Plan::Nothing) };
        if let Some(OnHost { block, .. }) = active {
            let protected = self.host.records_requesters() && !self.journal.made_block(peer)?;
            if !rule.lengthens(block, protected, self.now) {
                return self.plan_spend(peer, block, firing);
            }
        }
        if let Some(until) = refusals.until(peer, self.now) {
            return Ok(Plan::Report(Step::Waiting { until }));
        }
        let until = Block::lasting(rule.block_days, self.now).until;
        self.choice(peer, Act::Block { until, firing: Some(firing) }).map(Plan::Ask)
    }

    fn plan_spend(&mut self, peer: &str, block: Block, firing: Firing) -> Result<Plan, J::Error> {
        let choice = self.choice(peer, Act::Spend(firing))?;
        let verdict_capsule_ids = choice.opening().verdicts;
        Ok(Plan::Seal(choice, Step::AlreadyBlocked { until: block.until, position: None, verdict_capsule_ids }))
    }

    /// Settles `peers` against a fresh list, calls `plan` with each peer's active block, and carries the plans out.
    fn settle_then(
        &mut self,
        peers: &[String],
        mut plan: impl FnMut(&mut Self, &str, Option<OnHost>) -> Result<Plan, J::Error>,
    ) -> Result<(), J::Error> {
        let only = if let [peer] = peers { Some(peer.as_str()) } else { None };
        let active = match self.list(only) {
            Ok(mut listing) => self.settle(peers, &mut listing)?,
            Err(error) => return self.report_unlisted(peers, &error),
        };
        let mut plans = Vec::new();
        let mut requests = Vec::new();
        for (peer, active) in peers.iter().zip(active) {
            let plan = plan(self, peer, active)?;
            if let Plan::Ask(intent) = &plan {
                requests.push(self.open(intent, active));
            }
            plans.push((peer, active, plan));
        }
        let mut answers = self.commit_and_ask(&requests)?;
        for (peer, active, plan) in plans {
            match plan {
                Plan::Nothing => {}
                Plan::Report(step) => self.report(peer, step),
                Plan::Seal(choice, step) => {
                    if choice.act == Act::Unblock {
                        self.place(peer, None);
                    }
                    self.seal(choice, step);
                }
                Plan::Ask(intent) => self.close(intent, active, answers.take()),
            }
        }
        self.commit()
    }

    fn report_unlisted(&mut self, peers: &[String], error: &HostError) -> Result<(), J::Error> {
        for peer in peers {
            if *error == HostError::Unsupported {
                self.report(peer, Step::NoHostHook);
                break;
            }
            self.report(peer, Step::Refused { reason: error.to_string() });
        }
        self.commit()
    }

    /// Adds `intent` to the next commit, and returns its request to the host.
    fn open(&mut self, intent: &Choice, active: Option<OnHost>) -> HostRequest {
        self.write(JournalWrite::Open(intent.clone()));
        let Act::Block { until, firing } = &intent.act else { return HostRequest::new(&intent.peer, None) };
        if let Some(shorter) = active {
            // A host may have to remove the shorter block first. A crash just then must not look like an undo.
            self.place(&intent.peer, shorter.moving());
        }
        let reason = firing.as_ref().map_or(Value::Null, Firing::reason);
        HostRequest { peer: intent.peer.clone(), block: Some(Block { until: *until }), reason }
    }

    /// Adds the result of `intent` to the next commit. `before` is the block that was active when the host was asked.
    fn close(&mut self, mut intent: Choice, before: Option<OnHost>, answer: Result<Applied, HostError>) {
        let peer = intent.peer.clone();
        let applied = match answer {
            Ok(applied) => applied,
            Err(error @ HostError::Unclear(_)) => {
                // The new block may have replaced an expired one, which `lift_lapsed` must then leave alone.
                self.lapsed.remove(&peer);
                return self.report(&peer, error.into());
            }
            Err(error) => return self.refuse(&peer, before, error),
        };
        let Act::Block { until, .. } = &mut intent.act else {
            self.place(&peer, None);
            return self.seal(intent, Step::Unblocked { position: UNCOMMITTED, not_saved: applied.not_saved });
        };
        let made = OnHost::granted(Block { until: *until }, Block { until: applied.until });
        if !lacks(before, made.block) {
            return self.refuse(&peer, before, HostError::Refused("it did not lengthen the block that it has".into()));
        }
        *until = made.block.until;
        self.lapsed.remove(&peer);
        self.place(&peer, made.at_rest());
        let applied = Applied { until: made.block.until, ..applied };
        let verdict_capsule_ids = intent.opening().verdicts;
        self.seal(intent, Step::Blocked { position: UNCOMMITTED, verdict_capsule_ids, applied });
    }

    fn refuse(&mut self, peer: &str, before: Option<OnHost>, error: HostError) {
        if let Some(unchanged) = before {
            self.place(peer, unchanged.at_rest());
        }
        self.abandon(peer, error.into());
    }
}
