//! The case kinds about checkpoints and witnesses.

use std::collections::{HashMap, HashSet};

use hindlog_conformance::{CaseError, Input};
use hindlog_wire::cbor::Rules;
use hindlog_wire::cose::Sign1;
use hindlog_wire::{PublicKey, Signature, SigningKey, Timestamp, hex};
use serde_json::{Value, json};

use super::chain::Chain;
use super::{Output, log, validity};
use crate::{
    Cadence, Checkpoint, Cut, Form, LogIdentity, Peaks, Receipt, ReceiptError, Record, Registration, Signed, Signer,
    Size, Stamp, Tip,
};

fn sign(input: &Value) -> Result<Signed, CaseError> {
    let log = log(input)?;
    let log_id = input.field("log_id")?;
    let key = SigningKey::from_seed(hex::decode_lowercase(input.field("seed")?)?);
    let signer = Signer {
        key: &key,
        log_id,
        issuer: input.field::<Option<_>>("iss")?.unwrap_or(log_id),
        cadence: input.field("cadence")?,
    };
    let previous = Peaks::read(&log, Size::from_leaves(input.field("prev_count")?)?)?;
    // A case fixes the spelling of the time, so the parsed value serves only as a check.
    let issued_at: &str = input.field("issued_at")?;
    issued_at.parse::<Timestamp>()?;
    let with_leaf_count = input.field::<Option<bool>>("with_leaf_count")? == Some(true);
    let leaf_count = with_leaf_count.then_some(log.size().leaves());
    Ok(Cut::new(&log, &previous, log.peaks())?.sign_stating(&signer, issued_at, leaf_count)?)
}

fn payload(checkpoint: &Checkpoint) -> Result<Option<String>, CaseError> {
    Ok(Sign1::parse(checkpoint.bytes(), Rules::ANY_ORDER)?.payload.map(hex::encode))
}

pub(super) fn sign_draft(input: &Value) -> Output {
    let checkpoint = sign(input)?.draft02;
    Ok(json!({"payload": payload(&checkpoint)?, "cose": hex::encode(checkpoint.bytes())}))
}

pub(super) fn sign_legacy(input: &Value) -> Output {
    let Signed { legacy: Some(checkpoint), record: Some(record), .. } = sign(input)? else {
        return Ok(json!({"ok": false}));
    };
    Ok(json!({
        "ok": true,
        "signing_body": record.body().signing_text(),
        "digest": record.body().digest(),
        "signature": record.signature(),
        "record": record.to_text(),
        "entry_digest": record.entry_digest(),
        "entry_hash": record.body().entry_hash(),
        "claims": payload(&checkpoint)?,
        "cose": hex::encode(checkpoint.bytes()),
    }))
}

pub(super) fn verify(input: &Value, form: Option<Form>) -> Output {
    let mut chain = Chain::new(form, input.field("public_key")?);
    Ok(match chain.push(&input.hex("cose")?) {
        Err(error) => json!({"valid": false, "error": error.code()}),
        Ok(checkpoint) => json!({
            "valid": true,
            "form": checkpoint.form(),
            "iss": checkpoint.identity().issuer,
            "sub": checkpoint.subject(),
            "key_id": checkpoint.key(),
            "log_size": checkpoint.size(),
            "leaf_count": checkpoint.size().leaves(),
            "peaks": checkpoint.state().hashes(),
            "root": checkpoint.state().root(),
            "prev_size": checkpoint.previous().size(),
            "prev_peaks": checkpoint.previous().hashes(),
            "issued_at": checkpoint.issued_at(),
            "cadence": checkpoint.cadence(),
        }),
    })
}

pub(super) fn verify_record(input: &Value) -> Output {
    let Ok(record) = Record::parse(input.field::<&str>("text")?.as_bytes()) else { return validity(false) };
    Ok(json!({"valid": true, "digest": record.body().digest(), "entry_digest": record.entry_digest()}))
}

fn statements(input: &Value) -> Result<Vec<Vec<u8>>, CaseError> {
    Ok(input.field::<Vec<&str>>("checkpoints")?.into_iter().map(hex::decode).collect::<Result<_, _>>()?)
}

