//! `answer`, and `verify` of what it writes.

use hindlog_evidence_request::{Coverage, Encoding, Request, Subject};
use hindlog_wire::Digest;
use serde_json::Value;

use crate::support::{Sandbox, fixture, steady};

/// Answers a request, and saves it as `NAME.request` and the reply as `NAME`.
fn answer(node: &Sandbox, name: &str, request: &[u8]) {
    let output = assert_cmd::Command::from_std(node.command(&["answer"])).write_stdin(request).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    node.write(&format!("{name}.request"), request);
    node.write(name, output.stdout);
}

fn card(node: &Sandbox, name: &str) {
    answer(node, name, &Request::history_card(name).encode(Encoding::Json));
}

/// Verifies a file of the sandbox with no store at hand.
fn verify(node: &Sandbox, arguments: &[&str], code: i32) -> Value {
    node.json(&[&["--store", "nowhere", "verify"], arguments].concat(), code)
}

#[test]
fn a_card_of_an_imported_ledger_verifies_with_no_store() {
    let node = Sandbox::with_store("gateway");
    node.run(&["import", &fixture("capsule/peer-ledger/capsule-ledger")]).expect(0);
    let (key, other) = (node.key(), Sandbox::with_store("other").key());
    for encoding in [Encoding::Json, Encoding::Cbor] {
        answer(&node, "card", &Request::history_card("n").encode(encoding));
        let report = verify(&node, &["card", "--key", &key, "--request", "card.request"], 0);
        assert_eq!((&report["state"], &report["checkpoints"]), (&"artifact_verified".into(), &1.into()));
        assert_eq!(verify(&node, &["card"], 3)["state"], "artifact_unchecked");
        verify(&node, &["card", "--key", &other], 1);
        node.write("another.request", Request::history_card("m").encode(encoding));
        verify(&node, &["card", "--key", &key, "--request", "another.request"], 1);
    }
    card(&node, "card");
    node.write("marked", ["\u{feff}", &node.read("card"), "\r\n"].concat());
    node.write("empty", "");
    assert!(node.run(&["verify", "card", "--request", "empty"]).expect(1).stdout.contains("not a JSON object"));
    let unbound = node.run(&["verify", "marked", "--key", &key]).expect(0).stdout;
    assert!(unbound.contains("binding was not checked"), "{unbound}");
    node.run(&["verify"]).expect(0);
}

#[test]
fn a_stranger_gets_one_refusal_whether_or_not_a_record_exists() {
    let node = Sandbox::with_store("gateway");
    let id: Digest = node.record(&["--correlation", "k-1"]).parse().unwrap();
    let unknown = Digest::of("unknown");
    for subject in [
        Subject::Record(id),
        Subject::Record(unknown),
        Subject::Range(0, 0),
        Subject::Range(900, 901),
        Subject::Correlation("k-1".into()),
        Subject::Correlation("k-2".into()),
        Subject::Exchange(unknown),
        Subject::FullHistory,
    ] {
        answer(&node, "reply", &Request::new(subject, Coverage::LATEST, "n").encode(Encoding::Json));
        let report = verify(&node, &["reply", "--key", &node.key(), "--request", "reply.request"], 0);
        assert_eq!((&report["state"], &report["reason"]), (&"refusal".into(), &"not_authorized".into()));
    }
}

#[test]
fn only_a_sound_request_to_the_operator_cuts_a_checkpoint() {
    let node = Sandbox::with_store("gateway");
    node.record(&[]);
    let request = Request::history_card("n").encode(Encoding::Json);
    let marked = [&b"\xef\xbb\xbf"[..], &request].concat();
    assert!(node.pipe(&["answer"], marked).expect(0).stdout.contains("request_malformed"));
    assert!(node.pipe(&["answer"], vec![b' '; 70_000]).expect(0).stdout.contains("policy_declined"));
    assert!(node.pipe(&["answer", "--no-checkpoint"], request).expect(0).stdout.contains("coverage_unsatisfiable"));
    assert_eq!(node.json(&["status"], 0)["checkpoints"], 0);
    card(&node, "card");
    assert_eq!(node.json(&["status"], 0)["uncovered"], 0);
}

#[test]
fn a_later_card_must_extend_an_earlier_one() {
    let node = Sandbox::new();
    node.run(&["init", "--log-id", "gateway-log"]).expect(0);
    let key = node.key();
    let grow = |name| {
        node.run(&["--now", "2027-01-04T12:00:00Z", "record", "--action", "chat"]).expect(0);
        node.run(&["--now", "2027-01-04T12:00:00Z", "checkpoint"]).expect(0);
        card(&node, name);
    };
    grow("first");
    node.snapshot("old");
    grow("second");
    grow("third");
    let since = |later, earlier, code| verify(&node, &[later, "--key", &key, "--since", earlier], code);
    assert_eq!(since("third", "first", 0)["continuity"], "extends");
    assert_eq!(since("first", "third", 1)["continuity"], "rollback");

    node.roll_back_to("old");
    grow("forked");
    since("forked", "first", 0);
    assert_eq!(since("forked", "third", 1)["continuity"], "fork");
    let words = node.run(&["verify", "forked", "--key", &key, "--since", "second"]).expect(1).stdout;
    insta::assert_snapshot!(steady(&words));
}

#[test]
fn a_card_with_a_checkpoint_left_out_fails_though_its_responder_signed_it() {
    use base64::Engine;
    use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
    use hindlog_wire::json;

    let node = Sandbox::with_store("gateway");
    for _ in 0..3 {
        node.record(&[]);
        card(&node, "card");
    }
    let mut reply = json::parse(node.read("card").as_bytes()).unwrap().into_object().unwrap();
    let artifact = BASE64.decode(reply.remove("artifact").unwrap().as_str().unwrap()).unwrap();
    let mut artifact = json::parse(&artifact).unwrap().into_object().unwrap();
    let history = artifact["history"].as_array().unwrap().to_vec();
    artifact.insert("history", vec![history[0].clone(), history[2].clone()]);
    reply.remove("sig");
    reply.insert("artifact_digest", artifact.digest().unwrap());
    let key = hindlog::input::signing_key(&node.path("store/key.pem")).unwrap();
    reply.insert("sig", key.sign(reply.to_string().as_bytes()));
    reply.insert("artifact", BASE64.encode(artifact.to_string()));
    node.write("gap", reply.to_string());
    assert_eq!(verify(&node, &["gap", "--key", &node.key()], 1)["finding"], "chain_broken");
}
