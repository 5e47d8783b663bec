//! Pruning actions and dropping payloads, by hand and by `serve`.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::servers::eventually;
use crate::support::Sandbox;

const LONG_AGO: &str = "2020-01-01";
const PRUNE: [&str; 3] = ["prune", "--before", "2021-01-01"];

/// Lines for `record` whose facets follow from their numbers. With a length, each keeps an input of random letters.
pub fn calls(numbers: Range<u64>, payload_bytes: usize) -> String {
    let call = |number: u64| {
        let mut dice = fastrand::Rng::with_seed(number);
        let call = json!({
            "action": "chat", "peer": format!("provider-{}", number % 3), "model": format!("model-{}", number % 2),
            "status": if number.is_multiple_of(7) { "failed" } else { "ok" }, "once": format!("key-{number}"),
            "agent": "helper", "session": format!("s-{}", number / 100), "keep": payload_bytes > 0,
            "labels": {"request": format!("r-{number}"), "customer": format!("c{}", number % 10)},
            "input": String::from_iter((0..payload_bytes).map(|_| dice.alphanumeric())),
        });
        format!("{call}\n")
    };
    numbers.map(call).collect()
}

fn record_long_ago(node: &Sandbox, lines: String) -> Vec<String> {
    node.pipe(&["--now", LONG_AGO, "record", "-"], lines).expect(0).stdout.lines().map(String::from).collect()
}

