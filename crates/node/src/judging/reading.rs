//! Reading the History. Nothing here writes, or asks a host.

use std::collections::BTreeMap;

use hindlog_history::{Assessment, Block, Counts, Period, Rule};
use hindlog_wire::{Digest, Timestamp};
use serde::Serialize;

use super::facts::own_choice;
use super::rows::damaged;
use super::timeline::Author;
use crate::Result;
use crate::spellings::Namespace;
use crate::{HostSetting, Name, Node};

/// A block that holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BlockInForce {
    /// The id of the block's record.
    pub record: Digest,
    /// That record's position.
    pub seq: u64,
    /// When the block was sealed.
    pub since: Timestamp,
    /// When the block lapses. Without an end, the block holds until it is undone.
    pub until: Option<Timestamp>,
    /// Who made the block.
    pub by: Author,
}

impl Node {
    /// The four counts of one peer, or of every peer that a verdict is about. It reads only those peers' verdicts.
    pub fn counts(&self, peer: Option<&Name>, period: Period) -> Result<Counts> {
        self.read(|log| {
            let rows = self.rows(log);
            let peers = match peer {
                Some(peer) => Namespace::Peer.with_aliases(log, peer)?,
                None => rows.judged_peers()?,
            };
            Counts::read(&rows, peers, period, log.leaves()?)
        })
    }

    /// Whether any record of this node names the peer, in any spelling: an action, a key on file, a verdict or a block.
    pub fn has_seen_peer(&self, peer: &Name) -> Result<bool> {
        self.read(|log| Namespace::Peer.is_known(log, peer))
    }

    /// Returns those of `peers` that are not blocked, in the order given. Each peer costs a few lookups in the log.
    /// The host is not asked, so a change that someone else made there shows once a run has sealed it.
    pub fn route<P: AsRef<str>>(&self, peers: impl IntoIterator<Item = P>) -> Result<Vec<P>> {
        self.read(|log| {
            let rows = self.rows(log);
            let now = self.now();
            let mut open = Vec::new();
            for peer in peers {
                // Text that is no name cannot have been blocked.
                let is_blocked = match Name::captured(peer.as_ref()) {
                    Ok(name) => !rows.blocked_spellings(&name, now)?.is_empty(),
                    Err(_) => false,
                };
                if !is_blocked {
                    open.push(peer);
                }
            }
            Ok(open)
        })
    }

    /// The blocks that the log has in force, by peer. [`Node::catch_up`] first brings the log in step with the host.
    pub fn blocks(&self) -> Result<BTreeMap<String, BlockInForce>> {
        self.read(|log| {
            let in_force = self.rows(log).blocks()?.into_iter().filter(|(_, (block, _))| block.holds_at(self.now()));
            let describe = |(peer, (_, seq))| {
                let record = log.record(seq)?;
                let choice = own_choice(&record).ok_or_else(|| damaged("a block"))?;
                let by = Author::of(&choice);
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

    /// Whether `rule`, if it fired now for the peer of `block`, would lengthen that block.
    pub fn would_lengthen(&self, rule: &Rule, block: &BlockInForce) -> Result<bool> {
        let host = self.host()?.connect(&*self.transport, self.embedded_host.as_ref());
        let protected = block.by == Author::Host && host.is_some_and(|host| host.records_requesters());
        Ok(rule.lengthens(Block { until: block.until }, protected, self.now()))
    }

    /// Where blocks take effect.
    pub fn host(&self) -> Result<HostSetting> {
        match self.read(|log| self.rows(log).host())? {
            Some(host) => host.parse(),
            None => Ok(HostSetting::Store),
        }
    }
}
