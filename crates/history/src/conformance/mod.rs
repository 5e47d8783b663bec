//! The `history` conformance suite.

mod script;
mod steps;
mod upstream;

use hindlog_capsule::{Producer, compute_attestation};
use hindlog_conformance::{CaseError, Input, Scope, Suite};
use hindlog_wire::{SigningKey, hex, json as strict, object};
use serde_json::{Value, json};

pub use script::{Player, ScriptedHost, play};

use crate::{Act, Change, Choice, Draft, Fact, Firing, Minutes, NameError, Occasion, Rule, Salt, Verdict, clean_name};

/// The suite's entry point for a conformance runner.
pub const SUITE: Suite = Suite {
    name: "history",
    specification: "the verdicts and routing choices of the Mesh-LLM `capsules` plugin",
    run,
    // No draft defines this layer.
    scope: |_| Scope::Peers,
    outside_protocol: &["host-blocks"],
    upstream: upstream::cases,
};

fn run(kind: &str, input: &Value) -> Result<Value, CaseError> {
    let with_salt = |answer: &dyn Fn(Salt) -> Result<Value, CaseError>| match input.field::<&str>("salt")?.parse() {
        Ok(salt) => answer(salt),
        Err(_) => Ok(json!({ "error": "bad_salt" })),
    };
    match kind {
        "commitments" => with_salt(&|salt| Ok(json!({ "digest": salt.commit(input.field("id")?) }))),
        "rule-settings" => Ok(json!({ "rule": shown(rule_of(input)?.as_ref()) })),
        "counts-and-rule" => steps::run(input),
        "verdict-check" => Ok(json!({ "facts": checked_facts(input.field("capsule")?, &input["peer_keys"]) })),
        "verdict-citation-record" => citation_record(input),
        "routing-choice-record" => with_salt(&|salt| choice_record(input, salt)),
        _ => Err(CaseError::unknown_kind(kind)),
    }
}

/// Reads the rule's settings. As in Mesh-LLM, an invalid setting turns the rule off.
fn rule_of(settings: &Value) -> Result<Option<Rule>, CaseError> {
    let after: Option<&str> = settings.field("stop_routing_after_contradictions")?;
    let days: Option<&str> = settings.field("stop_routing_window_days")?;
    Ok(match (after.map(Rule::parse_setting), days.map(Rule::parse_setting)) {
        (Some(Ok(after)), None) => Some(Rule::new(after)),
        (Some(Ok(after)), Some(Ok(days))) => Some(Rule { window: Minutes::days(days), ..Rule::new(after) }),
        _ => None,
    })
}

fn shown(rule: Option<&Rule>) -> Value {
    json!(rule.map(|rule| json!({ "after": rule.after, "window_days": rule.window.covering_days() })))
}

fn checked_facts(capsule: strict::Value, peer_keys: &Value) -> Option<Value> {
    let verdict = Verdict::check(capsule).ok()?;
    let facts = verdict.facts();
    verdict.check_signer(peer_keys.field::<&str>(&facts.referee).ok()?.to_lowercase().parse().ok()).ok()?;
    let section = &compute_attestation(verdict.capsule().value())[facts.subjects.family()];
    Some(json!({
        "verdict": facts.ruling,
        "verdict_capsule_id": facts.verdict_id,
        "referee_node_id": facts.referee,
        "halves": facts.subjects.records().collect::<Vec<_>>(),
        "half_node_ids": facts.subjects.peers().collect::<Vec<_>>(),
        "twin_bracket_id": facts.twin_bracket_id,
        "selection_tier": section["selection_tier"].as_u64(),
        "model_hash": facts.model,
    }))
}

/// The case's facts have the member names of a citation record, so they are parsed by wrapping them in such a record.
fn citation_record(input: &Value) -> Result<Value, CaseError> {
    let name = format!("adjudication_{}", input.field::<&str>("side")?);
    let sections = object! { name => input.field::<strict::Value>("facts")? };
    let stub = object! { "model_attestation" => object! { "compute_attestation" => sections } };
    let Some(Fact::Citation(mut citation)) = Fact::read(&stub.into())? else {
        return Err(CaseError::failed("input.side is neither `issued` nor `received`"));
    };
    citation.time = input.field("at")?;
    seal(input, |occasion| citation.draft_as_mesh_llm(occasion))
}

fn choice_record(input: &Value, salt: Salt) -> Result<Value, CaseError> {
    let firing = |rule: &Value| -> Result<_, CaseError> {
        let after = rule.field("after")?;
        let window = Minutes::days(rule.field("window_days")?);
        Ok(Firing { after, of_last: None, window, verdicts: rule.field("verdict_capsule_ids")?, through: None })
    };
    let firing = input.field::<Option<Value>>("rule")?.as_ref().map(firing).transpose()?;
    let peer = input.field("peer_id")?;
    let act = match (input.field("change")?, input.field("until")?, firing) {
        (Change::Block, until, firing) => Act::Block { until, firing },
        (Change::Unblock, None, None) => Act::Unblock,
        (Change::Unblock, ..) => return Ok(json!({ "error": "unblock_has_until" })),
    };
    let peer = match clean_name(peer) {
        Err(NameError::Empty) => return Ok(json!({ "error": "empty_peer" })),
        peer => peer?,
    };
    let choice = Choice { peer: peer.into(), salt, act, reason: None };
    seal(input, |occasion| choice.draft(occasion))
}

fn seal(input: &Value, draft: impl FnOnce(&Occasion<'_>) -> Draft) -> Result<Value, CaseError> {
    let producer = Producer { operator: input.field("operator")?, developer: input.field("developer")? };
    let occasion =
        Occasion { producer: &producer, provider: input.field("provider")?, now: input.field("now")?, position: 1 };
    let key = SigningKey::from_seed(hex::decode_lowercase(input.field("key_seed")?)?);
    let nonce = hex::decode_lowercase(input.field("store_nonce")?)?;
    Ok(json!({ "capsule": draft(&occasion).seal_without_header(&key, nonce, input.field("chain_head")?)?.value() }))
}
