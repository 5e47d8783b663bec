//! The three gates that decide whether a verdict counts: it must be verified, the node must have asked for it, and it
//! must not repeat an earlier verdict.

use hindlog_wire::{Digest, PublicKey};

use crate::{Asked, Citation, Entry, Exclusion, Index, Side, Source, Verdict};

/// The rows that one record of a verdict adds to the index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Admission {
    /// The idempotency key that the record uses up, for [`Index::taken`]. `None` if a gate excluded the verdict.
    pub takes: Option<Digest>,
    /// One entry for each peer that the verdict is about, whether or not the verdict counts.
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
        // Verdicts issued for others use a separate key. Otherwise another node's ask could use up the key of this
        // node's own verdict on the same records.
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
    let outcome = |peer: &str| match exclusion {
        Some(exclusion) => Err(exclusion),
        None => facts.ruling.bucket(peer, &facts.subjects).ok_or(Exclusion::UnknownRuling),
    };
    let entry = |peer: &str| Entry {
        position,
        verdict_id: facts.verdict_id,
        referee: facts.referee.clone(),
        referee_key,
        model: model.clone(),
        time: citation.time,
        source,
        outcome: outcome(peer),
    };
    let entries = facts.subjects.peers().map(|peer| (peer.into(), entry(peer))).collect();
    let takes = if exclusion.is_none() { Some(once_key) } else { None };
    Ok(Admission { takes, entries })
}

/// Caches [`Index::trusts`] for one read of the counts or the rule, so that each key is looked up once.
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
