//! Reading a proof file, and checking that its records are under its checkpoint.

use hindlog_local_log::{Checkpoint, InclusionPath};
use hindlog_wire::hex;
use hindlog_wire::json::{Object, Value};

use super::{LEVEL_PROOF, MAX_EVENTS, ProofError, Proven, VerifiedLevel, verify_level};

/// The members of a proof file, in canonical order.
pub(super) const FILE_MEMBERS: [&str; 6] = ["agent", "checkpoint", "derivation", "events", "level", "proof"];

/// A proof file that passed the inclusion check: its checkpoint is validly signed, and covers each of its records.
///
/// Any key can sign a checkpoint, so the caller must decide whether it trusts the key of [`ProofFile::checkpoint`].
#[derive(Clone, Debug)]
pub struct ProofFile<'a> {
    members: &'a Object,
    checkpoint: Checkpoint,
    records: Vec<Proven>,
}

impl<'a> ProofFile<'a> {
    /// Returns whether `file` declares itself to be a level proof. Nothing is verified.
    pub fn is_proof(file: &Value) -> bool {
        file["proof"] == LEVEL_PROOF
    }

    /// Reads a proof file, and runs [`Check::Inclusion`](super::Check::Inclusion).
    pub fn read(file: &'a Value) -> Result<Self, ProofError> {
        let members = file.as_object().filter(|members| members.names().eq(FILE_MEMBERS)).ok_or(ProofError::Members)?;
        if !Self::is_proof(file) {
            return Err(ProofError::OtherFormat);
        }
        let checkpoint = hex_bytes(&file["checkpoint"]).ok_or(ProofError::CheckpointNotHex)?;
        let checkpoint = Checkpoint::verify(&checkpoint, None).map_err(ProofError::Checkpoint)?;
        let items = file["events"].as_array().filter(|items| items.len() <= MAX_EVENTS).ok_or(ProofError::EventList)?;
        let mut records = Vec::with_capacity(items.len());
        for (number, item) in (1..).zip(items) {
            records.push(verify_inclusion(item, &checkpoint).ok_or(ProofError::NotIncluded(number))?);
        }
        Ok(Self { members, checkpoint, records })
    }

    /// Returns the checkpoint that covers the records.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// Returns the records, in the order of the file.
    pub fn records(&self) -> &[Proven] {
        &self.records
    }

    /// Runs the remaining checks, by calling [`verify_level`] on the file's claim and records.
    pub fn verify_level(&self) -> Result<VerifiedLevel, ProofError> {
        verify_level(self.members, self.members["derivation"].as_digest(), &self.records)
    }
}

/// Verifies one item of `events`, which must be exactly `{"record", "inclusion"}`.
fn verify_inclusion(item: &Value, checkpoint: &Checkpoint) -> Option<Proven> {
    let item = item.as_object().filter(|item| item.len() == 2)?;
    let id = item["record"].as_object()?.digest().ok()?;
    let path = InclusionPath::from_cbor(&hex_bytes(&item["inclusion"])?).ok()?;
    let leaf_index = path.verify(checkpoint.state(), &id).ok()?;
    Some(Proven { position: leaf_index + 1, id, capsule: item["record"].clone() })
}

fn hex_bytes(text: &Value) -> Option<Vec<u8>> {
    hex::decode(text.as_str()?).ok()
}
