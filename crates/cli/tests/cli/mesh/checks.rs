//! What is verified behind a node's counts, and what is said to be unchecked.

use serde_json::{Value, json};

use super::plugin::{ASKS, HALVES, LAYOUTS, Layout, OWN, Plugin, RECEIVED, id, public_key};
use super::{COUNT, busy_node, count_with, four, status};

const PEERS: [&str; 2] = ["peer-a", "peer-b"];

fn first_line<'a>(node: &'a mut Plugin, file: &str) -> &'a mut Value {
    &mut node.files.get_mut(file).unwrap()[0]
}

/// Holds a contradiction of `peer-a` whose halves `served` by these peers, and whose record states `recorded`.
fn held(served: [&str; 2], recorded: &str) -> Plugin {
    let mut node = Plugin::default();
    let halves = served.map(|peer| node.half(peer));
    node.ask("r1", &halves);
    let verdict = node.verdict("r1", PEERS, &halves, recorded);
    node.hold_as(&verdict, &json!("contradicted:peer-a"));
    node
}

#[test]
fn a_damaged_verdict_stays_in_its_count_and_is_reported() {
    let sound = || held(PEERS, "contradicted:peer-a");
    let damaged = |damage: fn(&mut Plugin)| {
        let mut node = sound();
        damage(&mut node);
        node
    };
    let cases = [
        (damaged(|node| first_line(node, RECEIVED)["verdict_capsule"]["operator"] = "x".into()), "verdict is damaged"),
        (
            damaged(|node| first_line(node, RECEIVED)["verdict_capsule"]["key_id"] = public_key("r2").into()),
            "verdict is damaged",
        ),
        (damaged(|node| *first_line(node, RECEIVED) = "noise".into()), "not in the node's files"),
        (damaged(|node| drop(node.files.remove(RECEIVED))), "not in the node's files"),
        (damaged(|node| node.log[0]["operator"] = "x".into()), "record of it is damaged"),
        (damaged(|node| first_line(node, HALVES)["operator"] = "x".into()), "the half"),
        (held(PEERS, "corroborated"), "not what the node's record says"),
        (held(["peer-c", "peer-b"], "contradicted:peer-a"), "served by \"peer-c\", not by \"peer-a\""),
        (held([OWN, "peer-b"], "contradicted:peer-a"), "served by \"own-node\", not by \"peer-a\""),
    ];
    assert_eq!(sound().saved(Layout::Flat).json(&COUNT, 0)["verdicts"][0]["fault"], Value::Null);
    for (node, cause) in cases {
        for layout in LAYOUTS {
            let sandbox = node.saved(layout);
            let counts = sandbox.json(&COUNT, 1);
            assert_eq!(four(&counts["peers"]["peer-a"]), [0, 1, 0, 0], "{cause}");
            assert_eq!(four(&counts["unverified"]["peer-a"]), [0, 1, 0, 0], "{cause}");
            assert!(counts["verdicts"][0]["fault"].as_str().unwrap().contains(cause), "{cause}: {counts}");

            let verdict = counts["verdicts"][0]["verdict_capsule_id"].as_str().unwrap();
            let text = sandbox.run(&COUNT).expect(1).stdout;
            assert!(text.contains("of which UNVERIFIED") && text.contains(verdict) && text.contains(cause), "{text}");
            assert_eq!(status(&sandbox.json(&["verify", "node"], 1), "verdicts"), "failed");
            sandbox.run(&["page", "--mesh", "node", "-o", "page.html"]).expect(1);
            let page = sandbox.read("page.html");
            assert!(page.contains(verdict) && page.contains(">Unverified</span>"));
        }
    }
}

