//! Dropping old payloads and old actions, by hand or as they age. A pruned action keeps its leaf, so checkpoints and
//! proofs go on as before.

mod keep_for;
mod needs;
mod old;
mod schedule;

use std::ops::ControlFlow;

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::Lifecycle;
use hindlog_evidence_layer::ledger::Pruning;
use hindlog_store::{Reader, Record};
use hindlog_wire::{Timestamp, object};
pub use keep_for::KeepFor;
use needs::Needs;
pub(crate) use needs::index;
use old::{Old, count_actions};
pub use schedule::RetentionSchedule;
use serde::{Deserialize, Serialize};

use crate::erasure::{Reach, deletion};
use crate::private::Private;
use crate::sealing::Sealer;
use crate::selection::{self, records_at};
use crate::{Invalid, Moment, Node, Result, Settings, exchange, record_types, retries};

/// Bounds the length of the record that lists the pruned positions.
const MOST_RUNS: usize = 4096;

/// What to drop. With neither time, the settings `keep_records` and `keep_payloads` give both.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Prune {
    /// Drop the actions that the store took before this time.
    pub before: Option<Moment>,
    /// Drop the kept payloads of the actions that the store took before this time, and keep those actions.
    pub payloads_before: Option<Moment>,
    /// Only count, and change nothing.
    pub dry_run: bool,
}

/// What was dropped, or would be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Pruned {
    /// The number of actions that were dropped.
    pub pruned: u64,
    /// The number of actions that are old enough, and stay because a verdict, a HALO event, a grant or a promise needs
    /// them.
    pub needed: u64,
    /// The number of actions that stay, and lost their kept payloads.
    pub payloads: u64,
    /// The time before which actions were dropped.
    pub before: Option<Timestamp>,
    /// The time before which payloads were dropped.
    pub payloads_before: Option<Timestamp>,
    /// Whether nothing was changed.
    pub dry_run: bool,
}

impl Pruned {
    /// The times that the settings give at `now`, with nothing counted yet.
    fn by_settings(settings: &Settings, now: Timestamp) -> Self {
        let (before, payloads_before) = (settings.keep_records.cutoff(now), settings.keep_payloads.cutoff(now));
        Self { before, payloads_before, ..Self::default() }
    }
}

impl Node {
    /// Drops old actions or their payloads for good, seals what was dropped, and gives the disk space back. Other
    /// writers go on meanwhile. After an interruption the store is whole, and calling again finishes the work.
    pub fn prune(&self, request: Prune) -> Result<Pruned> {
        let now = self.now();
        let [before, payloads_before] =
            [request.before, request.payloads_before].map(|time| time.map(|time| time.looking_back(now)));
        let mut plan = Pruned { before, payloads_before, ..Pruned::default() };
        if before.or(payloads_before).is_none() {
            plan = Pruned::by_settings(&self.settings, now);
        }
        if plan.before.or(plan.payloads_before).is_none() {
            return Err(Invalid::NoRetention.into());
        }
        if request.dry_run {
            return self.read(|log| self.rehearse(log, plan));
        }
        self.check_writes()?;
        let done = self.drop_old(plan)?;
        self.reclaim_or_warn();
        Ok(Pruned { needed: self.read(|log| count_actions(log, plan.before))?, ..done })
    }

    fn drop_old(&self, plan: Pruned) -> Result<Pruned> {
        let pruned = plan.before.map_or(Ok(0), |before| self.prune_actions(before))?;
        let payloads = plan.payloads_before.map_or(Ok(0), |before| self.expire_payloads(before))?;
        Ok(Pruned { pruned, payloads, ..plan })
    }

    /// What was deleted stays deleted if the space cannot be given back, and the next call tries again.
    pub(crate) fn reclaim_or_warn(&self) {
        if let Err(error) = self.store.reclaim() {
            crate::Error::from(error).warn("the freed space will be reused, but was not given back");
        }
    }

