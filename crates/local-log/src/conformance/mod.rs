//! The `local-log` conformance suite. `fixtures/local-log/README.md` describes each kind.

mod chain;
mod checkpoints;
mod proofs;
mod upstream;

use hindlog_conformance::{CaseError, Input, Scope, Suite};
use hindlog_wire::Digest;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{MemoryTree, Peaks, Size};

/// The suite, for a runner.
pub const SUITE: Suite = Suite {
    name: "local-log",
    specification: "draft-mih-scitt-checkpointed-local-log-02",
    run,
    scope,
    outside_protocol: &[],
    upstream: upstream::cases,
};

type Output = Result<Value, CaseError>;

fn run(kind: &str, input: &Value) -> Output {
    match kind {
        "mmr-size" => proofs::size(input),
        "mmr-build" => proofs::build(input),
        "legacy-commitment" => proofs::legacy_commitment(input),
        "inclusion-prove" => proofs::prove_inclusion(input),
        "consistency-prove" => proofs::prove_consistency(input),
        "range-prove" => proofs::prove_range(input),
        "inclusion-verify" => proofs::verify_inclusion(input),
        "consistency-verify" => proofs::verify_consistency(input),
        "range-verify" => proofs::verify_range(input),
        "inclusion-verify-cbor" => proofs::verify_inclusion_path(input),
        "inclusion-fold" => proofs::fold_inclusion_path(input),
        "consistency-verify-cbor" => proofs::verify_consistency_paths(input),
        "log-audit" => proofs::audit(input),
        "checkpoint-sign-draft-02" => checkpoints::sign_draft(input),
        "checkpoint-sign-legacy" | "checkpoint-claims-legacy" => checkpoints::sign_legacy(input),
        "checkpoint-verify-draft-02" => checkpoints::verify(input, Some(crate::Form::Draft02)),
        "checkpoint-verify-legacy" => checkpoints::verify(input, Some(crate::Form::Legacy)),
        "checkpoint-verify-any" => checkpoints::verify(input, None),
        "record-verify" => checkpoints::verify_record(input),
        "chain-verify" => checkpoints::verify_chain(input),
        "checkpoint-compare" => checkpoints::compare(input),
        "registration" => checkpoints::register(input),
        "cadence" => checkpoints::cadence(input),
        "receipt-verify" => checkpoints::verify_receipt(input),
        "stamp-verify" => checkpoints::verify_stamp(input),
        "ed25519-verify" => checkpoints::verify_signature(input),
        _ => Err(CaseError::unknown_kind(kind)),
    }
}

fn scope(kind: &str) -> Scope {
    match kind {
        // No released implementation has the draft's form of a checkpoint.
        "checkpoint-sign-draft-02" | "checkpoint-verify-draft-02" => Scope::Policy,
        "checkpoint-verify-any" | "checkpoint-compare" | "chain-verify" | "registration" => Scope::Policy,
        _ => Scope::Peers,
    }
}

#[derive(Deserialize)]
struct LogInput {
    label: Option<String>,
    count: Option<u64>,
    entries: Option<Vec<Digest>>,
}

/// Bounds the memory that a case can ask for.
const MAX_GENERATED_ENTRIES: u64 = 1 << 22;

/// Builds the log that `input.log` describes, either as a list of entries or as a label and a count to generate them
/// from.
fn log(input: &Value) -> Result<MemoryTree, CaseError> {
    match input.field("log")? {
        LogInput { entries: Some(entries), .. } => Ok(entries.into_iter().collect()),
        LogInput { label: Some(label), count: Some(count @ ..=MAX_GENERATED_ENTRIES), .. } => {
            Ok((0..count).map(|k| Digest::of(format!("{label}:{k}"))).collect())
        }
        _ => Err(CaseError::failed(format!("input.log: needs entries, or label and count to {MAX_GENERATED_ENTRIES}"))),
    }
}

/// Reads a node count. Returns `None` if no log can have that count, which some cases test on purpose.
fn size(input: &Value, name: &str) -> Result<Option<Size>, CaseError> {
    Ok(Size::from_nodes(input.field(name)?).ok())
}

fn state(input: &Value, size_name: &str, peaks_name: &str) -> Result<Option<Peaks>, CaseError> {
    let peaks = input.field(peaks_name)?;
    Ok(size(input, size_name)?.and_then(|size| Peaks::new(size, peaks)))
}

fn validity(valid: bool) -> Output {
    Ok(json!({"valid": valid}))
}
