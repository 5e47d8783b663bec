//! Witnesses: delivery, receipts, and `witness serve`.

use base64::prelude::{BASE64_STANDARD, Engine};
use hindlog_local_log::{Checkpoint, Cut, LEGACY_CONTENT_TYPE, MemoryTree, Peaks, Receipt, Signer, Size};
use hindlog_wire::{Digest, SigningKey, Timestamp};
use rustix::process::Signal;
use serde_json::Value;

use crate::servers::{eventually, reply, stand_in};
use crate::support::Sandbox;

fn grow(node: &Sandbox) {
    node.record(&[]);
    node.run(&["checkpoint"]).expect(0);
}

fn delivery(node: &Sandbox, code: i32) -> Value {
    node.json(&["status"], code)["witnesses"][0].clone()
}

#[test]
fn a_witnessed_card_verifies_and_a_restored_responder_is_caught_by_both() {
    let (node, notary) = (Sandbox::with_store("gateway"), Sandbox::with_store("notary"));
    let (stranger, member, key) = (Sandbox::stranger(), Sandbox::with_store("member"), node.key());
    let witness = notary.listen(&["witness", "serve"]);
    let pinned = format!("{}={}", witness.url, notary.key());
    node.run(&["witness", "add", &witness.url, "--key", &notary.key()]).expect(0);
    grow(&node);
    node.snapshot("old");
    node.record(&[]);
    let server = node.listen(&["serve"]);
    eventually(|| delivery(&node, 0)["backlog"] == 0);

    stranger.run(&["ask", &server.url, "--key", &key, "--witness", &pinned, "-o", "january"]).expect(0);
    assert_eq!(
        stranger.json(&["verify", "january", "--key", &key, "--witness", &pinned], 0)["witnessed_by"][0],
        witness.url
    );
    stranger.run(&["verify", "january", "--key", &key, "--witness", &format!("{}={key}", witness.url)]).expect(1);
    stranger.run(&["verify", "january", "--key", &key, "--witness", &format!("http://127.0.0.1:1={key}")]).expect(3);
    member.run(&["ask", &server.url, "--key", &key]).expect(0);
    server.stop(Signal::TERM);

    // The witness keeps its state over a restart, and the responder loses its own.
    let address = witness.address().to_owned();
    witness.stop(Signal::INT);
    let _witness = notary.listen_at(&address, &["witness", "serve"]);
    node.roll_back_to("old");
    let server = node.listen(&["serve"]);
    assert_eq!(member.json(&["ask", &server.url, "--key", &key], 1)["continuity"], "rollback");
    grow(&node);
    let forked = member.json(&["ask", &server.url, "--key", &key], 1);
    assert_eq!((&forked["state"], &forked["continuity"]), (&"artifact_verification_failed".into(), &"fork".into()));
    let kept = member.run(&["--json", "show", forked["outcome_record"].as_str().unwrap()]).expect(0).stdout;
    for name in ["earlier", "later"] {
        let statement = forked["conflict"][name].as_str().unwrap();
        assert!(kept.contains(statement));
        member.write(name, hindlog_wire::hex::decode(statement).unwrap());
    }
    assert_eq!(member.json(&["verify", "later", "--key", &key, "--since", "earlier"], 1)["continuity"], "fork");
    stranger.run(&["ask", &server.url, "--key", &key, "--witness", &pinned, "-o", "february"]).expect(3);
    assert_eq!(stranger.json(&["verify", "february", "--key", &key, "--since", "january"], 1)["continuity"], "fork");
    assert!(delivery(&node, 1)["last_error"].as_str().unwrap().contains("another history"));
    assert_eq!(notary.json(&["status"], 0)["records"], 0);
    for store in [node, notary, member] {
        store.run(&["verify"]).expect(0);
    }
}

#[test]
fn a_wrong_witness_key_fails_the_check_but_neither_blames_the_peer_nor_hides_its_rollback() {
    let (node, notary, member) =
        (Sandbox::with_store("gateway"), Sandbox::with_store("notary"), Sandbox::with_store("member"));
    let (witness, key) = (notary.listen(&["witness", "serve"]), node.key());
    node.run(&["witness", "add", &witness.url, "--key", &notary.key()]).expect(0);
    grow(&node);
    node.snapshot("old");
    grow(&node);
    let ask = || {
        let (server, wrong) = (node.listen(&["serve"]), format!("{}={key}", witness.url));
        let report = member.json(&["ask", &server.url, "--key", &key, "--witness", &wrong], 1);
        server.stop(Signal::TERM);
        report
    };
    assert_eq!(ask()["witnessed_by"], serde_json::json!([]));
    assert_eq!(member.json(&["counts"], 0)["requests"][&key]["artifact_verified"]["count"], 1);

    node.roll_back_to("old");
    let report = ask();
    assert_eq!((&report["state"], &report["continuity"]), (&"artifact_verification_failed".into(), &"rollback".into()));
}

