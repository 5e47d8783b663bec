//! What becomes of a payload after its record is committed (§6): lifecycle and disclosure records.

use hindlog_wire::json::Value;
use hindlog_wire::{Digest, object};

use crate::{Description, EpistemicType, Link, RetentionState};

/// What a store does when asked to change a payload's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transition {
    /// Commit a lifecycle record, then act on the bytes.
    Commit,
    /// The deletion is on record already: write nothing, and erase whatever is left.
    RetryDeletion,
}

/// A change of state that is not allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TransitionError {
    /// Deletion is permanent.
    #[error("the payload was deleted")]
    AlreadyDeleted,
    /// A hold blocks deletion.
    #[error("the payload is under a legal hold")]
    LegalHold,
}

impl RetentionState {
    /// Whether any bytes can be returned.
    pub fn resolves(self) -> bool {
        !matches!(self, Self::Withheld | Self::Deleted)
    }

    /// What a request for the state `next` leads to.
    pub fn transition(self, next: Self) -> Result<Transition, TransitionError> {
        match (self, next) {
            (Self::Deleted, Self::Deleted) => Ok(Transition::RetryDeletion),
            (Self::Deleted, _) => Err(TransitionError::AlreadyDeleted),
            (Self::LegalHold, Self::Deleted) => Err(TransitionError::LegalHold),
            _ => Ok(Transition::Commit),
        }
    }

    /// The state of `payload` now, from this one at commit and the lifecycle records that cite its record, in order.
    #[must_use]
    pub fn after(self, payload: Digest, changes: impl IntoIterator<Item = Lifecycle>) -> Self {
        changes.into_iter().filter(|change| change.payload == payload).last().map_or(self, |change| change.state)
    }
}

/// The statement of a record that changes one payload's state. The record it cites stays as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifecycle {
    /// The payload's commitment.
    pub payload: Digest,
    /// Its state from here on.
    pub state: RetentionState,
}

impl Lifecycle {
    /// The `record_type` of such a record.
    pub const RECORD_TYPE: &str = "lifecycle";

    /// Reads a header's statement.
    pub fn parse(statement: &Value) -> Option<Self> {
        Some(Self {
            payload: statement["payload_commitment"].as_digest()?,
            state: statement["retention_state"].parsed()?,
        })
    }

    /// The record that makes this change to a payload of `record`.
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
    /// The fields that were held back; none if everything was shown.
    pub suppressed_fields: Vec<String>,
}

impl Disclosure {
    /// The `record_type` of such a record.
    pub const RECORD_TYPE: &str = "disclosure";

    /// The record of this disclosure.
    pub fn describe(self) -> Description {
        let payloads = if self.suppressed_fields.is_empty() { "all" } else { "selected" };
        Description::new(Self::RECORD_TYPE, EpistemicType::ProducerClaim)
            .with_links(self.records.into_iter().map(Link::cites))
            .with_statement(object! { "payloads" => payloads, "suppressed_fields" => self.suppressed_fields })
    }
}
