//! A node's own record of a verdict that it issued or received.

use hindlog_capsule::{ActionType, Artifact, Reference};
use hindlog_evidence_layer::{Description, EpistemicType, Link};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, PublicKey, Timestamp, object};

use crate::record::{MESH, optional, required, text};
use crate::{Draft, Facts, Malformed, Occasion, Subjects, Verdict};

type ReadSubjects = fn(&Value) -> Result<Subjects, Malformed>;

/// For each kind of citation: its member in `compute_attestation`, whether the verdict was received, and the reader of
/// its subjects. If a record has several, the first in this list is read.
const SECTIONS: [(&str, bool, ReadSubjects); 4] = [
    ("adjudication_received", true, Subjects::read_pair),
    ("adjudication_issued", false, Subjects::read_pair),
    ("record_verdict_received", true, Subjects::read_single),
    ("record_verdict_issued", false, Subjects::read_single),
];

/// A node's own record of a verdict that it issued or received. The members that Mesh-LLM's layout lacks are written
/// only when they are set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Citation {
    /// What the verdict says.
    pub facts: Facts,
    /// Whether the node issued or received the verdict.
    pub side: Side,
    /// When the node issued or received the verdict, by its own clock. `None` if the record has no valid time.
    pub time: Option<Timestamp>,
    /// The key that signed the verdict, which the verdict's id does not cover. `None` in Mesh-LLM's records.
    pub referee_key: Option<PublicKey>,
    /// The id of the ask that the verdict answers. `None` in Mesh-LLM's records, and for a verdict that was not asked
    /// for.
    pub ask: Option<Digest>,
    /// The person, program or model whose ruling the node signed as its own.
    pub grader: Option<String>,
}

/// Whether a node issued or received a verdict.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Side {
    /// The node was the referee.
    Issued {
        /// The key of the node that asked. `None` in Mesh-LLM's records.
        asker: Option<PublicKey>,
        /// The id of the record of the referee's own answer to the judged request, if the referee compared against one.
        answer: Option<Digest>,
    },
    /// A referee's verdict was delivered to the node.
    Received {
        /// The id of the judged record that this node holds.
        held: Option<Digest>,
        /// The name of the node that delivered the verdict.
        from: Option<String>,
    },
}

impl Citation {
    /// Drafts the record of this citation. Outside its section, the record holds no id that another log could hold
    /// too: its only link is to the node's own ask. So once it is [concealed](Draft::conceal), nothing ties it to a
    /// judged record, or to the other party's record of the same verdict.
    pub fn draft(&self, occasion: &Occasion<'_>) -> Draft {
        let own_ask = match self.side {
            Side::Issued { asker, .. } if asker != self.referee_key => None,
            _ => self.ask,
        };
        let about = self.description().with_links(own_ask.map(Link::cites));
        Draft { capsule: occasion.numbered(&about.record_type, ActionType::Fyi, self.section()), about }
    }

    /// Drafts the record exactly as Mesh-LLM writes it, with the verdict's id in its `action_id` and its references.
    pub fn draft_as_mesh_llm(&self, occasion: &Occasion<'_>) -> Draft {
        let Facts { verdict_id, subjects, .. } = &self.facts;
        let mut cited = vec![(*verdict_id, "adjudication_verdict")];
        if let Side::Issued { answer, .. } = self.side {
            cited.extend(answer.map(|answer| (answer, "referee_answer")));
            cited.extend(subjects.records().map(|id| (id, "adjudicated_half")));
        }
        let about = self.description();
        let instance = verdict_id.to_string();
        let mut capsule = occasion.capsule(MESH, &about.record_type, &instance, ActionType::Fyi, self.section());
        for (id, purpose) in cited {
            capsule = capsule.reference(Reference::to(Artifact::sha256("capsule", id)).purpose(purpose.into()));
        }
        Draft { capsule, about }
    }

    /// Returns whether `verdict` has this citation's facts, and is signed with this citation's referee key.
    pub fn is_of(&self, verdict: &Verdict) -> bool {
        *verdict.facts() == self.facts && Some(verdict.signer()) == self.referee_key
    }

    pub(super) fn of(verdict: &Verdict, side: Side, ask: Option<Digest>, now: Timestamp) -> Self {
        let facts = verdict.facts().clone();
        let referee_key = Some(verdict.signer());
        Self { facts, side, time: Some(now.floor_minute()), referee_key, ask, grader: None }
    }

    pub(crate) fn read(sections: &Value) -> Option<Result<Self, Malformed>> {
        Self::read_among(&SECTIONS, sections)
    }

    /// Like [`Citation::read`], for only the two kinds that Mesh-LLM writes.
    pub(crate) fn read_pair(sections: &Value) -> Option<Result<Self, Malformed>> {
        Self::read_among(&SECTIONS[..2], sections)
    }

    fn read_among(kinds: &[(&str, bool, ReadSubjects)], sections: &Value) -> Option<Result<Self, Malformed>> {
        kinds
            .iter()
            .find_map(|&(name, received, subjects)| Some(Self::read_section(sections.get(name)?, received, subjects)))
    }

    fn read_section(section: &Value, received: bool, subjects: ReadSubjects) -> Result<Self, Malformed> {
        let subjects = subjects(section)?;
        if subjects.repeats_a_record() {
            return Err(Malformed("halves"));
        }
        let side = if received {
            Side::Received { held: section["held_half_capsule_id"].as_digest(), from: text(&section["received_from"]) }
        } else {
            let asker = optional(section, "asker_key_id", Value::parsed)?;
            Side::Issued { asker, answer: section["referee_capsule_id"].as_digest() }
        };
        Ok(Self {
            facts: Facts::read(section, required(section, "verdict_capsule_id", Value::as_digest)?, subjects)?,
            time: section[side.time_member()].parsed(),
            referee_key: optional(section, "referee_key_id", Value::parsed)?,
            ask: optional(section, "ask_capsule_id", Value::as_digest)?,
            grader: text(&section["grader"]),
            side,
        })
    }

    fn description(&self) -> Description {
        let (side, epistemic_type) = match self.side {
            Side::Received { .. } => ("received", EpistemicType::ObservedEvent),
            Side::Issued { .. } => ("issued", EpistemicType::Adjudication),
        };
        Description::new(format!("{}_{side}", self.facts.subjects.family()), epistemic_type)
    }

    fn section(&self) -> Object {
        let facts = &self.facts;
        let mut section = object! {
            "referee_node_id" => &facts.referee,
            "verdict" => facts.ruling.as_str(),
            "verdict_capsule_id" => facts.verdict_id,
        };
        facts.subjects.write(&mut section);
        section.insert_some("model_hash", facts.model.as_ref());
        section.insert_some("twin_bracket_id", facts.twin_bracket_id.as_ref());
        section.insert_some("referee_key_id", self.referee_key);
        section.insert_some("ask_capsule_id", self.ask);
        section.insert_some("grader", self.grader.as_ref());
        section.insert_some(self.side.time_member(), self.time.map(Timestamp::floor_minute));
        match &self.side {
            Side::Issued { asker, answer } => {
                section.insert_some("asker_key_id", *asker);
                section.insert_some("referee_capsule_id", *answer);
            }
            Side::Received { held, from } => {
                section.insert_some("held_half_capsule_id", *held);
                section.insert_some("received_from", from.as_ref());
            }
        }
        section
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
