//! Writes a node's data folder as Mesh-LLM's `capsules` plugin does, in either layout.

use std::collections::BTreeMap;

use hindlog_capsule::{ActionType, Builder, Disposition, Producer, VerdictClass, sign_inline};
use hindlog_evidence_layer::Padding;
use hindlog_local_log::{Cut, MemoryTree, Peaks, Signed, Signer};
use hindlog_wire::{Digest, SigningKey, Timestamp, hex, json as strict};
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::support::Sandbox;

pub const ASKS: &str = "requested-adjudications.jsonl";
pub const RECEIVED: &str = "received-adjudications.jsonl";
pub const ISSUED: &str = "issued-adjudications.jsonl";
pub const HALVES: &str = "received-capsules.jsonl";
/// The node id of the node whose folder is written.
pub const OWN: &str = "own-node";
const LOG_ID: &str = "capsules/own";
const TIME: &str = "2026-10-30T01:45:00Z";

/// The columns that a reader needs, with the plugin's names, types and keys.
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    CREATE TABLE cll_meta (log_id TEXT PRIMARY KEY);
    CREATE TABLE cll_entries (log_id TEXT, seq INTEGER, value BLOB, PRIMARY KEY (log_id, seq), UNIQUE (log_id, value));
    CREATE TABLE capsule_store_capsules (
        namespace TEXT, capsule_id TEXT, capsule_bytes BLOB, producer_envelope BLOB, PRIMARY KEY (namespace, capsule_id));
    CREATE TABLE chain_checkpoints (log_id TEXT, size INTEGER, checkpoint BLOB, PRIMARY KEY (log_id, size));";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Flat,
    Shelf,
}

pub const LAYOUTS: [Layout; 2] = [Layout::Flat, Layout::Shelf];

/// A node's state, in memory.
#[derive(Clone, Default)]
pub struct Plugin {
    pub log: Vec<Value>,
    /// The lines of each file beside the log.
    pub files: BTreeMap<&'static str, Vec<Value>>,
    checkpoints: Vec<Signed>,
    last_record: Option<Digest>,
    sealed: u64,
}

fn key(node: &str) -> SigningKey {
    SigningKey::from_seed(*Digest::of(node).as_bytes())
}

pub fn public_key(node: &str) -> String {
    key(node).public().to_string()
}

pub fn id(capsule: &Value) -> &str {
    capsule["capsule_id"].as_str().unwrap()
}

pub fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

fn section(verdict: &Value) -> &Value {
    &verdict["model_attestation"]["compute_attestation"]["adjudication"]
}

fn sign_state(log_id: &str, entries: impl Iterator<Item = Digest>, previous: &Peaks) -> Signed {
    let tree: MemoryTree = entries.collect();
    Cut::new(&tree, previous, tree.peaks())
        .unwrap()
        .sign(&Signer::new(&key(OWN), log_id), TIME.parse().unwrap())
        .unwrap()
}

impl Plugin {
    fn seal(&mut self, signer: &str, name: &str, section: &Value, parent: Option<Digest>) -> Value {
        self.sealed += 1;
        let producer = Producer { operator: "mesh".into(), developer: "plugin/1".into() };
        let time: Timestamp = TIME.parse().unwrap();
        let capsule = Builder::new(&producer, &format!("mesh-poc/{}", self.sealed), ActionType::Fyi, time)
            .model("m", "mesh-llm")
            .disposition(Disposition::accepted(VerdictClass::EXECUTED))
            .attest(name, strict::Value::from_typed(section).unwrap())
            .follows(parent);
        serde_json::from_str(capsule.sign(&key(signer)).unwrap().line()).unwrap()
    }

    /// Seals a record on the node's own log.
    pub fn append(&mut self, name: &str, section: &Value) -> Value {
        let record = self.seal(OWN, name, section, self.last_record);
        self.last_record = id(&record).parse().ok();
        self.log.push(record.clone());
        record
    }

    pub fn push(&mut self, file: &'static str, line: Value) {
        self.files.entry(file).or_default().push(line);
    }

    /// Returns a new half that `node` served. The node's own goes on its log, and another's is received.
    pub fn half(&mut self, node: &str) -> Value {
        self.half_signed_by(node, node)
    }

    /// Like [`Plugin::half`], but a received half is signed with the key of `signer`.
    pub fn half_signed_by(&mut self, node: &str, signer: &str) -> Value {
        let section = json!({ "serving_provenance": { "served_by_node_id": node } });
        if node == OWN {
            return self.append("x-mesh-poc-v1", &section);
        }
        let half = self.seal(signer, "x-mesh-poc-v1", &section, Some(Digest::of("a record of the provider's ledger")));
        self.push(HALVES, half.clone());
        half
    }

    /// Returns the verdict of `referee` on two halves, which it attributes to `peers`.
    pub fn verdict(&mut self, referee: &str, peers: [&str; 2], halves: &[Value; 2], ruling: &str) -> Value {
        let section = json!({
            "verdict": ruling, "referee_node_id": referee, "model_hash": "m1",
            "half_a_node_id": peers[0], "half_a_capsule_id": id(&halves[0]),
            "half_b_node_id": peers[1], "half_b_capsule_id": id(&halves[1]),
        });
        self.seal(referee, "adjudication", &section, id(&halves[0]).parse().ok())
    }

