//! `why`, the reasons for blocks and undos, and what `show` leads with.

use serde_json::{Value, json};

use crate::rule::at;
use crate::support::{Sandbox, steady};

fn run_at(node: &Sandbox, time: &str, arguments: &[&str]) -> String {
    node.run(&[&Vec::from_iter(at(time).split(' ')), arguments].concat()).expect(0).stdout
}

/// `a` is blocked by the rule at 10:05 and unblocked at 11:00. At 12:00 it is blocked by hand for half an hour.
fn eventful_day() -> Sandbox {
    let node = Sandbox::with_store("gateway");
    run_at(&node, "09:00:00", &["rule", "set", "--after", "2", "--of-last", "5"]);
    for (time, keep) in [("10:00:00", &["--keep"][..]), ("10:05:00", &[])] {
        let record =
            ["record", "--action", "chat", "--peer", "a", "--input-text", "6 x 7?\n\u{1b}[2J", "--output", "41"];
        let about = format!("a={}", run_at(&node, time, &[&record, keep].concat()).trim());
        run_at(&node, time, &["verdict", "record", "--about", &about, "--ruling", "fail"]);
    }
    run_at(&node, "11:00:00", &["unblock", "a", "--reason", "they rolled back"]);
    run_at(&node, "11:30:00", &["rule", "set", "--after", "7"]);
    run_at(&node, "12:00:00", &["block", "a", "--for", "30m", "--reason", "maintenance by Dana"]);
    node
}

#[test]
fn why_goes_from_each_block_to_its_rule_verdicts_and_payloads() {
    let node = eventful_day();
    let asked =
        [&["why", "A"][..], &["why", "a", "--at", "2030-01-01 10:30"], &["why", "a", "--at", "2030-01-01 10:02"]];
    insta::assert_snapshot!(steady(&asked.map(|question| run_at(&node, "13:00:00", question)).join("\n")));

    let why = node.json_at("13:00:00", "why a --at 2030-01-01T10:30Z", 0);
    let block = &why["blocks"][0];
    assert_eq!(
        (&why["blocked"], &block["rule"]["after"], &block["ended"]["how"]),
        (&json!(true), &json!(2), &json!("undone"))
    );
    assert_eq!((&block["verdicts"][0]["output"], block["verdicts"][1].get("output")), (&json!(41), None));
}

#[test]
fn a_day_stands_for_all_of_it_and_an_instant_for_itself() {
    let node = eventful_day();
    let makers = |time: &str| {
        let why = node.json(&["--now", "2030-02-01", "why", "a", "--at", time], 0);
        why["blocks"].as_array().unwrap().iter().map(|block| block["by"].clone()).collect::<Value>()
    };
    assert_eq!(makers("2030-01-01"), json!(["operator", "rule"]));
    assert_eq!(makers("2030-01-01 10:05"), json!(["rule"]));
    assert_eq!(makers("2030-01-01 12:29:59"), json!(["operator"]));
    for open in ["2029-12-31", "2030-01-02", "2030-01-01 00:00", "2030-01-01 11:00", "2030-01-01 12:30"] {
        assert_eq!(makers(open), json!([]), "{open}");
    }
}

#[test]
fn why_names_each_cause_of_being_open() {
    let node = Sandbox::with_store("gateway");
    node.judge_all("09:00:00", "a- b+ c-");
    let cause = |question: &str| node.json_at("12:00:00", question, 0)["why_not"]["cause"].clone();
    assert_eq!([cause("why a"), cause("why nobody")], ["rule_off", "never_seen"]);
    node.says(&format!("{} rule set --after 1 --never-block c", at("10:00:00")), 0);
    assert_eq!([cause("why a"), cause("why b"), cause("why c")], ["not_applied", "below_threshold", "exempt"]);
    node.says(&format!("{} pool set alone a", at("11:00:00")), 0);
    node.says(&format!("{} pool remove alone", at("11:30:00")), 0);
    let then = ["09:30", "10:30", "11:15", "11:45"].map(|time| cause(&format!("why a --at 2030-01-01T{time}Z")));
    assert_eq!(then, ["rule_off", "not_applied", "held_back", "not_applied"]);
}

