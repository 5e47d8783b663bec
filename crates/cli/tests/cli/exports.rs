//! An export names no peer and no referee, unless older or imported records do and the operator allows it.

use std::collections::BTreeSet;

use hindlog_wire::Digest;
use serde_json::Value;

use crate::routing::lose_private;
use crate::servers::stand_in;
use crate::stored::format_1;
use crate::support::{Sandbox, input};

/// Every id, key and digest in a text.
fn hex_values(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_ascii_hexdigit()).filter(|word| word.len() >= 64).collect()
}

#[test]
fn no_record_names_another_party_or_can_be_matched_with_that_partys_log() {
    let (node, referee) = (Sandbox::with_store("gateway"), Sandbox::with_store("the-referee"));
    let server = referee.listen(&["serve"]);
    let silent = stand_in(|_, stream| drop(stream));
    node.add_peer("the-referee", &referee, Some(&server.url));
    referee.add_peer("the-asker", &node, None);
    node.says("rule set --after 1 --never-block provider-z", 0);

    let judged = ["provider-a", "provider-b", "provider-c"].map(|peer| node.record(&["--peer", peer]));
    let [a, b, c] = &judged;
    for about in [format!("provider-a={a}"), format!("provider-a={a} --about provider-b={b}")] {
        let ask = node.says(&format!("verdict ask --referee the-referee --model the-model --about {about}"), 0);
        node.receive(&referee.issue(&ask, "contradicted:provider-a"));
    }
    node.says(&format!("verdict record --about provider-c={c} --ruling fail"), 0);
    node.says("unblock provider-c", 0);
    let theirs = referee.record(&[]);
    referee.says(&format!("peer grant the-asker --record {theirs}"), 0);
    node.says(&format!("ask the-referee --record {theirs}"), 0);
    node.says(&format!("ask {silent} --key {} --timeout 1", referee.key()), 3);
    node.says("peer remove the-referee", 0);

    let (ours, theirs) = (node.says("export", 0), referee.says("export", 0));
    let types = ["peer_trust", "verdict_ask", "adjudication_received", "evidence_response", "recorded_absence"];
    assert!(types.iter().all(|name| ours.contains(name)));
    assert!(["evidence_grant", "evidence_request_answered"].iter().all(|name| theirs.contains(name)));
    for secret in ["provider-", "the-referee", "the-asker", "the-model", "contradicted", "127.0.0.1"] {
        assert!(!ours.contains(secret), "{secret}");
        assert!(secret == "the-referee" || !theirs.contains(secret), "{secret}");
    }
    assert_eq!(Vec::from_iter(hex_values(&ours).intersection(&hex_values(&theirs))), [""; 0].each_ref());
    assert!(!ours.contains(&Digest::of("provider-a").to_string()));
    // A judged record's id stands only in that record, in its signature, and in the chain of the next record.
    assert_eq!(judged.map(|id| ours.matches(&id).count()), [3; 3]);

    for store in [&node, &referee] {
        let counts = store.says("counts", 0);
        store.sh("$0 verify && $0 reindex && $0 export audit && $0 verify audit --key $($0 key)");
        assert_eq!(store.says("counts", 0), counts);
    }
    assert_eq!(node.json(&["rule", "show"], 0)["rule"]["never_block"][0], "provider-z");
}

#[test]
fn older_or_imported_records_with_names_are_counted_and_need_a_flag() {
    let old = format_1();
    let naming = ["peer_trust", "verdict", "adjudication", "evidence_", "recorded_absence"];
    let listed = old.json(&["list", "--all"], 0);
    let types = listed["records"].as_array().unwrap().iter().filter_map(|record| record["record_type"].as_str());
    assert_eq!(types.filter(|name| naming.iter().any(|part| name.contains(part))).count(), 14);

    for command in [&["export"][..], &["export", "audit"]] {
        let ran = old.run(command);
        assert_eq!(ran.stdout, "");
        let error = ran.error_line(1);
        assert!(error.contains("in 14 older or imported records") && error.contains("--with-names"), "{error}");
    }
    assert!(!old.path("audit/capsules.jsonl").exists());
    old.judge("provider-new", "fail", &[]);
    assert_eq!(old.json(&["export", "audit", "--with-names"], 0)["records_with_names"], 14);
    assert!(!old.read("audit/capsules.jsonl").contains("provider-new"));

    let archive = Sandbox::with_store("archive");
    archive.run(&["import", old.path("audit").to_str().unwrap()]).expect(0);
    assert!(archive.run(&["export"]).error_line(1).contains("in 14 older or imported records"));
    assert!(archive.run(&["export", "--with-names"]).error_line(0).contains("in 14 older or imported records"));
}

#[test]
fn an_ask_of_the_first_release_is_answered_and_a_new_one_must_open() {
    let referee = Sandbox::new();
    referee.write("seed", format!("{:064}", 7));
    referee.says("init --name evals --key seed", 0);
    let delivery = referee.run(&["verdict", "issue", &input("ask-version-1.json"), "--ruling", "contradicted"]);
    assert!(delivery.expect(0).stdout.contains("contradicted:provider-a"));

    let node = Sandbox::with_store("gateway");
    node.add_peer("evals", &referee, None);
    let forged = node.ask_about("evals", "provider-a").replace("provider-a", "provider-b");
    let error = referee.pipe(&["verdict", "issue", "-", "--ruling", "contradicted"], forged).error_line(1);
    assert!(error.contains("`opening`"), "{error}");
}

#[test]
fn a_lost_salt_revives_no_key_no_grant_and_no_earlier_rule() {
    let seq_of = |node: &Sandbox, command: &str| -> Value {
        node.says(command, 0);
        node.json(&["list"], 0)["records"].as_array().unwrap().last().unwrap()["seq"].clone()
    };
    for (command, listing, absent) in [
        ("peer remove r1", "peer list", "r1"),
        ("peer remove r1", "peer grants", "record"),
        ("peer revoke r1", "peer grants", "record"),
        ("rule set --after 1 --never-block a", "--json rule show", "after"),
    ] {
        let (node, _) = Sandbox::with_referees();
        node.says(&format!("peer grant r1 --record {}", node.record(&["--peer", "a"])), 0);
        node.says("rule set --after 1", 0);
        assert!(node.says(listing, 0).contains(absent));
        let seq = seq_of(&node, command);
        lose_private(&node, &seq);
        assert!(node.run(&["reindex"]).error_line(0).contains(&format!("position {seq} is lost")));
        assert!(!node.says(listing, 0).contains(absent), "{command}");
        node.says("verify", 0);
    }
}

#[test]
fn an_export_does_not_show_which_actions_share_an_agent_or_a_session() {
    let node = Sandbox::with_store("gateway");
    let [first, second] = [(); 2].map(|()| {
        let id = node.record(&["--agent", "helper", "--session", "tuesday"]);
        node.json(&["show", &id], 0)["record"]["model_attestation"]["compute_attestation"].clone()
    });
    for member in ["agent_digest", "session_digest"] {
        assert!(first[member].is_string() && first[member] != second[member]);
    }
}
