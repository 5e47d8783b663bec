//! What the evidence says. Believe these values only if their report is ok.

use std::collections::BTreeMap;

use hindlog_capsule::class1::DeclaredRetention;
use hindlog_capsule::{ProvenanceMode, TimeRung};
use hindlog_evidence_bundle::{Claim, ClaimName, Verdict};
use hindlog_evidence_request::personal::Verification;
use hindlog_evidence_request::{
    Commitment, DerivationId, Finding, Property, Reason, Retention, State, Statuses, Subject,
};
use hindlog_halo_analysis::{EventId, Level};
use hindlog_history::Change;
use hindlog_local_log::{Continuity, Form};
use hindlog_wire::{Digest, PublicKey, Timestamp};
use serde::{Serialize, Serializer};

use crate::closure::Closure;
use crate::contents::ShownRecord;

/// The values that a verification read. A part is present if the evidence has that part and the checks reached it.
/// In JSON, the members of all parts stand in one object.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Facts {
    /// The keys whose signatures verify, trusted or not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signers: Option<Vec<PublicKey>>,
    /// A single capsule.
    #[serde(flatten)]
    pub capsule: Option<CapsuleFacts>,
    /// What a single capsule's references declare about retention. None of it is verified.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub declared_retention: Vec<DeclaredRetention>,
    /// The values that a disclosure reveals.
    #[serde(flatten)]
    pub disclosure: Option<DisclosureFacts>,
    /// An Evidence Bundle, as its draft judges it.
    #[serde(flatten)]
    pub bundle: Option<BundleFacts>,
    /// The records of a bundle or a disclosure, with what is revealed of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub contents: Vec<ShownRecord>,
    /// A routing choice, as its salt opens it.
    #[serde(flatten)]
    pub choice: Option<ChoiceFacts>,
    /// A whole ledger or store.
    #[serde(flatten)]
    pub ledger: Option<LedgerFacts>,
    /// The last checkpoint of evidence that is not a whole ledger.
    #[serde(flatten)]
    pub log: Option<LogFacts>,
    /// The outcome of a request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    /// The interop profile's checks of a reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<Statuses<Property>>,
    /// The first check that a reply failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    /// A signed refusal.
    #[serde(flatten)]
    pub refusal: Option<RefusalFacts>,
    /// The signed envelope of an answer.
    #[serde(flatten)]
    pub envelope: Option<EnvelopeFacts>,
    /// The records that an answer proves to be in the log.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub proven: Vec<ProvenLine>,
    /// A HALO level that was computed again from proven events.
    #[serde(flatten)]
    pub level: Option<LevelFacts>,
    /// A personal History.
    #[serde(flatten, serialize_with = "personal")]
    pub personal: Option<Verification>,
    /// How the log relates to the checkpoints that were verified earlier. A conflict outranks a pass.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "continuity")]
    pub continuity: Option<Continuity>,
    /// The pinned witnesses whose receipts cover the last checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witnessed_by: Option<Vec<String>>,
    /// The log that carries on, if the evidence holds the record that closed a log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<Closure>,
    /// The retention commitment that the evidence is, or carries.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "commitment")]
    pub commitment: Option<Commitment>,
    /// What a refusal or a silence means for the retention commitment that the reader holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention: Option<Retention>,
}

/// A single capsule.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CapsuleFacts {
    /// The id that the capsule's content gives, if the content can be hashed.
    pub id: Option<Digest>,
    /// Whether the capsule was made when the action happened or was imported later, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance_mode: Option<ProvenanceMode>,
    /// Who vouches for the time of an action that was imported later.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance_time_rung: Option<TimeRung>,
}

/// The values that a disclosure reveals.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct DisclosureFacts {
    /// How many values were compared with the capsule's commitments.
    pub disclosures_checked: usize,
    /// How many of those values match.
    pub disclosures_matched: usize,
}

/// An Evidence Bundle, as its draft judges it. These values are the same in the existing implementations.
#[derive(Clone, Debug, Serialize)]
pub struct BundleFacts {
    /// The draft's verdict. It ignores who signed, and is at best incomplete for a bundle of selected records.
    pub verdict: Verdict,
    /// The claims that the verdict follows from.
    pub claims: BTreeMap<ClaimName, Claim>,
    /// The check of the witnesses' receipts.
    pub witnesses: Claim,
    /// The digest of the bundle, if it has a canonical form.
    pub bundle_digest: Option<Digest>,
    /// The number of records.
    pub records: usize,
    /// Whether each record names the checkpoint's key.
    pub signer_matches_checkpoint: Option<bool>,
}

