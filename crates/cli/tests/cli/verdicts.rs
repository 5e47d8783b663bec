use serde_json::{Value, json};

use crate::judging::outcomes;
use crate::support::{Sandbox, fixture, steady};

fn reasons(node: &Sandbox) -> Vec<Value> {
    node.json(&["counts"], 0)["not_counted"].as_array().unwrap().iter().map(|left| left["reason"].clone()).collect()
}

#[test]
fn a_verdict_counts_once_if_it_was_asked_for_first_and_opens_down_to_its_records() {
    let (node, [r1, _]) = Sandbox::with_referees();
    let (a, b) = (node.record(&["--peer", "a", "--model", "m"]), node.record(&["--peer", "b=2", "--model", "m"]));
    let ask = node.says(&format!("--json verdict ask --referee r1 --about a={a} --about b=2={}", &b[..8]), 0);
    let delivery = r1.issue(&ask, "contradicted:a");
    let first = node.receive(&delivery);
    assert_eq!(node.receive(&delivery)["repeated"], true);
    assert_eq!(node.receive(&r1.issue(&ask, "corroborated"))["not_counted"], "repeated");

    // An ask that comes after its verdict does not make it count.
    let stranger = Sandbox::with_store("stranger");
    stranger.run(&["peer", "add", "r1", &r1.key()]).expect(0);
    let unasked = r1.issue(&stranger.ask_about("r1", "a"), "contradicted");
    let record = node.receive(&unasked)["judged"][0]["record"].as_str().unwrap().to_owned();
    node.pipe(&["import", "-"], stranger.says("export", 0)).expect(0);
    node.says(&format!("verdict ask --referee r1 --about a={record}"), 0);
    node.receive(&unasked);
    assert_eq!(reasons(&node), ["repeated", "not_asked"]);

    node.judge("a", "inconclusive", &[]);
    let counts = node.json(&["counts"], 0);
    let id = first["verdict_capsule_id"].as_str().unwrap();
    assert_eq!(counts["peers"]["a"]["contradicted"], json!({ "count": 1, "verdict_capsule_ids": [id] }));
    assert_eq!(counts["by_model"]["b=2"]["m"]["corroborated"]["count"], 1);
    assert_eq!(
        (&counts["issued"]["a"]["inconclusive"]["count"], &counts["epistemic_type"]),
        (&json!(1), &json!("derived_metric"))
    );
    assert_eq!(node.json(&["counts", "--to", "2020-01-01T00:00:00Z"], 0)["peers"]["a"]["contradicted"]["count"], 0);
    insta::assert_snapshot!(steady(&node.says("counts", 0)));

    let verdict = &node.json(&["show", &id[..10]], 0)["verdict"];
    assert_eq!([&verdict["judged"][0]["record"], &verdict["judged"][1]["record"]], [&a, &b]);
    assert_eq!(node.json(&["show", verdict["ask"].as_str().unwrap()], 0)["record_type"], "verdict_ask");

    node.says("peer remove r1", 0);
    assert_eq!(node.contradicted("a"), 0);
    assert!(node.pipe(&["verdict", "receive", "-"], delivery).error_line(1).contains("line 1: no key is on file"));
    node.says("verify", 0);
}

#[test]
fn a_record_that_merely_holds_a_received_verdict_is_never_counted() {
    let (other, [r1, _]) = Sandbox::with_referees();
    let (a, b) = (other.record(&["--peer", "a"]), other.record(&["--peer", "b"]));
    let ask = other.says(&format!("verdict ask --referee r1 --about a={a} --about b={b}"), 0);
    let received = other.receive(&r1.issue(&ask, "contradicted:a"));
    other.says("block b", 0);
    let capsule = other.json(&["show", received["id"].as_str().unwrap()], 0)["record"].clone();
    let blocks = &capsule["model_attestation"]["compute_attestation"];
    assert!(blocks["adjudication_received"].is_object());

    // Even the same key does not make another log's records this one's.
    let node = Sandbox::new();
    node.run(&["init", "--key", other.path("store/key.pem").to_str().unwrap()]).expect(0);
    node.run(&["peer", "add", "r1", &r1.key()]).expect(0);
    node.says("rule set --after 1", 0);
    node.pipe(&["import", "-"], other.says("export", 0)).expect(0);
    let line = json!({ "action": "adjudication_received", "input": blocks, "output": capsule, "keep": true });
    node.pipe(&["record", "-"], line.to_string()).expect(0);

    assert_eq!(node.json(&["counts"], 0)["peers"], json!({}));
    assert!(node.outcomes("rule run", 0).is_empty());
    assert_eq!(node.says("route a b", 0), "a\nb\n");
    node.says("verify", 0);
}