#[test]
fn checkpoints_wait_for_a_witness_that_is_down_and_then_go_in_order() {
    let (node, notary) = (Sandbox::with_store("gateway"), Sandbox::with_store("notary"));
    let witness = notary.listen(&["witness", "serve"]);
    let (address, pinned) = (witness.address().to_owned(), format!("{}={}", witness.url, notary.key()));
    node.run(&["witness", "add", &witness.url, "--key", &notary.key()]).expect(0);
    witness.stop(Signal::TERM);
    (0..3).for_each(|_| grow(&node));
    node.run(&["witness", "deliver"]).expect(3);
    assert_eq!(delivery(&node, 0)["backlog"], 3);
    node.run(&["--now", "2099-01-01T00:00:00Z", "status"]).expect(1);
    node.run(&["export", "audit"]).expect(0);

    let _witness = notary.listen_at(&address, &["witness", "serve"]);
    let _server = node.listen(&["serve"]);
    eventually(|| delivery(&node, 0)["backlog"] == 0);
    node.run(&["verify", "audit", "--key", &node.key(), "--witness", &pinned]).expect(3);
    node.run(&["export", "audit"]).expect(0);
    for path in ["audit", "audit/checkpoints.jsonl", "store"] {
        node.run(&["verify", path, "--key", &node.key(), "--witness", &pinned]).expect(0);
    }
}

#[test]
fn delivery_resumes_where_the_witness_stands() {
    let (node, notary) = (Sandbox::with_store("gateway"), Sandbox::with_store("notary"));
    (0..3).for_each(|_| grow(&node));
    node.run(&["checkpoint", "-o", "third"]).expect(0);
    let witness = notary.listen(&["witness", "serve"]);
    let third = std::fs::read(node.path("third")).unwrap();
    let first_answer = witness.post("/checkpoints", LEGACY_CONTENT_TYPE, &third);
    node.run(&["witness", "add", &witness.url, "--key", &notary.key()]).expect(0);
    grow(&node);
    node.run(&["verify", "--witness", &format!("{}={}", witness.url, notary.key())]).expect(0);
    assert_eq!(witness.post("/checkpoints", LEGACY_CONTENT_TYPE, &third), first_answer);
}

#[test]
fn only_a_receipt_under_the_pinned_key_counts() {
    let (node, notary, other) =
        (Sandbox::with_store("gateway"), Sandbox::with_store("notary"), Sandbox::with_store("other"));
    let witness = notary.listen(&["witness", "serve"]);
    for url in [witness.url.clone(), stand_in(|_, stream| reply(stream, 200, b"{}"))] {
        node.run(&["witness", "add", &url, "--key", &other.key()]).expect(0);
        node.run(&["checkpoint"]).expect(0);
        assert_eq!(delivery(&node, 1)["stuck"], true);
        node.run(&["verify", "--witness", &format!("{url}={}", notary.key())]).expect(3);
        node.run(&["witness", "remove", &url]).expect(0);
    }
    node.run(&["status"]).expect(0);
}

#[test]
fn a_witness_refuses_what_is_no_checkpoint_and_a_log_under_another_key() {
    let notary = Sandbox::with_store("notary");
    let [(owner, first), (_, second)] = [(); 2].map(|()| {
        let node = Sandbox::new();
        node.run(&["init", "--log-id", "one-log"]).expect(0);
        node.record(&[]);
        node.run(&["checkpoint", "-o", "statement"]).expect(0);
        let statement = std::fs::read(node.path("statement")).unwrap();
        (node, statement)
    });
    let closed = notary.listen(&["witness", "serve", "--only-peers"]);
    assert_eq!(closed.post("/checkpoints", LEGACY_CONTENT_TYPE, &first).0, 403);
    notary.add_peer("owner", &owner, None);
    assert_eq!(closed.post("/checkpoints", LEGACY_CONTENT_TYPE, &first).0, 200);

    let (witness, mut spoiled) = (notary.listen(&["witness", "serve"]), first.clone());
    *spoiled.last_mut().unwrap() ^= 1;
    let status = |body: &[u8]| witness.post("/checkpoints", LEGACY_CONTENT_TYPE, body).0;
    assert_eq!([status(b""), status(&first[..40]), status(&spoiled), status(&second)], [400, 400, 401, 403]);
    assert_eq!(witness.post("/checkpoints", "application/json", &first).0, 415);
    let authority: Value = serde_json::from_slice(&witness.get("/anchor/authority-pubkey").1).unwrap();
    assert_eq!(authority["pubkey_hex"], notary.key());
}

