//! Typed sections of a capsule. Where the draft makes one member depend on another, the types enforce the dependency.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp, object, tokens};

use crate::vocabulary::*;

/// The decision on an action, and who made it (§5.5).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disposition {
    /// What was decided.
    pub decision: Decision,
    /// Who decided. This determines the members `approver` and `human_disposed`.
    pub by: DisposedBy,
    /// How the action ended.
    pub verdict_class: Option<VerdictClass>,
    /// An opaque name for the authority under which the decision was made.
    pub authority: Option<String>,
    /// The digest of a private reason.
    pub reason_digest: Option<Digest>,
    /// What happens if a deferred decision is not made in time.
    pub expiry_policy: Option<ExpiryPolicy>,
}

/// Who decided on an action. `human_disposed` can be true only with a human approver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DisposedBy {
    /// A person made the decision.
    Human,
    /// A person is the approver, but has not acted yet.
    AwaitedHuman,
    /// A rule decided.
    Policy,
    /// The other party decided.
    Counterparty,
}

/// When a deferred decision expires, and what happens then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExpiryPolicy {
    /// The seconds until expiry, counted from the capsule's `timestamp`.
    pub ttl_seconds: u64,
    /// What happens at expiry.
    pub on_expiry: OnExpiry,
}

tokens! {
    /// What happens when a deferred decision expires.
    OnExpiry { Expired = "expired", Escalated = "escalated" }
}

impl Disposition {
    /// Creates a disposition with none of the optional members.
    pub fn new(decision: Decision, by: DisposedBy) -> Self {
        Self { decision, by, verdict_class: None, authority: None, reason_digest: None, expiry_policy: None }
    }

    /// Creates the disposition of an action that a policy accepted, with the verdict class `class`.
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
        let mut section = object! {
            "approver" => approver,
            "decision" => disposition.decision,
            "human_disposed" => disposition.by == DisposedBy::Human,
        };
        section.insert_some("verdict_class", disposition.verdict_class);
        section.insert_some("authority", disposition.authority);
        section.insert_some("reason_digest", disposition.reason_digest);
        let expiry = |p: ExpiryPolicy| object! { "on_expiry" => p.on_expiry, "ttl_seconds" => p.ttl_seconds };
        section.insert_some("expiry_policy", disposition.expiry_policy.map(expiry));
        section.into()
    }
}

/// What an action did outside the agent (§5.3). Each status has a constructor that takes only the members which that
/// status allows.
///
/// In the constructors, `seen` says who observed the effect, and `request` and `response` are the digests of the
/// messages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Effect(Object);

impl Effect {
    /// An effect that is intended, but has not been dispatched.
    pub fn planned() -> Self {
        Self(object! { "status" => "planned" })
    }

    /// An effect that was dispatched, and whose result has not been observed.
    pub fn dispatched(seen: EffectAttestation, request: Option<Digest>) -> Self {
        Self::sent("dispatched", seen, request, None)
    }

    /// An effect that was dispatched, and confirmed by `response`.
    pub fn confirmed(seen: EffectAttestation, request: Option<Digest>, response: Digest) -> Self {
        Self::sent("confirmed", seen, request, Some(response))
    }

    /// An effect that was dispatched and failed.
    pub fn failed(seen: EffectAttestation, request: Option<Digest>, response: Option<Digest>) -> Self {
        Self::sent("failed", seen, request, response)
    }

    /// An effect that happened and was then undone.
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
        let mut section = object! { "effect_attestation" => seen, "status" => status };
        section.insert_some("request_digest", request);
        section.insert_some("response_digest", response);
        Self(section)
    }
}

impl From<Effect> for Value {
    fn from(effect: Effect) -> Self {
        effect.0.into()
    }
}

/// The two parties' signed records of one exchange, which the draft calls halves (§5.4.1).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CrossParty {
    /// The digest of the initiator's signed half.
    pub initiator_ref: Digest,
    /// The counterparty's half, if the producer has received it.
    pub counterparty: Option<Counterparty>,
}

/// The other party's half of an exchange.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterparty {
    /// The digest of the counterparty's half.
    pub reference: Digest,
    /// The correlation id that both halves carry. It must not be empty.
    pub correlator: String,
    /// Whether the counterparty signed a result, and not just an acknowledgement of receipt.
    pub substantive: bool,
}

