//! A Mesh-LLM node's halves and verdicts, taken into a store.

use hindlog_capsule::Producer;
use hindlog_history::{Ask, Occasion, Subject};
use hindlog_wire::SigningKey;
use serde_json::json;

use super::four;
use super::plugin::{HALVES, ISSUED, Layout, OWN, Plugin, RECEIVED, id, lines, public_key};
use crate::support::Sandbox;

const PEERS: [&str; 2] = ["peer-a", "peer-b"];

/// A store that trusts `referee`, and has the node's halves on file.
fn store_with(node: &Plugin, referee: &str) -> Sandbox {
    let store = Sandbox::with_store("gateway");
    store.says(&format!("peer add {referee} {}", public_key(referee)), 0);
    store.pipe(&["import", "-"], lines(&node.files[HALVES])).expect(0);
    store
}

#[test]
fn stored_lines_and_a_referees_reply_are_received_and_counted() {
    for (referee, file, is_reply) in [("r1", RECEIVED, false), (OWN, ISSUED, false), (OWN, ISSUED, true)] {
        let mut node = Plugin::default();
        let verdict = node.judge(referee, PEERS, "contradicted:peer-a");
        let store = store_with(&node, referee);
        let [a, b] = [0, 1].map(|side| id(&node.files[HALVES][side]));
        store.says(&format!("verdict ask --referee {referee} --about {} --about PEER-B={b}", &a[..9]), 0);

        // Only the signed capsule is believed.
        let mut line = node.files[file][0].clone();
        line["verdict"] = "corroborated".into();
        if is_reply {
            line["adjudication_verdict"] = 1.into();
        }
        let taken = store.receive(&line.to_string());
        assert_eq!((&taken["not_counted"], &taken["judged"][0]["record"]), (&json!(null), &json!(a)));
        assert!(taken["judged"][0]["seq"].is_u64());
        assert_eq!(
            store.json(&["counts"], 0)["peers"]["peer-a"]["contradicted"]["verdict_capsule_ids"],
            json!([verdict])
        );
        store.says("verify", 0);
    }
}

#[test]
fn a_half_is_on_file_without_its_ledger_and_the_log_still_verifies_for_others() {
    let mut node = Plugin::default();
    let half = node.half("peer-a");
    let store = store_with(&node, "r1");
    assert_eq!(
        store.pipe(&["import", "-"], format!("{half:#}")).expect(0).stdout.lines().next(),
        Some("Imported 0 records; skipped 1 held already")
    );
    store.says("reindex", 0);
    assert_eq!(store.json(&["show", id(&half)], 0)["private"]["half"], half);
    store.says(&format!("verdict record --about {} --ruling contradicted", id(&half)), 0);
    assert_eq!(four(&store.json(&["counts"], 0)["peers"]["peer-a"]), [0, 1, 0, 0]);

    store.says("export audit", 0);
    store.says(&format!("verify audit --key {}", store.key()), 0);
    let exported = store.read("audit/capsules.jsonl");
    assert!(!exported.contains("peer-a") && !exported.contains(id(&half)));
}

#[test]
fn a_half_can_be_both_on_file_and_cited() {
    let mut node = Plugin::default();
    let half = node.half("peer-a");
    let store = store_with(&node, "r1");
    let promise = ["promise", "--exchange", id(&half), "--until", "2100-01-01T00:00:00Z"];
    assert!(store.run(&promise).error_line(1).contains("no record cites"));

    store.record(&["--cites", id(&half)]);
    store.run(&promise).expect(0);
    assert_eq!(store.json(&["show", id(&half)], 0)["private"]["half"], half);
}

#[test]
fn only_signed_and_sound_halves_need_no_parent() {
    let mut node = Plugin::default();
    let half = node.half("peer-a");
    node.append("first", &json!({}));
    let orphan = node.append("second", &json!({}));
    let mut edited = half.clone();
    edited["operator"] = "another".into();
    let mut unsigned = half.clone();
    unsigned.as_object_mut().unwrap().retain(|name, _| name != "signature" && name != "key_id");

    let store = Sandbox::with_store("gateway");
    for refused in [edited, unsigned, orphan] {
        store.pipe(&["import", "-"], lines(&[half.clone(), refused])).expect(1);
    }
    store.pipe(&["import", "-", "--key", &public_key("peer-b")], half.to_string()).expect(1);
    assert_eq!(store.json(&["verify"], 0)["records"], 0);
}

