//! Labels, status, and finding or erasing records by selection.

use serde_json::{Value, json};

use crate::retention::calls;
use crate::support::Sandbox;

fn positions(node: &Sandbox, selection: &str) -> Vec<u64> {
    let listed = node.json(&[&["list", "--all"], &Vec::from_iter(selection.split(' '))[..]].concat(), 0);
    listed["records"].as_array().unwrap().iter().map(|record| record["seq"].as_u64().unwrap()).collect()
}

#[test]
fn each_condition_narrows_the_list_before_and_after_a_rebuild() {
    let node = Sandbox::with_store("gateway");
    node.pipe(&["--now", "2026-03-01", "record", "-"], calls(0..300, 0)).expect(0);
    node.pipe(&["--now", "2026-03-01 00:30", "record", "-"], calls(300..600, 0)).expect(0);
    let those =
        |holds: fn(u64) -> bool| Vec::from_iter((0..600).filter(|number| holds(*number)).map(|number| number + 1));
    for _ in 0..2 {
        assert_eq!(positions(&node, "--label request=r-77"), [78]);
        assert_eq!(positions(&node, "--label customer=c3 --status failed"), those(|n| n % 10 == 3 && n % 7 == 0));
        assert_eq!(positions(&node, "--peer Provider-1 --model model-0"), those(|n| n % 3 == 1 && n % 2 == 0));
        assert_eq!(positions(&node, "--session s-2 --agent HELPER --action chat"), those(|n| n / 100 == 2));
        assert_eq!(
            positions(&node, "--since 2026-03-01T00:30Z --label customer=c0"),
            those(|n| n >= 300 && n % 10 == 0)
        );
        assert_eq!(positions(&node, "--until 2026-03-01T00:30Z --before 290"), those(|n| n < 289));
        node.says("reindex", 0);
    }
    let nothing = node.run(&["list", "--label", "request=r-600"]).expect(0);
    assert!(nothing.stdout.is_empty() && nothing.stderr.contains("no record meets"));
    for refused in [
        "--status broken",
        "--label request",
        "--label request=",
        "--since 1d --until 2d",
        "--status ok --type halo_event",
    ] {
        node.says(&format!("list {refused}"), 2);
    }
}

