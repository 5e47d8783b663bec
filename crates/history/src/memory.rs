//! In-memory implementations of this crate's traits. They serve tests and examples, and are the reference for a node
//! that uses a database.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;

use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey, Timestamp};

use crate::{
    Act, Admission, Applied, Asked, Block, Choice, Citation, Decided, Due, Entry, Fact, Host, HostError, Index,
    Journal, JournalWrite, Placement, Pool, Rule, Salt, Standing, Triggers, TrustChange, Verdict, Work, admit,
};

/// An in-memory [`Index`] and [`Journal`]. It assigns log positions, but does not store the records. It serves one host.
#[derive(Clone, Debug)]
pub struct Memory {
    seed: Salt,
    salts_drawn: u64,
    last_position: u64,
    keys: BTreeMap<String, PublicKey>,
    asks: HashMap<Digest, Asked>,
    taken: HashMap<Digest, u64>,
    cited: HashMap<Digest, u64>,
    #[cfg(feature = "conformance")]
    spent_upstream: std::collections::HashSet<Digest>,
    /// Whether the index holds Mesh-LLM's records. Its counts take every referee on trust, and its rule takes no
    /// notice of the end of a block.
    is_upstream: bool,
    work: HashMap<Digest, Work>,
    /// Maps a record, a referee and whether the referee contradicted the record to the position of the first such verdict.
    first_said: HashMap<(Digest, PublicKey, bool), u64>,
    entries: BTreeMap<String, Vec<Entry>>,
    decided: BTreeMap<String, Vec<Decided>>,
    backlog: BTreeMap<String, Vec<Decided>>,
    pools: BTreeMap<String, Pool>,
    standings: BTreeMap<String, Standing>,
    intents: BTreeMap<String, Choice>,
    placements: BTreeMap<String, Placement>,
    choices: Vec<Choice>,
}

impl Memory {
    /// Creates an empty index. Salts are derived from `seed`, so commitments hide their values only if `seed` is fresh
    /// and secret.
    pub fn new(seed: [u8; 32]) -> Self {
        Self {
            seed: Salt::new(seed),
            salts_drawn: 0,
            last_position: 0,
            keys: BTreeMap::new(),
            asks: HashMap::new(),
            taken: HashMap::new(),
            cited: HashMap::new(),
            #[cfg(feature = "conformance")]
            spent_upstream: Default::default(),
            is_upstream: false,
            work: HashMap::new(),
            first_said: HashMap::new(),
            entries: BTreeMap::new(),
            decided: BTreeMap::new(),
            backlog: BTreeMap::new(),
            pools: BTreeMap::new(),
            standings: BTreeMap::new(),
            intents: BTreeMap::new(),
            placements: BTreeMap::new(),
            choices: Vec::new(),
        }
    }

    /// Writes the index rows for the node's next record. For a citation, `verdict` is the signed verdict that it cites;
    /// other facts ignore the argument.
    ///
    /// A routing choice adds no rows here, because its record does not name the peer. [`Journal::commit`] indexes it.
    pub fn note(&mut self, fact: &Fact, verdict: Option<&Verdict>) {
        let position = self.advance();
        match fact {
            Fact::Ask(sealed) => {
                self.asks.insert(sealed.ask.once_key(), sealed.row(position));
            }
            Fact::Citation(citation) => {
                let Ok(admission) = admit(self, position, citation, verdict);
                self.insert_rows(position, citation, admission);
            }
            Fact::Retraction(retraction) => retraction.verdicts.iter().for_each(|id| self.retract(id)),
            Fact::Trust(TrustChange { name, key, trusted: true, .. }) => {
                self.keys.insert(name.clone(), *key);
            }
            Fact::Trust(TrustChange { name, trusted: false, .. }) => {
                self.keys.remove(name);
            }
            Fact::Choice(_) | Fact::Rule(_) | Fact::Host(_) => {}
        }
    }

    /// Gives the next position to the record `id`, which was appended at `time` and may be judged later. A verdict on a
    /// record that was not noted is taken to be on fresh work.
    pub fn note_work(&mut self, id: Digest, time: Timestamp) {
        let position = self.advance();
        self.work.insert(id, Work { position, time: Some(time) });
    }

    /// Adds a pool, in place of any other with its name.
    pub fn set_pool(&mut self, pool: Pool) {
        self.pools.insert(pool.name.clone(), pool);
    }

    /// Indexes an ask as Mesh-LLM keeps it: outside the log, and without the peers' names.
    pub(crate) fn note_upstream_ask(&mut self, once_key: Digest) {
        self.asks.insert(once_key, Asked { position: 0, id: None, subjects: None, model: None });
    }

