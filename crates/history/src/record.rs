//! What this layer's records have in common: how one is begun, and how one is recognised.

use hindlog_capsule::{
    ActionType, BuildError, Builder, Disposition, Producer, Sealed, VerdictClass, compute_attestation,
};
use hindlog_evidence_layer::Description;
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, SigningKey, Timestamp, hex};

use crate::{Citation, HostChange, Rule, SealedAsk, SealedChoice, TrustChange, routing, rule, trust, verdict};

/// Who makes a record, when, and where in the log.
#[derive(Clone, Copy, Debug)]
pub struct Occasion<'a> {
    /// The capsule's `operator` and `developer`.
    pub producer: &'a Producer,
    /// The capsule's `model_attestation.provider`.
    pub provider: &'a str,
    /// The maker's clock. Every sealed time is cut to the minute.
    pub now: Timestamp,
    /// The position that the record will take. It keeps `action_id` unique where nothing else does.
    pub position: u64,
}

/// A record that is ready for a store, which adds the chain, the header and the nonce.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    /// The unfinished capsule.
    pub capsule: Builder,
    /// What its header says.
    pub about: Description,
}

/// Mesh-LLM's records keep the `action_id` that it gives them.
pub(crate) const MESH: &str = "mesh-poc";
pub(crate) const OURS: &str = "hindlog";

impl Occasion<'_> {
    /// A capsule that holds `block` in `compute_attestation`, under `name`. Its `action_id` is `owner/kind/instance`.
    pub(crate) fn capsule(
        &self,
        owner: &str,
        name: &str,
        instance: &str,
        action: ActionType,
        block: Object,
    ) -> Builder {
        let kind = name.replace('_', "-");
        Builder::new(self.producer, &format!("{owner}/{kind}/{instance}"), action, self.now.floor_minute())
            .domain("action")
            .provenance("collector")
            .model(&format!("n/a-{kind}"), self.provider)
            // Even a manual act is disposed by policy: a local call is no proof of a person.
            .disposition(Disposition::accepted(VerdictClass::EXECUTED))
            .attest(name, block)
    }

    /// As [`Self::capsule`], for a kind of our own that has nothing but its position to tell it apart.
    pub(crate) fn numbered(&self, name: &str, action: ActionType, block: Object) -> Builder {
        self.capsule(OURS, name, &self.position.to_string(), action, block)
    }
}

impl Draft {
    /// Seals it as Mesh-LLM does: after `head`, with a fresh `nonce`, and with no header.
    pub fn seal_without_header(
        self,
        key: &SigningKey,
        nonce: [u8; 32],
        head: Option<Digest>,
    ) -> Result<Sealed, BuildError> {
        self.capsule.attest("store_nonce", hex::encode(nonce)).follows(head).sign(key)
    }
}

/// What one of this layer's records says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    /// The node asked a referee.
    Ask(SealedAsk),
    /// It issued or received a verdict.
    Citation(Citation),
    /// A peer was blocked or unblocked, or its contradictions were spent.
    Choice(SealedChoice),
    /// The rule was set, or turned off.
    Rule(Option<Rule>),
    /// A referee was added or removed.
    Trust(TrustChange),
    /// Blocks take effect on another host from here on.
    Host(HostChange),
}

/// A block of this layer lacks a member, or has it in the wrong form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is missing or malformed")]
pub struct Malformed(pub &'static str);

impl Fact {
    /// Reads a record; `None` if it is not of this layer. Nothing is verified here, and anyone can write such a
    /// block: act only on records that the node itself sealed.
    pub fn read(record: &Value) -> Result<Option<Self>, Malformed> {
        let blocks = compute_attestation(record);
        let citation = || Citation::read(blocks).map(|read| read.map(Self::Citation));
        let choice = || SealedChoice::read(blocks).map(|read| read.map(Self::Choice));
        let ask = || blocks.get(verdict::ASK).map(|_| SealedAsk::read(record).map(Self::Ask));
        let rule = || blocks.get(rule::BLOCK).map(|block| Rule::read(block).map(Self::Rule));
        let trust = || blocks.get(trust::BLOCK).map(|block| TrustChange::read(block).map(Self::Trust));
        let host = || blocks.get(routing::HOST).map(|block| HostChange::read(block).map(Self::Host));
        citation().or_else(choice).or_else(ask).or_else(rule).or_else(trust).or_else(host).transpose()
    }
}

/// Whether a record is one of this layer's, well formed or not, and whoever sealed it. These name peers and rulings
/// in the clear, or stand next to records that do, so they are never served.
pub fn is_private(record: &Value) -> bool {
    // Mesh-LLM has further blocks of the first family, such as that for a refused delivery.
    const FAMILIES: [&str; 2] = [verdict::PAIR, verdict::SINGLE];
    const NAMES: [&str; 6] = [verdict::ASK, routing::HOST, routing::CHOICE, routing::SPENT, rule::BLOCK, trust::BLOCK];
    let mut names = compute_attestation(record).as_object().into_iter().flat_map(Object::names);
    names.any(|name| NAMES.contains(&name) || FAMILIES.iter().any(|family| name.starts_with(family)))
}

/// A member that must be there.
pub(crate) fn required<'a, T>(
    block: &'a Value,
    name: &'static str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<T, Malformed> {
    read(&block[name]).ok_or(Malformed(name))
}

/// A member that may be absent or null, but is not of another form.
pub(crate) fn optional<'a, T>(
    block: &'a Value,
    name: &'static str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<Option<T>, Malformed> {
    (!block[name].is_null()).then(|| required(block, name, read)).transpose()
}

/// A string that is not empty.
pub(crate) fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(Into::into)
}

/// An array of which every item can be read.
pub(crate) fn list<T, C: FromIterator<T>>(value: &Value, read: impl Fn(&Value) -> Option<T>) -> Option<C> {
    value.as_array()?.iter().map(read).collect()
}
