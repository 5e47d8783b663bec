//! The ways in which a level proof fails.

use hindlog_wire::json::Value;
use hindlog_wire::tokens;

use super::file::FILE_MEMBERS;
use super::{LEVEL_PROOF, MAX_EVENTS};
use crate::{EventId, Level, TraceError};

tokens! {
    /// The three checks of a level proof, in the order in which they run. Each runs only if the earlier ones passed.
    Check {
        /// The file is well formed, its checkpoint is valid, and each record is under that checkpoint.
        Inclusion = "inclusion",
        /// The records are the named agent's events, in log order, and their links point backwards.
        Events = "events",
        /// The events give exactly the claimed level.
        Level = "level",
    }
}

/// Why a level proof does not verify. [`ProofError::check`] says which check failed.
#[derive(Debug, thiserror::Error)]
pub enum ProofError {
    /// The file is not an object with exactly the specified members.
    #[error("a proof has exactly the members {}", FILE_MEMBERS.join(", "))]
    Members,
    /// The `proof` member names another format.
    #[error("`proof` must be {LEVEL_PROOF}")]
    OtherFormat,
    /// The `checkpoint` member is not a string of hex digits.
    #[error("its checkpoint: not a string of hex digits")]
    CheckpointNotHex,
    /// The checkpoint is malformed, or its signature does not verify.
    #[error("its checkpoint: {0}")]
    Checkpoint(hindlog_local_log::CheckpointError),
    /// The `events` member is not an array, or is too long.
    #[error("`events` must be an array of at most {MAX_EVENTS}")]
    EventList,
    /// An item of `events` is malformed, or its inclusion path does not lead to the checkpoint. Items count from 1.
    #[error("record {0} of the file is not proved to be under the checkpoint")]
    NotIncluded(usize),
    /// The claim has no `agent` object with a name.
    #[error("it names no agent")]
    NoAgent,
    /// The derivation is not the [`level_definition`](super::level_definition) of the agent that the claim names.
    #[error("its derivation is not {LEVEL_PROOF} for {0:?}")]
    OtherDerivation(String),
    /// The records' positions do not strictly ascend.
    #[error("the records are not in the log's order")]
    OutOfOrder,
    /// The record at this position has no well-formed event statement.
    #[error("the record at position {0} is no HALO event")]
    NotAnEvent(u64),
    /// The event commits to another agent.
    #[error("{0} is not that agent's event")]
    OtherAgent(EventId),
    /// The `seq` in the event's header is not its position, so the record was copied from another log.
    #[error("{0} was sealed in another log")]
    OtherLog(EventId),
    /// A link names an event of the proof by id, but names a different record.
    #[error("{event} links to another record than this {cited}")]
    WrongLink {
        /// The event that holds the link.
        event: EventId,
        /// The id that the link names.
        cited: EventId,
    },
    /// The events' ids do not ascend, or a link points forwards.
    #[error(transparent)]
    Trace(#[from] TraceError),
    /// The events are sound, but give another level than the claimed one.
    #[error("it claims level {claimed}, and they give {}", found.map_or("no level".into(), |level| level.to_string()))]
    WrongLevel {
        /// The agent whose events passed the events check.
        agent: String,
        /// The claim's `level` member, which may be any JSON value.
        claimed: Value,
        /// The level that the events give, or `None` if there are no events.
        found: Option<Level>,
    },
}

impl ProofError {
    /// Returns the check that failed.
    pub fn check(&self) -> Check {
        match self {
            Self::Members
            | Self::OtherFormat
            | Self::CheckpointNotHex
            | Self::Checkpoint(_)
            | Self::EventList
            | Self::NotIncluded(_) => Check::Inclusion,
            Self::NoAgent
            | Self::OtherDerivation(_)
            | Self::OutOfOrder
            | Self::NotAnEvent(_)
            | Self::OtherAgent(_)
            | Self::OtherLog(_)
            | Self::WrongLink { .. }
            | Self::Trace(_) => Check::Events,
            Self::WrongLevel { .. } => Check::Level,
        }
    }
}
