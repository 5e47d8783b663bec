//! Acting on the History: the rule, blocks by hand, undos, and the choice of host.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::sync::PoisonError;

use hindlog_history::{Actor, Host, HostChange, Outcome, RefusalWait, Rule, Step, clean_name};
use hindlog_wire::Digest;
use serde::Serialize;

use super::journal::{Leased, OwnLog};
use super::rows::warn_of_lost_opening;
use crate::node::private::Private;
use crate::node::{HostSetting, Name, Node, Peer, Recorded};
use crate::{Error, Result};

/// One thing that became of one peer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Acted {
    /// The peer, and what happened.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The id of the record that was sealed for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Digest>,
}

/// What a run did. A host that refuses is in here, and is no error: nothing was sealed or spent for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Run {
    /// In order, beginning with what an earlier run left open and what others changed on the host.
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
            rule.never_block.iter().try_for_each(|peer| clean_name(peer).map(drop)).map_err(Error::invalid)?;
        }
        self.write(|log| {
            let referees = Peer::all(log)?.into_iter().map(|peer| peer.key).chain([self.identity().key]);
            rule.map_or(Ok(()), |rule| rule.check_within_reach(referees))
                .map_err(|error| Error::invalid(format!("{error} (see `hindlog peer add` and --per-referee)")))?;
            Ok(Recorded::from(&log.seal_draft(|occasion| Rule::draft(rule, occasion), &Private::default())?))
        })
    }

    /// Catches up with the host, lifts blocks that have lapsed, and applies the rule, if there is one, to every peer.
    /// It is safe to repeat, and to run from several processes at once.
    pub fn run_rule(&self) -> Result<Run> {
        self.after_catching_up(|actor| {
            actor.lift_lapsed();
            let (rule, due) = self.due(self.read(|log| self.rows(log).judged_peers())?)?;
            rule.map_or(Ok(()), |rule| actor.run_rule(&rule, due, &mut RefusalWait::default()))
        })
    }

    /// Blocks a peer by hand, for that many days or until it is undone. A block that is there is never replaced.
    pub fn block(&self, peer: &Name, days: Option<NonZeroU32>) -> Result<Run> {
        clean_name(peer).map_err(Error::invalid)?;
        self.after_catching_up(|actor| actor.block(peer, days))
    }

    /// Undoes a block, whoever made it. The verdicts that the rule spent stay spent. Any that meet the rule now are
    /// spent first, or the next run would overturn the undo with them.
    pub fn unblock(&self, peer: &Name) -> Result<Run> {
        self.after_catching_up(|actor| {
            actor.lift_lapsed();
            if self.route([&**peer])?.is_empty()
                && let (Some(rule), due) = self.due([peer.to_string()])?
            {
                actor.run_rule(&rule, due, &mut RefusalWait::default())?;
            }
            actor.unblock(peer)
        })
    }

    /// Finishes what an earlier run left open, and seals what others changed on the host. It changes nothing there.
    pub fn catch_up(&self) -> Result<Run> {
        self.warn_of_lost_openings()?;
        if self.host()? == HostSetting::Store || self.store.is_replica()? {
            return Ok(Run::default());
        }
        self.run_acts(&mut self.leased()?, &self.host()?, |actor| Ok(actor.catch_up()?.err()))
    }

    /// Moves to another host, and seals that. Blocks in force are put on it first; if it will not take one, the old
    /// host stays. The old host is left as it is.
    pub fn set_host(&self, host: HostSetting) -> Result<Run> {
        let host = host.resolved()?;
        host.check_length(self.rule()?.and_then(|rule| rule.block_days))?;
        let mut journal = self.leased()?;
        let old = self.host()?;
        let Run { mut outcomes, host_error } =
            self.run_acts(&mut journal, &old, |actor| Ok(actor.catch_up()?.err()))?;
        if old == host {
            return Ok(Run { outcomes, host_error });
        }
        host_error
            .inspect(|error| log::warn!("{old} gave no list, so the blocks in the log are carried over: {error}"));
        let carried = self.run_acts(&mut journal, &host, |actor| Ok(actor.take_over()?.err()))?;
        if let Some(error) = carried.host_error {
            let moved: Vec<_> = carried.outcomes.iter().map(|acted| acted.outcome.peer.as_str()).collect();
            let left = if moved.is_empty() { String::new() } else { format!(" (it did block {})", moved.join(", ")) };
            return Err(Error::refused(format!(
                "the host is still {old}, as {host} did not take every block in force{left}: {error}; mend it, or unblock first"
            )));
        }
        let change = HostChange(host.to_string());
        self.write(|log| log.seal_draft(|occasion| change.draft(occasion), &Private::default()))?;
        let found = self.run_acts(&mut journal, &host, |actor| Ok(actor.catch_up()?.err()))?;
        outcomes.extend(carried.outcomes.into_iter().chain(found.outcomes));
        Ok(Run { outcomes, ..found })
    }

    /// The rule after new verdicts. Unless it fires, no lease is taken and no host is asked.
    pub(super) fn run_rule_for(&self, peers: BTreeSet<String>) -> Result<Vec<Acted>> {
        let (Some(rule), mut due) = self.due(peers)? else { return Ok(Vec::new()) };
        let refusals = || self.refusals.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut known, mut waiting) = (refusals().clone(), Vec::new());
        due.retain(|peer| {
            let wait = known.until(peer, self.now()).map(|until| Step::Waiting { until });
            wait.map(|step| waiting.push(Acted { outcome: Outcome { peer: peer.clone(), step }, record: None }))
                .is_none()
        });
        if !due.is_empty() {
            waiting.extend(self.after_catching_up(|actor| actor.run_rule(&rule, due, &mut known))?.outcomes);
            *refusals() = known;
        }
        Ok(waiting)
    }

    /// The rule, and those of `peers` for which it may fire.
    fn due(&self, peers: impl IntoIterator<Item = String>) -> Result<(Option<Rule>, Vec<String>)> {
        self.read(|log| {
            let (rows, mut due) = (self.rows(log), Vec::new());
            let Some(rule) = rows.rule()? else { return Ok((None, due)) };
            for peer in peers {
                due.extend(rows.may_fire(&rule, &peer, self.now())?.then_some(peer));
            }
            Ok((Some(rule), due))
        })
    }

    fn after_catching_up(&self, acts: impl FnOnce(&mut Acts<'_, '_>) -> Result<()>) -> Result<Run> {
        self.warn_of_lost_openings()?;
        let mut journal = self.leased()?;
        let host = self.host()?;
        self.run_acts(&mut journal, &host, |actor| {
            // The log cannot differ from itself.
            let silence = if host == HostSetting::Store { None } else { actor.catch_up()?.err() };
            acts(actor).map(|()| silence)
        })
    }

    fn run_acts<'node>(
        &'node self,
        journal: &mut Leased<'node>,
        host: &HostSetting,
        acts: impl FnOnce(&mut Acts<'_, 'node>) -> Result<Option<hindlog_history::HostError>>,
    ) -> Result<Run> {
        let mut host: Box<dyn Host + 'node> = match host.outside() {
            Some(host) => host,
            None => Box::new(OwnLog(self)),
        };
        let mut actor = Actor::new(journal, &mut *host, self.now());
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
        self.read(|log| self.rows(log).last_unopened())?.into_iter().for_each(warn_of_lost_opening);
        Ok(())
    }
}