/// A routing choice, as its salt opens it.
#[derive(Clone, Debug, Serialize)]
pub struct ChoiceFacts {
    /// Whether the peer was blocked or unblocked. `None` if the rule fired for a peer that was blocked already.
    pub change: Option<Change>,
    /// When the block lapses.
    pub until: Option<Timestamp>,
    /// The peer's name.
    pub peer: String,
    /// The ids of the verdicts that the choice cites.
    pub verdicts: Vec<Digest>,
}

/// A whole ledger or store.
#[derive(Clone, Debug, Serialize)]
pub struct LedgerFacts {
    /// The log's id, if a checkpoint states one.
    pub log_id: Option<String>,
    /// The number of capsules, pruned ones included. A `duplicates` pair counts once, here and in the coverage.
    pub records: u64,
    /// The number of further capsules, each of which repeats one of those records.
    pub duplicates: u64,
    /// The number of capsules that say that they were imported after the fact.
    pub backfilled: u64,
    /// The number of capsules that were pruned, so that only their leaves could be checked.
    pub pruned: u64,
    /// The number of capsules that a checkpoint covers.
    pub covered: u64,
    /// The number of capsules that no checkpoint covers.
    pub uncovered: u64,
    /// The number of capsules without a signature.
    pub unsigned: u64,
    /// The number of lines, padding included.
    pub leaves: u64,
    /// The number of checkpoints that match the lines.
    pub checkpoints: u64,
    /// The number of findings beyond those that the report lists.
    pub findings_left_out: u64,
}

/// A log, as its last checkpoint describes it.
#[derive(Clone, Debug, Serialize)]
pub struct LogFacts {
    /// The log's id.
    pub log_id: String,
    /// The number of leaves under the checkpoint, padding included.
    pub leaves: u64,
    /// The number of checkpoints, for evidence that holds a chain of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoints: Option<usize>,
    /// The checkpoint's digest, unless an envelope states it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anchor: Option<Digest>,
    /// The checkpoint's time as the signer wrote it, unless an envelope states a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issued_at: Option<String>,
    /// The COSE form of a single checkpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<Form>,
}

/// A signed refusal.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct RefusalFacts {
    /// The reason that the responder gave.
    pub reason: Reason,
    /// When the responder says that it refused.
    pub issued_at: Timestamp,
}

/// The signed envelope of an answer.
#[derive(Clone, Debug, Serialize)]
pub struct EnvelopeFacts {
    /// The subject that the envelope answers.
    pub asked_for: Subject,
    /// The derivation whose result the artifact is.
    pub derivation: Option<DerivationId>,
    /// The digest of the checkpoint that the answer was served under.
    pub anchor: Digest,
    /// The digest of the artifact.
    pub artifact_digest: Digest,
    /// When the responder says that it answered.
    pub issued_at: Timestamp,
}

/// A line that is proved to be in the log.
#[derive(Clone, Debug, Serialize)]
pub struct ProvenLine {
    /// The line's position, from 1.
    pub seq: u64,
    /// The line's id.
    pub id: Digest,
    /// The text that hashes to the id.
    pub body: String,
}

/// A HALO level that was computed again from proven events.
#[derive(Clone, Debug, Serialize)]
pub struct LevelFacts {
    /// The agent's name.
    pub agent: String,
    /// The level that the events give.
    pub level: Level,
    /// The ids of the events.
    pub events: Vec<EventId>,
    /// The events that were imported, and so were sealed after they happened.
    pub imported: Vec<EventId>,
    /// The events that were derived from telemetry.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub telemetry: Vec<EventId>,
}

fn personal<S: Serializer>(history: &Option<Verification>, serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct WithCounts<'a> {
        #[serde(flatten)]
        history: &'a Verification,
        #[serde(skip_serializing_if = "Option::is_none")]
        selected_deals: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        counts: Option<BTreeMap<String, usize>>,
    }
    let Some(history) = history else { return serializer.serialize_none() };
    let counts: Option<BTreeMap<_, _>> =
        history.counts().map(|counts| counts.into_iter().map(|(state, deals)| (state.to_string(), deals)).collect());
    let selected_deals = counts.as_ref().map(|counts| counts.values().sum());
    WithCounts { history, selected_deals, counts }.serialize(serializer)
}

fn continuity<S: Serializer>(continuity: &Option<Continuity>, serializer: S) -> Result<S::Ok, S::Error> {
    continuity.as_ref().map(Continuity::code).serialize(serializer)
}

fn commitment<S: Serializer>(commitment: &Option<Commitment>, serializer: S) -> Result<S::Ok, S::Error> {
    commitment.as_ref().map(Commitment::members).serialize(serializer)
}
