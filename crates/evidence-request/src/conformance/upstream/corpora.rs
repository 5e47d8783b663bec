//! The corpora in `vectors/evidence-request/`.

use hindlog_conformance::Case;
use hindlog_wire::Digest;
use serde_json::{Value, json};

use super::{items, only, text};
use crate::{Limits, Profile};

type Convert = fn(file: &Value, case: &Value) -> Vec<Case>;

pub const CORPORA: [(&str, Convert); 9] = [
    ("request.json", request),
    ("resolution.json", resolution),
    ("digest.json", digest),
    ("refusal.json", |file, case| refusal(file, case, Profile::V0)),
    ("outcomes.json", |_, case| vec![outcome(case)]),
    ("invariance.json", invariance),
    ("retention.json", retention),
    ("refusal-02.json", later_reasons),
    ("carries.json", carries),
];

/// Upstream describes windows and commitments in words, such as "open" or "lapsed". They are converted to times before
/// or after this one.
const NOW: &str = "2026-09-28T12:00:00Z";
const EARLIER: &str = "2026-09-28T11:00:00Z";
const LATER: &str = "2026-09-28T13:00:00Z";
/// The limit on the number of records that are generated for a responder that a case declares.
const MAX_LOG_SIZE: u64 = 10_000;

fn request(_: &Value, case: &Value) -> Vec<Case> {
    let forms = [("json", "request_json", "request_text"), ("cbor", "request_cbor_hex", "request_hex")];
    let one = |(binding, source, member): (&str, &str, &str)| {
        let mut expect = only(&case["expect"], &["well_formed", "reason"]);
        expect["request_digest"] = case[format!("request_{binding}_digest")].clone();
        let input = json!({ "binding": binding, member: case.get(source)? });
        Some(Case::new("request-parse", format!("{}/{binding}", text(&case["id"])), input, expect))
    };
    forms.into_iter().filter_map(one).collect()
}

fn digest(_: &Value, case: &Value) -> Vec<Case> {
    let input = json!({
        "binding": if case["request_json"].is_null() { "cbor" } else { "json" },
        "request_text": case["request_json"],
        "request_hex": case["request_cbor_hex"],
        "named_digest": case["refusal_request_digest"],
    });
    let expect = only(&case["expect"], &["request_digest", "identifies_request"]);
    vec![Case::new("request-parse", text(&case["id"]), input, expect)]
}

fn resolution(file: &Value, case: &Value) -> Vec<Case> {
    let id = text(&case["id"]);
    let declared = |name: &str| case["responder_overrides"].get(name).unwrap_or(&file["responder"][name]);
    if *declared("positional_ordering") == false || *declared("issues_new_commitments") == true {
        return vec![Case::skipped("resolve", id, "it needs a log without positions, or one that is cut on request")];
    }
    let naming = |index: &str, digest: &Value| {
        let entries = declared(index).as_object().into_iter().flatten();
        entries.filter(|(_, records)| items(records).contains(digest)).map(|(name, _)| name).collect::<Vec<_>>()
    };
    let record = |position: u64| {
        let named = usize::try_from(position).ok().and_then(|position| declared("records").get(position));
        let digest = named.cloned().unwrap_or_else(|| json!(Digest::of(position.to_be_bytes())));
        json!({ "correlations": naming("correlations", &digest), "cites": naming("exchange_citations", &digest), "digest": digest })
    };
    let anchor = |anchor: &Value| json!({ "digest": anchor["digest"], "leaves": anchor["size"], "issued_at": anchor["issued_at"] });
    let limits = Limits::default();
    let input = json!({
        "request_text": case["request_json"],
        "now": NOW,
        "holdings": {
            "records": (0..declared("log_size").as_u64().unwrap_or(0).min(MAX_LOG_SIZE)).map(record).collect::<Value>(),
            "anchors": items(declared("anchors")).iter().map(anchor).collect::<Value>(),
            "derivations": declared("supported_derivations"),
            "commitments": [],
        },
        "policy": {
            "trusted": true,
            "uniform": *declared("uniform_policy_declined") == true,
            "max_items": limits.records,
            "max_request_bytes": limits.request_bytes,
        },
    });
    let answer = if case["expect"]["answer"] == "artifact" { "artifact" } else { "refusal" };
    vec![Case::new("resolve", id, input, json!({ "answer": answer, "reason": case["expect"]["reason"] }))]
}

fn refusal(file: &Value, case: &Value, profile: Profile) -> Vec<Case> {
    let id = text(&case["id"]);
    let refusal = &case["refusal"];
    let mut expect = only(&case["expect"], &["reason_registered", "conformant"]);
    expect["signature_valid"] = json!(case["expect"]["signature"] == "valid");
    let mut cases = vec![Case::new("refusal-form", id, json!({ "refusal": refusal, "profile": profile }), expect)];
    if let Some(frame) = case.get("refusal_cbor_hex") {
        let mut input = only(refusal, &["request_digest", "reason", "issued_at"]);
        input["seed_hex"] = file["keys"]["primary"]["seed_hex"].clone();
        cases.push(Case::new("refusal-sign", id, input, json!({ "cbor_hex": frame })));
    }
    cases
}

fn outcome(case: &Value) -> Case {
    let facts = &case["facts"];
    let input = json!({
        "received": facts["received"],
        "now": NOW,
        "window_closes": if facts["window"] == "open" { LATER } else { EARLIER },
        "artifact_verified": facts["artifact_verification"] == "verified",
        "signature_valid": facts["refusal_signature"] == "valid",
        "reason": facts["refusal_reason"],
    });
    Case::new("outcome", text(&case["id"]), input, only(&case["expect"], &["state"]))
}

fn invariance(_: &Value, case: &Value) -> Vec<Case> {
    let seen = |seen: &Value| json!({ "anchor": seen["resolved_anchor"], "artifact_hex": seen["artifact_hex"] });
    let input = json!({ "observations": items(&case["observations"]).iter().map(seen).collect::<Value>() });
    vec![Case::new("invariance", text(&case["id"]), input, only(&case["expect"], &["invariance"]))]
}

fn retention(_: &Value, case: &Value) -> Vec<Case> {
    let id = text(&case["id"]);
    let expect = &case["expect"];
    if case["commitment"].is_object() {
        return vec![Case::new("commitment-form", id, only(case, &["commitment"]), only(expect, &["well_formed"]))];
    }
    let until = match text(&case["facts"]["commitment"]) {
        "in_force" => Some(LATER),
        "lapsed" => Some(EARLIER),
        _ => None,
    };
    let input = json!({ "until": until, "at": NOW, "refusal_reason": case["facts"]["refusal_reason"] });
    let mut cases = vec![Case::new("retention", id, input, only(expect, &["classification"]))];
    if expect.get("state").is_some() {
        cases.push(outcome(case));
    }
    cases
}

/// Converts the cases for the two refusal reasons that revision -02 adds. `evidence-interop/1` has the same two.
fn later_reasons(file: &Value, case: &Value) -> Vec<Case> {
    match (case.get("refusal"), case["facts"].get("commitment")) {
        (Some(_), _) => refusal(file, case, Profile::V1),
        (None, Some(_)) => retention(file, case),
        (None, None) => {
            vec![Case::skipped("refusal-02", text(&case["id"]), format!("it tests {}", text(&file["draft"])))]
        }
    }
}

fn carries(_: &Value, case: &Value) -> Vec<Case> {
    let input = only(case, &["record_format", "record", "subject"]);
    vec![super::of_profile("carries", text(&case["id"]), input, only(&case["expect"], &["carries", "cites"]))]
}
