//! `serve`, and the grants that it honours.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use hindlog::input::signing_key;
use hindlog_evidence_request::{Coverage, Encoding, Manifest, Reply, Request, RequestMessage, Subject, Trust, Verdict};
use hindlog_wire::{Digest, SigningKey, json};
use rustix::process::Signal;
use serde_json::Value;

use crate::servers::{Served, eventually};
use crate::support::{Sandbox, fixture};

pub const PATH: &str = "/evidence-request";

fn send(node: &str, server: &Served, bytes: &[u8]) -> Verdict {
    let encoding = Encoding::of(bytes);
    let (status, reply) = server.post(PATH, encoding.media_type(), bytes);
    assert_eq!(status, 200);
    let trust = Trust::keys([node.parse().unwrap()]);
    Reply::read(&reply, encoding).check(Some(&RequestMessage::read(bytes, encoding)), &trust).verdict
}

fn signed(subject: Subject, nonce: &str, key: &SigningKey, audience: &str) -> Vec<u8> {
    let deadline = Some(hindlog::system_time().saturating_add_seconds(200));
    Request { deadline, ..Request::new(subject, Coverage::LATEST, nonce) }
        .encode_signed(Encoding::Json, key, audience)
        .unwrap()
}

#[track_caller]
fn reason(verdict: Verdict) -> &'static str {
    let Verdict::Refused(refusal) = verdict else { panic!("{verdict:?}") };
    refusal.reason.as_str()
}

fn proven(report: &Value) -> Vec<&str> {
    report["proven"].as_array().unwrap().iter().map(|record| record["id"].as_str().unwrap()).collect()
}

#[test]
fn a_grant_opens_exactly_what_it_names_under_either_coverage() {
    let (node, auditor, half) =
        (Sandbox::with_store("gateway"), Sandbox::with_store("auditor"), Digest::of("half").to_string());
    let ids = [&["--correlation", "k-1"][..], &["--cites", &half], &["--correlation", "k-1"], &[]]
        .map(|flags| node.record(flags));
    let first = node.json(&["checkpoint"], 0)["anchor"].as_str().unwrap().to_owned();
    node.add_peer("auditor", &auditor, None);
    let server = node.listen(&["serve"]);
    auditor.add_peer("gateway", &node, Some(&server.url));
    let ask = |flags: &[&str], code| auditor.json(&[&["ask", "gateway"], flags].concat(), code);
    assert_eq!(ask(&["--record", &ids[3]], 1)["reason"], "not_authorized");

    let grant = |flags: &[&str]| node.run(&[&["peer", "grant", "auditor"], flags].concat());
    grant(&["--record", &ids[3][..8], "--correlation", "k-1", "--correlation", "chat/2", "--exchange", &half])
        .expect(0);
    assert_eq!(proven(&ask(&["--record", &ids[3], "--pin", &first], 0)), [&ids[3]]);
    assert_eq!(proven(&ask(&["--correlation", "k-1", "--min-leaves", "4"], 0)), [&ids[0], &ids[2]]);
    assert_eq!(proven(&ask(&["--correlation", "chat/2", "--min-time", "2020-01-01T00:00:00Z"], 0)), [&ids[1]]);
    assert_eq!(proven(&ask(&["--exchange", &half, "--pin", &half], 0)), [&ids[1]]);
    assert_eq!(ask(&["--record", &ids[0]], 1)["reason"], "not_authorized");
    assert_eq!(ask(&["--full-history", "--pin", &first], 1)["reason"], "not_authorized");
    assert_eq!(ask(&["--checkpoints", "--min-leaves", "9999"], 1)["reason"], "coverage_unsatisfiable");

    assert!(grant(&["--range", "30..34"]).error_line(1).contains("position 33"));
    grant(&["--range", "1..32"]).expect(0);
    assert_eq!(proven(&ask(&["--range", "2..3"], 0)), [&ids[1], &ids[2]]);
    assert_eq!(proven(&ask(&["--record", &ids[0]], 0)), [&ids[0]]);
    for outside in [node.record(&[]), Digest::of("unknown").to_string()] {
        assert_eq!(ask(&["--record", &outside], 1)["reason"], "not_authorized");
    }
    let (in_json, in_cbor) =
        (ask(&["--full-history", "--pin", &first], 0), ask(&["--full-history", "--pin", &first, "--cbor"], 0));
    assert_eq!((proven(&in_json).len(), &in_json["artifact_digest"]), (32, &in_cbor["artifact_digest"]));
    assert_eq!(ask(&["--full-history"], 1)["reason"], "not_authorized");

    node.run(&["peer", "revoke", "auditor", "--range", "1..32"]).expect(0);
    assert_eq!(ask(&["--range", "2..3"], 1)["reason"], "not_authorized");
    assert_eq!(ask(&["--record", &ids[0]], 1)["reason"], "not_authorized");
    node.run(&["peer", "remove", "auditor"]).expect(0);
    node.add_peer("auditor", &auditor, None);
    assert_eq!(ask(&["--record", &ids[3]], 1)["reason"], "not_authorized");
    server.stop(Signal::TERM);
    for store in [node, auditor] {
        store.run(&["verify"]).expect(0);
    }
}

