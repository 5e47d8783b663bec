//! Labels: which cases a specification demands, and which part of each.

use std::path::Path;

use hindlog_conformance::{Case, LoadError, Outcome, Part, Scope, Suite};
use serde_json::json;

const SUITE: Suite = Suite {
    name: "s",
    specification: "",
    run: |_, _| Ok(json!({"ok": false, "code": "theirs"})),
    scope: |_| Scope::Peers,
    outside_protocol: &[],
    upstream: |_| Ok(Vec::new()),
};
const CASES: &str = r#"{"suite": "s", "kind": "k", "cases": [
    {"name": "bad-a", "input": {}, "expect": {"ok": false, "code": "theirs"}},
    {"name": "bad-b", "input": {}, "expect": {"ok": false, "code": "theirs"}}]}"#;
const DEMANDING: &str = r#"
    sections = [["1", "One"]]
    cases.k = [
        { names = "bad-b", why = "A SHOULD." },
        { names = "bad-*", section = "1", compare = ["ok"], why = "A MUST." },
    ]"#;

fn load(labels: &str) -> Result<Vec<Case>, LoadError> {
    let files = [("k.json", CASES), ("labels.toml", labels)].map(|(name, text)| (Path::new(name), text.as_bytes()));
    Ok(SUITE.load_files(files)?.cases)
}

#[test]
fn the_first_label_decides_and_what_is_not_demanded_is_a_case_of_its_own() {
    let cases = load(DEMANDING).unwrap();
    let passes = |case| Outcome::of(case, |_, _| Ok(json!({"ok": false, "code": "mine"}))) == Outcome::Passed;
    let seen: Vec<_> =
        cases.iter().map(|case| (&*case.name, case.scope, case.section.as_deref(), passes(case))).collect();
    assert_eq!(
        seen,
        [
            ("bad-a", Scope::Draft, Some("1"), true),
            ("bad-a:whole", Scope::Peers, None, false),
            ("bad-b", Scope::Peers, None, false)
        ]
    );
    let wrong = Outcome::of(&cases[0], |_, _| Ok(json!({"ok": true})));
    assert_eq!(wrong, Outcome::Failed("output.ok: expected false, got true".into()));
}

#[test]
fn labels_as_windows_saves_them_are_read() {
    assert_eq!(load(&format!("\u{feff}{}", DEMANDING.replace('\n', "\r\n"))).unwrap().len(), 3);
}

#[test]
fn a_faulty_label_is_refused_with_its_cause() {
    for (right, wrong, cause) in [
        (r#"section = "1""#, r#"section = "2""#, r#"`sections` does not list "2""#),
        (r#"section = "1","#, "", "it has `compare`, but no `section`"),
        (r#"["ok"]"#, r#"["ok?.a"]"#, r#"line 5: "ok?.a" is not a path"#),
        ("compare", "compares", "line 5: unknown field `compares`"),
    ] {
        let error = load(&DEMANDING.replace(right, wrong)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_case_whose_parts_select_nothing_cannot_pass() {
    let cases = load(&DEMANDING.replace(r#"["ok"]"#, r#"["okay"]"#)).unwrap();
    assert!(matches!(Outcome::of(&cases[0], SUITE.run), Outcome::Failed(why) if why.contains("expects nothing")));
}

#[test]
#[should_panic(expected = "k/bda-b labels no case")]
fn a_misspelt_name_fails_the_suites_own_test() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("misspelt-label");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("k.json"), CASES).unwrap();
    std::fs::write(folder.join("labels.toml"), DEMANDING.replace("bad-b", "bda-b")).unwrap();
    SUITE.assert_passes(folder);
}

#[test]
fn each_form_of_path_selects_its_part() {
    let output = json!({"a": {"b": 1}, "words": ["x"], "list": [{"code": "x"}, {"code": "y"}]});
    for (path, selected) in [
        ("a.b", json!(1)),
        ("a.c", json!(null)),
        ("a?", json!(true)),
        ("c?", json!(false)),
        ("list[1].code", json!("y")),
        ("list[].code", json!(["x", "y"])),
        ("list[code=y]", json!(true)),
        ("list[code=z]", json!(false)),
        ("words[=x]", json!(true)),
        ("words[=y]", json!(false)),
        ("a[code=y]", json!(null)),
    ] {
        assert_eq!(path.parse::<Part>().unwrap().of(&output), selected, "{path}");
    }
}
