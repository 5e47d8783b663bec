//! An ask: sealed in the asker's log first, then handed to the referee.

use hindlog_capsule::{ActionType, BuildError, Capsule, Rejected, compute_attestation, disclosure};
use hindlog_evidence_layer::{Description, EpistemicType, Link};
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey, SigningKey, object};

use super::{ASK, signed};
use crate::record::{optional, required, text};
use crate::{
    Asked, Citation, Draft, Index, Malformed, NameError, Occasion, Ruling, RulingError, Side, Subject, Subjects,
    Verdict, VerdictError, clean_name,
};

/// A request that one referee judge one or two records.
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
    /// A name is not acceptable.
    #[error(transparent)]
    Name(#[from] NameError),
    /// The parties are not apart.
    #[error("the referee and the peers that it judges must all be different")]
    Parties,
    /// One record is named twice.
    #[error("the two records must be different")]
    SameRecord,
    /// The document has another shape.
    #[error("not an ask: expected `verdict_ask` 1, `ask_capsule` and `records`")]
    Shape,
    /// A capsule in it fails.
    #[error("a capsule in the ask fails: {0}")]
    Capsule(#[from] Rejected),
    /// The ask's record lacks a member, or its signature.
    #[error("the ask's {0}")]
    Member(#[from] Malformed),
    /// It carries a record that it does not ask about.
    #[error("the ask carries the record {0}, which it is not about")]
    Unrelated(Digest),
    /// It carries a payload that its record does not commit to.
    #[error("in the ask, {0}")]
    Payload(#[from] disclosure::DisclosureFinding),
    /// It is meant for someone else.
    #[error("the ask is for the referee whose key is {0}")]
    OtherReferee(PublicKey),
    /// The ruling does not fit.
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
    /// An ask to the holder of `referee_key`, whom the asker calls `referee`. To be its own judge, a node gives its
    /// own name and key. Where a record commits to a peer, the caller must have checked that it is the one named.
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

    /// The referee, as the asker calls it. The verdict names it the same way.
    pub fn referee(&self) -> &str {
        &self.referee
    }

    /// The key that must sign the verdict.
    pub fn referee_key(&self) -> PublicKey {
        self.referee_key
    }

    /// What is to be judged.
    pub fn subjects(&self) -> &Subjects {
        &self.subjects
    }

    /// The model under which the verdict is counted.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    /// The key under which the ask is indexed. Once a verdict has taken it, asking again changes nothing.
    pub fn once_key(&self) -> Digest {
        self.subjects.once_key(&self.referee_key)
    }

    /// Whether the referee's key is on file under the name of a peer that it would judge. Its verdict would be refused.
    pub fn referee_is_a_party<I: Index>(&self, index: &I) -> Result<bool, I::Error> {
        super::delivery::is_a_party(index, &self.referee_key, &self.subjects)
    }

    /// The record of the ask.
    pub fn draft(&self, occasion: &Occasion<'_>) -> Draft {
        let mut block = object! { "referee_key_id" => self.referee_key, "referee_node_id" => &self.referee };
        block.insert_some("model_hash", self.model());
        self.subjects.write(&mut block);
        let about =
            Description::new(ASK, EpistemicType::ProducerClaim).with_links(self.subjects.records().map(Link::cites));
        Draft { capsule: occasion.numbered(ASK, ActionType::Fyi, block), about }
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

/// A verdict that was just signed, and the referee's own record of it, which is sealed before the verdict leaves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issued {
    /// The verdict.
    pub verdict: Verdict,
    /// What goes in the referee's log.
    pub citation: Citation,
}

impl SealedAsk {
    /// The index row for an ask that the node sealed at `position`. It goes under [`Ask::once_key`].
    pub fn row(&self, position: u64) -> Asked {
        Asked { position, id: Some(self.id), subjects: Some(self.ask.subjects.clone()), model: self.ask.model.clone() }
    }

    /// As the referee, signs `ruling`. `nonce` must be fresh.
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
        let block = &compute_attestation(record)[ASK];
        let subjects =
            if block.get("halves").is_some() { Subjects::read_pair(block) } else { Subjects::read_single(block) }?;
        let (referee, model) = (required(block, "referee_node_id", text)?, optional(block, "model_hash", text)?);
        let ask = Ask::new(
            &referee,
            required(block, "referee_key_id", Value::parsed)?,
            subjects.as_slice(),
            model.as_deref(),
        );
        // A verdict must repeat the names exactly, so they cannot be tidied here.
        let ask = ask.ok().filter(|ask| ask.referee == referee && ask.subjects == subjects).ok_or(Malformed(ASK))?;
        Ok(Self {
            id: required(record, "capsule_id", Value::as_digest)?,
            asker: required(record, "key_id", Value::parsed)?,
            ask,
        })
    }
}

/// What a referee is handed: `{"verdict_ask": 1, "ask_capsule": {...}, "records": [...]}`.
///
/// `ask_capsule` is the asker's signed record. `records` holds a Disclosure Envelope for each judged record that the
/// asker shows, with whichever payloads it chooses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AskDocument {
    ask: SealedAsk,
    value: Value,
}

impl AskDocument {
    /// Puts the document together, and checks it as the referee will.
    pub fn new(ask_record: Value, envelopes: Vec<Value>) -> Result<Self, AskError> {
        Self::check(object! { ASK => 1, "ask_capsule" => ask_record, "records" => envelopes }.into())
    }

    /// Checks the asker's signature, and that each record and payload shown is one that the ask is about. Anyone can
    /// ask: whether to answer [`SealedAsk::asker`] is the referee's choice.
    pub fn check(value: Value) -> Result<Self, AskError> {
        let envelopes = value["records"].as_array().filter(|_| value[ASK] == Value::Int(1)).ok_or(AskError::Shape)?;
        let ask = SealedAsk::read(Capsule::check(value["ask_capsule"].clone())?.value())?;
        let mut unseen: Vec<_> = ask.ask.subjects.records().collect();
        for envelope in envelopes {
            let id = Capsule::check(envelope["capsule"].clone())?.id();
            let place = unseen.iter().position(|record| *record == id).ok_or(AskError::Unrelated(id))?;
            unseen.swap_remove(place);
            let mut findings = disclosure::verify(envelope).findings.into_iter();
            findings.find(|finding| finding.code != disclosure::Code::Match).map_or(Ok(()), Err)?;
        }
        Ok(Self { ask, value })
    }

    /// The ask.
    pub fn ask(&self) -> &SealedAsk {
        &self.ask
    }

    /// The document.
    pub fn value(&self) -> &Value {
        &self.value
    }
}
