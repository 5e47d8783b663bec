//! Bits that change on the disk.

use hindlog::verify::Options;
use hindlog::{Action, ListFilter, Node};
use serde_json::json;

use super::{Promises, actions, rounds};
use crate::support::Sandbox;

/// 35 records under a checkpoint of 64 leaves, and 9 more past it.
fn partly_covered() -> (Sandbox, Promises) {
    let (sandbox, mut promises) = (Sandbox::with_store("node"), Promises::default());
    promises.note(&sandbox.pipe(&["--json", "record", "-"], actions(35)).expect(0).stdout);
    promises.note(&sandbox.run(&["--json", "checkpoint"]).expect(0).stdout);
    promises.note(&sandbox.pipe(&["--json", "record", "-"], actions(9)).expect(0).stdout);
    sandbox.copy_folder("store", "sound");
    (sandbox, promises)
}

fn database(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.path("store/log.sqlite")).unwrap()
}

/// Flips one bit of a row, that many bytes from its end.
fn flip(sandbox: &Sandbox, seq: i64, table: &str, from_end: usize) {
    let database = database(sandbox);
    let mut bytes: Vec<u8> =
        database.query_row(&format!("SELECT value FROM {table} WHERE key = ?"), [seq], |row| row.get(0)).unwrap();
    let at = bytes.len() - 1 - from_end;
    bytes[at] ^= 1;
    database.execute(&format!("UPDATE {table} SET value = ? WHERE key = ?"), (bytes, seq)).unwrap();
}

#[test]
fn a_flipped_bit_in_what_a_checkpoint_would_cover_or_build_on_stops_it() {
    let (sandbox, promises) = partly_covered();
    for (what, seq, table, from_end, way_out) in [
        ("a new record's line", 66, "lines", 10, "init --succeed"),
        ("its id", 66, "leaves", 10, "init --succeed"),
        ("a new leaf's tally", 65, "leaves", 0, "reindex"),
        ("a new inner node", 72, "leaves", 0, "reindex"),
        ("the signed peak", 64, "leaves", 0, "reindex"),
    ] {
        sandbox.copy_folder("sound", "store");
        flip(&sandbox, seq, table, from_end);
        assert!(sandbox.run(&["checkpoint"]).error_line(1).contains(way_out), "{what}");
        assert_eq!(sandbox.json(&["status"], 1)["checkpoints"], 1, "{what}");
        sandbox.run(&["verify"]).expect(1);
    }
    sandbox.run(&["reindex"]).expect(0);
    promises.assert_kept_by(&sandbox);
}

#[test]
fn a_check_of_what_is_new_reads_only_that_and_says_so() {
    let (sandbox, _) = partly_covered();
    assert!(sandbox.says("verify --new", 0).contains("everything was checked"));
    sandbox.run(&["checkpoint"]).expect(0);
    sandbox.record(&["--input", "1", "--keep"]);
    flip(&sandbox, 7, "lines", 10);
    let report = sandbox.json(&["verify", "--new"], 0);
    assert_eq!(
        (&report["subject"], &report["records"], &report["uncovered"]),
        (&json!("new records"), &json!(10), &json!(1))
    );
    assert!(sandbox.says("verify --new", 0).contains("positions 1 to 64, and the indexes, were last checked at"));
    sandbox.says("verify", 1);
    assert_eq!(sandbox.json(&["verify", "--new"], 1)["subject"], "store", "a failure is never built on");
    sandbox.run(&["verify", "--new", "--key", &sandbox.key()]).expect(2);
}

#[test]
fn no_failed_check_is_built_on_whatever_it_demanded() {
    let (sandbox, _) = partly_covered();
    let has_passed = || sandbox.node().last_verified().unwrap().unwrap().ok;
    for check in [format!("verify --key {}", sandbox.key()), "verify store".into()] {
        sandbox.says("verify", 0);
        flip(&sandbox, 7, "lines", 10);
        sandbox.says(&check, 1);
        assert!(!has_passed(), "{check}");
        sandbox.says("verify --new", 1);
        flip(&sandbox, 7, "lines", 10);
    }
    sandbox.says("verify", 0);
    sandbox.says(&format!("verify --key {}", Sandbox::with_store("stranger").key()), 1);
    assert!(has_passed(), "a wrong key is no fault of the store");
    assert!(sandbox.says("verify --new", 0).contains("everything was checked"));
}

#[test]
fn a_check_of_what_is_new_finds_any_damage_there() {
    let (sandbox, _) = partly_covered();
    sandbox.record(&["--peer", "a", "--input", "1", "--keep"]);
    for (seq, table, from_end) in [
        (66, "lines", 10),
        (66, "leaves", 10),
        (72, "leaves", 0),
        (64, "leaves", 0),
        (74, "private_values", 6),
        (74 << 20, "payloads", 6),
    ] {
        sandbox.says("verify", 0);
        flip(&sandbox, seq, table, from_end);
        assert_eq!(sandbox.json(&["verify", "--new"], 1)["subject"], "new records", "{table} {seq}");
        assert!(!sandbox.node().last_verified().unwrap().unwrap().ok);
        flip(&sandbox, seq, table, from_end);
    }
}

