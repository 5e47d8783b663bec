//! This crate's answers to the `evidence-layer` suite.

use std::collections::BTreeMap;

use hindlog_capsule::{Producer, envelope};
use hindlog_conformance::{Case, CaseError, Checkout, Input, LoadError, Scope, Suite};
use hindlog_wire::{Digest, SigningKey, Timestamp, hex, json};
use serde_json::{Value, json};

use crate::reconcile::{reconcile, same_payloads};
use crate::{
    CloseStatus, Description, EpistemicType, Header, IndexRoot, Lifecycle, Link, Padding, PairState, RetentionState,
    SealError, Transition, TransitionError, check_binding,
};

/// The suite for draft-mih-agent-evidence-layer-00.
pub const SUITE: Suite = Suite {
    name: "evidence-layer",
    specification: "draft-mih-agent-evidence-layer-00",
    run,
    scope: |kind| match kind {
        "index-root" => Scope::Policy,
        _ => Scope::Peers,
    },
    outside_protocol: &[],
    upstream,
};

fn run(kind: &str, input: &Value) -> Result<Value, CaseError> {
    Ok(match kind {
        "header-validate" => {
            let fault = Header::parse(json::parse(&input.message("header_json")?)?).err();
            json!({ "valid": fault.is_none(), "reason": fault.map(|fault| fault.code()) })
        }
        "record-seal" => {
            let producer = Producer { operator: input.field("operator")?, developer: input.field("developer")? };
            let key = SigningKey::from_seed(hex::decode_lowercase(input.field("seed")?)?);
            seal(input.field("header")?, &producer, &key).unwrap_or_else(|_| json!({ "error": true }))
        }
        "header-binding" => match check_binding(&input.message("header_json")?, &input.message("capsule_json")?) {
            Ok((form, id)) => json!({ "bound": true, "form": form, "record_id": id }),
            Err(reason) => json!({ "bound": false, "reason": reason }),
        },
        "time-form" => {
            let Ok(time) = Timestamp::parse_utc(input.field("time")?) else { return Ok(json!({})) };
            let about = Description::new("observation", EpistemicType::ObservedEvent);
            let header = Header::new("book", 1, time, Description { event_time_claim: Some(time), ..about })?;
            json!({ "committed_at": header.committed_at(), "event_time_claim": header.event_time_claim() })
        }
        "retention-transition" => transitions(input.field("state")?, input.field("requests")?),
        "retention-fold" => {
            let statements: Vec<json::Value> = input.field("lifecycle")?;
            let committed: RetentionState = input.field("committed")?;
            let state =
                committed.after(input.field("payload_commitment")?, statements.iter().flat_map(Lifecycle::parse));
            json!({ "state": state, "resolves": state.resolves() })
        }
        "reconcile" => {
            let keys = input.field("policy")?;
            let a = input.field("a")?;
            let b = input.field("b")?;
            let pairs = reconcile(&keys, &a, &b, same_payloads);
            let tally = |state: &PairState| (*state, pairs.iter().filter(|pair| pair.state == *state).count());
            json!({ "pairs": pairs, "tallies": PairState::ALL.iter().map(tally).collect::<BTreeMap<_, _>>() })
        }
        "close-status" => {
            let links: Vec<Link> = input.field("counterparty_links")?;
            json!({ "status": CloseStatus::of(input.field("close_id")?, &links) })
        }
        "index-root" => index_roots(input.field("records")?)?,
        "padding" => {
            let record: json::Value = input.field("record")?;
            let fault = Padding::parse(&record.into_object().unwrap_or_default()).err();
            let (reason, member) = fault.as_ref().map(|fault| fault.code_and_member()).unzip();
            json!({ "valid": fault.is_none(), "reason": reason, "member": member })
        }
        _ => return Err(CaseError::unknown_kind(kind)),
    })
}

fn seal(header: json::Value, producer: &Producer, key: &SigningKey) -> Result<Value, SealError> {
    let header = Header::parse(header)?;
    let capsule = header.digest_form(producer)?.seal()?;
    Ok(json!({
        "header_jcs": header.members().canonical()?,
        "record_id": capsule.id(),
        "capsule_jcs": capsule.line(),
        "envelope": hex::encode(envelope::sign(key, &capsule.id())),
    }))
}

fn transitions(mut state: RetentionState, requests: Vec<RetentionState>) -> Value {
    let mut step = |next| match state.transition(next) {
        Ok(Transition::Commit) => {
            state = next;
            "commit"
        }
        Ok(Transition::RetryDeletion) => "retry_deletion",
        Err(TransitionError::AlreadyDeleted) => "already_deleted",
        Err(TransitionError::LegalHold) => "legal_hold",
    };
    let results: Vec<_> = requests.into_iter().map(&mut step).collect();
    json!({ "results": results, "state": state })
}

fn index_roots(records: Vec<Value>) -> Result<Value, CaseError> {
    let mut by_id = Vec::new();
    let mut by_subject = Vec::new();
    for record in &records {
        let id: Digest = record.field("record_id")?;
        by_id.push((id.to_string(), id));
        if let Some(key) = record.field::<Option<&str>>("subject_ref")?
            && !key.is_empty()
        {
            by_subject.push((key, id));
        }
    }
    Ok(json!({ "record_id": IndexRoot::of(by_id), "subject_ref": IndexRoot::of(by_subject) }))
}

fn upstream(checkout: &Checkout) -> Result<Vec<Case>, LoadError> {
    let mut cases = Vec::new();
    for (folder, kind) in ["vectors/evidence-layer/", ""].into_iter().flat_map(|f| [(f, "padding"), (f, "retention")]) {
        let path = format!("{folder}{kind}/cases.json");
        let Some(file) = checkout.json(&path)? else { continue };
        for case in file["cases"].as_array().ok_or_else(|| checkout.error(&path, "it has no `cases`"))? {
            let name = case["id"].as_str().unwrap_or_default();
            cases.push(match kind {
                "padding" => Case::new(kind, name, json!({ "record": case["record"] }), case["expected"].clone()),
                _ => Case::skipped(kind, name, "it tests `UNDISCLOSED`, which revision -01 adds"),
            });
        }
    }
    Ok(cases)
}
