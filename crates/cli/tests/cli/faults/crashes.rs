//! Writers that race, stall, die or run out of room.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::time::Duration;

use super::{Promises, actions, assert_32_writers_lose_and_repeat_nothing, rounds};
use crate::support::{Sandbox, fixture};

#[test]
fn thirty_two_processes_append_at_once() {
    assert_32_writers_lose_and_repeat_nothing(&Sandbox::with_store("node"));
}

#[test]
fn killing_a_writer_loses_no_acknowledged_record() {
    let sandbox = Sandbox::with_store("node");
    sandbox.run(&["config", "set", "checkpoint_after_records", "20"]).expect(0);
    let (mut promises, mut dice) = (Promises::default(), fastrand::Rng::with_seed(9));
    for _ in 0..rounds(10) {
        let mut writer =
            sandbox.command(&["--json", "record", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, mut output) = (writer.stdin.take().unwrap(), BufReader::new(writer.stdout.take().unwrap()));
        let feeder = std::thread::spawn(move || {
            while input.write_all(actions(1).as_bytes()).is_ok() {
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        let mut printed = String::new();
        assert!(output.read_line(&mut printed).unwrap() > 0, "the store did not open after a kill");
        std::thread::sleep(Duration::from_micros(dice.u64(..20_000)));
        writer.kill().unwrap();
        output.read_to_string(&mut printed).unwrap();
        promises.note(&printed);
        writer.wait().unwrap();
        feeder.join().unwrap();
    }
    promises.assert_kept_by(&sandbox);
}

#[test]
fn a_stalled_import_holds_up_nobody() {
    let sandbox = Sandbox::with_store("node");
    let ledger = std::fs::read(fixture("capsule/peer-ledger/capsule-ledger/segments/seg-000001.jsonl")).unwrap();
    let mut stalled = sandbox.command(&["import", "-"]).stdin(Stdio::piped()).spawn().unwrap();
    // More than the pipe and the reader's buffer hold, so the import is under way once this returns.
    stalled.stdin.as_mut().unwrap().write_all(&ledger.repeat(20)).unwrap();
    sandbox.record(&[]);
    stalled.kill().unwrap();
    stalled.wait().unwrap();
    assert_eq!(sandbox.json(&["status"], 0)["records"], 1);
}

#[test]
fn a_writer_stalled_in_its_transaction_holds_up_writers_only_and_its_turn_dies_with_it() {
    let sandbox = Sandbox::with_store("node");
    let stalled = rusqlite::Connection::open(sandbox.path("store/log.sqlite")).unwrap();
    stalled.execute_batch("BEGIN IMMEDIATE").unwrap();

    let mut waiting = sandbox.command(&["--json", "record", "--action", "a"]).stdout(Stdio::piped()).spawn().unwrap();
    assert_eq!(sandbox.json(&["status"], 0)["records"], 0);
    assert!(waiting.try_wait().unwrap().is_none());
    drop(stalled);
    let mut promises = Promises::default();
    promises.note(str::from_utf8(&waiting.wait_with_output().unwrap().stdout).unwrap());
    assert_eq!(promises.records[0].0, 1);
    promises.assert_kept_by(&sandbox);
}

#[test]
fn a_full_disk_fails_the_append_and_freeing_space_is_the_whole_repair() {
    let sandbox = Sandbox::with_store("node");
    sandbox.write("actions.jsonl", actions(400));
    let mut promises = Promises::default();
    promises.note(&sandbox.run(&["--json", "record", "--action", "a"]).expect(0).stdout);
    // A limit on file size cuts a write short and then fails the next, as a full disk does.
    for blocks in [65, 100, 201] {
        let full = sandbox
            .shell(&format!("trap '' XFSZ; ulimit -f {blocks}; \"$0\" --json record actions.jsonl"))
            .output()
            .unwrap();
        assert_eq!((full.status.code(), full.stdout.len()), (Some(1), 0), "{full:?}");
        assert!(
            sandbox.shell(&format!("trap '' XFSZ; ulimit -f {blocks}; \"$0\" list")).output().unwrap().status.success()
        );
    }
    assert_eq!(sandbox.json(&["status"], 0)["records"], 1);
    promises.assert_kept_by(&sandbox);
}

#[test]
#[cfg(target_os = "linux")]
fn a_retry_after_a_lost_reply_gets_the_first_position() {
    let sandbox = Sandbox::with_store("node");
    let lost = sandbox.shell("\"$0\" record --action a --once request-1 > /dev/full").output().unwrap();
    assert_eq!(lost.status.code(), Some(1));
    let mut promises = Promises::default();
    promises.note(&sandbox.run(&["--json", "record", "--action", "a", "--once", "request-1"]).expect(0).stdout);
    assert_eq!((promises.records[0].0, &sandbox.json(&["status"], 0)["records"]), (1, &1.into()));
    promises.assert_kept_by(&sandbox);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::with_store("node");
    sandbox.pipe(&["record", "-"], actions(300)).expect(0);
    for command in [&["export"][..], &["list", "--all"], &["verify"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(command).stdout(writer).output().unwrap();
        assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("pipe"), "{output:?}");
    }
}

#[test]
fn a_torn_commit_is_dropped_whole_and_a_torn_checkpoint_stops_signing() {
    let sandbox = Sandbox::with_store("node");
    // An open handle keeps the write-ahead log from being folded into the database.
    let _open = sandbox.node();
    let log = || std::fs::read(sandbox.path("store/log.sqlite-wal")).unwrap();
    let mut promises = Promises::default();
    promises.note(&sandbox.run(&["--json", "record", "--action", "a"]).expect(0).stdout);
    let before = log().len();
    sandbox.record(&[]);
    let torn_at = |length: usize| {
        let copy = Sandbox::new();
        for file in ["key.pem", "settings.json", "log.sqlite"] {
            copy.write(&format!("store/{file}"), std::fs::read(sandbox.path("store").join(file)).unwrap());
        }
        copy.write("store/log.sqlite-wal", &log()[..length]);
        copy
    };
    let after = log().len();
    for length in (before..after).step_by((after - before) / rounds(5)).chain([after - 1]) {
        let copy = torn_at(length);
        assert_eq!(copy.json(&["status"], 1)["records"], 1);
        // The torn file stands for the original after a power cut.
        copy.sh(&format!("mv {0} {0}.aside; $0 resume; mv {0}.aside {0}", sandbox.path("store").display()));
        promises.assert_kept_by(&copy);
    }
    sandbox.run(&["checkpoint"]).expect(0);
    let copy = torn_at(log().len() - 1);
    let refused = copy.command(&["resume"]).env("HINDLOG_STATE", sandbox.path("state")).output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("would fork"), "{refused:?}");
}
