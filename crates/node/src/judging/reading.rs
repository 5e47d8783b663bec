//! Reading the History. Nothing here writes, or asks a host.

use std::collections::{BTreeMap, BTreeSet};

use hindlog_history::{Counts, Index, Period, Rule};
use hindlog_store::Reader;
use hindlog_wire::{Digest, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::timeline::{self, Author, PastChoice};
use crate::spellings::Namespace;
use crate::{HostSetting, Name, Node, Result};

/// A block that holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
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
    /// The operator's reason, unless none was given or it was erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// The blocks in force, and where they take effect.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct BlockList {
    /// The blocks, by peer.
    pub blocks: BTreeMap<String, BlockInForce>,
    /// Where the blocks take effect.
    pub host: HostSetting,
    /// Why the host gave no list of its blocks, if it was asked.
    pub host_error: Option<String>,
}

/// The reply to a request for a route.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OpenPeers {
    /// The candidates that are not blocked, exactly as they were given and in that order.
    pub peers: Vec<String>,
}

impl Node {
    /// The four counts of one peer, or of every peer that a verdict is about. It reads only those peers' verdicts.
    pub fn counts(&self, peer: Option<&Name>, period: Period) -> Result<Counts> {
        self.read(|log| Counts::read(&self.rows(log), self.peers_to_count(log, peer)?, period, log.leaves()?))
    }

    /// Returns every spelling of `peer`, or without one, every peer that a verdict is about.
    pub(super) fn peers_to_count(&self, log: &Reader<'_>, peer: Option<&Name>) -> Result<BTreeSet<String>> {
        Ok(BTreeSet::from_iter(match peer {
            Some(peer) => Namespace::Peer.with_aliases(log, peer)?,
            None => self.rows(log).judged_peers()?,
        }))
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
                    Ok(name) => rows.is_blocked(&name, now)?,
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
            let in_force = self.rows(log).blocks_in_force(self.now())?;
            let describe = |(peer, seq)| {
                let PastChoice { record, time, by, choice, reason, .. } = timeline::load(log, seq)?;
                Ok((peer, BlockInForce { record, seq, since: time, until: choice.until, by, reason }))
            };
            in_force.into_iter().map(describe).collect()
        })
    }

    /// Like [`Node::blocks`], with the host. The host is not asked.
    pub fn block_list(&self) -> Result<BlockList> {
        Ok(BlockList { blocks: self.blocks()?, host: self.host()?, host_error: None })
    }

    /// The stop-routing rule, unless it is off.
    pub fn rule(&self) -> Result<Option<Rule>> {
        self.read(|log| self.rows(log).rule())
    }

    /// Where blocks take effect.
    pub fn host(&self) -> Result<HostSetting> {
        match self.read(|log| self.rows(log).host())? {
            Some(host) => host.parse(),
            None => Ok(HostSetting::Store),
        }
    }
}
