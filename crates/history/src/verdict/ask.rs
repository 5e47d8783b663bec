//! An ask is a request for a verdict. The asker seals it in its own log, and then sends it to the referee.

use hindlog_capsule::{ActionType, BuildError, Capsule, Rejected, compute_attestation, disclosure};
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey, SigningKey, object};

use super::{ASK, signed};
use crate::mesh::{self, Misattribution};
use crate::record::{optional, required, text};
use crate::{
    Asked, Citation, Draft, Index, Malformed, NameError, Occasion, Ruling, RulingError, Side, Subject, Subjects,
    Verdict, VerdictError, clean_name, concealed,
};

/// A request that one referee judge one or two records.
///
/// ```
/// use hindlog_history::wire::{Digest, SigningKey};
/// use hindlog_history::{Ask, AskError, Subject};
///
/// let key = SigningKey::from_seed([2; 32]).public();
/// let subjects = [Subject { peer: "provider-b".into(), record: Digest::of("a record") }];
/// assert!(Ask::new("evals", key, &subjects, None).is_ok());
/// // A peer cannot judge its own work.
/// assert_eq!(Ask::new("provider-b", key, &subjects, None), Err(AskError::Parties));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ask {
    referee: String,
    referee_key: PublicKey,
    subjects: Subjects,
    model: Option<String>,
}