    fn rehearse(&self, log: &Reader<'_>, plan: Pruned) -> Result<Pruned> {
        let mut counted = Pruned { dry_run: true, ..plan };
        let mut pruned_payloads = 0;
        if let Some(before) = plan.before {
            let needs = Needs::read(log, self.now())?;
            let mut old = Old::actions(log, before)?;
            let mut with_payloads = log.with_payloads(1).peekable();
            while let Some(seqs) = old.next_step(log)? {
                for (record, _) in records_at(log, &seqs)?.iter().filter(|(record, _)| !needs.include(record)) {
                    counted.pruned += 1;
                    while let Some(seq) = with_payloads.next_if(|seq| !seq.as_ref().is_ok_and(|seq| *seq > record.seq))
                    {
                        let expires = plan.payloads_before.is_some_and(|before| record.time < before);
                        pruned_payloads += u64::from(seq? == record.seq && expires);
                    }
                    self.progress.step("counting", counted.pruned, None);
                }
            }
            counted.needed = count_actions(log, plan.before)?.saturating_sub(counted.pruned);
        }
        if let Some(before) = plan.payloads_before {
            let mut old = Old::payloads(log, before)?;
            while let Some(seqs) = old.next_step(log)? {
                counted.payloads += seqs.len() as u64;
            }
            counted.payloads -= pruned_payloads;
        }
        Ok(counted)
    }

    /// Each piece seals the positions that it drops in its own transaction, so no crash leaves a gap unaccounted for.
    fn prune_actions(&self, before: Timestamp) -> Result<u64> {
        let (mut old, covered) = self.read(|log| Ok((Old::actions(log, before)?, log.covered()?)))?;
        if old.positions.is_empty() {
            return Ok(0);
        }
        if *old.positions.end() > covered {
            self.checkpoint()?;
        }
        let mut needs = self.read(|log| Needs::read(log, self.now()))?;
        let mut pruned = 0;
        self.write_in_pieces(|log, piece| {
            needs.refresh(log, log.now)?;
            let mut statement = Pruning::default();
            let mut flow = ControlFlow::Continue(());
            loop {
                let Some(seqs) = old.next_step(log)? else {
                    flow = ControlFlow::Break(());
                    break;
                };
                let mut records = records_at(log, &seqs)?;
                // Index rows are not signed, so the record itself must say that it is an action.
                records.retain(|(record, _)| record.own_type() == Some(record_types::ACTION) && !needs.include(record));
                log.drop_records(&records)?;
                for (record, _) in &records {
                    statement.push(record.seq);
                    pruned += 1;
                    self.progress.step("pruning", pruned, None);
                }
                if piece.is_over() || statement.positions.len() >= MOST_RUNS {
                    break;
                }
            }
            if !statement.positions.is_empty() {
                let capsule = log.capsule(Pruning::RECORD_TYPE, ActionType::Decide)?;
                log.seal(capsule, statement.describe(), &Private::default())?;
            }
            Ok(flow)
        })?;
        if pruned > 0 {
            self.checkpoint_or_warn();
        }
        Ok(pruned)
    }

    fn expire_payloads(&self, before: Timestamp) -> Result<u64> {
        let mut old = self.read(|log| Old::payloads(log, before))?;
        let last = *old.positions.end();
        if self.read(|log| old.clone().next_step(log))?.is_none() {
            return Ok(0);
        }
        let mut expired = 0;
        self.write_in_pieces(|log, piece| {
            while let Some(seqs) = old.next_step(log)? {
                if expired == 0 {
                    let statement =
                        object! { "before" => before.floor_second(), "positions" => vec![vec![seqs[0], last]] };
                    let capsule = log.capsule(Lifecycle::RECORD_TYPE, ActionType::Decide)?;
                    log.seal(capsule, deletion(statement), &Private::default())?;
                }
                log.erase_at(&seqs, Reach::Payloads)?;
                for _ in &seqs {
                    expired += 1;
                    self.progress.step("dropping payloads", expired, None);
                }
                if piece.is_over() {
                    return Ok(ControlFlow::Continue(()));
                }
            }
            Ok(ControlFlow::Break(()))
        })?;
        Ok(expired)
    }
}

impl Sealer<'_, '_> {
    fn drop_records(&self, records: &[(Record, Private)]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let tags: Vec<_> =
            records.iter().map(|(record, private)| (record.seq, selection::tags_of(record, private))).collect();
        self.revise(|index| {
            index.untag(&tags)?;
            records.iter().try_for_each(|(record, private)| {
                retries::unindex(index, record.seq, private)?;
                exchange::unindex_subjects(index, record)
            })
        })?;
        Ok(self.prune(&Vec::from_iter(records.iter().map(|(record, _)| record.seq)))?)
    }
}
