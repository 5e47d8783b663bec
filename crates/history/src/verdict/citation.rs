//! A node's own record of a verdict that it issued or received.

use hindlog_capsule::{ActionType, Artifact, Builder, Reference};
use hindlog_evidence_layer::{Description, EpistemicType, Link, LinkType};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, PublicKey, Timestamp, object};

use crate::record::{MESH, OURS, optional, required, text};
use crate::{Draft, Facts, Malformed, Occasion, Subjects, Verdict};

type ReadSubjects = fn(&Value) -> Result<Subjects, Malformed>;

/// Each block's name, whether it is of a received verdict, and how it names its subjects. The first one found is read.
const BLOCKS: [(&str, bool, ReadSubjects); 4] = [
    ("adjudication_received", true, Subjects::read_pair),
    ("adjudication_issued", false, Subjects::read_pair),
    ("record_verdict_received", true, Subjects::read_single),
    ("record_verdict_issued", false, Subjects::read_single),
];

/// What a node seals about a verdict. The optional members that Mesh-LLM lacks are written only when they are set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Citation {
    /// What the verdict says.
    pub facts: Facts,
    /// How the node came by it.
    pub side: Side,
    /// When, by the node's own clock. `None` if a record has no time that can be read.
    pub time: Option<Timestamp>,
    /// The key that signed it, which the verdict's id does not cover. Mesh-LLM lacks it.
    pub referee_key: Option<PublicKey>,
    /// The id of the ask that it answers. Mesh-LLM lacks it.
    pub ask: Option<Digest>,
}

/// How a node came by a verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Side {
    /// It was the referee.
    Issued {
        /// Who asked. Mesh-LLM lacks it.
        asker: Option<PublicKey>,
        /// The record of the referee's own answer to the request, if that was consulted.
        answer: Option<Digest>,
    },
    /// It was delivered.
    Received {
        /// The judged record that this node holds.
        held: Option<Digest>,
        /// Who delivered it.
        from: Option<String>,
    },
}

impl Citation {
    /// The record.
    pub fn draft(&self, occasion: &Occasion<'_>) -> Draft {
        let Facts { verdict_id, subjects, .. } = &self.facts;
        let mut cited = vec![(*verdict_id, "adjudication_verdict")];
        let mut links: Vec<_> = [*verdict_id].into_iter().chain(self.ask).map(Link::cites).collect();
        let (side, epistemic_type) = match &self.side {
            Side::Received { .. } => ("received", EpistemicType::ObservedEvent),
            Side::Issued { answer, .. } => {
                cited.extend(answer.map(|id| (id, "referee_answer")));
                cited.extend(subjects.records().map(|id| (id, "adjudicated_half")));
                links.extend(subjects.records().map(|id| Link::new(LinkType::Adjudicates, id)));
                ("issued", EpistemicType::Adjudication)
            }
        };
        let name = format!("{}_{side}", subjects.family());
        // Mesh-LLM's purposes are not registered, so only its own layout has them. Ours makes do with the links.
        let (owner, cited) = if matches!(subjects, Subjects::Pair(_)) { (MESH, cited) } else { (OURS, Vec::new()) };
        let capsule = occasion.capsule(owner, &name, &verdict_id.to_string(), ActionType::Fyi, self.block());
        let references =
            cited.into_iter().map(|(id, why)| Reference::to(Artifact::sha256("capsule", id)).purpose(why.into()));
        Draft {
            capsule: references.fold(capsule, Builder::reference),
            about: Description::new(name, epistemic_type).with_links(links),
        }
    }

    /// Whether `verdict` says what this does, and is signed with the key that this names.
    pub fn is_of(&self, verdict: &Verdict) -> bool {
        *verdict.facts() == self.facts && Some(verdict.signer()) == self.referee_key
    }

    pub(super) fn of(verdict: &Verdict, side: Side, ask: Option<Digest>, now: Timestamp) -> Self {
        let (facts, referee_key) = (verdict.facts().clone(), Some(verdict.signer()));
        Self { facts, side, time: Some(now.floor_minute()), referee_key, ask }
    }

    pub(crate) fn read(blocks: &Value) -> Option<Result<Self, Malformed>> {
        let found = |(name, received, subjects)| Some(Self::read_block(blocks.get(name)?, received, subjects));
        BLOCKS.into_iter().find_map(found)
    }

    fn read_block(block: &Value, received: bool, subjects: ReadSubjects) -> Result<Self, Malformed> {
        let subjects = subjects(block)?;
        if subjects.repeats_a_record() {
            return Err(Malformed("halves"));
        }
        let side = if received {
            Side::Received { held: block["held_half_capsule_id"].as_digest(), from: text(&block["received_from"]) }
        } else {
            let asker = optional(block, "asker_key_id", Value::parsed)?;
            Side::Issued { asker, answer: block["referee_capsule_id"].as_digest() }
        };
        Ok(Self {
            facts: Facts::read(block, required(block, "verdict_capsule_id", Value::as_digest)?, subjects)?,
            time: block[side.time_member()].parsed(),
            referee_key: optional(block, "referee_key_id", Value::parsed)?,
            ask: optional(block, "ask_capsule_id", Value::as_digest)?,
            side,
        })
    }

    fn block(&self) -> Object {
        let facts = &self.facts;
        let mut block = object! {
            "referee_node_id" => &facts.referee,
            "verdict" => facts.ruling.as_str(),
            "verdict_capsule_id" => facts.verdict_id,
        };
        facts.subjects.write(&mut block);
        block.insert_some("model_hash", facts.model.as_ref());
        block.insert_some("twin_bracket_id", facts.twin_bracket_id.as_ref());
        block.insert_some("referee_key_id", self.referee_key);
        block.insert_some("ask_capsule_id", self.ask);
        block.insert_some(self.side.time_member(), self.time.map(Timestamp::floor_minute));
        match &self.side {
            Side::Issued { asker, answer } => {
                block.insert_some("asker_key_id", *asker);
                block.insert_some("referee_capsule_id", *answer);
            }
            Side::Received { held, from } => {
                block.insert_some("held_half_capsule_id", *held);
                block.insert_some("received_from", from.as_ref());
            }
        }
        block
    }
}

impl Side {
    fn time_member(&self) -> &'static str {
        match self {
            Self::Issued { .. } => "issued_at",
            Self::Received { .. } => "received_at",
        }
    }
}
