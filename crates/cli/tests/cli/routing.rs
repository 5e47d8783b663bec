use serde_json::{Value, json};

use crate::judging::outcomes;
use crate::support::{Sandbox, steady};

fn contradict(node: &Sandbox, name: &str, referee: &Sandbox, peer: &str) -> Value {
    node.receive(&referee.issue(&node.ask_about(name, peer), "contradicted"))
}

/// Removes the private values of the record at `seq`, as damage to the database might.
pub fn lose_private(node: &Sandbox, seq: &Value) {
    let key = i64::try_from(seq.as_u64().unwrap()).unwrap();
    let database = rusqlite::Connection::open(node.path("store/log.sqlite")).unwrap();
    assert_eq!(database.execute("DELETE FROM private_values WHERE key = ?", [key]).unwrap(), 1);
}

#[test]
fn a_rule_block_names_nobody_until_it_is_opened() {
    let (node, [r1, r2]) = Sandbox::with_referees();
    node.says("rule set --after 2", 0);
    let verdicts = [contradict(&node, "r1", &r1, "provider-b"), contradict(&node, "r2", &r2, "provider-b")];
    assert_eq!(outcomes(&verdicts[1]), ["blocked"]);
    assert_eq!(node.says("route provider-c provider-b provider-a", 0), "provider-c\nprovider-a\n");
    assert_eq!(node.says("route provider-b", 1), "");

    let id = node.json(&["blocks"], 0)["blocks"]["provider-b"]["record"].as_str().unwrap().to_owned();
    let (shown, ids) =
        (node.json(&["show", &id], 0), verdicts.each_ref().map(|v| v["verdict_capsule_id"].as_str().unwrap()));
    assert_eq!((&shown["opening"]["peer"], &shown["opening"]["verdicts"]), (&json!("provider-b"), &json!(ids)));
    let (record, salt) = (shown["record"].to_string(), shown["opening"]["salt"].as_str().unwrap());
    assert!(["provider-b", ids[0], ids[1], salt].iter().all(|secret| !record.contains(secret)), "{record}");
    assert!(!node.says("export", 0).contains(salt));

    let (stranger, opening) = (Sandbox::new(), node.says(&format!("show {id} --opening"), 0));
    stranger.pipe(&["verify", "-", "--key", &node.key()], shown.to_string()).expect(0);
    stranger.pipe(&["verify", "-"], &*opening).expect(3);
    stranger.pipe(&["verify", "-", "--key", &r1.key()], &*opening).expect(1);
    for forged in [opening.replace("provider-b", "provider-a"), opening.replace(ids[0], ids[1])] {
        stranger.pipe(&["verify", "-", "--key", &node.key()], forged).expect(1);
    }
    node.says("verify", 0);
}

#[test]
fn every_record_of_this_layer_is_private() {
    let (node, [r1, _]) = Sandbox::with_referees();
    for command in ["rule set --after 1", "host set file:blocks.json", "block a", "pool set p a b"] {
        node.says(command, 0);
    }
    assert_eq!(outcomes(&contradict(&node, "r1", &r1, "a")), ["already_blocked"]);
    node.judge("b", "corroborated", &[]);
    let mut kinds = std::collections::BTreeSet::new();
    for listed in node.json(&["list"], 0)["records"].as_array().unwrap() {
        let record = node.json(&["show", listed["id"].as_str().unwrap()], 0)["record"].to_string();
        let private = hindlog::history::is_private(&hindlog::wire::json::parse(record.as_bytes()).unwrap());
        assert_eq!(private, listed["record_type"] != "action", "{record}");
        kinds.insert(listed["record_type"].to_string());
    }
    assert_eq!(kinds.len(), 10, "{kinds:?}");
}

