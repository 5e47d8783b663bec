//! Proofs of a HALO level, checked by someone with no store.

use serde_json::{Value, json};

use crate::halo::{LOOP, with_loop};
use crate::support::{PEER_KEY, Sandbox, steady};

fn prove(sandbox: &Sandbox, agent: &str) -> String {
    sandbox.run(&["halo", "prove", agent, "-o", "proof.json"]).expect(0);
    sandbox.read("proof.json")
}

#[test]
fn a_stranger_recomputes_the_level_and_learns_only_the_agents_name() {
    let (holder, stranger) = (Sandbox::with_store("node"), Sandbox::new());
    holder.pipe(&["import", "-"], LOOP.lines().take(3).collect::<Vec<_>>().join("\n")).expect(0);
    holder.pipe(&["halo", "log", "-"], LOOP.lines().skip(3).collect::<Vec<_>>().join("\n")).expect(0);
    let proof = prove(&holder, "demo");
    assert_eq!(prove(&holder, "demo"), proof);
    assert!(proof.contains("demo") && ["day-", "tea", "offer"].iter().all(|text| !proof.contains(text)));

    stranger.write("proof.json", &proof);
    let verified = stranger.run(&["verify", "proof.json", "--key", &holder.key()]).expect(0).stdout;
    insta::assert_snapshot!(steady(&verified));
    let report = stranger.json(&["verify", "proof.json"], 3);
    assert_eq!((&report["level"], &report["agent"], &report["imported"]), (&5.into(), &"demo".into(), &json!(["e2"])));
    stranger.run(&["verify", "proof.json", "--key", PEER_KEY]).expect(1);
}

#[test]
fn a_retracted_event_is_never_chosen() {
    let sandbox = with_loop();
    sandbox.run(&["halo", "retract", "e4"]).expect(0);
    let proof = sandbox.json(&["halo", "prove", "-o", "proof.json"], 0);
    assert_eq!((&proof["level"], &proof["events"]), (&1.into(), &json!(["e2", "e3"])));
    assert_eq!(sandbox.json(&["verify", "proof.json", "--key", &sandbox.key()], 0)["level"], 1);
}

/// The JSON pointer of every number and string.
fn leaves(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(name, value)| leaves(value, format!("{at}/{name}"), found)),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(n, value)| leaves(value, format!("{at}/{n}"), found))
        }
        _ => found.push(at),
    }
}

#[test]
fn no_change_to_a_proof_passes() {
    let sandbox = with_loop();
    sandbox.pipe(&["halo", "log", "-"], LOOP.replace("demo", "twin")).expect(0);
    let [proof, twin] = ["demo", "twin"].map(|agent| serde_json::from_str::<Value>(&prove(&sandbox, agent)).unwrap());
    let mut options = hindlog::verify::Options::default();
    options.keys.push(sandbox.key().parse().unwrap());
    let failure = |edit: &dyn Fn(&mut Value)| {
        let mut changed = proof.clone();
        edit(&mut changed);
        sandbox.write("changed.json", serde_json::to_string_pretty(&changed).unwrap());
        match hindlog::verify::path(&sandbox.path("changed.json"), &options) {
            Ok(report) => {
                report.checks.into_iter().find(|c| c.status == hindlog::verify::Status::Failed).map(|c| c.detail)
            }
            Err(error) => Some(error.to_string()),
        }
    };
    assert_eq!(failure(&|_| {}), None);

    let mut pointers = Vec::new();
    leaves(&proof, String::new(), &mut pointers);
    for pointer in pointers {
        let change = |proof: &mut Value| match proof.pointer_mut(&pointer).unwrap() {
            Value::String(text) => {
                let last = text.pop();
                text.push(if last == Some('1') { '2' } else { '1' });
            }
            other => *other = json!(other.as_u64().unwrap_or(1) - 1),
        };
        assert!(failure(&change).is_some(), "{pointer}");
    }
    for index in 0..proof["events"].as_array().unwrap().len() {
        assert!(failure(&|proof| drop(proof["events"].as_array_mut().unwrap().remove(index))).is_some(), "{index}");
    }
    let spliced = failure(&|proof| proof["events"].as_array_mut().unwrap().push(twin["events"][0].clone()));
    assert_eq!(spliced.unwrap(), "e10 is not that agent's event");
    let renamed =
        failure(&|proof| ["agent", "derivation"].into_iter().for_each(|name| proof[name] = twin[name].clone()));
    assert_eq!(renamed.unwrap(), "e2 is not that agent's event");
}

#[test]
fn a_granted_key_gets_one_agents_level_and_checks_it_whole() {
    let (node, auditor) = (with_loop(), Sandbox::with_store("auditor"));
    node.pipe(&["halo", "log", "-"], LOOP.replace("demo", "twin")).expect(0);
    node.run(&["checkpoint"]).expect(0);
    node.add_peer("auditor", &auditor, None);
    let server = node.listen(&["serve"]);
    auditor.add_peer("node", &node, Some(&server.url));
    let ask = |flags: &[&str], code| auditor.json(&[&["ask", "node", "--level-of"], flags].concat(), code);
    assert_eq!(ask(&["demo"], 1)["reason"], "not_authorized");

    node.run(&["peer", "grant", "auditor", "--level-of", "nobody"]).expect(2);
    node.run(&["peer", "grant", "auditor", "--level-of", "demo"]).expect(0);
    node.run(&["reindex"]).expect(0);
    assert!(node.run(&["peer", "grants"]).expect(0).stdout.contains("the level of demo"));
    let answer = ask(&["demo", "-o", "level.json"], 0);
    assert_eq!((&answer["state"], &answer["level"]), (&"artifact_verified".into(), &5.into()));
    assert_eq!(auditor.json(&["verify", "level.json", "--key", &node.key()], 0)["level"], 5);
    assert_eq!(ask(&["twin"], 1)["reason"], "not_authorized");

    let record = node.json(&["halo", "list", "demo"], 0)["events"][1]["record"].take();
    node.run(&["erase", record.as_str().unwrap()]).expect(0);
    assert_eq!(node.json(&["halo", "list", "demo"], 0)["events"][1]["summary"], "(erased)");
    node.run(&["halo", "retract", "e7"]).expect(0);
    let lowered = ask(&["demo"], 0);
    assert_eq!(lowered["level"], 3);
    node.pipe(&["halo", "log", "-"], LOOP.replace("demo", "twin")).expect(0);
    assert_eq!(ask(&["demo"], 0)["anchor"], lowered["anchor"]);
    node.pipe(&["halo", "log", "-"], LOOP).expect(0);
    assert_eq!(ask(&["demo"], 0)["level"], 5);
    assert_eq!(
        ask(&["demo", "--pin", answer["anchor"].as_str().unwrap()], 0)["artifact_digest"],
        answer["artifact_digest"]
    );

    node.run(&["peer", "revoke", "auditor", "--level-of", "demo"]).expect(0);
    node.run(&["reindex"]).expect(0);
    assert_eq!(ask(&["demo"], 1)["reason"], "not_authorized");

    let guess = hindlog::verify::level_definition("demo").to_string();
    for store in [node, auditor] {
        store.run(&["export", "export"]).expect(0);
        store.run(&["verify"]).expect(0);
        let search = |text| store.shell(&format!("grep -rq {text} export")).status().unwrap().success();
        assert!(search("evidence_request") && !search(&guess));
    }
}
