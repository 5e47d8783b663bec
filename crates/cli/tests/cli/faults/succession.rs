//! Closing a log, and carrying on under a new one.

use serde_json::json;

use super::Promises;
use crate::support::Sandbox;

#[test]
fn a_successor_carries_on_from_a_stale_backup_without_its_key() {
    let (sandbox, mut promises) = (Sandbox::with_store("node"), Promises::default());
    sandbox.run(&["config", "set", "checkpoint_after_records", "77"]).expect(0);
    let first = ["--json", "record", "--action", "a", "--input", "\"kept\"", "--keep", "--once", "first"];
    promises.note(&sandbox.run(&first).expect(0).stdout);
    sandbox.run(&["backup", "old"]).expect(0);
    let (was, lost) = (sandbox.json(&["status"], 0), sandbox.json(&["checkpoint"], 0));
    std::fs::remove_dir_all(sandbox.path("store")).unwrap();
    std::fs::remove_file(sandbox.path("old/key.pem")).unwrap();
    assert!(sandbox.run(&["--store", "old", "checkpoint"]).error_line(2).contains("init --succeed"));

    let new = sandbox.json(&["init", "--succeed", "old"], 0);
    assert!(new["log_id"] != was["log_id"] && new["key_id"] != was["key_id"] && new["name"] == "node");
    assert_eq!(sandbox.json(&["config", "show"], 0)["checkpoint_after_records"], 77);
    let shown = sandbox.json(&["show", &promises.records[0].1], 0);
    assert_eq!((&shown["origin"], &shown["private"]["agent_input"]["value"]), (&json!("own"), &json!("kept")));
    assert_eq!(sandbox.json(&first[1..], 0)["repeated"], true);

    let sealed = sandbox.json(&["list", "--type", "succession"], 0)["records"][0]["id"].as_str().unwrap().to_owned();
    let link = &sandbox.json(&["show", &sealed], 0)["record"]["model_attestation"]["compute_attestation"]["succession"];
    assert_eq!((&link["log_id"], &link["leaves"]), (&was["log_id"], &json!(2)));
    assert_eq!(link["last_checkpoint"]["anchor"], lost["anchor"]);
    promises.assert_kept_by(&sandbox);
}

#[test]
fn a_successor_keeps_peers_counts_blocks_and_the_rule() {
    let sandbox = Sandbox::with_store("node");
    sandbox.add_peer("referee", &Sandbox::with_store("referee"), None);
    sandbox.run(&["rule", "set", "--after", "2", "--per-referee", "2"]).expect(0);
    sandbox.run(&["block", "provider-b"]).expect(0);
    let contradict = || {
        let about = format!("provider-a={}", sandbox.record(&["--peer", "provider-a"]));
        sandbox.run(&["verdict", "record", "--about", &about, "--ruling", "contradicted"]).expect(0);
    };
    contradict();
    let reads = || {
        let counts = sandbox.json(&["counts"], 0)["peers"].clone();
        [counts, sandbox.json(&["peer", "list"], 0), sandbox.json(&["blocks"], 0), sandbox.json(&["rule", "show"], 0)]
    };
    let before = reads();
    std::fs::rename(sandbox.path("store"), sandbox.path("old")).unwrap();
    sandbox.run(&["init", "--succeed", "old"]).expect(0);
    assert_eq!(reads(), before);
    contradict();
    assert_eq!(sandbox.run(&["route", "provider-a", "provider-b", "provider-c"]).expect(0).stdout, "provider-c\n");
}

#[test]
fn a_succeeded_store_is_closed_and_a_reader_of_the_old_key_follows_it() {
    let sandbox = Sandbox::with_store("node");
    let old_key = sandbox.key();
    sandbox.record(&[]);
    let running = sandbox.node();
    running.record(hindlog::Action::new("chat".parse().unwrap())).unwrap();
    let new = sandbox.json(&["--store", "next", "init", "--succeed", "store"], 0);
    let successor = json!({ "key_id": new["key_id"], "log_id": new["log_id"] });

    assert!(running.record(hindlog::Action::new("chat".parse().unwrap())).is_err());
    for command in ["record --action chat", "block provider-a", "resume", "--store third init --succeed store"] {
        let refusal = sandbox.run(&Vec::from_iter(command.split(' '))).error_line(1);
        assert!(refusal.contains("is closed") && refusal.contains(new["key_id"].as_str().unwrap()), "{refusal}");
    }
    assert_eq!(sandbox.json(&["status"], 1)["uncovered"], 0);
    assert_eq!(sandbox.record_types(), ["action", "action", "log_closed"]);
    sandbox.says("verify", 0);

    sandbox.says("export old-audit", 0);
    sandbox.says("--store next record --action chat", 0);
    sandbox.says("--store next export new-audit", 0);
    for evidence in ["old-audit", "new-audit", "next"] {
        assert_eq!(sandbox.json(&["verify", evidence, "--key", &old_key], 0)["successor"], successor, "{evidence}");
    }
    sandbox.says(&format!("verify new-audit --key {}", Sandbox::with_store("other").key()), 1);
}

#[test]
fn without_the_old_key_the_store_is_closed_and_nothing_endorses_the_successor() {
    let sandbox = Sandbox::with_store("node");
    let old_key = sandbox.key();
    sandbox.record(&[]);
    sandbox.sh("mv store/key.pem lost.pem && $0 --store next init --succeed store && mv lost.pem store/key.pem");
    assert!(sandbox.run(&["record", "--action", "chat"]).error_line(1).contains("is closed"));
    sandbox.says("verify", 0);
    sandbox.says("--store next verify", 0);
    sandbox.says("--store next export audit", 0);
    sandbox.says(&format!("verify audit --key {old_key}"), 1);
}

#[test]
fn a_succession_that_fails_or_starts_from_a_backup_leaves_the_original_open() {
    let sandbox = Sandbox::with_store("node");
    sandbox.record(&[]);
    let log_id = sandbox.json(&["status"], 0)["log_id"].as_str().unwrap().to_owned();
    sandbox.says(&format!("--store next init --succeed store --log-id {log_id}"), 1);
    sandbox.says("backup drill", 0);
    assert!(sandbox.run(&["--store", "next", "init", "--succeed", "drill"]).expect(0).stderr.contains("goes on"));
    sandbox.says(&format!("verify next --key {}", sandbox.key()), 1);
    Promises::default().assert_kept_by(&sandbox);
}

#[test]
fn the_old_key_names_only_one_successor() {
    let sandbox = Sandbox::with_store("node");
    let old_key = sandbox.key();
    sandbox.sh("$0 record --action a && $0 --store next init --succeed store && mv next renamed");
    assert!(sandbox.run(&["--store", "second", "init", "--succeed", "store"]).expect(0).stderr.contains("before"));
    assert_eq!(sandbox.record_types(), ["action", "log_closed"]);
    sandbox.says(&format!("verify renamed --key {old_key}"), 0);
    sandbox.says(&format!("verify second --key {old_key}"), 1);
    sandbox.says("--store second verify", 0);
}