impl From<CrossParty> for Value {
    fn from(parties: CrossParty) -> Self {
        let mut section = object! { "initiator_ref" => parties.initiator_ref };
        if let Some(half) = parties.counterparty {
            section.insert("correlator", half.correlator);
            section.insert("counterparty_ref", half.reference);
            section.insert("substantive", half.substantive);
        }
        section.into()
    }
}

/// Something outside the capsule, named by its digest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    /// The artifact's type, which also determines which bytes were hashed.
    pub artifact_type: String,
    /// The name of the hash function, such as `SHA-256`.
    pub digest_alg: String,
    /// The digest, in the text form that the artifact's type uses.
    pub digest: String,
}

impl Artifact {
    /// An artifact of the given type with a SHA-256 digest.
    pub fn sha256(artifact_type: &str, digest: Digest) -> Self {
        Self { artifact_type: artifact_type.into(), digest_alg: SHA_256.into(), digest: digest.to_string() }
    }

    /// The artifact that is the capsule with the id `id`.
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

/// A declaration of how long a cited artifact is kept (§5.5.6). At least one of the two bounds must be set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retention {
    /// The party that makes the declaration.
    pub declarant: String,
    /// The artifact is kept at least until this time.
    pub retained_until: Option<Timestamp>,
    /// The artifact is not kept after this time.
    pub not_retained_after: Option<Timestamp>,
}

impl Reference {
    /// Cites `artifact`.
    pub fn to(artifact: Artifact) -> Self {
        Self(artifact.into_object())
    }

    /// Sets `citation_purpose`: why the artifact is cited.
    #[must_use]
    pub fn purpose(mut self, purpose: CitationPurpose) -> Self {
        self.0.insert("citation_purpose", purpose);
        self
    }

    /// Sets `retention`: how long the artifact is kept.
    #[must_use]
    pub fn retention(mut self, retention: Retention) -> Self {
        let mut section = object! { "declarant" => retention.declarant };
        section.insert_some("retained_until", retention.retained_until);
        section.insert_some("not_retained_after", retention.not_retained_after);
        self.0.insert("retention", section);
        self
    }

    /// Sets `log_coordinates`: where the artifact is in a log, counting leaves from zero. Class 1 does not verify the
    /// proof.
    #[must_use]
    pub fn log_coordinates(mut self, log_id: &str, leaf_index: u64, inclusion_proof: Value) -> Self {
        let section = object! { "inclusion_proof" => inclusion_proof, "leaf_index" => leaf_index, "log_id" => log_id };
        self.0.insert("log_coordinates", section);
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
    /// An identifier of the import run.
    pub import_batch: String,
    /// When the record was imported. This must differ from `source_asserted_at`.
    pub imported_at: Timestamp,
    /// Who vouches for the source's time. `witnessed` requires a reference that corroborates that time.
    pub time_rung: Option<TimeRung>,
}

impl From<Backfill> for Value {
    fn from(backfill: Backfill) -> Self {
        let mut section = object! {
            "import_batch" => backfill.import_batch,
            "imported_at" => backfill.imported_at,
            "mode" => ProvenanceMode::Backfilled,
            "source_asserted_at" => backfill.source_asserted_at,
            "source_ref" => backfill.source.into_object(),
        };
        section.insert_some("time_rung", backfill.time_rung);
        section.into()
    }
}

/// The public record of one deterministic check (§8.1).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constraint {
    /// The check's name. A name that the draft does not define needs a reverse-DNS or URI prefix.
    pub id: String,
    /// The result of the check.
    pub result: ConstraintResult,
    /// How serious a failure of the check is, in the producer's own terms.
    pub severity: String,
    /// Whether the action could proceed only if the check passed.
    pub blocking: bool,
    /// The kind of check.
    pub check_type: Option<String>,
    /// The method by which the check was evaluated.
    pub method: Option<String>,
    /// The digest of the private evidence.
    pub evidence_digest: Option<Digest>,
}

tokens! {
    /// The result of evaluating a constraint.
    ConstraintResult { Pass = "pass", Fail = "fail", NotApplicable = "n/a" }
}

impl From<Constraint> for Value {
    fn from(constraint: Constraint) -> Self {
        let mut section = object! {
            "blocking" => constraint.blocking,
            "id" => constraint.id,
            "result" => constraint.result,
            "severity" => constraint.severity,
        };
        section.insert_some("check_type", constraint.check_type);
        section.insert_some("method", constraint.method);
        section.insert_some("evidence_digest", constraint.evidence_digest);
        section.into()
    }
}
