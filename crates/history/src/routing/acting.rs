//! The node's own routing changes: the rule's blocks, and blocks and undos by hand.

use std::collections::BTreeMap;

use hindlog_wire::json::Value;

use super::actor::{BATCH, UNCOMMITTED};
use super::placement::{OnHost, lacks};
use crate::{
    Act, Actor, Applied, Block, Choice, Due, Firing, Firings, Host, HostError, HostRequest, Journal, JournalWrite,
    Minutes, RefusalWait, Rule, Step, Triggers, clean_name,
};

/// What to do about one peer, once the log and the host agree about that peer.
enum Plan {
    /// Reports this step, and changes nothing.
    Report(Step),
    /// Seals a choice that needs no change on the host.
    Seal(Choice, Step),
    /// Asks the host for a change, and seals the change if the host confirms it.
    Ask(Choice),
}

impl<J: Journal, H: Host + ?Sized> Actor<'_, J, H> {
    /// Applies the rule to `peers` as the log stands. The host is contacted only for peers for which the rule fires.
    /// This never unblocks a peer or shortens a block, and is safe to repeat.
    ///
    /// Pools are judged by the log's blocks, so call [`Actor::catch_up`] first if others can change the host.
    pub fn run_rule(
        &mut self,
        rule: &Rule,
        peers: impl IntoIterator<Item = impl Into<String>>,
        refusals: &mut RefusalWait,
    ) -> Result<(), J::Error> {
        self.run_rule_after(rule, &peers.into_iter().map(|peer| (peer.into(), None)).collect(), refusals)
    }

    /// Like [`Actor::run_rule`], after new verdicts. The blocks are the same as if the rule had run after each verdict.
    pub fn run_rule_after(
        &mut self,
        rule: &Rule,
        triggers: &Triggers,
        refusals: &mut RefusalWait,
    ) -> Result<(), J::Error> {
        for batch in self.journal.due(rule, triggers, self.now)?.chunks(BATCH) {
            let earlier = self.outcomes().len();
            let trigger = |due: &Due| (due.peer().into(), triggers.get(due.peer()).copied().flatten());
            self.run_batch(rule, &batch.iter().map(trigger).collect(), refusals)?;
            let outcomes = &self.outcomes()[earlier..];
            let refused = outcomes
                .iter()
                .filter(|outcome| matches!(outcome.step, Step::Refused { .. } | Step::Unanswered { .. }));
            refusals.start(refused.map(|outcome| outcome.peer.clone()), self.now);
            if outcomes.iter().any(|outcome| outcome.step == Step::NoHostHook) {
                break;
            }
        }
        Ok(())
    }

    /// Blocks a peer manually, for `length` or, with `None`, until it is unblocked. An existing block that would end
    /// sooner is lengthened, whoever made it. A block is never shortened. Pools do not apply.
    pub fn block(&mut self, peer: &str, length: Option<Minutes>, reason: Option<&str>) -> Result<(), J::Error> {
        let peer = match clean_name(peer) {
            Ok(name) => name,
            Err(error) => {
                self.report(peer, Step::Refused { reason: error.to_string() });
                return self.commit();
            }
        };
        let block = Block::lasting(length, self.now);
        self.settle_then(peer, |actor, active| match active {
            Some(OnHost { block: Block { until }, .. }) if !lacks(active, block) => {
                Ok(Plan::Report(Step::AlreadyBlocked { until, position: None, verdict_capsule_ids: Vec::new() }))
            }
            _ => actor.manual_choice(peer, Act::Block { until: block.until, firing: None }, reason).map(Plan::Ask),
        })
    }

    /// Undoes a block, whoever made it. From then on, only verdicts on later work feed the rule.
    pub fn unblock(&mut self, peer: &str, reason: Option<&str>) -> Result<(), J::Error> {
        let peer = peer.trim();
        self.settle_then(peer, |actor, active| {
            if active.is_some() {
                return actor.manual_choice(peer, Act::Unblock, reason).map(Plan::Ask);
            }
            if !actor.unrestored.contains(peer) {
                return Ok(Plan::Report(Step::NotBlocked));
            }
            // The host did not take this block back, so only the log has a block to undo.
            let choice = actor.manual_choice(peer, Act::Unblock, reason)?;
            Ok(Plan::Seal(choice, Step::Unblocked { position: UNCOMMITTED, not_saved: None }))
        })
    }

    fn manual_choice(&mut self, peer: &str, act: Act, reason: Option<&str>) -> Result<Choice, J::Error> {
        Ok(Choice { reason: reason.map(Into::into), ..self.choice(peer, act)? })
    }

    /// Acts on `triggers`, in the byte order of the peers' names.
    fn run_batch(&mut self, rule: &Rule, triggers: &Triggers, refusals: &RefusalWait) -> Result<(), J::Error> {
        let peers = Vec::from_iter(triggers.keys().cloned());
        let Some(active) = self.settle_afresh(&peers)? else { return Ok(()) };
        // Ask again, because settling may just have spent these verdicts, or found a change to a pool's members.
        let due = self.journal.due(rule, triggers, self.now)?;
        let mut due: BTreeMap<String, Due> = due.into_iter().map(|due| (due.peer().into(), due)).collect();
        let mut plans = Vec::new();
        let mut later_firings = Vec::new();
        for (peer, active) in peers.iter().zip(active) {
            let plan = match due.remove(peer) {
                None => continue,
                Some(Due::HeldBack { pool, .. }) => Plan::Report(Step::HeldBack { pool }),
                Some(Due::Fires(mut firings)) => {
                    later_firings.extend(firings.later.take().map(|later| (peer, firings.first.through, later)));
                    self.plan_firing(rule, refusals, firings, active)?
                }
            };
            plans.push((peer.as_str(), active, plan));
        }
        self.carry_out(plans)?;

        let mut spends = Vec::new();
        for (peer, first_through, firing) in later_firings {
            let standing = self.journal.standing(peer)?;
            // If the host refused the first firing, every verdict stays unspent for the next run.
            if let Some((block, _)) = standing.block.filter(|_| Some(standing.spent_through) >= first_through) {
                spends.push((peer.as_str(), None, self.plan_spend(peer, block, firing)?));
            }
        }
        self.carry_out(spends)
    }

    fn plan_firing(
        &mut self,
        rule: &Rule,
        refusals: &RefusalWait,
        Firings { peer, first, pool_is_closed, .. }: Firings,
        active: Option<OnHost>,
    ) -> Result<Plan, J::Error> {
        if let Some(OnHost { block, .. }) = active {
            let protected = self.host.records_requesters() && !self.journal.made_block(&peer)?;
            if pool_is_closed || !rule.lengthens(block, protected, self.now) {
                return self.plan_spend(&peer, block, first);
            }
        }
        if let Some(until) = refusals.until(&peer, self.now) {
            return Ok(Plan::Report(Step::Waiting { until }));
        }
        let until = Block::lasting(rule.block_for, self.now).until;
        self.choice(&peer, Act::Block { until, firing: Some(first) }).map(Plan::Ask)
    }

    fn plan_spend(&mut self, peer: &str, block: Block, firing: Firing) -> Result<Plan, J::Error> {
        let choice = self.choice(peer, Act::Spend(firing))?;
        let verdict_capsule_ids = choice.opening().verdicts;
        Ok(Plan::Seal(choice, Step::AlreadyBlocked { until: block.until, position: None, verdict_capsule_ids }))
    }

    /// Settles `peer`, calls `plan` with its active block, and carries the plan out.
    fn settle_then(
        &mut self,
        peer: &str,
        plan: impl FnOnce(&mut Self, Option<OnHost>) -> Result<Plan, J::Error>,
    ) -> Result<(), J::Error> {
        let Some(&[active]) = self.settle_afresh(&[peer.into()])?.as_deref() else { return Ok(()) };
        let plan = plan(self, active)?;
        self.carry_out(vec![(peer, active, plan)])
    }

    /// Settles `peers` against a fresh list, and returns each one's active block. If the host gives no list, reports
    /// that and returns `None`.
    fn settle_afresh(&mut self, peers: &[String]) -> Result<Option<Vec<Option<OnHost>>>, J::Error> {
        let only = if let [peer] = peers { Some(peer.as_str()) } else { None };
        match self.list(only) {
            Ok(mut listing) => self.settle(peers, &mut listing).map(Some),
            Err(error) => self.report_unlisted(peers, &error).map(|()| None),
        }
    }

    /// Carries out each peer's plan. The middle value is the block that the peer has on the host.
    fn carry_out(&mut self, plans: Vec<(&str, Option<OnHost>, Plan)>) -> Result<(), J::Error> {
        let mut requests = Vec::new();
        for (_, active, plan) in &plans {
            if let Plan::Ask(intent) = plan {
                requests.push(self.open(intent, *active));
            }
        }
        let mut answers = self.commit_and_ask(&requests)?;
        for (peer, active, plan) in plans {
            match plan {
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
