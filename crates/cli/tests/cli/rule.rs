//! The rule's windows, pools, the backlog after a block, and `rule try` and `rule suggest`.

use serde_json::{Value, json};

use crate::judging::outcomes;
use crate::support::{Sandbox, steady};

/// Returns the `--now` flag for a time of one day.
pub fn at(time: &str) -> String {
    format!("--now 2030-01-01T{time}Z")
}

impl Sandbox {
    /// Records one action for each word of `script` at `time`, and returns a verdict line for each. A word is a peer's
    /// name and `+` for a pass or `-` for a fail.
    pub fn work(&self, time: &str, script: &str) -> Vec<String> {
        let words: Vec<_> = script.split_whitespace().map(|word| word.split_at(word.len() - 1)).collect();
        let actions: String =
            words.iter().map(|(peer, _)| format!("{}\n", json!({ "action": "chat", "peer": peer }))).collect();
        let ids = self.pipe(&Vec::from_iter(format!("{} record -", at(time)).split(' ')), actions).expect(0).stdout;
        let line = |((peer, sign), id): (&(&str, &str), &str)| {
            json!({ "peer": peer, "record": id, "ruling": if *sign == "+" { "pass" } else { "fail" } }).to_string()
        };
        words.iter().zip(ids.lines()).map(line).collect()
    }

    /// Seals verdict lines as one file at `time`, and returns what the rule did, each as `peer outcome`.
    pub fn rule_on(&self, time: &str, lines: &[String]) -> Vec<String> {
        self.write("verdicts.jsonl", lines.join("\n"));
        let replies = self.says(&format!("{} --json verdict record verdicts.jsonl", at(time)), 0);
        let replies: Vec<Value> = replies.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let acts = replies.iter().flat_map(|reply| reply["outcomes"].as_array().unwrap());
        acts.map(|act| format!("{} {}", act["peer_id"].as_str().unwrap(), act["outcome"].as_str().unwrap())).collect()
    }

    /// Records and judges `script` at `time`.
    pub fn judge_all(&self, time: &str, script: &str) -> Vec<String> {
        self.rule_on(time, &self.work(time, script))
    }

    /// Runs a command with `--json` at `time`.
    #[track_caller]
    pub fn json_at(&self, time: &str, command: &str, code: i32) -> Value {
        self.json(&Vec::from_iter(format!("{} {command}", at(time)).split(' ')), code)
    }
}

#[test]
fn a_busy_peer_is_not_blocked_for_being_busy_and_a_block_states_its_window() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 3 --of-last 10 --window 90m", 0);
    assert!(node.judge_all("12:00:00", &"busy- busy+ busy+ busy+ busy+ ".repeat(12)).is_empty());
    assert_eq!(node.judge_all("12:00:00", "bad- bad+ bad- bad+ bad-"), ["bad blocked"]);

    let id = node.json(&["blocks"], 0)["blocks"]["bad"]["record"].clone();
    let shown = node.json(&["show", id.as_str().unwrap()], 0);
    let rule = &shown["record"]["model_attestation"]["compute_attestation"]["local_routing_choice"]["rule"];
    assert_eq!([&rule["after"], &rule["of_last"], &rule["window_minutes"]], [3, 10, 90]);
    assert_eq!(rule["verdict_commitments"].as_array().unwrap().len(), 3);
    assert_eq!(node.choices(), ["block bad"]);
    node.says("verify", 0);
}

#[test]
fn a_file_gives_the_same_blocks_as_its_lines_one_at_a_time() {
    // `z` goes bad and recovers before the file ends. `a` goes bad last, so the pool keeps it open.
    let script = "z- m+ z- z+ z+ z+ z- z- m- a+ m- a- a- z+ z+ z+ m+ m+ m+";
    let results = [usize::MAX, 1].map(|lines_per_file| {
        let node = Sandbox::with_store("gateway");
        node.says("rule set --after 2 --of-last 3", 0);
        node.says("pool set all a m z", 0);
        let lines = node.work("12:00:00", script);
        let mut acts: Vec<_> = lines.chunks(lines_per_file).flat_map(|file| node.rule_on("12:00:00", file)).collect();
        acts.sort();
        let cited = ["m", "z"].map(|peer| {
            let why = node.json(&["why", peer], 0);
            let line_of =
                |verdict: &Value| lines.iter().position(|line| line.contains(verdict["record"].as_str().unwrap()));
            why["blocks"][0]["verdicts"].as_array().unwrap().iter().filter_map(line_of).collect::<Vec<_>>()
        });
        node.says("verify", 0);
        (acts, cited)
    });
    assert_eq!(results[0], results[1]);
    assert_eq!(results[0].0, ["a held_back", "m blocked", "z already_blocked", "z blocked"]);
    assert_eq!(results[0].1, [[8, 10], [0, 2]]);
}

