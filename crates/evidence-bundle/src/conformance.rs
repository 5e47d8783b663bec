//! The `evidence-bundle` conformance suite.

use hindlog_conformance::{CaseError, Input, Scope, Suite};
use hindlog_local_log::{Checkpoint, Form};
use hindlog_wire::PublicKey;
use hindlog_wire::json;
use serde_json::{Value, json};

use crate::{Disclosed, MemoryLog, Plan, Policy, fragment};

/// The suite's entry point for a conformance runner.
pub const SUITE: Suite = Suite {
    name: "evidence-bundle",
    specification: "draft-mih-zhang-agent-disclosure-bundle-04",
    run,
    scope: |_| Scope::Peers,
    outside_protocol: &[],
    upstream: |_| Ok(Vec::new()),
};

fn run(kind: &str, input: &Value) -> Result<Value, CaseError> {
    let outcome = |name: &str, text: Option<String>| json!({ "ok": text.is_some(), name: text });
    match kind {
        "verify" => verify(input),
        "build" => build(input),
        "fragment-encode" => Ok(outcome("fragment", fragment::encode(&json::parse(&input.message("json")?)?).ok())),
        "fragment-decode" => {
            Ok(outcome("json", fragment::decode(input.field("fragment")?).ok().map(|value| value.to_string())))
        }
        "permalink" => {
            let bundle = json::parse(&input.message("json")?)?;
            let locations: Vec<&str> = input.field("locations")?;
            let url = fragment::permalink(&bundle, input.field("base_url")?, &locations, input.field("max_url_bytes")?);
            Ok(outcome("url", url.ok()))
        }
        _ => Err(CaseError::unknown_kind(kind)),
    }
}

fn verify(input: &Value) -> Result<Value, CaseError> {
    let require_signatures = input.field::<Option<bool>>("require_signature")?.unwrap_or_default();
    let mut policy = Policy { require_signatures, witnesses: Vec::new() };
    for witness in input["witness_directory"]["witnesses"].as_array().into_iter().flatten() {
        for key in witness.field::<Vec<PublicKey>>("key_ids")? {
            policy.witnesses.push((witness.field("endpoint")?, key));
        }
    }
    // Text that cannot be read gets the result of any other value that is not a bundle.
    let bundle = json::parse(&input.message("json")?).unwrap_or_default();
    let report = crate::verify(&bundle, &policy);
    let row = |payload: &Disclosed<'_>| {
        json!([payload.id, payload.name, payload.result.map_or("withheld", |result| result.as_str())])
    };
    Ok(json!({
        "verdict": report.verdict(),
        "claims": report.claims,
        "bundle_digest": report.digest,
        "witnesses": report.witnesses,
        "disclosed": report.disclosed.iter().map(row).collect::<Vec<_>>(),
        "signer_matches_checkpoint": report.signer_matches_checkpoint(),
    }))
}

fn build(input: &Value) -> Result<Value, CaseError> {
    let lines: Vec<json::Value> = input.field("ledger")?;
    let plan = plan(&input["options"])?;
    let built = if input["checkpoint"].is_null() {
        plan.build_without_log(lines)
    } else {
        let mut log = MemoryLog::default();
        for line in lines {
            log.append(line).ok_or_else(|| CaseError::failed("a line has no `capsule_id`"))?;
        }
        plan.build(&log, &Checkpoint::verify_as(Form::Legacy, &input.hex("checkpoint")?, None)?, &[])
    };
    Ok(match built {
        Ok(text) => json!({ "ok": true, "json": text }),
        Err(error) => json!({ "ok": false, "error": error.code() }),
    })
}

fn plan(options: &Value) -> Result<Plan, CaseError> {
    let object = |name| options.field::<json::Value>(name).map(json::Value::into_object);
    Ok(Plan {
        root: options.field("root")?,
        closure_depth: options.field::<Option<_>>("closure_depth")?.unwrap_or(Plan::DEFAULT_DEPTH),
        include: options.field::<Option<_>>("include")?.unwrap_or_default(),
        interval_from: options.field("interval_from")?,
        carry_padding: options.field::<Option<_>>("carry_padding")?.unwrap_or_default(),
        disclosures: options.field::<Option<_>>("disclosures")?.unwrap_or_default(),
        suppressed_fields: options.field::<Option<_>>("suppressed_fields")?.unwrap_or_default(),
        payloads_mode: options.field("payloads_mode")?,
        producer_key: options.field("producer_key")?,
        extensions: object("extensions")?.unwrap_or_default(),
        verification: object("verification")?,
    })
}
