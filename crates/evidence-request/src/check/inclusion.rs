//! The interop profile's `anchor_inclusion` check (§6.2.1 of the profile).
//!
//! The profile follows an older revision of the log draft, in which a checkpoint may count entries instead of nodes and
//! needs no embedded proof. Some checkpoints therefore pass here and fail the log's own verifier. The result of this
//! check is reported, but no verdict depends on it.

use hindlog_local_log::{ConsistencyPaths, InclusionPath, Peaks, Size};
use hindlog_wire::cbor::{self, Rules, Value};
use hindlog_wire::cose::{self, Sign1};
use hindlog_wire::{Digest, PublicKey, Timestamp};

use super::status::{Property, Status, Statuses};
use super::trust::Trust;
use crate::envelope::MaterialKind;
use crate::member::states_freshness;
use crate::reply::Opaque;
use crate::{Reply, SubjectForm};

/// CWT claim keys (RFC 8392).
const CWT_ISS: i64 = 1;
const CWT_SUB: i64 = 2;

pub(super) fn anchor_inclusion(reply: &Reply, so_far: &Statuses<Property>, trust: &Trust) -> Status {
    match decide(reply, so_far, trust) {
        Ok(passed) => passed.into(),
        Err(status) => status,
    }
}

/// Returns whether the proofs hold, or, as the error, the status with which the check ended early.
fn decide(reply: &Reply, so_far: &Statuses<Property>, trust: &Trust) -> Result<bool, Status> {
    let members = &reply.members;
    let require = |holds: bool, otherwise: Status| if holds { Ok(()) } else { Err(otherwise) };
    let record = members["subject"].get(SubjectForm::Record.as_str()).filter(|_| !members.contains("derivation"));
    let record = record.ok_or(Status::NotChecked)?;
    let listing = members["verification"].as_array().filter(|listing| !listing.is_empty()).ok_or(Status::NotPresent)?;
    let kinds = listing.iter().map(|entry| entry["kind"].parsed()).collect::<Option<Vec<MaterialKind>>>();
    let kinds = kinds.ok_or(Status::NotChecked)?;
    let count = |wanted: &MaterialKind| kinds.iter().filter(|kind| *kind == wanted).count();
    require(MaterialKind::ALL.iter().all(|kind| count(kind) <= 1), Status::Fail)?;
    require(count(&MaterialKind::Checkpoint) + count(&MaterialKind::InclusionProof) == 2, Status::NotPresent)?;

    let bindings = [Property::EnvelopeSignature, Property::ArtifactDigest, Property::VerificationBinding];
    require(bindings.iter().all(|&property| so_far.get(property) == Status::Pass), Status::NotChecked)?;
    let entry = record.as_digest().filter(|_| *record == members["artifact_digest"]).ok_or(Status::NotChecked)?;
    let Opaque::Present(items) = &reply.material else { return Err(Status::NotChecked) };
    let item = |wanted| kinds.iter().zip(items).find(|(kind, _)| **kind == wanted).map(|(_, bytes)| bytes.as_slice());

    let statement = item(MaterialKind::Checkpoint).ok_or(Status::Fail)?;
    require(members["anchor"]["digest"].as_digest() == Some(Digest::of(statement)), Status::Fail)?;
    let checkpoint = ProfileCheckpoint::verify(statement, trust)?;
    let is_fresh = |claim| states_freshness(claim, checkpoint.log_size, Some(checkpoint.issued_at));
    let path = item(MaterialKind::InclusionProof).and_then(|proof| InclusionPath::from_cbor(proof).ok());
    let grew = |proof| !checkpoint.previous.is_empty() && joins(proof, &checkpoint.previous, &checkpoint.peaks);
    Ok(members["anchor"].get("freshness").is_none_or(is_fresh)
        && path.and_then(|path| path.fold(&entry)).is_some_and(|peak| checkpoint.peaks.contains(&peak))
        && item(MaterialKind::ConsistencyProof).is_none_or(grew))
}

