//! Backups, missing parts, and a machine that is put back whole.

use std::io::Write;
use std::process::Stdio;
use std::sync::mpsc;

use hindlog::{Init, Location, Node, Progress, Start};

use super::actions;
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
fn a_long_backup_and_a_long_succession_report_their_progress() {
    let sandbox = Sandbox::with_store("node");
    sandbox.pipe(&["record", "-"], "{\"action\":\"a\"}\n".repeat(4100)).expect(0);
    let (tell, told) = mpsc::channel();
    let progress = Progress::new(move |step, done, total| tell.send((step, done, total)).unwrap());
    let copying = ["copying leaves", "copying records", "checking the copy"].map(|step| (step, 4096, Some(4100)));

    let open = hindlog::Open { progress: progress.clone(), ..Default::default() };
    Node::open_with(&sandbox.location(), open).unwrap().backup(&sandbox.path("copy")).unwrap();
    let steps: Vec<_> = told.try_iter().collect();
    assert!(steps.starts_with(&copying) && steps.contains(&("copying rows", 4096, None)), "{steps:?}");

    let next = Location { store: sandbox.path("next"), ..sandbox.location() };
    Node::init(&next, Init { start: Start::Succeed(sandbox.path("copy")), progress, ..Init::default() }).unwrap();
    let steps: Vec<_> = told.try_iter().collect();
    assert!(steps.ends_with(&[&copying[..], &[("rebuilding indexes", 4096, Some(4100))]].concat()), "{steps:?}");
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
    sandbox.run(&["resume"]).expect(0);
    assert_eq!(finding(), "fork");
}
