//! A Mesh-LLM node's data folder.

mod checks;
mod files;
mod halves;
mod plugin;

use serde_json::{Value, json};

use self::plugin::{LAYOUTS, Layout, OWN, Plugin, id, public_key};
use crate::support::{Sandbox, steady};

const COUNT: [&str; 3] = ["counts", "--mesh", "node"];

/// A node that holds one verdict of each kind that the plugin's gates tell apart.
fn busy_node() -> Plugin {
    let mut node = Plugin::default();
    node.judge("r1", ["peer-a", "peer-b"], "contradicted:peer-a");
    node.checkpoint();
    node.judge(OWN, ["peer-a", "peer-b"], "inconclusive");
    node.judge("r2", [OWN, "peer-b"], "not_comparable");

    // On one pair: a verdict that nobody asked for, one that counts, and a repeat of that by the same referee.
    let peers = ["peer-a", "peer-b"];
    let halves = peers.map(|peer| node.half(peer));
    node.ask("r2", &halves);
    for (referee, ruling) in [("r1", "contradicted:peer-b"), ("r2", "contradicted:peer-a"), ("r2", "corroborated")] {
        let verdict = node.verdict(referee, peers, &halves, ruling);
        node.hold(&verdict);
    }
    node.checkpoint_asks();
    node.checkpoint();
    node
}

/// A peer's four counts: corroborated, contradicted, inconclusive and not comparable.
fn four(buckets: &Value) -> [u64; 4] {
    ["corroborated", "contradicted", "inconclusive", "not_comparable"]
        .map(|name| buckets[name]["count"].as_u64().unwrap())
}

fn status<'a>(report: &'a Value, name: &str) -> &'a str {
    report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap()["status"].as_str().unwrap()
}

/// The name, time of change and content of everything in the node's folder.
fn state(sandbox: &Sandbox) -> String {
    sandbox.sh("find node -printf '%p %T@ %m\\n' | sort; find node -type f -exec sha256sum {} + | sort")
}

fn count_with(sandbox: &Sandbox, flags: &[&str], code: i32) -> Value {
    sandbox.json(&[&COUNT, flags].concat(), code)
}

#[test]
fn both_layouts_give_the_plugins_counts_and_stay_unchanged() {
    let results = LAYOUTS.map(|layout| {
        let sandbox = busy_node().saved(layout);
        let before = state(&sandbox);
        let counts = sandbox.json(&COUNT, 0);
        assert_eq!(sandbox.json(&["counts", "--mesh", "node/ledger"], 0), counts);
        sandbox.run(&["verify", "node", "--key", &public_key(OWN)]).expect(0);
        sandbox.run(&["page", "node", "-o", "page.html"]).expect(0);
        let page = sandbox.read("page.html");
        assert!(
            page.contains("4 counted verdicts")
                && page.contains(">Contradicted</span>")
                && !page.contains("Unverified")
        );
        sandbox.run(&["rule", "try", "--after", "1", "--mesh", "node"]).expect(0);
        assert_eq!(state(&sandbox), before);
        (counts, sandbox.run(&[&COUNT[..], &["--verdicts"]].concat()).expect(0).stdout)
    });
    assert_eq!(results[0], results[1]);
    let [(counts, text), _] = results;
    assert_eq!(four(&counts["peers"]["peer-a"]), [0, 2, 1, 0]);
    assert_eq!(four(&counts["peers"]["peer-b"]), [2, 0, 1, 1]);
    assert_eq!(four(&counts["by_model"][OWN]["m1"]), [0, 0, 0, 1]);
    assert_eq!(four(&counts["issued"]["peer-a"]), [0, 0, 1, 0]);
    assert_eq!([&counts["not_counted"][0]["reason"], &counts["not_counted"][1]["reason"]], ["not_asked", "repeated"]);
    assert_eq!((&counts["log_size"], &counts["unverified"]), (&json!(9), &json!({})));
    insta::assert_snapshot!(steady(&text));
}

#[test]
fn counts_can_be_narrowed_to_a_peer_or_a_period() {
    let sandbox = busy_node().saved(Layout::Flat);
    let own = count_with(&sandbox, &["OWN-"], 0);
    assert_eq!((own["peers"].as_object().unwrap().len(), four(&own["peers"][OWN])), (1, [0, 0, 0, 1]));
    assert_eq!(own["verdicts"].as_array().unwrap().len(), 1);
    assert!(sandbox.run(&["counts", "peer", "--mesh", "node"]).error_line(2).contains("2 node ids start with"));
    assert!(sandbox.run(&["counts", "nobody", "--mesh", "node"]).expect(0).stderr.contains("check the spelling"));

    let later = count_with(&sandbox, &["--from", "2026-10-31"], 0);
    assert_eq!((four(&later["peers"]["peer-a"]), &later["verdicts"]), ([0; 4], &json!([])));
    let brief = count_with(&sandbox, &["--no-ids"], 0);
    assert_eq!((&brief["peers"]["peer-a"]["contradicted"], brief.get("verdicts")), (&json!({ "count": 2 }), None));
}

#[test]
fn a_rule_is_tried_over_the_verdicts_that_verify() {
    let mut node = Plugin::default();
    let ids = ["r1", "r1", "r2"].map(|referee| node.judge(referee, ["peer-a", "peer-b"], "contradicted:peer-a"));
    let blocks = |node: &Plugin, flags: &[&str], code| {
        let arguments = [&["rule", "try", "--after", "2", "--mesh", "node"], flags].concat();
        node.saved(Layout::Shelf).json(&arguments, code)["blocks"].take()
    };
    // One referee alone never reaches the threshold.
    let block = &blocks(&node, &[], 0)[0];
    assert_eq!((&block["peer"], &block["position"]), (&json!("peer-a"), &json!(3)));
    assert_eq!(block["verdict_capsule_ids"], json!([ids[0], ids[2]]));
    assert_eq!(blocks(&node, &["--never-block", "PEER-A"], 0), json!([]));

    node.files.get_mut(plugin::RECEIVED).unwrap().pop();
    assert_eq!(blocks(&node, &[], 1), json!([]));
}

#[test]
fn an_import_takes_the_log_in_either_layout_and_counts_nothing() {
    for layout in LAYOUTS {
        let (node, store) = (busy_node(), Sandbox::with_store("auditor"));
        node.write(&store, layout);
        let before = state(&store);
        assert!(
            store.run(&["import", "node", "--key", &public_key("r1")]).error_line(1).contains("not among the keys")
        );
        assert_eq!(store.json(&["import", "node", "--key", &public_key(OWN)], 0)["imported"], 7);
        assert_eq!(store.json(&["import", "node/ledger"], 0)["skipped"], 7);
        assert_eq!(store.json(&["show", id(&node.log[0])], 0)["record"], node.log[0]);
        assert_eq!(store.json(&["counts"], 0)["peers"], json!({}));
        assert_eq!(state(&store), before);
        store.run(&["verify"]).expect(0);
    }
}
