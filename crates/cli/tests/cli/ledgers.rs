//! `verify`, `import` and `export`, on ledgers that other implementations wrote and on our own.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{PEER_KEY, Sandbox, fixture, steady};

fn python_ledger() -> String {
    fixture("capsule/peer-ledger/capsule-ledger")
}

fn rust_ledger() -> String {
    fixture("capsule/peer-ledger/rust-ledger")
}

fn python_lines() -> Vec<String> {
    let segment = std::fs::read_to_string(python_ledger() + "/segments/seg-000001.jsonl").unwrap();
    segment.lines().map(String::from).collect()
}

fn errors(report: &Value) -> Vec<(u64, &str)> {
    let errors = report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "error");
    errors.map(|finding| (finding["position"].as_u64().unwrap_or(0), finding["code"].as_str().unwrap())).collect()
}

#[test]
fn the_peers_ledgers_give_their_expected_results() {
    let flat = python_ledger() + "/segments/seg-000001.jsonl";
    for (ledger, expected, uncovered) in
        [(python_ledger(), "expected", 6), (flat, "expected", 6), (rust_ledger(), "rust-expected", 10)]
    {
        let expected = std::fs::read(fixture(&format!("capsule/peer-ledger/{expected}.json"))).unwrap();
        let expected: Value = serde_json::from_slice(&expected).unwrap();
        let mut findings = Vec::new();
        for line in expected["lines"].as_array().unwrap() {
            let own =
                line["result"]["findings"].as_array().into_iter().flatten().map(|finding| finding["code"].clone());
            let unsigned = (line["signature"] == "unclaimed").then(|| json!("producer_signature_unclaimed"));
            findings.extend(own.chain(unsigned).map(|code| (line["seq"].clone(), code)));
        }

        let report = Sandbox::new().json(&["verify", &ledger, "--key", PEER_KEY], 3);
        assert_eq!((&report["ok"], &report["records"]), (&json!(true), &expected["capsules"]));
        assert_eq!(report["uncovered"], uncovered);
        let found = report["findings"].as_array().unwrap().iter().map(|f| (f["position"].clone(), f["code"].clone()));
        assert_eq!(found.collect::<Vec<_>>(), findings);
    }
}

#[test]
fn only_a_covered_ledger_under_a_trusted_key_exits_zero() {
    let sandbox = Sandbox::with_store("other");
    sandbox.write("ledger.jsonl", python_lines()[..12].join("\n"));
    let verify = |key: &[&str], code| sandbox.run(&[&["verify", "ledger.jsonl"], key].concat()).expect(code).stdout;
    insta::assert_snapshot!(steady(&verify(&["--key", &PEER_KEY.to_uppercase()], 0)));
    assert!(verify(&[], 3).contains("no key is trusted"));
    assert!(verify(&["--key", &sandbox.key()], 1).contains("not among the keys given"));
}

#[test]
fn an_edited_or_removed_line_fails_with_its_position() {
    let sandbox = Sandbox::new();
    let check = |lines: &[String]| {
        sandbox.write("ledger.jsonl", lines.join("\n"));
        sandbox.json(&["verify", "ledger.jsonl", "--key", PEER_KEY], 1)
    };
    let mut edited = python_lines();
    edited[4] = edited[4].replace("orders@1.4", "orders@1.5");
    assert_eq!(errors(&check(&edited)), [(5, "capsule_id_mismatch"), (5, "producer_signature_invalid")]);

    let mut shorter = python_lines();
    shorter.remove(25);
    let report = check(&shorter);
    assert!(errors(&report).contains(&(27, "checkpoint_mismatch")), "{report:#}");
    assert!(report.to_string().contains("positions 25 to 26"), "{report:#}");
}

#[test]
fn an_import_keeps_exact_bytes_and_is_safe_to_repeat() {
    let sandbox = Sandbox::with_store("importer");
    let first = sandbox.json(&["import", &python_ledger()], 0);
    assert_eq!(first, json!({"imported": 50, "skipped": 0, "other_lines": 4}));
    assert_eq!(sandbox.json(&["import", &python_ledger()], 0), json!({"imported": 0, "skipped": 50, "other_lines": 0}));
    assert_eq!(sandbox.run(&["export"]).expect(0).stdout.lines().take(54).collect::<Vec<_>>(), python_lines());
    let report = sandbox.json(&["verify"], 0);
    assert_eq!((&report["records"], &report["uncovered"]), (&json!(50), &json!(0)));
}

