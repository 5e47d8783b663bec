//! Acting on the History: the rule, blocks by hand, undos, and the choice of host.

use std::num::NonZeroU32;
use std::sync::PoisonError;

use hindlog_history::{
    Actor, Change, Due, Host, HostChange, HostError, Outcome, RefusalWait, Source, Step, Triggers, fold_name,
};
use hindlog_store::{Lease, Reader};
use hindlog_wire::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TakenVerdict;
use super::journal::{Leased, OwnLog};
use super::reasons::checked_reason;
use super::rows::warn_of_lost_opening;
use crate::private::Private;
use crate::spellings::Namespace;
use crate::{HostSetting, Name, Node, Refused, Result, TimeSpan, selection};

/// A block by hand.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct BlockRequest {
    /// The peer to block.
    pub peer: Name,
    /// How long the block lasts, in whole minutes. Without this, it holds until it is undone.
    #[serde(rename = "for")]
    pub length: Option<TimeSpan>,
    /// Why. The record holds only a salted digest of this text, and the text can be erased.
    pub reason: Option<String>,
}

/// An undo.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub struct UnblockRequest {
    /// The peer to route to again.
    pub peer: Name,
    /// Why. The record holds only a salted digest of this text, and the text can be erased.
    pub reason: Option<String>,
}

/// One step of a run, for one peer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Acted {
    /// The peer, and what happened.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The id of the record that was sealed for the step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Digest>,
}

/// What a run did. A host's refusal is an outcome and not an error: nothing was sealed or spent for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Run {
    /// The steps in order, beginning with what an earlier run left open and what others changed on the host.
    pub outcomes: Vec<Acted>,
    /// Why the host gave no list of its blocks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_error: Option<String>,
}

/// Why a step did not do what was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    /// The host refused, or gave no list of its blocks.
    HostFailed,
    /// The peer that was to be unblocked was not blocked.
    NotBlocked,
    /// The host did not confirm, and the next run will settle the matter.
    Unconfirmed,
}

impl Acted {
    /// Why this step did not do what was asked, if it did not.
    pub fn trouble(&self) -> Option<Trouble> {
        match self.outcome.step {
            Step::Refused { .. } | Step::NoHostHook => Some(Trouble::HostFailed),
            Step::NotBlocked => Some(Trouble::NotBlocked),
            Step::Unanswered { .. } => Some(Trouble::Unconfirmed),
            _ => None,
        }
    }

    fn ends_block_of(&self, peer: &str) -> bool {
        let ends = match self.outcome.step {
            Step::Recovered { change, .. } | Step::Observed { change, .. } => change == Change::Unblock,
            ref step => *step == Step::Lapsed,
        };
        ends && fold_name(&self.outcome.peer) == fold_name(peer)
    }
}

impl Run {
    /// The gravest trouble of this run.
    pub fn trouble(&self) -> Option<Trouble> {
        let unlisted = self.host_error.as_ref().map(|_| Trouble::HostFailed);
        self.outcomes.iter().filter_map(Acted::trouble).chain(unlisted).min()
    }
}

type Acts<'a, 'node> = Actor<'a, Leased<'node>, dyn Host + 'node>;

impl Node {
    /// Catches up with the host, lifts blocks that have lapsed, and applies the rule, if there is one, to every peer.
    /// It is safe to repeat, and to run from several processes at once.
    pub fn run_rule(&self) -> Result<Run> {
        self.after_catching_up(|actor| {
            actor.lift_lapsed()?;
            let Some(rule) = self.rule()? else { return Ok(()) };
            let triggers = self.read(|log| self.rows(log).every_judged_peer())?;
            actor.run_rule_after(&rule, &triggers, &mut RefusalWait::default())
        })
    }

    /// Blocks a peer by hand, even the last open member of a pool. A block that would end sooner is lengthened, and a
    /// block is never shortened.
    pub fn block_with(&self, request: &BlockRequest) -> Result<Run> {
        let length = request.length.map(TimeSpan::minutes).transpose()?;
        let reason = checked_reason(request.reason.as_deref())?;
        let run = self.after_catching_up(|actor| {
            self.warn_if_never_seen(&request.peer)?;
            actor.block(&self.read(|log| Namespace::Peer.resolve(log, &request.peer))?, length, reason)
        })?;
        let changed_nothing = |acted: &Acted| matches!(acted.outcome.step, Step::AlreadyBlocked { .. });
        if reason.is_some() && run.outcomes.iter().any(changed_nothing) {
            log::warn!("the reason is not kept, because no new block was sealed");
        }
        Ok(run)
    }

