//! Backups, missing parts, and carrying on when a store can no longer sign.

use std::io::Write;
use std::process::Stdio;
use std::sync::mpsc;

use hindlog::{Init, Location, Node, Progress, Start};
use serde_json::json;

use super::{Promises, actions};
use crate::support::Sandbox;

#[test]
fn a_backup_is_whole_while_others_write_and_holds_the_salts() {
    let sandbox = Sandbox::with_store("node");
    let id = sandbox.record(&["--input", "1", "--peer", "provider-a"]);
    let mut writer = sandbox.command(&["record", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    for backup in ["first", "second", "third"] {
        writer.stdin.as_mut().unwrap().write_all(actions(200).as_bytes()).unwrap();
        sandbox.run(&["backup", backup]).expect(0);
        sandbox.run(&["verify", backup]).expect(0);
        assert_eq!(sandbox.json(&["--store", backup, "show", &id], 0), sandbox.json(&["show", &id], 0));
    }
    assert!(writer.wait().unwrap().success());
    assert!(sandbox.run(&["backup", "first"]).error_line(1).contains("never overwritten"));
}

#[test]
fn a_backup_is_read_without_signing_so_the_original_goes_on() {
    let (sandbox, mut promises) = (Sandbox::with_store("node"), Promises::default());
    promises.note(&sandbox.run(&["--json", "record", "--action", "a"]).expect(0).stdout);
    sandbox.run(&["backup", "copy"]).expect(0);
    sandbox.run(&["--store", "copy", "backup", "copy-of-copy"]).expect(0);
    sandbox.copy_folder("copy-of-copy", "copy");
    assert!(sandbox.run(&["--store", "copy", "export", "out"]).expect(0).stderr.contains("this is a backup"));
    assert!(sandbox.run(&["--store", "copy", "checkpoint"]).error_line(1).contains("delete copy/backup-of"));
    assert_eq!(sandbox.json(&["--store", "copy", "status"], 1)["checkpoints"], 0);
    promises.assert_kept_by(&sandbox);

    sandbox.run(&["backup", "covered"]).expect(0);
    assert_eq!(sandbox.json(&["--store", "covered", "checkpoint"], 0), sandbox.json(&["checkpoint"], 0));
}

#[test]
fn a_backup_signs_once_it_is_in_the_originals_place_or_is_released() {
    let (sandbox, mut promises) = (Sandbox::with_store("node"), Promises::default());
    promises.note(&sandbox.run(&["--json", "record", "--action", "a"]).expect(0).stdout);
    sandbox.run(&["backup", "copy"]).expect(0);
    sandbox.copy_folder("copy", "store");
    promises.assert_kept_by(&sandbox);

    std::fs::rename(sandbox.path("store"), sandbox.path("moved")).unwrap();
    sandbox.run(&["--store", "moved", "status"]).expect(0);
    sandbox.run(&["--store", "moved", "backup", "store"]).expect(0);
    sandbox.run(&["status"]).expect(1);
    std::fs::remove_file(sandbox.path("store/backup-of")).unwrap();
    promises.assert_kept_by(&sandbox);
}

#[test]
fn a_long_backup_and_a_long_succession_report_their_progress() {
    let sandbox = Sandbox::with_store("node");
    sandbox.pipe(&["record", "-"], "{\"action\":\"a\"}\n".repeat(4100)).expect(0);
    let (tell, told) = mpsc::channel();
    let progress = Progress::new(move |step, done, total| tell.send((step, done, total)).unwrap());
    let copying = [("copying records", 4096, Some(4100)), ("checking the copy", 4096, Some(4100))];

    sandbox.node().with_progress(progress.clone()).backup(&sandbox.path("copy")).unwrap();
    let steps: Vec<_> = told.try_iter().collect();
    assert!(steps.starts_with(&copying) && steps.contains(&("copying rows", 4096, None)), "{steps:?}");

    let next = Location { store: sandbox.path("next"), ..sandbox.location() };
    Node::init(&next, Init { start: Start::Succeed(sandbox.path("copy")), progress, ..Init::default() }).unwrap();
    let steps: Vec<_> = told.try_iter().collect();
    assert!(steps.ends_with(&[copying[0], copying[1], ("rebuilding indexes", 4096, None)]), "{steps:?}");
}

#[test]
fn a_store_without_its_database_or_with_another_key_is_refused() {
    let sandbox = Sandbox::with_store("node");
    sandbox.record(&[]);
    sandbox.run(&["checkpoint"]).expect(0);
    let log_id = sandbox.json(&["status"], 0)["log_id"].as_str().unwrap().to_owned();
    sandbox.copy_folder("store", "whole");

    sandbox.write("store/key.pem", "07".repeat(32));
    assert!(sandbox.run(&["record", "--action", "a"]).error_line(1).contains("belongs to the key"));
    sandbox.copy_folder("whole", "store");
    std::fs::remove_file(sandbox.path("store/log.sqlite")).unwrap();
    assert!(sandbox.run(&["record", "--action", "a"]).error_line(2).contains("log.sqlite"));
    assert!(!sandbox.path("store/log.sqlite").exists());
    let again = sandbox.run(&["--store", "again", "init", "--log-id", &log_id, "--key", "store/key.pem"]);
    assert!(again.error_line(1).contains("would fork"));
}

#[test]
fn a_whole_machine_put_back_is_caught_by_a_checkpoint_held_elsewhere() {
    let sandbox = Sandbox::with_store("node");
    sandbox.record(&[]);
    sandbox.run(&["backup", "old"]).expect(0);
    sandbox.run(&["checkpoint", "-o", "elsewhere.cose"]).expect(0);
    sandbox.copy_folder("old", "store");
    std::fs::remove_dir_all(sandbox.path("state")).unwrap();

    let finding = || sandbox.json(&["verify", "--since", "elsewhere.cose"], 1)["findings"][0]["code"].clone();
    sandbox.run(&["verify"]).expect(0);
    assert_eq!(finding(), "rollback");
    sandbox.run(&["checkpoint"]).expect(0);
    assert_eq!(finding(), "fork");
}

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
    assert_eq!((&link["log_id"], &link["leaves"]), (&was["log_id"], &json!(1)));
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
