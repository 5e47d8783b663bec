//! Bad lines in files and streams.

use serde_json::{Value, json};

use crate::support::Sandbox;

#[test]
fn a_bad_line_stops_a_file_before_it_starts() {
    let sandbox = Sandbox::with_store("node");
    sandbox.write("actions.jsonl", "{\"action\":\"a\"}\n\n{\"action\":\"b\",\"peer\":1}\n{\"action\":\"c\"}\n");
    let error = sandbox.run(&["record", "actions.jsonl"]).error_line(2);
    assert_eq!(error, "hindlog: actions.jsonl, line 3: `peer` must be a string");
    assert_eq!(sandbox.json(&["status"], 0)["records"], 0);
}

#[test]
fn a_stream_answers_every_line_in_order_and_exits_two() {
    let sandbox = Sandbox::with_store("node");
    let long = vec![b'x'; 17 << 20];
    let bad: [(&[u8], _); 5] = [
        (b"[INFO] started", "not JSON"),
        (b"{\"action\":\"\xe9\"}", "UTF-8"),
        (&long, "limit"),
        (b"{\"action\":", "ends early"),
        (b"{}", "`action` is missing"),
    ];
    let stream = bad.map(|(line, _)| [line, b"\n{\"action\":\"a\"}\n"].concat()).concat();
    let printed = sandbox.pipe(&["--json", "record", "-"], stream).expect(2).stdout;
    let answers: Vec<Value> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(answers.len(), 10);
    for (number, (pair, (_, cause))) in (1..).zip(answers.chunks(2).zip(bad)) {
        let error = pair[0]["error"].as_str().unwrap();
        assert!(error.contains(&format!("line {}:", 2 * number - 1)) && error.contains(cause), "{error}");
        assert_eq!(pair[1]["seq"], number);
    }
}

#[test]
fn a_stream_goes_on_after_a_stray_line_or_a_cut_in_any_layout() {
    let (line, indented) = ("{\"action\":\"a\"}\n", "{\n \"action\": \"a\"\n}\n");
    for (stream, sealed) in [
        (["{\n", line, line].concat(), [false, true, true]),
        (["[{\"action\":\"a\",\"inp\n", line, line].concat(), [false, true, true]),
        ([indented, "it said \"hi\n", indented].concat(), [true, false, true]),
        ([indented, "{\n \"action\": \"cut\n", indented].concat(), [true, false, true]),
        (["{\n\"action\":\"a\",\"input\":[\n{},\n{}\n]}\n", "stray\n", line].concat(), [true, false, true]),
    ] {
        let printed = Sandbox::with_store("node").pipe(&["record", "-"], stream.clone()).expect(2).stdout;
        assert_eq!(Vec::from_iter(printed.lines().map(|answer| !answer.starts_with("error"))), sealed, "{stream}");
    }
}

#[test]
fn a_link_to_a_refused_event_never_reaches_the_event_that_got_its_id() {
    let sandbox = Sandbox::with_store("node");
    let lines = [
        json!({ "id": "e1", "kind": "observe", "summary": " " }),
        json!({ "kind": "observe", "summary": "gets the id e1" }),
        json!({ "kind": "recall", "summary": "means the first line", "uses": ["e1"] }),
        json!({ "id": "e1", "kind": "observe", "summary": "sent again" }),
        json!({ "kind": "recall", "summary": "means the fourth line", "uses": ["e1"] }),
    ];
    let printed = sandbox.pipe(&["halo", "log", "-"], lines.map(|line| format!("{line}\n")).concat()).expect(2).stdout;
    let answers = Vec::from_iter(printed.lines());
    assert!(answers[0].contains("summary is empty") && answers[2].contains("that was refused"), "{printed}");
    assert_eq!([answers[1], answers[3], answers[4]], ["e1", "e2", "e3"]);
    assert_eq!(sandbox.json(&["halo", "list"], 0)["events"][2]["uses"], json!(["e2"]));
}

#[test]
fn a_stream_of_judgments_goes_on_after_a_refusal() {
    let sandbox = Sandbox::with_store("node");
    let id = sandbox.record(&["--peer", "a"]);
    let lines = format!("{{\"peer\":\"b\",\"record\":\"{id}\",\"ruling\":\"fail\"}}\n");
    let printed = sandbox.pipe(&["verdict", "record", "-"], lines.clone() + &lines.replace("\"b\"", "\"a\""));
    let printed = printed.expect(2).stdout;
    assert_eq!(Vec::from_iter(printed.lines().map(|line| &line[..6])), ["error:", "verdic"]);
    assert_eq!(sandbox.contradicted("a"), 1);
}
