//! What an earlier release stored opens whole, and what a later one stored is refused.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Duration;

use hindlog::wire::Digest;
use hindlog_evidence_layer::Padding;
use hindlog_store::{RememberedHeads, Space, Sqlite, Store, StoreError};
use serde_json::json;

use crate::faults::Promises;
use crate::support::Sandbox;

pub fn format_1() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_folder(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/store-format-1"), "store");
    sandbox
}

/// Appends padding to the store of format 1, as that format held it, so that its upgrade takes several pieces.
pub fn lengthen_format_1(sandbox: &Sandbox, leaves: i64) {
    let database = rusqlite::Connection::open(sandbox.path("store/log.sqlite")).unwrap();
    let (last, time): (i64, i64) = database
        .query_row("SELECT max(seq), max(time) FROM entries", [], |row| Ok((row.get(0)?, row.get(1)?)))
        .unwrap();
    database.execute_batch("BEGIN").unwrap();
    for seq in last + 1..=last + leaves {
        let padding = Padding::new(*Digest::of(seq.to_string()).as_bytes());
        let (id, line) = (padding.id(), padding.line());
        let checksum = Digest::of_parts(&[&seq.to_be_bytes(), &time.to_be_bytes(), id.as_bytes(), line.as_bytes()]);
        let entry = (seq, time, &id.as_bytes()[..], &checksum.as_bytes()[..16], line.as_bytes());
        database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, x'03', ?)", entry).unwrap();
        let key = [b"i\0", &id.as_bytes()[..6], &seq.to_be_bytes()].concat();
        database
            .execute("INSERT INTO index_rows VALUES (?, ?)", (&key, &crc32fast::hash(&key).to_be_bytes()[..]))
            .unwrap();
    }
    database.execute_batch("COMMIT").unwrap();
}

/// Starts two commands at once and kills them, a little later each time, until one gets through the upgrade.
pub fn kill_until_upgraded(sandbox: &Sandbox) {
    for round in 0.. {
        let mut both = [(); 2].map(|()| sandbox.command(&["key"]).stdout(Stdio::null()).spawn().unwrap());
        std::thread::sleep(Duration::from_millis(30 * round));
        let codes = both.each_mut().map(|child| child.kill().and_then(|()| child.wait()).unwrap().code());
        assert!(codes.iter().flatten().all(|code| *code == 0), "{codes:?}");
        if codes.contains(&Some(0)) {
            return assert!(round > 0, "nothing was killed");
        }
    }
}

#[test]
fn an_upgrade_that_is_killed_again_and_again_gets_through_and_shrinks_the_file() {
    let sandbox = format_1();
    let listed = format_1().says("list --all", 0);
    lengthen_format_1(&sandbox, 8000);
    let bytes = || sandbox.path("store/log.sqlite").metadata().unwrap().len();
    let before = bytes();
    kill_until_upgraded(&sandbox);
    assert_eq!(sandbox.says("list --all", 0), listed);
    assert!(bytes() < before / 2, "{before} to {}", bytes());
    Promises::default().assert_kept_by(&sandbox);
}

#[test]
fn a_long_upgrade_shows_its_progress_without_a_terminal() {
    let sandbox = format_1();
    lengthen_format_1(&sandbox, 20_000);
    let progress = sandbox.run(&["key"]).expect(0).stderr;
    assert!(progress.lines().filter(|line| line.contains("from format 1: ")).count() >= 10, "{progress}");
    assert_eq!(sandbox.run(&["key"]).expect(0).stderr, "");
}

