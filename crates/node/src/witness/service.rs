//! Being a witness. Its tree and each log's tip are state rows, so nobody who registers can grow this node's own log.

use hindlog_local_log::{
    Checkpoint, CheckpointError, Form, NodeReader, Peaks, ReadError, ReceiptClaims, Registration, Size, Stamp, Tip,
    WitnessTree,
};
use hindlog_store::{Reader, Space, StoreError, Writer};
use hindlog_wire::{Digest, PublicKey, hex};
use serde::{Deserialize, Serialize};

use crate::{Error, Node, Peer, Result};

/// How many checkpoints are registered.
const LEAVES: Space = Space::state("witness-size");
/// A position in the witness's tree, to its node.
const NODES: Space = Space::state("witness-node");
/// The digest of a log's id, to its [`StoredTip`].
const TIPS: Space = Space::state("witness-tip");
/// An entry, to its [`Place`].
const ENTRIES: Space = Space::state("witness-entry");

/// Whose logs a witness takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Witnessing {
    /// Anyone's.
    Anyone,
    /// Those signed by a key that is on file.
    Peers,
}

/// A checkpoint that is registered, in the members of the witness's HTTP API.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Registered {
    /// The COSE receipt, in base64.
    pub receipt_b64: String,
    /// What it is a receipt for.
    pub entry_hash: Digest,
    /// How that was computed.
    pub entry_hash_scheme: Form,
    /// The entry's place in the witness's tree.
    pub leaf_index: u64,
    /// That tree's size when the entry was added.
    pub tree_size: u64,
    /// `first-seen`, or `continuity-witnessed`.
    pub continuity_grade: &'static str,
}

/// Why a checkpoint is not registered.
#[derive(Clone, Debug, thiserror::Error)]
pub enum WitnessRefusal {
    /// It fails its own checks.
    #[error(transparent)]
    Invalid(CheckpointError),
    /// It covers nothing new.
    #[error("the checkpoint's log is empty or has not grown")]
    NoGrowth,
    /// See [`Witnessing::Peers`].
    #[error("this witness takes only the logs of keys that it has on file")]
    Unknown,
    /// A log's id belongs to the first key that registers it.
    #[error("the log's id is bound to another key")]
    KeyMismatch,
    /// It does not follow this state, the last that was registered: it is a fork, or comes out of order.
    #[error("the checkpoint does not follow the last one registered, of {} leaves", .0.size().leaves())]
    NotContinuous(Peaks),
}

#[derive(Serialize, Deserialize)]
struct StoredTip {
    key: PublicKey,
    leaves: u64,
    commitment: String,
}

/// All that a receipt is made from, so that a repeat gets the same one.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Place {
    leaf_index: u64,
    registered_at: i64,
    first_seen: bool,
}

