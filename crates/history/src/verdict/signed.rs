//! The verdict: a capsule that the referee signs. It is not appended to any log; logs hold citations of its id.

use hindlog_capsule::{
    ActionType, Artifact, BuildError, Builder, Capsule, CitationPurpose, Disposition, Reference, Rejected,
    compute_attestation,
};
use hindlog_evidence_layer::EpistemicType;
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey, SigningKey, hex, object};

use super::{PAIR, SINGLE};
use crate::record::{MESH, OURS, required, text};
use crate::{Ask, Malformed, Occasion, Ruling, RulingError, Subject, Subjects};

const PAIR_SCHEMA: &str = "capsule-emit-mesh/adjudication/v1";
const SINGLE_SCHEMA: &str = "hindlog/record-verdict/v1";

/// The content of a verdict. A [`Citation`](crate::Citation) of the verdict repeats these facts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    /// The verdict's capsule id.
    pub verdict_id: Digest,
    /// The referee's name.
    pub referee: String,
    /// The referee's finding.
    pub ruling: Ruling,
    /// The judged records, with their peers.
    pub subjects: Subjects,
    /// The model that the peers served.
    pub model: Option<String>,
    /// Mesh-LLM's name for the request that both peers answered.
    pub twin_bracket_id: Option<String>,
}

impl Facts {
    /// Reads the members that have the same names in a verdict and in a citation.
    pub(crate) fn read(section: &Value, verdict_id: Digest, subjects: Subjects) -> Result<Self, Malformed> {
        let apart = |name: &Value| text(name).filter(|referee| subjects.apart_from(referee));
        Ok(Self {
            verdict_id,
            referee: required(section, "referee_node_id", apart)?,
            ruling: Ruling(required(section, "verdict", text)?),
            model: text(&section["model_hash"]),
            twin_bracket_id: text(&section["twin_bracket_id"]),
            subjects,
        })
    }
}

/// A verdict that is well formed and validly signed. [`Verdict::check_signer`] checks that the signer is the named
/// referee.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    capsule: Capsule,
    facts: Facts,
    signer: PublicKey,
}

/// Why something is not a verdict, or not this referee's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerdictError {
    /// The capsule does not verify.
    #[error(transparent)]
    Capsule(#[from] Rejected),
    /// The capsule has no signature.
    #[error("the verdict is not signed")]
    Unsigned,
    /// The capsule holds no verdict of a known schema, or holds two verdicts.
    #[error("the capsule does not hold exactly one `{PAIR}` or `{SINGLE}` member of a known schema")]
    NoVerdict,
    /// A member is missing or malformed. This also covers a referee that is one of the peers, and a peer that is named
    /// twice.
    #[error("the verdict's {0}")]
    Member(#[from] Malformed),
    /// The ruling is not valid for the verdict's subjects.
    #[error(transparent)]
    Ruling(#[from] RulingError),
    /// The node has no trusted key under the referee's name.
    #[error("no key is on file for the referee {0:?}")]
    UnknownReferee(String),
    /// The verdict is signed with a key other than the one trusted under the referee's name.
    #[error("the verdict is not signed with the key on file for {0:?}")]
    WrongKey(String),
}

impl Verdict {
    /// Verifies a capsule as a signed verdict on one record or on two.
    pub fn check(capsule: Value) -> Result<Self, VerdictError> {
        Self::of(Capsule::check_allowing_unsigned(capsule)?)
    }

    /// Checks that the verdict was signed with `on_file`, the key that the node trusts under the referee's name.
    pub fn check_signer(&self, on_file: Option<PublicKey>) -> Result<(), VerdictError> {
        match on_file {
            Some(key) if key == self.signer => Ok(()),
            Some(_) => Err(VerdictError::WrongKey(self.facts.referee.clone())),
            None => Err(VerdictError::UnknownReferee(self.facts.referee.clone())),
        }
    }

    /// Returns the content of the verdict.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// Returns the key that signed the verdict.
    pub fn signer(&self) -> PublicKey {
        self.signer
    }

    /// The signed capsule, which the node must keep for as long as the verdict is to count.
    pub fn capsule(&self) -> &Capsule {
        &self.capsule
    }

    pub(super) fn of(capsule: Capsule) -> Result<Self, VerdictError> {
        let sections = compute_attestation(capsule.value());
        let (section, subjects) = match (sections.get(PAIR), sections.get(SINGLE)) {
            // `schema` is not checked here, because Mesh-LLM ignores it and has signed verdicts with several values.
            (Some(section), None) => {
                let a = Subject::read(section, "half_a_node_id", "half_a_capsule_id")?;
                (section, Subjects::Pair([a, Subject::read(section, "half_b_node_id", "half_b_capsule_id")?]))
            }
            (None, Some(section)) if section["schema"] == SINGLE_SCHEMA => (section, Subjects::read_single(section)?),
            _ => return Err(VerdictError::NoVerdict),
        };
        let facts = Facts::read(section, capsule.id(), subjects)?;
        facts.ruling.check(&facts.subjects)?;
        Ok(Self { signer: capsule.signer().ok_or(VerdictError::Unsigned)?, facts, capsule })
    }
}

/// Builds and signs the verdict capsule for `ask`.
///
/// Mesh-LLM's members on how answers were compared are left out, because this crate compares no answers. The judged
/// records belong to another producer, so the capsule cites them as references instead of chaining to one.
pub(super) fn sign(
    ask: &Ask,
    ruling: &Ruling,
    occasion: &Occasion<'_>,
    key: &SigningKey,
    nonce: [u8; 32],
) -> Result<Capsule, BuildError> {
    let mut section = object! { "referee_node_id" => ask.referee(), "verdict" => ruling.as_str() };
    section.insert_some("model_hash", ask.model());
    let action_id = match ask.subjects() {
        Subjects::Pair([a, b]) => {
            section.insert("schema", PAIR_SCHEMA);
            section.insert("status", ruling.status());
            for (half, subject) in [("a", a), ("b", b)] {
                section.insert(format!("half_{half}_capsule_id"), subject.record);
                section.insert(format!("half_{half}_node_id"), &subject.peer);
            }
            format!("{MESH}/adjudicate/{}", a.record)
        }
        single @ Subjects::Single(subject) => {
            section.insert("schema", SINGLE_SCHEMA);
            single.write(&mut section);
            format!("{OURS}/adjudicate/{}", subject.record)
        }
    };
    let mut capsule = Builder::new(occasion.producer, &action_id, ActionType::Decide, occasion.now.floor_minute())
        .domain("action")
        .provenance("referee")
        .model("n/a-adjudication", occasion.provider)
        .disposition(Disposition::accepted("assessed".into()))
        .attest("epistemic_type", EpistemicType::Adjudication)
        .attest("store_nonce", hex::encode(nonce))
        .attest(ask.subjects().family(), section);
    for id in ask.subjects().records() {
        capsule = capsule.reference(Reference::to(Artifact::capsule(id)).purpose(CitationPurpose::ACTED_ON));
    }
    Ok(capsule.sign(key)?.into_parts().0)
}
