//! `conformance run`, `list`, `show` and `serve`.

use serde_json::{Value, json};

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
    let run = ["conformance", "run", "evidence-layer", "--case", "header-validate/type-u*", "--against", &skipping];
    assert_eq!(sandbox.json(&run, 3)["passed"], 0);
    let matrix = sandbox.run(&[&run[..], &["--against", &wrong, "--junit", "report.xml"]].concat());
    insta::assert_snapshot!(matrix.expect(1).stdout);
    assert_eq!(sandbox.read("report.xml").matches("<failure").count(), 4);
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

#[test]
fn a_case_names_a_section_exactly_if_a_draft_demands_it() {
    let sandbox = Sandbox::new();
    let listed = sandbox.json(&["conformance", "list"], 0);
    let cases = listed["cases"].as_array().unwrap();
    assert!(cases.iter().all(|case| (case["scope"] == "draft") == case["section"].is_string()));
    let demanded = sandbox.json(&["conformance", "run", "--scope", "draft"], 0);
    assert_eq!(demanded["passed"], cases.iter().filter(|case| case["scope"] == "draft").count());
    sandbox.run(&["conformance", "list", "halo", "--scope", "draft"]).error_line(2);
}

#[test]
fn an_implementation_with_its_own_codes_and_further_findings_conforms() {
    let sandbox = Sandbox::new();
    // It reports something of its own on every capsule, as one that follows the SHOULD of §5.2.3 does on some.
    let edit = r#"s/"code":"\(confirmed\|effect\|unknown\|concurrent\)_/"code":"my_/g
        s/"findings":\[\]/"findings":[{"check":null,"severity":"info","code":"epoch_drift"}]/g"#;
    sandbox.write("edit.sed", edit);
    let hindlog = env!("CARGO_BIN_EXE_hindlog");
    sandbox.write("other.sh", format!("'{hindlog}' conformance serve | sed -u -f edit.sed"));
    let run = ["conformance", "run", "capsule", "--against", "sh other.sh", "--timeout", "120", "--scope"];
    sandbox.json(&[&run[..], &["draft"]].concat(), 0);
    sandbox.json(&[&run[..], &["peers"]].concat(), 1);
}

#[test]
fn a_case_is_shown_whole_and_a_failure_keeps_what_was_asked_and_answered() {
    let sandbox = Sandbox::new();
    let name = "capsule/verify/failed-unattested";
    insta::assert_snapshot!(sandbox.run(&["conformance", "show", name]).expect(0).stdout);
    let shown = &sandbox.json(&["conformance", "show", name], 0)["cases"][0];
    sandbox.write("lax.sh", r#"while read -r line; do echo '{"output":{"ok":true,"mine":1}}'; done"#);
    let run = sandbox.json(&["conformance", "run", "--case", name, "--against", "sh lax.sh"], 1);
    let failure = &run["runs"][0]["cases"][0];
    assert_eq!(failure["section"], "5.3");
    assert_eq!((&failure["input"], &failure["expect"]), (&shown["input"], &shown["expect"]));
    assert_eq!(failure["output"], json!({"ok": true, "mine": 1}));
    sandbox.run(&["conformance", "show", "no-such-case"]).error_line(2);
}

#[test]
fn ones_own_case_is_demanded_if_it_names_a_section_and_refused_if_it_expects_nothing() {
    let sandbox = Sandbox::new();
    let write = |case: Value| {
        sandbox.write("a.json", json!({"suite": "capsule", "kind": "canonical-json", "cases": [case]}).to_string());
    };
    write(json!({"name": "mine", "section": "2", "input": {"json": "[]"}, "expect": {"canonical_hex": "5b5d"}}));
    let listed = sandbox.json(&["conformance", "list", "--vectors", "a.json", "--scope", "draft"], 0);
    assert_eq!(listed["sections"][0]["cases"], json!(["canonical-json/mine"]));
    for expect in [json!({}), json!(null), json!({"signing_input": "aid"}), json!({"properties": {}})] {
        write(json!({"name": "idle", "input": {"json": "[]"}, "expect": expect}));
        let refusal = sandbox.run(&["conformance", "run", "--vectors", "a.json"]);
        assert!(refusal.error_line(2).contains("\"idle\": it expects nothing"));
    }
}

#[test]
fn a_real_store_gives_the_counts_and_follows_the_rule() {
    let run = Sandbox::new().json(&["conformance", "run", "--on-store"], 3);
    let cases = run["runs"][0]["cases"].as_array().unwrap();
    let skipped: Vec<_> = cases.iter().filter(|case| case["outcome"] != "passed").map(|case| &case["name"]).collect();
    assert_eq!(
        skipped,
        [
            "quirk_unknown_ruling_uses_up_the_pair",
            "unreadable_times_count_but_never_fire",
            "cited_verdicts_do_not_use_the_cap"
        ]
    );
}