#[test]
fn an_undo_holds_until_new_verdicts_meet_the_rule() {
    let (node, [r1, r2]) = Sandbox::with_referees();
    for (name, referee) in [("r1", &r1), ("r1", &r1), ("r2", &r2), ("r2", &r2)] {
        contradict(&node, name, referee, "a");
    }
    node.says("rule set --after 2", 0);
    assert_eq!(node.outcomes("rule run", 0), ["blocked"]);
    assert_eq!(node.outcomes("unblock a", 0), ["unblocked"]);
    assert_eq!(node.outcomes("unblock a", 1), ["not_blocked"]);
    node.says("reindex", 0);
    assert!(node.outcomes("rule run", 0).is_empty());
    assert!(outcomes(&contradict(&node, "r1", &r1, "a")).is_empty());
    assert_eq!(outcomes(&contradict(&node, "r2", &r2, "a")), ["blocked"]);
    assert_eq!(node.choices(), ["block a", "unblock a", "block a"]);
    assert_eq!(node.contradicted("a"), 6);
    node.says("verify", 0);
}

#[test]
fn one_key_under_two_names_is_one_referee_and_inconclusive_verdicts_never_fire_the_rule() {
    let (node, [r1, r2]) = Sandbox::with_referees();
    node.run(&["peer", "add", "alias", &r1.key()]).expect(0);
    node.says("rule set --after 2", 0);
    contradict(&node, "r1", &r1, "a");
    contradict(&node, "alias", &r1, "a");
    for ruling in ["inconclusive", "not_comparable"] {
        node.receive(&r2.issue(&node.ask_about("r2", "a"), ruling));
    }
    assert!(node.outcomes("rule run", 0).is_empty());
    assert!(node.says("rule run --dry-run", 0).contains("1 over the cap of 1"));
    assert_eq!(outcomes(&contradict(&node, "r2", &r2, "a")), ["blocked"]);
}

#[test]
fn a_dry_run_says_why_and_changes_nothing() {
    let node = Sandbox::with_store("gateway");
    let at = |day: &str| format!("2030-{day}T12:00:00Z");
    let contradict = |peer, day| node.judge(peer, "contradicted", &["--now", &at(day)]);
    let judged = [("old", "01-01"), ("old", "03-01"), ("clock", "09-09"), ("clock", "03-01"), ("due", "03-01")];
    for (peer, day) in judged.into_iter().chain([("due", "03-01"), ("exempt", "03-01"), ("exempt", "03-01")]) {
        contradict(peer, day);
    }
    let now = format!("--now {}", at("03-02"));
    node.says(&format!("{now} rule set --after 2 --per-referee 2 --never-block exempt --block-days 7"), 0);
    let (before, explained) = (node.says("list", 0), node.says(&format!("{now} rule run --dry-run"), 0));
    assert_eq!(node.says("list", 0), before);
    let ran = node.says(&format!("{now} rule run"), 0);
    insta::assert_snapshot!(steady(&[explained, ran, node.says(&format!("{now} rule run --dry-run"), 0)].join("\n")));

    node.says("--now 2030-03-09T11:59:59Z route due", 1);
    node.says("--now 2030-03-09T12:00:00Z route due", 0);
    assert_eq!(node.json(&["--now", &at("03-09"), "blocks"], 0)["blocks"], json!({}));
    assert!(node.outcomes(&format!("--now {} rule run", at("03-09")), 0).is_empty());
    assert_eq!(node.choices(), ["block due"]);
}

#[test]
fn a_bad_or_hopeless_rule_is_refused_and_a_huge_window_works() {
    let node = Sandbox::with_store("gateway");
    for bad in ["0", "3.0", "+3", "4294967296"] {
        assert!(node.run(&["rule", "set", "--after", bad]).expect(2).stderr.contains("whole number"));
    }
    assert!(node.run(&["rule", "set", "--after", "3", "--per-referee", "2"]).error_line(2).contains("--per-referee"));
    assert!(outcomes(&node.judge("a", "contradicted", &[])).is_empty());
    node.says("rule set --after 1 --window-days 4294967295 --block-days 4294967295", 0);
    assert_eq!(node.outcomes("rule run", 0), ["blocked"]);
    node.says("rule off", 0);
    assert!(outcomes(&node.judge("b", "contradicted", &[])).is_empty());
    assert_eq!(node.says("route a b", 0), "b\n");
    assert_eq!(node.json(&["list", "--type", "stop_routing_rule"], 0)["records"].as_array().unwrap().len(), 2);
    node.says("verify", 0);
}

