//! `hook`, fed what Claude Code sends.

use serde_json::json;

use crate::support::Sandbox;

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
        (&["hook"], event("PostToolUseFailure", "t1", &format!(r#","is_interrupt":"{SECRET}""#))),
        (&["hook"], start.replace("tool_use_id", "other")),
        (&["hook", "--store", "missing"], start.clone()),
        (&["hook", "--misspelled"], start.clone()),
        (&["--now", "never", "hook"], start.clone()),
    ] {
        let ran = sandbox.pipe(arguments, input).expect(1);
        assert!(ran.stdout.is_empty() && !ran.stderr.is_empty() && !ran.stderr.contains(SECRET), "{ran:?}");
    }
    assert_eq!(sandbox.json(&["status"], 0)["records"], 0);
}
