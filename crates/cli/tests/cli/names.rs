//! Names that differ only by letter case or Unicode form, and filters that can match nothing.

use serde_json::json;

use crate::support::Sandbox;

const COMPOSED: &str = "Caf\u{e9}";
const DECOMPOSED: &str = "CAFE\u{301}";

#[test]
fn a_block_holds_for_every_spelling_and_route_prints_names_as_given() {
    let sandbox = Sandbox::with_store("node");
    sandbox.says("block DeepInfra", 0);
    sandbox.says(&format!("block {COMPOSED}"), 0);
    let joined = "family\u{200d}\u{202e}";
    let routed = sandbox.run(&["route", "deepinfra", DECOMPOSED, "Cafe", " Other ", joined, "two\nlines"]).expect(0);
    assert_eq!(routed.stdout, format!("Cafe\n Other \n{joined}\ntwo\\u000alines\n"));

    assert!(sandbox.says("block DEEPINFRA", 0).contains("DeepInfra: blocked already"));
    sandbox.says("unblock deepinfra", 0);
    assert_eq!(sandbox.says("route DEEPINFRA", 0), "DEEPINFRA\n");
}

#[test]
fn actions_and_verdicts_in_any_spelling_are_one_peers() {
    let sandbox = Sandbox::with_store("node");
    sandbox.says("rule set --after 3 --per-referee 3", 0);
    for [served, judged] in [["DeepInfra", "deepinfra"], ["deepinfra", "DEEPINFRA"], ["DEEPINFRA", "DeepInfra"]] {
        let record = sandbox.record(&["--peer", served]);
        sandbox.says(&format!("verdict record --about {judged}={record} --ruling contradicted:{served}"), 0);
    }
    assert_eq!(sandbox.json(&["list", "--peer", "deepINFRA"], 0)["records"].as_array().unwrap().len(), 3);
    let counts = sandbox.json(&["counts", "deepinfra"], 0);
    assert_eq!(Vec::from_iter(counts["peers"].as_object().unwrap().keys()), ["DeepInfra"]);
    assert_eq!(sandbox.contradicted("DeepInfra"), 3);
    sandbox.says("route deepinfra", 1);
    sandbox.says("verify", 0);
}

#[test]
fn one_file_of_verdicts_may_bring_a_new_peer_in_two_spellings() {
    let sandbox = Sandbox::with_store("node");
    let line = |peer| json!({ "peer": peer, "record": sandbox.record(&[]), "ruling": "contradicted" });
    sandbox.write("results.jsonl", format!("{}\n{}\n", line("Acme"), line("ACME")));
    sandbox.says("verdict record results.jsonl", 0);
    assert_eq!(sandbox.contradicted("Acme"), 2);
}

