//! `checkpoint_cadence`: the promise of a checkpoint, and how an idle store keeps it.

use hindlog_local_log::Checkpoint;
use serde_json::Value;

use crate::servers::eventually;
use crate::support::Sandbox;

/// Runs a command at a time of day in the past.
#[track_caller]
fn at(node: &Sandbox, time: &str, command: &[&str], code: i32) -> Value {
    node.json(&[&["--now", &format!("2026-01-01T{time}:00Z")], command].concat(), code)
}

fn leaves_at(node: &Sandbox, time: &str) -> Value {
    at(node, time, &["checkpoint"], 0)["leaves"].clone()
}

/// A store with one record and a checkpoint at noon.
fn store_with(cadence: &str) -> Sandbox {
    let node = Sandbox::with_store("gateway");
    node.run(&["config", "set", "checkpoint_cadence", cadence]).expect(0);
    at(&node, "12:00", &["record", "--action", "chat"], 0);
    assert_eq!(leaves_at(&node, "12:00"), 32);
    node
}

fn promised(node: &Sandbox, time: &str, flags: &[&str]) -> Option<u64> {
    at(node, time, &[&["checkpoint", "-o", "statement"], flags].concat(), 0);
    let statement = std::fs::read(node.path("statement")).unwrap();
    std::fs::remove_file(node.path("statement")).unwrap();
    Checkpoint::verify(&statement, None).unwrap().cadence()
}

#[test]
fn by_default_an_idle_store_promises_nothing_and_signs_nothing() {
    let node = store_with("off");
    assert_eq!(promised(&node, "23:00", &["--draft"]), None);
    assert_eq!(node.json(&["checkpoint"], 0)["leaves"], 32);
    assert_eq!(node.json(&["status"], 0)["next_checkpoint_by"], Value::Null);
    for bad in ["9m", "0", "-1h", "soon"] {
        assert!(node.run(&["config", "set", "checkpoint_cadence", bad]).error_line(2).contains("ten minutes"));
    }
}

#[test]
fn an_idle_store_keeps_its_declared_cadence_and_a_miss_is_reported() {
    let node = store_with("1h");
    assert_eq!([promised(&node, "12:01", &[]), promised(&node, "12:01", &["--draft"])], [Some(3600); 2]);
    assert_eq!(["12:29", "12:30", "12:31"].map(|time| leaves_at(&node, time)), [32, 64, 64]);
    let status = at(&node, "13:30", &["status"], 0);
    assert_eq!((&status["records"], &status["next_checkpoint_by"]), (&1.into(), &"2026-01-01T13:30:00Z".into()));
    assert_eq!(at(&node, "13:30", &["verify"], 0)["findings"], serde_json::json!([]));

    assert_eq!(at(&node, "13:31", &["status"], 1)["cadence_missed"], true);
    assert_eq!(leaves_at(&node, "13:31"), 96);
    at(&node, "13:32", &["export", "audit"], 0);
    for path in ["audit", "audit/checkpoints.jsonl"] {
        let report = node.json(&["verify", path, "--key", &node.key()], 0);
        let codes: Vec<_> = report["findings"].as_array().unwrap().iter().map(|finding| &finding["code"]).collect();
        assert_eq!(codes, ["cadence_missed"], "{path}");
    }

    // The last promise is kept after the setting is turned off, by one checkpoint that promises nothing.
    node.run(&["config", "set", "checkpoint_cadence", "off"]).expect(0);
    assert_eq!(promised(&node, "14:01", &[]), None);
    assert_eq!(leaves_at(&node, "23:00"), 128);
}

#[test]
fn serve_keeps_the_cadence_at_the_witness_and_a_copy_signs_nothing() {
    let (node, notary) = (store_with("off"), Sandbox::with_store("notary"));
    let witness = notary.listen(&["witness", "serve"]);
    at(&node, "12:01", &["witness", "add", &witness.url, "--key", &notary.key()], 0);
    assert_eq!(leaves_at(&node, "12:01"), 64);
    let _server = node.listen(&["serve"]);
    node.run(&["config", "set", "checkpoint_cadence", "1d"]).expect(0);
    eventually(|| {
        let status = node.json(&["status"], 0);
        status["checkpoints"] == 3 && status["witnesses"][0]["backlog"] == 0
    });
    node.run(&["verify", "--witness", &format!("{}={}", witness.url, notary.key())]).expect(0);
    // No checkpoint is dated after the real time, so a pretended clock must not bring one after another.
    assert_eq!(node.json(&["--now", "2099-01-01T00:00:00Z", "checkpoint"], 0)["leaves"], 96);

    let overdue = store_with("1h");
    overdue.copy_folder("store", "copy");
    assert_eq!(overdue.json(&["--store", "copy", "checkpoint"], 0)["leaves"], 32);
}