/// Why an ask cannot be made, read or answered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AskError {
    /// There are no subjects, or more than two.
    #[error("a verdict is about one record or two, not {0}")]
    Count(usize),
    /// The name of the referee, a peer or the model is invalid.
    #[error(transparent)]
    Name(#[from] NameError),
    /// The referee is one of the peers, or the two peers are the same.
    #[error("the referee and the peers that it judges must all be different")]
    Parties,
    /// One record is named twice.
    #[error("the two records must be different")]
    SameRecord,
    /// The document does not have the members of an [`AskDocument`].
    #[error("not an ask: expected `verdict_ask` 1 or 2, `ask_capsule` and `records`")]
    Shape,
    /// The ask's record is concealed, and the document does not open it.
    #[error("the ask's `opening` is missing, or is not what its record commits to")]
    Opening,
    /// A capsule in the document does not verify.
    #[error("a capsule in the ask does not verify: {0}")]
    Capsule(#[from] Rejected),
    /// The ask's record has a missing or malformed member, or is unsigned.
    #[error("the ask's {0}")]
    Member(#[from] Malformed),
    /// The document includes a record that the ask is not about.
    #[error("the ask carries the record {0}, which it is not about")]
    Unrelated(Digest),
    /// The document includes a Mesh-LLM half that another peer served than the one that the ask names.
    #[error("in the ask, {0}")]
    Misattributed(#[from] Misattribution),
    /// The document discloses a payload that does not match its record's digest.
    #[error("in the ask, {0}")]
    Payload(#[from] disclosure::DisclosureFinding),
    /// The ask is addressed to a referee with another key.
    #[error("the ask is for the referee whose key is {0}")]
    OtherReferee(PublicKey),
    /// The ruling is not valid for the ask's subjects.
    #[error(transparent)]
    Ruling(#[from] RulingError),
    /// The verdict could not be sealed.
    #[error(transparent)]
    Build(#[from] BuildError),
    /// The verdict that was sealed fails its own check.
    #[error(transparent)]
    Verdict(#[from] VerdictError),
}

impl Ask {
    /// Creates an ask to the holder of `referee_key`, whom the asker knows as `referee`. A node that is its own referee
    /// passes its own name and key.
    ///
    /// If a judged record commits to a peer, the caller must have checked that it commits to the peer named in
    /// `subjects`.
    pub fn new(
        referee: &str,
        referee_key: PublicKey,
        subjects: &[Subject],
        model: Option<&str>,
    ) -> Result<Self, AskError> {
        let clean = |subject: &Subject| clean_name(&subject.peer).map(|peer| Subject { peer: peer.into(), ..*subject });
        let subjects = match subjects {
            [only] => Subjects::Single(clean(only)?),
            [a, b] => Subjects::Pair([clean(a)?, clean(b)?]),
            _ => return Err(AskError::Count(subjects.len())),
        };
        let referee = clean_name(referee)?;
        if !subjects.apart_from(referee) {
            return Err(AskError::Parties);
        }
        if subjects.repeats_a_record() {
            return Err(AskError::SameRecord);
        }
        let model = model.map(clean_name).transpose()?.map(Into::into);
        Ok(Self { referee: referee.into(), referee_key, subjects, model })
    }

    /// Returns the asker's name for the referee. The verdict must use the same name.
    pub fn referee(&self) -> &str {
        &self.referee
    }

    /// The key that must sign the verdict.
    pub fn referee_key(&self) -> PublicKey {
        self.referee_key
    }

    /// Returns the records to be judged, with their peers.
    pub fn subjects(&self) -> &Subjects {
        &self.subjects
    }

    /// The model under which the verdict is counted.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    /// Returns the ask's idempotency key, under which it is indexed. Only the first verdict for each key counts, so
    /// asking again changes nothing.
    pub fn once_key(&self) -> Digest {
        self.subjects.once_key(&self.referee_key)
    }

    /// Returns whether the referee's key is trusted under the name of a peer that it would judge.
    /// [`receive`](crate::receive) refuses a verdict from such a referee.
    pub fn referee_is_a_party<I: Index>(&self, index: &I) -> Result<bool, I::Error> {
        super::delivery::is_a_party(index, &self.referee_key, &self.subjects)
    }

    /// Drafts the record of this ask. The header has no links, which would show the judged records of a concealed ask.
    pub fn draft(&self, occasion: &Occasion<'_>) -> Draft {
        let mut section = object! { "referee_key_id" => self.referee_key, "referee_node_id" => &self.referee };
        section.insert_some("model_hash", self.model());
        self.subjects.write(&mut section);
        let about = Description::new(ASK, EpistemicType::ProducerClaim);
        Draft { capsule: occasion.numbered(ASK, ActionType::Fyi, section), about }
    }
}

/// An ask as its record holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SealedAsk {
    /// The record's id.
    pub id: Digest,
    /// The key that signed the record.
    pub asker: PublicKey,
    /// What was asked.
    pub ask: Ask,
}

/// A newly signed verdict, and the referee's own record of it. The referee must seal the citation before it sends the
/// verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issued {
    /// The signed verdict, to deliver to the asker.
    pub verdict: Verdict,
    /// The record to seal in the referee's log.
    pub citation: Citation,
}

impl SealedAsk {
    /// Returns the index row for an ask that the node sealed at `position`. Store it under [`Ask::once_key`].
    pub fn row(&self, position: u64) -> Asked {
        Asked { position, id: Some(self.id), subjects: Some(self.ask.subjects.clone()), model: self.ask.model.clone() }
    }

    /// Signs `ruling` as the verdict on this ask. `key` must be the referee's key, and `nonce` must be fresh.
    pub fn issue(
        &self,
        ruling: &Ruling,
        occasion: &Occasion<'_>,
        key: &SigningKey,
        nonce: [u8; 32],
    ) -> Result<Issued, AskError> {
        if key.public() != self.ask.referee_key {
            return Err(AskError::OtherReferee(self.ask.referee_key));
        }
        ruling.check(&self.ask.subjects)?;
        let verdict = Verdict::of(signed::sign(&self.ask, ruling, occasion, key, nonce)?)?;
        let side = Side::Issued { asker: Some(self.asker), answer: None };
        Ok(Issued { citation: Citation::of(&verdict, side, Some(self.id), occasion.now), verdict })
    }

    pub(crate) fn read(record: &Value) -> Result<Self, Malformed> {
        let section = &compute_attestation(record)[ASK];
        let subjects = if section.get("halves").is_some() {
            Subjects::read_pair(section)
        } else {
            Subjects::read_single(section)
        }?;
        let referee = required(section, "referee_node_id", text)?;
        let model = optional(section, "model_hash", text)?;
        let ask = Ask::new(
            &referee,
            required(section, "referee_key_id", Value::parsed)?,
            subjects.as_slice(),
            model.as_deref(),
        );
        // A verdict must repeat the names exactly, so a name that `Ask::new` had to trim makes the record malformed.
        let ask = ask.ok().filter(|ask| ask.referee == referee && ask.subjects == subjects).ok_or(Malformed(ASK))?;
        Ok(Self {
            id: required(record, "capsule_id", Value::as_digest)?,
            asker: required(record, "key_id", Value::parsed)?,
            ask,
        })
    }
}

/// The document that is sent to a referee: `{"verdict_ask": 2, "ask_capsule": {...}, "opening": {...}, "records": [...]}`.
///
/// `ask_capsule` is the asker's signed record, and `opening` opens what that conceals. `records` holds a Disclosure
/// Envelope for each judged record that the asker shows, with whichever payloads it chooses. Version 1 is the same
/// without `opening`, for a record that conceals nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AskDocument {
    ask: SealedAsk,
    value: Value,
}

impl AskDocument {
    /// Builds the document, and runs [`AskDocument::check`] on it.
    pub fn new(ask_record: Value, opening: Option<Value>, envelopes: Vec<Value>) -> Result<Self, AskError> {
        let version = if opening.is_some() { 2 } else { 1 };
        let mut document = object! { ASK => version, "ask_capsule" => ask_record, "records" => envelopes };
        document.insert_some("opening", opening);
        Self::check(document.into())
    }

    /// Verifies the asker's signature and opening, that each included record is one that the ask is about, and that each
    /// payload matches its record. Anyone can sign an ask, so the referee must decide whether to answer
    /// [`SealedAsk::asker`].
    pub fn check(value: Value) -> Result<Self, AskError> {
        let is_known_version = matches!(value[ASK], Value::Int(1 | 2));
        let envelopes = value["records"].as_array().filter(|_| is_known_version).ok_or(AskError::Shape)?;
        let record = Capsule::check_allowing_unsigned(value["ask_capsule"].clone())?;
        let ask = SealedAsk::read(&*concealed::reveal(record.value(), &value["opening"]).ok_or(AskError::Opening)?)?;
        let mut unseen: Vec<_> = ask.ask.subjects.as_slice().iter().collect();
        for envelope in envelopes {
            let id = Capsule::check_allowing_unsigned(envelope["capsule"].clone())?.id();
            let place = unseen.iter().position(|subject| subject.record == id).ok_or(AskError::Unrelated(id))?;
            unseen.swap_remove(place).check_served_by(mesh::served_by(&envelope["capsule"]))?;
            let mut findings = disclosure::verify(envelope).findings.into_iter();
            if let Some(fault) = findings.find(|finding| finding.code != disclosure::Code::Match) {
                return Err(fault.into());
            }
        }
        Ok(Self { ask, value })
    }

    /// Returns the verified ask.
    pub fn ask(&self) -> &SealedAsk {
        &self.ask
    }

    /// Returns the document as JSON.
    pub fn value(&self) -> &Value {
        &self.value
    }
}
