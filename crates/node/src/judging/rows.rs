//! The index rows behind verdicts and blocks, and the lookups that the rule makes in them.

use std::collections::{BTreeMap, BTreeSet};

use hindlog_capsule::Capsule;
use hindlog_history::{Asked, Block, Decided, Entry, Fact, Index, Opening, Pool, Rule, Standing, Triggers};
use hindlog_store::{Key, Order, Origin, Reader, Record, Space, StoreError};
use hindlog_wire::{Digest, PublicKey, Timestamp};
use serde::de::DeserializeOwned;

use super::decided::{self, BACKLOG, DECIDED};
use super::facts::{fact_at, own_choice};
use super::{pools, timeline};
use crate::private::Private;
use crate::spellings::Namespace;
use crate::{Error, Node, Peer, Result, concealed};

/// The private value that holds the referee's signed verdict.
pub(super) const VERDICT: &str = "verdict";
/// The private value that holds a routing choice's salt, peer and verdicts.
pub(super) const OPENING: &str = "opening";

/// Maps the key of a referee and its subjects to the position of the latest ask about them.
pub(super) const ASKS: Space = Space::index("ask");
/// Maps the same key to the position of the one verdict that counts under it.
pub(super) const TAKEN: Space = Space::index("taken");
/// Maps a verdict's id to the position of the record that cites the verdict.
pub(super) const CITED: Space = Space::index("cited");
/// Holds the name of each peer that any verdict is about.
pub(super) const JUDGED: Space = Space::index("judged");
/// Maps a peer and a position to an [`Entry`].
pub(super) const ENTRIES: Space = Space::index("said");
/// Maps a peer, a referee's key, a time and a position to an [`Entry`] that feeds the rule and is not spent.
pub(super) const UNSPENT: Space = Space::index("contra");
/// Maps a peer to the position through which its contradictions are spent.
pub(super) const SPENT: Space = Space::index("spent");
/// Maps a peer to its name, its last block and that record's position, unless the block was undone.
pub(super) const BLOCKS: Space = Space::index("block");
/// Has a row for each routing choice, keyed by its position.
pub(super) const CHOICES: Space = Space::index("choice");
/// Has a row for each routing choice whose opening is lost, keyed by its position.
pub(super) const UNOPENED: Space = Space::index("unopened");
/// Holds the position of the last change of the rule.
pub(super) const RULE: Space = Space::index("rule");
/// Has a row for each change of the rule, keyed by its position.
pub(super) const RULES: Space = Space::index("rules");
/// Holds the position of the last change of host.
pub(super) const HOST: Space = Space::index("host");

/// The rows of one snapshot or transaction.
pub(super) struct Rows<'a, 'log> {
    log: &'a Reader<'log>,
    /// The node's name. It comes from the settings, which an indexer must not read.
    own_name: Option<&'a str>,
}

impl Node {
    pub(super) fn rows<'a, 'log>(&'a self, log: &'a Reader<'log>) -> Rows<'a, 'log> {
        Rows { log, own_name: Some(&self.settings.name) }
    }
}

impl<'a, 'log> Rows<'a, 'log> {
    pub fn for_indexing(log: &'a Reader<'log>) -> Self {
        Self { log, own_name: None }
    }
}

impl Rows<'_, '_> {
    /// This node's key, and the keys of the logs that this one succeeds.
    pub fn own_keys(&self) -> impl Iterator<Item = PublicKey> {
        let identity = self.log.identity();
        identity.predecessors.iter().map(|earlier| earlier.key).chain([identity.key])
    }

    /// Every key for which [`Index::trusts`] holds.
    pub fn trusted_keys(&self) -> Result<BTreeSet<PublicKey>> {
        Ok(self.own_keys().chain(Peer::all(self.log)?.into_iter().map(|peer| peer.key)).collect())
    }

    pub fn judged_peers(&self) -> Result<Vec<String>> {
        self.all(&JUDGED.key()).collect()
    }

