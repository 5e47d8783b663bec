//! The `halo` conformance suite. `fixtures/halo/README.md` describes each kind.

use hindlog_conformance::{CaseError, Input, Suite};
use serde_json::Value;

use crate::{Event, Scope, Trace};

/// The suite, for a runner.
pub const SUITE: Suite = Suite {
    name: "halo",
    specification: "HALO 0.1.0 (Always-On-Intelligence/HALO at 1084ed39)",
    run,
    // There is no draft: the reference implementation is the specification.
    scope: |_| hindlog_conformance::Scope::Peers,
    outside_protocol: &["ledger", "logging", "tools"],
    // HALO's repository holds no vector files.
    upstream: |_| Ok(Vec::new()),
};

fn run(kind: &str, input: &Value) -> Result<Value, CaseError> {
    if kind != "analysis" {
        return Err(CaseError::unknown_kind(kind));
    }
    let mut trace = Trace::default();
    input.field::<Vec<Event>>("events")?.iter().try_for_each(|event| trace.push(event))?;
    let scope = Scope::default().session(input.field::<Option<_>>("session")?.unwrap_or_default());
    Ok(serde_json::to_value(trace.analyse_keeping(&scope, usize::MAX).report(""))?)
}
