//! The parts that all of this crate's records share: drafting a record, and reading one back.

use hindlog_capsule::{
    ActionType, BuildError, Builder, Disposition, Producer, Sealed, VerdictClass, compute_attestation,
};
use hindlog_evidence_layer::Description;
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, SigningKey, Timestamp, hex};

use crate::{
    Citation, HostChange, Retraction, Rule, SealedAsk, SealedChoice, TrustChange, concealed, routing, rule, trust,
    verdict,
};

/// The context in which a record is made: its producer, its time and its log position.
#[derive(Clone, Copy, Debug)]
pub struct Occasion<'a> {
    /// The capsule's `operator` and `developer`.
    pub producer: &'a Producer,
    /// The capsule's `model_attestation.provider`.
    pub provider: &'a str,
    /// The current time. Every sealed time is rounded down to the minute.
    pub now: Timestamp,
    /// The log position that the record will get. It makes `action_id` unique for records that have no other
    /// identifier.
    pub position: u64,
}

/// A record that is ready for a store, which adds the chain, the header and the nonce. Call [`Draft::conceal`] first,
/// unless the record is to show its names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    /// The unfinished capsule.
    pub capsule: Builder,
    /// The record type, epistemic type and links for the record's header.
    pub about: Description,
}

/// The `action_id` prefix of the record layouts that Mesh-LLM defines.
pub(crate) const MESH: &str = "mesh-poc";
/// The `action_id` prefix of the record layouts that this crate defines.
pub(crate) const OURS: &str = "hindlog";

impl Occasion<'_> {
    /// Starts a capsule that holds `section` as the member `name` of `compute_attestation`. Its `action_id` is
    /// `owner/kind/instance`, where `kind` is `name` with hyphens for underscores.
    pub(crate) fn capsule(
        &self,
        owner: &str,
        name: &str,
        instance: &str,
        action: ActionType,
        section: Object,
    ) -> Builder {
        let kind = name.replace('_', "-");
        Builder::new(self.producer, &format!("{owner}/{kind}/{instance}"), action, self.now.floor_minute())
            .domain("action")
            .provenance("collector")
            .model(&format!("n/a-{kind}"), self.provider)
            // The approver is a policy even for a manual action, because a local call does not prove that a person
            // acted.
            .disposition(Disposition::accepted(VerdictClass::EXECUTED))
            .attest(name, section)
    }

    /// Like [`Self::capsule`], for one of this crate's own record types, with the log position as the instance.
    pub(crate) fn numbered(&self, name: &str, action: ActionType, section: Object) -> Builder {
        self.capsule(OURS, name, &self.position.to_string(), action, section)
    }
}

impl Draft {
    /// Seals the draft as Mesh-LLM does: chained to `head`, and with no evidence header. `nonce` must be fresh.
    pub fn seal_without_header(
        self,
        key: &SigningKey,
        nonce: [u8; 32],
        head: Option<Digest>,
    ) -> Result<Sealed, BuildError> {
        self.capsule.attest("store_nonce", hex::encode(nonce)).follows(head).sign(key)
    }
}

/// The parsed content of one of this crate's records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    /// The node asked a referee.
    Ask(SealedAsk),
    /// The node issued or received a verdict.
    Citation(Citation),
    /// The node withdrew verdicts of its own.
    Retraction(Retraction),
    /// A peer was blocked or unblocked, or its contradictions were spent.
    Choice(SealedChoice),
    /// The rule was set, or turned off.
    Rule(Option<Rule>),
    /// A referee was added or removed.
    Trust(TrustChange),
    /// The node switched to another host for its blocks.
    Host(HostChange),
}

/// A member of one of this crate's records is missing or has the wrong form. The field is the member's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is missing or malformed")]
pub struct Malformed(pub &'static str);

impl Fact {
    /// Like [`Fact::read`], for a record that may be concealed. `opening` is what [`Draft::conceal`] returned, or null.
    pub fn open(record: &Value, opening: &Value) -> Result<Option<Self>, Malformed> {
        Self::read(&*concealed::reveal(record, opening).ok_or(Malformed("opening"))?)
    }

    /// Parses a record that conceals nothing. Returns `None` if it is not one of this crate's records.
    ///
    /// Nothing is verified here, and any capsule can hold the same JSON members. Act only on records that the node
    /// itself sealed.
    pub fn read(record: &Value) -> Result<Option<Self>, Malformed> {
        let sections = compute_attestation(record);
        let fact = if let Some(citation) = Citation::read(sections) {
            Self::Citation(citation?)
        } else if let Some(choice) = SealedChoice::read(sections) {
            Self::Choice(choice?)
        } else if sections.get(verdict::ASK).is_some() {
            Self::Ask(SealedAsk::read(record)?)
        } else if let Some(section) = sections.get(verdict::RETRACTION) {
            Self::Retraction(Retraction::read(section)?)
        } else if let Some(section) = sections.get(rule::MEMBER) {
            Self::Rule(Rule::read(section)?)
        } else if let Some(section) = sections.get(trust::MEMBER) {
            Self::Trust(TrustChange::read(section)?)
        } else if let Some(section) = sections.get(routing::HOST) {
            Self::Host(HostChange::read(section)?)
        } else {
            return Ok(None);
        };
        Ok(Some(fact))
    }
}

/// The sections that hold a verdict on two records and on one.
pub(crate) const VERDICT_FAMILIES: [&str; 2] = [verdict::PAIR, verdict::SINGLE];
/// The sections of this layer's other records.
const SECTIONS: [&str; 8] = [
    crate::Pool::RECORD_TYPE,
    verdict::ASK,
    verdict::RETRACTION,
    routing::HOST,
    routing::CHOICE,
    routing::SPENT,
    rule::MEMBER,
    trust::MEMBER,
];

/// Whether a record is one of this layer's, well formed or not, and whoever sealed it. These show whom a node judges
/// and blocks, or at least when it does, so they are never served.
pub fn is_private(record: &Value) -> bool {
    // Mesh-LLM has further sections of the first family, such as that for a refused delivery.
    let mut names = compute_attestation(record).as_object().into_iter().flat_map(Object::names);
    names.any(|name| SECTIONS.contains(&name) || VERDICT_FAMILIES.iter().any(|family| name.starts_with(family)))
}

/// Returns every `record_type` that this crate drafts.
pub fn record_types() -> Vec<String> {
    let mut types = Vec::from(SECTIONS.map(String::from));
    for family in VERDICT_FAMILIES {
        types.extend([format!("{family}_issued"), format!("{family}_received")]);
    }
    types
}

/// Reads a required member with `read`.
pub(crate) fn required<'a, T>(
    section: &'a Value,
    name: &'static str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<T, Malformed> {
    read(&section[name]).ok_or(Malformed(name))
}

/// Reads an optional member with `read`. An absent or null member gives `None`, and one of the wrong form is an error.
pub(crate) fn optional<'a, T>(
    section: &'a Value,
    name: &'static str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<Option<T>, Malformed> {
    if section[name].is_null() { Ok(None) } else { required(section, name, read).map(Some) }
}

/// Reads a string that is not empty.
pub(crate) fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(Into::into)
}

/// Reads each item of an array with `read`. Returns `None` if any item fails.
pub(crate) fn list<T, C: FromIterator<T>>(value: &Value, read: impl Fn(&Value) -> Option<T>) -> Option<C> {
    value.as_array()?.iter().map(read).collect()
}
