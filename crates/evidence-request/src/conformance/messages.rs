//! The case kinds that need no log.

use std::collections::BTreeMap;

use hindlog_conformance::{CaseError, Input};
use hindlog_wire::json::{self, Object};
use hindlog_wire::{Digest, PublicKey, Timestamp, hex};
use serde_json::{Value, json};

use super::{items, seed};
use crate::{
    Absence, Binding, Designated, Encoding, Invariance, LogKey, Manifest, MessageType, Profile, Promise, Reason,
    Refusal, Reply, Report, RequestMessage, Retention, State, Status, Subject, SubjectForm, Trust, Verdict,
    definition_digest,
};

type Output = Result<Value, CaseError>;

fn object(input: &Value, name: &str) -> Result<Object, CaseError> {
    input.field::<json::Value>(name)?.into_object().ok_or_else(|| CaseError::failed(format!("input.{name}: no object")))
}

fn request(input: &Value) -> Result<RequestMessage, CaseError> {
    Ok(RequestMessage::read(&input.message("request")?, input.field("binding")?))
}

pub fn encode_request(input: &Value) -> Output {
    let request = object(input, "request")?;
    let [json, cbor] = [Encoding::Json, Encoding::Cbor].map(|encoding| encoding.encode(&request));
    Ok(json!({
        "json_digest": Digest::of(&json),
        "json_text": String::from_utf8(json)?,
        "cbor_digest": Digest::of(&cbor),
        "cbor_hex": hex::encode(cbor),
    }))
}

pub fn parse_request(input: &Value) -> Output {
    let message = request(input)?;
    let mut output = match message.parse() {
        Err(error) => json!({ "well_formed": false, "reason": error.reason() }),
        Ok(request) => {
            let mut parsed = request.to_object();
            let sent = json!(message.members());
            parsed.insert_some("deadline", request.deadline);
            parsed.remove("profile");
            parsed.remove("since_leaves");
            let mut parsed = json!(parsed);
            // The case expects each time as it was written, but parsing keeps only the instant. The original text is
            // restored if it denotes the same instant.
            let instant = |time: &Value| time.as_str()?.parse::<Timestamp>().ok();
            for path in ["/deadline", "/coverage/min_freshness"] {
                if let Some((read, written)) = parsed.pointer_mut(path).zip(sent.pointer(path))
                    && instant(read).is_some_and(|time| instant(written) == Some(time))
                {
                    read.clone_from(written);
                }
            }
            json!({ "well_formed": true, "request": parsed })
        }
    };
    output["request_digest"] = json!(message.digest());
    output["identifies_request"] = json!(input.field::<Option<Digest>>("named_digest")?.map(|d| d == message.digest()));
    Ok(output)
}

pub fn sign_refusal(input: &Value) -> Output {
    let key = seed(input, "seed_hex")?;
    let refusal = Refusal {
        request_digest: input.field("request_digest")?,
        reason: input.field("reason")?,
        issued_at: input.field("issued_at")?,
        detail: input.field("detail")?,
    };
    let json = String::from_utf8(refusal.sign(&key, Encoding::Json))?;
    Ok(json!({ "json_text": json, "cbor_hex": hex::encode(refusal.sign(&key, Encoding::Cbor)) }))
}

/// Checks only what the draft requires of a refusal, with no request and no trusted key. Unlike the profile, the draft
/// allows a fraction of a second.
pub fn refusal_form(input: &Value) -> Output {
    let refusal = object(input, "refusal")?;
    let profile = input.field("profile")?;
    let reply = Reply::read(&Encoding::Json.encode(&refusal), Encoding::Json);
    let is_signed = reply.message_type() == MessageType::Refusal && reply.signer().is_some();
    let is_registered = refusal["reason"].parsed().is_some_and(|reason: Reason| reason.is_registered(profile));
    let has_time = refusal["issued_at"].as_str().is_some_and(|time| Timestamp::parse_utc(time).is_ok());
    Ok(json!({
        "signature_valid": is_signed,
        "reason_registered": is_registered,
        "conformant": is_signed && is_registered && has_time && refusal["request_digest"].as_digest().is_some(),
    }))
}

/// Builds a [`Trust`] from the input member named by `responders` (one key or a list), and from the optional members
/// `log_key`, `log_keys`, `witness_keys` and `profiles`.
pub fn trust(input: &Value, responders: &str) -> Result<Trust, CaseError> {
    let keys: Vec<PublicKey> =
        if input[responders].is_array() { input.field(responders)? } else { vec![input.field(responders)?] };
    let mut trust = Trust::keys(keys);
    if let Some(key) = input.field("log_key")? {
        trust = trust.with_log_keys([LogKey { key, identity: None }]);
    }
    if input["log_keys"].is_array() {
        let key =
            |log: &Value| Ok(LogKey { key: log.field("kid")?, identity: Some((log.field("iss")?, log.field("sub")?)) });
        trust = trust.with_log_keys(items(&input["log_keys"]).iter().map(key).collect::<Result<Vec<_>, CaseError>>()?);
    }
    for (url, key) in input.field::<Option<BTreeMap<String, PublicKey>>>("witness_keys")?.unwrap_or_default() {
        trust = trust.with_witness(&url, key);
    }
    Ok(trust.with_profiles(&input.field::<Option<Vec<Profile>>>("profiles")?.unwrap_or(Profile::ALL.into())))
}