    /// Notes an ask. The plugin takes its halves in either order, so they are written in the other one.
    pub fn ask(&mut self, referee: &str, halves: &[Value; 2]) {
        self.push(ASKS, json!({ "referee": referee, "halves": [id(&halves[1]), id(&halves[0])], "asked_at": TIME }));
    }

    /// Stores a verdict and seals the record of it, as received or, if it is the node's own, as issued.
    pub fn hold(&mut self, verdict: &Value) {
        self.hold_as(verdict, &section(verdict)["verdict"]);
    }

    /// Like [`Plugin::hold`], but the record states `ruling`.
    pub fn hold_as(&mut self, verdict: &Value, ruling: &Value) {
        let signed = section(verdict);
        let mut facts = json!({
            "verdict": ruling, "verdict_capsule_id": id(verdict), "referee_node_id": signed["referee_node_id"],
            "halves": [signed["half_a_capsule_id"], signed["half_b_capsule_id"]],
            "half_node_ids": [signed["half_a_node_id"], signed["half_b_node_id"]],
            "model_hash": signed["model_hash"],
        });
        let (side, file) = if signed["referee_node_id"] == OWN { ("issued", ISSUED) } else { ("received", RECEIVED) };
        facts[format!("{side}_at")] = TIME.into();
        self.append(&format!("adjudication_{side}"), &facts);
        facts["verdict_capsule"] = verdict.clone();
        self.push(file, facts);
    }

    /// Puts one request to two peers, asks `referee`, and holds its verdict. Returns the verdict's id.
    pub fn judge(&mut self, referee: &str, peers: [&str; 2], ruling: &str) -> String {
        let halves = peers.map(|peer| self.half(peer));
        if referee != OWN {
            self.ask(referee, &halves);
        }
        let verdict = self.verdict(referee, peers, &halves, ruling);
        self.hold(&verdict);
        id(&verdict).into()
    }

    /// Pads the log, and signs a checkpoint over it.
    pub fn checkpoint(&mut self) {
        let padding = Padding::new(*Digest::of(self.log.len().to_string()).as_bytes());
        let mut line = padding.record();
        sign_inline(&mut line, &padding.id(), &key(OWN));
        self.log.push(serde_json::from_str(&line.to_string()).unwrap());
        let previous = self.checkpoints.last().map(|last| last.draft02.state().clone()).unwrap_or_default();
        self.checkpoints.push(sign_state(LOG_ID, self.log.iter().map(|line| id(line).parse().unwrap()), &previous));
    }

    /// Signs a checkpoint over the asks so far.
    pub fn checkpoint_asks(&mut self) {
        let entries = self.files[ASKS].iter().map(|line| Digest::of(line.to_string()));
        let signed = sign_state(&format!("{LOG_ID}/ledger/{ASKS}"), entries, &Peaks::default());
        self.push("file-checkpoints.jsonl", serde_json::from_str(&signed.line().unwrap().to_string()).unwrap());
    }

    /// Writes the data folder `node` of a new sandbox, whose user has no store.
    pub fn saved(&self, layout: Layout) -> Sandbox {
        let sandbox = Sandbox::stranger();
        self.write(&sandbox, layout);
        sandbox
    }

    /// Writes the data folder `node`. For the SQLite layout, returns the writer's connection. Until that is dropped, all
    /// rows are only in the write-ahead log.
    pub fn write(&self, sandbox: &Sandbox, layout: Layout) -> Option<Connection> {
        sandbox.write("node/ledger/format", "1\n");
        for (name, values) in &self.files {
            sandbox.write(&format!("node/ledger/{name}"), lines(values));
        }
        if layout == Layout::Flat {
            sandbox.write("node/ledger/capsules.jsonl", lines(&self.log));
            let checkpoints = self.checkpoints.iter().map(|signed| format!("{}\n", signed.line().unwrap()));
            sandbox.write("node/ledger/checkpoints.jsonl", checkpoints.collect::<String>());
            return None;
        }
        let shelf = Connection::open(sandbox.path("node/ledger/shelf.db")).unwrap();
        shelf.execute_batch(&format!("{SCHEMA} BEGIN; INSERT INTO cll_meta VALUES ('{LOG_ID}')")).unwrap();
        (1..).zip(&self.log).for_each(|(seq, line)| insert(&shelf, seq, line));
        for checkpoint in self.checkpoints.iter().flat_map(|signed| &signed.legacy) {
            let row = params![LOG_ID, checkpoint.size().nodes() as i64, checkpoint.bytes()];
            shelf.execute("INSERT INTO chain_checkpoints VALUES (?, ?, ?)", row).unwrap();
        }
        shelf.execute_batch("COMMIT").unwrap();
        Some(shelf)
    }
}

/// Adds a line to the log in `shelf.db`: first the record, and then the entry.
pub fn insert(shelf: &Connection, seq: i64, line: &Value) {
    let mut record = line.as_object().unwrap().clone();
    let envelope = hex::decode(record.remove("signature").unwrap().as_str().unwrap()).unwrap();
    record.remove("key_id");
    let row = params![id(line), serde_json::to_vec(&record).unwrap(), envelope];
    shelf.execute("INSERT INTO capsule_store_capsules VALUES ('chain', ?, ?, ?)", row).unwrap();
    shelf
        .execute("INSERT INTO cll_entries VALUES (?, ?, ?)", params![LOG_ID, seq, hex::decode(id(line)).unwrap()])
        .unwrap();
}