#[test]
fn a_backup_of_format_1_and_a_read_only_one_are_read_and_left_as_they_are() {
    let listed = format_1().says("list --all --peer provider-b", 0);
    let sandbox = Sandbox::unprivileged();
    sandbox.copy_folder(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/store-format-1"), "source");
    sandbox.sh("for to in backup locked evidence; do cp -r source $to; done; printf /gone >backup/backup-of; chmod -R a-w locked");
    for store in ["backup", "locked"] {
        assert_eq!(sandbox.says(&format!("--store {store} list --all --peer provider-b"), 0), listed);
        sandbox.says(&format!("--store {store} verify"), 0);
        sandbox.says(&format!("--store {store} backup {store}-2"), 0);
        sandbox.says(&format!("--store {store}-2 verify"), 0);
        sandbox.says(&format!("--store {store} record --action a"), 1);
    }
    sandbox.says("verify evidence", 3);
    sandbox.says("--store evidence backup evidence-2", 0);
    sandbox.sh("for store in backup locked evidence; do cmp source/log.sqlite $store/log.sqlite || exit; done; chmod u+w locked");
    sandbox.sh("$0 --store backup resume --skip-unreachable && $0 --store backup record --action a && $0 --store backup verify");
}

#[test]
fn a_damaged_record_of_format_1_does_not_stop_the_upgrade_and_is_still_reported() {
    let sandbox = format_1();
    let database = rusqlite::Connection::open(sandbox.path("store/log.sqlite")).unwrap();
    database.execute_batch("UPDATE entries SET line = substr(line, 2) WHERE seq = 2").unwrap();
    drop(database);
    sandbox.record(&[]);
    assert_eq!(sandbox.json(&["verify"], 1)["findings"][0]["position"], 2);
}

#[test]
fn a_store_of_format_1_opens_whole_and_carries_on() {
    let sandbox = format_1();
    let listed = sandbox.json(&["list", "--all"], 0);
    let (mut promises, mut types) = (Promises::default(), BTreeSet::new());
    for record in listed["records"].as_array().unwrap() {
        promises.note(&format!("{record}\n"));
        types.extend(record["record_type"].as_str());
        sandbox.run(&["show", record["id"].as_str().unwrap()]).expect(0);
    }
    assert_eq!((promises.records.len(), types.len()), (41, 19), "{types:?}");

    let fresh = Sandbox::with_store("fresh");
    types.iter().for_each(|name| drop(fresh.says(&format!("list --type {name}"), 0)));

    let retry = "record --action chat --once first --peer provider-a --model m --input-text größe?";
    let retried = sandbox.json(&Vec::from_iter(retry.split(' ')), 0);
    let private = &sandbox.json(&["show", retried["id"].as_str().unwrap()], 0)["private"];
    assert_eq!((&retried["repeated"], &private["agent_input"]["value"]), (&json!(true), &json!("größe?")));
    assert_eq!(sandbox.json(&["record", "--action", "chat", "--once", "first"], 0)["key_reused"], true);
    assert_eq!(sandbox.contradicted("provider-b"), 2);
    let choices = sandbox.node().views().choices(None, None, 9).unwrap().items;
    let peers: Vec<_> = choices.into_iter().map(|past| past.peer.unwrap()).collect();
    assert_eq!(peers, ["provider-c", "provider-b", "provider-b"]);
    assert_eq!(sandbox.says("route provider-b provider-c", 0), "provider-b\n");
    assert!(sandbox.says("peer grants referee-1", 0).contains("record"));
    assert!(sandbox.says("deal list", 0).contains("shop"));
    assert!(sandbox.says("halo list", 0).contains("a user asks for 6 x 7"));
    sandbox.says("halo report gateway --min-level 5", 0);
    sandbox.says("witness list", 0);
    sandbox.says("page -o page.html", 0);
    assert!(sandbox.read("page.html").contains("Witnessed"));
    promises.assert_kept_by(&sandbox);
}

#[test]
fn the_names_of_format_1_are_known_in_any_spelling_before_and_after_its_first_write() {
    let sandbox = format_1();
    for _ in 0..2 {
        assert_eq!(sandbox.says("route Provider-B PROVIDER-C", 0), "Provider-B\n");
        assert_eq!(sandbox.says("list --peer Provider-B", 0), sandbox.says("list --peer provider-b", 0));
        sandbox.says("peer grants Referee-1", 0);
        sandbox.says("halo report Gateway --min-level 5", 0);
        let record = sandbox.record(&["--peer", "PROVIDER-B"]);
        assert_eq!(sandbox.json(&["show", &record], 0)["peer"], "provider-b");
    }
    sandbox.says("verify", 0);
}

#[test]
fn of_two_copies_of_format_1_the_first_to_write_signs_and_a_backup_only_reads() {
    let sandbox = format_1();
    sandbox.sh("cp -r store copy && cp -r store backup && printf %s \"$(pwd -P)/store\" >backup/backup-of");
    assert!(sandbox.run(&["--store", "backup", "record", "--action", "a"]).error_line(1).contains("is a copy of"));
    sandbox.sh("$0 --store copy list && $0 --store copy verify && $0 record --action a");
    assert!(sandbox.run(&["--store", "copy", "record", "--action", "a"]).error_line(1).contains("is a copy of"));

    sandbox.sh("rm -r store state && cp -r backup store");
    assert!(sandbox.run(&["key"]).expect(0).stderr.contains("the store is now in format 2"));
    assert!(sandbox.run(&["checkpoint"]).error_line(1).contains("hindlog resume"));
}

#[test]
fn a_store_of_format_2_opens_whole_and_carries_on() {
    let sandbox = Sandbox::new();
    sandbox.copy_folder(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/store-format-2"), "store");
    sandbox.says("verify", 0);
    let mut promises = Promises::default();
    for record in sandbox.json(&["list", "--all"], 0)["records"].as_array().unwrap() {
        promises.note(&format!("{record}\n"));
        sandbox.run(&["show", record["id"].as_str().unwrap()]).expect(0);
    }
    assert!(promises.records.len() > 41);

    let found = sandbox.json(&["list", "--label", "customer=acme", "--status", "failed", "--session", "tuesday"], 0);
    let shown = sandbox.json(&["show", found["records"][0]["id"].as_str().unwrap()], 0);
    assert_eq!(shown["private"]["agent_output"]["value"], "the provider timed out");
    assert!(sandbox.says("why provider-d", 0).contains("6 x 7 is not 41"));
    assert!(sandbox.says("counts provider-e", 0).contains("retracted"));
    assert!(sandbox.says("pool list", 0).contains("provider-d, provider-e"));
    assert!(sandbox.says("verify", 0).contains("pruned"));
    sandbox.says("resume --skip-unreachable", 0);
    promises.assert_kept_by(&sandbox);
}

#[test]
fn a_store_of_a_newer_format_is_refused_and_left_alone() {
    let sandbox = format_1();
    let key = hindlog::input::signing_key(&sandbox.path("store/key.pem")).unwrap();
    sandbox.says("key", 0);
    let database = Box::new(Sqlite::open(&sandbox.path("store/log.sqlite")));
    let store = Store::open(database, key, RememberedHeads::in_folder(sandbox.path("state"))).unwrap();
    store.write(|log| log.put_json(&Space::state("format").key(), &3)).unwrap_or_else(|e: StoreError| panic!("{e}"));
    drop(store);

    let before = std::fs::read(sandbox.path("store/log.sqlite")).unwrap();
    for command in [&["record", "--action", "a"][..], &["reindex"], &["verify"]] {
        assert!(
            sandbox.run(command).error_line(1).contains("has format 3 and this release reads up to format 2; upgrade")
        );
    }
    assert_eq!(std::fs::read(sandbox.path("store/log.sqlite")).unwrap(), before);
}

#[test]
fn the_blocks_of_format_1_are_explained_and_its_verdicts_fill_the_window() {
    let sandbox = format_1();
    let block = &sandbox.json(&["why", "provider-b"], 0)["blocks"][0];
    assert_eq!((&block["ended"]["how"], &block["rule"]["own_uncapped"]), (&json!("undone"), &json!(false)));
    let trial = sandbox.json(&["rule", "try", "--after", "2", "--of-last", "5"], 0);
    let cited = block["verdicts"].as_array().unwrap().iter().map(|verdict| verdict["verdict_capsule_id"].clone());
    assert_eq!(trial["blocks"][0]["verdict_capsule_ids"], json!(Vec::from_iter(cited)));
}