/// A checkpoint as the profile reads it.
pub(crate) struct ProfileCheckpoint {
    issuer: String,
    subject: String,
    log_size: u64,
    issued_at: Timestamp,
    peaks: Vec<Digest>,
    previous: Vec<Digest>,
}

impl ProfileCheckpoint {
    /// Verifies a checkpoint by steps 7 to 10 of the profile's §6.2.1.
    pub fn verify(statement: &[u8], trust: &Trust) -> Result<Self, Status> {
        let message = Sign1::parse(statement, Rules::ANY_ORDER).map_err(|_| Status::Fail)?;
        let (checkpoint, kid, payload) = Self::read(&message).ok_or(Status::Fail)?;
        if message.header(cose::ALG) != Some(&cose::EDDSA.into()) || message.header(cose::CRIT).is_some() {
            return Err(Status::NotChecked);
        }
        let key =
            PublicKey::from_slice(kid).filter(|key| trust.accepts_log(key, &checkpoint.issuer, &checkpoint.subject));
        if key.is_some_and(|key| message.verify(&key, payload).is_ok()) { Ok(checkpoint) } else { Err(Status::Fail) }
    }

    /// Returns whether `proof` shows that this is a later checkpoint of the same issuer's log.
    pub fn extends(&self, earlier: &Self, proof: &[u8]) -> bool {
        self.issuer == earlier.issuer && earlier.log_size < self.log_size && joins(proof, &earlier.peaks, &self.peaks)
    }

    /// Parses the message, and returns the checkpoint, its key id and its payload.
    fn read(message: &Sign1) -> Option<(Self, &[u8], &[u8])> {
        message.header(cose::ALG).filter(|_| message.unprotected.is_empty())?;
        let cwt_text = |key: i64| cbor::lookup(message.header(cose::CWT_CLAIMS)?.as_map()?, key)?.as_text();
        let payload = message.payload.as_deref()?;
        let claims = cbor::decode(payload, Rules::ANY_ORDER).ok()?.into_map().ok()?;
        let claim = |name: &str| cbor::lookup(&claims, name);
        let log_size = cbor::as_u64(claim("log_size")?)?;
        let prev_size = cbor::as_u64(claim("prev_size")?)?;
        let previous = claim("prev_commitment")?;
        let checkpoint = Self {
            issuer: cwt_text(CWT_ISS)?.into(),
            subject: cwt_text(CWT_SUB)?.into(),
            log_size,
            issued_at: claim("issued_at")?.as_text()?.parse().ok()?,
            peaks: peak_list(claim("commitment")?)?,
            previous: if prev_size == 0 {
                previous.as_bytes()?.is_empty().then(Vec::new)?
            } else {
                peak_list(previous)?
            },
        };
        let fits = claim("kind")?.as_text()? == MaterialKind::Checkpoint.as_str() && prev_size <= log_size;
        fits.then_some((checkpoint, message.header(cose::KID)?.as_bytes()?, payload))
    }
}

fn peak_list(commitment: &Value) -> Option<Vec<Digest>> {
    let peaks = cbor::decode(commitment.as_bytes()?, Rules::DETERMINISTIC).ok()?.into_array().ok()?;
    peaks
        .iter()
        .map(|peak| Digest::from_slice(peak.as_bytes()?))
        .collect::<Option<Vec<_>>>()
        .filter(|all| !all.is_empty())
}

/// Returns whether `proof` leads from the peaks `old` to the peaks `new`. The sizes are taken from the proof, because
/// the profile's checkpoints may count either entries or nodes.
fn joins(proof: &[u8], old: &[Digest], new: &[Digest]) -> bool {
    ConsistencyPaths::from_cbor(proof).is_ok_and(|proof| {
        let state = |nodes, peaks: &[Digest]| Peaks::new(Size::from_nodes(nodes).ok()?, peaks.into());
        let [old_size, new_size] = proof.sizes();
        state(old_size, old).zip(state(new_size, new)).is_some_and(|(old, new)| proof.verify(&old, &new).is_ok())
    })
}
