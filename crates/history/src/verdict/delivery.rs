//! Delivering and receiving a verdict, as the document `{"adjudication_delivery": 1, "verdict_capsule": {...}}`.
//!
//! Mesh-LLM also carries a signed verdict in a referee's reply, and in the lines that it stores beside its log. Those
//! repeat the verdict's facts without a signature, so only their `verdict_capsule` is read.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{PublicKey, Timestamp, object};

use crate::{Citation, Index, NameError, Side, Subjects, Verdict, VerdictError, clean_name};

const DELIVERY: &str = "adjudication_delivery";
/// The member that marks a Mesh-LLM referee's reply.
const REPLY: &str = "adjudication_verdict";
/// The longest verdict that a node accepts. The limit exists because a node stores every accepted verdict. A typical
/// verdict has 2 KB.
pub const MAX_VERDICT_BYTES: usize = 64 * 1024;

/// Why a delivery is refused. Nothing is stored or sealed for a refused delivery.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The document is not a delivery, a Mesh-LLM referee's reply, or a line in which Mesh-LLM stores a verdict.
    #[error(
        "not a delivery: expected exactly `{DELIVERY}` 1 and `verdict_capsule`, or a Mesh-LLM referee's reply or stored \
         verdict"
    )]
    Shape,
    /// The verdict is longer than [`MAX_VERDICT_BYTES`].
    #[error("the verdict is longer than {MAX_VERDICT_BYTES} bytes")]
    TooLong,
    /// The capsule is not a valid verdict, or is not signed by a trusted referee.
    #[error(transparent)]
    Unverified(#[from] VerdictError),
    /// The verdict has an invalid peer or model name.
    #[error("in the verdict, {0}")]
    Name(#[from] NameError),
    /// The verdict compares a record with itself.
    #[error("the verdict names one record twice")]
    SameRecord,
    /// The referee's key is also trusted under the name of a peer that the verdict judges.
    #[error("the referee's key is on file for a peer that it judges")]
    RefereeIsAParty,
}

/// What to do with a verdict that was delivered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Received {
    /// The verdict is new. Store it and seal this citation in one commit. The gates then decide whether it counts.
    New(Box<Citation>),
    /// The record at this position already cites the verdict, so there is nothing to do.
    Held(u64),
    /// The verdict must be refused.
    Refused(Refusal),
}

impl Verdict {
    /// Returns the document in which a referee delivers this verdict.
    pub fn delivery(&self) -> Value {
        object! { DELIVERY => 1, "verdict_capsule" => self.capsule().value().clone() }.into()
    }

    /// Extracts the verdict from a delivery, a Mesh-LLM referee's reply or one of Mesh-LLM's stored lines. It runs every
    /// check that does not need the node's index, and [`receive`] runs the rest.
    pub fn from_delivery(delivery: Value) -> Result<Self, Refusal> {
        let members = delivery.into_object().filter(carries_verdict);
        let capsule = members.and_then(|mut members| members.remove("verdict_capsule")).ok_or(Refusal::Shape)?;
        if capsule.to_string().len() > MAX_VERDICT_BYTES {
            return Err(Refusal::TooLong);
        }
        let verdict = Self::check(capsule)?;
        let facts = verdict.facts();
        for name in facts.subjects.peers().chain(facts.model.as_deref()) {
            clean_name(name)?;
        }
        if facts.subjects.repeats_a_record() { Err(Refusal::SameRecord) } else { Ok(verdict) }
    }
}

fn carries_verdict(document: &Object) -> bool {
    match (document.get(DELIVERY), document.get(REPLY)) {
        (Some(version), _) => *version == Value::Int(1) && document.len() == 2,
        (None, Some(version)) => *version == Value::Int(1),
        (None, None) => document.contains("verdict_capsule_id"),
    }
}

/// Decides what to do with a verdict from [`Verdict::from_delivery`].
///
/// A verdict that a trusted referee signed is accepted even if it was not asked for or repeats another. The log then
/// shows it, and the counts can say why it is excluded.
pub fn receive<I: Index>(index: &I, verdict: &Verdict, now: Timestamp) -> Result<Received, I::Error> {
    let facts = verdict.facts();
    let key = verdict.signer();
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
    let held = if ask.is_some() { facts.subjects.records().next() } else { None };
    let side = Side::Received { held, from: Some(facts.referee.clone()) };
    Ok(Received::New(Citation::of(verdict, side, ask.and_then(|ask| ask.id), now).into()))
}

pub(super) fn is_a_party<I: Index>(index: &I, referee: &PublicKey, subjects: &Subjects) -> Result<bool, I::Error> {
    for peer in subjects.peers() {
        if index.key_of(peer)?.as_ref() == Some(referee) {
            return Ok(true);
        }
    }
    Ok(false)
}