#[test]
fn a_refused_import_leaves_the_store_as_it_was() {
    let sandbox = Sandbox::with_store("importer");
    sandbox.record(&[]);
    let before = sandbox.json(&["status"], 0);
    let damaged = |at: usize, damage: &dyn Fn(&str) -> String| {
        let mut lines = python_lines();
        lines[at] = damage(&lines[at]);
        sandbox.write("bad.jsonl", lines.join("\n"));
        sandbox.run(&["import", "bad.jsonl"])
    };
    assert_eq!(
        damaged(52, &|line| line[..40].into()).error_line(2),
        "hindlog: bad.jsonl, line 53: the JSON ends early at byte 41"
    );
    let float = damaged(2, &|line| line.replacen('{', "{\"cost\":0.5,", 1)).error_line(1);
    assert!(float.contains("line 3") && float.contains("cost"), "{float}");
    assert!(damaged(0, &|_| String::new()).error_line(1).contains("line 12: this checkpoint does not match"));
    assert!(sandbox.run(&["import", &python_ledger(), "--key", &sandbox.key()]).error_line(1).contains("line 1"));
    assert_eq!(sandbox.json(&["status"], 0), before);
}

#[test]
fn an_import_of_what_is_no_ledger_is_bad_input() {
    let sandbox = Sandbox::with_store("importer");
    for (text, cause) in [("", "the file is empty"), ("{\"action\": \"chat\"}\n", "line 1: not a ledger")] {
        assert!(sandbox.pipe(&["import", "-"], text).error_line(2).contains(cause));
    }
}

#[test]
fn an_import_under_a_key_refuses_a_ledger_that_nobody_signed() {
    let (sandbox, unsigned) = (Sandbox::with_store("importer"), &python_lines()[15]);
    assert!(sandbox.pipe(&["import", "-", "--key", PEER_KEY], &**unsigned).error_line(1).contains("nothing in it"));
    assert_eq!(sandbox.json(&["status"], 0)["records"], 0);
    sandbox.pipe(&["import", "-"], &**unsigned).expect(0);
    sandbox.run(&["import", &python_ledger(), "--key", PEER_KEY]).expect(0);
}

#[test]
fn an_export_verifies_alone_whatever_was_imported_into_it() {
    let sandbox = Sandbox::with_store("mixed");
    sandbox.record(&[]);
    sandbox.run(&["import", &python_ledger()]).expect(0);
    sandbox.run(&["import", &rust_ledger()]).expect(0);
    sandbox.record(&[]);
    assert!(sandbox.run(&["export", "out"]).expect(0).stderr.contains("private records"));
    assert_eq!(sandbox.path("out/capsules.jsonl").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(sandbox.json(&["verify", "out", "--key", &sandbox.key(), "--key", PEER_KEY], 0)["records"], 62);
    sandbox.write("flat.jsonl", sandbox.run(&["export"]).stdout);
    assert_eq!(sandbox.json(&["verify", "flat.jsonl"], 3)["uncovered"], 62);
}

#[test]
fn a_cut_tail_and_an_older_export_are_both_noticed() {
    let sandbox = Sandbox::with_store("node");
    let key = sandbox.key();
    for folder in ["january", "february"] {
        sandbox.record(&[]);
        sandbox.run(&["export", folder]).expect(0);
    }
    sandbox.run(&["verify", "february", "--key", &key, "--since", "january"]).expect(0);
    assert_eq!(
        errors(&sandbox.json(&["verify", "january", "--key", &key, "--since", "february"], 1)),
        [(0, "rollback")]
    );
    sandbox.run(&["verify", "february/checkpoints.jsonl", "--key", &key, "--since", "january"]).expect(0);
    sandbox.write("february/capsules.jsonl", sandbox.read("january/capsules.jsonl"));
    assert_eq!(errors(&sandbox.json(&["verify", "february", "--key", &key], 1)), [(0, "log_truncated")]);
}

#[test]
fn an_export_replaces_only_an_earlier_export_of_the_same_log() {
    let sandbox = Sandbox::with_store("node");
    for _ in 0..2 {
        sandbox.record(&[]);
        sandbox.run(&["export", "ours"]).expect(0);
    }
    sandbox.write("theirs/capsules.jsonl", &python_lines()[0]);
    assert!(sandbox.run(&["export", "theirs"]).error_line(1).contains("export to another folder"));
    assert_eq!(sandbox.read("theirs/capsules.jsonl"), python_lines()[0]);
}

#[test]
fn a_capsule_and_a_checkpoint_verify_alone() {
    let sandbox = Sandbox::with_store("node");
    let (key, id) = (sandbox.key(), sandbox.record(&[]));
    sandbox.write("capsule.json", format!("{:#}", sandbox.json(&["show", &id], 0)["record"]));
    sandbox.write("key.pem", sandbox.run(&["key", "--pem"]).stdout.replace('\n', "\r\n"));
    assert_eq!(sandbox.json(&["verify", "capsule.json", "--key", "key.pem"], 0)["id"], id);
    for (flags, form) in [(&[][..], "legacy"), (&["--draft"], "draft-02")] {
        sandbox.run(&[&["checkpoint", "-o", "head.cose"], flags].concat()).expect(0);
        assert_eq!(sandbox.json(&["verify", "head.cose", "--key", &key], 0)["form"], form);
    }
    sandbox.write("notes.txt", "hello");
    assert_eq!(
        sandbox.run(&["verify", "notes.txt"]).error_line(2),
        "hindlog: notes.txt, line 1: not JSON: expected a value at byte 1"
    );
}
