//! Handing a verdict over: `{"adjudication_delivery": 1, "verdict_capsule": {...}}`.

use hindlog_wire::json::Value;
use hindlog_wire::{PublicKey, Timestamp, object};

use crate::{Citation, Index, NameError, Side, Subjects, Verdict, VerdictError, clean_name};

const DELIVERY: &str = "adjudication_delivery";
/// A node keeps every verdict that it takes, so it takes none longer than this. An ordinary one has 2 KB.
pub const MAX_VERDICT_BYTES: usize = 64 * 1024;

/// Why a delivery is not taken. Nothing is stored or sealed for it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// It has another shape.
    #[error("not a delivery: expected exactly `{DELIVERY}` 1 and `verdict_capsule`")]
    Shape,
    /// It is over [`MAX_VERDICT_BYTES`].
    #[error("the verdict is longer than {MAX_VERDICT_BYTES} bytes")]
    TooLong,
    /// It is no verdict, or not a trusted referee's.
    #[error(transparent)]
    Unverified(#[from] VerdictError),
    /// It names a peer or model as no ask could.
    #[error("in the verdict, {0}")]
    Name(#[from] NameError),
    /// It compares a record with itself.
    #[error("the verdict names one record twice")]
    SameRecord,
    /// The referee judges itself under another name.
    #[error("the referee's key is on file for a peer that it judges")]
    RefereeIsAParty,
}

/// What to do with a verdict that was delivered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Received {
    /// Keep the verdict and seal this, in one commit. The gates then decide whether it counts.
    New(Box<Citation>),
    /// Nothing: the record at this position cites it already.
    Held(u64),
    /// Refuse it.
    Refused(Refusal),
}

impl Verdict {
    /// The document in which a referee hands this verdict over.
    pub fn delivery(&self) -> Value {
        object! { DELIVERY => 1, "verdict_capsule" => self.capsule().value().clone() }.into()
    }

    /// The verdict in a delivery, with every check that needs nothing of the node. [`receive`] has the rest.
    pub fn from_delivery(delivery: Value) -> Result<Self, Refusal> {
        let members = delivery.into_object().filter(|members| members.len() == 2 && members[DELIVERY] == Value::Int(1));
        let capsule = members.and_then(|mut members| members.remove("verdict_capsule")).ok_or(Refusal::Shape)?;
        if capsule.to_string().len() > MAX_VERDICT_BYTES {
            return Err(Refusal::TooLong);
        }
        let verdict = Self::check(capsule)?;
        let facts = verdict.facts();
        facts.subjects.peers().chain(facts.model.as_deref()).try_for_each(|name| clean_name(name).map(drop))?;
        if facts.subjects.repeats_a_record() { Err(Refusal::SameRecord) } else { Ok(verdict) }
    }
}

/// Decides on a verdict from [`Verdict::from_delivery`]. One that a trusted referee signed is taken even if it was
/// not asked for or repeats another, so that the log shows it and the counts can say why it is left out.
pub fn receive<I: Index>(index: &I, verdict: &Verdict, now: Timestamp) -> Result<Received, I::Error> {
    let (facts, key) = (verdict.facts(), verdict.signer());
    if let Err(error) = verdict.check_signer(index.key_of(&facts.referee)?) {
        return Ok(Received::Refused(error.into()));
    }
    if let Some(position) = index.cited_at(&facts.verdict_id)? {
        return Ok(Received::Held(position));
    }
    if is_a_party(index, &key, &facts.subjects)? {
        return Ok(Received::Refused(Refusal::RefereeIsAParty));
    }
    let ask = index.asked(&facts.subjects.once_key(&key))?;
    let side =
        Side::Received { held: ask.as_ref().and(facts.subjects.records().next()), from: Some(facts.referee.clone()) };
    Ok(Received::New(Citation::of(verdict, side, ask.and_then(|ask| ask.id), now).into()))
}

pub(super) fn is_a_party<I: Index>(index: &I, referee: &PublicKey, subjects: &Subjects) -> Result<bool, I::Error> {
    subjects.peers().try_fold(false, |found, peer| Ok(found || index.key_of(peer)?.as_ref() == Some(referee)))
}
