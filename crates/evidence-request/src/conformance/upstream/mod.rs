//! Turns a checkout of `action-state-group/agent-action-capsule`, or one folder of its vectors, into cases.

mod corpora;
pub mod personal;

use hindlog_conformance::{Case, Checkout, LoadError};
use serde_json::{Value, json};

use super::{items, scope};
use crate::{Encoding, Property};

/// Corpora of later revisions that this crate does not implement, or whose encodings are for those vectors only.
const LATER: [&str; 5] =
    ["categories.json", "carriage.json", "unavailable-window.json", "history-card-2.json", "checkpoints-range.json"];

pub fn cases(checkout: &Checkout) -> Result<Vec<Case>, LoadError> {
    let mut cases = Vec::new();
    let corpus = |name: &str| {
        let is_ours = |file: &Value| file["draft"].as_str().is_some_and(|draft| draft.contains("evidence-request"));
        find(checkout, "evidence-request", name, is_ours)
    };
    for (name, convert) in corpora::CORPORA {
        let Some(mut file) = corpus(name)? else { continue };
        for case in file["cases"].as_array_mut().into_iter().flatten() {
            if let Some(name) = case["file"].as_str() {
                case["refusal"] = find(checkout, "evidence-request", name, |_| true)?.unwrap_or_default();
            }
        }
        cases.extend(items(&file["cases"]).iter().flat_map(|case| convert(&file, case)));
    }
    if let Some(registry) = corpus("registry.json")? {
        let expect = only(&registry, &["subject_forms", "refusal_reasons", "subprotocol"]);
        cases.push(Case::new("registry", "registry", json!({}), expect));
    }
    for name in LATER {
        let file = corpus(name)?.unwrap_or_default();
        let reason = format!("it tests {}", text(&file["draft"]));
        let kind = name.trim_end_matches(".json");
        cases.extend(items(&file["cases"]).iter().map(|case| Case::skipped(kind, text(&case["id"]), &reason)));
    }
    for name in ["vectors.json", "interop-profile-v0-excerpt.json"] {
        let file = find(checkout, "interop-profile-v0", name, |file| file["set"] == "aac-interop-profile-v0")?;
        cases.extend(items(&file.unwrap_or_default()["cases"]).iter().flat_map(interop));
    }
    let proofs = find(checkout, "cll-material", "cases.json", |file| file["rules"]["cll-inclusion-proof"].is_string())?;
    for case in items(&proofs.unwrap_or_default()["cases"]) {
        cases.push(of_profile("proof-encode", text(&case["id"]), case["inputs"].clone(), case["expected"].clone()));
    }
    Ok(cases)
}

/// Reads the file `name` from `vectors/<folder>` in a whole checkout, or else from the root. A file at the root must
/// pass `is_ours`, because another suite may have a file of the same name.
fn find(
    checkout: &Checkout,
    folder: &str,
    name: &str,
    is_ours: impl Fn(&Value) -> bool,
) -> Result<Option<Value>, LoadError> {
    match checkout.json(&format!("vectors/{folder}/{name}"))? {
        Some(file) => Ok(Some(file)),
        None => Ok(checkout.json(name)?.filter(is_ours)),
    }
}

/// Returns one case for each reply of an interop-profile case.
fn interop(case: &Value) -> Vec<Case> {
    let id = text(&case["id"]);
    let inputs = &case["inputs"];
    let expected = &case["expected"];
    let trust = &case["pins"]["trust_policy"];
    let policy = &case["pins"]["verification_policy"];
    let skipped = |reason| vec![Case::skipped("envelope-verify", id, reason)];
    if inputs["request"].is_null() || items(&inputs["replies"]).is_empty() {
        return skipped("it tests a part of the interop profile other than a request and its replies");
    }
    let limits_kinds = policy["kinds_implemented"].as_array().is_some_and(|kinds| kinds.len() < 3);
    if policy["online"] == true || limits_kinds || trust["key_validity"].as_object().is_some_and(|all| !all.is_empty())
    {
        return skipped("it needs a verifier that is online, knows when keys are valid, or lacks a kind of proof");
    }
    let replies = items(&inputs["replies"]).iter().zip(items(&expected["replies"]));
    let one = |(number, (reply, result)): (usize, (&Value, &Value))| {
        let Some(mut input) = reply_input(&inputs["request"], reply, trust) else {
            return Case::skipped("envelope-verify", id, "its messages are not carried as JSON or CBOR");
        };
        input["profiles"] = policy.get("profiles_implemented").cloned().unwrap_or(json!([crate::Profile::V0]));
        let names: Vec<_> = Property::ALL.iter().map(|property| property.as_str()).collect();
        let mut expect = only(result, &["message_type"]);
        expect["properties"] = only(&result["properties"], &names);
        expect["request_digest"] = expected["request_digest"].clone();
        let kind = if result["message_type"] == "refusal" { "refusal-verify" } else { "envelope-verify" };
        of_profile(kind, &format!("{id}/{number}"), input, expect)
    };
    (1..).zip(replies).map(one).collect()
}

/// Returns the input of `envelope-verify` or `refusal-verify`, from two carried messages and a trust policy.
fn reply_input(request: &Value, reply: &Value, trust: &Value) -> Option<Value> {
    let encoding = |message: &Value| Encoding::from_media_type(message["media_type"].as_str()?);
    Some(json!({
        "binding": encoding(request)?,
        "request_text": request["octets_text"],
        "request_hex": request["octets_hex"],
        "reply_binding": encoding(reply)?,
        "reply_text": reply["octets_text"],
        "reply_hex": reply["octets_hex"],
        "responder_key": trust["responder_keys"],
        "log_keys": items(&trust["log_keys"]),
    }))
}

/// Creates a case whose result the interop profile fixes, and the draft does not.
fn of_profile(kind: &str, name: &str, input: Value, expect: Value) -> Case {
    Case::new(kind, name, input, expect).with_scope(scope(kind))
}

/// Returns the members of `object` that are among `names`.
fn only(object: &Value, names: &[&str]) -> Value {
    names.iter().filter_map(|&name| Some((name, object.get(name)?.clone()))).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