#[test]
fn a_reason_is_private_and_can_be_erased_without_ending_the_block() {
    let node = eventful_day();
    let block = node.json_at("12:10:00", "blocks", 0)["blocks"]["a"].clone();
    let id = block["record"].as_str().unwrap();
    assert_eq!(block["reason"], "maintenance by Dana");
    assert!(
        !node.says("export", 0).contains("Dana") && !node.says(&format!("show {id} --opening"), 0).contains("Dana")
    );
    assert_eq!(node.choices(), ["block a", "unblock a", "block a"]);

    node.says(&format!("erase {id}"), 0);
    assert!(!node.store_holds("Dana"));
    assert!(node.says(&format!("show {id}"), 0).contains("\nerased "));
    let why = node.json_at("12:10:00", "why a", 0);
    assert_eq!((&why["blocked"], &why["blocks"][0]["reason"]), (&json!(true), &Value::Null));
    assert!(node.run(&["block", "b", "--reason", &"x".repeat(70_000)]).error_line(2).contains("a reason has at most"));
    node.says("verify", 0);
}

/// Returns a node on which a grader's verdict, since retracted, blocked `a`, and the ids of the action, the verdict
/// and the block.
fn blocked_by_a_broken_grader() -> (Sandbox, [String; 3]) {
    let node = Sandbox::with_store("gateway");
    run_at(&node, "09:00:00", &["rule", "set", "--after", "1", "--of-last", "3"]);
    let record = ["record", "--action", "chat", "--peer", "a", "--model", "small", "--label", "request=r1", "--keep"];
    let payloads = ["--input", r#"{"question": "6 x 7"}"#, "--output-text", "Let me see.\n42"];
    let action = run_at(&node, "10:00:00", &[&record[..], &payloads].concat()).trim().to_owned();
    let grading = ["--ruling", "fail", "--grader", "regex", "--note", "expected only digits"];
    let taken =
        run_at(&node, "10:01:00", &[&["--json", "verdict", "record", "--about", &action][..], &grading].concat());
    let taken: Value = serde_json::from_str(&taken).unwrap();
    let [verdict, block] = [&taken["id"], &taken["outcomes"][0]["record"]].map(|id| id.as_str().unwrap().to_owned());
    (node, [action, verdict, block])
}

#[test]
fn why_shows_notes_graders_and_retractions() {
    let (node, [_, verdict, _]) = blocked_by_a_broken_grader();
    run_at(&node, "11:00:00", &["verdict", "retract", &verdict, "--reason", "the pattern was too strict"]);
    insta::assert_snapshot!(steady(&run_at(&node, "12:00:00", &["why", "a"])));
    let cited = &node.json_at("12:00:00", "why a", 0)["blocks"][0]["verdicts"][0];
    assert_eq!([&cited["grader"], &cited["retraction"]["reason"]], ["regex", "the pattern was too strict"]);
    assert_eq!(node.json_at("12:00:00", "rule try --after 1", 0)["blocks"], json!([]));
    node.says("verify", 0);
}

#[test]
fn a_retracted_pass_gives_up_its_place_in_the_window() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 2 --of-last 2", 0);
    node.judge("a", "fail", &[]);
    node.judge("a", "pass", &["--grader", "lenient"]);
    node.judge("a", "fail", &[]);
    node.says("verdict retract --grader lenient --reason broken", 0);
    assert_eq!(node.outcomes("rule run", 0), ["blocked"]);
    node.says("verify", 0);
}

#[test]
fn show_leads_with_what_happened_and_ends_with_the_sealed_record() {
    let (node, ids) = blocked_by_a_broken_grader();
    let rule = node.json(&["list", "--type", "stop_routing_rule"], 0)["records"][0]["id"].clone();
    let pool = node.json_at("11:00:00", "pool set chat a b", 0)["id"].clone();
    let leads = ids.into_iter().chain([rule, pool].map(|id| id.as_str().unwrap().into())).map(|id| {
        let shown = run_at(&node, "12:00:00", &["show", &id]);
        let (lead, sealed) = shown.split_once("\n{\n").unwrap();
        assert!(sealed.contains(&format!("\"capsule_id\": \"{id}\"")) && sealed.contains("\"signature\""), "{sealed}");
        lead.to_owned()
    });
    insta::assert_snapshot!(steady(&Vec::from_iter(leads).join("\n----\n")));
}
