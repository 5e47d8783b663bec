//! The `evidence-request` and `personal-history` conformance suites.

mod messages;
mod personal;
mod responder;
mod upstream;

use hindlog_conformance::{CaseError, Input, Scope, Suite};
use hindlog_wire::{SigningKey, hex};
use serde_json::Value;

/// The suite of the evidence request draft, for a runner.
pub const SUITE: Suite = Suite {
    name: "evidence-request",
    specification: crate::DRAFT,
    run,
    scope,
    outside_protocol: &[],
    upstream: upstream::cases,
};

/// The suite of the personal History, for a runner.
pub const PERSONAL_HISTORY_SUITE: Suite = Suite {
    name: "personal-history",
    specification: "Personal-Agent History Profile v0, Basic level",
    run: personal::run,
    scope: personal::scope,
    outside_protocol: &[],
    upstream: upstream::personal::cases,
};

fn scope(kind: &str) -> Scope {
    match kind {
        // The draft requires these to verify, but the order and the names of the findings are this project's.
        "history-card-verify" | "artifact-verify" => Scope::Policy,
        _ => Scope::Peers,
    }
}

fn run(kind: &str, input: &Value) -> Result<Value, CaseError> {
    match kind {
        "request-encode" => messages::encode_request(input),
        "request-parse" => messages::parse_request(input),
        "resolve" => responder::resolve(input),
        "answer" => responder::answer(input),
        "refusal-sign" => messages::sign_refusal(input),
        "refusal-form" => messages::refusal_form(input),
        "refusal-verify" | "envelope-verify" => messages::verify_reply(input),
        "history-card-verify" | "artifact-verify" => messages::verify_artifact(input),
        "outcome" => messages::outcome(input),
        "absence-verify" => messages::verify_absence(input),
        "retention" => messages::retention(input),
        "commitment-form" => messages::commitment_form(input),
        "invariance" => messages::invariance(input),
        "definition-digest" => messages::definition(input),
        "manifest-form" => messages::manifest_form(input),
        "carries" => messages::carries(input),
        "registry" => Ok(messages::registry()),
        "proof-encode" => responder::encode_proof(input),
        _ => Err(CaseError::unknown_kind(kind)),
    }
}

fn seed(input: &Value, name: &str) -> Result<SigningKey, CaseError> {
    Ok(SigningKey::from_seed(hex::decode_lowercase(input.field(name)?)?))
}

/// Returns the items of a list that may be absent.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
