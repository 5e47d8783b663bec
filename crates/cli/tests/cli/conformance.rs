//! `conformance run` and `conformance serve`.

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn every_built_in_case_passes_directly_and_over_the_protocol() {
    let sandbox = Sandbox::new();
    let direct = sandbox.json(&["conformance", "run"], 0);
    let serve = format!("'{}' conformance serve", env!("CARGO_BIN_EXE_hindlog"));
    let served = sandbox.json(&["conformance", "run", "--against", &serve, "--timeout", "120"], 0);
    assert_eq!(direct["runs"][0]["kinds"], served["runs"][0]["kinds"]);
}

#[test]
fn a_matrix_shows_failures_and_skips_and_neither_is_a_pass() {
    let sandbox = Sandbox::new();
    let answering = |reply: &str| {
        sandbox.write(&format!("{}.sh", reply.len()), format!("while read -r line; do echo '{reply}'; done"));
        format!("sh {}.sh", reply.len())
    };
    let (wrong, skipping) =
        (answering(r#"{"output":{"valid":true}}"#), answering(r#"{"skip":"not written yet, sorry"}"#));
    let run = ["conformance", "run", "evidence-layer", "--case", "header-validate/seq-*", "--against", &skipping];
    assert_eq!(sandbox.json(&run, 3)["passed"], 0);
    let matrix = sandbox.run(&[&run[..], &["--against", &wrong, "--junit", "report.xml"]].concat());
    insta::assert_snapshot!(matrix.expect(1).stdout);
    assert_eq!(sandbox.read("report.xml").matches("<failure").count(), 3);
}

#[test]
fn vectors_come_from_a_folder_and_an_empty_run_is_an_error() {
    let sandbox = Sandbox::new();
    let case = json!({"name": "mine", "input": {"json": "[ ]"}, "expect": {"canonical_hex": "5b5d"}});
    sandbox
        .write("v/capsule/a.json", json!({"suite": "capsule", "kind": "canonical-json", "cases": [case]}).to_string());
    assert_eq!(sandbox.json(&["conformance", "run", "--vectors", "v"], 0)["passed"], 1);
    sandbox.write("marked.json", format!("\u{feff}{}\r\n", sandbox.read("v/capsule/a.json")));
    assert_eq!(sandbox.json(&["conformance", "run", "--vectors", "marked.json"], 0)["passed"], 1);
    sandbox.run(&["conformance", "run", "evidence-layer", "--vectors", "v"]).error_line(2);
    sandbox.run(&["conformance", "run", "--case", "no-such-case"]).error_line(2);
}
