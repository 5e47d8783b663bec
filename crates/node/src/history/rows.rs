//! The index rows behind verdicts and blocks: how they are written, and the lookups that the engine makes in them.

use std::collections::BTreeMap;

use hindlog_capsule::Capsule;
use hindlog_history::{
    Asked, Block, Citation, Entry, Fact, Index, Policy, Rule, SealedChoice, Standing, Verdict, admit,
};
use hindlog_store::{Key, Order, Origin, Reader, Record, Space, StoreError, Writer};
use hindlog_wire::{Digest, PublicKey, Timestamp};
use serde::de::DeserializeOwned;

use super::opened::{VERDICT, opening};
use crate::node::private::Private;
use crate::node::{Node, Peer, peers};
use crate::{Error, Result};

/// A once-key, to the position of the latest ask under it.
const ASKS: Space = Space::index("ask");
/// A once-key, to the position of the record that took it.
const TAKEN: Space = Space::index("taken");
/// A verdict's id, to the position of the record that cites it.
pub(super) const CITED: Space = Space::index("cited");
/// A peer that any verdict is about, to its name.
const JUDGED: Space = Space::index("judged");
/// A peer and a position, to an [`Entry`].
const ENTRIES: Space = Space::index("said");
/// A peer, a referee's key, a time and a position, to an [`Entry`] that feeds the rule and is not spent.
const UNSPENT: Space = Space::index("contra");
/// A peer, to the position through which its contradictions are spent.
const SPENT: Space = Space::index("spent");
/// A peer, to its name, its last block and that record's position, unless the block was undone.
const BLOCKS: Space = Space::index("block");
/// The position of each routing choice.
pub(super) const CHOICES: Space = Space::index("choice");
/// The position of a routing choice whose opening is lost.
const UNOPENED: Space = Space::index("unopened");
/// The position of the last change of the rule.
const RULE: Space = Space::index("rule");
/// The position of the last change of host.
const HOST: Space = Space::index("host");

/// The rows of one snapshot or transaction.
pub(super) struct Rows<'a, 'log> {
    log: &'a Reader<'log>,
    /// It comes from the settings, so an indexer must do without.
    own_name: Option<&'a str>,
}

impl Node {
    pub(super) fn rows<'a, 'log>(&'a self, log: &'a Reader<'log>) -> Rows<'a, 'log> {
        Rows { log, own_name: Some(&self.settings.name) }
    }
}

impl Rows<'_, '_> {
    /// This node's key, and those that it had before it succeeded itself.
    pub fn own_keys(&self) -> impl Iterator<Item = PublicKey> {
        let identity = self.log.identity();
        identity.predecessors.iter().map(|earlier| earlier.key).chain([identity.key])
    }

    pub fn judged_peers(&self) -> Result<Vec<String>> {
        self.all(&JUDGED.key()).collect()
    }

    pub fn standing(&self, peer: &str) -> Result<Standing> {
        Ok(Standing { block: self.block_of(peer)?, spent_through: self.spent_through(peer)? })
    }

    pub fn block_of(&self, peer: &str) -> Result<Option<(Block, u64)>> {
        Ok(self.log.get_json::<(String, _)>(&BLOCKS.key().text(peer))?.map(|(_, block)| block))
    }

    /// Every block that was not undone, lapsed or not, with its record's position.
    pub fn blocks(&self) -> Result<BTreeMap<String, (Block, u64)>> {
        self.all(&BLOCKS.key()).collect()
    }

    /// The position of the last routing choice whose opening is lost.
    pub fn last_unopened(&self) -> Result<Option<u64>> {
        Ok(self.log.last(&UNOPENED.key())?.map(|row| row.last_number()))
    }

    pub fn rule(&self) -> Result<Option<Rule>> {
        match self.setting(RULE)? {
            None => Ok(None),
            Some(Fact::Rule(rule)) => Ok(rule),
            Some(_) => Err(damaged("the rule")),
        }
    }

