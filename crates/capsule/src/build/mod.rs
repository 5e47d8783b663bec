//! Building and sealing capsules.

mod duties;
mod seal;
mod sections;

use hindlog_wire::json::{NotCanonical, Object, Text, Value};
use hindlog_wire::{Digest, SigningKey, Timestamp, object};
use serde::Serialize;

pub use self::seal::Sealed;
pub use self::sections::*;
use crate::class1::Class1Finding;
use crate::disclosure::Field;
use crate::id::{CANONICALIZATION_ID, FORMAT_VERSION};
use crate::{ActionType, Derived, Opening, ProvenanceMode, Relation, SPEC_VERSION};

/// Names that [`Builder::member`] refuses: those that the builder writes, and those of selective disclosure.
#[rustfmt::skip]
const RESERVED: [&str; 25] = [
    "_sd", "_sd_alg", "action_id", "action_type", "assurance", "canonicalization_id", "capsule_id", "chain",
    "constraints", "cross_party", "developer", "disposition", "domain", "effect", "epoch_id", "format_version",
    "key_id", "model_attestation", "operator", "provenance", "provenance_mode", "references", "signature",
    "spec_version", "timestamp",
];
/// A ledger line with one of these members is not read as a capsule, so they are reserved too.
const LINE_MARKERS: [&str; 2] = ["kind", "record_type"];

/// The parties that are accountable for a capsule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Producer {
    /// The accountable tenant.
    pub operator: String,
    /// The agent, with its version.
    pub developer: String,
}

/// Why a capsule was not sealed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    /// The capsule holds a float or an unsafe integer.
    #[error(transparent)]
    Number(#[from] NotCanonical),
    /// [`Builder::member`] was given a reserved name.
    #[error("`{0}` is reserved, and cannot be the name of an extension")]
    Reserved(Text),
    /// A typed value has no JSON form.
    #[error("`{name}` cannot be written as JSON: {cause}")]
    NotJson {
        /// The name of the member.
        name: Text,
        /// The serializer's message.
        cause: String,
    },
    /// The capsule violates one of the draft's requirements on producers.
    #[error("{0}")]
    ProducerRule(&'static str),
    /// The capsule would fail Class 1 verification.
    #[error("{0}")]
    Check(Class1Finding),
}

/// A capsule under construction. Members can be set in any order, and setting one again replaces its value.
///
/// Sealing derives `assurance`, and fails if the capsule would fail Class 1 or violate a requirement on producers. The
/// caller must meet two requirements itself: an `action_id` is unique in its ledger, and the capsule holds no user's
/// identity or secret, even hashed.
///
/// ```
/// use hindlog_capsule::{ActionType, Builder, Producer};
///
/// let producer = Producer { operator: "example-org".into(), developer: "agent@1".into() };
/// let now = "2026-10-01T09:30:00Z".parse()?;
/// let first = Builder::new(&producer, "lookup/1", ActionType::Fyi, now).seal()?;
/// let second = Builder::new(&producer, "lookup/2", ActionType::Fyi, now).follows(Some(first.id())).seal()?;
/// assert_eq!(second.parent(), Some(first.id()));
/// assert_eq!(second.value()["assurance"]["ledger_mode"], "chained");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Builder {
    members: Object,
    model_attestation: Object,
    compute_attestation: Object,
    misuse: Option<Box<BuildError>>,
}

impl Builder {
    /// Starts a capsule with only the required members.
    pub fn new(producer: &Producer, action_id: &str, action_type: ActionType, timestamp: Timestamp) -> Self {
        let members = object! {
            "action_id" => action_id,
            "action_type" => action_type,
            "canonicalization_id" => CANONICALIZATION_ID,
            "developer" => &producer.developer,
            "format_version" => FORMAT_VERSION,
            "operator" => &producer.operator,
            "spec_version" => SPEC_VERSION,
            "timestamp" => timestamp,
        };
        Self { members, model_attestation: Object::new(), compute_attestation: Object::new(), misuse: None }
    }

    /// Sets `timestamp` to exactly `text`, for example to keep trailing zeros. Sealing fails unless `text` is RFC 3339
    /// in UTC, ending in `Z`.
    pub fn timestamp_text(self, text: &str) -> Self {
        match Timestamp::parse_utc(text) {
            Ok(_) => self.set("timestamp", text),
            Err(_) => self.misused(BuildError::ProducerRule("`timestamp` is not RFC 3339 in UTC, ending in `Z`")),
        }
    }

    /// Sets `epoch_id`, which identifies the agent's configuration (§5.2).
    pub fn epoch(self, epoch_id: &str) -> Self {
        self.set("epoch_id", epoch_id)
    }

    /// Sets `domain`: `action`, `memory`, `reasoning`, or a private value that starts with `x-`.
    pub fn domain(self, domain: &str) -> Self {
        self.set("domain", domain)
    }

    /// Sets `provenance`, the component that made the record: `gate`, `runtime`, `collector`, or a private value.
    pub fn provenance(self, provenance: &str) -> Self {
        self.set("provenance", provenance)
    }