#[test]
fn a_status_is_in_the_capsule_and_labels_agent_and_session_are_not() {
    let node = Sandbox::with_store("gateway");
    for (status, class, effect) in
        [("ok", "executed", Value::Null), ("Failed", "errored", json!("failed")), ("denied", "denied", Value::Null)]
    {
        let flags = [
            "--status",
            status,
            "--agent",
            "secret-a",
            "--session",
            "secret-s",
            "--label",
            "secret-k=secret-v=1",
            "--label",
            "none=",
        ];
        let shown = node.json(&["show", &node.record(&flags)], 0);
        assert_eq!(shown["record"]["disposition"]["verdict_class"], class);
        assert_eq!(shown["record"]["effect"]["status"], effect);
        assert_eq!(
            (&shown["status"], &shown["labels"]),
            (&json!(status.to_lowercase()), &json!({"secret-k": "secret-v=1"}))
        );
    }
    assert!(!node.says("export", 0).contains("secret"));
    node.says("verify", 0);

    let line = r#"{"action":"a","labels":{"id":12345678901234567890,"n":7,"paid":true,"none":null," tier ":" gold "}}"#;
    let id = node.pipe(&["record", "-"], line).expect(0).stdout;
    let labels = json!({"id": "12345678901234567890", "n": "7", "paid": "true", "tier": "gold"});
    assert_eq!(node.json(&["show", id.trim()], 0)["labels"], labels);
    let nested = node.pipe(&["record", "-"], r#"{"action":"a","labels":{"user":{"id":1}}}"#).expect(2);
    assert!((nested.stdout + &nested.stderr).contains("`labels.user` must be text"));
}

#[test]
fn erasing_a_customer_is_one_command_that_seals_one_record_and_removes_the_labels() {
    let node = Sandbox::with_store("gateway");
    let ids = node.pipe(&["record", "-"], calls(0..400, 50)).expect(0).stdout;
    let (erased, other) = (ids.lines().nth(3).unwrap(), ids.lines().nth(4).unwrap());
    let header = node.json(&["show", erased], 0)["record"]["evidence_record_header"].clone();
    assert_eq!(header["retention_state"], "AVAILABLE");
    node.says("erase", 2);
    node.run(&["erase", "--label", "customer="]).expect(2);

    assert_eq!(node.erase_for_good(&["--label", "customer=c3"])["records"].as_array().unwrap().len(), 40);
    assert_eq!(positions(&node, "--type lifecycle"), [401]);
    assert!(positions(&node, "--label customer=c3").is_empty() && positions(&node, "--label request=r-3").is_empty());
    let shown = node.json(&["show", erased], 0);
    assert_eq!((&shown["retention_state"], &shown["labels"]), (&json!("DELETED"), &Value::Null));
    assert_eq!(node.json(&["show", other], 0)["retention_state"], "AVAILABLE");
    let lifecycle = node.json(&["list", "--type", "lifecycle"], 0)["records"][0]["id"].clone();
    let lifecycle = &node.json(&["show", lifecycle.as_str().unwrap()], 0)["record"]["evidence_record_header"];
    assert_eq!(lifecycle["links"][0]["target"], erased);
    assert_eq!(lifecycle["statement"]["payload_commitments"][0], header["payload_commitments"][0]);

    // Neither a second erasure nor a late retry seals anything, so the customer does not come back.
    assert_eq!(node.json(&["erase", "--label", "customer=c3"], 0)["records"], json!([]));
    assert_eq!(node.pipe(&["record", "-"], calls(3..4, 50)).expect(0).stdout.trim(), erased);
    assert_eq!(node.json(&["verify"], 0)["records"], 401);
}

#[test]
fn a_retry_with_another_status_or_label_is_a_new_record() {
    let node = Sandbox::with_store("gateway");
    let attempts =
        [["--status", "failed"], ["--status", "ok"], ["--label", "a=1"], ["--label", "a=2"], ["--session", "s"]];
    let seal = || attempts.map(|flags| node.record(&[&flags[..], &["--once", "k"]].concat()));
    let ids = seal();
    assert_eq!((seal(), &node.json(&["status"], 0)["records"]), (ids.clone(), &json!(5)));
    node.says("erase --label a=2", 0);
    assert_eq!(seal(), ids);
    node.says("verify", 0);
}

#[test]
fn erasing_a_session_reaches_its_halo_events() {
    let node = Sandbox::with_store("agent");
    for session in ["mon", "tue"] {
        node.says(
            &format!("halo log --agent helper --session {session} --kind observe --summary said-on-{session}"),
            0,
        );
    }
    node.erase_for_good(&["--session", "mon"]);
    let events = node.says("halo list", 0);
    assert!(!events.contains("said-on-mon") && events.contains("said-on-tue"), "{events}");
}

#[test]
fn erasing_one_of_a_customers_records_leaves_no_older_copy_of_an_index_row() {
    let sandbox = Sandbox::with_store("gateway");
    let line = |number| format!("{}\n", json!({"action": "chat", "labels": {"customer": "acme", "request": number}}));
    // This many records move the rows of the first block out of the place where SQLite keeps the newest.
    sandbox.pipe(&["record", "-"], String::from_iter((0..2400).map(|number| line(format!("r{number}"))))).expect(0);
    let first = sandbox.json(&["list", "--label", "request=r0"], 0);
    sandbox.says(&format!("erase {}", first["records"][0]["id"].as_str().unwrap()), 0);
    assert_eq!(sandbox.json(&["list", "--label", "request=r0"], 0)["records"], json!([]));

    let database = rusqlite::Connection::open(sandbox.path("store/log.sqlite")).unwrap();
    let copies = "SELECT count(*) FROM index_rows WHERE key > x'ff'
        AND (substr(key, 2) IN (SELECT key FROM index_rows) OR substr(key, 3) IN (SELECT key FROM index_rows))";
    assert_eq!(database.query_row(copies, [], |row| row.get::<_, i64>(0)).unwrap(), 0);
    sandbox.says("verify", 0);
}