    pub fn host(&self) -> Result<Option<String>> {
        match self.setting(HOST)? {
            None => Ok(None),
            Some(Fact::Host(change)) => Ok(Some(change.0)),
            Some(_) => Err(damaged("the host")),
        }
    }

    /// What the record at `seq` says, once this node's signature on it is checked. Rows only point at records, so
    /// nothing is acted on for a row's word alone.
    pub fn signed_fact(&self, seq: u64) -> Result<Option<Fact>> {
        let record = self.log.record(seq)?;
        let capsule = Capsule::check(record.value).ok().filter(|capsule| {
            record.origin == Origin::Own && capsule.signer() == Some(self.log.identity().key_at(seq))
        });
        Ok(Fact::read(capsule.ok_or(StoreError::DamagedRecord(seq))?.value()).ok().flatten())
    }

    /// False only if the rule does not fire for `peer`. It reads at most the threshold's worth of rows a referee,
    /// however many contradictions are over the cap or before the window.
    pub fn may_fire(&self, rule: &Rule, peer: &str, now: Timestamp) -> Result<bool> {
        let (of_peer, needed) = (UNSPENT.key().text(peer), rule.after.get() as usize);
        if rule.never_block.contains(peer) {
            return Ok(false);
        }
        let (mut next, mut found) = (of_peer.clone(), 0);
        while let Some(first) = self.entries_from(&of_peer, &next).next().transpose()? {
            let of_referee = of_peer.clone().bytes(first.referee_key.as_bytes());
            if self.trusts(&first.referee_key)? {
                let start = of_referee.clone().number(sortable(rule.window_start(now)));
                for entry in self.entries_from(&of_referee, &start).take(needed.min(rule.cap() as usize)) {
                    found += usize::from(entry?.time <= Some(now));
                }
            }
            next = of_referee.number(u64::MAX);
        }
        Ok(found >= needed)
    }

    fn entries_from(&self, prefix: &Key, start: &Key) -> impl Iterator<Item = Result<Entry>> + use<'_> {
        let rows = self.log.scan_from(prefix, start, Order::Ascending);
        rows.map(|row| serde_json::from_slice(&row?.value).map_err(|_| damaged("a verdict")))
    }

    fn setting(&self, space: Space) -> Result<Option<Fact>> {
        self.log.get_json(&space.key())?.map_or(Ok(None), |seq| self.signed_fact(seq))
    }

    fn all<T: DeserializeOwned>(&self, prefix: &Key) -> impl Iterator<Item = Result<T>> + use<'_, T> {
        self.log.scan_json(prefix).map(|row| Ok(row?))
    }
}

impl Index for Rows<'_, '_> {
    type Error = Error;

    fn key_of(&self, name: &str) -> Result<Option<PublicKey>> {
        let own = (self.own_name == Some(name)).then_some(self.log.identity().key);
        Ok(Peer::named(self.log, name)?.map(|peer| peer.key).or(own))
    }

    fn trusts(&self, key: &PublicKey) -> Result<bool> {
        Ok(self.own_keys().any(|own| own == *key) || Peer::with_key(self.log, key)?.is_some())
    }