#[test]
fn referees_keys_are_taken_in_each_form_and_their_absence_is_said() {
    let sandbox = busy_node().saved(Layout::Flat);
    let referees =
        |flags: &[&str], code| status(&count_with(&sandbox, flags, code)["verification"], "referees").to_owned();
    let given = |node: &str, owner| format!("--referee={node}={}", public_key(owner));
    let all = json!({ "r1": public_key("r1"), "r2": public_key("r2").to_uppercase() });
    sandbox.write("keys.json", format!("\u{feff}{all:#}\r\n"));

    assert_eq!(referees(&[], 0), "not_checked");
    assert_eq!(referees(&[&given("r1", "r1")], 0), "incomplete");
    assert_eq!(referees(&[&given("r1", "a later key"), &given("r1", "r1"), &given("r2", "r2")], 0), "passed");
    assert_eq!(referees(&["--referee", "keys.json"], 0), "passed");
    assert_eq!(referees(&["--referee", &all.to_string()], 0), "passed");
    sandbox.run(&["verify", "node", "--key", &public_key(OWN), &given("r1", "r1")]).expect(3);

    for (flag, cause, unverified) in [
        (given("r1", "r2"), "not signed with a key", [0, 1, 0, 0]),
        (given("peer-a", "r1"), "a peer that it judges", [0, 2, 1, 0]),
    ] {
        let counts = count_with(&sandbox, &[&flag], 1);
        assert!(counts["verdicts"][0]["fault"].as_str().unwrap().contains(cause), "{counts}");
        assert_eq!(four(&counts["unverified"]["peer-a"]), unverified);
    }
    assert_eq!(status(&count_with(&sandbox, &["--key", &public_key("r1")], 1)["verification"], "signer"), "failed");
    assert!(sandbox.run(&["counts", "--mesh", "node", "--referee", "r1"]).error_line(2).contains("NODE=KEY"));
    assert!(sandbox.run(&["counts", &given("r1", "r1")]).error_line(2).contains("--mesh"));
    assert!(sandbox.run(&["verify", "keys.json", &given("r1", "r1")]).error_line(2).contains("apply only"));
}

#[test]
fn a_node_cannot_claim_to_have_issued_anothers_verdict() {
    let mut node = Plugin::default();
    let halves = PEERS.map(|peer| node.half(peer));
    let verdict = node.verdict("r1", PEERS, &halves, "corroborated");
    let mut facts = json!({ "verdict": "corroborated", "verdict_capsule_id": id(&verdict), "referee_node_id": "r1" });
    facts["halves"] = json!([id(&halves[0]), id(&halves[1])]);
    facts["half_node_ids"] = json!(PEERS);
    node.append("adjudication_issued", &facts);
    node.push(RECEIVED, json!({ "verdict_capsule_id": id(&verdict), "verdict_capsule": verdict }));
    let counts = node.saved(Layout::Flat).json(&COUNT, 1);
    assert!(counts["verdicts"][0]["fault"].as_str().unwrap().contains("another key signed it"));
}

#[test]
fn asks_are_checked_against_their_checkpoint() {
    let asks =
        |node: &Plugin, code| status(&node.saved(Layout::Flat).json(&COUNT, code)["verification"], "asks").to_owned();
    let mut node = busy_node();
    assert_eq!(asks(&node, 0), "passed");
    node.judge("r1", PEERS, "corroborated");
    assert_eq!(asks(&node, 0), "not_checked");
    node.files.get_mut(ASKS).unwrap().remove(0);
    assert_eq!(asks(&node, 1), "failed");
    node.files.remove(ASKS);
    assert_eq!(asks(&node, 1), "failed");
    node.files.remove("file-checkpoints.jsonl");
    assert_eq!(asks(&node, 0), "not_checked");
}

#[test]
fn a_log_that_lost_lines_fails_unless_it_is_an_excerpt_without_checkpoints() {
    for layout in LAYOUTS {
        let mut truncated = busy_node();
        truncated.log.truncate(4);
        assert_eq!(status(&truncated.saved(layout).json(&COUNT, 1)["verification"], "checkpoints"), "failed");

        let mut node = Plugin::default();
        for _ in 0..3 {
            node.judge("r1", PEERS, "corroborated");
        }
        let mut excerpt = node.clone();
        excerpt.log.remove(0);
        let sandbox = excerpt.saved(layout);
        let counts = sandbox.json(&COUNT, 0);
        assert_eq!(
            (four(&counts["peers"]["peer-a"])[0], status(&counts["verification"], "records")),
            (2, "incomplete")
        );
        sandbox.run(&["verify", "node"]).expect(1);

        node.log.remove(1);
        assert_eq!(status(&node.saved(layout).json(&COUNT, 1)["verification"], "records"), "failed");
    }
}

#[test]
fn what_the_plugin_skips_is_skipped_and_named() {
    let mut node = Plugin::default();
    node.push(ASKS, json!({ "referee": "r1" }));
    node.append("adjudication_received", &json!({ "verdict": "corroborated" }));
    node.judge("r1", PEERS, "corroborated");
    node.files.remove(HALVES);
    let counts = node.saved(Layout::Flat).json(&COUNT, 0);
    let report = &counts["verification"];
    let codes: Vec<_> = report["findings"].as_array().unwrap().iter().map(|finding| &finding["code"]).collect();
    assert_eq!(codes, ["line_skipped", "verdict_record_malformed"]);
    assert_eq!((four(&counts["peers"]["peer-a"])[0], status(report, "halves")), (1, "not_checked"));
}
