//! A node's files as they are found: while it runs, after a crash, and during an upgrade.

use std::fs::{self, File};

use rusqlite::Connection;

use super::plugin::{self, ASKS, LAYOUTS, Layout, Plugin};
use super::{COUNT, busy_node, four, state};
use crate::support::Sandbox;

fn contradicted(sandbox: &Sandbox) -> u64 {
    four(&sandbox.json(&COUNT, 0)["peers"]["peer-a"])[1]
}

#[test]
fn rows_that_are_only_in_the_write_ahead_log_are_counted_with_no_lock() {
    let sandbox = Sandbox::stranger();
    let writer = busy_node().write(&sandbox, Layout::Shelf).unwrap();
    assert!(fs::metadata(sandbox.path("node/ledger/shelf.db")).unwrap().len() <= 4096);
    // In this mode the writer shuts out every reader that takes SQLite's locks.
    writer.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; DELETE FROM cll_entries").unwrap();
    let lock = File::create(sandbox.path("node/capsules.lock")).unwrap();
    lock.lock().unwrap();
    let before = state(&sandbox);
    assert_eq!(contradicted(&sandbox), 2);
    assert_eq!(state(&sandbox), before);
}

#[test]
fn a_read_only_folder_that_a_crash_left_is_counted_and_nothing_is_left_behind() {
    let sandbox = Sandbox::unprivileged();
    let writer = busy_node().write(&sandbox, Layout::Shelf);
    sandbox.copy_folder("node/ledger", "crashed");
    drop(writer);
    fs::remove_dir_all(sandbox.path("node")).unwrap();
    sandbox.sh("mkdir node tmp && cp -r crashed node/ledger && rm node/ledger/*-shm && chmod -R a-w node");
    let before = state(&sandbox);
    let counts = sandbox.sh("TMPDIR=tmp \"$0\" --json counts --mesh node && rmdir tmp");
    assert_eq!(four(&serde_json::from_str::<serde_json::Value>(&counts).unwrap()["peers"]["peer-a"])[1], 2);
    assert_eq!(state(&sandbox), before);

    // A file that cannot be read is not taken for one that does not exist.
    sandbox.sh(&format!("chmod 0 node/ledger/{ASKS}"));
    assert!(sandbox.run(&COUNT).error_line(2).contains(ASKS));
    sandbox.sh("chmod -R u+w node");
}

#[test]
fn a_node_that_writes_and_checkpoints_meanwhile_is_read_as_it_was_at_one_moment() {
    let mut node = Plugin::default();
    for _ in 0..150 {
        node.judge("r1", ["peer-a", "peer-b"], "contradicted:peer-a");
    }
    let later = node.log.split_off(1);
    let sandbox = Sandbox::stranger();
    let shelf = node.write(&sandbox, Layout::Shelf).unwrap();
    shelf.execute_batch("PRAGMA wal_autocheckpoint = 40; PRAGMA synchronous = OFF").unwrap();
    let writer = std::thread::spawn(move || {
        for (seq, line) in (2..).zip(&later) {
            plugin::insert(&shelf, seq, line);
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    });
    let mut seen = vec![contradicted(&sandbox)];
    while !writer.is_finished() {
        seen.push(contradicted(&sandbox));
    }
    writer.join().unwrap();
    assert!(seen.is_sorted(), "{seen:?}");
    assert_eq!(contradicted(&sandbox), 150);
}

#[test]
fn an_unfinished_last_line_is_left_out_and_a_whole_one_needs_no_line_end() {
    let sandbox = busy_node().saved(Layout::Flat);
    for name in ["capsules.jsonl", "checkpoints.jsonl", ASKS] {
        let path = format!("node/ledger/{name}");
        let whole = sandbox.read(&path);
        sandbox.write(&path, whole.clone() + &whole[..100]);
        assert!(sandbox.run(&COUNT).expect(0).stdout.contains(&format!("{name} is unfinished")));
        sandbox.write(&path, whole.replace('\n', "\r\n").trim_end());
        assert_eq!(contradicted(&sandbox), 2);
    }
    let sandbox = Sandbox::stranger();
    sandbox.write("node/capsules.jsonl", plugin::lines(&busy_node().log).replace('\n', "\r"));
    sandbox.run(&COUNT).expect(1);
}

#[test]
fn the_flat_log_is_read_until_the_move_to_sqlite_is_over() {
    let sandbox = busy_node().saved(Layout::Flat);
    Plugin::default().write(&sandbox, Layout::Shelf);
    sandbox.write("node/ledger/import-pending.json", "{}");
    assert_eq!(contradicted(&sandbox), 2);
    sandbox.sh("mkdir -p node/archive/pre-store && mv node/ledger/c*.jsonl node/archive/pre-store");
    assert!(sandbox.run(&COUNT).error_line(2).contains("has not finished moving"));
    sandbox.sh("rm node/ledger/import-pending.json node/ledger/file-checkpoints.jsonl");
    assert_eq!(sandbox.json(&COUNT, 0)["peers"], serde_json::json!({}));
}

#[test]
fn a_folder_that_cannot_be_read_is_refused_with_its_cause() {
    for (damage, cause) in [
        ("DELETE FROM capsule_store_capsules WHERE rowid = 3", "line 3: the database is damaged"),
        ("DELETE FROM cll_entries WHERE seq = 3", "line 3: the database is damaged"),
        ("INSERT INTO cll_meta VALUES ('another')", "holds 2 logs"),
        ("DROP TABLE cll_meta", "not a Mesh-LLM node's database"),
    ] {
        let sandbox = busy_node().saved(Layout::Shelf);
        Connection::open(sandbox.path("node/ledger/shelf.db")).unwrap().execute_batch(damage).unwrap();
        let line = sandbox.run(&COUNT).error_line(2);
        assert!(line.contains(cause), "{line}");
    }
    for layout in LAYOUTS {
        let sandbox = busy_node().saved(layout);
        sandbox.write("node/ledger/routing-rule-cited.jsonl", "{}\n");
        for file in [ASKS, "routing-rule-cited.jsonl"] {
            assert!(
                sandbox
                    .run(&["page", "node", "-o", &format!("node/ledger/{file}")])
                    .error_line(2)
                    .contains("overwrite")
            );
        }
        sandbox.write("node/ledger/format", "2\n");
        assert!(sandbox.run(&COUNT).error_line(2).contains("the format \"2\""));
        assert!(sandbox.run(&["counts", "--mesh", "."]).error_line(2).contains("not a Mesh-LLM node's folder"));
    }
}
