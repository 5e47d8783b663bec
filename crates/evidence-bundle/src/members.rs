//! The spellings and rules that the builder and the verifier share.

use std::collections::HashSet;

use hindlog_capsule::disclosure::Field;
use hindlog_capsule::{CAPSULE_REFERENCE, SHA_256, compute_attestation};
use hindlog_local_log::Checkpoint;
use hindlog_wire::json::Value;
use hindlog_wire::{Digest, tokens};

/// The value of `bundle_kind`.
pub const KIND: &str = "evidence-bundle/v2";
pub(crate) const VERSION: &str = "2";
pub(crate) const CERTIFICATE: &str = "completeness_certificate";
/// The `selection` of a bundle that holds chosen records instead of a whole interval.
pub(crate) const SELECTED: &str = "producer-selected";
pub(crate) const PRODUCER_KEY: &str = "producer-key/v1";

tokens! {
    /// How many of the committed payloads the producer says that it discloses.
    PayloadsMode { All = "all", Selected = "selected", None = "none" }
}

/// Returns the bundle digest, which covers everything but the countersignatures. Nobody signs this digest. Returns
/// `None` if `bundle` is not an object, or holds a number that has no canonical form.
pub fn digest(bundle: &Value) -> Option<Digest> {
    bundle.as_object()?.canonical_without(&["countersignatures"]).ok().map(Digest::of)
}

pub(crate) fn records_mode(nothing_is_missing: bool) -> &'static str {
    if nothing_is_missing { "complete" } else { "declared_incomplete" }
}

/// Returns the members of `checkpoint` that repeat what is signed, in the order in which mismatches are reported.
pub(crate) fn checkpoint_copies(checkpoint: &Checkpoint) -> [(&'static str, Value); 7] {
    let body = checkpoint.record_body();
    [
        ("log_id", body.log_id.into()),
        ("mmr_size", body.size.nodes().into()),
        ("root", body.root.into()),
        ("key_id", body.key.into()),
        ("timestamp", body.timestamp.into()),
        ("prev_size", body.prev_size.nodes().into()),
        ("prev_root", body.prev_root.map_or("".into(), Value::from)),
    ]
}

/// Returns the payloads that a record commits to, input first.
pub(crate) fn committed_payloads(record: &Value) -> impl Iterator<Item = Field> {
    Field::ALL.iter().copied().filter(|field| compute_attestation(record)[field.digest_member()].as_str().is_some())
}

/// Returns the digests of a record's references of one type.
pub(crate) fn references<'a>(record: &'a Value, of_type: &'a str) -> impl Iterator<Item = &'a str> {
    let all = record["references"].as_array().unwrap_or_default().iter();
    all.filter(move |cited| cited["type"] == of_type && cited["digest_alg"] == SHA_256)
        .filter_map(|cited| cited["digest"].as_str())
}

/// Returns the ids that a record cites: its chain parent, then its references to capsules.
pub(crate) fn citations(record: &Value) -> Vec<String> {
    let parent = record["chain"]["parent_capsule_id"].as_str();
    parent.into_iter().chain(references(record, CAPSULE_REFERENCE)).map(String::from).collect()
}

/// Walks citations breadth first from those of the root, for `depth` steps. `visit` is called once for each id that is
/// met, and returns that record's own citations.
pub(crate) fn walk_closure<E>(
    root: &str,
    cited_by_root: Vec<String>,
    depth: u64,
    mut visit: impl FnMut(&str) -> Result<Vec<String>, E>,
) -> Result<(), E> {
    let mut seen = HashSet::from([root.to_owned()]);
    let mut frontier = cited_by_root;
    for _ in 0..depth {
        if frontier.is_empty() {
            break;
        }
        for id in std::mem::take(&mut frontier) {
            if seen.insert(id.clone()) {
                frontier.extend(visit(&id)?);
            }
        }
    }
    Ok(())
}