#[test]
fn windows_and_blocks_can_last_minutes() {
    let node = Sandbox::with_store("gateway");
    let rule = &node.json_at("11:00:00", "rule set --after 2 --window 10m --block-for 2h", 0)["rule"];
    assert_eq!([&rule["window_minutes"], &rule["window_days"], &rule["block_minutes"]], [10, 1, 120]);
    assert!(node.judge_all("12:00:00", "a-").is_empty());
    assert!(node.judge_all("12:11:59", "a-").is_empty());
    assert_eq!(node.judge_all("12:21:30", "a-"), ["a blocked"]);
    node.says(&format!("{} route a", at("14:21:30")), 1);
    node.says(&format!("{} route a", at("14:22:00")), 0);

    let run = node.json_at("15:00:00", "block b --for 30m", 0);
    assert_eq!(run["outcomes"][0]["until"], "2030-01-01T15:30:00Z");
    for bad in ["rule set --after 1 --window 90s", "rule set --after 1 --block-for 0m", "block c --for 10s"] {
        assert!(node.run(&Vec::from_iter(bad.split(' '))).error_line(2).contains("whole number of minutes"));
    }
    node.says("block c --for 1h --days 1", 2);
    assert!(node.run(&["rule", "set", "--after", "5", "--of-last", "4"]).error_line(2).contains("never fire"));
}

#[test]
fn the_rule_leaves_a_pool_one_member_and_says_so() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 1", 0);
    let first = node.json(&["pool", "set", "chat", "Alpha", "beta"], 0);
    assert_eq!(node.judge_all("12:00:00", "alpha- beta-"), ["alpha blocked", "beta held_back"]);
    assert_eq!(node.json(&["pool", "set", "CHAT", "beta", "alpha"], 0)["id"], first["id"]);

    let now = at("12:01:00");
    assert_eq!(node.says(&format!("{now} route alpha beta"), 0), "beta\n");
    assert_eq!(node.outcomes(&format!("{now} rule run"), 0), ["held_back"]);
    assert_eq!(node.outcomes(&format!("{now} rule run --dry-run"), 0), ["does_not_fire", "would_hold_back"]);
    for (command, code) in [("status", 1), ("why beta", 0), ("pool list", 0), ("rule set --after 1", 0)] {
        assert!(node.says(&format!("{now} {command}"), code).contains("held back"), "{command}");
    }
    assert_eq!(node.json_at("12:01:00", "status", 1)["pools"][0]["held_back"], "beta");

    // Nothing was spent while the rule held back, so the block follows once another member is open.
    node.says(&format!("{now} unblock alpha"), 0);
    assert_eq!(node.outcomes(&format!("{now} rule run"), 0), ["blocked"]);
    node.says(&format!("{now} status"), 0);
    node.says(&format!("{now} block alpha"), 0);
    assert!(node.says(&format!("{now} status"), 1).contains("every member is blocked"));

    node.says("pool remove chat", 0);
    assert!(node.run(&["pool", "remove", "chat"]).error_line(2).contains("no pool"));
    assert_eq!(node.json(&["pool", "list"], 0), json!({ "pools": [] }));
    let export = node.says("export", 0).to_lowercase();
    assert!(["alpha", "beta", "\"chat\""].iter().all(|name| !export.contains(name)));
    node.says("verify", 0);
}