    /// Indexes a citation under Mesh-LLM's gates, and returns whether its verdict is counted.
    pub(crate) fn note_upstream_citation(&mut self, citation: &Citation) -> bool {
        let position = self.advance();
        let Ok(admission) = crate::gates::admit_as_upstream(self, position, citation);
        let is_counted = admission.entries.iter().all(|(_, entry)| entry.outcome.is_ok());
        self.is_upstream = true;
        self.insert_rows(position, citation, admission);
        is_counted
    }

    /// Passes over records that add no rows, so that the next record has this position.
    pub(crate) fn skip_to(&mut self, position: u64) {
        self.last_position = self.last_position.max(position.saturating_sub(1));
    }

    /// Hides a verdict from the rule, as Mesh-LLM does with the verdicts on its list of cited ones.
    #[cfg(feature = "conformance")]
    pub(crate) fn note_upstream_spent(&mut self, verdict_id: Digest) {
        self.spent_upstream.insert(verdict_id);
    }

    /// The number of records so far.
    pub fn log_size(&self) -> u64 {
        self.last_position
    }

    /// The peers that any verdict is about.
    pub fn peers(&self) -> Vec<String> {
        self.entries.keys().cloned().collect()
    }

    /// The choices that were committed, in order.
    pub fn choices(&self) -> &[Choice] {
        &self.choices
    }

    fn advance(&mut self) -> u64 {
        self.last_position += 1;
        self.last_position
    }

    fn seal(&mut self, choice: Choice, now: Timestamp) -> u64 {
        let position = self.advance();
        self.standings.entry(choice.peer.clone()).or_default().apply(position, now, &choice.sealed());
        self.intents.remove(&choice.peer);
        self.choices.push(choice);
        position
    }

    fn insert_rows(&mut self, position: u64, citation: &Citation, admission: Admission) {
        self.cited.entry(citation.facts.verdict_id).or_insert(position);
        if let Some(key) = admission.takes {
            self.taken.insert(key, position);
        }
        for (peer, entry) in admission.entries {
            if entry.is_decided() {
                self.insert_decided(&peer, citation, Decided::from(&entry));
            }
            self.entries.entry(peer).or_default().push(entry);
        }
    }

    fn retract(&mut self, verdict_id: &Digest) {
        let Some(position) = self.cited.get(verdict_id).copied() else { return };
        self.taken.retain(|_, taken_at| *taken_at != position);
        self.first_said.retain(|_, said_at| *said_at != position);
        for entry in self.entries.values_mut().flatten().filter(|entry| entry.position == position) {
            entry.outcome = Err(crate::Exclusion::Retracted);
        }
        for verdicts in self.decided.values_mut().chain(self.backlog.values_mut()) {
            verdicts.retain(|verdict| verdict.position != position);
        }
    }

    fn insert_decided(&mut self, peer: &str, citation: &Citation, verdict: Decided) {
        let subject = citation.facts.subjects.as_slice().iter().find(|subject| subject.peer == peer);
        let work = subject.and_then(|subject| self.work.get(&subject.record)).copied().unwrap_or(verdict.work);
        let is_repeat = subject.is_some_and(|subject| {
            let said = (subject.record, verdict.referee_key, verdict.contradiction.is_some());
            *self.first_said.entry(said).or_insert(verdict.position) != verdict.position
        });
        let Ok(standing) = Index::standing(self, peer);
        let is_backlog = verdict.time.is_some_and(|now| standing.is_backlog(work, now));
        let lists = if is_backlog { &mut self.backlog } else { &mut self.decided };
        lists.entry(peer.into()).or_default().push(Decided { work, is_repeat, ..verdict });
    }

    fn entries_of(&self, peer: &str) -> &[Entry] {
        self.entries.get(peer).map_or(&[], Vec::as_slice)
    }
}

impl Index for Memory {
    type Error = Infallible;

    fn key_of(&self, name: &str) -> Result<Option<PublicKey>, Infallible> {
        Ok(self.keys.get(name).copied())
    }

    fn trusts(&self, key: &PublicKey) -> Result<bool, Infallible> {
        Ok(self.is_upstream || self.keys.values().any(|on_file| on_file == key))
    }

    fn asked(&self, once_key: &Digest) -> Result<Option<Asked>, Infallible> {
        Ok(self.asks.get(once_key).cloned())
    }

    fn taken(&self, once_key: &Digest) -> Result<Option<u64>, Infallible> {
        Ok(self.taken.get(once_key).copied())
    }

    fn cited_at(&self, verdict_id: &Digest) -> Result<Option<u64>, Infallible> {
        Ok(self.cited.get(verdict_id).copied())
    }

    fn entries(&self, peer: &str) -> impl Iterator<Item = Result<Entry, Infallible>> {
        self.entries_of(peer).iter().cloned().map(Ok)
    }

