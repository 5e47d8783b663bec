//! The case kinds that answer a request from a log.

use std::collections::BTreeMap;

use hindlog_conformance::{CaseError, Input};
use hindlog_local_log::{ConsistencyPaths, InclusionPath, Peaks};
use hindlog_wire::{Digest, SigningKey, Timestamp, hex};
use serde_json::{Value, json};

use super::{items, seed};
use crate::respond::{CARDS, Resolution, Selection};
use crate::{
    Access, Anchor, Answer, Derivation, Derived, Encoding, MemoryLog, Promise, Reason, RefusalPolicy, Responder, Stop,
    StoredCheckpoint, Subject, SubjectForm, select,
};

/// A derivation that serves its subject's records, for a case that gives only an identifier and its forms.
struct Declared<'a> {
    id: Digest,
    forms: &'a [SubjectForm],
    log: &'a MemoryLog,
}

impl Derivation for Declared<'_> {
    fn id(&self) -> Digest {
        self.id
    }

    fn answers(&self, form: SubjectForm) -> bool {
        self.forms.contains(&form)
    }

    fn derive(&self, subject: &Subject, anchor: &Anchor, most: u64) -> Result<Derived, Stop> {
        Ok(Derived { records: select(self.log, subject, anchor, most)?, ..Derived::default() })
    }
}

/// Creates a responder that refuses with the same reasons as the peers.
pub fn responder(key: SigningKey, uniform: bool) -> Responder {
    let mut responder = Responder::new(key);
    responder.refusals = if uniform { RefusalPolicy::Uniform } else { RefusalPolicy::Specific };
    responder.reveal_definitions = true;
    responder
}

fn log_of(stream: &str, records: &Value) -> Result<MemoryLog, CaseError> {
    let mut log = MemoryLog::new(stream);
    for record in items(records) {
        let body = if record["body_hex"].is_null() { Vec::new() } else { record.hex("body_hex")? };
        let carried = record.field::<Option<Vec<String>>>("correlations")?.into_iter().flatten();
        let cited = record.field::<Option<Vec<Digest>>>("cites")?.into_iter().flatten();
        let answers = carried.map(Subject::Correlation).chain(cited.map(Subject::Exchange));
        log.append_entry(record.field("digest")?, Some(body), answers);
    }
    Ok(log)
}

/// Creates a checkpoint without a statement, for cases that give only a digest and a size.
pub fn bare_checkpoint(digest: Digest, leaves: u64) -> StoredCheckpoint {
    StoredCheckpoint { digest, leaves, statement: Vec::new(), stamps: Vec::new() }
}

pub fn resolve(input: &Value) -> Result<Value, CaseError> {
    let holdings = &input["holdings"];
    let policy = &input["policy"];
    let now = input.field("now")?;
    // This kind's output holds no signature, so any key will do.
    let key = SigningKey::from_seed([1; 32]);
    let mut log = log_of("log", &holdings["records"])?;
    for anchor in items(&holdings["anchors"]) {
        log.adopt(bare_checkpoint(anchor.field("digest")?, anchor.field("leaves")?), anchor.field("issued_at")?);
    }
    for held in items(&holdings["commitments"]) {
        let subject = held.field("subject")?;
        let until = held.field("until")?;
        let promise = Promise { evidence_stream: "log".into(), subject, until, route: None, principal: None };
        log.add_commitment(promise.sign(&key)?);
    }
    let mut responder = responder(key, policy.field("uniform")?);
    let known: BTreeMap<String, Vec<SubjectForm>> = holdings.field("derivations")?;
    responder.withheld_cards = CARDS.into_iter().filter(|card| !known.contains_key(&card.to_string())).collect();
    responder.limits.request_bytes = policy.field("max_request_bytes")?;
    responder.limits.records = policy.field("max_items")?;
    responder.limits.checkpoints = policy.field("max_items")?;

    let refused = |reason: Reason| Ok(json!({ "answer": "refusal", "reason": reason }));
    let admitted = match responder.admit(&input.message("request")?, Encoding::Json, now, |_| true) {
        Ok(admitted) => admitted,
        Err(response) => {
            let Answer::Refusal(reason) = response.answer else { return Err(CaseError::failed("not a refusal")) };
            return refused(reason);
        }
    };
    let declared =
        admitted.definition().and_then(|id| Some(Declared { id, forms: known.get(&id.to_string())?, log: &log }));
    let access = if policy.field("trusted")? { Access::OPERATOR } else { Access::STRANGER };
    let derivation = declared.as_ref().map(|declared| declared as &dyn Derivation);
    match responder.resolve(admitted.request(), &log, access, derivation, now) {
        Ok(Resolution { anchor, named_anchor, selection }) => {
            let leaves = match selection {
                Selection::Checkpoints => None,
                Selection::Records(leaves) | Selection::Derived(Derived { records: leaves, .. }) => Some(leaves),
            };
            Ok(json!({ "answer": "artifact", "anchor": named_anchor, "served_under": anchor.digest, "leaves": leaves }))
        }
        Err(stop) => refused(stop.reason(admitted.request().profile)?),
    }
}

pub fn answer(input: &Value) -> Result<Value, CaseError> {
    let stored = &input["log"];
    let encoding = input.field("binding")?;
    let mut log = log_of(stored.field("log_id")?, &stored["records"])?;
    for checkpoint in items(&stored["checkpoints"]) {
        let statement = checkpoint.hex("statement_hex")?;
        let bare = bare_checkpoint(Digest::of(&statement), checkpoint.field("leaves")?);
        log.adopt(StoredCheckpoint { statement, ..bare }, checkpoint.field("issued_at")?);
    }
    let request = input.message("request")?;
    let now: Timestamp = input.field("now")?;
    let responder = responder(seed(input, "seed_hex")?, false);
    let reply = responder.respond(&request, encoding, &log, Access::OPERATOR, None, now)?.bytes;
    Ok(match encoding {
        Encoding::Json => json!({ "reply_text": String::from_utf8(reply)? }),
        Encoding::Cbor => json!({ "reply_hex": hex::encode(reply) }),
    })
}

pub fn encode_proof(input: &Value) -> Result<Value, CaseError> {
    let state = |size, peaks| {
        let state = Peaks::new(input.field(size)?, input.field(peaks)?);
        state.ok_or_else(|| CaseError::failed(format!("input.{peaks}: not the peaks of that size")))
    };
    let octets = match input.field("leaf")? {
        Some(leaf) => InclusionPath::new(leaf, input.field("path")?)?.to_cbor(),
        None => {
            let old = state("old_size", "old_peaks")?;
            let new = state("new_size", "new_peaks")?;
            ConsistencyPaths::from_paths(&old, &new, input.field("paths")?)?.to_cbor()
        }
    };
    Ok(json!({ "sha256": Digest::of(&octets), "octets_hex": hex::encode(octets) }))
}
