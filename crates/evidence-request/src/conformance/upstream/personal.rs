//! The files in `vectors/personal-history-basic-v0/`.

use std::collections::BTreeMap;

use hindlog_conformance::{Case, Checkout, LoadError, Scope};
use hindlog_local_log::Size;
use hindlog_wire::Digest;
use serde_json::{Value, json};

use super::{find, items, only, reply_input, text};
use crate::personal::NAME;
use crate::{Encoding, Reply, Trust, Verdict};

const FOLDER: &str = "personal-history-basic-v0";

pub fn cases(checkout: &Checkout) -> Result<Vec<Case>, LoadError> {
    let Some(vectors) = find(checkout, FOLDER, "vectors.json", |file| file["history"] == NAME)? else {
        return Ok(Vec::new());
    };
    let mut cases: Vec<Case> = items(&vectors["cases"]).iter().map(verification).collect();
    cases.push(Case::skipped("verify", "requirements-and-claim", "evidence contracts are not implemented"));
    if let Some(run) = find(checkout, FOLDER, "responder-run.json", |_| true)? {
        let seed = Digest::of(text(&vectors["test_keys"]["keys"]["holder"]["seed_label"]));
        cases.extend(responder_run(&run, seed));
    }
    Ok(cases)
}

fn verification(case: &Value) -> Case {
    let id = text(&case["id"]);
    let inputs = &case["inputs"];
    let expected = &case["expected"];
    let trust = &case["pins"]["trust_policy"];
    if inputs["definition"].is_null() {
        let input = reply_input(&inputs["request"], &inputs["reply"], trust).unwrap_or_default();
        return Case::new("refusal-verify", id, input, only(expected, &["message_type", "reason", "properties"]));
    }
    let exchanges = items(&expected["exchanges"]).iter();
    let mut expect = only(expected, &["history_properties", "accepted", "tick_paths"]);
    expect["deal_states"] = expected["deal_states"].clone();
    expect["subjects"] = exchanges.clone().map(|exchange| exchange["subject"].clone()).collect();
    expect["exchanges"] =
        exchanges.map(|exchange| only(exchange, &["message_type", "properties", "accepted"])).collect();
    let input =
        json!({ "history": inputs, "holder_keys": trust["responder_keys"], "log_keys": items(&trust["log_keys"]) });
    Case::new("verify", id, input, expect)
}

/// Converts a recorded run of upstream's responder. The run holds no headers, so each header is rebuilt from the
/// members that the replies reveal.
fn responder_run(run: &Value, seed: Digest) -> Vec<Case> {
    let exchanges = items(&run["exchanges"]);
    let artifacts: Vec<Value> = exchanges.iter().filter_map(|exchange| artifact(&exchange["reply"])).collect();
    let mut revealed = BTreeMap::new();
    for artifact in &artifacts {
        for entry in items(&artifact["records"]) {
            revealed.insert(entry["leaf_index"].as_u64(), (entry, &artifact["subject"]["correlation"]));
        }
    }
    let leaves = |checkpoint: &Value| Size::from_nodes(checkpoint["tree_size"].as_u64()?).ok().map(Size::leaves);
    let anchors = items(&run["checkpoints"]).iter();
    let length = anchors.clone().filter_map(leaves).max().unwrap_or(0).min(10_000);
    let records: Value = (0..length).map(|position| record(position, revealed.get(&Some(position)).copied())).collect();
    let anchors: Value =
        anchors.map(|one| json!({ "digest": one["expected_pin"], "leaf_count": leaves(one) })).collect();
    let definition = text(&run["definitions"]["basic"]);

    let case = |exchange: &Value| {
        let name = text(&exchange["name"]);
        let request = embedded(&exchange["request"]);
        let reply = embedded(&exchange["reply"]);
        if request["derivation"] != json!(Digest::of(definition)) {
            return Case::skipped("answer", name, "its definition is not one of the Basic level");
        }
        let input = json!({
            "seed": seed,
            "evidence_stream": artifacts.first().map(|artifact| &artifact["evidence_stream"]),
            "records": records,
            "anchors": anchors,
            "definition": serde_json::from_str::<Value>(definition).unwrap_or_default(),
            "requester": exchange["requester"],
            "issued_at": reply["issued_at"],
            "refusal_policy": "specific",
            "request": exchange["request"],
        });
        if items(&run["selection"]).contains(&request["subject"]["correlation"]) {
            Case::new("answer", name, input, only(exchange, &["reply"]))
        } else {
            // Upstream's responder serves a deal that is not selected. The profile's §4.4 forbids releasing it.
            Case::new("answer-guard", name, input, json!({ "envelope": false })).with_scope(Scope::Policy)
        }
    };
    exchanges.iter().map(case).collect()
}

fn record(position: u64, revealed: Option<(&Value, &Value)>) -> Value {
    let filler = json!({
        "digest": Digest::of(position.to_be_bytes()),
        "record_type": "unrevealed",
        "epistemic_type": "producer_claim",
        "committed_at": "1970-01-01T00:00:00Z",
    });
    let (entry, deal) = revealed.unwrap_or((&filler, &Value::Null));
    let mut header = only(entry, &["committed_at", "epistemic_type", "event_time_claim", "record_type"]);
    let rest = [("v", json!(1)), ("book_id", json!("holder")), ("seq", json!(position + 1)), ("links", json!([]))];
    for (name, value) in rest {
        header[name] = value;
    }
    if deal.is_string() {
        header["subject_ref"] = deal.clone();
    }
    json!({ "digest": entry["digest"], "header": header })
}

fn embedded(message: &Value) -> Value {
    serde_json::from_str(text(&message["octets_text"])).unwrap_or_default()
}

fn artifact(reply: &Value) -> Option<Value> {
    let reply = Reply::read(reply["octets_text"].as_str()?.as_bytes(), Encoding::Json);
    let Verdict::Unchecked(envelope, _) = reply.check(None, &Trust::nobody()).verdict else { return None };
    serde_json::from_slice(envelope.artifact()).ok()
}
