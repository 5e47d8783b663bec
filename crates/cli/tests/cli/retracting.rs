//! `verdict retract`.

use serde_json::{Value, json};

use crate::judging::outcomes;
use crate::support::Sandbox;

fn id(taken: &Value) -> &str {
    taken["verdict_capsule_id"].as_str().unwrap()
}

#[test]
fn a_retraction_names_the_block_that_rested_on_its_verdicts_and_leaves_it_in_force() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 2 --per-referee 2", 0);
    let verdicts = ["broken", "sound"].map(|grader| node.judge("a", "fail", &["--grader", grader]));
    let block = verdicts[1]["outcomes"][0]["record"].clone();

    let done = node.json(&["verdict", "retract", &id(&verdicts[0])[..8], "--reason", "a wrong key"], 0);
    let expected =
        json!({ "record": block, "peer": "a", "in_force": true, "cited": 2, "retracted": [id(&verdicts[0])] });
    assert_eq!(done["blocks"], json!([expected]));
    let private = node.json(&["show", done["records"][0]["id"].as_str().unwrap()], 0)["private"].take();
    assert_eq!(private["concealed"]["value"], json!({ "blocks": [block], "verdicts": [id(&verdicts[0])] }));
    assert_eq!(private["reason"]["value"], "a wrong key");
    assert!(!node.says("export", 0).contains("a wrong key"));
    node.says("route a", 1);

    assert_eq!(node.contradicted("a"), 1);
    assert_eq!(node.json(&["counts"], 0)["not_counted"][0]["reason"], "retracted");
    assert!(node.says("counts", 0).contains("it was retracted"));

    node.says("unblock a", 0);
    let said = node.says(&format!("verdict retract {} {} --reason x", id(&verdicts[0]), id(&verdicts[1])), 0);
    assert!(
        said.contains("Retracted 1 verdict") && said.contains("1 had been") && said.contains("has ended"),
        "{said}"
    );
    node.says("verify", 0);
}

#[test]
fn a_retracted_verdict_does_not_feed_the_rule_and_a_rerun_does_not_bring_it_back() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 2 --per-referee 2", 0);
    let record = node.record(&["--peer", "a"]);
    node.write("results.csv", format!("record,ruling,grader\n{record},fail,Nightly\n"));
    node.says("--now 2020-01-01 verdict record results.csv", 0);
    node.judge("a", "fail", &["--grader", "nightly"]);
    assert!(node.says("verdict retract --grader NIGHTLY --since 1d --reason x", 0).contains("Retracted 1 verdict"));
    assert!(node.says("verdict retract --grader nightly --reason x", 0).contains("Retracted 1 verdict"));

    assert!(node.says("verdict record results.csv", 0).contains("it was retracted"));
    assert!(outcomes(&node.judge("a", "fail", &[])).is_empty());
    node.sh("$0 verify && $0 reindex");
    assert!(node.outcomes("rule run", 0).is_empty());
    assert_eq!(node.outcomes("verdict record results.csv --grader nightly-2", 0), ["blocked"]);
    assert_eq!(node.contradicted("a"), 2);
    node.says("verify", 0);
}

#[test]
fn only_our_own_verdicts_can_be_retracted_and_one_bad_id_stops_all() {
    let (node, [r1, _]) = Sandbox::with_referees();
    let ours = node.judge("a", "fail", &[]);
    let theirs = node.receive(&r1.issue(&node.ask_about("r1", "a"), "contradicted"));
    let action = ours["judged"][0]["record"].as_str().unwrap();
    for (store, arguments, code, cause) in [
        (&node, &[id(&ours), id(&theirs), "--reason", "x"][..], 1, "peer remove"),
        (&r1, &[id(&theirs), "--reason", "x"], 1, "issued for someone else"),
        (&node, &[id(&ours), action, "--reason", "x"], 2, "not the record of a verdict"),
        (&node, &[id(&ours), "--grader", "nobody", "--reason", "x"], 2, "has the grader \"nobody\""),
        (&node, &[id(&ours), "--reason", " "], 2, "cannot be blank"),
    ] {
        let error = store.run(&[&["verdict", "retract"], arguments].concat()).error_line(code);
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(node.contradicted("a"), 2);
}

#[test]
fn a_retracted_verdict_gives_up_its_place_among_the_last_verdicts() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 2 --of-last 2", 0);
    let contradiction = node.judge("a", "fail", &[]);
    node.says(&format!("verdict retract {} --reason x", id(&contradiction)), 0);
    assert!(outcomes(&node.judge("a", "fail", &[])).is_empty());
    let corroboration = node.judge("a", "pass", &[]);
    node.says(&format!("verdict retract {} --reason x", id(&corroboration)), 0);
    assert_eq!(outcomes(&node.judge("a", "fail", &[])), ["blocked"]);
    node.says("verify", 0);
}