#[test]
fn a_half_is_never_counted_against_another_node() {
    let mut node = Plugin::default();
    let halves = ["peer-c", "peer-b"].map(|peer| node.half(peer));
    let store = store_with(&node, "r1");
    // A half that came with its whole ledger is bound to its node too.
    let own = node.half(OWN);
    store.pipe(&["import", "-"], lines(&node.log)).expect(0);
    let before = store.says("list", 0);

    for (half, served_by) in [(&halves[0], "peer-c"), (&own, OWN)] {
        for command in [&["ask", "--referee", "r1"], &["record", "--ruling", "contradicted"]] {
            let about = format!("--about=peer-a={}", id(half));
            let line = store.run(&[&["verdict"], &command[..], &[&about]].concat()).error_line(1);
            assert!(line.contains(&format!("served by {served_by:?}, not by \"peer-a\"")), "{line}");
        }
    }
    let verdict = node.verdict("r1", PEERS, &halves, "contradicted:peer-a");
    let delivery = json!({ "adjudication_delivery": 1, "verdict_capsule": verdict });
    assert!(
        store.pipe(&["verdict", "receive", "-"], delivery.to_string()).error_line(1).contains("served by \"peer-c\"")
    );
    assert_eq!(store.says("list", 0), before);
}

#[test]
fn a_referee_refuses_an_ask_that_gives_a_half_to_another_node() {
    let half = Plugin::default().half("peer-c");
    let referee = Sandbox::with_store("r1");
    let producer = Producer { operator: "asker".into(), developer: "test/1".into() };
    let occasion = Occasion { producer: &producer, provider: "test", now: hindlog::system_time(), position: 1 };
    for (peer, code) in [("peer-a", 1), ("peer-c", 0)] {
        let subject = Subject { peer: peer.into(), record: id(&half).parse().unwrap() };
        let draft = Ask::new("r1", referee.key().parse().unwrap(), &[subject], None).unwrap().draft(&occasion);
        let ask = draft.seal_without_header(&SigningKey::from_seed([1; 32]), [2; 32], None).unwrap();
        let document = format!(r#"{{"verdict_ask":1,"ask_capsule":{},"records":[{{"capsule":{half}}}]}}"#, ask.line());
        referee.pipe(&["verdict", "issue", "-", "--ruling", "contradicted"], document).expect(code);
    }
}

#[test]
fn a_half_that_another_key_signed_is_not_its_peers() {
    let signed_by = |signer| {
        let mut node = Plugin::default();
        let halves = [node.half_signed_by("peer-a", signer), node.half("peer-b")];
        node.ask("r1", &halves);
        let verdict = node.verdict("r1", PEERS, &halves, "contradicted:peer-a");
        node.hold(&verdict);
        node
    };
    let keys = PEERS.map(|peer| format!("--referee {peer}={}", public_key(peer))).join(" ");
    let count = |signer, keys: &str, code| {
        signed_by(signer).saved(Layout::Flat).says(format!("counts --mesh node {keys}").trim(), code)
    };
    assert!(count("peer-a", &keys, 0).contains("2 halves are signed by the peers"));
    assert!(count("peer-b", "", 0).contains("no key was given for the peer of 2"));
    assert!(count("peer-b", &keys, 1).contains("not signed with a key that was given for its peer"));
    assert!(count("r1", "", 1).contains("its key is that of a peer that it judges"));

    let node = signed_by("peer-b");
    let store = store_with(&node, "r1");
    store.says(&format!("peer add peer-a {}", public_key("peer-a")), 0);
    let ask = ["verdict", "ask", "--referee", "r1", "--about", id(&node.files[HALVES][0])];
    assert!(store.run(&ask).error_line(1).contains("not signed with the key on file"));
    store.pipe(&["verdict", "receive", "-"], lines(&node.files[RECEIVED])).expect(1);
}

#[test]
fn an_export_of_an_imported_half_says_that_it_names_a_node() {
    let mut node = Plugin::default();
    node.half(OWN);
    let store = Sandbox::with_store("gateway");
    store.pipe(&["import", "-"], lines(&node.log)).expect(0);
    assert!(store.run(&["export"]).error_line(1).contains("--with-names"));
}
