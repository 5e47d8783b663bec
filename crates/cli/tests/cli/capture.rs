//! Actions as agents and people really spell them.

use serde_json::{Value, json};

use crate::support::{Sandbox, input};

fn private(sandbox: &Sandbox, id: &str) -> Value {
    sandbox.json(&["show", id.trim()], 0)["private"].take()
}

#[test]
fn what_json_cannot_hold_is_converted_in_files_and_flags() {
    let sandbox = Sandbox::with_store("node");
    for (file, kept) in [
        ("record-nan.jsonl", json!({ "logprob": "-Infinity", "score": "NaN" })),
        ("record-surrogate.jsonl", json!("cut off \u{fffd}")),
    ] {
        let id = sandbox.run(&["record", "--keep", &input(file)]).expect(0).stdout;
        assert_eq!(private(&sandbox, &id)["agent_output"]["value"], kept);
    }
    for (flag, given, kept) in [
        ("--output", "-Infinity", json!("-Infinity")),
        ("--output", "{\"a\":1,\"a\":1.50,\"b\":\"x\ny\"}", json!({ "a": "1.50", "b": "x\ny" })),
        ("--output-text", "- \"6 x 7\"", json!("- \"6 x 7\"")),
        ("--output-text", "", json!("")),
    ] {
        assert_eq!(private(&sandbox, &sandbox.record(&["--keep", flag, given]))["agent_output"]["value"], kept);
    }
    assert!(sandbox.run(&["record", "--action", "a", "--input", "hi"]).error_line(2).contains("--input-text"));
    sandbox.run(&["verify"]).expect(0);
}

#[test]
fn a_null_payload_is_kept_and_disclosed() {
    let sandbox = Sandbox::with_store("node");
    let id = sandbox.run(&["record", &input("record-null-output.jsonl")]).expect(0).stdout;
    let envelope = sandbox.run(&["disclose", id.trim()]).expect(0).stdout;
    assert!(envelope.contains(r#""value":null"#), "{envelope}");
    sandbox.pipe(&["verify", "-", "--key", &sandbox.key()], envelope).expect(0);
}

#[test]
fn an_unknown_member_is_named_once_and_an_endless_variety_is_cut_short() {
    let sandbox = Sandbox::with_store("node");
    let line = std::fs::read_to_string(input("record-extra-member.jsonl")).unwrap();
    sandbox.write("three.jsonl", line.repeat(3));
    assert!(sandbox.run(&["record", "three.jsonl"]).error_line(0).contains("latency_ms"));
    assert!(sandbox.pipe(&["record", "-"], line.repeat(3)).error_line(0).contains("latency_ms"));
    assert_eq!(sandbox.json(&["status"], 0)["records"], 6);

    let members: String = (0..1100).map(|number| format!(",\"m{number}\":1")).collect();
    let said = sandbox.pipe(&["record", "-"], format!("{{\"action\":\"a\"{members}}}")).expect(0).stderr;
    assert_eq!((said.lines().count(), said.trim_end().ends_with("left out")), (1001, true));
}

#[test]
fn an_empty_optional_value_is_absent() {
    let sandbox = Sandbox::with_store("node");
    let line = r#"{"action":"a","peer":"","model":" ","once":"","correlation":null,"cites":[],"keep":""}"#;
    let from_line = sandbox.pipe(&["record", "-"], line).expect(0).stdout;
    let from_flags = sandbox.record(&["--peer=", "--model=", "--once=", "--correlation=", "--cites=", "--input="]);
    assert_eq!([private(&sandbox, &from_line), private(&sandbox, &from_flags)], [json!({}), json!({})]);
}

#[test]
fn gzip_is_unpacked_within_the_limits_and_named_when_it_is_damaged() {
    let sandbox = Sandbox::with_store("node");
    let packed = std::fs::read(input("actions.jsonl.gz")).unwrap();
    assert_eq!(sandbox.run(&["record", &input("actions.jsonl.gz")]).expect(0).stdout.lines().count(), 1);
    assert_eq!(sandbox.pipe(&["record", "-"], packed.repeat(2)).expect(0).stdout.lines().count(), 2);
    sandbox.write("cut", &packed[..packed.len() - 4]);
    assert!(sandbox.run(&["record", "cut"]).error_line(2).contains("gzip"));
    sandbox.sh("head -c 17000000 /dev/zero | gzip >long");
    assert!(sandbox.run(&["record", "long"]).error_line(2).contains("limit"));
    assert_eq!(sandbox.json(&["status"], 0)["records"], 3);
}

#[test]
fn a_list_of_blocks_that_is_not_json_is_not_taken_for_an_empty_one() {
    let sandbox = Sandbox::with_store("node");
    sandbox.run(&["host", "set", "file:blocks.json"]).expect(0);
    sandbox.write("blocks.json", std::fs::read(input("blocks-trailing-comma.json")).unwrap());
    assert!(sandbox.run(&["blocks"]).error_line(1).contains("trailing comma"));
}

#[test]
fn a_request_that_cannot_be_read_gets_a_refusal_and_its_author_the_cause() {
    let ran = Sandbox::with_store("node").pipe(&["answer"], r#"{"subject":{"checkpoints":null},}"#).expect(0);
    assert!(ran.stdout.contains("request_malformed") && ran.stderr.contains("trailing comma"), "{ran:?}");
}

#[test]
fn a_markdown_fence_or_a_comment_around_one_document_is_named() {
    let (node, [referee, _]) = Sandbox::with_referees();
    let ask = node.ask_about("r1", "a");
    let event = r#"{"hook_event_name":"PreToolUse","tool_name":"Bash"}"#;
    node.says("host set file:blocks.json", 0);
    for (before, after, cause) in [
        ("```json\n", "\n```\n", "a Markdown fence"),
        ("// from Monday\n", "\n", "a comment"),
        ("", "\n# the end\n", "a comment"),
    ] {
        let around = |document: &str| [before, document, after].concat();
        node.write("blocks.json", around(r#"{"blocks": {}}"#));
        for said in [
            referee.pipe(&["hook"], around(event)).error_line(1),
            referee.pipe(&["verdict", "issue", "-", "--ruling", "corroborated"], around(&ask)).error_line(2),
            node.run(&["blocks"]).error_line(1),
        ] {
            assert!(said.contains(cause), "{said}");
        }
    }
}