    /// Like [`Node::block_with`], for that many days or until the block is undone, and with no reason.
    pub fn block(&self, peer: &Name, days: Option<NonZeroU32>) -> Result<Run> {
        self.block_with(&BlockRequest { peer: peer.clone(), length: days.map(TimeSpan::days), reason: None })
    }

    /// Undoes a block, whoever made it. From then on, only verdicts on later work feed the rule for this peer.
    pub fn unblock_with(&self, request: &UnblockRequest) -> Result<Run> {
        let reason = checked_reason(request.reason.as_deref())?;
        let mut run = self.after_catching_up(|actor| {
            actor.lift_lapsed()?;
            let blocked = self.read(|log| self.rows(log).blocked_spellings(&request.peer, self.now()))?;
            if blocked.is_empty() {
                return actor.unblock(&self.read(|log| Namespace::Peer.resolve(log, &request.peer))?, reason);
            }
            blocked.iter().try_for_each(|name| actor.unblock(name, reason))
        })?;
        // Repeating an undo that was cut short finishes it, which is no failure.
        if run.outcomes.iter().any(|acted| acted.ends_block_of(&request.peer)) {
            run.outcomes.retain(|acted| acted.outcome.step != Step::NotBlocked);
        }
        Ok(run)
    }

    /// Like [`Node::unblock_with`], with no reason.
    pub fn unblock(&self, peer: &Name) -> Result<Run> {
        self.unblock_with(&UnblockRequest { peer: peer.clone(), reason: None })
    }

    /// Finishes what an earlier run left open, and seals what others changed on the host. The only change to the host
    /// is to put back a block that was lifted before its end, by a clock that was ahead.
    pub fn catch_up(&self) -> Result<Run> {
        self.warn_of_lost_openings()?;
        if self.host()? == HostSetting::Store || self.check_writes().is_err() {
            return Ok(Run::default());
        }
        self.run_acts(&self.lease()?, &self.host()?, |actor| Ok(actor.catch_up()?.err()))
    }

    /// Fails if the host gives no list of its blocks, in which case no block can be made or undone, or if a wrong clock
    /// has lifted a block from it. It takes no lease, and changes neither the store nor the host. An embedded host is
    /// asked only in the program that embeds it, and a replica has no host to check.
    pub fn check_host(&self) -> Result<()> {
        if self.store.is_replica()? {
            return Ok(());
        }
        let host = self.host()?;
        let probed = host.probe(&*self.transport, self.embedded_host.as_ref(), self.now());
        probed.map_err(|cause| Refused::HostUnlisted { host: host.to_string(), cause })?;
        match self.blocks_off_host(&host)? {
            0 => Ok(()),
            blocks => Err(Refused::BlocksOffHost { host: host.to_string(), blocks }.into()),
        }
    }

    /// Moves to another host, and seals that. The blocks in force are put on the new host first. If it refuses one, the
    /// old host stays in use. The old host is left as it is.
    pub fn set_host(&self, host: HostSetting) -> Result<Run> {
        let host = host.resolved()?;
        host.check_length(self.rule()?.and_then(|rule| rule.block_for))?;
        let lease = self.lease()?;
        let old = self.host()?;
        let Run { mut outcomes, host_error } = self.run_acts(&lease, &old, |actor| Ok(actor.catch_up()?.err()))?;
        if old == host {
            return Ok(Run { outcomes, host_error });
        }
        if let Some(error) = host_error {
            log::warn!("{old} gave no list, so the blocks in the log are carried over: {error}");
        }
        let carried = self.run_acts(&lease, &host, |actor| Ok(actor.take_over()?.err()))?;
        if let Some(cause) = carried.host_error {
            let moved = carried.outcomes.into_iter().map(|acted| acted.outcome.peer).collect();
            return Err(Refused::HostNotChanged { old: old.to_string(), new: host.to_string(), moved, cause }.into());
        }
        let change = HostChange(host.to_string());
        self.write(|log| log.seal_draft(|occasion| change.draft(occasion), &Private::default()))?;
        let found = self.run_acts(&lease, &host, |actor| Ok(actor.catch_up()?.err()))?;
        outcomes.extend(carried.outcomes.into_iter().chain(found.outcomes));
        Ok(Run { outcomes, ..found })
    }

