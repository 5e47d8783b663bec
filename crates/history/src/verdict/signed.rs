//! The verdict itself: a capsule that only the referee signs. It is entered in no log; logs cite its id.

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

/// What a verdict says. A node's own record of the verdict repeats it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    /// The verdict's capsule id.
    pub verdict_id: Digest,
    /// The referee's name.
    pub referee: String,
    /// What it found.
    pub ruling: Ruling,
    /// What it judged.
    pub subjects: Subjects,
    /// The model that the peers served.
    pub model: Option<String>,
    /// Mesh-LLM's name for the request that both peers answered.
    pub twin_bracket_id: Option<String>,
}

impl Facts {
    /// Reads the members that a verdict and a citation spell alike.
    pub(crate) fn read(block: &Value, verdict_id: Digest, subjects: Subjects) -> Result<Self, Malformed> {
        let apart = |name: &Value| text(name).filter(|referee| subjects.apart_from(referee));
        Ok(Self {
            verdict_id,
            referee: required(block, "referee_node_id", apart)?,
            ruling: Ruling(required(block, "verdict", text)?),
            model: text(&block["model_hash"]),
            twin_bracket_id: text(&block["twin_bracket_id"]),
            subjects,
        })
    }
}

/// A verdict that is well formed and signed. Whether its key is the named referee's is a separate question.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    capsule: Capsule,
    facts: Facts,
    signer: PublicKey,
}

/// Why something is not a verdict, or not this referee's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerdictError {
    /// The capsule fails.
    #[error(transparent)]
    Capsule(#[from] Rejected),
    /// It has no signature.
    #[error("the verdict is not signed")]
    Unsigned,
    /// It holds no verdict of a known schema, or two.
    #[error("the capsule does not hold exactly one `{PAIR}` or `{SINGLE}` block of a known schema")]
    NoVerdict,
    /// A member is wrong. A referee that is one of the peers, or one peer named twice, is reported so too.
    #[error("the verdict's {0}")]
    Member(#[from] Malformed),
    /// The ruling does not fit.
    #[error(transparent)]
    Ruling(#[from] RulingError),
    /// No key is on file for the referee.
    #[error("no key is on file for the referee {0:?}")]
    UnknownReferee(String),
    /// Some other key signed.
    #[error("the verdict is not signed with the key on file for {0:?}")]
    WrongKey(String),
}

impl Verdict {
    /// Checks a capsule as a verdict of either schema.
    pub fn check(capsule: Value) -> Result<Self, VerdictError> {
        Self::of(Capsule::check(capsule)?)
    }

    /// Checks that it was signed with `on_file`, the key that is held for the referee that it names.
    pub fn check_signer(&self, on_file: Option<PublicKey>) -> Result<(), VerdictError> {
        match on_file {
            Some(key) if key == self.signer => Ok(()),
            Some(_) => Err(VerdictError::WrongKey(self.facts.referee.clone())),
            None => Err(VerdictError::UnknownReferee(self.facts.referee.clone())),
        }
    }

    /// What it says.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// The key that signed.
    pub fn signer(&self) -> PublicKey {
        self.signer
    }

    /// The signed capsule, which the node must keep for as long as the verdict is to count.
    pub fn capsule(&self) -> &Capsule {
        &self.capsule
    }

    /// The whole block, with the members that are not interpreted here.
    pub fn block(&self) -> &Value {
        &compute_attestation(self.capsule.value())[self.facts.subjects.family()]
    }

    pub(super) fn of(capsule: Capsule) -> Result<Self, VerdictError> {
        let blocks = compute_attestation(capsule.value());
        let (block, subjects) = match (blocks.get(PAIR), blocks.get(SINGLE)) {
            // Mesh-LLM does not read `schema`, and has signed more than one.
            (Some(block), None) => {
                let a = Subject::read(block, "half_a_node_id", "half_a_capsule_id")?;
                (block, Subjects::Pair([a, Subject::read(block, "half_b_node_id", "half_b_capsule_id")?]))
            }
            (None, Some(block)) if block["schema"] == SINGLE_SCHEMA => (block, Subjects::read_single(block)?),
            _ => return Err(VerdictError::NoVerdict),
        };
        let facts = Facts::read(block, capsule.id(), subjects)?;
        facts.ruling.check(&facts.subjects)?;
        Ok(Self { signer: capsule.signer().ok_or(VerdictError::Unsigned)?, facts, capsule })
    }
}

/// Signs `ruling` on what `ask` names. Mesh-LLM's members on how answers were compared are left out, as this crate
/// compares none. The judged records are another producer's, so they are references and not a chain parent.
pub(super) fn sign(
    ask: &Ask,
    ruling: &Ruling,
    occasion: &Occasion<'_>,
    key: &SigningKey,
    nonce: [u8; 32],
) -> Result<Capsule, BuildError> {
    let mut block = object! { "referee_node_id" => ask.referee(), "verdict" => ruling.as_str() };
    block.insert_some("model_hash", ask.model());
    let action_id = match ask.subjects() {
        Subjects::Pair([a, b]) => {
            block.insert("schema", PAIR_SCHEMA);
            block.insert("status", ruling.status());
            for (half, subject) in [("a", a), ("b", b)] {
                block.insert(format!("half_{half}_capsule_id"), subject.record);
                block.insert(format!("half_{half}_node_id"), &subject.peer);
            }
            format!("{MESH}/adjudicate/{}", a.record)
        }
        single @ Subjects::Single(subject) => {
            block.insert("schema", SINGLE_SCHEMA);
            single.write(&mut block);
            format!("{OURS}/adjudicate/{}", subject.record)
        }
    };
    let capsule = Builder::new(occasion.producer, &action_id, ActionType::Decide, occasion.now.floor_minute())
        .domain("action")
        .provenance("referee")
        .model("n/a-adjudication", occasion.provider)
        .disposition(Disposition::accepted("assessed".into()))
        .attest("epistemic_type", EpistemicType::Adjudication)
        .attest("store_nonce", hex::encode(nonce))
        .attest(ask.subjects().family(), block);
    let judged =
        ask.subjects().records().map(|id| Reference::to(Artifact::capsule(id)).purpose(CitationPurpose::ACTED_ON));
    Ok(judged.fold(capsule, Builder::reference).sign(key)?.into_parts().0)
}