    /// Returns the triggers of a run that looks at every peer as the log stands.
    pub fn every_judged_peer(&self) -> Result<Triggers> {
        Ok(self.judged_peers()?.into_iter().map(|peer| (peer, None)).collect())
    }

    /// What the gates decided of the verdict at `seq`, if that verdict is about `peer`.
    pub fn entry(&self, peer: &str, seq: u64) -> Result<Option<Entry>> {
        Ok(self.log.get_json(&ENTRIES.key().text(peer).number(seq))?)
    }

    pub fn block_of(&self, peer: &str) -> Result<Option<(Block, u64)>> {
        Ok(self.log.get_json::<(String, _)>(&BLOCKS.key().text(peer))?.map(|(_, block)| block))
    }

    /// Every block that was not undone, lapsed or not, with its record's position.
    pub fn blocks(&self) -> Result<BTreeMap<String, (Block, u64)>> {
        self.all(&BLOCKS.key()).collect()
    }

    /// The blocks that hold at `now`, each with its record's position.
    pub fn blocks_in_force(&self, now: Timestamp) -> Result<BTreeMap<String, u64>> {
        let in_force = self.blocks()?.into_iter().filter(|(_, (block, _))| block.holds_at(now));
        Ok(in_force.map(|(peer, (_, seq))| (peer, seq)).collect())
    }

    /// The position of the last routing choice whose opening is lost.
    pub fn last_unopened(&self) -> Result<Option<u64>> {
        Ok(self.log.last(&UNOPENED.key())?.map(|row| row.last_number()))
    }

    /// The spellings of `peer` that are blocked at `now`. There are several only if the host has spellings of its own.
    pub fn blocked_spellings(&self, peer: &str, now: Timestamp) -> Result<Vec<String>> {
        let mut blocked = Vec::new();
        for name in Namespace::Peer.with_aliases(self.log, peer)? {
            if self.block_of(&name)?.is_some_and(|(block, _)| block.holds_at(now)) {
                blocked.push(name);
            }
        }
        Ok(blocked)
    }

    /// The rule, unless it is off.
    pub fn rule(&self) -> Result<Option<Rule>> {
        self.log.get_json(&RULE.key())?.map_or(Ok(None), |seq| self.rule_in(seq))
    }

    /// Returns the rule that was set by the newest change whose position passes `is_early_enough`.
    pub fn last_rule(&self, is_early_enough: impl Fn(u64) -> Result<bool>) -> Result<Option<Rule>> {
        for row in self.log.scan_from(&RULES.key(), &RULES.key(), Order::Descending) {
            let seq = row?.last_number();
            if is_early_enough(seq)? {
                return self.rule_in(seq);
            }
        }
        Ok(None)
    }

    /// An exempt peer may have been first seen after the rule was set, so its spelling is looked up now.
    pub fn with_known_spellings(&self, rule: Rule) -> Result<Rule> {
        let exempt = rule.never_block.iter().map(|peer| Namespace::Peer.resolve(self.log, peer));
        Ok(Rule { never_block: exempt.collect::<Result<_>>()?, ..rule })
    }

    fn rule_in(&self, seq: u64) -> Result<Option<Rule>> {
        match self.signed_fact(seq)? {
            None => Ok(None),
            Some(Fact::Rule(rule)) => rule.map(|rule| self.with_known_spellings(rule)).transpose(),
            Some(_) => Err(damaged("the rule")),
        }
    }

    pub fn host(&self) -> Result<Option<String>> {
        let Some(seq) = self.log.get_json(&HOST.key())? else { return Ok(None) };
        match self.signed_fact(seq)? {
            None => Ok(None),
            Some(Fact::Host(change)) => Ok(Some(change.0)),
            Some(_) => Err(damaged("the host")),
        }
    }

