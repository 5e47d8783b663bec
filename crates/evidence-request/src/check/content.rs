//! The checked content of an artifact, and the steps that every kind of artifact shares.

use hindlog_local_log::Checkpoint;
use hindlog_wire::Digest;
use hindlog_wire::json::{self, Object, Value};

use super::failure::{Failure, Finding, malformed, require};
use super::trust::Trust;
use crate::Envelope;

/// A record that is proved to be in a log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProvenRecord {
    /// The record's position in the log, from zero.
    pub leaf_index: u64,
    /// The record's log entry. For a capsule, this is the capsule id.
    pub digest: Digest,
    /// The bytes that hash to `digest`, or a whole capsule with that id, whose own signature has not been checked.
    pub body: Vec<u8>,
}

/// What an artifact holds, with its proofs checked but not yet tied to the envelope.
#[derive(Clone, Debug)]
pub(super) struct Content {
    /// The artifact's members other than its list of entries. Empty for a single record, which is served bare.
    pub members: Object,
    pub before_anchor: Vec<Checkpoint>,
    pub anchor: Checkpoint,
    pub records: Vec<ProvenRecord>,
    /// The receipts inside the artifact, each with the digest of the checkpoint that it was listed under.
    pub stamps: Vec<(Digest, Value)>,
}

impl Content {
    pub fn checkpoints(&self) -> impl Iterator<Item = &Checkpoint> {
        self.before_anchor.iter().chain([&self.anchor])
    }
}

/// Parses the artifact as a JSON object and takes out the array member `list`, which must not be empty. Returns the
/// other members and the array.
pub(super) fn split_artifact(envelope: &Envelope, list: &str) -> Result<(Object, Vec<Value>), Failure> {
    let members = json::parse(envelope.artifact()).ok().and_then(Value::into_object);
    let mut members = members.ok_or_else(|| malformed("the artifact is not a JSON object"))?;
    match members.remove(list) {
        Some(Value::Array(entries)) if !entries.is_empty() => Ok((members, entries)),
        _ => Err(malformed(&format!("the artifact lists no `{list}`"))),
    }
}

/// Checks that `members` include those that every artifact starts with. If `only` is set, no other member is allowed.
pub(super) fn check_head(members: &Object, envelope: &Envelope, only: bool) -> Result<(), Failure> {
    let is_derived = envelope.derivation().is_some();
    let is_whole = ["anchor", "evidence_stream", "subject"].iter().all(|name| members.contains(name))
        && members.contains("derivation") == is_derived;
    let fits = is_whole && (!only || members.len() == 3 + usize::from(is_derived));
    require(fits, Finding::ArtifactMalformed, "the artifact lacks a member, or has one too many")
}

pub(super) fn check_names(members: &Object, envelope: &Envelope) -> Result<(), Failure> {
    let agrees = |name| members.get(name).is_none_or(|value| *value == envelope.members[name]);
    require(
        agrees("subject") && agrees("derivation"),
        Finding::NamesMismatch,
        "the artifact names another subject or derivation",
    )
}

/// Verifies the `number`th checkpoint of an answer and checks that its key is trusted. If `first` is given, both must
/// have the same key.
pub(super) fn accept_checkpoint(
    statement: &[u8],
    number: usize,
    first: Option<&Checkpoint>,
    trust: &Trust,
) -> Result<Checkpoint, Failure> {
    let invalid = |cause: String| Failure::new(Finding::CheckpointInvalid, format!("checkpoint {number}: {cause}"));
    let checkpoint =
        Checkpoint::verify(statement, first.map(Checkpoint::key)).map_err(|error| invalid(error.to_string()))?;
    let accepted = trust.accepts_log(checkpoint.key(), &checkpoint.identity().issuer, checkpoint.subject());
    if accepted { Ok(checkpoint) } else { Err(invalid(format!("its key {} is not trusted", checkpoint.key()))) }
}