pub(super) fn verify_chain(input: &Value) -> Output {
    let mut chain = Chain::new(Some(input.field("form")?), input.field("public_key")?);
    for (at, bytes) in statements(input)?.iter().enumerate() {
        if let Err(error) = chain.push(bytes) {
            return Ok(json!({"valid": false, "at": at, "error": error.code()}));
        }
    }
    validity(true)
}

pub(super) fn compare(input: &Value) -> Output {
    let form = input.field("form")?;
    let key: Option<PublicKey> = input.field("public_key")?;
    let read = |name| Ok::<_, CaseError>(Checkpoint::verify_as(form, &input.hex(name)?, key.as_ref())?);
    Ok(json!({"relation": read("a")?.compare(&read("b")?)}))
}

pub(super) fn register(input: &Value) -> Output {
    let form = input.field("form")?;
    let mut tips: HashMap<_, _> = input.get("registered").map(held_tip).transpose()?.into_iter().collect();
    let mut registered = HashSet::new();
    let mut outcome = |bytes: &[u8]| {
        let checkpoint = match Checkpoint::verify_as(form, bytes, None) {
            Ok(checkpoint) => checkpoint,
            Err(error) => return error.code(),
        };
        let identity = checkpoint.identity();
        let digest = checkpoint.digest();
        let decision = Registration::decide(&checkpoint, tips.get(identity), registered.contains(&digest));
        if let Registration::FirstSeen(tip) | Registration::Continuous(tip) = &decision {
            tips.insert(identity.clone(), tip.clone());
            registered.insert(digest);
        }
        decision.code()
    };
    Ok(json!({"outcomes": Vec::from_iter(statements(input)?.iter().map(|bytes| outcome(bytes)))}))
}

fn held_tip(held: &Value) -> Result<(LogIdentity, Tip), CaseError> {
    let state = Peaks::from_commitment(held.field("log_size")?, &held.hex("commitment")?);
    let state = state.ok_or(CaseError::failed("input.registered: the commitment does not fit the size"))?;
    let identity = LogIdentity { issuer: held.field("iss")?, log_id: held.field("sub")? };
    Ok((identity, Tip { key: held.field("public_key")?, state }))
}

pub(super) fn cadence(input: &Value) -> Output {
    let cadence = Cadence {
        entries: input.field("cadence_entries")?,
        seconds: input.field("cadence_seconds")?,
        max_lag_entries: input.field("max_lag_entries")?,
    };
    let pending = input.field("pending")?;
    let age = input.field("oldest_pending_age")?;
    Ok(json!({"due": cadence.is_due(pending, age), "overdue": cadence.is_overdue(pending)}))
}

pub(super) fn verify_receipt(input: &Value) -> Output {
    Ok(match Receipt::verify(&input.hex("receipt")?, &input.field("entry")?, &input.field("public_key")?) {
        Err(ReceiptError::Signature) => json!({"valid": false, "failed_at": "signature"}),
        Err(_) => json!({"valid": false, "failed_at": "structure"}),
        Ok(Receipt { root, tree_size, leaf_index, claims, .. }) => json!({
            "valid": true,
            "tree_size": tree_size,
            "leaf_index": leaf_index,
            "root": root,
            "iat": claims.issued_at,
            "iss": claims.issuer,
            "sub": claims.subject,
            "grade": claims.grade,
        }),
    })
}

pub(super) fn verify_stamp(input: &Value) -> Output {
    let record = Record::from_json(&input.field("record")?)?;
    let stamp: Stamp = input.field("witness")?;
    Ok(json!({"verdict": stamp.verify(record.body(), input.field::<Option<_>>("public_key")?.as_ref()).code()}))
}

pub(super) fn verify_signature(input: &Value) -> Output {
    let key = PublicKey::from_slice(&input.hex("public_key")?);
    let message = input.hex("message")?;
    let signature = Signature::from_slice(&input.hex("signature")?);
    validity(key.zip(signature).is_some_and(|(key, signature)| key.verify(&message, &signature).is_ok()))
}