#[test]
fn a_granted_set_includes_the_records_made_since_the_last_checkpoint() {
    let (node, member) = (Sandbox::with_store("gateway"), Sandbox::with_store("member"));
    node.record(&["--correlation", "job"]);
    node.add_peer("member", &member, None);
    node.run(&["peer", "grant", "member", "--correlation", "job"]).expect(0);
    let (server, key) = (node.listen(&["serve"]), node.key());
    let ask = || member.json(&["ask", &server.url, "--key", &key, "--correlation", "job"], 0);
    node.record(&["--correlation", "job"]);
    let first = ask();
    assert_eq!(proven(&first).len(), 2);
    assert_eq!(ask()["anchor"], first["anchor"]);
}

#[test]
fn a_range_of_an_imported_ledger_is_served_with_its_stamps_but_not_its_disclosure() {
    let (node, auditor) = (Sandbox::with_store("gateway"), Sandbox::with_store("auditor"));
    node.run(&["import", &fixture("capsule/peer-ledger/capsule-ledger")]).expect(0);
    node.add_peer("auditor", &auditor, None);
    assert!(node.run(&["peer", "grant", "auditor", "--range", "1..32"]).error_line(1).contains("position 29"));
    node.run(&["peer", "grant", "auditor", "--range", "1..28"]).expect(0);
    let server = node.listen(&["serve"]);
    let report = auditor.json(&["ask", &server.url, "--key", &node.key(), "--range", "1..28"], 0);
    assert_eq!(proven(&report).len(), 28);
    assert!(report["proven"].to_string().contains("mmr_size"));
}

#[test]
fn a_signed_request_is_answered_once_and_for_its_audience_only() {
    let (node, auditor) = (Sandbox::with_store("gateway"), Sandbox::with_store("auditor"));
    node.add_peer("auditor", &auditor, None);
    node.run(&["peer", "grant", "auditor", "--correlation", "late"]).expect(0);
    let (server, key, signer) =
        (node.listen(&["serve"]), node.key(), signing_key(&auditor.path("store/key.pem")).unwrap());
    node.record(&["--correlation", "late"]);
    let request = signed(Subject::Correlation("late".into()), "n", &signer, &key);
    let is_answered = || matches!(send(&key, &server, &request), Verdict::Verified(_));
    let answered = thread::scope(|scope| [(); 8].map(|()| scope.spawn(is_answered)).map(|copy| copy.join().unwrap()));
    assert_eq!(answered.into_iter().filter(|is_answered| *is_answered).count(), 1, "of copies that arrive at once");
    server.stop(Signal::INT);

    let (server, before) = (node.listen(&["serve"]), node.json(&["status"], 0));
    assert_eq!(reason(send(&key, &server, &request)), "not_authorized");
    let misaddressed = signed(Subject::Correlation("late".into()), "m", &signer, &auditor.key());
    assert_eq!(reason(send(&key, &server, &misaddressed)), "not_authorized");
    assert_eq!(node.json(&["status"], 0), before);
    assert_eq!(node.record_types().iter().filter(|name| *name == "evidence_request_answered").count(), 1);
}

