//! The life of a verdict: the ask that requests it, the signed verdict, its delivery, and the node's own record of it.

mod ask;
mod citation;
mod delivery;
mod retraction;
mod ruling;
mod signed;

pub use self::ask::{Ask, AskDocument, AskError, Issued, SealedAsk};
pub use self::citation::{Citation, Side};
pub use self::delivery::{MAX_VERDICT_BYTES, Received, Refusal, receive};
pub use self::retraction::Retraction;
pub use self::ruling::{Bucket, Ruling, RulingError, Subject, Subjects};
pub use self::signed::{Facts, Verdict, VerdictError};

/// The `compute_attestation` member that holds Mesh-LLM's verdict on two records.
pub(crate) const PAIR: &str = "adjudication";
/// The `compute_attestation` member that holds a verdict on one record.
pub(crate) const SINGLE: &str = "record_verdict";
/// The `compute_attestation` member that holds an ask.
pub(crate) const ASK: &str = "verdict_ask";
/// The `compute_attestation` member that withdraws verdicts.
pub(crate) const RETRACTION: &str = "verdict_retraction";
