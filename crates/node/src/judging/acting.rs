//! Acting on the History: the rule, blocks by hand, undos, and the choice of host.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::sync::PoisonError;

use hindlog_history::{Actor, Host, HostChange, HostError, Outcome, RefusalWait, Rule, Step};
use hindlog_store::Lease;
use hindlog_wire::Digest;
use serde::Serialize;

use super::journal::{Leased, OwnLog};
use super::rows::warn_of_lost_opening;
use crate::private::Private;
use crate::spellings::Namespace;
use crate::{Error, Refused, Result, browse};
use crate::{HostSetting, Name, Node, Peer, Recorded};

/// One step of a run, for one peer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Acted {
    /// The peer, and what happened.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The id of the record that was sealed for the step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Digest>,
}

/// What a run did. A host's refusal is an outcome and not an error: nothing was sealed or spent for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Run {
    /// The steps in order, beginning with what an earlier run left open and what others changed on the host.
    pub outcomes: Vec<Acted>,
    /// Why the host gave no list of its blocks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_error: Option<String>,
}

type Acts<'a, 'node> = Actor<'a, Leased<'node>, dyn Host + 'node>;

impl Node {
    /// Seals a new rule, or with `None` turns it off. Blocks in force stay. The rule acts at the next verdict or run.
    pub fn set_rule(&self, rule: Option<&Rule>) -> Result<Recorded> {
        if let Some(rule) = rule {
            self.host()?.check_length(rule.block_days)?;
            for peer in &rule.never_block {
                hindlog_history::clean_name(peer).map_err(Error::invalid)?;
                if !self.read(|log| Namespace::Peer.is_known(log, peer))? {
                    log::warn!("the rule exempts {peer:?}, a peer that this log has never seen; check the spelling");
                }
            }
        }
        self.write(|log| {
            if let Some(rule) = rule {
                let referees = Peer::all(log)?.into_iter().map(|peer| peer.key).chain([self.identity().key]);
                rule.check_within_reach(referees).map_err(Error::invalid)?;
            }
            Ok(Recorded::from(&log.seal_draft(|occasion| Rule::draft(rule, occasion), &Private::default())?))
        })
    }

    /// Catches up with the host, lifts blocks that have lapsed, and applies the rule, if there is one, to every peer.
    /// It is safe to repeat, and to run from several processes at once.
    pub fn run_rule(&self) -> Result<Run> {
        self.after_catching_up(|actor| {
            actor.lift_lapsed()?;
            if let (Some(rule), due) = self.due(self.read(|log| self.rows(log).judged_peers())?)? {
                actor.run_rule(&rule, due, &mut RefusalWait::default())?;
            }
            Ok(())
        })
    }

    /// Blocks a peer by hand, for that many days or until it is undone. A block that would end sooner is
    /// lengthened, and a block is never shortened.
    pub fn block(&self, peer: &Name, days: Option<NonZeroU32>) -> Result<Run> {
        self.after_catching_up(|actor| {
            // A log that names no serving peers gives nothing to compare the name with.
            if self.read(|log| Ok(browse::has_any_served(log)? && !Namespace::Peer.is_known(log, peer)?))? {
                log::warn!("this log has never seen the peer {:?}; check the spelling", &**peer);
            }
            actor.block(&self.read(|log| Namespace::Peer.resolve(log, peer))?, days)
        })
    }

    /// Undoes a block, whoever made it. The verdicts that the rule spent stay spent. Any that meet the rule now are
    /// spent first, or the next run would overturn the undo with them.
    pub fn unblock(&self, peer: &Name) -> Result<Run> {
        self.after_catching_up(|actor| {
            actor.lift_lapsed()?;
            let blocked = self.read(|log| self.rows(log).blocked_spellings(peer, self.now()))?;
            if blocked.is_empty() {
                return actor.unblock(&self.read(|log| Namespace::Peer.resolve(log, peer))?);
            }
            if let (Some(rule), due) = self.due(blocked.clone())? {
                due.iter().try_for_each(|name| actor.spend(&rule, name))?;
            }
            blocked.iter().try_for_each(|name| actor.unblock(name))
        })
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
        host.check_length(self.rule()?.and_then(|rule| rule.block_days))?;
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

    /// Runs the rule after new verdicts about `peers`. Unless it fires, no lease is taken and no host is asked.
    pub(super) fn run_rule_for(&self, peers: BTreeSet<String>) -> Result<Vec<Acted>> {
        let (Some(rule), due) = self.due(peers)? else { return Ok(Vec::new()) };
        let shared_refusals = || self.refusals.lock().unwrap_or_else(PoisonError::into_inner);
        let mut refusals = shared_refusals().clone();
        let mut outcomes = Vec::new();
        let mut ready = Vec::new();
        for peer in due {
            match refusals.until(&peer, self.now()) {
                Some(until) => {
                    outcomes.push(Acted { outcome: Outcome { peer, step: Step::Waiting { until } }, record: None })
                }
                None => ready.push(peer),
            }
        }
        if !ready.is_empty() {
            outcomes.extend(self.after_catching_up(|actor| actor.run_rule(&rule, ready, &mut refusals))?.outcomes);
            *shared_refusals() = refusals;
        }
        Ok(outcomes)
    }

    /// Returns the rule, and those of `peers` for which it fires.
    fn due(&self, peers: impl IntoIterator<Item = String>) -> Result<(Option<Rule>, Vec<String>)> {
        self.read(|log| {
            let rows = self.rows(log);
            let mut due = Vec::new();
            let Some(rule) = rows.rule()? else { return Ok((None, due)) };
            for peer in peers {
                if rule.fires(&rows, &peer, self.now())? {
                    due.push(peer);
                }
            }
            Ok((Some(rule), due))
        })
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