    fn contradictions(&self, peer: &str, after: u64) -> impl Iterator<Item = Result<Entry, Infallible>> {
        let entries = self.entries_of(peer);
        let unspent = entries[entries.partition_point(|entry| entry.position <= after)..].iter();
        #[cfg(feature = "conformance")]
        let unspent = unspent.filter(|entry| !self.spent_upstream.contains(&entry.verdict_id));
        let backlog = self.backlog.get(peer).map_or(&[][..], Vec::as_slice);
        let is_fresh = |entry: &Entry| backlog.binary_search_by_key(&entry.position, |late| late.position).is_err();
        unspent.filter(move |entry| entry.feeds_rule() && is_fresh(entry)).cloned().map(Ok)
    }

    fn decided(&self, peer: &str, after: u64) -> impl Iterator<Item = Result<Decided, Infallible>> {
        newest_first(self.decided.get(peer), after)
    }

    fn backlog(&self, peer: &str, after: u64) -> impl Iterator<Item = Result<Decided, Infallible>> {
        newest_first(self.backlog.get(peer), after)
    }

    fn standing(&self, peer: &str) -> Result<Standing, Infallible> {
        let standing = self.standings.get(peer).copied().unwrap_or_default();
        Ok(if self.is_upstream { Standing { block: None, earlier_end: None, ..standing } } else { standing })
    }

    fn pools(&self) -> Result<Vec<Pool>, Infallible> {
        Ok(self.pools.values().cloned().collect())
    }
}

fn newest_first(verdicts: Option<&Vec<Decided>>, after: u64) -> impl Iterator<Item = Result<Decided, Infallible>> {
    verdicts.into_iter().flatten().rev().take_while(move |verdict| verdict.position > after).copied().map(Ok)
}

impl Journal for Memory {
    type Error = Infallible;

    fn due(&mut self, rule: &Rule, triggers: &Triggers, now: Timestamp) -> Result<Vec<Due>, Infallible> {
        rule.due(self, triggers, now)
    }

    fn standing(&mut self, peer: &str) -> Result<Standing, Infallible> {
        Ok(self.standings.get(peer).copied().unwrap_or_default())
    }

    fn intent(&mut self, peer: &str) -> Result<Option<Choice>, Infallible> {
        Ok(self.intents.get(peer).cloned())
    }

    fn made_block(&mut self, peer: &str) -> Result<bool, Infallible> {
        let last_change = self.choices.iter().rfind(|choice| choice.peer == peer && choice.sealed().change.is_some());
        Ok(last_change.is_some_and(|choice| matches!(choice.act, Act::Block { .. })))
    }

    fn placement(&mut self, peer: &str) -> Result<Option<Placement>, Infallible> {
        Ok(self.placements.get(peer).copied())
    }

    fn tracked_peers(&mut self) -> Result<Vec<String>, Infallible> {
        let blocked = self.standings.iter().filter(|(_, standing)| standing.block.is_some()).map(|(peer, _)| peer);
        Ok(blocked.chain(self.intents.keys()).chain(self.placements.keys()).cloned().collect())
    }

    fn salt(&mut self) -> Result<Salt, Infallible> {
        self.salts_drawn += 1;
        Ok(Salt::new(*self.seed.commit(&self.salts_drawn.to_string()).as_bytes()))
    }

    fn commit(&mut self, writes: &[JournalWrite], now: Timestamp) -> Result<Vec<u64>, Infallible> {
        let mut positions = Vec::new();
        for write in writes.iter().cloned() {
            match write {
                JournalWrite::Open(intent) => drop(self.intents.insert(intent.peer.clone(), intent)),
                JournalWrite::Abandon(peer) => drop(self.intents.remove(&peer)),
                JournalWrite::Seal(choice) => positions.push(self.seal(choice, now)),
                JournalWrite::Place(peer, Some(placement)) => drop(self.placements.insert(peer, placement)),
                JournalWrite::Place(peer, None) => drop(self.placements.remove(&peer)),
            }
        }
        Ok(positions)
    }
}

/// A [`Host`] that keeps its blocks in a map, by peer name, and routes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BlockList(pub BTreeMap<String, Block>);

impl Host for BlockList {
    fn list(&mut self, _: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        Ok(self.0.clone())
    }

    fn block(&mut self, peer: &str, block: Block, _: &Value, _: Timestamp) -> Result<Applied, HostError> {
        self.0.insert(peer.into(), block);
        Ok(Applied { until: block.until, not_saved: None })
    }

    fn unblock(&mut self, peer: &str, _: Timestamp) -> Result<Applied, HostError> {
        self.0.remove(peer);
        Ok(Applied::default())
    }
}
