use std::sync::{Arc, Mutex};

use serde_json::json;

use super::stand_in::StandIn;
use crate::judging::outcomes;
use crate::support::{PEER_KEY as PEER, Sandbox};

fn node_on_mesh() -> (Sandbox, Arc<Mutex<StandIn>>) {
    let now_ms = hindlog::system_time().unix() * 1000 + 123;
    let (node, (host, url)) = (Sandbox::with_store("node"), StandIn { now_ms, ..StandIn::default() }.serve());
    node.says(&format!("host set mesh-llm:{url}/"), 0);
    (node, host)
}

#[test]
fn the_rule_blocks_for_a_week_and_a_change_that_was_not_saved_is_shown() {
    let (node, host) = node_on_mesh();
    assert!(node.run(&["rule", "set", "--after", "1", "--block-days", "3"]).error_line(2).contains("7 days"));
    node.says("rule set --after 1 --block-days 7", 0);
    assert_eq!(outcomes(&node.judge(PEER, "contradicted", &[])), ["blocked"]);
    let block = host.lock().unwrap().blocks[PEER].clone();
    assert!(block["until_ms"].is_number());
    assert_eq!(
        block["reason"],
        json!({ "rule": "stop_routing_after_contradictions", "after": 1, "window_days": 30, "contradictions": 1 })
    );
    assert!(node.outcomes("rule run", 0).is_empty());

    host.lock().unwrap().not_saved = Some("the file cannot be read");
    assert!(node.says(&format!("unblock {PEER}"), 0).contains("a restart loses it: the file cannot be read"));
    assert!(host.lock().unwrap().blocks.is_empty());
    assert_eq!(node.choices(), [format!("block {PEER}"), format!("unblock {PEER}")]);
    node.says("verify", 0);
}

#[test]
fn an_operators_block_is_never_replaced() {
    let (node, host) = node_on_mesh();
    let theirs = json!({ "op": "block", "by": "operator", "peer": PEER, "length": "seven_days", "reason": "mine" });
    host.lock().unwrap().apply(&theirs).unwrap();
    let before = host.lock().unwrap().blocks.clone();
    node.says("rule set --after 1", 0);
    assert_eq!(outcomes(&node.judge(PEER, "contradicted", &[])), ["observed", "already_blocked"]);
    assert_eq!(node.outcomes(&format!("block {PEER}"), 0), ["already_blocked"]);
    node.says(&format!("block {}", PEER.to_uppercase()), 1);
    assert_eq!(host.lock().unwrap().blocks, before);
}

#[test]
fn what_the_host_cannot_do_seals_nothing() {
    let (node, host) = node_on_mesh();
    assert!(node.run(&["block", "provider-a"]).error_line(1).contains("node id"));
    assert!(node.run(&["block", PEER, "--days", "3"]).error_line(1).contains("7 days"));
    for (status, code, outcome) in [(500, 1, "refused"), (404, 1, "no_host_hook"), (502, 3, "unanswered")] {
        host.lock().unwrap().failing = Some(status);
        assert_eq!(node.outcomes(&format!("block {PEER}"), code), [outcome]);
    }
    assert!(node.choices().is_empty());
}
