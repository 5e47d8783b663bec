//! `ask`: its outcomes, and what it remembers.

use std::io::Write;
use std::net::TcpStream;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;

use hindlog::input::signing_key;
use hindlog_evidence_request::{Encoding, Reason, Refusal};
use hindlog_wire::{Digest, SigningKey};
use serde_json::Value;

use crate::servers::{hang, reply, stand_in};
use crate::support::Sandbox;

const LATER: &str = "2099-01-01T00:00:00Z";

fn refusing(key: SigningKey, reason: Reason) -> impl Fn(Vec<u8>, TcpStream) + Clone + Send {
    move |request, stream| {
        let refusal =
            Refusal { request_digest: Digest::of(request), reason, issued_at: hindlog::system_time(), detail: None };
        reply(stream, 200, &refusal.sign(&key, Encoding::Json));
    }
}

/// How many requests to the peer have each outcome.
fn outcomes(node: &Sandbox, flags: &[&str], peer: &str) -> Vec<(String, u64)> {
    let counts = node.json(&[flags, &["counts"]].concat(), 0);
    let outcomes = counts["requests"][peer].as_object().cloned().unwrap_or_default();
    outcomes
        .into_iter()
        .filter_map(|(name, bucket)| Some((name, bucket["count"].as_u64().filter(|n| *n > 0)?)))
        .collect()
}

