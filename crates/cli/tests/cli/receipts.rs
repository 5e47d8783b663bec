//! What a witness's receipt shows, and who answers for the parts of a reply that nobody signed.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hindlog::{Answering, Node};
use hindlog_evidence_request::Encoding;
use hindlog_local_log::Checkpoint;
use hindlog_wire::cbor::{self, Value as Cbor};
use hindlog_wire::{Digest, SigningKey, cose};
use serde_json::{Value, json};

use crate::servers::{reply, stand_in};
use crate::support::Sandbox;

fn witness_key() -> SigningKey {
    SigningKey::from_seed([5; 32])
}

/// A witness that registers anything, in a tree of one leaf, with these further protected headers.
fn witness(headers: fn(&Checkpoint) -> Vec<(Cbor, Cbor)>) -> String {
    stand_in(move |statement, stream| {
        let checkpoint = Checkpoint::verify(&statement, None).unwrap();
        let root = Digest::of_parts(&[&[0], checkpoint.record_body().entry_hash().as_bytes()]);
        let mut protected = vec![(1.into(), (-8).into()), (395.into(), 1.into())];
        protected.extend(headers(&checkpoint));
        let protected = cbor::encode_deterministic(Cbor::Map(protected));
        let proof = cbor::encode(&Cbor::Array(vec![1.into(), 0.into(), Cbor::Array(Vec::new())]));
        let proofs = Cbor::Map(vec![(396.into(), Cbor::Map(vec![((-1).into(), Cbor::Array(vec![proof.into()]))]))]);
        let signature = witness_key().sign(&cose::signing_input(&protected, root.as_bytes()));
        let message = vec![protected.into(), proofs, Cbor::Null, signature.as_bytes().as_slice().into()];
        let receipt = BASE64_STANDARD.encode(cbor::encode(&Cbor::Tag(18, Box::new(Cbor::Array(message)))));
        reply(stream, 200, json!({ "receipt_b64": receipt, "leaf_index": 0, "tree_size": 1 }).to_string().as_bytes());
    })
}

/// The claims of a witness that calls itself `issuer`, with the best grade that the reference witness gives a submitter.
fn graded(issuer: &str, checkpoint: &Checkpoint) -> Vec<(Cbor, Cbor)> {
    let claims = vec![(1.into(), issuer.into()), (2.into(), checkpoint.subject().into()), (6.into(), 1.into())];
    vec![(15.into(), Cbor::Map(claims)), ((-65537).into(), "mmr-verified".into())]
}

#[test]
fn only_a_signed_claim_of_continuity_passes_and_any_other_receipt_shows_registration_alone() {
    let continuity = |_: &Checkpoint| vec![((-65538).into(), Cbor::Map(vec![("prev_size".into(), 0.into())]))];
    for (url, code) in [
        (witness(|_| Vec::new()), 3),
        (witness(|checkpoint| graded("did:web:witness.example", checkpoint)), 3),
        (witness(continuity), 0),
        (witness(|checkpoint| graded("log-of-a-hindlog-witness", checkpoint)), 0),
    ] {
        let (node, key) = (Sandbox::with_store("gateway"), witness_key().public());
        node.sh(&format!("$0 witness add {url} --key {key} && $0 checkpoint && $0 export audit && $0 page -o page"));
        let server = node.listen(&["serve"]);
        for evidence in ["verify audit".into(), format!("ask {}", server.url)] {
            let said = node.says(&format!("{evidence} --key {} --witness {url}={key}", node.key()), code);
            assert_eq!(said.contains("registration alone"), code == 3, "{said}");
        }
        assert_eq!(node.read("page").contains("Witnessed"), code == 0);
    }
}

#[test]
fn a_witnesss_reason_is_shown_when_its_detail_is_a_string() {
    for status in [400, 409, 503] {
        let node = Sandbox::with_store("gateway");
        let url = stand_in(move |_, stream| reply(stream, status, br#"{"detail":"log_id is not enrolled"}"#));
        node.sh(&format!("$0 witness add {url} --key {} && $0 checkpoint", witness_key().public()));
        assert!(node.says("witness list", 0).contains("log_id is not enrolled"), "{status}");
    }
}

/// Passes requests to `node`, and changes each reply on its way back.
fn proxy(node: Node, change: fn(&mut Value)) -> String {
    stand_in(move |request, stream| {
        let answer = node.answer(&request, Encoding::Json, Answering::Fresh).unwrap();
        let mut answer = serde_json::from_slice(&answer.bytes).unwrap();
        change(&mut answer);
        reply(stream, 200, answer.to_string().as_bytes());
    })
}

#[test]
fn what_a_proxy_adds_or_changes_is_not_counted_against_the_peer() {
    let (peer, asker) = (Sandbox::with_store("gateway"), Sandbox::with_store("auditor"));
    peer.record(&[]);
    let key = peer.key();
    let changes: [fn(&mut Value); 4] = [
        |reply| reply["witness_receipts"] = "junk".into(),
        |reply| reply["witness_receipts"] = json!([{ "checkpoint": "00", "witness": 7 }]),
        |reply| reply["witness_receipts"] = json!([{ "checkpoint": reply["anchor"]["digest"], "witness": {} }]),
        |reply| reply["artifact"] = "00".into(),
    ];
    for change in changes {
        asker.says(&format!("ask {} --key {key}", proxy(peer.node(), change)), 1);
    }
    let counts = &asker.json(&["counts"], 0)["requests"][&key];
    assert_eq!((&counts["artifact_verified"]["count"], &counts["pending"]["count"]), (&3.into(), &1.into()));
    assert!(counts["artifact_verification_failed"].is_null());
}
