//! Making capsules.

mod sections;
mod duties;
mod seal;

use hindlog_wire::json::{NotCanonical, Object, Text, Value};
use hindlog_wire::{Digest, SigningKey, Timestamp, object};

pub use self::sections::*;
pub use self::seal::Sealed;
use crate::class1::Class1Finding;
use crate::id::{CANONICALIZATION_ID, FORMAT_VERSION};
use crate::{ActionType, Derived, ProvenanceMode, Relation, SPEC_VERSION};

/// Names that [`Builder::member`] refuses: those that the builder writes, and those of selective disclosure.
#[rustfmt::skip]
const RESERVED: [&str; 25] = [
    "_sd", "_sd_alg", "action_id", "action_type", "assurance", "canonicalization_id", "capsule_id", "chain",
    "constraints", "cross_party", "developer", "disposition", "domain", "effect", "epoch_id", "format_version",
    "key_id", "model_attestation", "operator", "provenance", "provenance_mode", "references", "signature",
    "spec_version", "timestamp",
];
/// A ledger line with one of these is read as something other than a capsule.
const LINE_MARKERS: [&str; 2] = ["kind", "record_type"];

/// Who answers for a capsule.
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
    /// It holds a float or an unsafe integer.
    #[error(transparent)]
    Number(#[from] NotCanonical),
    /// An extension takes a name that has a meaning already.
    #[error("`{0}` is reserved, and cannot be the name of an extension")]
    Reserved(Text),
    /// It breaks a rule that the draft puts on producers.
    #[error("{0}")]
    ProducerRule(&'static str),
    /// It would fail Class 1.
    #[error("{0}")]
    Check(Class1Finding),
}

/// An unfinished capsule. Anything can still be set, in any order; setting it again replaces it.
///
/// Sealing derives `assurance`, and refuses whatever would fail Class 1 or break a producer's duties. Two duties
/// stay with the caller: an `action_id` is unique in its ledger, and no user's identity or secret enters, even hashed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Builder {
    members: Object,
    model_attestation: Object,
    compute_attestation: Object,
    misuse: Option<Box<BuildError>>,
}

impl Builder {
    /// A capsule with only the required members.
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

    /// Writes `timestamp` exactly so, as with trailing zeros. It must be RFC 3339 in UTC, ending in `Z`.
    pub fn timestamp_text(self, text: &str) -> Self {
        match Timestamp::parse_utc(text) {
            Ok(_) => self.set("timestamp", text),
            Err(_) => self.misused(BuildError::ProducerRule("`timestamp` is not RFC 3339 in UTC, ending in `Z`")),
        }
    }

    /// Names the agent's configuration (§5.2).
    pub fn epoch(self, epoch_id: &str) -> Self {
        self.set("epoch_id", epoch_id)
    }

    /// `action`, `memory`, `reasoning`, or a private value that starts with `x-`.
    pub fn domain(self, domain: &str) -> Self {
        self.set("domain", domain)
    }

    /// What made the record: `gate`, `runtime`, `collector`, or a private value.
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

    /// Ties the capsule to an earlier one of the same producer (§5.5.4).
    pub fn chain(self, parent: Digest, relation: Relation) -> Self {
        self.set("chain", object! { "parent_capsule_id" => parent, "relation" => relation })
    }

    /// Chains it to a log's last capsule, for order only. The first in a log has none, and is left as it is.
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

    /// States that the record was made at the time, which is also what saying nothing means.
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

    /// Sets a top-level member that the draft does not define.
    pub fn member(self, name: &str, value: impl Into<Value>) -> Self {
        if RESERVED.contains(&name) || LINE_MARKERS.contains(&name) {
            return self.misused(BuildError::Reserved(name.into()));
        }
        self.set(name, value)
    }

    /// A top-level member as it has been set so far, or `Null`. `assurance` and `model_attestation` are not there yet.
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
        let filled = |block: Object| Some(block).filter(|block| !block.is_empty());
        model_attestation.insert_some("compute_attestation", filled(compute_attestation));
        members.insert_some("model_attestation", filled(model_attestation));
        members.insert("assurance", derived.claim());
        Ok(members)
    }

    fn set(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.members.insert(name, value);
        self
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