    /// Checks this node's signature on the record at `seq`, and returns what the record says. Index rows are not
    /// signed, so the node never acts on a row alone.
    pub fn signed_fact(&self, seq: u64) -> Result<Option<Fact>> {
        let record = self.log.record(seq)?;
        let capsule = Capsule::check(record.value).ok().filter(|capsule| {
            record.origin == Origin::Own && capsule.signer() == Some(self.log.identity().key_at(seq))
        });
        let capsule = capsule.ok_or(StoreError::DamagedRecord(seq))?;
        let revealed = concealed::reveal(capsule.value(), &Private::load(self.log, seq)?);
        let revealed = revealed.ok_or_else(|| damaged(&format!("position {seq}, whose salt is lost,")))?;
        Ok(Fact::read(&revealed).ok().flatten())
    }

    /// This node is one referee, whichever of its keys it judged with.
    fn with_one_own_key(&self, mut entry: Entry) -> Entry {
        if self.own_keys().any(|own| own == entry.referee_key) {
            entry.referee_key = self.log.identity().key;
        }
        entry
    }

    fn newest_first(&self, space: Space, peer: &str, after: u64) -> impl Iterator<Item = Result<Decided>> + use<'_> {
        let verdicts = decided::scan(self.log, space, peer, Order::Descending);
        verdicts.take_while(move |verdict| !verdict.as_ref().is_ok_and(|verdict| verdict.position <= after))
    }

    fn entries_from(&self, prefix: &Key, start: &Key) -> impl Iterator<Item = Result<Entry>> + use<'_> {
        let rows = self.log.scan_from(prefix, start, Order::Ascending);
        rows.map(|row| serde_json::from_slice(&row?.value).map_err(|_| damaged("a verdict")))
    }

    pub fn all<T: DeserializeOwned>(&self, prefix: &Key) -> impl Iterator<Item = Result<T>> + use<'_, T> {
        self.log.scan_json(prefix).map(|row| Ok(row?))
    }
}

impl Index for Rows<'_, '_> {
    type Error = Error;

    fn key_of(&self, name: &str) -> Result<Option<PublicKey>> {
        match Peer::named(self.log, name)? {
            Some(peer) => Ok(Some(peer.key)),
            None if self.own_name == Some(name) => Ok(Some(self.log.identity().key)),
            None => Ok(None),
        }
    }

    fn trusts(&self, key: &PublicKey) -> Result<bool> {
        Ok(self.own_keys().any(|own| own == *key) || Peer::with_key(self.log, key)?.is_some())
    }

    fn asked(&self, once_key: &Digest) -> Result<Option<Asked>> {
        let Some(seq) = self.log.get_json(&ASKS.key().digest(*once_key))? else { return Ok(None) };
        match fact_at(self.log, seq)?.1 {
            Some(Fact::Ask(sealed)) => Ok(Some(sealed.row(seq))),
            _ => Err(damaged("an ask")),
        }
    }

    fn taken(&self, once_key: &Digest) -> Result<Option<u64>> {
        Ok(self.log.get_json(&TAKEN.key().digest(*once_key))?)
    }

    fn cited_at(&self, verdict_id: &Digest) -> Result<Option<u64>> {
        Ok(self.log.get_json(&CITED.key().digest(*verdict_id))?)
    }

    fn entries(&self, peer: &str) -> impl Iterator<Item = Result<Entry>> {
        self.all(&ENTRIES.key().text(peer))
    }

    fn contradictions(&self, peer: &str, after: u64) -> impl Iterator<Item = Result<Entry>> {
        let mut unspent: Vec<Result<Entry>> = self.all(&UNSPENT.key().text(peer)).collect();
        unspent.retain(|entry| !entry.as_ref().is_ok_and(|entry| entry.position <= after));
        unspent.sort_by_key(|entry| entry.as_ref().ok().map(|entry| entry.position));
        unspent.into_iter().map(|entry| Ok(self.with_one_own_key(entry?)))
    }

