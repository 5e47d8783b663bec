//! `hook`, fed what Claude Code, Cursor and Gemini CLI send.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{Sandbox, input_text};

const SECRET: &str = "sk-live-0123456789";

fn event(name: &str, call: &str, rest: &str) -> String {
    let input = json!({ "command": format!("curl -H 'Key: {SECRET}'"), "timeout": 1.5 });
    format!(
        r#"{{"session_id":"abc-123","cwd":"/home/{SECRET}","permission_mode":"default","hook_event_name":"{name}",
            "tool_name":"Bash","tool_input":{input},"tool_use_id":"{call}"{rest}}}"#
    )
}

#[test]
fn calls_become_acts_and_outcomes_with_no_other_link_and_no_secret() {
    let sandbox = Sandbox::with_store("node");
    let returned = event("PostToolUse", "t1", &format!(r#","tool_response":{{"stdout":"{SECRET} \ud83d"}}"#));
    for input in [
        event("PreToolUse", "t1", ""),
        event("PreToolUse", "t2", ""),
        event("PreToolUse", "never-ends", ""),
        event("PostToolUseFailure", "t2", &format!(r#","error":"bad key {SECRET}","is_interrupt":false"#)),
        returned.clone(),
        returned,
        event("PermissionDenied", "start-missed", r#","reason":"policy""#),
        format!(r#"{{"session_id":"abc-123","hook_event_name":"UserPromptSubmit","prompt":"{SECRET}"}}"#),
    ] {
        let ran = sandbox.pipe(&["--json", "hook"], input).expect(0);
        assert_eq!((&*ran.stdout, &*ran.stderr), ("", ""));
    }
    let events = sandbox.json(&["halo", "list", "claude-code", "--session", "abc-123"], 0)["events"].take();
    let brief = |e: &serde_json::Value| json!([e["summary"], e["trigger"], e["about"], e["uses"]]);
    let attempt = json!(["Bash was attempted", "request", null, []]);
    let outcome = |summary, about| json!([summary, null, about, []]);
    let (failed, returned) = (outcome("Bash failed", "e2"), outcome("Bash returned", "e1"));
    assert_eq!(
        events.as_array().unwrap().iter().map(brief).collect::<serde_json::Value>(),
        json!([attempt, attempt, attempt, failed, returned, attempt, outcome("Bash was denied", "e6")])
    );
    assert!(sandbox.store_holds("Bash returned") && !sandbox.store_holds(SECRET));
    let export = sandbox.run(&["export"]).expect(0).stdout;
    assert!(export.contains("agent_output_digest") && !export.contains(SECRET));
    sandbox.run(&["verify"]).expect(0);
}

#[test]
fn nothing_makes_it_exit_2_or_repeat_its_input() {
    let (sandbox, start) = (Sandbox::with_store("node"), event("PreToolUse", "t1", ""));
    for (arguments, input) in [
        (&["hook"][..], String::new()),
        (&["hook"], start.replace("}", "")),
        (&["hook"], format!("\"{SECRET}\"")),
        (&["hook"], event("DuringToolUse", "t1", "")),
        (&["hook"], start.replace("tool_name", "other")),
        (&["hook", "--store", "missing"], start.clone()),
        (&["hook", "--misspelled"], start.clone()),
        (&["--now", "never", "hook"], start.clone()),
    ] {
        let ran = sandbox.pipe(arguments, input).expect(1);
        assert!(ran.stdout.is_empty() && !ran.stderr.is_empty() && !ran.stderr.contains(SECRET), "{ran:?}");
    }
    assert_eq!(sandbox.json(&["status"], 0)["records"], 0);
}

/// Each event's summary, and for an outcome the act that it is about.
fn trace(sandbox: &Sandbox, agent: &str) -> Vec<String> {
    let events = sandbox.json(&["halo", "list", agent, "--all"], 0)["events"].take();
    let brief = |event: &serde_json::Value| {
        let parts = ["summary", "about"].into_iter().filter_map(|name| event[name].as_str());
        parts.collect::<Vec<_>>().join(" ")
    };
    events.as_array().unwrap().iter().map(brief).collect()
}

/// Runs `hook` once for each event, given as its name and its members besides the `shared` ones.
fn feed(sandbox: &Sandbox, shared: &str, events: &[(&str, &str)]) {
    for (name, members) in events {
        let ran = sandbox.pipe(&["hook"], format!(r#"{{"hook_event_name":"{name}",{shared},{members}}}"#)).expect(0);
        assert_eq!(ran.stdout, "");
    }
}

#[test]
fn each_hosts_event_is_sealed_whatever_its_spelling() {
    let deep = format!(r#","tool_response":{}{}"#, "[".repeat(500), "]".repeat(500));
    let returned = &["Bash was attempted", "Bash returned e1"][..];
    for (input, agent, expected) in [
        (input_text("hook-cursor.json"), "cursor", &["Shell was attempted"][..]),
        (input_text("hook-gemini.json"), "gemini-cli", &["run_shell_command was attempted"]),
        (input_text("hook-nan.json"), "claude-code", returned),
        (format!("\u{feff}{}", event("PostToolUse", "t1", ",\"error\":1,\"error\":\"a\tb\"")), "claude-code", returned),
        (event("PostToolUse", "t1", &deep), "claude-code", returned),
    ] {
        let sandbox = Sandbox::with_store("node");
        sandbox.pipe(&["hook"], input).expect(0);
        assert_eq!(trace(&sandbox, agent), expected);
    }
}

#[test]
fn it_seals_and_exits_while_standard_input_is_open() {
    let sandbox = Sandbox::with_store("node");
    let mut hook = sandbox.command(&["hook"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut pipe = hook.stdin.take().unwrap();
    pipe.write_all(input_text("hook-open-stdin.json").trim().as_bytes()).unwrap();
    assert!(hook.wait().unwrap().success());
    assert_eq!(trace(&sandbox, "claude-code"), ["Bash was attempted"]);
}

#[test]
fn a_reused_call_id_is_a_new_call_and_a_retry_of_either_call_is_not() {
    let sandbox = Sandbox::with_store("node");
    let events = input_text("hook-reused-id.jsonl");
    let notes: Vec<_> = events.lines().map(|line| sandbox.pipe(&["hook"], line).expect(0).stderr).collect();
    assert_eq!(Vec::from_iter(notes.iter().map(|note| note.contains("was reused"))), [false, false, true, true]);
    let expected = ["Bash was attempted", "Bash returned e1", "Bash was attempted", "Bash returned e3"];
    assert_eq!(trace(&sandbox, "claude-code"), expected);
    sandbox.sh("$0 checkpoint && $0 verify && $0 reindex");
    sandbox.pipe(&["hook"], &*events).expect(0);
    assert_eq!(trace(&sandbox, "claude-code"), expected);

    let all_at_once = Sandbox::with_store("node");
    all_at_once.pipe(&["hook"], events).expect(0);
    assert_eq!(trace(&all_at_once, "claude-code"), expected);
}

#[test]
fn an_end_finds_its_start_after_the_input_was_rewritten() {
    let sandbox = Sandbox::with_store("node");
    let rewritten = ("postToolUse", r#""tool_input":"ls -a","tool_output":"{}""#);
    let denied = ("postToolUseFailure", r#""tool_input":"rm","failure_type":"permission_denied""#);
    let shared = r#""conversation_id":"c","tool_name":"Shell","tool_use_id":0"#;
    feed(&sandbox, shared, &[("preToolUse", r#""tool_input":"ls""#), rewritten, rewritten, denied]);
    let shell = [("beforeShellExecution", r#""cwd":"/""#), ("afterShellExecution", r#""output":"""#)];
    feed(&sandbox, r#""conversation_id":"c","command":"make""#, &shell);
    let start = "Shell was attempted";
    assert_eq!(
        trace(&sandbox, "cursor"),
        [start, "Shell returned e1", start, "Shell was denied e3", start, "Shell returned e5"]
    );
}

#[test]
fn without_call_ids_equal_calls_stay_apart_and_ends_are_matched_by_input() {
    let sandbox = Sandbox::with_store("node");
    let [before_a, before_b] = [r#""tool_input":"a""#, r#""tool_input":"b""#].map(|input| ("BeforeTool", input));
    let after_a = ("AfterTool", r#""tool_input":"a","tool_response":{"llmContent":"x"}"#);
    let failed_b = ("AfterTool", r#""tool_input":"b","tool_response":{"error":{"message":"no"}}"#);
    let events = [before_a, before_a, before_b, after_a, after_a, failed_b, after_a];
    feed(&sandbox, r#""session_id":"g","tool_name":"ls""#, &events);
    let start = "ls was attempted";
    assert_eq!(
        trace(&sandbox, "gemini-cli"),
        [start, start, start, "ls returned e2", "ls returned e1", "ls failed e3", start, "ls returned e7"]
    );
}

#[test]
fn subagents_get_their_own_sessions_and_only_our_own_tools_are_left_out() {
    let sandbox = Sandbox::with_store("node");
    let members = [
        r#""tool_name":"Bash""#,
        r#""tool_name":"Bash","agent_id":"a1""#,
        r#""tool_name":"Bash","agent_id":"a2""#,
        r#""tool_name":"mcp__diary__halo_act""#,
        r#""tool_name":"mcp_hindlog_history_route""#,
        r#""tool_name":"MCP:history_counts""#,
        r#""tool_name":"mcp__browser__history_record""#,
        r#""tool_name":"history_record","mcp_context":{"server_name":"browser"}"#,
        r#""tool_name":"mcp__game__play_halo_act""#,
    ];
    feed(&sandbox, r#""session_id":"s","tool_use_id":"0""#, &members.map(|members| ("PreToolUse", members)));
    let events = sandbox.json(&["halo", "list"], 0)["events"].take();
    let sessions: Vec<_> = events.as_array().unwrap().iter().map(|event| event["session"].as_str().unwrap()).collect();
    assert_eq!(sessions, ["s", "s/a1", "s/a2", "s", "s", "s"]);
}

#[test]
fn a_call_that_runs_again_with_its_id_and_another_result_has_an_act_of_its_own() {
    let sandbox = Sandbox::with_store("node");
    let end = |result: &str| event("PostToolUse", "Bash:0", &format!(r#","tool_response":"{result}""#));
    let start = event("PreToolUse", "Bash:0", "");
    let unknown = event("PermissionRequest", "Bash:0", "");
    let calls = [unknown, start.clone(), end("red"), start, end("green"), end("green")].concat();
    assert!(sandbox.pipe(&["hook"], calls).expect(1).stderr.contains("PermissionRequest"));
    let events = sandbox.json(&["halo", "list"], 0)["events"].take();
    let about = Vec::from_iter(events.as_array().unwrap().iter().map(|event| event["about"].as_str()));
    assert_eq!(about, [None, Some("e1"), None, Some("e3")]);
}
