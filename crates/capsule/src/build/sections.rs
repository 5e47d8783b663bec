//! The typed blocks of a capsule. Where the draft ties members together, the types do.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp, object, tokens};

use crate::vocabulary::*;

/// How an action was disposed of (§5.5).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disposition {
    /// What was decided.
    pub decision: Decision,
    /// Gives `approver` and `human_disposed`.
    pub by: DisposedBy,
    /// How the action ended.
    pub verdict_class: Option<VerdictClass>,
    /// An opaque name for the authority under which it was decided.
    pub authority: Option<String>,
    /// The digest of a private reason.
    pub reason_digest: Option<Digest>,
    /// What becomes of a deferral that nobody takes up.
    pub expiry_policy: Option<ExpiryPolicy>,
}

/// Who disposed of an action. `human_disposed` can be true only with a human approver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DisposedBy {
    /// A person really acted.
    Human,
    /// The decision is a person's to make, and none has acted.
    AwaitedHuman,
    /// A rule decided.
    Policy,
    /// The other party decided.
    Counterparty,
}

/// The life of a deferral.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExpiryPolicy {
    /// Counted from the capsule's `timestamp`.
    pub ttl_seconds: u64,
    /// What follows.
    pub on_expiry: OnExpiry,
}

tokens! {
    /// What follows when a deferral runs out.
    OnExpiry { Expired = "expired", Escalated = "escalated" }
}

impl Disposition {
    /// A disposition with none of the optional members.
    pub fn new(decision: Decision, by: DisposedBy) -> Self {
        Self { decision, by, verdict_class: None, authority: None, reason_digest: None, expiry_policy: None }
    }

    /// Accepted by policy, and ended as `class` says.
    pub fn accepted(class: VerdictClass) -> Self {
        Self { verdict_class: Some(class), ..Self::new(Decision::ACCEPT, DisposedBy::Policy) }
    }
}

impl From<Disposition> for Value {
    fn from(disposition: Disposition) -> Self {
        let approver = match disposition.by {
            DisposedBy::Human | DisposedBy::AwaitedHuman => Approver::Human,
            DisposedBy::Policy => Approver::Policy,
            DisposedBy::Counterparty => Approver::Counterparty,
        };
        let mut block = object! {
            "approver" => approver,
            "decision" => disposition.decision,
            "human_disposed" => disposition.by == DisposedBy::Human,
        };
        block.insert_some("verdict_class", disposition.verdict_class);
        block.insert_some("authority", disposition.authority);
        block.insert_some("reason_digest", disposition.reason_digest);
        let expiry = |p: ExpiryPolicy| object! { "on_expiry" => p.on_expiry, "ttl_seconds" => p.ttl_seconds };
        block.insert_some("expiry_policy", disposition.expiry_policy.map(expiry));
        block.into()
    }
}

/// What an action did outside the agent (§5.3). Each status has a constructor that takes what it needs and allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect(Object);

impl Effect {
    /// Intended, and not sent.
    pub fn planned() -> Self {
        Self(object! { "status" => "planned" })
    }

    /// Sent, with no result seen.
    pub fn dispatched(seen: EffectAttestation, request: Option<Digest>) -> Self {
        Self::sent("dispatched", seen, request, None)
    }

    /// Sent, and this response was seen.
    pub fn confirmed(seen: EffectAttestation, request: Option<Digest>, response: Digest) -> Self {
        Self::sent("confirmed", seen, request, Some(response))
    }

    /// Sent, and it failed.
    pub fn failed(seen: EffectAttestation, request: Option<Digest>, response: Option<Digest>) -> Self {
        Self::sent("failed", seen, request, response)
    }

    /// It took effect, and was undone.
    pub fn reverted(seen: EffectAttestation, request: Option<Digest>, response: Option<Digest>) -> Self {
        Self::sent("reverted", seen, request, response)
    }

    /// Sets `type`.
    #[must_use]
    pub fn of_type(mut self, effect_type: EffectType) -> Self {
        self.0.insert("type", effect_type);
        self
    }

    /// Sets `irreversibility_class`.
    #[must_use]
    pub fn irreversibility(mut self, class: Irreversibility) -> Self {
        self.0.insert("irreversibility_class", class);
        self
    }

    /// Sets `external_ref`: the effect's name in the other system.
    #[must_use]
    pub fn external_ref(mut self, reference: &str) -> Self {
        self.0.insert("external_ref", reference);
        self
    }

    fn sent(status: &str, seen: EffectAttestation, request: Option<Digest>, response: Option<Digest>) -> Self {
        let mut block = object! { "effect_attestation" => seen, "status" => status };
        block.insert_some("request_digest", request);
        block.insert_some("response_digest", response);
        Self(block)
    }
}

impl From<Effect> for Value {
    fn from(effect: Effect) -> Self {
        effect.0.into()
    }
}

/// The two halves of an exchange (§5.4.1).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CrossParty {
    /// The digest of the initiator's signed half.
    pub initiator_ref: Digest,
    /// The other half, if there is one.
    pub counterparty: Option<Counterparty>,
}