    /// The rows are sorted by referee and time, so this seeks to each referee's window and reads no further than asked.
    fn earliest_contradictions(
        &self,
        peer: &str,
        after: u64,
        since: Timestamp,
        per_referee: usize,
    ) -> Result<Vec<Entry>> {
        let of_peer = UNSPENT.key().text(peer);
        let mut next_referee = of_peer.clone();
        let mut earliest = Vec::new();
        while let Some(first) = self.entries_from(&of_peer, &next_referee).next().transpose()? {
            let of_referee = of_peer.clone().bytes(first.referee_key.as_bytes());
            let in_window = self.entries_from(&of_referee, &of_referee.clone().number(sortable(since)));
            let unspent = in_window.filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.position <= after));
            for entry in unspent.take(per_referee) {
                earliest.push(self.with_one_own_key(entry?));
            }
            next_referee = of_referee.number(u64::MAX);
        }
        Ok(earliest)
    }

    fn decided(&self, peer: &str, after: u64) -> impl Iterator<Item = Result<Decided>> {
        self.newest_first(DECIDED, peer, after)
    }

    fn backlog(&self, peer: &str, after: u64) -> impl Iterator<Item = Result<Decided>> {
        self.newest_first(BACKLOG, peer, after)
    }

    fn standing(&self, peer: &str) -> Result<Standing> {
        // A choice that cannot be opened may have been about any peer, so it spends every earlier contradiction.
        let spent_through = self.log.get_json(&SPENT.key().text(peer))?.max(self.last_unopened()?).unwrap_or(0);
        let earlier_end = timeline::last_standing(self.log, peer)?.earlier_end;
        Ok(Standing { block: self.block_of(peer)?, spent_through, earlier_end })
    }

    fn is_blocked(&self, peer: &str, now: Timestamp) -> Result<bool> {
        Ok(!self.blocked_spellings(peer, now)?.is_empty())
    }

    fn pools(&self) -> Result<Vec<Pool>> {
        pools::all(self.log)
    }
}

/// Returns the position of each routing choice and of each peer's first verdict, with the peer's name.
pub(crate) fn named_peers(log: &Reader<'_>) -> Result<Vec<(u64, String)>> {
    let rows = Rows::for_indexing(log);
    // A block whose salt is lost has its peer's name only in its row.
    let mut peers = Vec::from_iter(rows.blocks()?.into_iter().map(|(peer, (_, seq))| (seq, peer)));
    for peer in rows.judged_peers()? {
        let first = rows.entries(&peer).next().transpose()?;
        peers.extend(first.map(|entry| (entry.position, peer)));
    }
    for row in log.scan(&CHOICES.key()) {
        let seq = row?.last_number();
        peers.extend(opening(&log.record(seq)?, &Private::load(log, seq)?).map(|opening| (seq, opening.peer)));
    }
    Ok(peers)
}

/// What the gates decided of the verdict at `seq`, for one of its peers.
pub(super) fn entry_at(log: &Reader<'_>, peer: &str, seq: u64) -> Result<Entry> {
    Rows::for_indexing(log).entry(peer, seq)?.ok_or_else(|| damaged("a verdict"))
}

pub(super) fn warn_of_lost_opening(seq: u64) {
    log::warn!(
        "the salt of the routing choice at position {seq} is lost, so its peer is unknown: the rule uses no earlier \
         verdict, and a block made there may be missing; restore a backup that has it, or check the blocks in force"
    );
}

pub(super) fn damaged(what: &str) -> Error {
    StoreError::DamagedIndex(format!("the index row of {what}")).into()
}

/// Returns the opening of `record`, if that is one of this node's routing choices and its salt is not lost.
pub(crate) fn opening(record: &Record, private: &Private) -> Option<Opening> {
    let choice = own_choice(record)?;
    Opening::read(&private.0[OPENING]).ok().filter(|opening| opening.opens(&choice).is_ok())
}

pub(super) fn unspent_key(peer: &str, entry: &Entry) -> Key {
    let of_referee = UNSPENT.key().text(peer).bytes(entry.referee_key.as_bytes());
    of_referee.number(entry.time.map_or(0, sortable)).number(entry.position)
}

/// Maps a time to an unsigned number with the same order, before 1970 too.
fn sortable(time: Timestamp) -> u64 {
    time.unix().abs_diff(i64::MIN)
}