#[test]
fn a_block_that_the_host_spells_its_own_way_applies_and_is_undone() {
    let sandbox = Sandbox::with_store("node");
    sandbox.record(&["--peer", "deepinfra"]);
    sandbox.says("host set file:blocks.json", 0);
    sandbox.write("blocks.json", r#"{"blocks": {"DeepInfra": {}}}"#);
    sandbox.says("blocks", 0);
    sandbox.says("route deepinfra", 1);
    sandbox.says("unblock deepinfra", 0);
    assert!(!sandbox.read("blocks.json").contains("DeepInfra"));
    sandbox.says("route deepinfra", 0);
}

#[test]
fn an_exemption_warns_of_an_unseen_peer_and_covers_the_spelling_that_comes() {
    let sandbox = Sandbox::with_store("node");
    let set = || sandbox.run(&["rule", "set", "--after", "1", "--never-block", "FALLBACK"]).expect(0).stderr;
    assert!(set().contains("never seen"));
    let record = sandbox.record(&["--peer", "fallback"]);
    sandbox.says(&format!("verdict record --about fallback={record} --ruling contradicted"), 0);
    sandbox.says("route fallback", 0);
    assert_eq!(set(), "");
}

#[test]
fn a_referee_is_found_in_any_spelling() {
    let sandbox = Sandbox::with_store("node");
    sandbox.add_peer("Evals", &Sandbox::with_store("evals"), None);
    sandbox.says(&format!("peer add evals {}", Sandbox::with_store("other").key()), 1);
    let record = sandbox.record(&["--peer", "provider-a"]);
    assert!(sandbox.says(&format!("verdict ask --referee EVALS --about provider-a={record}"), 0).contains("Evals"));
    sandbox.says("peer remove evals", 0);
    assert_eq!(sandbox.json(&["peer", "list"], 0)["peers"], json!([]));
}

#[test]
fn an_agent_in_any_spelling_has_one_trace() {
    let sandbox = Sandbox::with_store("node");
    let observed = json!({ "agent": "Helper", "id": "seen", "kind": "observe", "summary": "the build is red" });
    let acted = json!({ "agent": "HELPER", "kind": "act", "trigger": "self", "summary": "fix it", "uses": ["seen"] });
    sandbox.write("events.jsonl", format!("{observed}\n{acted}\n"));
    sandbox.says("halo log events.jsonl", 0);
    assert_eq!(sandbox.json(&["halo", "agents"], 0)["agents"], json!([{ "name": "Helper", "events": 2 }]));
    assert_eq!(sandbox.json(&["halo", "report", "helper"], 0), sandbox.json(&["halo", "report", "Helper"], 0));
    assert_eq!(sandbox.says("halo list helper", 0).lines().count(), 2);
    sandbox.says("halo prove helper -o level.json", 0);
}

#[test]
fn two_spellings_that_a_ledger_or_a_store_holds_stay_apart() {
    let sandbox = Sandbox::with_store("node");
    let event = |id, agent| json!({ "id": id, "ts": "2026-11-01T07:15:00Z", "agent": agent, "kind": "observe", "summary": agent });
    sandbox.write("trace.jsonl", format!("{}\n{}\n", event("e1", "Helper"), event("e2", "helper")));
    sandbox.says("import trace.jsonl", 0);
    sandbox.says("import trace.jsonl", 0);
    for source in ["", " --db trace.jsonl"] {
        for (given, meant) in [("helper", "helper"), ("Helper", "Helper"), ("HELPER", "Helper")] {
            let listed = sandbox.says(&format!("halo list {given}{source}"), 0);
            assert!(listed.lines().count() == 1 && listed.contains(meant), "{given}{source}: {listed}");
        }
    }
}

#[test]
fn a_filter_that_can_match_nothing_is_refused() {
    let sandbox = Sandbox::with_store("node");
    sandbox.record(&["--peer", "a"]);
    sandbox.says("halo log --agent helper --session monday --kind observe --summary red", 0);
    for (filter, cause) in [
        ("list --type actions", "there are action,"),
        ("list --peer b", "the peer \"b\""),
        ("list --type local_routing_choice --peer a", "only an action"),
        ("halo list --session tuesday", "the session \"tuesday\""),
        ("halo list helper --session tuesday", "the session \"tuesday\""),
        ("halo list other", "the agents are"),
    ] {
        let refusal = sandbox.run(&Vec::from_iter(filter.split(' '))).error_line(2);
        assert!(refusal.contains(cause), "{filter}: {refusal}");
    }
    for command in ["counts typo", "block typo", "halo report --session typo", "halo explain L1 --session typo"] {
        assert!(sandbox.run(&Vec::from_iter(command.split(' '))).expect(0).stderr.contains("\"typo\""), "{command}");
    }

    sandbox.says("halo list --session monday --kind act", 0);
    assert_eq!(sandbox.json(&["list", "--type", "verdict_ask"], 0)["records"], json!([]));
    sandbox.run(&["import", &crate::support::fixture("capsule/peer-ledger/rust-ledger")]).expect(0);
    assert_eq!(sandbox.json(&["list", "--type", "imported"], 0)["records"].as_array().unwrap().len(), 10);
}
