//! Retry keys of actions.

use serde_json::{Value, json};

use crate::support::{Sandbox, input};

fn send(sandbox: &Sandbox, line: &Value) -> Value {
    serde_json::from_str(&sandbox.pipe(&["--json", "record", "-"], line.to_string()).expect(0).stdout).unwrap()
}

#[test]
fn a_reused_key_gives_a_second_record_and_a_note() {
    let sandbox = Sandbox::with_store("node");
    let first = sandbox.run(&["record", &input("record-once-reused.jsonl")]).expect(0);
    assert_eq!(first.stderr.matches("key was reused").count(), 1);
    let again = sandbox.run(&["record", &input("record-once-reused.jsonl")]).expect(0);
    assert_eq!((again.stdout, &*again.stderr), (first.stdout, ""));
    assert_eq!(sandbox.json(&["verify"], 0)["records"], 2);
}

#[test]
fn each_member_but_keep_is_content_and_every_record_can_be_retried() {
    let sandbox = Sandbox::with_store("node");
    let first = json!({ "action": "a/b", "once": "k", "peer": "p", "model": "m", "input": { "t": 0.5 },
        "output": "o", "correlation": "c", "cites": "1".repeat(64) });
    let mut lines = vec![first.clone()];
    for name in ["action", "peer", "model", "input", "output", "correlation", "cites"] {
        let mut changed = first.clone();
        changed[name] = "2".repeat(64).into();
        lines.push(changed.clone());
        if name != "action" {
            changed.as_object_mut().unwrap().remove(name);
            lines.push(changed);
        }
    }
    for (seq, line) in (1..).zip(&lines) {
        let reply = send(&sandbox, line);
        assert_eq!((&reply["seq"], reply["key_reused"] == true), (&json!(seq), seq > 1), "{line}");
    }
    sandbox.run(&["verify"]).expect(0);
    sandbox.run(&["reindex"]).expect(0);
    for (seq, mut line) in (1..).zip(lines) {
        line["keep"] = true.into();
        let reply = send(&sandbox, &line);
        assert_eq!(reply, json!({ "id": reply["id"], "seq": seq, "repeated": true }), "{line}");
    }
}

#[test]
fn a_retry_does_not_bring_back_an_erased_payload_and_says_what_it_could_not_compare() {
    let sandbox = Sandbox::with_store("node");
    let line = |peer, text| json!({ "action": "a", "once": "k", "keep": true, "peer": peer, "input": text });
    let lines = [line("p", "first secret"), line("q", "second secret")];
    let ids = lines.each_ref().map(|line| send(&sandbox, line)["id"].as_str().unwrap().to_owned());
    let standing = send(&sandbox, &line("p", "other"));
    let fingerprint = sandbox.json(&["show", &ids[1]], 0)["private"]["once_content"].take();
    sandbox.run(&["erase", &ids[0], &ids[1]]).expect(0);
    sandbox.run(&["verify"]).expect(0);

    for (line, id) in lines.iter().zip(&ids) {
        let reply = send(&sandbox, line);
        assert_eq!((&reply["id"], &reply["payloads_erased"]), (&json!(id), &json!(true)));
    }
    assert!(!sandbox.store_holds(" secret") && !sandbox.store_holds(fingerprint.as_str().unwrap()));
    assert_eq!(send(&sandbox, &line("p", "other"))["id"], standing["id"]);
    assert_eq!(send(&sandbox, &line("r", "first secret"))["key_reused"], true);
}

#[test]
fn a_null_payload_is_content_and_nan_is_no_key() {
    let sandbox = Sandbox::with_store("node");
    let without = sandbox.record(&["--once", "k"]);
    assert_ne!(sandbox.record(&["--once", "k", "--output", "null"]), without);

    sandbox.pipe(&["record", "-"], "{\"action\":\"row\",\"peer\":NaN,\"once\":NaN}\n".repeat(2)).expect(0);
    let records = sandbox.json(&["list"], 0)["records"].take();
    assert!(records.as_array().unwrap().len() == 4 && records[3]["peer"].is_null(), "{records}");
}
