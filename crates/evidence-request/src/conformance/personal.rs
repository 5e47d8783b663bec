//! The kinds of the `personal-history` suite.

use std::collections::BTreeMap;

use hindlog_capsule::Producer;
use hindlog_conformance::{CaseError, Input, Scope};
use hindlog_evidence_layer::Header;
use hindlog_wire::{hex, json};
use serde_json::{Value, json};

use super::messages::{self, trust};
use super::responder::{bare_checkpoint, responder};
use super::{items, seed};
use crate::personal::{Acceptance, DealRecord, Definition, Disclosure, HistoryFile, Mode};
use crate::{Access, Answer, Carried, MemoryLog, RefusalPolicy};

pub fn scope(kind: &str) -> Scope {
    match kind {
        // No released implementation accepts or rejects a whole History.
        "verify" | "file-form" | "answer-guard" => Scope::Policy,
        _ => Scope::Peers,
    }
}

pub fn run(kind: &str, input: &Value) -> Result<Value, CaseError> {
    match kind {
        "definition" => {
            Ok(match Definition::new(input.field::<Vec<String>>("selection")?, input.field("recipient")?) {
                Ok(definition) => {
                    json!({ "definition_jcs": definition.to_object().to_string(), "derivation": definition.id() })
                }
                Err(_) => json!({ "error": true }),
            })
        }
        "answer" | "answer-guard" => answer(input),
        "verify" => verify(input),
        "refusal-verify" => messages::verify_reply(input),
        "file-form" => Ok(json!({ "readable": HistoryFile::parse(input.field::<&str>("text")?.as_bytes()).is_ok() })),
        "stream-replay" => replay(input),
        _ => Err(CaseError::unknown_kind(kind)),
    }
}

fn answer(input: &Value) -> Result<Value, CaseError> {
    let now = input.field("issued_at")?;
    let mut log = MemoryLog::new(input.field("evidence_stream")?);
    let mut records = Vec::new();
    for (leaf_index, record) in (0..).zip(items(&input["records"])) {
        let digest = record.field("digest")?;
        log.append_entry(digest, None, []);
        records.push(DealRecord { leaf_index, digest, header: Header::parse(record.field("header")?)? });
    }
    for anchor in items(&input["anchors"]) {
        log.adopt(bare_checkpoint(anchor.field("digest")?, anchor.field("leaf_count")?), now);
    }
    let disclosure = Disclosure::new(Definition::from_value(&input.field("definition")?)?, |deal: &str, limit| {
        let of_deal = records.iter().filter(|record| record.header.correlation_key() == Some(deal));
        Ok(of_deal.zip(0..limit).map(|(record, _)| record.clone()).collect())
    });
    let request = Carried::from_value(&input.field("request")?);
    let request = request.ok_or_else(|| CaseError::failed("input.request: not a carried message"))?;
    let responder =
        responder(seed(input, "seed")?, input.field::<RefusalPolicy>("refusal_policy")? == RefusalPolicy::Uniform);
    let access = Access { principal: input.field("requester")?, grants: &[] };
    let response = responder.respond(request.bytes(), request.encoding(), &log, access, Some(&disclosure), now)?;
    let reason = if let Answer::Refusal(reason) = response.answer { Some(reason) } else { None };
    let reply = Carried::new(response.bytes, request.encoding()).map(|reply| reply.to_object());
    Ok(json!({ "reply": reply, "envelope": reason.is_none(), "reason": reason }))
}

fn verify(input: &Value) -> Result<Value, CaseError> {
    let file = HistoryFile::from_value(&input.field("history")?)?;
    let result = file.verify(&trust(input, "holder_keys")?, Mode::HandedOver);
    let exchanges = result.exchanges.iter().map(|exchange| {
        json!({ "message_type": exchange.message_type, "properties": exchange.properties, "accepted": exchange.accepted })
    });
    let deal_states = match (&result.acceptance, result.counts()) {
        (Acceptance::Accepted(deals), Some(counts)) => json!({
            "selected_deals": deals.len(),
            "per_deal": deals.iter().map(|deal| (&deal.reference, deal.state)).collect::<BTreeMap<_, _>>(),
            "counts": counts.into_iter().collect::<BTreeMap<_, _>>(),
        }),
        _ => Value::Null,
    };
    let ticks = result.tick_paths.iter().map(|(stream, status)| json!({ "evidence_stream": stream, "status": status }));
    Ok(json!({
        "exchanges": exchanges.collect::<Value>(),
        "subjects": result.exchanges.iter().map(|exchange| &exchange.subject).collect::<Vec<_>>(),
        "history_properties": result.history_properties,
        "accepted": !deal_states.is_null(),
        "deal_states": deal_states,
        "tick_paths": ticks.collect::<Value>(),
    }))
}

fn replay(input: &Value) -> Result<Value, CaseError> {
    let log_key = seed(input, "log_seed")?;
    let mut log = MemoryLog::new(input.field("log_id")?);
    let producer = Producer { operator: input.field("operator")?, developer: input.field("developer")? };
    let mut record_ids = Vec::new();
    let mut anchors = Vec::new();
    for step in items(&input["steps"]) {
        if let Some(time) = step.field("cut")? {
            let checkpoint = log.cut(&log_key, time)?.ok_or_else(|| CaseError::failed("a cut covers no new record"))?;
            anchors.push(json!({
                "digest": checkpoint.digest(),
                "leaf_count": checkpoint.size().leaves(),
                "statement": hex::encode(checkpoint.bytes()),
            }));
        } else {
            let header = Header::parse(json::Value::from_typed(step)?)?;
            let id = header.digest_form(&producer)?.seal()?.id();
            log.append_entry(id, None, []);
            record_ids.push(id);
        }
    }
    Ok(json!({ "record_ids": record_ids, "anchors": anchors }))
}