impl Node {
    /// Registers another log's checkpoint, if it follows the last that was registered, and signs a receipt once that is
    /// durable.
    pub fn witness(&self, statement: &[u8], whose: Witnessing) -> Result<Result<Registered, WitnessRefusal>> {
        let checkpoint = match Checkpoint::verify_as(Form::Legacy, statement, None) {
            Ok(checkpoint) if checkpoint.size() > checkpoint.previous().size() => checkpoint,
            Ok(_) => return Ok(Err(WitnessRefusal::NoGrowth)),
            Err(error) => return Ok(Err(WitnessRefusal::Invalid(error))),
        };
        if whose == Witnessing::Peers && self.read(|log| Peer::with_key(log, checkpoint.key()))?.is_none() {
            return Ok(Err(WitnessRefusal::Unknown));
        }
        let entry = checkpoint.record_body().entry_hash();
        match self.store.write(|log| register(log, &checkpoint, entry, self.now().unix()))? {
            Ok(place) => self.read(|log| self.receipt(log, &checkpoint, entry, place)).map(Ok),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    fn receipt(&self, log: &Reader<'_>, checkpoint: &Checkpoint, entry: Digest, place: Place) -> Result<Registered> {
        let Place { leaf_index, registered_at, first_seen } = place;
        let (grade, continuity_grade) = match first_seen {
            true => (ReceiptClaims::OBSERVED_ONLY, "first-seen"),
            false => (ReceiptClaims::CONSISTENCY_CHECKED, "continuity-witnessed"),
        };
        let claims = ReceiptClaims {
            issuer: Some(self.identity().log_id.clone()),
            subject: Some(checkpoint.subject().into()),
            issued_at: Some(registered_at),
            grade: Some(grade.into()),
        };
        let (tree_size, key) = (leaf_index + 1, self.store.signing_key());
        let receipt = tree(log, tree_size)?.receipt(&Nodes(*log), leaf_index, key, &claims).map_err(Error::refused)?;
        let Stamp { receipt_b64, .. } = Stamp::new("", &entry, &receipt, leaf_index, tree_size);
        let (entry_hash, entry_hash_scheme) = (entry, Form::Legacy);
        Ok(Registered { receipt_b64, entry_hash, entry_hash_scheme, leaf_index, tree_size, continuity_grade })
    }
}

fn register(
    log: &Writer<'_>,
    checkpoint: &Checkpoint,
    entry: Digest,
    now: i64,
) -> Result<Result<Place, WitnessRefusal>> {
    let (tip_row, entry_row) = (TIPS.key().digest(Digest::of(checkpoint.log_id())), ENTRIES.key().digest(entry));
    let tip = log.get_json(&tip_row)?.map(read_tip).transpose()?;
    let known: Option<Place> = log.get_json(&entry_row)?;
    let (Tip { key, state }, first_seen) =
        match (Registration::decide(checkpoint, tip.as_ref(), known.is_some()), known) {
            (Registration::FirstSeen(next), _) => (next, true),
            (Registration::Continuous(next), _) => (next, false),
            (Registration::Duplicate, Some(place)) => return Ok(Ok(place)),
            (Registration::KeyMismatch, _) => return Ok(Err(WitnessRefusal::KeyMismatch)),
            _ => return Ok(Err(WitnessRefusal::NotContinuous(tip.map(|tip| tip.state).unwrap_or_default()))),
        };
    let mut nodes = Vec::new();
    let leaf_index =
        tree(log, log.get_json(&LEAVES.key())?.unwrap_or(0))?.append(&entry, |at, node| nodes.push((at, node)));
    nodes.iter().try_for_each(|(position, node)| log.put(&NODES.key().number(*position), node.as_bytes()))?;
    let place = Place { leaf_index, registered_at: now, first_seen };
    log.put_json(&LEAVES.key(), &(leaf_index + 1))?;
    log.put_json(
        &tip_row,
        &StoredTip { key, leaves: state.size().leaves(), commitment: hex::encode(state.commitment()) },
    )?;
    log.put_json(&entry_row, &place)?;
    Ok(Ok(place))
}

fn read_tip(StoredTip { key, leaves, commitment }: StoredTip) -> Result<Tip, StoreError> {
    let state = || Peaks::from_commitment(Size::from_leaves(leaves).ok()?, &hex::decode(&commitment).ok()?);
    Ok(Tip { key, state: state().ok_or_else(|| StoreError::Damaged("a witnessed log's last state".into()))? })
}

fn tree(log: &Reader<'_>, leaves: u64) -> Result<WitnessTree> {
    WitnessTree::read(&Nodes(*log), Size::from_leaves(leaves).map_err(Error::refused)?).map_err(Error::refused)
}

struct Nodes<'a>(Reader<'a>);

impl NodeReader for Nodes<'_> {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        let node = |&position: &u64| {
            let row = self.0.get(&NODES.key().number(position)).map_err(ReadError::storage)?;
            row.and_then(|bytes| Digest::from_slice(&bytes)).ok_or(ReadError::Missing(position))
        };
        positions.iter().map(node).collect()
    }
}