fn check(input: &Value) -> Result<(RequestMessage, Report), CaseError> {
    let request = request(input)?;
    let encoding = input.field::<Option<Encoding>>("reply_binding")?.unwrap_or(request.encoding());
    let report = Reply::read(&input.message("reply")?, encoding).check(Some(&request), &trust(input, "responder_key")?);
    Ok((request, report))
}

pub fn verify_reply(input: &Value) -> Output {
    let (request, report) = check(input)?;
    Ok(json!({
        "request_digest": request.digest(),
        "message_type": report.message_type,
        "authentic": report.is_authentic(),
        "properties": report.properties,
        "reason": if let Verdict::Refused(refusal) = &report.verdict { Some(refusal.reason) } else { None },
    }))
}

pub fn verify_artifact(input: &Value) -> Output {
    Ok(match check(input)?.1.verdict {
        Verdict::Verified(evidence) => json!({
            "valid": true,
            "anchor": evidence.anchor().digest(),
            "checkpoints": evidence.checkpoints().count(),
            "leaves": evidence.records().iter().map(|record| record.leaf_index).collect::<Vec<_>>(),
            "receipts": evidence.receipts().iter().map(|receipt| receipt.status).collect::<Vec<_>>(),
        }),
        Verdict::Failed(failure) | Verdict::Unchecked(_, failure)
            if failure.finding != crate::Finding::RefusalRejected =>
        {
            json!({ "valid": false, "finding": failure.finding })
        }
        _ => json!({ "valid": false, "finding": crate::Finding::EnvelopeRejected }),
    })
}

pub fn outcome(input: &Value) -> Output {
    let state = match input.field("received")? {
        "artifact" => State::of_artifact(input.field("artifact_verified")?),
        "refusal" => {
            let reason = input["reason"].as_str().and_then(|reason| reason.parse::<Reason>().ok());
            let is_registered = reason.is_some_and(|reason| reason.is_registered(Profile::V0));
            State::of_refusal(input.field("signature_valid")?, is_registered)
        }
        _ => State::unanswered(input.field("window_closes")?, input.field("now")?),
    };
    Ok(json!({ "state": state }))
}

pub fn verify_absence(input: &Value) -> Output {
    let record = input.message("record")?;
    Ok(json!({
        "conforming": Absence::verify(&record, Digest::of(input.message("request")?)).is_ok(),
        "record_digest": json::parse(&record).ok().and_then(|record| record.digest().ok()),
    }))
}

pub fn retention(input: &Value) -> Output {
    let at = input.field("at")?;
    let until = input.field("until")?;
    let classification = match input.field("refusal_reason")? {
        Some(reason) => Retention::of_refusal(reason, at, until),
        None => Retention::of_absence(at, until),
    };
    Ok(json!({ "classification": classification }))
}

pub fn commitment_form(input: &Value) -> Output {
    Ok(json!({ "well_formed": Promise::from_value(&input.field("commitment")?).is_ok() }))
}

pub fn invariance(input: &Value) -> Output {
    let answer = |seen: &Value| Ok((seen.field::<Digest>("anchor")?, Digest::of(seen.hex("artifact_hex")?)));
    let answers = items(&input["observations"]).iter().map(answer).collect::<Result<Vec<_>, CaseError>>()?;
    Ok(json!({ "invariance": Invariance::of(answers) }))
}

pub fn definition(input: &Value) -> Output {
    let document = json::parse(&input.message("document")?).ok();
    Ok(json!({ "digest": document.and_then(|document| definition_digest(&document).ok()) }))
}

pub fn manifest_form(input: &Value) -> Output {
    Ok(json!({ "status": Status::from(Manifest::from_value(&input.field("manifest")?).is_ok()) }))
}

pub fn carries(input: &Value) -> Output {
    let record = object(input, "record")?;
    let designated = match input.field("record_format")? {
        "capsule" => Designated::Capsule(&record),
        "evidence-layer" => Designated::Header(&record),
        other => return Err(CaseError::Skip(format!("no members are designated for the format {other:?}"))),
    };
    Ok(match input.field("subject")? {
        Subject::Correlation(id) => json!({ "carries": designated.correlations().contains(&id.as_str()) }),
        Subject::Exchange(half) => json!({ "cites": designated.cited_halves().contains(&half) }),
        _ => return Err(CaseError::failed("input.subject: neither a correlation nor an exchange")),
    })
}

pub fn registry() -> Value {
    let reasons: Vec<_> = Reason::ALL.iter().filter(|reason| reason.is_registered(Profile::V0)).collect();
    json!({ "subject_forms": SubjectForm::ALL, "refusal_reasons": reasons, "subprotocol": Binding::Stream })
}
