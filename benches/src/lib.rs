//! The released Rust implementations ("the peers"), called as their own users call them. None is given a witness.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use capsule_emit::capsule::{self, CapsuleInput, ChainLink};
use capsule_emit::cose::{self, SignedStatementInput};
use ed25519_dalek::{SigningKey, VerifyingKey};
use evidence_request::envelope::{self, Binding, Envelope, Reply};
use evidence_request::resolve::ResolvedAnchor;
use evidencebook::store::{Record, RecordSource};
use evidencebook::substrate::CllSubstrate;
use hindlog::wire::{Digest, hex};
use serde_json::{Value, json};

pub const NOW: &str = "2027-01-04T12:00:00Z";
pub const LOG_ID: &str = "example/log";
pub const CARD_REQUEST: &str =
    r#"{"coverage":{"min_freshness":1},"derivation":"history_card/1","subject":{"checkpoints":null}}"#;

/// A request for one record under the newest checkpoint.
pub fn record_request(id: &str) -> String {
    json!({"coverage": {"min_freshness": 1}, "subject": {"record": id}}).to_string()
}

/// A digest that stands for some content of record `number`.
pub fn digest_of(what: &str, number: u64) -> Digest {
    Digest::of(format!("{what} {number}"))
}

/// A confirmed inference: about 1.1 kB, and 1.5 kB once signed.
pub fn capsule_input(number: u64, parent: Option<&str>) -> CapsuleInput {
    let [input, output, nonce] = ["input", "output", "nonce"].map(|what| digest_of(what, number).to_string());
    CapsuleInput {
        action_id: format!("chat/{number}"),
        action_type: "decide".into(),
        operator: "example-org".into(),
        developer: "gateway/1.4".into(),
        timestamp: NOW.into(),
        domain: Some("action".into()),
        provenance: Some("runtime".into()),
        model_id: "model-8b".into(),
        provider: "provider-a".into(),
        agent_input_digest: input.clone(),
        agent_output_digest: Some(output.clone()),
        tool_calls_digest: None,
        reasoning_digest: None,
        host_binding: None,
        runtime: json!({"name": "gateway"}),
        compute_attestation_extensions: serde_json::Map::new(),
        effect_status: "confirmed".into(),
        effect_type: "inference_completion".into(),
        effect_request_digest: Some(input),
        effect_response_digest: Some(output),
        effect_attestation: "runtime_claimed".into(),
        disposition_decision: "accept".into(),
        disposition_approver: "policy".into(),
        disposition_human_disposed: false,
        disposition_verdict_class: "executed".into(),
        chain: parent.map(|parent| ChainLink { parent_capsule_id: parent.into(), relation: "follows".into() }),
        store_nonce: nonce,
    }
}

/// A signed capsule, and its line.
pub fn seal(input: &CapsuleInput, key: &SigningKey) -> Result<(Value, Vec<u8>)> {
    let mut sealed = capsule::seal(input)?;
    capsule::attach_producer_envelope(&mut sealed, key)?;
    let line = capsule::payload_bytes(&sealed);
    Ok((sealed, line))
}

pub fn id_of(capsule: &Value) -> &str {
    capsule["capsule_id"].as_str().unwrap_or_default()
}

/// The signed statement that the peer's ledger keeps beside each line.
pub fn statement(capsule: &Value, line: &[u8], key: &SigningKey) -> Vec<u8> {
    let input = SignedStatementInput {
        payload: line,
        issuer: "example-org",
        subject: id_of(capsule),
        content_type: "application/json",
    };
    cose::build_signed_statement(&input, key)
}

/// Seals, signs and durably appends one record.
pub fn append(ledger: &mut capsule_emit::ledger::Ledger, key: &SigningKey) -> Result<Value> {
    let (capsule, line) = seal(&capsule_input(ledger.entries(), ledger.chain_head()), key)?;
    ledger.append(&capsule, &statement(&capsule, &line, key))?;
    Ok(capsule)
}