/// The other party's half of an exchange.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterparty {
    /// Its digest.
    pub reference: Digest,
    /// Ties the halves together. Not empty.
    pub correlator: String,
    /// Whether it signs a result, and not just a receipt.
    pub substantive: bool,
}

impl From<CrossParty> for Value {
    fn from(parties: CrossParty) -> Self {
        let mut block = parties.counterparty.map_or_else(Object::new, |half| {
            object! { "correlator" => half.correlator, "counterparty_ref" => half.reference, "substantive" => half.substantive }
        });
        block.insert("initiator_ref", parties.initiator_ref);
        block.into()
    }
}

/// Something outside the capsule, named by its digest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    /// What it is, which also says which bytes were hashed.
    pub artifact_type: String,
    /// The hash function.
    pub digest_alg: String,
    /// The digest, as that type writes it.
    pub digest: String,
}

impl Artifact {
    /// An artifact of the given type with a SHA-256 digest.
    pub fn sha256(artifact_type: &str, digest: Digest) -> Self {
        Self { artifact_type: artifact_type.into(), digest_alg: SHA_256.into(), digest: digest.to_string() }
    }

    /// The capsule with this id.
    pub fn capsule(id: Digest) -> Self {
        Self::sha256(CAPSULE_REFERENCE, id)
    }

    fn into_object(self) -> Object {
        object! { "digest" => self.digest, "digest_alg" => self.digest_alg, "type" => self.artifact_type }
    }
}

/// A citation of something other than the chain's parent (§5.5.5).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference(Object);

/// How long a declarant says that a cited artifact is kept (§5.5.6). It needs at least one bound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retention {
    /// Who says so.
    pub declarant: String,
    /// It is kept at least until then.
    pub retained_until: Option<Timestamp>,
    /// It is gone after then.
    pub not_retained_after: Option<Timestamp>,
}

impl Reference {
    /// Cites `artifact`.
    pub fn to(artifact: Artifact) -> Self {
        Self(artifact.into_object())
    }

    /// Says why.
    #[must_use]
    pub fn purpose(mut self, purpose: CitationPurpose) -> Self {
        self.0.insert("citation_purpose", purpose);
        self
    }

    /// Says how long the artifact is kept.
    #[must_use]
    pub fn retention(mut self, retention: Retention) -> Self {
        let mut block = object! { "declarant" => retention.declarant };
        block.insert_some("retained_until", retention.retained_until);
        block.insert_some("not_retained_after", retention.not_retained_after);
        self.0.insert("retention", block);
        self
    }

    /// Says where the artifact lies in a log, counting leaves from zero. Class 1 does not check the proof.
    #[must_use]
    pub fn log_coordinates(mut self, log_id: &str, leaf_index: u64, inclusion_proof: Value) -> Self {
        let block = object! { "inclusion_proof" => inclusion_proof, "leaf_index" => leaf_index, "log_id" => log_id };
        self.0.insert("log_coordinates", block);
        self
    }
}

impl From<Reference> for Value {
    fn from(reference: Reference) -> Self {
        reference.0.into()
    }
}

/// Where a record that was imported after the fact came from (§5.4.3).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Backfill {
    /// The source record.
    pub source: Artifact,
    /// When the source says that the action happened.
    pub source_asserted_at: Timestamp,
    /// Names the import run.
    pub import_batch: String,
    /// When it was imported, which may not equal `source_asserted_at`.
    pub imported_at: Timestamp,
    /// `witnessed` needs a reference that corroborates the source's time.
    pub time_rung: Option<TimeRung>,
}

impl From<Backfill> for Value {
    fn from(backfill: Backfill) -> Self {
        let mut block = object! {
            "import_batch" => backfill.import_batch,
            "imported_at" => backfill.imported_at,
            "mode" => ProvenanceMode::Backfilled,
            "source_asserted_at" => backfill.source_asserted_at,
            "source_ref" => backfill.source.into_object(),
        };
        block.insert_some("time_rung", backfill.time_rung);
        block.into()
    }
}

/// The public record of one deterministic check (§8.1).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constraint {
    /// The check's name. A new one takes a reverse-DNS or URI prefix.
    pub id: String,
    /// How it came out.
    pub result: ConstraintResult,
    /// How much it matters, in the producer's words.
    pub severity: String,
    /// Whether it gated the action.
    pub blocking: bool,
    /// The kind of check.
    pub check_type: Option<String>,
    /// How it was made.
    pub method: Option<String>,
    /// The digest of the private evidence.
    pub evidence_digest: Option<Digest>,
}

tokens! {
    /// How a constraint came out.
    ConstraintResult { Pass = "pass", Fail = "fail", NotApplicable = "n/a" }
}

impl From<Constraint> for Value {
    fn from(constraint: Constraint) -> Self {
        let mut block = object! {
            "blocking" => constraint.blocking,
            "id" => constraint.id,
            "result" => constraint.result,
            "severity" => constraint.severity,
        };
        block.insert_some("check_type", constraint.check_type);
        block.insert_some("method", constraint.method);
        block.insert_some("evidence_digest", constraint.evidence_digest);
        block.into()
    }
}
