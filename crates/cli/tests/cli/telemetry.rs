//! OpenTelemetry's spans and LiteLLM's objects, over HTTP and from files. `tests/inputs/otlp` has real exports.

use std::fs;

use serde_json::{Value, json};

use crate::service::{Response, Service};
use crate::support::{Sandbox, input};

fn sample(name: &str) -> String {
    input(&format!("otlp/{name}.gz"))
}

fn post_sample(service: &Service, path: &str, name: &str) -> Response {
    let media_type = if name.ends_with(".pb") { "application/x-protobuf" } else { "application/json" };
    service.send(
        "POST",
        path,
        &[("content-type", media_type), ("content-encoding", "gzip")],
        fs::read(sample(name)).unwrap(),
    )
}

/// These members of each action, joined by spaces.
fn actions(node: &Sandbox, members: &[&str]) -> Vec<String> {
    let listed = node.json(&["list", "--all", "--type", "action"], 0);
    let words = |record: &Value| {
        Vec::from_iter(members.iter().map(|path| record.pointer(path).and_then(Value::as_str).unwrap_or("-"))).join(" ")
    };
    listed["records"].as_array().unwrap().iter().map(words).collect()
}

/// Each event's kind and links.
fn events(node: &Sandbox) -> Vec<String> {
    let listed = node.json(&["halo", "list", "--limit", "100"], 0);
    let words = |event: &Value| {
        let words = [&event["kind"], &event["about"]].into_iter().chain(event["uses"].as_array().unwrap());
        Vec::from_iter(words.filter_map(Value::as_str)).join(" ")
    };
    listed["events"].as_array().unwrap().iter().map(words).collect()
}

fn configured(settings: &[(&str, &str)]) -> Sandbox {
    let node = Sandbox::with_store("node");
    for (name, value) in settings {
        node.run(&["config", "set", name, value]).expect(0);
    }
    node
}

fn span(number: u64, attributes: Value) -> Value {
    let pair = |(key, text): (&String, &Value)| json!({"key": key, "value": {"stringValue": text}});
    let attributes = Value::from_iter(attributes.as_object().unwrap().iter().map(pair));
    let start = (1_790_000_000_000_000_000 + number).to_string();
    json!({"traceId": "ab".repeat(16), "spanId": format!("{number:016x}"), "startTimeUnixNano": start, "attributes": attributes})
}

fn export(spans: &[Value]) -> Value {
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
}

#[test]
fn each_framework_gives_its_calls_once_and_only_the_links_that_its_ids_support() {
    let linked = ["act", "act e1", "outcome e2", "act e3"];
    let unlinked = ["act", "act", "outcome e2", "act"];
    for (name, session, links) in [
        ("langgraph-openinference", "mon", linked),
        ("langgraph-openllmetry", "mon", linked),
        ("pydantic-ai-native", "mon", linked),
        ("pydantic-ai-native-nocontent", "mon", linked),
        ("openai-agents-openinference", "-", unlinked),
        ("openai-agents-openllmetry", "-", unlinked),
    ] {
        let node = configured(&[]);
        let file = sample(&format!("{name}-session1.pb"));
        assert_eq!(node.json(&["import", &file], 0)["imported"], 3, "{name}");
        node.run(&["config", "set", "telemetry_peer", "service.name"]).expect(0);
        assert_eq!(node.json(&["import", &file], 0)["skipped"], 3, "{name}");
        let expected =
            ["chat mock-1", "save_memory -", "chat mock-1"].map(|call| format!("{call} ok helper {session}"));
        assert_eq!(actions(&node, &["/action", "/model", "/status", "/agent", "/session"]), expected, "{name}");
        assert_eq!(events(&node), links, "{name}");
        assert!(node.run(&["halo", "report"]).expect(0).stdout.contains("4 events came from telemetry"));
        assert!(!node.store_holds("Lisbon"), "{name}");
    }
}

#[test]
fn with_the_memory_tools_named_two_sessions_reach_l2_in_either_encoding() {
    for name in [
        "langgraph-openinference-session#.pb",
        "langgraph-openinference-session#.json",
        "pydantic-ai-native-session#.pb",
        "pydantic-ai-native-session#.json",
    ] {
        let node = configured(&[]);
        let service = node.service(&[]);
        for (setting, tools) in [("remember_tools", "other:a+b, save_memory:key"), ("recall_tools", "load_memory:key")]
        {
            node.run(&["config", "set", setting, tools]).expect(0);
        }
        for session in ["1", "2", "1"] {
            assert_eq!(post_sample(&service, "/v1/traces", &name.replace('#', session)).status, 200);
        }
        let monday = ["act", "remember e1", "act"];
        let tuesday =
            ["act", "recall e2 e4", "act e5", "act e6", "outcome e7", "act e8", "act e9", "outcome e10", "act e11"];
        assert_eq!(events(&node), [&monday[..], &tuesday].concat(), "{name}");
        assert_eq!(node.json(&["halo", "report"], 0)["level"], 2);
        assert_eq!(node.json(&["list", "--status", "failed"], 0)["records"][0]["action"], "get_weather");
        node.run(&["halo", "prove", "-o", "proof.json"]).expect(0);
        assert!(
            node.run(&["verify", "proof.json", "--key", &node.key()])
                .expect(0)
                .stdout
                .contains("derived from telemetry")
        );
        node.run(&["verify"]).expect(0);
    }
}

