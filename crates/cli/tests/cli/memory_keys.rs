//! Keys of memories, which later events give in place of an id.

use serde_json::{Value, json};

use crate::support::Sandbox;

fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

fn uses(node: &Sandbox) -> Vec<Value> {
    node.json(&["halo", "list"], 0)["events"].as_array().unwrap().iter().map(|event| event["uses"].clone()).collect()
}

#[test]
fn a_key_stands_for_the_agents_latest_memory_that_is_not_retracted() {
    let node = Sandbox::with_store("node");
    let log = |flags: &[&str]| node.run(&[&["halo", "log", "--summary", "text"], flags].concat());
    for _ in 0..3 {
        log(&["--kind", "remember", "--key", "home city", "--session", "mon"]).expect(0);
    }
    node.run(&["halo", "retract", "e3"]).expect(0);
    log(&["--kind", "recall", "--key", "home city", "--session", "tue"]).expect(0);
    log(&["--kind", "act", "--trigger", "request", "--uses", "home city,e4", "--session", "tue"]).expect(0);
    assert!(log(&["--kind", "recall", "--key", "other"]).expect(0).stderr.contains("No earlier remember"));
    assert_eq!(uses(&node)[3..], [json!(["e2"]), json!(["e2", "e4"]), json!([])]);
    assert_eq!(node.json(&["halo", "report"], 0)["level"], 2);
    assert!(log(&["--kind", "recall", "--uses", "other"]).error_line(2).contains("other"));
    log(&["--kind", "recall", "--uses", "home city", "--agent", "someone else"]).expect(2);
    assert!(!node.store_holds("home city"));
    node.run(&["checkpoint"]).expect(0);
    node.run(&["verify"]).expect(0);
}

#[test]
fn a_file_can_use_its_own_keys_and_a_retry_is_a_repeat_although_the_memory_was_stored_again() {
    let node = Sandbox::with_store("node");
    let events = [
        json!({"kind": "remember", "summary": "one", "key": "count", "once": "a"}),
        json!({"kind": "recall", "summary": "read", "key": "count", "once": "b"}),
        json!({"kind": "remember", "summary": "two", "key": "count", "uses": ["count"], "once": "c"}),
    ];
    node.write("events.jsonl", lines(&events));
    for _ in 0..2 {
        assert_eq!(node.run(&["halo", "log", "events.jsonl"]).expect(0).stdout, "e1\ne2\ne3\n");
    }
    let others = [
        json!({"kind": "remember", "summary": "one", "key": "other", "once": "a"}),
        json!({"kind": "recall", "summary": "read anew", "key": "count", "once": "b"}),
    ];
    assert_eq!(node.pipe(&["halo", "log", "-"], lines(&others)).expect(0).stdout, "e4\ne5\n");
    assert_eq!(uses(&node), [json!([]), json!(["e1"]), json!(["e1"]), json!([]), json!(["e3"])]);
}