    /// Runs the rule for the peers that `taken` is about, as if after each verdict in turn. Unless that changes a block
    /// or spends verdicts, no lease is taken and no host is asked.
    pub(super) fn run_rule_for(&self, taken: &[TakenVerdict]) -> Result<Vec<Acted>> {
        let Some(rule) = self.rule()? else { return Ok(Vec::new()) };
        let now = self.now();
        let shared_refusals = || self.refusals.lock().unwrap_or_else(PoisonError::into_inner);
        let mut refusals = shared_refusals().clone();
        let unsealed = |peer: &str, step| Acted { outcome: Outcome { peer: peer.into(), step }, record: None };
        let mut outcomes = Vec::new();
        let mut ready = Triggers::new();
        let due = self.read(|log| {
            let rows = self.rows(log);
            for (peer, from) in triggers(taken) {
                match refusals.until(&peer, now) {
                    Some(until) if rule.fires_since(&rows, &peer, from, now)? => {
                        outcomes.push(unsealed(&peer, Step::Waiting { until }));
                    }
                    Some(_) => {}
                    None => ready.extend([(peer, from)]),
                }
            }
            rule.due(&rows, &ready, now)
        })?;
        if due.iter().any(|due| matches!(due, Due::Fires(_))) {
            let run = self.after_catching_up(|actor| actor.run_rule_after(&rule, &ready, &mut refusals))?;
            outcomes.extend(run.outcomes);
            *shared_refusals() = refusals;
            return Ok(outcomes);
        }
        for due in due {
            if let Due::HeldBack { peer, pool } = due {
                outcomes.push(unsealed(&peer, Step::HeldBack { pool }));
            }
        }
        Ok(outcomes)
    }

    pub(super) fn warn_if_never_seen(&self, peer: &str) -> Result<()> {
        if self.read(|log| may_be_misspelt(log, peer))? {
            log::warn!("this log has never seen the peer {peer:?}; check the spelling");
        }
        Ok(())
    }

    fn after_catching_up(&self, acts: impl FnOnce(&mut Acts<'_, '_>) -> Result<()>) -> Result<Run> {
        self.warn_of_lost_openings()?;
        let lease = self.lease()?;
        let host = self.host()?;
        self.run_acts(&lease, &host, |actor| {
            // If the log is its own host, there is nothing to catch up with.
            let host_error = if host == HostSetting::Store { None } else { actor.catch_up()?.err() };
            acts(actor)?;
            Ok(host_error)
        })
    }

    fn run_acts<'node>(
        &'node self,
        lease: &'node Lease,
        host: &HostSetting,
        acts: impl FnOnce(&mut Acts<'_, 'node>) -> Result<Option<HostError>>,
    ) -> Result<Run> {
        let mut journal = Leased::new(self, lease, host);
        let mut host: Box<dyn Host + 'node> = match host.connect(&*self.transport, self.embedded_host.as_ref()) {
            Some(host) => host,
            None => Box::new(OwnLog(self)),
        };
        let mut actor = Actor::new(&mut journal, &mut *host, self.now());
        let host_error = acts(&mut actor)?.map(|error| error.to_string());
        let outcomes = self.read(|log| {
            let with_record = |outcome: Outcome| {
                let record = outcome.step.position().map(|seq| log.entry(seq)).transpose()?.map(|entry| entry.id);
                Ok(Acted { outcome, record })
            };
            actor.finish().into_iter().map(with_record).collect()
        })?;
        Ok(Run { outcomes, host_error })
    }

    fn warn_of_lost_openings(&self) -> Result<()> {
        if let Some(seq) = self.read(|log| self.rows(log).last_unopened())? {
            warn_of_lost_opening(seq);
        }
        Ok(())
    }
}

/// Whether the log has never seen `peer`, although its actions name other peers. A log whose actions name none gives
/// nothing to compare the name with.
pub(super) fn may_be_misspelt(log: &Reader<'_>, peer: &str) -> Result<bool> {
    Ok(selection::has_any_served(log)? && !Namespace::Peer.is_known(log, peer)?)
}

/// Returns each peer that this node asked about in `taken`, with the position of its first verdict that is new.
fn triggers(taken: &[TakenVerdict]) -> Triggers {
    let mut triggers = Triggers::new();
    for taken in taken.iter().filter(|taken| taken.verdict.source != Source::IssuedForOthers) {
        for judged in &taken.verdict.judged {
            let first_new = triggers.entry(judged.peer.clone()).or_default();
            *first_new = first_new.or((!taken.record.repeated).then_some(taken.record.seq));
        }
    }
    triggers
}
