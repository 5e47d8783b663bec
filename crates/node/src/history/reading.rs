//! Reading the History. Nothing here writes, or asks a host.

use std::collections::BTreeMap;

use hindlog_history::{Assessment, Counts, Fact, Period, Rule};
use hindlog_wire::{Digest, Timestamp};
use serde::Serialize;

use super::rows::{damaged, own_fact};
use super::timeline::author;
use crate::Result;
use crate::node::{HostSetting, Name, Node};

/// A block that holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BlockInForce {
    /// The id of its record.
    pub record: Digest,
    /// That record's position.
    pub seq: u64,
    /// When it was sealed.
    pub since: Timestamp,
    /// When it lapses. Without an end it holds until it is undone.
    pub until: Option<Timestamp>,
    /// `rule`, `operator`, or `host` for one that someone else made there.
    pub by: &'static str,
}

impl Node {
    /// The four counts of one peer, or of every peer that a verdict is about. It reads only those peers' verdicts.
    pub fn counts(&self, peer: Option<&Name>, period: Period) -> Result<Counts> {
        self.read(|log| {
            let rows = self.rows(log);
            let peers = peer.map_or_else(|| rows.judged_peers(), |peer| Ok(vec![peer.to_string()]))?;
            Counts::read(&rows, peers, period, log.leaves()?)
        })
    }

    /// Those of `peers` that are not blocked, in the order given. It is one lookup a peer, in the log: a change that
    /// someone else made on the host shows once a run has sealed it.
    pub fn route<P: AsRef<str>>(&self, peers: impl IntoIterator<Item = P>) -> Result<Vec<P>> {
        self.read(|log| {
            let (rows, now, mut open) = (self.rows(log), self.now(), Vec::new());
            for peer in peers {
                let blocked = rows.block_of(peer.as_ref().trim())?.is_some_and(|(block, _)| block.holds_at(now));
                open.extend((!blocked).then_some(peer));
            }
            Ok(open)
        })
    }

    /// The blocks that the log has in force, by peer. [`Node::catch_up`] first brings it in step with the host.
    pub fn blocks(&self) -> Result<BTreeMap<String, BlockInForce>> {
        self.read(|log| {
            let in_force = self.rows(log).blocks()?.into_iter().filter(|(_, (block, _))| block.holds_at(self.now()));
            let describe = |(peer, (_, seq))| {
                let record = log.record(seq)?;
                let Some(Fact::Choice(choice)) = own_fact(&record) else { return Err(damaged("a block")) };
                let by = author(&choice);
                Ok((peer, BlockInForce { record: record.id, seq, since: record.time, until: choice.until, by }))
            };
            in_force.map(describe).collect()
        })
    }

    /// The stop-routing rule, unless it is off.
    pub fn rule(&self) -> Result<Option<Rule>> {
        self.read(|log| self.rows(log).rule())
    }

    /// For each peer that a verdict is about, why the rule does or does not fire. Empty if the rule is off.
    pub fn explain_rule(&self) -> Result<Vec<Assessment>> {
        self.read(|log| {
            let rows = self.rows(log);
            let Some(rule) = rows.rule()? else { return Ok(Vec::new()) };
            rows.judged_peers()?.iter().map(|peer| rule.assess(&rows, peer, self.now())).collect()
        })
    }

    /// Where blocks take effect.
    pub fn host(&self) -> Result<HostSetting> {
        self.read(|log| self.rows(log).host())?.map_or(Ok(HostSetting::Store), |host| host.parse())
    }
}