#[test]
fn a_check_of_what_is_new_notices_a_store_that_was_put_back() {
    let (sandbox, _) = partly_covered();
    sandbox.run(&["checkpoint"]).expect(0);
    sandbox.says("verify", 0);
    sandbox.copy_folder("sound", "store");
    assert!(sandbox.says("verify --new", 1).contains("no longer has the 96 leaves"));
}

#[test]
fn a_full_check_names_the_first_bad_position_and_nothing_is_skipped() {
    let (sandbox, _) = partly_covered();
    flip(&sandbox, 7, "lines", 10);
    assert_eq!(sandbox.json(&["verify"], 1)["findings"][0]["position"], 7);
    assert!(sandbox.run(&["export", "out"]).error_line(1).contains("position 7"));
    assert!(!sandbox.path("out/capsules.jsonl").exists());
}

#[test]
fn a_damaged_tree_or_index_is_noticed_is_not_needed_to_export_and_is_rebuilt() {
    let (sandbox, promises) = partly_covered();
    sandbox.run(&["checkpoint"]).expect(0);
    let lines = sandbox.run(&["export"]).expect(0).stdout;
    for damage in [
        "DELETE FROM {index}",
        "DELETE FROM {index} WHERE key = (SELECT min(key) FROM {index})",
        "UPDATE {index} SET value = x'00'",
        "UPDATE leaves SET value = substr(value, 1, 42)",
        "UPDATE leaves SET value = unhex(hex(substr(value, 1, 44)) || hex(zeroblob(32))) WHERE key = 8",
    ] {
        let tables = ["index_rows", "other_index_rows"];
        tables.iter().for_each(|table| database(&sandbox).execute_batch(&damage.replace("{index}", table)).unwrap());
        assert!(sandbox.run(&["verify"]).expect(1).stdout.contains("reindex"), "{damage}");
        assert_eq!(sandbox.run(&["export"]).expect(0).stdout, lines, "{damage}");
        sandbox.run(&["reindex"]).expect(0);
        sandbox.run(&["verify"]).expect(0);
    }
    promises.assert_kept_by(&sandbox);
}

#[test]
fn a_retry_of_a_damaged_record_fails_alone_among_callers_that_share_commits() {
    let sandbox = Sandbox::with_store("node");
    sandbox.record(&["--once", "damaged"]);
    flip(&sandbox, 1, "lines", 5);
    let node = sandbox.node();
    let call = |caller: u32| {
        for number in 0..40 {
            let key = if caller == 0 { "damaged".into() } else { format!("{caller}/{number}") };
            let action = Action { once: Some(key.parse().unwrap()), ..Action::new("chat".parse().unwrap()) };
            let recorded = node.record(action.clone());
            assert_eq!(recorded.is_err(), caller == 0, "{recorded:?}");
            if let Ok(recorded) = recorded {
                let again = node.record(action).unwrap();
                assert_eq!((recorded.repeated, again.repeated, again.id), (false, true, recorded.id));
            }
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|caller| drop(scope.spawn(move || call(caller)))));
    assert_eq!(node.status().unwrap().records, 1 + 7 * 40);
}

#[test]
fn payloads_that_a_damaged_table_definition_hides_do_not_pass_for_erased() {
    let sandbox = Sandbox::with_store("node");
    sandbox.record(&["--input", "1", "--keep"]);
    let damage = "UPDATE sqlite_schema SET sql = replace(sql, 'PRIMARY KEY', 'PRIMARX KEX') WHERE name = 'payloads'";
    database(&sandbox).execute_batch(&format!("PRAGMA writable_schema = ON; {damage}")).unwrap();
    assert!(sandbox.says("verify", 1).contains("the table payloads"));
}

#[test]
fn any_flipped_byte_fails_the_check_or_changes_no_answer() {
    let sandbox = Sandbox::with_store("node");
    sandbox.record(&["--input", "\"kept\"", "--keep", "--peer", "provider-a", "--once", "first"]);
    sandbox.run(&["checkpoint"]).expect(0);
    sandbox.record(&[]);
    let answers = || -> hindlog::Result<Option<String>> {
        let node = Node::open(&sandbox.location())?;
        if !node.verify(&Options::default())?.ok() {
            return Ok(None);
        }
        let shown = node.list(&ListFilter::default(), 10)?.into_iter().map(|record| node.show(&record.id.into()));
        Ok(Some(format!("{:?} {:?}", shown.collect::<Result<Vec<_>, _>>()?, node.status()?.last_checkpoint)))
    };
    let (sound, file) = (answers().unwrap().unwrap(), std::fs::read(sandbox.path("store/log.sqlite")).unwrap());
    let used: Vec<_> = (0..file.len()).filter(|at| file[*at] != 0).collect();
    let (mut dice, mut noticed) = (fastrand::Rng::with_seed(8), 0);
    for _ in 0..rounds(10) * 10 {
        let (at, mut damaged) = (used[dice.usize(..used.len())], file.clone());
        damaged[at] ^= 1 << dice.u8(..8);
        sandbox.write("store/log.sqlite", damaged);
        match answers() {
            Ok(Some(answers)) => assert_eq!(answers, sound, "byte {at}"),
            _ => noticed += 1,
        }
    }
    assert!(noticed > 0);
}
