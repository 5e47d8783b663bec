//! Being a witness. Its tree and each log's tip are state rows, so nobody who registers can grow this node's own log.

use hindlog_local_log::{
    Checkpoint, CheckpointError, Form, LogIdentity, NodeReader, Peaks, ReadError, ReceiptClaims, Registration, Size,
    Stamp, Tip, WitnessTree,
};
use hindlog_store::{Key, Reader, Space, StoreError, Writer};
use hindlog_wire::{Digest, PublicKey, hex};
use serde::{Deserialize, Serialize};

use super::ReadProof;
use crate::{Error, Node, Peer, Result};

/// How many checkpoints are registered.
const LEAVES: Space = Space::state("witness-size");
/// Maps a position in the witness's tree to its node.
const NODES: Space = Space::state("witness-node");
/// Maps the digest of a log's id to its [`StoredTip`].
const TIPS: Space = Space::state("witness-tip");
/// Like [`TIPS`], for a log whose issuer is not its id. The key holds the digests of both (§4.5).
const ISSUED_TIPS: Space = Space::state("witness-issued-tip");
/// Maps an entry hash to its [`Place`].
const ENTRIES: Space = Space::state("witness-entry");
/// Maps the entry hash of a legacy checkpoint to the [`Place`] of the same checkpoint in the draft's form.
const DRAFT_TWINS: Space = Space::state("witness-twin");

/// Whose logs a witness takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Witnessing {
    /// The witness takes any log.
    Anyone,
    /// The witness takes only logs signed by a key that is on file.
    Peers,
}

/// A checkpoint that is registered, in the members of the witness's HTTP API.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Registered {
    /// The COSE receipt, in base64.
    pub receipt_b64: String,
    /// The entry that the receipt is for.
    pub entry_hash: Digest,
    /// How the entry hash was computed: `legacy`, or `sig_structure` for a checkpoint in the draft's form.
    pub entry_hash_scheme: &'static str,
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
    /// The checkpoint fails its own checks.
    #[error(transparent)]
    Invalid(CheckpointError),
    /// A legacy checkpoint covers nothing new. Only the draft's form allows that.
    #[error("the checkpoint's log is empty or has not grown")]
    NoGrowth,
    /// See [`Witnessing::Peers`].
    #[error("this witness takes only the logs of keys that it has on file")]
    Unknown,
    /// A log's id belongs to the first key that registers it.
    #[error("the log's id is bound to another key")]
    KeyMismatch,
    /// A request to read a log's state is not signed by that log's key, or its time is wrong.
    #[error("the request is not signed by the log's key within five minutes of this witness's clock")]
    NotTheOwner,
    /// The checkpoint does not follow this state, the last that was registered. It is a fork, or came out of order.
    #[error("the checkpoint does not follow the last one registered, of {} leaves", .0.size().leaves())]
    NotContinuous(Peaks),
}

#[derive(Serialize, Deserialize)]
struct StoredTip {
    key: PublicKey,
    leaves: u64,
    commitment: String,
}

/// All that a receipt is made from, so that a repeated checkpoint gets the same receipt.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Place {
    leaf_index: u64,
    registered_at: i64,
    first_seen: bool,
}

