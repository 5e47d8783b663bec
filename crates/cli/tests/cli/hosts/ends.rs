//! A block ends when it should: a longer block replaces a shorter one, and neither the host nor the clock moves an end.

use serde_json::{Value, json};

use super::{blocks_in, exec};
use crate::judging::outcomes;
use crate::support::Sandbox;

const TODAY: &str = "--now 2030-01-01T00:00:00Z";
const NEXT_WEEK: &str = "--now 2030-01-08T00:00:00Z";
const NEXT_YEAR: &str = "--now 2031-01-01T00:00:00Z";

/// Hooks for the test program, which make it behave like programs that people write.
const IGNORES_UNTIL: &str = r#"set -- "$1" "$2""#;
const IGNORES_REPEATS: &str = r#"! grep -q "^$2" listed || exit 0"#;

/// Each host outside the log, as its setting and the hook before a block.
const HOSTS: [(&str, &str); 4] =
    [("file:blocks.json", ""), ("exec:host", ""), ("exec:host", IGNORES_UNTIL), ("exec:host", IGNORES_REPEATS)];

fn node_on((host, hook): (&str, &str)) -> Sandbox {
    let node = Sandbox::with_store("gateway");
    exec::install(&node);
    node.write("before-block", hook);
    node.write("blocks.json", r#"{"blocks": {}}"#);
    node.says(&format!("host set {host}"), 0);
    node
}

fn host_lists(node: &Sandbox, peer: &str) -> bool {
    blocks_in(node, "blocks.json").get(peer).is_some() || node.read("listed").contains(&format!("{peer}\t"))
}

fn end_of(node: &Sandbox, peer: &str) -> Value {
    let listed: Value = serde_json::from_str(&node.says(&format!("{TODAY} --json blocks"), 0)).unwrap();
    listed["blocks"][peer].get("until").unwrap().clone()
}

#[test]
fn a_block_is_lengthened_by_hand_and_by_the_rule_and_never_shortened() {
    for host in HOSTS.into_iter().chain([("store", "")]) {
        let node = node_on(host);
        node.says(&format!("{TODAY} block a --days 1"), 0);
        assert_eq!(node.outcomes(&format!("{TODAY} block a --days 3"), 0), ["blocked"], "{host:?}");
        assert_eq!(node.outcomes(&format!("{TODAY} block a --days 2"), 0), ["already_blocked"]);
        assert_eq!(end_of(&node, "a"), "2030-01-04T00:00:00Z");
        assert_eq!(node.outcomes(&format!("{TODAY} block a"), 0), ["blocked"]);

        node.says(&format!("{TODAY} block b --days 1"), 0);
        node.judge("b", "contradicted", &Vec::from_iter(TODAY.split(' ')));
        node.says("rule set --after 1", 0);
        assert_eq!(node.outcomes(&format!("{TODAY} rule run --dry-run"), 0), ["would_block"]);
        assert_eq!(node.outcomes(&format!("{TODAY} rule run"), 0), ["blocked"]);

        assert!(node.outcomes(&format!("{NEXT_WEEK} rule run"), 0).is_empty(), "{host:?}");
        node.says(&format!("{NEXT_WEEK} route a b"), 1);
        assert_eq!(host_lists(&node, "a") && host_lists(&node, "b"), host.0 != "store");
        assert_eq!(node.choices(), ["block a", "block a", "block a", "block b", "block b"]);
        node.says("verify", 0);
    }
}

#[test]
fn someone_elses_shorter_block_is_lengthened_and_keeps_its_other_members() {
    let node = node_on(HOSTS[0]);
    node.write("blocks.json", r#"{"blocks": {"a": {"until": "2999-01-01T00:00:00Z", "ticket": 7}}}"#);
    node.says("rule set --after 1", 0);
    assert_eq!(outcomes(&node.judge("a", "contradicted", &[])), ["observed", "blocked"]);
    assert_eq!(blocks_in(&node, "blocks.json"), json!({ "a": { "until": null, "ticket": 7 } }));
}

#[test]
fn a_kill_while_a_block_is_being_lengthened_is_not_taken_for_an_undo() {
    let node = node_on(("exec:host", IGNORES_REPEATS));
    node.says(&format!("{TODAY} block a --days 1"), 0);
    node.write("after-unblock", "kill -9 $PPID");
    node.says(&format!("{TODAY} block a"), -1);
    node.write("after-unblock", "");
    assert_eq!(node.outcomes(&format!("{TODAY} rule run"), 0), ["restored", "unconfirmed"]);
    assert!(host_lists(&node, "a"));
    assert_eq!(node.choices(), ["block a"]);
}

#[test]
fn a_timed_block_ends_on_a_program_that_ignores_its_end() {
    let node = Sandbox::with_store("gateway");
    exec::install(&node);
    node.write("before-block", IGNORES_UNTIL);
    node.says(&format!("{TODAY} block carried --days 1"), 0);
    node.says(&format!("{TODAY} host set exec:host"), 0);
    node.says(&format!("{TODAY} block made --days 1"), 0);
    node.write("after-block", "kill -9 $PPID");
    node.says(&format!("{TODAY} block recovered --days 1"), -1);
    for peer in ["carried", "made", "recovered"] {
        assert_eq!(end_of(&node, peer), "2030-01-02T00:00:00Z", "{peer}");
    }
    node.says("reindex", 0);
    assert_eq!(node.outcomes(&format!("{NEXT_WEEK} rule run"), 0), ["lapsed"; 3]);
    assert_eq!(node.read("listed"), "");
    assert_eq!(node.choices(), ["block carried", "block made", "block recovered"]);
}

#[test]
fn a_block_that_someone_made_permanent_on_a_program_that_keeps_ends_stays() {
    let node = node_on(("exec:host", ""));
    node.says(&format!("{TODAY} block a --days 1"), 0);
    node.write("listed", "a\t\n");
    assert_eq!(node.outcomes(&format!("{NEXT_WEEK} rule run"), 0), ["observed"]);
    assert!(host_lists(&node, "a"));
}

#[test]
fn a_block_that_a_clock_a_year_ahead_lifted_comes_back_at_the_next_settling() {
    for host in HOSTS {
        let node = node_on(host);
        node.says(&format!("{TODAY} block a --days 3"), 0);
        for settling in ["rule run", "blocks", "block a --days 1"] {
            assert_eq!(node.outcomes(&format!("{NEXT_YEAR} rule run"), 0), ["lapsed"], "{host:?}");
            assert!(!host_lists(&node, "a"));
            node.says(&format!("{TODAY} {settling}"), 0);
            assert!(host_lists(&node, "a"), "{host:?} {settling}");
            assert_eq!(end_of(&node, "a"), "2030-01-04T00:00:00Z");
        }
        assert_eq!(node.outcomes(&format!("{NEXT_WEEK} rule run"), 0), ["lapsed"]);
        assert!(node.outcomes(&format!("{NEXT_WEEK} rule run"), 0).is_empty());
        assert_eq!(node.choices(), ["block a"]);
        node.says("verify", 0);
    }
}

#[test]
fn a_change_of_host_under_a_clock_that_is_ahead_loses_no_block() {
    let node = node_on(("store", ""));
    node.says(&format!("{TODAY} block a --days 3"), 0);
    node.says(&format!("{NEXT_YEAR} host set file:blocks.json"), 0);
    assert_eq!(node.outcomes(&format!("{TODAY} rule run"), 0), ["restored"]);
    assert!(host_lists(&node, "a"));
    assert_eq!(node.choices(), ["block a"]);
}

#[test]
fn a_change_of_host_lengthens_the_new_hosts_shorter_block() {
    let node = node_on(("store", ""));
    node.says("block a", 0);
    node.write("blocks.json", r#"{"blocks": {"a": {"until": "2999-01-01T00:00:00Z"}}}"#);
    assert_eq!(node.outcomes("host set file:blocks.json", 0), ["carried_over"]);
    assert_eq!(blocks_in(&node, "blocks.json"), json!({ "a": { "until": null } }));
}