/// Checks each line's id, signature and Class 1, and builds the tree. It gives the number of capsules, and the tree.
pub fn verify_lines(lines: &str) -> Result<(u64, cll::mmr::MemoryNodeStore)> {
    let (mut capsules, mut tree) = (0, cll::mmr::MemoryNodeStore::new());
    for line in lines.lines() {
        let record = capsule_emit::jcs::decode_record(line.as_bytes())?;
        if record["record_type"] != "padding" {
            cose::verify_producer_envelope(&record).map_err(|cause| anyhow!(cause))?;
            ensure!(agent_action_capsule::verify::verify(&record, None).ok, "Class 1 fails: {line}");
            capsules += 1;
        }
        cll::mmr::add_leaf(&mut tree, cll::mmr::leaf_hash(&hex::decode_lowercase(id_of(&record))?))?;
    }
    Ok((capsules, tree))
}

/// An authentic envelope.
pub fn check_envelope(reply: &[u8], binding: Binding, request: &[u8], key: &VerifyingKey) -> Result<Envelope> {
    let Reply::Envelope(envelope) = envelope::parse_reply(reply, binding)? else { bail!("it is a refusal") };
    envelope.verify_for(key, request)?;
    Ok(*envelope)
}

/// Checks a card's envelope and each of its checkpoints, and gives their number. The peers check no more than that.
pub fn check_card(reply: &[u8], binding: Binding, request: &[u8], key: &VerifyingKey) -> Result<usize> {
    let card: Value = serde_json::from_slice(&check_envelope(reply, binding, request, key)?.artifact)?;
    let history = card["history"].as_array().context("the card has no history")?;
    for entry in history {
        let statement = hex::decode(entry["checkpoint"].as_str().unwrap_or_default())?;
        let checked = cll::checkpoint::verify_checkpoint_cose_offline(&statement);
        ensure!(checked.ok, "{:?}", checked.errors);
    }
    Ok(history.len())
}

/// The peer's log, with its records in memory.
pub struct Book {
    pub log: CllSubstrate,
    records: Vec<Record>,
    positions: HashMap<String, u64>,
}

impl Book {
    /// It keeps `checkpoints.jsonl` in `folder`.
    pub fn open(folder: &Path) -> Result<Self> {
        let (log, _) = CllSubstrate::open(&folder.join("nodes"), &folder.join("checkpoints.jsonl"))?;
        Ok(Self { log, records: Vec::new(), positions: HashMap::new() })
    }

    /// Appends a ledger's line.
    pub fn append(&mut self, line: &Value) -> Result<()> {
        let (digest, leaf_index) = (id_of(line).to_owned(), self.records.len() as u64);
        let mut content = line.as_object().context("not an object")?.clone();
        content.retain(|name, _| !["capsule_id", "key_id", "signature"].contains(&name.as_str()));
        self.log.append_leaf(&hex::decode_lowercase(&digest)?)?;
        self.positions.insert(digest.clone(), leaf_index);
        self.records.push(Record { leaf_index, digest, body: capsule_emit::jcs::jcs(&content.into())? });
        Ok(())
    }

    pub fn checkpoint(&mut self, key: &SigningKey) -> Result<()> {
        let prepared = self.log.prepare_checkpoint(self.records.len() as u64, LOG_ID, NOW, key)?;
        self.log.commit_checkpoint(prepared)?;
        Ok(())
    }

    /// Its newest checkpoint.
    pub fn anchor(&self) -> Result<ResolvedAnchor> {
        Ok(ResolvedAnchor::Anchor(evidencebook::answer::anchors(&self.log)?.pop().context("no checkpoint")?))
    }

    /// The JSON reply to a request that it has already decided to answer.
    pub fn answer(&self, request: &str, anchor: &ResolvedAnchor, key: &SigningKey) -> Result<Vec<u8>> {
        let parsed = evidence_request::request::parse_json(request.as_bytes())?;
        let reply =
            evidencebook::answer::answer(&self.log, self, &parsed, request.as_bytes(), anchor, 10_000, key, NOW)?;
        Ok(reply.encode(Binding::Json))
    }
}

impl RecordSource for Book {
    fn record_by_digest(&self, digest: &str) -> Option<Record> {
        self.record_at(*self.positions.get(digest)?)
    }

    fn record_at(&self, leaf_index: u64) -> Option<Record> {
        self.records.get(leaf_index as usize).cloned()
    }

    fn correlation(&self, _: &str) -> Vec<u64> {
        Vec::new()
    }

    fn citing(&self, _: &str) -> Vec<u64> {
        Vec::new()
    }
}
