//! `disclose` and `erase`.

use crate::support::Sandbox;

#[test]
fn a_disclosure_is_sealed_and_shows_only_what_was_chosen() {
    let node = Sandbox::with_store("gateway");
    let id =
        node.record(&["--keep", "--input", "\"the question\"", "--output", "\"the answer\"", "--peer", "provider-a"]);
    let envelope = node.run(&["disclose", &id[..8], "--only", "output"]).expect(0).stdout;
    assert!(envelope.contains("the answer") && !envelope.contains("the question") && !envelope.contains("provider-a"));
    node.write("envelope", &envelope);
    assert_eq!(node.json(&["verify", "envelope", "--key", &node.key()], 0)["disclosures_matched"], 1);
    assert!(node.run(&["disclose", &node.record(&["--input", "1"])]).error_line(1).contains("--keep"));
    assert_eq!(node.record_types(), ["action", "disclosure", "action"]);
}

#[test]
fn proofs_keep_working_after_an_erasure() {
    let (node, auditor) = (Sandbox::with_store("gateway"), Sandbox::with_store("auditor"));
    let id = node.record(&["--keep", "--input", "\"a secret\"", "--peer", "provider-a", "--once", "k"]);
    node.add_peer("auditor", &auditor, None);
    node.run(&["peer", "grant", "auditor", "--record", &id]).expect(0);
    let server = node.listen(&["serve"]);
    let ask =
        || auditor.json(&["ask", &server.url, "--key", &node.key(), "--record", &id], 0)["artifact_digest"].clone();
    let before = ask();
    assert_eq!(node.erase_for_good(&[&id])["records"][0]["erased"][0], "agent_input");
    assert_eq!(ask(), before);
    assert!(node.run(&["disclose", &id]).error_line(1).contains("erased"));
    node.run(&["erase", &id]).expect(0);
    assert_eq!(node.record_types().iter().filter(|name| *name == "lifecycle").count(), 1);
    node.run(&["verify"]).expect(0);
    node.run(&["reindex"]).expect(0);
    assert_eq!(node.record(&["--keep", "--input", "\"a secret\"", "--peer", "provider-a", "--once", "k"]), id);
    node.run(&["verify"]).expect(0);
}

/// SQLite moves rows between pages as they split and merge. A server holds the write-ahead log open meanwhile.
#[test]
fn no_copy_of_an_erased_payload_stays_in_any_file() {
    let node = Sandbox::with_store("gateway");
    let _server = node.listen(&["serve"]);
    let mut random = fastrand::Rng::with_seed(4);
    let line = |_| {
        let length = if random.u8(..10) == 0 { random.usize(500..9000) } else { random.usize(1..500) };
        let input = String::from_iter((0..length).map(|_| random.alphanumeric()));
        format!("{{\"action\":\"chat\",\"keep\":true,\"input\":\"{input}\"}}\n")
    };
    let ids = node.pipe(&["record", "-"], (0..900).map(line).collect::<String>()).expect(0).stdout;
    for third in 0..3 {
        let mut chosen: Vec<_> = ids.lines().skip(third).step_by(3).collect();
        random.shuffle(&mut chosen);
        node.erase_for_good(&chosen);
    }
}

#[test]
fn a_note_and_a_halo_summary_can_be_erased_and_what_rests_on_their_records_still_works() {
    let node = Sandbox::with_store("gateway");
    let deal = node.json(&["deal", "open", "--with", "a secret party"], 0);
    let reference = deal["deal"].as_str().unwrap();
    let step = node.json(&["deal", "step", reference, "completed", "--note", "a secret note"], 0);
    let event =
        r#"{"agent":"a","kind":"act","trigger":"request","summary":"a secret summary","target":"a secret target"}"#;
    node.pipe(&["halo", "log", "-"], event).expect(0);
    let event =
        node.run(&["export"]).expect(0).stdout.lines().find(|line| line.contains("halo_event")).unwrap().to_owned();
    let event: serde_json::Value = serde_json::from_str(&event).unwrap();
    let ids = [&deal["id"], &step["id"], &event["capsule_id"]].map(|id| id.as_str().unwrap());
    node.erase_for_good(&ids);
    assert!(ids.iter().all(|id| !node.run(&["show", id]).expect(0).stdout.contains("a secret")));
    node.run(&["deal", "share", "--to", "market", reference, "-o", "history"]).expect(0);
    for command in [&["halo", "report", "a"][..], &["verify"], &["reindex"], &["verify"]] {
        node.run(command).expect(0);
    }
}

#[test]
fn an_erasure_that_took_only_a_verdicts_note_can_be_repeated() {
    let node = Sandbox::with_store("node");
    let id = node.record(&["--peer", "a"]);
    let verdict = format!(r#"{{"record": "{id}", "ruling": "fail", "note": "it quotes the prompt"}}"#);
    node.pipe(&["verdict", "record", "-"], verdict).expect(0);
    node.erase_for_good(&[&id]);
    assert!(node.run(&["erase", &id]).expect(0).stdout.contains("nothing more"));
}
