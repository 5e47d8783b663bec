//! A small log, and both ends of an exchange.
#![allow(dead_code)] // Each test file uses a part.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hindlog_evidence_request::local_log::Checkpoint;
use hindlog_evidence_request::wire::json::{self, Object};
use hindlog_evidence_request::wire::{Digest, SigningKey, Timestamp};
use hindlog_evidence_request::*;

pub fn key() -> SigningKey {
    SigningKey::from_seed([7; 32])
}

pub fn other_key() -> SigningKey {
    SigningKey::from_seed([8; 32])
}

pub fn now() -> Timestamp {
    "2027-01-04T12:00:00Z".parse().unwrap()
}

pub fn trust() -> Trust {
    Trust::keys([key().public()])
}

/// Appends `records` records that are named after `branch`, and cuts a checkpoint.
pub fn grow(log: &mut MemoryLog, branch: &str, records: u64) -> Checkpoint {
    for _ in 0..records {
        log.append(format!("{branch} {}", log.leaves().unwrap()));
    }
    log.cut(&key(), now()).unwrap().unwrap()
}

/// A log with three records under each checkpoint.
pub fn log_of(checkpoints: usize) -> (MemoryLog, Vec<Checkpoint>) {
    let mut log = MemoryLog::new("test-log");
    let checkpoints = (0..checkpoints).map(|_| grow(&mut log, "main", 3)).collect();
    (log, checkpoints)
}

pub fn latest(subject: Subject) -> Request {
    Request::new(subject, Coverage::LATEST, "nonce")
}

pub fn sampled_card() -> Request {
    latest(Subject::Checkpoints).derived(DerivationId::HistoryCard2)
}

pub fn respond(log: &dyn Holdings, request: &Request, access: Access<'_>) -> Response {
    Responder::new(key()).respond(&request.encode(Encoding::Json), Encoding::Json, log, access, None, now()).unwrap()
}

pub fn check(request: &Request, reply: &[u8]) -> Report {
    let sent = RequestMessage::read(&request.encode(Encoding::Json), Encoding::Json);
    Reply::read(reply, Encoding::Json).check(Some(&sent), &trust())
}

#[track_caller]
pub fn verified(report: Report) -> Evidence {
    let Verdict::Verified(evidence) = report.verdict else { panic!("{report:?}") };
    *evidence
}

#[track_caller]
pub fn finding(report: Report) -> Finding {
    let Verdict::Failed(failure) = report.verdict else { panic!("{report:?}") };
    failure.finding
}

/// Asks as the operator, and verifies.
#[track_caller]
pub fn evidence(log: &MemoryLog, request: &Request) -> Evidence {
    verified(check(request, &respond(log, request, Access::OPERATOR).bytes))
}

pub fn members(message: &[u8]) -> Object {
    json::parse(message).unwrap().into_object().unwrap()
}

/// The reply that a dishonest responder would send: the artifact edited, and the envelope signed again.
pub fn with_artifact(reply: &[u8], edit: impl FnOnce(&mut Object)) -> Vec<u8> {
    let mut envelope = members(reply);
    let mut artifact = members(&URL_SAFE_NO_PAD.decode(envelope["artifact"].as_str().unwrap()).unwrap());
    edit(&mut artifact);
    envelope.insert("artifact", URL_SAFE_NO_PAD.encode(artifact.to_string()));
    envelope.insert("artifact_digest", Digest::of(artifact.to_string()));
    let signed = envelope.canonical_without(&["artifact", "sig", "verification_content"]).unwrap();
    envelope.insert("sig", key().sign(signed.as_bytes()));
    envelope.to_string().into_bytes()
}

pub fn list<'a>(artifact: &'a mut Object, name: &str) -> &'a mut Vec<json::Value> {
    let Some(json::Value::Array(items)) = artifact.get_mut(name) else { panic!("no list {name}") };
    items
}