#[test]
fn a_gateways_spans_give_actions_and_no_events() {
    let facts = ["/peer", "/model", "/status", "/labels/customer"];
    let served = |peers: [&str; 3], customers: [&str; 3]| {
        let statuses = ["ok", "ok", "failed"];
        Vec::from_iter((0..3).map(|n| format!("{} openai/big-1 {} {}", peers[n], statuses[n], customers[n])))
    };
    let (address, customers) = ("127.0.0.1:18101", ["acme", "globex", "acme"]);
    for (attribute, files, expected) in [
        (
            "off",
            &["litellm-v1-startup-no-llm-span.pb", "litellm-v1-default.pb"][..],
            served([address, address, "-"], customers),
        ),
        ("hidden_params.model_id", &["litellm-v1-default.pb"], served(["alpha", "alpha", "-"], customers)),
        ("off", &["litellm-v2-no-content.pb"], served([address; 3], customers)),
        ("off", &["litellm-v2-content-1.json", "litellm-v2-content-2.json"], served([address; 3], customers)),
        ("off", &["litellm-generic-api.json"], served(["alpha"; 3], customers)),
    ] {
        let node = configured(&[("telemetry_peer", attribute)]);
        files.iter().for_each(|file| drop(node.run(&["import", &sample(file)]).expect(0)));
        assert_eq!(actions(&node, &facts), expected, "{files:?}");
        assert_eq!(node.json(&["status"], 0)["records"], 3);
        assert!(!node.store_holds("6 times 7"));
    }
}

#[test]
fn litellms_array_is_taken_at_either_route_and_kept_only_on_the_operators_word() {
    let node = configured(&[("telemetry_payloads", "on")]);
    let service = node.service(&[]);
    let results = post_sample(&service, "/v1/records", "litellm-generic-api.json").json(200)["results"].clone();
    assert_eq!(post_sample(&service, "/v1/traces", "litellm-generic-api.json").json(200), json!({}));
    assert_eq!(actions(&node, &["/peer"]).len(), 3);
    assert!(node.run(&["show", results[0]["id"].as_str().unwrap()]).expect(0).stdout.contains("6 times 7"));
    post_sample(&service, "/v1/traces", "langgraph-openinference-session1.pb");
    assert!(node.store_holds("Remember that I live in Lisbon."));
}