    fn asked(&self, once_key: &Digest) -> Result<Option<Asked>> {
        let Some(seq) = self.log.get_json(&ASKS.key().digest(*once_key))? else { return Ok(None) };
        match Fact::read(&self.log.record(seq)?.value) {
            Ok(Some(Fact::Ask(sealed))) => Ok(Some(sealed.row(seq))),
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
        // This node is one referee, whichever of its keys it judged with.
        for entry in unspent.iter_mut().flatten().filter(|entry| self.own_keys().any(|own| own == entry.referee_key)) {
            entry.referee_key = self.log.identity().key;
        }
        unspent.into_iter()
    }

    /// A choice that cannot be opened may have been about any peer, so it spends every earlier contradiction.
    fn spent_through(&self, peer: &str) -> Result<u64> {
        Ok(self.log.get_json(&SPENT.key().text(peer))?.max(self.last_unopened()?).unwrap_or(0))
    }
}

/// What the gates decided of the verdict at `seq`, for one of its peers.
pub(super) fn entry_at(log: &Reader<'_>, peer: &str, seq: u64) -> Result<Entry> {
    log.get_json(&ENTRIES.key().text(peer).number(seq))?.ok_or_else(|| damaged("a verdict"))
}

pub(super) fn warn_of_lost_opening(seq: u64) {
    log::warn!(
        "the salt of the routing choice at position {seq} is lost, so its peer is unknown: the rule uses no earlier \
         verdict, and a block made there may be missing; restore a backup that has it, or check `hindlog blocks`"
    );
}

pub(super) fn damaged(what: &str) -> Error {
    StoreError::DamagedIndex(format!("the index row of {what}")).into()
}

pub(in crate::node) fn index(log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
    let Some(fact) = own_fact(record) else { return Ok(()) };
    match fact {
        Fact::Ask(sealed) => Ok(log.put_json(&ASKS.key().digest(sealed.ask.once_key()), &record.seq)?),
        Fact::Citation(citation) => index_verdict(log, record.seq, &citation, private),
        Fact::Choice(choice) => index_choice(log, record, &choice, private),
        Fact::Rule(_) => Ok(log.put_json(&RULE.key(), &record.seq)?),
        Fact::Host(_) => Ok(log.put_json(&HOST.key(), &record.seq)?),
        Fact::Trust(change) => peers::index(log, record.seq, change),
    }
}

/// Anyone can write this layer's blocks, so they mean something only in a record that this node sealed.
pub(super) fn own_fact(record: &Record) -> Option<Fact> {
    (record.origin == Origin::Own).then(|| Fact::read(&record.value).ok())??
}

fn index_verdict(log: &Writer<'_>, seq: u64, citation: &Citation, private: &Private) -> Result<()> {
    let (rows, verdict) = (Rows { log, own_name: None }, Verdict::check(private.0[VERDICT].clone()).ok());
    let admission = admit(&rows, seq, citation, Policy::Strict { verdict: verdict.as_ref() })?;
    log.put_json(&CITED.key().digest(citation.facts.verdict_id), &seq)?;
    admission.takes.iter().try_for_each(|once_key| log.put_json(&TAKEN.key().digest(*once_key), &seq))?;
    for (peer, entry) in &admission.entries {
        log.put_json(&JUDGED.key().text(peer), peer)?;
        log.put_json(&ENTRIES.key().text(peer).number(seq), entry)?;
        if entry.feeds_rule() {
            log.put_json(&unspent_key(peer, entry), entry)?;
        }
    }
    Ok(())
}

fn index_choice(log: &Writer<'_>, record: &Record, choice: &SealedChoice, private: &Private) -> Result<()> {
    log.put(&CHOICES.key().number(record.seq), &[])?;
    let Some(peer) = opening(record, private).map(|opening| opening.peer) else {
        warn_of_lost_opening(record.seq);
        return Ok(log.put(&UNOPENED.key().number(record.seq), &[])?);
    };
    let rows = Rows { log, own_name: None };
    let mut standing = rows.standing(&peer)?;
    standing.apply(record.seq, choice);
    match standing.block {
        Some(block) => log.put_json(&BLOCKS.key().text(&peer), &(&peer, block))?,
        None => log.delete(&BLOCKS.key().text(&peer))?,
    }
    if choice.firing.is_some() {
        log.put_json(&SPENT.key().text(&peer), &standing.spent_through)?;
        let unspent: Vec<Entry> = rows.all(&UNSPENT.key().text(&peer)).collect::<Result<_>>()?;
        for entry in unspent.iter().filter(|entry| entry.position <= standing.spent_through) {
            log.delete(&unspent_key(&peer, entry))?;
        }
    }
    Ok(())
}

fn unspent_key(peer: &str, entry: &Entry) -> Key {
    let of_referee = UNSPENT.key().text(peer).bytes(entry.referee_key.as_bytes());
    of_referee.number(entry.time.map_or(0, sortable)).number(entry.position)
}

/// Seconds that sort as numbers do, before 1970 too.
fn sortable(time: Timestamp) -> u64 {
    time.unix().abs_diff(i64::MIN)
}
