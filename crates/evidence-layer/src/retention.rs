//! What becomes of a payload after its record is committed (§6): lifecycle and disclosure records.

use hindlog_wire::json::Value;
use hindlog_wire::{Digest, object};

use crate::{Description, EpistemicType, Link, RetentionState};

/// What a store does when asked to change a payload's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transition {
    /// Commit a lifecycle record, and then apply the change to the stored payload.
    Commit,
    /// The deletion is already recorded. Write no new record, and erase any bytes that remain.
    RetryDeletion,
}

/// A change of state that is not allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TransitionError {
    /// The payload was deleted, and deletion is permanent.
    #[error("the payload was deleted")]
    AlreadyDeleted,
    /// The payload is under a legal hold, which forbids deletion.
    #[error("the payload is under a legal hold")]
    LegalHold,
}

impl RetentionState {
    /// Returns whether any of the payload's bytes can be retrieved in this state.
    pub fn resolves(self) -> bool {
        !matches!(self, Self::Withheld | Self::Deleted)
    }

    /// Returns what the store must do to move a payload from this state to `next`, or why the change is not allowed.
    pub fn transition(self, next: Self) -> Result<Transition, TransitionError> {
        match (self, next) {
            (Self::Deleted, Self::Deleted) => Ok(Transition::RetryDeletion),
            (Self::Deleted, _) => Err(TransitionError::AlreadyDeleted),
            (Self::LegalHold, Self::Deleted) => Err(TransitionError::LegalHold),
            _ => Ok(Transition::Commit),
        }
    }

    /// Returns the current state of `payload`. `self` is its state at commit, and `changes` are the lifecycle records
    /// that cite its record, in log order.
    #[must_use]
    pub fn after(self, payload: Digest, changes: impl IntoIterator<Item = Lifecycle>) -> Self {
        changes.into_iter().filter(|change| change.payload == payload).last().map_or(self, |change| change.state)
    }
}

/// The statement of a record that changes one payload's retention state. The record that holds the payload is not
/// modified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifecycle {
    /// The digest of the payload.
    pub payload: Digest,
    /// The payload's new state.
    pub state: RetentionState,
}

impl Lifecycle {
    /// The `record_type` of a lifecycle record.
    pub const RECORD_TYPE: &str = "lifecycle";

    /// Parses a header's statement. Returns `None` if it is not a lifecycle statement.
    pub fn parse(statement: &Value) -> Option<Self> {
        Some(Self {
            payload: statement["payload_commitment"].as_digest()?,
            state: statement["retention_state"].parsed()?,
        })
    }

    /// Describes the record that applies this change to a payload of the record with the id `record`.
    pub fn describe(self, record: Digest) -> Description {
        Description::new(Self::RECORD_TYPE, EpistemicType::ProducerClaim)
            .with_links([Link::cites(record)])
            .with_statement(object! { "payload_commitment" => self.payload, "retention_state" => self.state })
    }
}

/// A store's own statement of what it revealed (§6.2). It changes no retention state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disclosure {
    /// The records whose payloads were shown.
    pub records: Vec<Digest>,
    /// The names of the fields that were withheld. The list is empty if everything was shown.
    pub suppressed_fields: Vec<String>,
}

impl Disclosure {
    /// The `record_type` of a disclosure record.
    pub const RECORD_TYPE: &str = "disclosure";

    /// Describes the record that logs this disclosure.
    pub fn describe(self) -> Description {
        let payloads = if self.suppressed_fields.is_empty() { "all" } else { "selected" };
        Description::new(Self::RECORD_TYPE, EpistemicType::ProducerClaim)
            .with_links(self.records.into_iter().map(Link::cites))
            .with_statement(object! { "payloads" => payloads, "suppressed_fields" => self.suppressed_fields })
    }
}
