//! Writes a bundle's checkpoint and its completeness certificate.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hindlog_local_log::{Checkpoint, InclusionProof, RangeProof, Stamp};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::object;

use super::{BuildError, Entry, Log};
use crate::members::checkpoint_copies;

pub(super) fn checkpoint(checkpoint: &Checkpoint, stamps: &[Stamp]) -> Object {
    let mut members = Object::from_iter(checkpoint_copies(checkpoint));
    members.insert("cose", BASE64_URL_SAFE_NO_PAD.encode(checkpoint.bytes()));
    if !stamps.is_empty() {
        members.insert("witnesses", stamps.iter().map(Stamp::to_object).collect::<Value>());
    }
    members
}

/// Returns the members that every certificate has. `records` are keyed by position.
pub(super) fn memberships(
    log: &impl Log,
    checkpoint: &Checkpoint,
    records: &BTreeMap<u64, Value>,
) -> Result<Object, BuildError> {
    let log_id = checkpoint.log_id();
    let mut memberships = Vec::with_capacity(records.len());
    for (&seq, record) in records {
        let membership = object! {
            "inclusion_proof" => InclusionProof::prove(log, checkpoint.size(), seq - 1)?.to_json(),
            "log_coordinates" => object! { "leaf_index" => seq - 1, "log_id" => log_id, "seq" => seq },
        };
        memberships.push((record["capsule_id"].as_str().unwrap_or_default(), membership));
    }
    Ok(object! {
        "log_id" => log_id,
        "memberships" => Object::from_iter(memberships),
        "range_root" => checkpoint.state().root(),
    })
}

/// Adds every record from position `first` on to `records`, and returns the members that prove that interval.
pub(super) fn interval(
    log: &impl Log,
    checkpoint: &Checkpoint,
    first: u64,
    carry_padding: bool,
    records: &mut BTreeMap<u64, Value>,
) -> Result<Object, BuildError> {
    let size = checkpoint.size();
    let last = size.leaves();
    if !(1..=last).contains(&first) {
        return Err(BuildError::NoSuchInterval(first));
    }
    if let Some(&seq) = records.keys().next().filter(|seq| **seq < first) {
        return Err(BuildError::BelowInterval(seq));
    }
    let mut entries = Vec::new();
    let mut padding = Vec::new();
    for seq in first..=last {
        match log.entry(seq)? {
            Entry::Record(record) => {
                entries.push(record["capsule_id"].clone());
                records.insert(seq, record);
            }
            Entry::Padding(leaf) if carry_padding => {
                entries.push(leaf.id().into());
                padding.push(object! { "content" => leaf.record(), "seq" => seq });
            }
            _ => return Err(BuildError::NotARecord(seq)),
        }
    }
    let proof = object! {
        "from_index" => first - 1,
        "from_seq" => first,
        "size" => size.nodes(),
        "to_index" => last - 1,
        "to_seq" => last,
        "witness" => RangeProof::prove(log, size, first - 1..=last - 1)?.witness().to_vec(),
    };
    let mut members =
        object! { "body_digests" => entries, "first_seq" => first, "last_seq" => last, "range_proof" => proof };
    members.insert_some("non_record_leaves", Some(padding).filter(|padding| !padding.is_empty()));
    Ok(members)
}
