//! Records of the past: their `provenance_mode`, `duplicates` pairs, and what references declare about retention.

use hindlog_capsule::disclosure::{self, Field};
use hindlog_capsule::{ActionType, Artifact, Builder, Opening, Producer, Reference, Relation, Retention};
use hindlog_wire::{Digest, SigningKey};
use serde_json::{Value, json};

use crate::support::Sandbox;

const NOW: &str = "2026-10-01T09:30:20Z";

fn key() -> SigningKey {
    SigningKey::from_seed([7; 32])
}

fn capsule(action_id: &str) -> Builder {
    let producer = Producer { operator: "other".into(), developer: "agent@1".into() };
    Builder::new(&producer, action_id, ActionType::Fyi, NOW.parse().unwrap())
}

/// The capsules of the store's export, in order.
fn exported(node: &Sandbox) -> Vec<Value> {
    let export = node.run(&["export"]).expect(0).stdout;
    let lines = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter(|line| line.get("action_id").is_some()).collect()
}

#[test]
fn imported_events_are_backfilled_whatever_their_time_and_logged_ones_are_not() {
    let node = Sandbox::with_store("node");
    let trace = r#"{"id": "e1", "kind": "observe", "summary": "yes", "ts": "2026-01-01T12:00:07+02:00"}
        {"id": "e2", "kind": "observe", "summary": "yes", "ts": "2026-10-01T09:30:20Z"}
        {"id": "e3", "kind": "observe", "summary": "yes"}"#;
    node.write("trace.jsonl", trace);
    node.run(&["--now", NOW, "import", "trace.jsonl"]).expect(0);
    node.pipe(&["halo", "log", "-"], r#"{"kind": "observe", "summary": "live"}"#).expect(0);

    let records = exported(&node);
    let member = |name| Value::from_iter(records.iter().map(|record| record["provenance_mode"][name].clone()));
    assert_eq!(member("mode"), json!(["backfilled", "backfilled", "backfilled", null]));
    let [earlier, minute, epoch] = ["2026-01-01T10:00:00Z", "2026-10-01T09:30:00Z", "1970-01-01T00:00:00Z"];
    assert_eq!(member("source_asserted_at"), json!([earlier, minute, epoch, null]));
    assert_eq!(member("imported_at"), json!([minute, "2026-10-01T09:30:59Z", minute, null]));
    assert_eq!(member("import_batch")[0], member("import_batch")[2]);

    // The source is salted, so another store's import of the same event shows another digest.
    let other = Sandbox::with_store("other");
    other.pipe(&["import", "-"], trace).expect(0);
    assert_ne!(exported(&other)[0]["provenance_mode"]["source_ref"], member("source_ref")[0]);

    assert_eq!(node.json(&["verify"], 0)["backfilled"], 3);
    node.write("one.json", records[0].to_string());
    let report = node.json(&["verify", "one.json", "--key", &node.key()], 0);
    assert_eq!([&report["provenance_mode"], &report["provenance_time_rung"]], ["backfilled", "self_attested"]);
    node.run(&["share", records[0]["capsule_id"].as_str().unwrap(), "-o", "bundle.json"]).expect(0);
    assert!(node.run(&["verify", "bundle.json", "--key", &node.key()]).expect(0).stdout.contains("[backfilled]"));
}

#[test]
fn telemetry_from_a_file_is_backfilled_with_its_events() {
    let node = Sandbox::with_store("node");
    let span = json!({
        "traceId": "5b8efff798038103d269b633813fc60c", "spanId": "eee19b7ec3c1b174", "name": "weather",
        "startTimeUnixNano": "1767261607000000000",
        "attributes": [{ "key": "gen_ai.operation.name", "value": { "stringValue": "execute_tool" } }],
    });
    node.write("spans.json", json!({ "resourceSpans": [{ "scopeSpans": [{ "spans": [span] }] }] }).to_string());
    node.write(
        "litellm.json",
        r#"{"id": "r", "call_type": "completion", "status": "success", "startTime": 1767261607.25}"#,
    );
    node.sh("$0 import spans.json && $0 import litellm.json && $0 record --action live");
    let times = exported(&node).into_iter().map(|record| record["provenance_mode"]["source_asserted_at"].clone());
    let began = "2026-01-01T10:00:00Z";
    assert_eq!(Value::from_iter(times), json!([began, began, began, began, null]));
    node.run(&["verify"]).expect(0);
}

#[test]
fn a_duplicates_pair_counts_once_and_its_second_record_still_needs_coverage() {
    let first = capsule("order/1").sign(&key()).unwrap();
    let repeat = |id| capsule(id).chain(first.id(), Relation::DUPLICATES).sign(&key()).unwrap().line().to_owned();
    let node = Sandbox::with_store("node");
    node.write("pair.jsonl", [first.line(), &repeat("order/1b"), &repeat("order/1c")].join("\n"));
    let counts = |report: Value| ["records", "duplicates", "covered", "uncovered"].map(|name| report[name].clone());
    assert_eq!(counts(node.json(&["verify", "pair.jsonl", "--key", &key().public().to_string()], 3)), [1, 2, 0, 1]);

    node.sh("$0 record --action a && $0 import pair.jsonl && $0 record --action b");
    for _ in ["as indexed", "as rebuilt"] {
        let status = node.json(&["status"], 0);
        assert_eq!([&status["records"], &status["uncovered"], &status["last_checkpoint"]["records"]], [3, 1, 2]);
        assert_eq!(counts(node.json(&["verify"], 0)), [3, 2, 2, 1]);
        node.run(&["reindex"]).expect(0);
    }

    node.sh(&format!("$0 export audit && echo '{}' >> audit/capsules.jsonl", repeat("order/1d")));
    let keys = ["--key", &node.key(), "--key", &key().public().to_string()];
    let text = node.run(&[&["verify", "audit"][..], &keys].concat()).expect(3).stdout;
    assert!(text.contains("covers 3 of 3 records; 0 uncovered (and 1 duplicate)"), "{text}");
}

#[test]
fn declared_retention_is_reported_as_carried_and_never_as_verified() {
    let cited = Digest::of("a report");
    let until = Some("2030-01-01T00:00:00Z".parse().unwrap());
    let retention = Retention { declarant: "archive\u{1b}[2J".into(), retained_until: until, not_retained_after: None };
    let plain = Reference::to(Artifact::sha256("x-report", Digest::of("another")));
    let declaring = Reference::to(Artifact::sha256("x-report", cited)).retention(retention);
    let sealed = capsule("cite/1").reference(plain).reference(declaring).sign(&key()).unwrap();
    let (node, signer) = (Sandbox::with_store("node"), key().public().to_string());
    node.write("one.json", sealed.line());
    assert_eq!(
        node.json(&["verify", "one.json", "--key", &signer], 0)["declared_retention"],
        json!([{
            "reference": 1, "digest": cited, "declarant": "archive\u{1b}[2J",
            "retained_until": "2030-01-01T00:00:00Z", "not_retained_after": null,
        }])
    );
    node.sh(&format!("$0 import one.json && $0 share {} -o bundle.json", sealed.id()));
    for path in ["one.json", "store", "bundle.json"] {
        let text = node.run(&["verify", path, "--key", &signer, "--key", &node.key()]).expect(0).stdout;
        assert!(text.contains("nothing verifies") && text.contains("2030-01-01T00:00:00Z"), "{path}: {text}");
        assert!(!text.contains('\u{1b}'));
    }
}

#[test]
fn the_capsule_crate_commits_to_a_value_as_the_command_does() {
    let given = json!({ "temperature": 0.7, "seed": u64::MAX, "text": "hi" });
    let node = Sandbox::with_store("node");
    let id = node.record(&["--input", &given.to_string(), "--keep"]);
    let envelope: Value = serde_json::from_str(&node.run(&["disclose", &id]).expect(0).stdout).unwrap();
    let nonce: Digest = envelope["disclosures"]["agent_input"]["nonce"].as_str().unwrap().parse().unwrap();
    let opening = Opening::new(*nonce.as_bytes(), &given).unwrap();
    assert_eq!(opening, Opening::of_typed(*nonce.as_bytes(), &given).unwrap());
    let attested = &envelope["capsule"]["model_attestation"]["compute_attestation"];
    assert_eq!(attested["agent_input_digest"], opening.commitment().to_string());

    let sealed = capsule("chat/1").commit(Field::AgentInput, &opening).sign(&key()).unwrap();
    node.write("ours.json", disclosure::disclose(&sealed, [(Field::AgentInput, opening.into())]).unwrap().to_string());
    let report = node.json(&["verify", "ours.json", "--key", &key().public().to_string()], 0);
    assert_eq!(report["contents"][0]["input"]["temperature"], "0.7");
}
