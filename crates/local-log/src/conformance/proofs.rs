//! The case kinds about the tree and its proofs.

use std::convert::Infallible;
use std::ops::RangeInclusive;

use hindlog_conformance::{CaseError, Input};
use hindlog_wire::{Digest, hex};
use serde_json::{Value, json};

use super::{Output, log, size as size_in, state, validity};
use crate::{ConsistencyPaths, ConsistencyProof, InclusionPath, InclusionProof, Peaks, RangeProof, Size, Standing};

pub(super) fn size(input: &Value) -> Output {
    let Some(size) = size_in(input, "size")? else { return validity(false) };
    Ok(json!({"valid": true, "leaf_count": size.leaves(), "peak_positions": Vec::from_iter(size.peak_positions())}))
}

pub(super) fn build(input: &Value) -> Output {
    let log = log(input)?;
    let state = log.peaks();
    Ok(json!({
        "size": state.size(),
        "peaks": state.hashes(),
        "root": state.root(),
        "commitment": hex::encode(state.commitment()),
        "commitment_sha256": Digest::of(state.commitment()),
        "legacy_commitment": hex::encode(state.legacy_commitment()),
        "nodes": log.nodes(),
    }))
}

pub(super) fn legacy_commitment(input: &Value) -> Output {
    let peaks: Vec<Digest> = input.field("peaks")?;
    let commitment = input.hex("commitment")?;
    // The encoding does not depend on the size, so the smallest with this many peaks will do.
    let size = Size::from_leaves((1 << peaks.len().min(63)) - 1)?;
    validity(Peaks::new(size, peaks).is_some_and(|state| state.legacy_commitment() == commitment))
}

fn proved(output: Option<Value>) -> Output {
    Ok(output.unwrap_or(json!({"ok": false})))
}

pub(super) fn prove_inclusion(input: &Value) -> Output {
    let log = log(input)?;
    let index = input.field("leaf_index")?;
    proved(size_in(input, "size")?.and_then(|size| {
        let proof = InclusionProof::prove(&log, size, index);
        let path = InclusionPath::prove(&log, size, index);
        Some(json!({"ok": true, "proof": proof.ok()?, "cbor": hex::encode(path.ok()?.to_cbor())}))
    }))
}

pub(super) fn prove_consistency(input: &Value) -> Output {
    let log = log(input)?;
    proved(size_in(input, "size_a")?.zip(size_in(input, "size_b")?).and_then(|(old, new)| {
        let proof = ConsistencyProof::prove(&log, old, new);
        let paths = ConsistencyPaths::prove(&log, old, new).ok()?;
        let cbor = (Size::ZERO < old && old < new).then(|| hex::encode(paths.to_cbor()));
        Some(json!({"ok": true, "proof": proof.ok()?, "cbor": cbor}))
    }))
}

fn range(input: &Value) -> Result<RangeInclusive<u64>, CaseError> {
    Ok(input.field("from_index")?..=input.field("to_index")?)
}

pub(super) fn prove_range(input: &Value) -> Output {
    let log = log(input)?;
    let range = range(input)?;
    let proof = size_in(input, "size")?.and_then(|size| RangeProof::prove(&log, size, range).ok());
    proved(proof.map(|proof| json!({"ok": true, "proof": proof})))
}

pub(super) fn verify_inclusion(input: &Value) -> Output {
    let root = input.field("root")?;
    let entry = input.field("entry")?;
    // A negative index makes the case invalid instead of failing the run, as does a proof that cannot be parsed.
    let claim = input.field::<InclusionProof>("proof").ok().zip(input["leaf_index"].as_u64());
    let claim = claim.zip(size_in(input, "size")?);
    validity(claim.is_some_and(|((proof, index), size)| proof.verify(&root, size, index, &entry).is_ok()))
}

pub(super) fn verify_consistency(input: &Value) -> Output {
    let old_root = input.field("root_a")?;
    let new_root = input.field("root_b")?;
    let sizes = size_in(input, "size_a")?.zip(size_in(input, "size_b")?);
    let claim = input.field::<ConsistencyProof>("proof").ok().zip(sizes);
    validity(claim.is_some_and(|(proof, (old, new))| proof.verify(&old_root, old, &new_root, new).is_ok()))
}

pub(super) fn verify_range(input: &Value) -> Output {
    let root = input.field("root")?;
    let range = range(input)?;
    let entries: Vec<Digest> = input.field("entries")?;
    let claim = input.field::<RangeProof>("proof").ok().zip(size_in(input, "size")?);
    validity(claim.is_some_and(|(proof, size)| proof.verify(&root, size, range, &entries).is_ok()))
}

pub(super) fn verify_inclusion_path(input: &Value) -> Output {
    let entry = input.field("entry")?;
    let proof = InclusionPath::from_cbor(&input.hex("proof")?).ok();
    let index = proof.zip(state(input, "size", "peaks")?).and_then(|(proof, state)| proof.verify(&state, &entry).ok());
    Ok(json!({"valid": index.is_some(), "leaf_index": index}))
}

pub(super) fn fold_inclusion_path(input: &Value) -> Output {
    let leaf = input.field("leaf")?;
    let peak = input.field("peak")?;
    validity(InclusionPath::from_cbor(&input.hex("proof")?).is_ok_and(|proof| proof.fold_leaf(leaf) == Some(peak)))
}

pub(super) fn verify_consistency_paths(input: &Value) -> Output {
    let states = state(input, "size_a", "peaks_a")?.zip(state(input, "size_b", "peaks_b")?);
    let claim = ConsistencyPaths::from_cbor(&input.hex("proof")?).ok().zip(states);
    validity(claim.is_some_and(|(proof, (old, new))| proof.verify(&old, &new).is_ok()))
}

pub(super) fn audit(input: &Value) -> Output {
    let signed = state(input, "size", "peaks")?.ok_or(CaseError::failed("input.peaks: they do not fit the size"))?;
    let entries: Vec<Digest> = input.field("entries")?;
    // The state is rebuilt from the entries, because stored nodes could hide a changed entry.
    let Ok(standing) = Standing::of(entries.len() as u64, signed.size(), &signed.root(), |leaves| {
        let mut rebuilt = Peaks::default();
        rebuilt.extend(entries.iter().take(leaves as usize).copied());
        Ok::<_, Infallible>(rebuilt)
    });
    let status = match standing {
        Standing::Extends => "ok",
        Standing::Rollback => "truncated",
        Standing::Fork => "rewritten",
    };
    Ok(json!({"status": status}))
}