#[test]
fn verdicts_are_taken_or_refused_as_mesh_llm_signs_and_checks_them() {
    let file: Value = serde_json::from_slice(&std::fs::read(fixture("history/verdict-check.json")).unwrap()).unwrap();
    let mut taken = 0;
    for case in file["cases"].as_array().unwrap() {
        let (node, input, facts) = (Sandbox::with_store("gateway"), &case["input"], &case["expect"]["facts"]);
        for (name, key) in input["peer_keys"].as_object().unwrap() {
            // A key that is not usable is refused here, and its verdict below.
            node.run(&["peer", "add", name, key.as_str().unwrap()]);
        }
        let delivery = json!({ "adjudication_delivery": 1, "verdict_capsule": input["capsule"] });
        let ran = node.pipe(&["--json", "verdict", "receive", "-"], format!("{delivery:#}"));
        // Mesh-LLM takes a verdict that names one record twice, and never counts it. Here it is refused.
        assert_eq!(ran.code == 0, facts["halves"][0] != facts["halves"][1], "{}: {ran:?}", case["name"]);
        if let Ok(verdict) = serde_json::from_str::<Value>(&ran.stdout) {
            assert_eq!((&verdict["ruling"], &verdict["not_counted"]), (&facts["verdict"], &json!("not_asked")));
            taken += 1;
        }
    }
    assert!(taken > 0);
}

#[test]
fn refereeing_for_someone_else_never_blocks_our_own_peer() {
    let (node, [r1, _]) = Sandbox::with_referees();
    r1.says("rule set --after 1", 0);
    r1.issue(&node.ask_about("r1", "a"), "contradicted:a");
    assert!(r1.outcomes("rule run", 0).is_empty());
    assert_eq!(r1.contradicted("a"), 0);
    assert_eq!(r1.json(&["counts"], 0)["issued_for_others"]["a"]["contradicted"]["count"], 1);
    assert_eq!(outcomes(&r1.judge("a", "contradicted", &[])), ["blocked"]);
    r1.says("verify", 0);
}

#[test]
fn what_does_not_fit_is_refused_in_one_line_and_seals_nothing() {
    let (node, [r1, r2]) = Sandbox::with_referees();
    let (record, ask) = (node.record(&["--peer", "a"]), node.ask_about("r1", "a"));
    let (delivery, before) = (r1.issue(&ask, "corroborated"), node.says("list", 0));
    let refusals = [
        (&node, format!("verdict ask --referee r1 --about b={record}"), "", 1, "served by \"a\""),
        (&node, format!("verdict ask --referee r3 --about a={record}"), "", 2, "peer add"),
        (&node, format!("verdict ask --referee r1 --about a={}", "0".repeat(64)), "", 2, "no record"),
        (&r2, "verdict issue - --ruling corroborated".into(), &ask, 1, "referee whose key"),
        (&r1, "verdict issue - --ruling contradicted:b".into(), &ask, 2, "a peer that is judged"),
        (&node, "verdict receive -".into(), &delivery.replace("corroborated", "inconclusive"), 1, "line 1"),
        (&node, "verdict receive -".into(), &ask, 2, "not a delivery"),
        (&node, "verdict receive -".into(), "", 2, "no delivery"),
    ];
    for (node, command, input, code, cause) in refusals {
        let line = node.pipe(&command.split(' ').collect::<Vec<_>>(), input).error_line(code);
        assert!(line.contains(cause), "{command}: {line}");
    }
    assert_eq!(node.says("list", 0), before);
}

#[test]
fn judging_a_file_is_safe_to_repeat_and_a_bad_line_stops_it_before_it_starts() {
    let node = Sandbox::with_store("gateway");
    let ids =
        node.pipe(&["record", "-"], "{\"action\":\"chat\",\"peer\":\"héllo wörld\"}\n".repeat(3)).expect(0).stdout;
    let line = |id| json!({ "peer": "héllo wörld", "record": id, "ruling": "Contradicted" }).to_string() + "\n";
    let lines: String = ids.lines().chain(ids.lines().take(1)).map(line).collect();
    node.write("bad.jsonl", lines.clone() + &line("00000000"));
    assert!(node.run(&["verdict", "record", "bad.jsonl"]).error_line(2).contains("bad.jsonl, line 5"));
    assert_eq!(node.contradicted("héllo wörld"), 0);

    node.write("results.jsonl", &lines);
    node.says("verdict record results.jsonl", 0);
    assert_eq!(node.says("verdict record results.jsonl", 0).matches("held already").count(), 4);
    let changed = node.pipe(&["verdict", "record", "-"], lines.replace("Contradicted", "corroborated")).expect(0);
    assert!(changed.stderr.contains("judged once"));
    assert_eq!(node.contradicted("héllo wörld"), 3);
    assert_eq!(node.json(&["verify"], 0)["records"], 9);
}

#[test]
fn a_referee_is_told_when_it_rules_on_the_same_records_again() {
    let (node, [referee, _]) = Sandbox::with_referees();
    let ask = node.ask_about("r1", "a");
    let issue = |ruling| referee.pipe(&["verdict", "issue", "-", "--ruling", ruling], &*ask).expect(0).stderr;
    assert_eq!(issue("contradicted"), "");
    assert!(issue("corroborated").contains("has ruled on these records before"));
}