#[test]
fn a_backlog_overturns_neither_an_undo_nor_a_lapse() {
    for rule in ["--after 2 --block-for 1h", "--after 2 --of-last 4 --block-for 1h"] {
        for is_undone in [true, false] {
            let node = Sandbox::with_store("gateway");
            node.says(&format!("rule set {rule}"), 0);
            let old = node.work("12:00:00", &"a- ".repeat(9));
            assert_eq!(node.rule_on("12:01:00", &old[..2]), ["a blocked"]);
            assert!(node.rule_on("12:02:00", &old[2..3]).is_empty());
            if is_undone {
                node.says(&format!("{} unblock a", at("12:03:00")), 0);
            }
            assert!(node.rule_on("13:30:00", &old[3..6]).is_empty());
            node.says("reindex", 0);
            assert!(node.outcomes(&format!("{} rule run", at("13:31:00")), 0).is_empty());
            assert!(node.says(&format!("{} why a", at("13:31:00")), 0).contains("from before its last block ended"));

            assert!(node.judge_all("13:32:00", "a-").is_empty());
            assert!(node.rule_on("13:33:00", &old[6..]).is_empty());
            assert_eq!(node.judge_all("13:34:00", "a-"), ["a blocked"]);
            assert_eq!(node.contradicted("a"), 11);
            node.says("verify", 0);
        }
    }
}

#[test]
fn the_default_cap_spares_a_lone_judge_but_never_one_outside_referee() {
    let node = Sandbox::with_store("gateway");
    let referee = Sandbox::with_store("r1");
    node.says("rule set --after 3", 0);
    node.run(&["peer", "add", "r1", &referee.key()]).expect(0);
    for _ in 0..3 {
        assert!(outcomes(&node.receive(&referee.issue(&node.ask_about("r1", "b"), "contradicted"))).is_empty());
    }
    assert_eq!(node.judge_all("12:00:00", "a- a- a-"), ["a blocked"]);

    // With a referee on file, the plain count is Mesh-LLM's rule, in which every key is capped.
    node.says("rule set --after 3", 0);
    assert!(node.judge_all("12:00:00", "c- c- c-").is_empty());
    assert_eq!(node.json_at("12:00:00", "rule set --after 3 --of-last 5", 0)["would_block"], json!(["c"]));
    node.says("route c", 0);
}

#[test]
fn a_trial_finds_the_blocks_of_the_live_rule_and_changes_nothing() {
    let node = Sandbox::with_store("gateway");
    node.says("pool set all a b", 0);
    node.says("rule set --after 2 --of-last 3 --block-for 1h", 0);
    node.judge_all("09:00:00", "a- b+ a+ a- b-");
    node.judge_all("09:30:00", "b- b+ b+");
    let backlog = node.work("09:40:00", "a- a-");
    node.says(&format!("{} unblock a", at("09:45:00")), 0);
    node.rule_on("09:50:00", &backlog);
    node.judge_all("11:00:00", "a- a+ a+ a- b- b- b+ b+");

    let before = node.says("list --all", 0);
    let trial = node.json_at("12:30:00", "rule try --after 2 --of-last 3 --block-for 1h", 0);
    for (block, peer) in trial["blocks"].as_array().unwrap().iter().zip(["a", "b"]) {
        let live = &node.json(&["why", peer], 0)["blocks"][0];
        let cited = live["verdicts"].as_array().unwrap().iter().map(|verdict| verdict["verdict_capsule_id"].clone());
        assert_eq!([&block["since"], &block["until"]], [&live["since"], &live["until"]]);
        assert_eq!(block["verdict_capsule_ids"], cited.collect::<Value>());
    }
    let rules = ["--after 2 --of-last 3 --block-for 1h", "--after 3", "--after 3 --of-last 3 --never-block a"];
    insta::assert_snapshot!(steady(&rules.map(|rule| node.says(&format!("rule try {rule}"), 0)).join("\n")));
    assert_eq!(node.says("list --all", 0), before);
}