#[test]
fn strangers_and_bad_requests_are_refused_and_never_grow_the_log() {
    let node = Sandbox::with_store("gateway");
    node.record(&[]);
    let (server, key) = (node.listen(&["serve"]), node.key());
    let uncovered = node.record(&[]).parse().unwrap();
    let before = node.json(&["status"], 0);
    let stranger = SigningKey::from_seed([7; 32]);
    for (request, expected) in [
        (b"{".to_vec(), "request_malformed"),
        (b"\xa1\x01".to_vec(), "request_malformed"),
        (vec![b'['; 60_000], "request_malformed"),
        (vec![b' '; 500_000], "policy_declined"),
        (signed(Subject::Record(uncovered), "n", &stranger, &key), "not_authorized"),
        (signed(Subject::Record(Digest::of("unknown")), "n", &stranger, &key), "not_authorized"),
        (
            Request::new(Subject::Checkpoints, Coverage::MinLeaves(33), "n").encode(Encoding::Json),
            "coverage_unsatisfiable",
        ),
    ] {
        assert_eq!(reason(send(&key, &server, &request)), expected);
    }
    assert_eq!(server.post(PATH, "text/plain", b"{}").0, 415);
    assert_eq!(server.post(PATH, "Application/JSON; charset=utf-8", b"{}").0, 200);
    assert_eq!(server.get("/store/key.pem").0, 404);

    // The refusal comes before any of the body has been sent.
    let (mut stream, mut status) = (TcpStream::connect(server.address()).unwrap(), [0; 12]);
    write!(stream, "POST {PATH} HTTP/1.1\r\nhost: x\r\ncontent-length: 9000000000\r\n\r\n").unwrap();
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
    assert_eq!(node.json(&["status"], 0), before);
}

#[test]
fn the_manifest_the_health_route_and_pinned_checkpoints_can_be_fetched() {
    let node = Sandbox::with_store("gateway");
    node.record(&[]);
    let (server, anchor) =
        (node.listen(&["serve"]), node.json(&["checkpoint"], 0)["anchor"].as_str().unwrap().to_owned());
    Manifest::from_value(&json::parse(&server.get("/evidence-request/manifest").1).unwrap()).unwrap();
    assert_eq!(server.get("/health"), (200, br#"{"status":"ok"}"#.into()));
    let fetch = |pin: &str| server.get(&format!("{PATH}/checkpoints?expected_pin={pin}"));
    let asked =
        Sandbox::stranger().json(&["ask", &server.url, "--key", &node.key(), "--checkpoints", "--pin", &anchor], 0);
    assert_eq!(asked["artifact_digest"], Digest::of(fetch(&anchor).1).to_string());
    assert_eq!((fetch(&Digest::of("none").to_string()).0, fetch("x").0), (404, 400));
    assert!(node.run(&["serve", "--listen", server.address()]).error_line(1).contains("cannot listen"));

    let limited = node.listen(&["serve", "--rate", "1"]);
    eventually(|| limited.get("/health").0 == 429);
    Sandbox::stranger().run(&["ask", &limited.url, "--key", &node.key()]).expect(0);
}

#[test]
fn an_idle_log_gets_its_checkpoint_from_the_timer() {
    let node = Sandbox::with_store("gateway");
    node.run(&["config", "set", "checkpoint_after_seconds", "2"]).expect(0);
    let _server = node.listen(&["serve"]);
    node.record(&[]);
    eventually(|| node.json(&["status"], 0)["uncovered"] == 0);
}

#[test]
fn every_reply_verifies_while_64_clients_ask_and_a_writer_appends() {
    let (node, auditor) = (Sandbox::with_store("gateway"), Sandbox::with_store("auditor"));
    node.run(&["config", "set", "checkpoint_after_records", "20"]).expect(0);
    node.record(&["--correlation", "k"]);
    node.add_peer("auditor", &auditor, None);
    node.run(&["peer", "grant", "auditor", "--correlation", "k"]).expect(0);
    let (server, key, done) = (node.listen(&["serve"]), node.key(), AtomicBool::new(false));
    let signer = signing_key(&auditor.path("store/key.pem")).unwrap();
    let client = |number: usize| {
        let mut earlier: Option<hindlog_local_log::Head> = None;
        for round in 0..4 {
            let nonce = format!("{number}/{round}");
            let request = match round {
                1 => signed(Subject::Correlation("k".into()), &nonce, &signer, &key),
                _ => Request::history_card(nonce).encode(Encoding::ALL[number % 2]),
            };
            let Verdict::Verified(evidence) = send(&key, &server, &request) else { panic!("client {number}") };
            if let Some(earlier) = earlier.filter(|_| round != 1) {
                assert_eq!(evidence.extends(&earlier).code(), "extends");
            }
            earlier = Some(evidence.anchor().clone().into());
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                node.pipe(&["record", "-"], "{\"action\":\"chat\",\"correlation\":\"k\"}\n{\"action\":\"chat\"}\n")
                    .expect(0);
            }
        });
        let clients: Vec<_> = (0..64).map(|number| scope.spawn(move || client(number))).collect();
        let failed = clients.into_iter().filter_map(|client| client.join().err()).count();
        done.store(true, Ordering::Relaxed);
        assert_eq!(failed, 0);
    });
    server.stop(Signal::TERM);
    assert!(node.json(&["verify"], 0)["checkpoints"].as_u64() > Some(3));
}
