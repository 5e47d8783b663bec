//! The `halo` conformance suite. `fixtures/halo/README.md` describes each kind.

use hindlog_conformance::{CaseError, Input, Suite};
use hindlog_wire::json as strict;
use serde_json::{Value, json};

use crate::sealed::{ProofFile, Statement};
use crate::{Event, Scope, Trace};

/// The suite's entry point for a conformance runner.
pub const SUITE: Suite = Suite {
    name: "halo",
    specification: "HALO 0.1.0 (Always-On-Intelligence/HALO at 1084ed39)",
    run,
    scope: |kind| match kind {
        "sealed-event" | "level-proof" => hindlog_conformance::Scope::Policy,
        // HALO has no draft, so its reference implementation is the specification.
        _ => hindlog_conformance::Scope::Peers,
    },
    outside_protocol: &["ledger", "logging", "tools"],
    // HALO's repository holds no vector files.
    upstream: |_| Ok(Vec::new()),
};

fn run(kind: &str, input: &Value) -> Result<Value, CaseError> {
    match kind {
        "analysis" => analysis(input),
        "sealed-event" => Ok(sealed_event(&input.field("header")?)),
        "level-proof" => Ok(level_proof(&input.field("proof")?)),
        _ => Err(CaseError::unknown_kind(kind)),
    }
}

fn analysis(input: &Value) -> Result<Value, CaseError> {
    let mut trace = Trace::default();
    for event in input.field::<Vec<Event>>("events")? {
        trace.push(&event)?;
    }
    let scope = match input.field("session")? {
        Some(session) => Scope::default().session(session),
        None => Scope::default(),
    };
    Ok(serde_json::to_value(trace.analyse_keeping(&scope, usize::MAX).report(""))?)
}

fn sealed_event(header: &strict::Value) -> Value {
    match Statement::of(header) {
        Some(statement) => json!({ "valid": true, "statement": statement.to_object() }),
        None => json!({ "valid": false }),
    }
}

fn level_proof(proof: &strict::Value) -> Value {
    let verified = ProofFile::read(proof).and_then(|file| Ok((file.verify_level()?, *file.checkpoint().key())));
    match verified {
        Ok((verified, key)) => json!({
            "valid": true,
            "key": key,
            "agent": verified.agent,
            "level": verified.level,
            "events": verified.events,
            "imported": verified.imported,
            "paths": verified.describe_paths(),
        }),
        Err(error) => json!({ "valid": false, "failed": error.check().as_str() }),
    }
}
