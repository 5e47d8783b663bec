//! Pools: peers that stand in for each other, of which the rule always leaves one open.

use std::collections::{BTreeMap, BTreeSet};

use hindlog_history::{Index, Pool, fold_name};
use hindlog_store::{Key, Reader, Record, Space, Writer};
use hindlog_wire::{Digest, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::acting::may_be_misspelt;
use super::rows::damaged;
use crate::error::at_most;
use crate::private::Private;
use crate::sealing::Sealer;
use crate::spellings::Namespace;
use crate::{Invalid, Name, Node, Recorded, Result, concealed};

/// Maps the digest of a pool's folded name to the position of the record that last set the pool.
const POOLS: Space = Space::index("pool");
/// Has a row for each record that sets or removes a pool, keyed by its position.
const CHANGES: Space = Space::index("poolchange");
const MAX_PEERS: usize = 10_000;

/// A pool, and the record that set or removed it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct PoolChange {
    /// The pool. After a removal it has no members.
    #[serde(flatten)]
    pub pool: Pool,
    /// The record. It is an earlier one if the pool had these members already.
    #[serde(flatten)]
    pub record: Recorded,
}

/// A pool, with what routing makes of it now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PoolState {
    /// The pool's name and members.
    #[serde(flatten)]
    pub pool: Pool,
    /// The members that are not blocked.
    pub open: BTreeSet<String>,
    /// The open members that no record names, which may be misspelt. Empty if no action names any peer.
    pub never_seen: BTreeSet<String>,
    /// The last open member, if the rule fires for it and holds back.
    pub held_back: Option<String>,
}

impl PoolState {
    /// Whether the pool has no open member, or only one that the rule would block if it could, or if blocks have left
    /// only members that the log has never seen.
    pub fn needs_attention(&self) -> bool {
        self.held_back.is_some() || (self.open == self.never_seen && self.open != self.pool.peers)
    }
}

/// A node's pools. [`Node::pools`] returns this.
#[derive(Clone, Copy)]
pub struct Pools<'a> {
    node: &'a Node,
}

impl Node {
    /// The pools: sets of peers of which the rule always leaves one open.
    pub fn pools(&self) -> Pools<'_> {
        Pools { node: self }
    }
}

impl Pools<'_> {
    /// Seals a pool, in place of any other with its name. Setting the same members again seals nothing, so a gateway
    /// can declare its pool at every start. Blocks in force stay.
    pub fn set(self, name: &Name, peers: &[Name]) -> Result<PoolChange> {
        if peers.is_empty() {
            return Err(Invalid::EmptyPool.into());
        }
        at_most("a pool", peers.len(), MAX_PEERS, "peers")?;
        // A misspelt member is never blocked, so it would let the rule block every real one.
        for peer in peers {
            self.node.warn_if_never_seen(peer)?;
        }
        self.node.write(|log| {
            let members = respelled(log, peers.iter().map(|peer| &**peer))?;
            match find(log, name)? {
                Some((pool, seq)) if pool.peers == members => {
                    Ok(PoolChange { pool, record: Recorded::earlier(log, seq)? })
                }
                Some((pool, _)) => log.seal_pool(Pool { peers: members, ..pool }),
                None => log.seal_pool(Pool { name: name.to_string(), peers: members }),
            }
        })
    }

    /// Seals the removal of a pool. The rule can then block all of its members.
    pub fn remove(self, name: &Name) -> Result<PoolChange> {
        self.node.write(|log| {
            let (pool, _) = find(log, name)?.ok_or_else(|| Invalid::UnknownPool(name.to_string()))?;
            log.seal_pool(Pool { peers: BTreeSet::new(), ..pool })
        })
    }

    /// Returns every pool, in the byte order of their names.
    pub fn list(self) -> Result<Vec<PoolState>> {
        self.node.read(|log| {
            let rows = self.node.rows(log);
            let now = self.node.now();
            let mut states = Vec::new();
            for pool in all(log)? {
                let mut open = BTreeSet::new();
                let mut never_seen = BTreeSet::new();
                for peer in &pool.peers {
                    if rows.is_blocked(peer, now)? {
                        continue;
                    }
                    open.insert(peer.clone());
                    if may_be_misspelt(log, peer)? {
                        never_seen.insert(peer.clone());
                    }
                }
                let mut held_back = None;
                if let Some(last) = open.first().filter(|_| open.len() == 1)
                    && let Some(rule) = rows.rule()?
                    && rule.fires(&rows, last, now)?
                {
                    held_back = Some(last.clone());
                }
                states.push(PoolState { pool, open, never_seen, held_back });
            }
            Ok(states)
        })
    }
}

impl Sealer<'_, '_> {
    fn seal_pool(&mut self, pool: Pool) -> Result<PoolChange> {
        let record = self.seal_draft(|occasion| pool.draft(occasion), &Private::default())?;
        Ok(PoolChange { pool, record: Recorded::from(&record) })
    }
}

pub(crate) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    let Some(pool) = opened(record, private) else { return Ok(()) };
    log.put(&CHANGES.key().number(record.seq), &[])?;
    if pool.peers.is_empty() {
        return Ok(log.delete(&key(&pool.name))?);
    }
    Ok(log.put_json(&key(&pool.name), &record.seq)?)
}

/// Returns every pool, in the byte order of their names.
pub(super) fn all(log: &Reader<'_>) -> Result<Vec<Pool>> {
    let pools = log.scan_json(&POOLS.key()).map(|seq| load(log, &log.record(seq?)?));
    let mut pools: Vec<Pool> = pools.collect::<Result<_>>()?;
    pools.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(pools)
}

/// Returns the pools as they were at `time`.
pub(super) fn all_at(log: &Reader<'_>, time: Timestamp) -> Result<Vec<Pool>> {
    let mut pools = BTreeMap::new();
    for row in log.scan(&CHANGES.key()) {
        let record = log.record(row?.last_number())?;
        if record.time <= time {
            let pool = load(log, &record)?;
            pools.insert(pool.name.clone(), pool);
        }
    }
    Ok(pools.into_values().filter(|pool| !pool.peers.is_empty()).collect())
}

fn find(log: &Reader<'_>, name: &str) -> Result<Option<(Pool, u64)>> {
    let Some(seq) = log.get_json(&key(name))? else { return Ok(None) };
    Ok(Some((load(log, &log.record(seq)?)?, seq)))
}

/// A member may have been first seen after the pool was set, so its spelling is looked up now.
fn load(log: &Reader<'_>, record: &Record) -> Result<Pool> {
    let pool = opened(record, &Private::load(log, record.seq)?).ok_or_else(|| damaged("a pool"))?;
    Ok(Pool { peers: respelled(log, pool.peers.iter().map(String::as_str))?, ..pool })
}

fn respelled<'a>(log: &Reader<'_>, peers: impl Iterator<Item = &'a str>) -> Result<BTreeSet<String>> {
    peers.map(|peer| Namespace::Peer.resolve(log, peer)).collect()
}

/// Returns the pool that `record` sets or removes, if it is this node's record of that and `private` opens it.
fn opened(record: &Record, private: &Private) -> Option<Pool> {
    if record.own_type() != Some(Pool::RECORD_TYPE) {
        return None;
    }
    Pool::read(&*concealed::reveal(&record.value, private)?).ok()
}

fn key(name: &str) -> Key {
    POOLS.key().digest(Digest::of(fold_name(name)))
}