#[test]
fn a_suggestion_needs_no_store_and_is_a_command_that_works() {
    let stranger = Sandbox::stranger();
    let text = stranger.says("rule suggest --usual 1% --bad 15%", 0);
    insta::assert_snapshot!(text);
    let command = text.lines().next().unwrap().strip_prefix("hindlog ").unwrap();
    Sandbox::with_store("gateway").says(command, 0);

    let suggest = |risk| stranger.json(&["rule", "suggest", "--usual", "0.01", "--bad", "15%", "--risk", risk], 0);
    assert!(suggest("0.01%")["after"].as_u64() > suggest("1%")["after"].as_u64());
    assert!(stranger.run(&["rule", "suggest", "--usual", "5%", "--bad", "5%"]).error_line(2).contains("higher"));
    stranger.says("rule suggest --usual 1 --bad 15", 2);
}

#[test]
fn counts_without_ids_keep_their_numbers_and_do_not_grow() {
    let node = Sandbox::with_store("gateway");
    node.judge_all("12:00:00", &"a+ a+ a- ".repeat(40));
    let brief = node.json(&["counts", "--no-ids"], 0);
    assert_eq!(brief["peers"]["a"]["corroborated"], json!({ "count": 80 }));
    assert_eq!(brief["issued"]["a"]["contradicted"]["count"], node.contradicted("a"));
    assert!(brief.to_string().len() < 1000, "{brief}");
}

#[test]
fn an_answer_that_is_compared_with_many_others_takes_one_place_in_the_window() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 3 --of-last 10", 0);
    let wrong = node.record(&["--peer", "a"]);
    for other in ["b", "c", "d"] {
        let right = node.record(&["--peer", other]);
        node.says(&format!("verdict record --about {wrong} --about {right} --ruling contradicted:a"), 0);
    }
    assert_eq!(node.says(&format!("show {wrong}"), 0).lines().filter(|line| line.starts_with("Judged")).count(), 3);
    for command in ["status", "reindex"] {
        node.says(command, 0);
        assert_eq!(node.json(&["why", "a"], 0)["why_not"]["cause"], "below_threshold");
    }
    let trial = |flags: &str| node.json_at("12:00:00", &format!("rule try --after 3{flags}"), 0)["blocks"].clone();
    assert_eq!((trial(" --of-last 10"), &trial("")[0]["peer"]), (json!([]), &json!("a")));
}

#[test]
fn a_file_that_is_sorted_by_ruling_blocks_no_healthy_peer() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 3 --of-last 10", 0);
    let in_order = node.work("12:00:00", &"busy- busy+ busy+ busy+ busy+ ".repeat(6));
    let mut sorted = in_order.clone();
    sorted.sort_by_key(|line| line.contains("pass"));
    node.write("sorted.jsonl", sorted.join("\n"));
    assert!(node.run(&["verdict", "record", "sorted.jsonl"]).error_line(2).contains("sorted by ruling"));
    assert!(node.rule_on("12:00:00", &in_order).is_empty());

    let mut really_bad = node.work("12:00:00", "bad- bad+ bad- bad+ bad-");
    really_bad.sort_by_key(|line| line.contains("pass"));
    assert_eq!(node.rule_on("12:00:00", &really_bad), ["bad blocked"]);
}

#[test]
fn a_pool_whose_only_open_member_was_never_seen_needs_attention() {
    let node = Sandbox::with_store("gateway");
    node.record(&["--peer", "main"]);
    node.says("pool set chat main fallbak", 0);
    assert!(node.says("status", 0).contains("never seen: fallbak"));
    node.says("block main", 0);
    assert_eq!(node.json(&["status"], 1)["pools"][0]["never_seen"], json!(["fallbak"]));
}

#[test]
fn a_retraction_of_passes_says_whom_the_rule_would_now_block() {
    let node = Sandbox::with_store("gateway");
    node.says("rule set --after 2 --of-last 2", 0);
    for (ruling, grader) in [("fail", "sound"), ("pass", "broken"), ("fail", "sound")] {
        let id = node.record(&["--peer", "a"]);
        node.says(&format!("verdict record --about {id} --ruling {ruling} --grader {grader}"), 0);
    }
    assert_eq!(
        node.json(&["verdict", "retract", "--grader", "broken", "--reason", "x"], 0)["would_block"],
        json!(["a"])
    );
}