#[test]
fn a_server_that_misbehaves_is_never_recorded_as_a_refusal() {
    let (node, peer) = (Sandbox::with_store("auditor"), Sandbox::with_store("gateway"));
    node.add_peer("gateway", &peer, None);
    let key = peer.key();
    let ask = |url: &str, code| node.json(&["ask", url, "--key", &key, "--timeout", "1"], code)["state"].clone();
    let silent = [
        stand_in(hang),
        stand_in(|_, stream| drop(stream)),
        stand_in(|_, mut stream| drop(stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 900\r\n\r\n{\"reason\":"))),
        stand_in(|_, stream| reply(stream, 500, br#"{"error":"policy_declined"}"#)),
    ];
    thread::scope(|scope| {
        for url in &silent {
            scope.spawn(|| assert_eq!(ask(url, 3), "recorded_absence"));
        }
    });
    let impostor = stand_in(refusing(SigningKey::from_seed([9; 32]), Reason::NotAuthorized));
    assert_eq!(ask(&impostor, 1), "refusal_signature_invalid");
    assert_eq!(outcomes(&node, &["--now", LATER], "gateway"), [("recorded_absence".into(), 5)]);

    let honest = stand_in(refusing(signing_key(&peer.path("store/key.pem")).unwrap(), Reason::NotAuthorized));
    assert_eq!(ask(&honest, 1), "refusal");
    assert_eq!(outcomes(&node, &[], "gateway"), [("recorded_absence".into(), 5), ("refusal".into(), 1)]);
    node.run(&["verify"]).expect(0);
}

#[test]
fn a_request_whose_asker_was_killed_gets_exactly_one_outcome() {
    let (node, key) = (Sandbox::with_store("auditor"), Sandbox::with_store("gateway").key());
    let (arrived, arrival) = mpsc::channel();
    let url = stand_in(move |request, stream| {
        arrived.send(()).unwrap();
        hang(request, stream);
    });
    let mut asking =
        node.command(&["ask", &url, "--key", &key, "--timeout", "240"]).stdout(Stdio::null()).spawn().unwrap();
    arrival.recv().unwrap();
    asking.kill().and_then(|()| asking.wait()).unwrap();
    assert_eq!(outcomes(&node, &[], &key), [("pending".into(), 1)]);
    for _ in 0..2 {
        assert_eq!(outcomes(&node, &["--now", LATER], &key), [("recorded_absence".into(), 1)]);
    }
    assert_eq!(node.record_types(), ["evidence_request", "recorded_absence"]);
    node.run(&["verify"]).expect(0);
}

#[test]
fn a_large_card_falls_back_to_the_sampled_one_which_still_proves_growth() {
    let (node, member, auditor) = (Sandbox::with_store("gateway"), Sandbox::with_store("member"), Sandbox::stranger());
    node.run(&["config", "set", "answer_checkpoints", "3"]).expect(0);
    let grow =
        |checkpoints| (0..checkpoints).for_each(|_| drop((node.record(&[]), node.run(&["checkpoint"]).expect(0))));
    grow(2);
    let (server, key) = (node.listen(&["serve"]), node.key());
    let ask = |asker: &Sandbox, flags: &[&str], code| {
        asker.json(&[&["ask", &server.url, "--key", &key], flags].concat(), code)
    };
    assert_eq!(ask(&auditor, &["-o", "january"], 0)["derivation"], "history_card/1");
    ask(&member, &[], 0);
    grow(24);
    assert_eq!(ask(&auditor, &["-o", "unlinked"], 0)["derivation"], "history_card/2");
    auditor.run(&["verify", "unlinked", "--key", &key, "--since", "january"]).expect(3);
    ask(&auditor, &["-o", "february", "--since", "january"], 0);
    auditor.run(&["verify", "february", "--key", &key, "--since", "january"]).expect(0);
    auditor.run(&["ask", &server.url, "-o", "./january", "--since", "january"]).error_line(2);
    assert_eq!(auditor.json(&["ask", &server.url], 3)["state"], "artifact_unchecked");
    assert!(!auditor.path("store").exists());

    for _ in 0..2 {
        assert_eq!(ask(&member, &[], 0)["continuity"], "extends");
    }
    assert_eq!(outcomes(&member, &[], &key), [("artifact_verified".into(), 3), ("refusal".into(), 1)]);
}

#[test]
fn a_retention_commitment_travels_with_the_answer_and_classifies_what_follows() {
    let (node, auditor) = (Sandbox::with_store("gateway"), Sandbox::with_store("auditor"));
    let (id, key) = (node.record(&[]), node.key());
    node.add_peer("auditor", &auditor, None);
    node.run(&["peer", "grant", "auditor", "--record", &id]).expect(0);
    node.run(&["promise", "--correlation", "k", "--until", LATER]).error_line(2);
    node.run(&["promise", "--exchange", &id, "--until", LATER]).error_line(1);
    let promised = node.json(&["promise", "--record", &id, "--until", LATER, "-o", "promise"], 0);
    node.run(&["verify", "promise", "--key", &key]).expect(0);
    node.write("longer", node.read("promise").replace("2099", "2199"));
    node.run(&["verify", "longer", "--key", &key]).expect(1);

    let server = node.listen(&["serve"]);
    let ask = |url: &str, flags: &[&str], code| -> Value {
        auditor.json(&[&["ask", url, "--key", &key, "--record", &id], flags].concat(), code)
    };
    assert_eq!(ask(&server.url, &["-o", "answer"], 0)["commitment"], promised["commitment"]);
    node.run(&["peer", "revoke", "auditor"]).expect(0);
    assert_eq!(ask(&server.url, &[], 1)["retention"], "no_breach");
    let silent = stand_in(hang);
    let absent = ask(&silent, &["--timeout", "1"], 3);
    assert_eq!(absent["retention"], "attributable_absence");
    let sealed = auditor.run(&["--json", "show", absent["outcome_record"].as_str().unwrap()]).expect(0).stdout;
    let cited = hindlog::verify::commitment(&node.path("promise")).unwrap().digest();
    assert!(sealed.contains(&format!(r#""retention":"{cited}","route":"{silent}"#)), "{sealed}");
    let denying = stand_in(refusing(signing_key(&node.path("store/key.pem")).unwrap(), Reason::NoSuchSubject));
    let denied = ask(&denying, &["-o", "denial"], 1);
    let sealed = auditor.run(&["--json", "show", denied["outcome_record"].as_str().unwrap()]).expect(0).stdout;
    assert!(sealed.contains(r#""retention":"breach""#), "{sealed}");
    assert_eq!(auditor.json(&["verify", "denial", "--key", &key, "--commitment", "answer"], 1)["retention"], "breach");
    let answer = auditor.read("answer");
    for command in [
        &["ask", &denying, "--key", &key, "--record", &id, "--commitment", "answer", "-o", "./answer"][..],
        &["verify", "denial", "--commitment", "answer", "--html", "answer"],
        &["verify", "answer", "--html", "answer"],
    ] {
        assert!(auditor.run(command).error_line(2).contains("would overwrite"));
    }
    assert_eq!(auditor.read("answer"), answer);
    for store in [node, auditor] {
        store.run(&["verify"]).expect(0);
    }
}

#[test]
fn a_mistyped_store_is_an_error_and_not_an_unsealed_ask() {
    let (node, member) = (Sandbox::with_store("gateway"), Sandbox::with_store("member"));
    node.record(&[]);
    let server = node.listen(&["serve"]);
    assert!(
        member.run(&["--store", "stroe", "ask", &server.url, "--key", &node.key()]).error_line(2).contains("stroe")
    );
    assert!(Sandbox::new().run(&["ask", &server.url, "--key", &node.key()]).error_line(2).contains("hindlog init"));
}

#[test]
fn a_refused_full_history_names_the_missing_pin() {
    let node = Sandbox::with_store("gateway");
    let server = node.listen(&["serve"]);
    let refused = Sandbox::stranger().run(&["ask", &server.url, "--key", &node.key(), "--full-history"]).expect(1);
    assert!(refused.stderr.contains("--pin"));
}

#[test]
fn a_since_file_of_another_log_is_not_sealed_against_the_peer() {
    let (node, member) = (Sandbox::with_store("gateway"), Sandbox::with_store("member"));
    node.record(&[]);
    node.run(&["checkpoint", "-o", "earlier"]).expect(0);
    member.write("earlier", std::fs::read(node.path("earlier")).unwrap());
    let second = Sandbox::new();
    second.write("key.pem", node.read("store/key.pem"));
    second.run(&["init", "--key", "key.pem"]).expect(0);
    second.record(&[]);
    let server = second.listen(&["serve"]);
    let report = member.json(&["ask", &server.url, "--key", &node.key(), "--since", "earlier"], 1);
    assert_eq!((&report["state"], &report["continuity"]), (&"artifact_verified".into(), &"other_log".into()));
}
