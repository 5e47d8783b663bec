//! The three gates: a verdict counts if it is verified, was asked for, and only once.

use hindlog_wire::{Digest, PublicKey};

use crate::{Asked, Citation, Entry, Exclusion, Index, Side, Source, Verdict};

/// The rows that one record of a verdict adds to the index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Admission {
    /// The key that it takes, for [`Index::taken`].
    pub takes: Option<Digest>,
    /// An entry for each peer that it is about, counted or not.
    pub entries: Vec<(String, Entry)>,
}

/// Runs the gates on `citation`, the node's own record at `position`. `index` must cover the records before it.
///
/// `verdict` is the referee's signed verdict that the node kept for the record. If it is missing, or differs from the
/// citation, the entries are excluded as [`Exclusion::Unverified`].
///
/// This does not check whether the referee is trusted. [`receive`](crate::receive) checks that when a verdict arrives,
/// and the counts and the rule check it again on every read. The rows therefore depend on the log alone, and a
/// referee's verdicts stop counting when it is removed and count again if it is added back.
pub fn admit<I: Index>(
    index: &I,
    position: u64,
    citation: &Citation,
    verdict: Option<&Verdict>,
) -> Result<Admission, I::Error> {
    let source = match citation.side {
        Side::Received { .. } => Source::Received,
        Side::Issued { asker, .. } if asker == Some(referee_key(citation)) => Source::Issued,
        Side::Issued { .. } => Source::IssuedForOthers,
    };
    let verified = verdict.is_some_and(|verdict| citation.is_of(verdict));
    run_gates(index, position, citation, Basis { verified, source, needs_ask: source != Source::IssuedForOthers })
}

/// Runs the gates as Mesh-LLM does. It takes the record as proof that the verdict was verified on arrival, and it
/// counts a verdict that the node issued even without an ask.
#[cfg(feature = "conformance")]
pub(crate) fn admit_as_upstream<I: Index>(
    index: &I,
    position: u64,
    citation: &Citation,
) -> Result<Admission, I::Error> {
    let source = match citation.side {
        Side::Received { .. } => Source::Received,
        Side::Issued { .. } => Source::Issued,
    };
    run_gates(index, position, citation, Basis { verified: true, source, needs_ask: source == Source::Received })
}

/// Returns a placeholder key for a referee that is known only by name, as in Mesh-LLM's records. The placeholder is a
/// hash, so nobody can sign with it.
pub(crate) fn key_for_name(referee: &str) -> PublicKey {
    PublicKey::from_bytes(*Digest::of(referee).as_bytes())
}

fn referee_key(citation: &Citation) -> PublicKey {
    citation.referee_key.unwrap_or_else(|| key_for_name(&citation.facts.referee))
}

/// What is known about a verdict before the index is consulted.
struct Basis {
    verified: bool,
    source: Source,
    needs_ask: bool,
}

fn run_gates<I: Index>(index: &I, position: u64, citation: &Citation, basis: Basis) -> Result<Admission, I::Error> {
    let Basis { verified, source, needs_ask } = basis;
    let facts = &citation.facts;
    let referee_key = referee_key(citation);
    let mut once_key = facts.subjects.once_key(&referee_key);
    if source == Source::IssuedForOthers {
        // Kept apart, or a stranger's ask could use up the node's own verdict on a record.
        once_key = Digest::of(once_key.as_bytes());
    }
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
