//! Checks records against the one checkpoint that they were served under.

use hindlog_local_log::{Checkpoint, ConsistencyPaths, InclusionPath, Size};
use hindlog_wire::Digest;
use hindlog_wire::json::{self, Object, Value};

use super::content::{Content, ProvenRecord, accept_checkpoint, check_head, check_names, split_artifact};
use super::failure::{Failure, Finding, malformed, require};
use super::trust::Trust;
use crate::envelope::MaterialKind;
use crate::member::lowercase_hex;
use crate::{Envelope, Subject};

pub(super) fn check(envelope: &Envelope, trust: &Trust) -> Result<Content, Failure> {
    let is_single = matches!(envelope.subject(), Subject::Record(_)) && envelope.derivation().is_none();
    let (members, mut records) = match *envelope.subject() {
        Subject::Record(digest) if is_single => {
            (Object::new(), vec![ProvenRecord { leaf_index: 0, digest, body: envelope.artifact().into() }])
        }
        _ => read_set(envelope)?,
    };
    if let Some(record) = records.iter().find(|record| !is_body_of(&record.body, record.digest)) {
        return Err(Failure::new(
            Finding::RecordMismatch,
            format!("the bytes served do not match the digest {}", record.digest),
        ));
    }
    let material = Material::of(envelope, records.len(), is_single)
        .ok_or_else(|| Failure::new(Finding::MaterialMissing, "the reply lacks the checkpoint or a record's proof"))?;
    let anchor = accept_checkpoint(material.checkpoint, 1, None, trust)?;
    for (record, proof) in records.iter_mut().zip(&material.inclusion) {
        match InclusionPath::from_cbor(proof).and_then(|proof| proof.verify(anchor.state(), &record.digest)) {
            // A single record states no position, so its position is taken from its proof.
            Ok(position) if is_single || position == record.leaf_index => record.leaf_index = position,
            _ => {
                let detail = format!("{} is not proved to be at its position", record.digest);
                return Err(Failure::new(Finding::ProofInvalid, detail));
            }
        }
    }
    let grew = material.consistency.is_none_or(|proof| proves_own_growth(proof, &anchor));
    require(grew, Finding::ProofInvalid, "the checkpoint is not proved to extend the one before it")?;
    require(
        is_the_set(&records, envelope, &anchor),
        Finding::SetMismatch,
        "a record is missing, added or out of order",
    )?;
    Ok(Content { members, before_anchor: Vec::new(), anchor, records, stamps: Vec::new() })
}

/// Returns whether `body` hashes to `digest`, or is a whole capsule whose stated and recomputed id is `digest`.
pub(crate) fn is_body_of(body: &[u8], digest: Digest) -> bool {
    let has_id = |capsule: Value| {
        capsule["capsule_id"].as_digest() == Some(digest) && hindlog_capsule::capsule_id(&capsule) == Ok(digest)
    };
    !body.is_empty() && (Digest::of(body) == digest || json::parse(body).is_ok_and(has_id))
}

fn read_set(envelope: &Envelope) -> Result<(Object, Vec<ProvenRecord>), Failure> {
    let (members, entries) = split_artifact(envelope, "records")?;
    check_head(&members, envelope, envelope.derivation().is_none())?;
    let record = |entry: Value| {
        let entry = entry.into_object().filter(|entry| entry.len() == 3)?;
        let leaf_index = entry["leaf_index"].as_u64()?;
        let digest = entry["digest"].as_digest()?;
        Some(ProvenRecord { leaf_index, digest, body: lowercase_hex(&entry["body"])? })
    };
    let records = entries.into_iter().map(record).collect::<Option<_>>();
    let records = records.ok_or_else(|| malformed("an entry is malformed"))?;
    check_names(&members, envelope)?;
    Ok((members, records))
}

struct Material<'a> {
    checkpoint: &'a [u8],
    inclusion: Vec<&'a [u8]>,
    consistency: Option<&'a [u8]>,
}

impl<'a> Material<'a> {
    /// Reads the checkpoint, one proof per record, and for a single record an optional consistency proof. Returns
    /// `None` if the material holds anything else.
    fn of(envelope: &'a Envelope, records: usize, is_single: bool) -> Option<Self> {
        let mut items = envelope.material.iter().peekable();
        let mut next = |wanted| items.next_if(|(kind, _)| *kind == Some(wanted)).map(|(_, bytes)| bytes.as_slice());
        let checkpoint = next(MaterialKind::Checkpoint)?;
        let inclusion = (0..records).map(|_| next(MaterialKind::InclusionProof)).collect::<Option<_>>()?;
        let consistency = if is_single { next(MaterialKind::ConsistencyProof) } else { None };
        items.next().is_none().then_some(Self { checkpoint, inclusion, consistency })
    }
}

fn proves_own_growth(proof: &[u8], anchor: &Checkpoint) -> bool {
    anchor.previous().size() != Size::ZERO
        && ConsistencyPaths::from_cbor(proof).and_then(|proof| proof.verify(anchor.previous(), anchor.state())).is_ok()
}

/// Returns whether `records` are exactly those that the subject names. Only their order can be checked for a
/// `correlation` or `exchange` subject, or for a derivation, which picks its own records.
fn is_the_set(records: &[ProvenRecord], envelope: &Envelope, anchor: &Checkpoint) -> bool {
    let positions = records.iter().map(|record| record.leaf_index);
    match (envelope.subject(), envelope.derivation()) {
        (&Subject::Range(first, last), None) => positions.eq(first..=last),
        (Subject::FullHistory, None) => positions.eq(0..anchor.size().leaves()),
        _ => positions.is_sorted_by(|a, b| a < b),
    }
}