impl Node {
    /// Registers another log's checkpoint, in either form, if it follows the last that was registered, and signs a
    /// receipt once that is durable.
    pub fn witness(&self, statement: &[u8], whose: Witnessing) -> Result<Result<Registered, WitnessRefusal>> {
        let verified =
            Checkpoint::verify(statement, None).and_then(|checkpoint| Ok((checkpoint.witness_entry()?, checkpoint)));
        let (entry, checkpoint) = match verified {
            Ok(verified) => verified,
            Err(error) => return Ok(Err(WitnessRefusal::Invalid(error))),
        };
        if checkpoint.form() == Form::Legacy && checkpoint.size() == checkpoint.previous().size() {
            return Ok(Err(WitnessRefusal::NoGrowth));
        }
        if whose == Witnessing::Peers && self.read(|log| Peer::with_key(log, checkpoint.key()))?.is_none() {
            return Ok(Err(WitnessRefusal::Unknown));
        }
        match self.store.write(|log| register(log, &checkpoint, entry, self.now().unix()))? {
            Ok(place) => {
                self.store.remember_tally()?;
                self.read(|log| self.receipt(log, &checkpoint, entry, place)).map(Ok)
            }
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    /// Returns the last state that this witness took of a log, or `None` if it holds nothing of that log. Fails unless
    /// `proof` shows that the reader holds the log's key.
    pub fn witnessed_state(&self, log_id: &str, proof: &ReadProof) -> Result<Result<Option<Peaks>, WitnessRefusal>> {
        // A copy of a witness may have forgotten later checkpoints.
        self.store.check_speaks()?;
        let stored = self.store.read(|log| log.get_json(&TIPS.key().digest(Digest::of(log_id))))?;
        Ok(match stored.map(read_tip).transpose()? {
            Some(tip) if !proof.is_valid(log_id, &tip.key, self.now()) => Err(WitnessRefusal::NotTheOwner),
            tip => Ok(tip.map(|tip| tip.state)),
        })
    }

    fn receipt(&self, log: &Reader<'_>, checkpoint: &Checkpoint, entry: Digest, place: Place) -> Result<Registered> {
        let Place { leaf_index, registered_at, first_seen } = place;
        let (grade, continuity_grade) = if first_seen {
            (ReceiptClaims::OBSERVED_ONLY, "first-seen")
        } else {
            (ReceiptClaims::CONSISTENCY_CHECKED, "continuity-witnessed")
        };
        let claims = ReceiptClaims {
            issuer: Some(self.identity().log_id.clone()),
            subject: Some(checkpoint.subject().into()),
            issued_at: Some(registered_at),
            grade: Some(grade.into()),
            one_history: true,
        };
        let tree_size = leaf_index + 1;
        let key = self.store.signing_key();
        let receipt = tree(log, tree_size)?.receipt(&Nodes(*log), leaf_index, key, &claims).map_err(Error::refused)?;
        let Stamp { receipt_b64, .. } = Stamp::new("", &entry, &receipt, leaf_index, tree_size);
        Ok(Registered {
            receipt_b64,
            entry_hash: entry,
            entry_hash_scheme: if checkpoint.form() == Form::Legacy { "legacy" } else { "sig_structure" },
            leaf_index,
            tree_size,
            continuity_grade,
        })
    }
}

fn register(
    log: &mut Writer<'_>,
    checkpoint: &Checkpoint,
    entry: Digest,
    now: i64,
) -> Result<Result<Place, WitnessRefusal>> {
    let entry_row = ENTRIES.key().digest(entry);
    if let Some(place) = log.get_json(&entry_row)? {
        return Ok(Ok(place));
    }
    // A producer may send each checkpoint in both forms. The second gets a receipt of its own, and moves no tip.
    let legacy_entry = legacy_entry(checkpoint);
    let twins = if checkpoint.form() == Form::Legacy { DRAFT_TWINS } else { ENTRIES };
    let twin = legacy_entry.map(|entry| log.get_json::<Place>(&twins.key().digest(entry))).transpose()?.flatten();
    let first_seen = match twin {
        Some(twin) => twin.first_seen,
        None => match advance_tip(log, checkpoint)? {
            Ok(first_seen) => first_seen,
            Err(refusal) => return Ok(Err(refusal)),
        },
    };
    let mut tree = tree(log, log.get_json(&LEAVES.key())?.unwrap_or(0))?;
    let leaf_index = tree.try_append(&entry, |first, nodes| {
        (first..).zip(nodes).try_for_each(|(position, node)| log.put(&NODES.key().number(position), node.as_bytes()))
    })?;
    let place = Place { leaf_index, registered_at: now, first_seen };
    log.put_json(&LEAVES.key(), &(leaf_index + 1))?;
    log.put_json(&entry_row, &place)?;
    if let Some(legacy_entry) = legacy_entry.filter(|_| checkpoint.form() == Form::Draft02) {
        log.put_json(&DRAFT_TWINS.key().digest(legacy_entry), &place)?;
    }
    log.tally_promise()?;
    Ok(Ok(place))
}

/// Moves the log's tip to a checkpoint that is not registered yet, and returns whether the log is new here.
fn advance_tip(log: &Writer<'_>, checkpoint: &Checkpoint) -> Result<Result<bool, WitnessRefusal>> {
    let tip_row = tip_row(checkpoint);
    let tip = log.get_json(&tip_row)?.map(read_tip).transpose()?;
    let (Tip { key, state }, first_seen) = match Registration::decide(checkpoint, tip.as_ref(), false) {
        Registration::FirstSeen(next) => (next, true),
        Registration::Continuous(next) => (next, false),
        Registration::KeyMismatch => return Ok(Err(WitnessRefusal::KeyMismatch)),
        Registration::NotContinuous | Registration::Duplicate => {
            return Ok(Err(WitnessRefusal::NotContinuous(tip.map(|tip| tip.state).unwrap_or_default())));
        }
    };
    let commitment = hex::encode(state.commitment());
    log.put_json(&tip_row, &StoredTip { key, leaves: state.size().leaves(), commitment })?;
    Ok(Ok(first_seen))
}

/// Both forms of one log share a tip, so that a fork cannot be registered in the other form.
fn tip_row(checkpoint: &Checkpoint) -> Key {
    let LogIdentity { issuer, log_id } = checkpoint.identity();
    if issuer == log_id {
        TIPS.key().digest(Digest::of(log_id))
    } else {
        ISSUED_TIPS.key().digest(Digest::of(issuer)).digest(Digest::of(log_id))
    }
}

/// Returns the entry hash of the checkpoint's legacy form. That form has one name for both the issuer and the log, so a
/// log with two names has no such form.
fn legacy_entry(checkpoint: &Checkpoint) -> Option<Digest> {
    (checkpoint.identity().issuer == checkpoint.log_id()).then(|| checkpoint.record_body().entry_hash())
}

fn read_tip(StoredTip { key, leaves, commitment }: StoredTip) -> Result<Tip, StoreError> {
    let state = || Peaks::from_commitment(Size::from_leaves(leaves).ok()?, &hex::decode(&commitment).ok()?);
    Ok(Tip { key, state: state().ok_or_else(|| StoreError::Damaged("a witnessed log's last state".into()))? })
}

fn tree(log: &Reader<'_>, leaves: u64) -> Result<WitnessTree> {
    let size = Size::from_leaves(leaves).map_err(|_| StoreError::Damaged("the size of the witness's tree".into()))?;
    WitnessTree::read(&Nodes(*log), size).map_err(Error::refused)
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
