//! The `capsule` conformance suite.

mod upstream;

use hindlog_conformance::{CaseError, Input, Scope, Suite};
use hindlog_wire::json::{self, NotCanonical, NumberKind};
use hindlog_wire::{Digest, SigningKey, hex};
use serde_json::{Value, json};

use crate::class1::{self, Class1Report, Code};
use crate::{Authorship, IdError, SPEC_VERSION, disclosure, envelope, preimage, short_key_id, store};

/// The suite's entry point for a conformance runner.
pub const SUITE: Suite = Suite {
    name: "capsule",
    specification: SPEC_VERSION,
    run,
    scope: |_| Scope::Peers,
    outside_protocol: &[],
    upstream: upstream::cases,
};

fn run(kind: &str, input: &Value) -> Result<Value, CaseError> {
    let with_json =
        |answer: &dyn Fn(&json::Value) -> Result<Value, CaseError>| match json::parse(&input.message("json")?) {
            Ok(value) => answer(&value),
            Err(_) => Ok(json!({ "error": "malformed" })),
        };
    match kind {
        "canonical-json" => with_json(&|value| Ok(canonical(value))),
        "capsule-id" => with_json(&|value| Ok(id(value))),
        "verify" => with_json(&|value| verify(value, input.field("store_ids")?)),
        "verify-store" => verify_store(input.field("ledger")?),
        "record-signature" => with_json(&|value| Ok(json!({ "verdict": Authorship::of(value).as_str() }))),
        "disclosure" => with_json(&|value| Ok(disclosed(&disclosure::verify(value)))),
        "keys" => keys(&seed(input)?),
        "envelope-sign" => {
            let key = seed(input)?;
            let envelope = envelope::sign(&key, &input.field("capsule_id")?);
            Ok(json!({ "envelope": hex::encode(envelope), "key_id": key.public() }))
        }
        "envelope-verify" => Ok(verify_envelope(input.field("capsule_id")?, &input.hex("envelope")?)),
        _ => Err(CaseError::unknown_kind(kind)),
    }
}

fn seed(input: &Value) -> Result<SigningKey, CaseError> {
    Ok(SigningKey::from_seed(hex::decode_lowercase(input.field("seed")?)?))
}

fn number_error(error: &NotCanonical) -> Value {
    json!({ "error": if error.kind == NumberKind::Float { "float" } else { "unsafe_integer" } })
}

fn canonical(value: &json::Value) -> Value {
    match value.canonical() {
        Ok(text) => json!({ "canonical_hex": hex::encode(&text), "sha256": Digest::of(&text) }),
        Err(error) => number_error(&error),
    }
}

fn id(value: &json::Value) -> Value {
    match preimage(value) {
        Ok(text) => json!({ "capsule_id": Digest::of(&text), "preimage": text }),
        Err(IdError::Profile) => json!({ "error": "profile" }),
        Err(IdError::Number(error)) => number_error(&error),
    }
}

fn verify(capsule: &json::Value, store_ids: Option<Vec<&str>>) -> Result<Value, CaseError> {
    Ok(result(&match store_ids {
        Some(ids) => class1::verify_in_store(capsule, |id| ids.contains(&id)),
        None => class1::verify(capsule),
    }))
}

fn verify_store(ledger: Vec<&str>) -> Result<Value, CaseError> {
    let items: Vec<_> = ledger.iter().map(|text| json::parse(text.as_bytes())).collect::<Result<_, _>>()?;
    Ok(json!({ "results": store::verify_all(&items).iter().map(result).collect::<Vec<_>>() }))
}

/// Returns a report in the form that the cases expect, which leaves out the findings' messages.
pub fn result(report: &Class1Report) -> Value {
    comparable(&json!(report))
}

/// Keeps only the members of a result that all implementations share.
fn comparable(result: &Value) -> Value {
    let findings = result["findings"].as_array().into_iter().flatten();
    let findings: Vec<_> = findings.map(|finding| pick(finding, &["check", "severity", "code"])).collect();
    let mut shared = pick(result, &["ok", "capsule_id_recomputed", "derived"]);
    shared["findings"] = findings.into();
    shared
}

fn pick(object: &Value, names: &[&str]) -> Value {
    Value::Object(names.iter().filter_map(|&name| Some((name.into(), object.get(name)?.clone()))).collect())
}

fn disclosed(report: &disclosure::DisclosureReport) -> Value {
    json!({
        "ok": report.content_ok(),
        "capsule": result(&report.capsule),
        "disclosures_checked": report.findings.len(),
        "disclosures_matched": report.matched(),
        "disclosure_findings": report.findings,
    })
}

fn keys(key: &SigningKey) -> Result<Value, CaseError> {
    let public = key.public();
    Ok(json!({
        "private_pem": key.to_pem()?,
        "public_pem": public.to_pem()?,
        "key_id": public,
        "short_key_id": short_key_id(&public),
    }))
}

fn verify_envelope(id: &str, bytes: &[u8]) -> Value {
    let id = id.parse().map_err(|_| Code::CapsuleIdMalformed.as_str());
    match id.and_then(|id| envelope::verify(bytes, &id).map_err(envelope::EnvelopeError::code)) {
        Ok(key) => json!({ "ok": true, "finding_codes": [], "public_key_hex": key }),
        Err(code) => json!({ "ok": false, "finding_codes": [code], "public_key_hex": null }),
    }
}