#[test]
fn a_successor_starts_its_own_delivery_and_honours_earlier_grants_and_promises() {
    let (node, notary, auditor) =
        (Sandbox::with_store("gateway"), Sandbox::with_store("notary"), Sandbox::with_store("auditor"));
    let (id, witness) = (node.record(&[]), notary.listen(&["witness", "serve"]));
    node.run(&["witness", "add", &witness.url, "--key", &notary.key()]).expect(0);
    node.add_peer("auditor", &auditor, None);
    node.run(&["peer", "grant", "auditor", "--record", &id]).expect(0);
    node.run(&["promise", "--record", &id, "--until", "2099-01-01T00:00:00Z"]).expect(0);
    grow(&node);
    std::fs::rename(node.path("store"), node.path("old")).unwrap();
    node.run(&["init", "--succeed", "old"]).expect(0);
    node.run(&["checkpoint"]).expect(0);
    let (server, key, pinned) = (node.listen(&["serve"]), node.key(), format!("{}={}", witness.url, notary.key()));
    let answer = auditor.json(&["ask", &server.url, "--key", &key, "--witness", &pinned, "--record", &id], 0);
    assert_eq!(answer["commitment"]["key_id"], key);
}

#[test]
fn a_witness_takes_both_forms_of_a_checkpoint_in_either_order() {
    let (node, notary) = (Sandbox::with_store("gateway"), Sandbox::with_store("notary"));
    let witness = notary.listen(&["witness", "serve"]);
    for draft_first in [true, false, true] {
        node.sh("$0 record --action a && $0 checkpoint -o legacy && $0 checkpoint -o draft --draft");
        let mut forms = [("legacy", "legacy"), ("draft", "sig_structure")];
        forms.rotate_left(draft_first.into());
        for (file, scheme) in forms {
            let statement = std::fs::read(node.path(file)).unwrap();
            let answer = witness.post("/checkpoints", LEGACY_CONTENT_TYPE, &statement);
            assert_eq!(answer.0, 200, "{file}");
            assert_eq!(witness.post("/checkpoints", "application/cose", &statement), answer);
            let answer: Value = serde_json::from_slice(&answer.1).unwrap();
            assert_eq!(answer["entry_hash_scheme"], scheme);
            let receipt = BASE64_STANDARD.decode(answer["receipt_b64"].as_str().unwrap()).unwrap();
            let entry = Checkpoint::verify(&statement, None).unwrap().witness_entry().unwrap();
            Receipt::verify(&receipt, &entry, &notary.key().parse().unwrap()).unwrap();
        }
    }
}

#[test]
fn a_witness_keeps_one_history_of_a_log_across_forms_and_takes_an_idle_draft_checkpoint() {
    let notary = Sandbox::with_store("notary");
    let witness = notary.listen(&["witness", "serve"]);
    let key = SigningKey::from_seed([7; 32]);
    let sign = |issuer, branch: &str, from, to| {
        let log: MemoryTree = (0..to).map(|index| Digest::of(format!("{branch} {index}"))).collect();
        let previous = Peaks::read(&log, Size::from_leaves(from).unwrap()).unwrap();
        let signer = Signer { issuer, ..Signer::new(&key, "log") };
        Cut::new(&log, &previous, log.peaks()).unwrap().sign(&signer, Timestamp::EPOCH).unwrap()
    };
    let post = |checkpoint: Checkpoint| witness.post("/checkpoints", LEGACY_CONTENT_TYPE, checkpoint.bytes()).0;
    assert_eq!(post(sign("log", "main", 0, 3).legacy.unwrap()), 200);
    assert_eq!(post(sign("log", "fork", 0, 3).draft02), 409);
    assert_eq!(post(sign("log", "fork", 3, 3).draft02), 409);
    assert_eq!(post(sign("log", "main", 3, 3).draft02), 200);
    assert_eq!(post(sign("log", "main", 3, 5).draft02), 200);
    assert_eq!(post(sign("log", "main", 3, 6).legacy.unwrap()), 409);

    // Another issuer's log of the same name is another log. It earns the first one no receipt for a fork.
    assert_eq!(post(sign("other", "fork", 0, 3).draft02), 200);
    assert_eq!(post(sign("other", "main", 3, 5).draft02), 409);
    assert_eq!(post(sign("other", "fork", 0, 3).legacy.unwrap()), 409);
    assert_eq!(post(sign("log", "main", 5, 6).legacy.unwrap()), 200);
}