    /// Sets `disposition`.
    pub fn disposition(self, disposition: Disposition) -> Self {
        self.set("disposition", disposition)
    }

    /// Sets `effect`.
    pub fn effect(self, effect: Effect) -> Self {
        self.set("effect", effect)
    }

    /// Sets `chain`, which links the capsule to an earlier one of the same producer (§5.5.4).
    pub fn chain(self, parent: Digest, relation: Relation) -> Self {
        self.set("chain", object! { "parent_capsule_id" => parent, "relation" => relation })
    }

    /// Chains the capsule to the previous one in its log, with the relation `follows`, which states only their order.
    /// Does nothing if `previous` is `None`.
    pub fn follows(self, previous: Option<Digest>) -> Self {
        match previous {
            Some(parent) => self.chain(parent, Relation::FOLLOWS),
            None => self,
        }
    }

    /// Sets `cross_party`.
    pub fn cross_party(self, parties: CrossParty) -> Self {
        self.set("cross_party", parties)
    }

    /// States that the record was made when the action happened. A capsule without `provenance_mode` means the same.
    pub fn contemporaneous(self) -> Self {
        self.set("provenance_mode", object! { "mode" => ProvenanceMode::Contemporaneous })
    }

    /// States that the record was imported later.
    pub fn backfilled(self, backfill: Backfill) -> Self {
        self.set("provenance_mode", backfill)
    }

    /// Appends to `references`.
    pub fn reference(self, reference: Reference) -> Self {
        self.push("references", reference.into())
    }

    /// Appends to `constraints`.
    pub fn constraint(self, constraint: Constraint) -> Self {
        self.push("constraints", constraint.into())
    }

    /// Sets `model_id` and `provider` in `model_attestation`.
    pub fn model(mut self, model_id: &str, provider: &str) -> Self {
        self.model_attestation = object! { "model_id" => model_id, "provider" => provider };
        self
    }

    /// Sets a member of `model_attestation.compute_attestation`.
    pub fn attest(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.compute_attestation.insert(name, value);
        self
    }

    /// Like [`Builder::attest`], for any serializable value.
    pub fn attest_typed(self, name: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.set_typed(name, value, Self::attest)
    }

    /// Commits to the action's input or output. [`disclose`](crate::disclosure::disclose) can reveal the opening later.
    pub fn commit(self, field: Field, opening: &Opening) -> Self {
        self.attest(field.digest_member(), opening.commitment())
    }

    /// Returns a member that [`Builder::attest`] has set, so that it can be changed before the capsule is sealed.
    pub fn attested_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.compute_attestation.get_mut(name)
    }

    /// Sets a top-level member that the draft does not define.
    pub fn member(self, name: &str, value: impl Into<Value>) -> Self {
        if RESERVED.contains(&name) || LINE_MARKERS.contains(&name) {
            return self.misused(BuildError::Reserved(name.into()));
        }
        self.set(name, value)
    }

    /// Like [`Builder::member`], for any serializable value.
    pub fn member_typed(self, name: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.set_typed(name, value, Self::member)
    }

    /// Returns the current value of a top-level member, or `Null`. `assurance` and `model_attestation` are added only
    /// when the capsule is sealed.
    pub fn get(&self, name: &str) -> &Value {
        &self.members[name]
    }

    /// Seals the capsule and signs it inline.
    pub fn sign(self, key: &SigningKey) -> Result<Sealed, BuildError> {
        seal::seal(self.finish()?, Some(key))
    }

    /// Seals the capsule with no signature.
    pub fn seal(self) -> Result<Sealed, BuildError> {
        seal::seal(self.finish()?, None)
    }

    fn finish(self) -> Result<Object, BuildError> {
        let Self { mut members, mut model_attestation, compute_attestation, misuse } = self;
        if let Some(error) = misuse {
            return Err(*error);
        }
        let derived = Derived::of(&members);
        if let Some(rule) = duties::first_broken(&members, &derived) {
            return Err(BuildError::ProducerRule(rule));
        }
        if !compute_attestation.is_empty() {
            model_attestation.insert("compute_attestation", compute_attestation);
        }
        if !model_attestation.is_empty() {
            members.insert("model_attestation", model_attestation);
        }
        members.insert("assurance", derived.claim());
        Ok(members)
    }

    fn set(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.members.insert(name, value);
        self
    }

    fn set_typed(self, name: &str, value: &(impl Serialize + ?Sized), set: fn(Self, &str, Value) -> Self) -> Self {
        match Value::from_typed(value) {
            Ok(value) => set(self, name, value),
            Err(cause) => self.misused(BuildError::NotJson { name: name.into(), cause: cause.to_string() }),
        }
    }

    fn push(mut self, name: &str, item: Value) -> Self {
        match self.members.get_mut(name) {
            Some(Value::Array(items)) => items.push(item),
            _ => self.members.insert(name, vec![item]),
        }
        self
    }

    fn misused(mut self, error: BuildError) -> Self {
        self.misuse.get_or_insert(Box::new(error));
        self
    }
}
