//! The claim that an agent reached a level, and writing the file that proves the claim.

use hindlog_capsule::OUTSIDE_ID;
use hindlog_local_log::{Checkpoint, InclusionPath};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, hex, object};

use super::AgentOpening;
use crate::{Level, trim};

/// The name of the derivation, which is also the `proof` member of a proof file.
pub const LEVEL_PROOF: &str = "halo_level/1";
/// The largest number of events that a proof file may hold.
pub const MAX_EVENTS: usize = 10_000;

/// Returns the digest that names the derivation of one agent's level, in a grant or a request.
pub fn level_definition(agent: &str) -> Digest {
    let reveals: Value = ["agent", "level", "records"].into_iter().collect();
    let definition =
        object! { "name" => LEVEL_PROOF, "agent" => trim(agent), "subject" => "checkpoints", "reveals" => reveals };
    Digest::of(definition.to_string())
}

/// A log's claim that one agent's events give a level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim<'a> {
    /// The agent, with the nonce that ties its name to its events.
    pub agent: AgentOpening<'a>,
    /// The level that is claimed.
    pub level: Level,
}

/// Why a proof file cannot be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    /// There are more than [`MAX_EVENTS`] records. The field is their number.
    #[error("the shortest paths have {0} events, and a proof holds {MAX_EVENTS}")]
    TooManyEvents(usize),
    /// A record's inclusion path does not lead to the checkpoint, so the record or the log's tree is damaged.
    #[error("the record at position {position} is not under the checkpoint")]
    NotIncluded {
        /// The record's position in the log, counted from 1.
        position: u64,
    },
}

impl Claim<'_> {
    /// Returns the members `agent` and `level`, as a proof file or the artifact of a reply holds them.
    pub fn to_object(&self) -> Object {
        object! { "agent" => self.agent.to_opening(), "level" => self.level.number() }
    }

    /// Returns the text of the proof file, which ends in a line feed. Equal arguments give equal bytes.
    ///
    /// `records` holds the capsule of each event that [`Analysis::level_evidence`](crate::Analysis::level_evidence)
    /// chose, in log order, with its inclusion path under `checkpoint`. The paths are verified; the level is not.
    pub fn write_proof(
        &self,
        checkpoint: &Checkpoint,
        records: Vec<(Value, InclusionPath)>,
    ) -> Result<String, WriteError> {
        if records.len() > MAX_EVENTS {
            return Err(WriteError::TooManyEvents(records.len()));
        }
        let mut events = Vec::with_capacity(records.len());
        for (capsule, path) in records {
            let not_included = WriteError::NotIncluded { position: path.leaf_index().saturating_add(1) };
            let mut record = capsule.into_object().ok_or(not_included)?;
            for name in OUTSIDE_ID {
                record.remove(name);
            }
            let id = record.digest().map_err(|_| not_included)?;
            path.verify(checkpoint.state(), &id).map_err(|_| not_included)?;
            events.push(object! { "record" => record, "inclusion" => hex::encode(path.to_cbor()) });
        }
        let mut file = self.to_object();
        file.insert("proof", LEVEL_PROOF);
        file.insert("derivation", level_definition(self.agent.name));
        file.insert("checkpoint", hex::encode(checkpoint.bytes()));
        file.insert("events", events);
        Ok(format!("{file}\n"))
    }
}