#[test]
fn a_verdict_that_no_longer_verifies_blocks_nobody() {
    let node = Sandbox::with_store("gateway");
    lose_private(&node, &node.judge("a", "contradicted", &[])["seq"]);
    node.says("rule set --after 1", 0);
    assert!(node.run(&["rule", "run"]).error_line(1).contains("reindex"));
    node.says("verify", 1);
    node.says("reindex", 0);
    assert!(node.outcomes("rule run", 0).is_empty());
    assert_eq!(node.json(&["counts"], 0)["not_counted"][0]["reason"], "unverified");
}

#[test]
fn a_lost_salt_is_reported_and_revives_no_verdict() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 1", 0);
    let block = node.judge("a", "contradicted", &[])["outcomes"][0]["position"].clone();
    node.says("unblock a", 0);
    lose_private(&node, &block);
    for command in [&["reindex"][..], &["rule", "run"]] {
        assert!(node.run(command).error_line(0).contains(&format!("position {block} is lost")));
    }
    node.says("route a", 0);
}

#[test]
fn a_block_whose_salt_is_lost_outlasts_a_reindex() {
    let node = Sandbox::with_store("gateway");
    node.says("block a --days 2", 0);
    node.says("block b", 0);
    let before = node.json(&["blocks"], 0)["blocks"].clone();
    lose_private(&node, &before["a"]["seq"]);
    assert!(node.run(&["reindex"]).expect(0).stderr.contains("a: the salt of its block is lost"));
    assert_eq!(node.says("route a b c", 0), "c\n");
    let after = node.json(&["blocks"], 0)["blocks"].clone();
    assert_eq!((&after["a"]["until"], &after["b"]), (&before["a"]["until"], &before["b"]));
    assert_eq!(node.json(&["show", after["a"]["record"].as_str().unwrap()], 0)["opening"]["peer"], "a");
    node.says("unblock a", 0);
    node.says("reindex", 0);
    node.says("route a", 0);
    node.says("verify", 0);
}

#[test]
fn verdicts_that_met_the_rule_before_an_undo_do_not_overturn_it() {
    let node = Sandbox::with_store("gateway");
    node.judge("a", "contradicted", &[]);
    node.judge("b", "contradicted", &[]);
    node.says("block a", 0);
    node.says("rule set --after 1", 0);
    assert_eq!(node.outcomes("unblock a", 0), ["unblocked"]);
    assert_eq!(node.outcomes("unblock b", 1), ["not_blocked"]);
    node.says("rule run", 0);
    assert_eq!(node.says("route a b", 0), "a\n");
    node.judge("a", "contradicted", &[]);
    node.says("route a", 1);
    node.says("verify", 0);
}

#[test]
fn no_output_holds_a_score_ratio_or_ranking() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 1", 0);
    for (peer, ruling) in [("b", "corroborated"), ("b", "corroborated"), ("c", "contradicted"), ("a", "inconclusive")] {
        node.judge(peer, ruling, &[]);
    }
    for command in ["counts", "counts --verdicts", "rule run --dry-run", "rule run", "blocks", "route a b c"]
        .into_iter()
        .chain(["why b", "why c", "rule try --after 1 --of-last 2", "pool set p a b c", "pool list"])
    {
        let text = node.says(command, 0) + &node.says(&format!("--json {command}"), 0);
        let banned = ["score", "rank", "ratio", "percent", "%", "total", "reputation"];
        assert!(banned.iter().all(|word| !text.contains(word)), "{text}");
        assert!(!text.as_bytes().windows(3).any(|w| w[0].is_ascii_digit() && w[1] == b'.' && w[2].is_ascii_digit()));
    }
    let order: String = node.says("counts", 0).lines().skip(1).take(3).map(|line| &line[..1]).collect();
    assert_eq!(order, "abc");
}
