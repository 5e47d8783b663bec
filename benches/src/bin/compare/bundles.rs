//! Building an Evidence Bundle of selected records, and verifying it.

use std::collections::HashMap;

use anyhow::{Context, Result};
use bundle_peer::bundle::{self as peer, BuildError, BuildOptions, Interval, StoredRecord, StrictOptions};
use cll::mmr;
use hindlog::wire::{Digest, hex, json};
use hindlog_evidence_bundle::{Entry, Log, Plan, Policy, verify};
use hindlog_local_log::{Checkpoint, Form, MemoryTree, NodeReader, ReadError};

use crate::race::Job;
use crate::workload::{Workload, actions};

const RECORDS: u64 = 1000;

/// One log in memory, as each side's builder reads it. Both start from the records' bytes.
struct Stored {
    checkpoint: Checkpoint,
    ids: Vec<Digest>,
    lines: Vec<Vec<u8>>,
    positions: HashMap<Digest, u64>,
    tree: MemoryTree,
    peer_records: HashMap<String, StoredRecord>,
    peer_tree: mmr::MemoryNodeStore,
}

/// Both sides write the same bytes, and give the same verdict and digest.
pub fn run(work: &Workload) -> Result<()> {
    let log = Stored::new(work)?;
    let (root, include) = log.ids[..RECORDS as usize].split_last().context("the log is empty")?;
    let peer_build = || {
        let mut options = BuildOptions::new(root.to_string(), Interval::ProducerSelected);
        options.closure_depth = 0;
        options.include = include.iter().map(Digest::to_string).collect();
        let bundle = peer::build_evidence_bundle(&log, &options)?;
        Ok(String::from_utf8(bundle_peer::canonical::jcs(&bundle).ok().context("no canonical form")?)?)
    };
    let our_build = || {
        let plan = Plan { closure_depth: 0, include: include.into(), ..Plan::about(*root) };
        Ok(plan.build(&log, &log.checkpoint, &[])?)
    };
    let peer_verify = |text: &str| {
        let checked = peer::verify_bundle_strict(&serde_json::from_str(text)?, &StrictOptions::default());
        Ok((checked.verdict(), checked.base.bundle_digest))
    };
    let our_verify = |text: &str| {
        let bundle = json::parse(text.as_bytes())?;
        let checked = verify(&bundle, &Policy::default());
        Ok((checked.verdict().as_str(), checked.digest.map(|digest| digest.to_string())))
    };
    Job::new("Build a bundle of 1,000 records", 3.0, 1).race(peer_build, our_build)?;
    let text = our_build()?;
    Job::new("Verify that bundle", 3.0, 1).race(|| peer_verify(&text), || our_verify(&text))
}

impl Stored {
    fn new(work: &Workload) -> Result<Self> {
        let (_, node) = work.new_store("bundles")?;
        node.record_all(actions(0..RECORDS)?)?;
        let cut = node.checkpoint()?.context("the log is empty")?;
        let mut lines = Vec::new();
        node.export_lines(hindlog::ClearNames::Refuse, |line| {
            lines.push(line.to_vec());
            true
        })?;
        let mut ids = Vec::new();
        let mut peer_records = HashMap::new();
        let mut peer_tree = mmr::MemoryNodeStore::new();
        for line in &lines {
            let mut record = json::parse(line)?.into_object().context("a line is not an object")?;
            let id = record["capsule_id"].as_digest().context("a line has no id")?;
            ids.push(id);
            mmr::add_leaf(&mut peer_tree, mmr::leaf_hash(id.as_bytes()))?;
            record.remove("key_id");
            if let Some(signature) = record.remove("signature") {
                let producer_envelope = hex::decode(signature.as_str().unwrap_or_default())?;
                peer_records
                    .insert(id.to_string(), StoredRecord { capsule: record.to_string().into(), producer_envelope });
            }
        }
        Ok(Self {
            checkpoint: Checkpoint::verify(&node.checkpoint_statement(&cut, Form::Legacy)?, None)?,
            positions: ids.iter().copied().zip(1..).collect(),
            tree: ids.iter().copied().collect(),
            ids,
            lines,
            peer_records,
            peer_tree,
        })
    }
}

impl NodeReader for Stored {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        self.tree.read_nodes(positions)
    }
}

impl Log for Stored {
    fn position(&self, id: Digest) -> Result<Option<u64>, ReadError> {
        Ok(self.positions.get(&id).copied())
    }

    fn entry(&self, seq: u64) -> Result<Entry, ReadError> {
        json::parse(&self.lines[seq as usize - 1]).map(Entry::of_line).map_err(ReadError::storage)
    }
}

impl peer::ProofSource for Stored {
    fn checkpoint(&self) -> Result<Vec<u8>, BuildError> {
        Ok(self.checkpoint.bytes().into())
    }

    fn leaves(&self) -> Result<Vec<[u8; 32]>, BuildError> {
        Ok(self.ids.iter().map(|id| *id.as_bytes()).collect())
    }

    fn record(&self, capsule_id: &str) -> Result<Option<StoredRecord>, BuildError> {
        Ok(self.peer_records.get(capsule_id).cloned())
    }

    fn inclusion_proof(&self, seq: u64) -> Result<peer::InclusionProof, BuildError> {
        let proof = mmr::inclusion_proof(&self.peer_tree, seq - 1, self.checkpoint.size().nodes());
        let mmr::InclusionProof { v, kind, size, leaf_index, witness, peaks_left, peaks_right } =
            proof.map_err(|error| BuildError::new(error.to_string()))?;
        Ok(peer::InclusionProof { v, kind, size, leaf_index, witness, peaks_left, peaks_right })
    }

    fn range_proof(&self, _: u64) -> Result<peer::RangeProof, BuildError> {
        Err(BuildError::new("a bundle of selected records has no range proof"))
    }
}