#[test]
fn a_faulty_span_is_rejected_alone_and_a_failure_has_otlps_own_body() {
    let node = configured(&[]);
    let service = node.service(&[]);
    let chat = json!({"gen_ai.operation.name": "chat", "server.address": "api.example", "server.port": "443"});
    let spans = [span(1, chat.clone()), span(0, chat), span(2, json!({"http.route": "/"}))];
    let partial = service.post("/v1/traces", export(&spans)).json(200)["partialSuccess"].clone();
    assert_eq!(partial["rejectedSpans"], "1");
    assert!(partial["errorMessage"].as_str().unwrap().contains("span id"));
    assert_eq!(actions(&node, &["/peer", "/agent", "/labels/trace"]), [format!("api.example - {}", "ab".repeat(16))]);
    assert_eq!(node.json(&["status"], 0)["records"], 1);
    assert_eq!(service.post("/v1/traces", "{}").json(200), json!({}));
    assert!(service.post("/v1/traces", r#"{"resourceLogs": []}"#).json(400)["message"].is_string());
    assert_eq!(service.send("POST", "/v1/traces", &[("content-type", "text/plain")], "x").status, 415);
    let refused = service.send("POST", "/v1/traces", &[("content-type", "application/x-protobuf")], [0x0a, 0x7f]);
    assert_eq!((refused.status, refused.body[0]), (400, 0x12));
    assert_eq!(refused.headers["content-type"], "application/x-protobuf");

    node.write("spans.json", format!("\n{:#}", export(&spans)));
    assert_eq!(node.json(&["import", "spans.json"], 3)["telemetry"]["rejected"], 1);
    node.write(
        "cut.jsonl",
        format!("{}\n{{\"resourceSpans\": [", export(&[span(7, json!({"gen_ai.operation.name": "chat"}))])),
    );
    assert!(node.run(&["import", "cut.jsonl"]).error_line(2).contains("line 2"));
    assert_eq!(node.json(&["status"], 0)["records"], 1);
}

#[test]
fn links_hold_across_batches_and_only_new_results_are_used() {
    let node = configured(&[]);
    let service = node.service(&[]);
    // OpenLLMetry's earlier versions flatten the messages. This model gives every call the same id.
    let turn = |number, history: Value| {
        let mut attributes = json!({"llm.request.type": "chat", "gen_ai.completion.0.tool_calls.0.id": "call_0"});
        attributes.as_object_mut().unwrap().extend(history.as_object().unwrap().clone());
        span(number, attributes)
    };
    let tool = |number| {
        span(number, json!({"traceloop.span.kind": "tool", "gen_ai.tool.name": "t", "gen_ai.tool.call.id": "call_0"}))
    };
    let answered = json!({"gen_ai.prompt.9.role": "assistant", "gen_ai.prompt.10.tool_call_id": "call_0"});
    let moved_on = json!({"gen_ai.prompt.9.tool_call_id": "call_0", "gen_ai.prompt.10.role": "assistant"});
    for batch in [vec![tool(2), turn(1, json!({}))], vec![turn(3, answered)], vec![tool(4)], vec![turn(5, moved_on)]] {
        service.post("/v1/traces", export(&batch)).json(200);
    }
    assert_eq!(events(&node), ["act", "act e1", "outcome e2", "act e3", "act e4", "outcome e5", "act"]);
}

#[test]
fn a_span_that_arrives_late_is_not_linked_to_a_later_memory() {
    let node = configured(&[("remember_tools", "save:key"), ("recall_tools", "load:key")]);
    let service = node.service(&[]);
    for (seconds, tool) in [(10, "save"), (30, "save"), (20, "load"), (5, "load"), (40, "load")] {
        let call = json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool, "input.value": "city"});
        service.post("/v1/traces", export(&[span(seconds * 1_000_000_000, call)])).json(200);
    }
    assert_eq!(events(&node), ["remember", "remember", "recall e1", "recall", "recall e2"]);
}

#[test]
fn spans_of_other_shapes_are_read_and_no_secret_becomes_a_peer() {
    let node = configured(&[("telemetry_payloads", "on")]);
    let service = node.service(&[]);
    let chat = |number, address| {
        span(number, json!({"gen_ai.operation.name": "chat", "server.address": address, "server.port": "8000"}))
    };
    let named = json!({"gen_ai.operation.name": "chat", "gen_ai.agent.name": "helper", "gen_ai.request.model": "m".repeat(600)});
    let mut with_events = span(4, named);
    let event = |name, attributes| json!({"name": name, "attributes": span(1, attributes)["attributes"]});
    with_events["events"] = json!([
        event("gen_ai.user.message", json!({"content": "a prompt in an event"})),
        event("gen_ai.choice", json!({"message": "an answer in an event"})),
        event("gen_ai.evaluation.result", json!({"error.type": "timeout"})),
    ]);
    let spans = [
        chat(1, "user:pw@host.example/v1?key=abc"),
        chat(2, "host.example:8000"),
        chat(3, "::1"),
        with_events,
        span(5, json!({"ai.toolCall.name": "get_weather"})),
        span(6, json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "(merged tools)"})),
        span(7, json!({"traceloop.span.kind": "agent", "gen_ai.system": "openai", "gen_ai.request.model": "m"})),
    ];
    assert_eq!(service.post("/v1/traces", export(&spans)).json(200), json!({}));
    let expected = ["chat host.example:8000", "chat host.example:8000", "chat [::1]:8000", "chat -", "get_weather -"];
    assert_eq!(
        actions(&node, &["/action", "/peer", "/status", "/agent"]),
        expected.map(|call| format!("{call} ok helper"))
    );
    assert!(node.store_holds("a prompt in an event") && node.store_holds("an answer in an event"));
}

#[test]
fn a_tool_that_handled_its_own_error_has_failed() {
    let node = configured(&[]);
    let spans = [(1, "error"), (2, "success")].map(|(number, status)| {
        let message = json!({ "type": "tool", "data": { "content": "no", "status": status } }).to_string();
        span(number, json!({ "openinference.span.kind": "TOOL", "tool.name": "weather", "output.value": message }))
    });
    node.write("spans.json", export(&spans).to_string());
    node.says("import spans.json", 0);
    assert_eq!(actions(&node, &["/status"]), ["failed", "ok"]);
}
