//! The three gates: a verdict counts if it is verified, was asked for, and only once.

use hindlog_wire::{Digest, PublicKey};

use crate::{Asked, Citation, Entry, Exclusion, Index, Side, Source, Verdict};

/// How strict the gates are.
#[derive(Clone, Copy, Debug)]
pub enum Policy<'a> {
    /// The referee's signed verdict must bear the record out, and the node's own verdicts need an ask too.
    Strict {
        /// The verdict that was kept for the record, if it is still there.
        verdict: Option<&'a Verdict>,
    },
    /// Mesh-LLM's: the record stands for a check made on arrival, a referee is its name, and a verdict that the node
    /// issued needs no ask.
    Upstream,
}

/// The rows that one record of a verdict adds to the index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Admission {
    /// The key that it takes, for [`Index::taken`].
    pub takes: Option<Digest>,
    /// An entry for each peer that it is about, counted or not.
    pub entries: Vec<(String, Entry)>,
}

impl Policy<'_> {
    /// What stands for a referee's key where only a name is known. Nobody can sign with it.
    pub fn key_for_name(referee: &str) -> PublicKey {
        PublicKey::from_bytes(*Digest::of(referee).as_bytes())
    }
}

/// Runs the gates on the node's own record at `position`, against an index of the records before it.
///
/// Trust is not consulted: it is asked when a verdict arrives and at each reading. So the rows depend on the log
/// alone, and a referee's verdicts stop counting when it is removed and count again if it is put back.
pub fn admit<I: Index>(
    index: &I,
    position: u64,
    citation: &Citation,
    policy: Policy<'_>,
) -> Result<Admission, I::Error> {
    let facts = &citation.facts;
    let referee_key = citation.referee_key.unwrap_or_else(|| Policy::key_for_name(&facts.referee));
    let (verified, strict) = match policy {
        Policy::Strict { verdict } => (verdict.is_some_and(|verdict| citation.is_of(verdict)), true),
        Policy::Upstream => (true, false),
    };
    let source = match citation.side {
        Side::Received { .. } => Source::Received,
        Side::Issued { asker, .. } if strict && asker != Some(referee_key) => Source::IssuedForOthers,
        Side::Issued { .. } => Source::Issued,
    };
    let mut once_key = facts.subjects.once_key(&referee_key);
    if source == Source::IssuedForOthers {
        // Kept apart, or a stranger's ask could use up the node's own verdict on a record.
        once_key = Digest::of(once_key.as_bytes());
    }
    let needs_ask = source == Source::Received || (strict && source == Source::Issued);
    let ask = index.asked(&once_key)?.filter(|ask| ask.position < position);
    let disagrees = |ask: &Asked| ask.subjects.as_ref().is_some_and(|asked| !asked.same_as(&facts.subjects));

    let exclusion = if !verified {
        Some(Exclusion::Unverified)
    } else if needs_ask && ask.is_none() {
        Some(Exclusion::NotAsked)
    } else if ask.as_ref().is_some_and(disagrees) {
        Some(Exclusion::Misattributed)
    } else {
        index.taken(&once_key)?.map(|_| Exclusion::Repeated)
    };

    let model = ask.and_then(|ask| ask.model).or_else(|| facts.model.clone());
    let entry = |peer: &str| Entry {
        position,
        verdict_id: facts.verdict_id,
        referee: facts.referee.clone(),
        referee_key,
        model: model.clone(),
        time: citation.time,
        source,
        outcome: exclusion
            .map_or_else(|| facts.ruling.bucket(peer, &facts.subjects).ok_or(Exclusion::UnknownRuling), Err),
    };
    let entries = facts.subjects.peers().map(|peer| (peer.into(), entry(peer))).collect();
    Ok(Admission { takes: exclusion.is_none().then_some(once_key), entries })
}

/// Asks the index about each key once in a reading.
pub(crate) struct TrustNow<'a, I> {
    index: &'a I,
    known: std::collections::HashMap<PublicKey, bool>,
}

impl<'a, I: Index> TrustNow<'a, I> {
    pub(crate) fn new(index: &'a I) -> Self {
        Self { index, known: Default::default() }
    }

    pub(crate) fn holds(&mut self, key: PublicKey) -> Result<bool, I::Error> {
        if let Some(trusted) = self.known.get(&key) {
            return Ok(*trusted);
        }
        Ok(*self.known.entry(key).or_insert(self.index.trusts(&key)?))
    }
}