fn disk(node: &Sandbox) -> u64 {
    std::fs::read_dir(node.path("store")).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn pruning_gives_the_disk_back_and_the_log_goes_on() {
    let node = Sandbox::with_store("gateway");
    let empty = disk(&node);
    let old = record_long_ago(&node, calls(0..1500, 1000));
    node.says("export archive", 0);
    node.says("backup backup", 0);
    let young = node.record(&["--keep", "--input", "1"]);
    let full = disk(&node);
    node.says("prune", 2);
    assert_eq!(node.json(&[&PRUNE[..], &["--dry-run"]].concat(), 0)["pruned"], 1500);
    assert_eq!(node.json(&["prune", "--payloads-before", "2021-01-01"], 0)["payloads"], 1500);
    assert!(disk(&node) < full - 1500 * 750, "{full} to {}", disk(&node));
    assert_eq!(node.json(&["show", &old[7]], 0)["retention_state"], "DELETED");

    assert_eq!(node.json(&PRUNE, 0)["pruned"], 1500);
    assert!(disk(&node) < empty + 1500 * 150, "{empty} to {}", disk(&node));
    assert_eq!(node.json(&PRUNE, 0)["pruned"], 0);
    assert!(node.run(&["show", &old[7]]).error_line(1).contains("was pruned"));
    assert_eq!(node.json(&["--store", "backup", "show", &old[7]], 0)["labels"]["request"], "r-7");
    assert_eq!(node.json(&["show", &young], 0)["retention_state"], "AVAILABLE");
    assert_eq!(node.json(&["list", "--type", "action"], 0)["records"].as_array().unwrap().len(), 1);

    assert!(node.run(&["export", "archive"]).error_line(1).contains("another folder"));
    node.says("export now", 0);
    assert_eq!(node.json(&["verify", "now", "--key", &node.key(), "--since", "archive"], 0)["pruned"], 1500);
    assert!(
        Sandbox::with_store("other")
            .run(&["import", node.path("now").to_str().unwrap()])
            .error_line(1)
            .contains("pruned")
    );
    node.sh("$0 verify && $0 reindex && $0 verify && $0 --store next init --succeed store && $0 --store next verify");
}

#[test]
fn a_record_that_the_log_did_not_prune_is_reported_as_removed() {
    let node = Sandbox::with_store("gateway");
    record_long_ago(&node, calls(0..3, 0));
    let young = node.record(&[]);
    node.run(&PRUNE).expect(0);
    node.says("export ledger", 0);
    let lines = node.read("ledger/capsules.jsonl");
    let stand_in = lines.lines().next().unwrap();
    let id_of = |line: &str| serde_json::from_str::<Value>(line).unwrap()["capsule_id"].as_str().unwrap().to_owned();
    let line_with = |text: &str| lines.lines().find(|line| line.contains(text)).unwrap();
    for (removed, position) in [(line_with(&young), 4), (line_with("\"pruning\""), 1)] {
        node.write(
            "ledger/capsules.jsonl",
            lines.replace(removed, &stand_in.replace(&id_of(stand_in), &id_of(removed))),
        );
        let finding = &node.json(&["verify", "ledger", "--key", &node.key()], 1)["findings"][0];
        assert_eq!((&finding["code"], &finding["position"]), (&json!("record_removed"), &json!(position)));
    }

    let database = rusqlite::Connection::open(node.path("store/log.sqlite")).unwrap();
    database.execute_batch("DELETE FROM lines WHERE key = 4").unwrap();
    assert_eq!(node.json(&["verify"], 1)["findings"][0]["position"], 4);
}

#[test]
fn what_a_verdict_an_event_a_grant_or_a_promise_needs_is_never_pruned() {
    let (node, [referee, _]) = Sandbox::with_referees();
    let half = "ab".repeat(32);
    let lines = calls(0..8, 10)
        + "{\"action\":\"a\",\"correlation\":\"deal-1\"}\n"
        + &format!("{{\"action\":\"a\",\"cites\":\"{half}\"}}\n");
    let ids = record_long_ago(&node, lines);
    node.says(&format!("verdict record --about {} --ruling contradicted", ids[0]), 0);
    node.says(&format!("verdict ask --referee r1 --about provider-1={}", ids[1]), 0);
    node.says(&format!("halo log --agent helper --kind observe --summary seen --cites {}", ids[2]), 0);
    node.add_peer("auditor", &referee, None);
    let seq = node.json(&["show", &ids[4]], 0)["seq"].clone();
    for subject in [
        format!("--record {}", ids[3]),
        format!("--range {seq}..{seq}"),
        "--correlation deal-1".into(),
        format!("--exchange {half}"),
    ] {
        node.says(&format!("peer grant auditor {subject}"), 0);
    }
    node.says(&format!("promise --record {} --until 2099-01-01", ids[5]), 0);
    node.says(&format!("--now {LONG_AGO} promise --record {} --until 2020-06-01", ids[6]), 0);

    let counted = node.json(&[&PRUNE[..], &["--dry-run"]].concat(), 0);
    let done = node.json(&PRUNE, 0);
    assert!([counted, done].iter().all(|result| result["pruned"] == 2 && result["needed"] == 8));
    let is_held = |id: &String| node.run(&["show", id]).code == 0;
    assert_eq!(Vec::from_iter((0..10).filter(|at| !is_held(&ids[*at]))), [6, 7]);
    assert_eq!(node.contradicted("provider-0"), 1);

    node.says("peer revoke auditor", 0);
    node.says("reindex", 0);
    assert_eq!(node.json(&PRUNE, 0)["pruned"], 4);
    node.says("verify", 0);
}

#[test]
fn a_request_for_a_pruned_record_gets_retention_expired_and_cards_go_on() {
    let (node, auditor) = (Sandbox::with_store("gateway"), Sandbox::with_store("auditor"));
    let old = record_long_ago(&node, "{\"action\":\"a\",\"correlation\":\"deal-1\"}\n".into()).remove(0);
    node.record(&["--correlation", "deal-1"]);
    let server = node.listen(&["serve"]);
    let ask =
        |flags: &str, code| auditor.says(&format!("--json ask {} --key {} {flags}", server.url, node.key()), code);
    ask("-o before.json", 0);
    assert_eq!(node.json(&PRUNE, 0)["pruned"], 1);
    ask("--since before.json", 0);

    assert!(ask(&format!("--record {old}"), 1).contains("not_authorized"));
    node.add_peer("auditor", &auditor, None);
    for subject in [&*format!("--record {old}"), "--range 1..2", "--correlation deal-1"] {
        let warning = node.run(&Vec::from_iter(format!("peer grant auditor {subject}").split(' '))).expect(0).stderr;
        assert!(warning.contains("pruned") && ask(subject, 1).contains("retention_expired"), "{subject}");
    }
    assert!(node.run(&["promise", "--record", &old, "--until", "1d"]).error_line(1).contains("pruned"));
}

#[test]
fn serve_applies_the_settings_once_they_are_set() {
    let node = Sandbox::with_store("gateway");
    let oldest = record_long_ago(&node, calls(0..1, 10)).remove(0);
    let older = node.pipe(&["--now", "3d ago", "record", "-"], calls(1..2, 10)).expect(0).stdout.trim().to_owned();
    let young = node.record(&["--keep", "--input", "1"]);
    assert_eq!(node.json(&["config", "show"], 0)["keep_records"], "off");
    for refused in ["0", "0d", "3mo", "forever"] {
        assert!(node.run(&["config", "set", "keep_records", refused]).error_line(2).contains("`off`"));
    }
    let _server = node.listen(&["serve"]);
    let state = |id: &str| node.json(&["show", id], 0)["retention_state"].clone();
    assert_eq!(state(&oldest), "AVAILABLE");
    node.says("config set keep_payloads 1d", 0);
    eventually(|| state(&older) == "DELETED");
    assert_eq!(state(&oldest), "DELETED");
    node.says("config set keep_records 30d", 0);
    eventually(|| node.run(&["show", &oldest]).code == 1);
    assert_eq!((state(&older), state(&young)), (json!("DELETED"), json!("AVAILABLE")));
    node.says("verify", 0);
}

#[test]
fn a_clock_that_jumps_ahead_under_a_running_schedule_drops_nothing() {
    struct Jumping(Arc<Mutex<hindlog::wire::Timestamp>>);
    impl hindlog::Clock for Jumping {
        fn now(&self) -> hindlog::wire::Timestamp {
            *self.0.lock().unwrap()
        }
    }
    let node = Sandbox::with_store("gateway");
    record_long_ago(&node, calls(0..1, 0));
    node.record(&[]);
    node.says("config set keep_records 30d", 0);
    let time = Arc::new(Mutex::new(hindlog::system_time()));
    let mut schedule = hindlog::RetentionSchedule::new(&node.node().with_clock(Jumping(time.clone())));
    *time.lock().unwrap() = hindlog::system_time().saturating_add_seconds(400 * 86_400);
    assert_eq!(schedule.run_if_due().unwrap().unwrap().pruned, 1);
}

#[test]
fn erasing_a_customer_erases_the_notes_of_verdicts_on_their_actions() {
    let node = Sandbox::with_store("gateway");
    let [by_label, by_id] = [&["--label", "customer=jane"][..], &[]].map(|labels| {
        let id = node.record(&[&["--peer", "p"], labels].concat());
        node.says(&format!("verdict record --about {id} --ruling fail --note told-Jane-the-wrong-dose"), 0);
        id
    });
    for (id, selection) in [(&by_label, "--label customer=jane"), (&by_id, &by_id)] {
        assert!(node.says(&format!("show {id}"), 0).contains("Jane"));
        node.says(&format!("erase {selection}"), 0);
        assert!(!node.says(&format!("show {id}"), 0).contains("Jane"));
    }
    node.says("verify", 0);
}

#[test]
fn retention_neither_loses_a_new_action_with_an_old_key_nor_doubles_a_retry() {
    let node = Sandbox::with_store("gateway");
    let record = |day: u8, key: &str, input: u8| {
        let command = format!("--now 2030-01-0{day} record --action chat --keep --once {key} --input {input}");
        node.json(&Vec::from_iter(command.split(' ')), 0)["repeated"] == true
    };
    assert!(!record(1, "pruned", 1) && !record(3, "expired", 1) && !record(5, "pruned", 2));
    node.says("--now 2030-01-06 prune --before 2030-01-02 --payloads-before 2030-01-04", 0);
    node.says("verify", 0);
    assert!(record(7, "pruned", 2));
    assert!(!record(7, "expired", 2) && record(7, "expired", 2));
}
