//! Comparison, the protocol's two ends, and the reports.

use std::time::Duration;

use hindlog_conformance::{
    Case, CaseError, CaseResult, External, Outcome, Run, Scope, Suite, difference, junit, serve,
};
use serde_json::json;

#[test]
fn only_the_top_level_and_properties_may_have_further_members() {
    let expect = json!({"a": {"b": 1, "n": null}, "properties": {"p": 1}, "signing_input": "aid"});
    let differs = |output| difference(&expect, &output).map(|d| d.to_string());
    assert_eq!(differs(json!({"a": {"b": 1}, "properties": {"p": 1, "q": 2}, "more": 1})), None);
    assert_eq!(differs(json!({"a": {"b": 1, "c": 2}})).unwrap(), "output.a.c: expected null, got 2");
    assert_eq!(differs(json!({"a": {"b": true}})).unwrap(), "output.a.b: expected 1, got true");
}

#[test]
fn a_long_text_is_shown_where_it_parts() {
    let text = |middle: &str| json!({"t": format!("{}{middle}{}", "a".repeat(500), "z".repeat(500))});
    let shown = difference(&text("X"), &text("Y")).unwrap().to_string();
    assert!(shown.contains("aXz") && shown.contains("aYz") && shown.len() < 320, "{shown}");
}

#[test]
fn a_bad_line_is_answered_so_that_later_ones_stay_in_step() {
    let echo = Suite {
        name: "echo",
        specification: "",
        run: |_, input| Ok(input.clone()),
        scope: |_| Scope::Draft,
        outside_protocol: &[],
        upstream: |_| Ok(Vec::new()),
    };
    let questions = "junk\n\n{\"suite\":\"other\"}\n{\"suite\":\"echo\",\"kind\":\"k\",\"input\":{\"a\":1}}";
    let mut answers = Vec::new();
    serve(&[echo], questions.as_bytes(), &mut answers).unwrap();
    insta::assert_snapshot!(String::from_utf8(answers).unwrap(), @r#"
    {"error":"expected value at line 1 column 1"}
    {"skip":"the suite \"other\" is not implemented"}
    {"output":{"a":1}}
    "#);
}

#[test]
fn an_implementation_that_hangs_dies_or_babbles_fails_only_that_case() {
    let script = r#"while read -r line; do case "$line" in
        *hang*) sleep 600;; *die*) echo out of memory >&2; exit 1;; *babble*) echo hello;;
        *mute*) echo '{"skip":""}';; *) echo '{"output":{"ok":true}}';; esac; done"#;
    let command = shlex::try_join(["sh", "-c", script]).unwrap();
    let mut external = External::start(&command, Duration::from_secs(2)).unwrap();
    for (kind, fault) in [
        ("hang", "no reply within 2s"),
        ("die", "it ended without a reply"),
        ("babble", "not a reply: \"hello\""),
        ("mute", "it skipped the case without a reason"),
    ] {
        let answer = external.answer("s", kind, &json!({}));
        assert!(matches!(&answer, Err(CaseError::Failed(why)) if why.starts_with(fault)), "{answer:?}");
        assert_eq!(external.answer("s", "fine", &json!({})), Ok(json!({"ok": true})));
    }
}

#[test]
fn reports_keep_policy_apart_and_escape_names() {
    let result = |name: &str, scope, outcome| {
        CaseResult::new("s", &Case::new("k", name, json!({}), json!({})).with_scope(scope), outcome)
    };
    let run = Run::new(
        "impl",
        vec![
            result("ours", Scope::Policy, Outcome::Failed("<differs>".into())),
            result("a&b", Scope::Draft, Outcome::Passed),
            result("later", Scope::Draft, Outcome::Skipped("a later revision".into())),
        ],
    );
    assert_eq!(json!(run.scopes)["draft"], json!({"passed": 1, "failed": 0, "skipped": 1}));
    insta::assert_snapshot!(junit(&[run]).unwrap());
}
