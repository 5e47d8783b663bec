//! Every request gets a reply, and arguments are taken as models send them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{JSON, Server, http, token_in};
use crate::support::{Sandbox, input_text};

/// The replies by id, from a server whose input ends after these lines.
fn replies(sandbox: &Sandbox, input: impl Into<Vec<u8>>) -> BTreeMap<String, Value> {
    let output = sandbox.pipe(&["mcp"], input).expect(0).stdout;
    let messages = output.lines().flat_map(|line| match serde_json::from_str(line).unwrap() {
        Value::Array(batch) => batch,
        reply => vec![reply],
    });
    messages.map(|reply| (reply["id"].to_string(), reply)).collect()
}

fn handshake() -> String {
    input_text("mcp-strings.jsonl").split_inclusive('\n').take(2).collect()
}

/// A tool call with its id last, as the TypeScript client writes it.
fn call(id: usize, tool: &str, arguments: &str) -> String {
    format!(
        r#"{{"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}}},"jsonrpc":"2.0","id":{id}}}"#
    )
}

/// Requests that cannot be served, each with its id and a part of the error that it must get.
fn bad_requests() -> Vec<(Vec<u8>, &'static str, &'static str)> {
    let observe = |id, summary: &str| call(id, "halo_observe", &format!(r#"{{"summary":{summary}}}"#));
    let latin_1 = observe(12, "\"caf?\"").bytes().map(|byte| if byte == b'?' { 0xe9 } else { byte }).collect();
    vec![
        (observe(10, &format!("\"{}\"", "x".repeat(5 << 20))).into(), "10", "limit of 4 MiB"),
        (observe(11, "oops").into(), "11", "expected a value"),
        (latin_1, "12", "UTF-8"),
        (observe(13, &("[".repeat(200) + &"]".repeat(200))).into(), "13", "levels deep"),
        (r#"{"jsonrpc":"2.0","id":"cut","method":"tools/ca"#.into(), "\"cut\"", "ends early"),
        (r#"{"id":15,"method":"ping"}"#.into(), "15", "jsonrpc"),
        (r#"{"jsonrpc":"2.0","id":16}"#.into(), "16", "`method`"),
        (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#.into(), "1.5", "`id`"),
        (r#"{"jsonrpc":"2.0","id":18,"method":"tools/call","params":{}}"#.into(), "18", "`name`"),
        (r#"[{"jsonrpc":"2.0","id":19,"method":"ping"}]"#.into(), "19", "batches"),
        (r#"{"jsonrpc":"2.0","id":20,"method":"initialize","params":{}}"#.into(), "20", "`clientInfo`"),
    ]
}

#[test]
fn calls_with_odd_spellings_or_quoted_values_all_work() {
    for (file, requests) in [("mcp-no-reply.jsonl", 4), ("mcp-strings.jsonl", 5)] {
        let sandbox = Sandbox::with_store("node");
        let replies = replies(&sandbox, input_text(file));
        for id in 1..=requests {
            let result = &replies[&id.to_string()]["result"];
            assert!(result.is_object() && result["isError"] != true, "{file}: {replies:?}");
        }
        let summary = sandbox.json(&["halo", "list"], 0)["events"][0]["summary"].take();
        assert!(summary == "cut \u{fffd}" || summary == "b", "{summary}");
    }
}

#[test]
fn a_request_that_cannot_be_served_gets_an_error_under_its_id() {
    let sandbox = Sandbox::with_store("node");
    let mut input = format!("{{\"jsonrpc\":\"2.0\",\"id\":0,\"result\":{{}}}}\n{}", handshake()).into_bytes();
    for (request, ..) in bad_requests() {
        input.extend(request);
        input.extend(b"\r\n\n");
    }
    input.extend(call(98, "halo_guide", "{}").bytes());
    input.extend(call(99, "halo_guide", "null").bytes());
    let replies = replies(&sandbox, input);
    for (_, id, cause) in bad_requests() {
        assert!(replies[id]["error"]["message"].as_str().unwrap().contains(cause), "{}", replies[id]);
    }
    assert_eq!(replies["99"]["result"]["isError"], false);
    assert_eq!(replies.len(), bad_requests().len() + 3);
}

#[test]
fn over_http_too_every_request_gets_a_reply_under_its_id() {
    let sandbox = Sandbox::with_store("node");
    let mut server = Server::start(&sandbox, &["--json", "--http", "--port", "0", "--public-host", "halo.example"]);
    let listening = server.receive();
    let send = |method: &str, route: &str, headers: &str, body: &[u8]| {
        let request = format!("{method} /{}/{route}", token_in(&listening));
        http(listening["address"].as_str().unwrap(), &request, headers, body)
    };
    for (request, id, cause) in bad_requests() {
        let (status, reply) = send("POST", "mcp", JSON, &request);
        assert!(status >= 400 && reply.contains(&format!("\"id\":{id}")) && reply.contains(cause), "{reply}");
    }
    let spelled = call(7, "halo_observe", r#"{"summary":"cut \ud83d","uses":"[]","n":NaN}"#);
    let (status, reply) = send("POST", "mcp", "Content-Type: application/json\r\n", spelled.as_bytes());
    assert!(status == 406 && reply.contains("\"id\":7"), "{reply}");
    assert!(send("POST", "mcp", JSON, spelled.as_bytes()).1.contains("Logged e1"));

    let event = br#"{"agent":"agent","kind":"recall","summary":"\ud83d","uses":"[\"e1\"]","trigger":""}"#;
    assert_eq!(send("POST", "events", JSON, event).0, 201);
    assert!(send("POST", "events", JSON, &vec![b' '; 5 << 20]).1.contains("limit of 4 MiB"));
    let listed = send("GET", "events?agent=agent&since=30m&until=&limit=1.0", "", b"").1;
    assert!(listed.contains("\"e2\"") && !listed.contains("observe"), "{listed}");
    assert!(send("GET", "report?agent=agent&context=True&sesion=a", "", b"").1.contains("\"sesion\" is no parameter"));
}

#[test]
fn every_queued_call_is_answered_before_the_server_exits() {
    let sandbox = Sandbox::with_store("node");
    let cancel = r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}"#;
    let mut input = handshake();
    for id in 2..=3000 {
        let tool = if id % 30 == 0 { "halo_observe" } else { "halo_guide" };
        input += &format!("{}\n{cancel}\n", call(id, tool, r#"{"summary":"x"}"#));
    }
    assert_eq!(replies(&sandbox, input).len(), 3000);
    assert_eq!(sandbox.json(&["halo", "agents"], 0)["agents"][0]["events"], 100);
}

#[test]
fn empty_arguments_are_absent_and_unknown_ones_are_named() {
    let sandbox = Sandbox::with_store("node");
    let mut server = Server::connect(&sandbox, &[], "demo");
    let blank = json!({ "summary": "x", "session": "s", "kind": "", "uses": "", "trigger": "", "about": null });
    let logged = server.json("halo_observe", blank.to_string().into());
    assert_eq!((&logged["id"], logged.get("warnings")), (&json!("e1"), None));
    let event = json!({ "kind": "recall", "summary": "y", "uses": "[\"e1\"]", "form": "" }).to_string();
    for (tool, mut arguments) in [
        ("halo_batch", json!({ "events": [event], "once": "" })),
        ("halo_retract", json!({ "id": "e2", "reason": "" })),
        ("history_record", json!({ "action": "chat", "peer": "", "once": " ", "keep": "False" })),
        ("history_counts", json!({ "peer": "", "since": "2026-11-01 07:15" })),
        ("history_route", json!({ "peers": ["a"] })),
    ] {
        arguments["extra"] = 1.into();
        let reply = server.json(tool, arguments);
        assert_eq!(reply["warnings"], json!(["\"extra\" is no parameter, and was ignored."]), "{tool}: {reply}");
    }
    assert!(server.call("halo_trace", json!({ "limit": 1.5 })).1.contains("`limit` must be a whole number"));
}

#[test]
fn the_operator_allows_keep_and_payloads_are_kept_exactly() {
    let sandbox = Sandbox::with_store("node");
    let refused = Server::connect(&sandbox, &[], "demo").json("history_record", json!({ "action": "a", "keep": true }));
    assert!(refused["error"].as_str().unwrap().contains("--allow-keep"));

    let arguments = r#"{"action":"a","keep":"true","input":[1.10,1e999,18446744073709551617,NaN],"output":""}"#;
    sandbox.pipe(&["mcp", "--allow-keep"], handshake() + &call(2, "history_record", arguments)).expect(0);
    let id = sandbox.json(&["list"], 0)["records"][0]["id"].take();
    let private = sandbox.json(&["show", id.as_str().unwrap()], 0)["private"].take();
    assert_eq!(private["agent_input"]["value"], json!(["1.10", "1e999", "18446744073709551617", "NaN"]));
    assert_eq!(private["agent_output"]["value"], "");
}

#[test]
fn every_parameter_has_one_type_and_hooks_leave_every_tool_out() {
    fn assert_typed(schema: &Value) {
        assert!(schema["type"].is_string(), "{schema}");
        let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
        properties.chain(schema.get("items")).for_each(assert_typed);
    }
    let sandbox = Sandbox::with_store("node");
    let mut server = Server::connect(&sandbox, &["--allow-keep"], "demo");
    server.send("tools/list", json!({}));
    let tools = server.receive()["result"]["tools"].take();
    assert_eq!(tools[13]["inputSchema"]["properties"]["keep"]["type"], "boolean");
    for tool in tools.as_array().unwrap() {
        assert_typed(&tool["inputSchema"]);
        let name = format!("mcp__halo__{}", tool["name"].as_str().unwrap());
        sandbox.pipe(&["hook"], json!({ "hook_event_name": "PreToolUse", "tool_name": name }).to_string()).expect(0);
    }
    assert_eq!(sandbox.json(&["status"], 0)["records"], 0);
}

#[test]
fn a_batch_with_a_used_key_is_a_repeat_whole_or_new_whole() {
    let sandbox = Sandbox::with_store("node");
    let mut server = Server::connect(&sandbox, &[], "demo");
    let mut log = |summaries: &[&str]| {
        let mut events = vec![json!({ "id": "first", "kind": "observe", "summary": summaries[0] })];
        events
            .extend(summaries[1..].iter().map(|text| json!({ "kind": "recall", "summary": text, "uses": ["first"] })));
        let reply = server.json("halo_batch", json!({ "once": "k", "events": events }));
        let brief = |event: &Value| {
            let marks = ["repeated", "key_reused"].into_iter().filter(|mark| event[mark] == true);
            [event["id"].as_str().unwrap()].into_iter().chain(marks).collect::<Vec<_>>().join(" ")
        };
        reply["events"].as_array().unwrap().iter().map(brief).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(log(&["a", "b"]), "e1, e2");
    assert_eq!(log(&["a", "b", "c"]), "e3 key_reused, e4 key_reused, e5 key_reused");
    assert_eq!(log(&["a"]), "e6 key_reused");
    assert_eq!(log(&["a", "z"]), "e7 key_reused, e8 key_reused");
    assert_eq!(log(&["a", "b"]), "e1 repeated, e2 repeated");
    assert_eq!(log(&["a", "z"]), "e7 repeated, e8 repeated");
    sandbox.sh("$0 checkpoint && $0 verify");
}

#[test]
fn an_indented_message_is_told_to_stay_on_one_line() {
    let indented = format!("{:#}\n", json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" }));
    let output = Sandbox::with_store("node").pipe(&["mcp"], &*indented).expect(0).stdout;
    assert_eq!(output.matches("each message must be on one line").count(), indented.lines().count(), "{output}");
}
