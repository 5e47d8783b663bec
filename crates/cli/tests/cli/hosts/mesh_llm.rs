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
fn the_rule_never_replaces_someone_elses_block_and_lengthening_it_by_hand_keeps_its_reason() {
    let (node, host) = node_on_mesh();
    let theirs = json!({ "op": "block", "by": "operator", "peer": PEER, "length": "seven_days", "reason": "mine" });
    host.lock().unwrap().apply(&theirs).unwrap();
    let before = host.lock().unwrap().blocks.clone();
    node.judge(PEER, "contradicted", &[]);
    node.says("rule set --after 1", 0);
    node.says("blocks", 0);
    assert_eq!(node.outcomes("rule run --dry-run", 0), ["would_spend"]);
    assert_eq!(node.outcomes("rule run", 0), ["already_blocked"]);
    node.says(&format!("block {}", PEER.replace('3', "4").to_uppercase()), 1);
    assert_eq!(host.lock().unwrap().blocks, before);

    assert_eq!(node.outcomes(&format!("block {PEER}"), 0), ["blocked"]);
    let block = host.lock().unwrap().blocks[PEER].clone();
    assert!(block["until_ms"].is_null());
    assert_eq!(block["reason"], "mine");
}

#[test]
fn the_rule_lengthens_this_nodes_own_block() {
    let (node, host) = node_on_mesh();
    node.says(&format!("block {PEER} --days 7"), 0);
    node.says("rule set --after 1", 0);
    assert_eq!(outcomes(&node.judge(PEER, "contradicted", &[])), ["blocked"]);
    assert!(host.lock().unwrap().blocks[PEER]["until_ms"].is_null());
}

#[test]
fn every_change_reaches_a_host_that_closes_each_connection_without_saying_so() {
    let (node, host) = node_on_mesh();
    for _ in 0..5 {
        assert_eq!(node.outcomes(&format!("block {PEER}"), 0), ["blocked"]);
        assert!(host.lock().unwrap().blocks.contains_key(PEER));
        assert_eq!(node.outcomes(&format!("unblock {PEER}"), 0), ["unblocked"]);
    }
}

#[test]
fn a_block_that_the_host_dropped_while_the_machines_clock_was_ahead_comes_back_until_its_own_end() {
    let (node, host) = node_on_mesh();
    let start = hindlog::system_time();
    let run_on_day = |day: i64| {
        let now = start.saturating_add_seconds(day * 86_400);
        host.lock().unwrap().now_ms = now.unix() * 1000;
        node.outcomes(&format!("--now {now} rule run"), 0)
    };
    node.says(&format!("block {PEER} --days 7"), 0);
    assert!(run_on_day(365).is_empty());
    assert!(host.lock().unwrap().blocks.is_empty());
    assert_eq!(run_on_day(3), ["restored"]);
    assert!(run_on_day(6).is_empty());
    assert!(host.lock().unwrap().blocks.contains_key(PEER));
    assert_eq!(run_on_day(8), ["lapsed"]);
    assert!(host.lock().unwrap().blocks.is_empty());
    assert_eq!(node.choices(), [format!("block {PEER}")]);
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
