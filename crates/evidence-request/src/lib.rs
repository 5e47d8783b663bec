#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod auth;
mod card;
mod check;
#[cfg(feature = "conformance")]
pub mod conformance;
mod definition;
mod designation;
mod encoding;
mod envelope;
mod exchange;
mod invariance;
mod manifest;
mod member;
mod memory;
mod outcome;
pub mod personal;
mod refusal;
mod reply;
mod request;
mod respond;
mod retention;
mod signed;
mod subject;

pub use auth::{AuthError, Requester};
#[cfg(feature = "conformance")]
pub use check::LogKey;
pub use check::{
    Evidence, Failure, Finding, Property, ProvenRecord, Receipt, ReceiptStatus, Report, Status, Statuses, Trust,
    Verdict,
};
pub use definition::{DefinitionError, definition_digest};
pub use designation::Designated;
pub use encoding::{Encoding, EncodingError};
pub use envelope::Envelope;
pub use exchange::{Carried, Exchange};
pub use hindlog_local_log::Continuity;
pub use invariance::Invariance;
pub use manifest::{Binding, DRAFT, Manifest, ManifestError, RefusalPolicy};
pub use memory::MemoryLog;
pub use outcome::{Absence, AbsenceError, State, Window};
pub use refusal::{Reason, Refusal};
pub use reply::{MessageType, Reply};
pub use request::{Profile, Request, RequestError, RequestMessage};
pub use respond::{
    Access, Admitted, Anchor, Answer, Derivation, Derived, Grant, Holdings, Limits, RespondError, Responder, Response,
    Stop, StoredCheckpoint, StoredRecord, select,
};
pub use retention::{Commitment, CommitmentError, Promise, Retention};
pub use subject::{BadDerivation, BadSubject, Coverage, DerivationId, Subject, SubjectForm};
pub use {
    hindlog_capsule as capsule, hindlog_evidence_layer as evidence_layer, hindlog_local_log as local_log,
    hindlog_wire as wire,
};
