//! Padding records (§12.1), which hide how many records lie between two checkpoints.

use hindlog_wire::json::Object;
use hindlog_wire::{Digest, hex, object};

use crate::EpistemicType;

const MEMBERS: [&str; 4] = ["capsule_id", "epistemic_type", "record_type", "store_nonce"];
/// The members of an inline signature, which a ledger may add to a padding line. The line's id does not cover them.
const INLINE_SIGNATURE: [&str; 2] = ["key_id", "signature"];

/// The first rule that a padding record breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PaddingError {
    /// The record has no `store_nonce`.
    #[error("the padding record has no `store_nonce`")]
    MissingNonce,
    /// The nonce is not 64 lowercase hex digits.
    #[error("the padding record's `store_nonce` is not 64 lowercase hex digits")]
    NonceEncoding,
    /// The record has the named extra member, which could carry data that no count would include.
    #[error("the padding record has the unexpected member {0:?}")]
    ExtraMember(String),
    /// The epistemic type is not `producer_claim`.
    #[error("the padding record's `epistemic_type` is not `producer_claim`")]
    EpistemicType,
    /// The id is not the digest of a padding record with this nonce.
    #[error("the padding record's `capsule_id` does not match its content")]
    IdMismatch,
}

impl PaddingError {
    /// Returns a stable, machine-readable code for the rule, and the name of the member at fault.
    #[cfg(feature = "conformance")]
    pub fn code_and_member(&self) -> (&'static str, &str) {
        match self {
            Self::MissingNonce => ("missing_store_nonce", "store_nonce"),
            Self::NonceEncoding => ("store_nonce_encoding", "store_nonce"),
            Self::ExtraMember(name) => ("extra_member", name),
            Self::EpistemicType => ("epistemic_type", "epistemic_type"),
            Self::IdMismatch => ("capsule_id_mismatch", "capsule_id"),
        }
    }
}

/// A log entry that holds only a random nonce. Padding is not a capsule, and is never counted, listed or linked to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding {
    nonce: [u8; 32],
}

impl Padding {
    /// The reserved `record_type`.
    pub const RECORD_TYPE: &str = "padding";

    /// Creates a padding record. `nonce` must be fresh bytes from a cryptographically secure source.
    pub fn new(nonce: [u8; 32]) -> Self {
        Self { nonce }
    }

    /// Checks a received padding record.
    pub fn parse(record: &Object) -> Result<Self, PaddingError> {
        let nonce = record.get("store_nonce").ok_or(PaddingError::MissingNonce)?;
        let padding = Self::new(*nonce.as_digest().ok_or(PaddingError::NonceEncoding)?.as_bytes());
        if let Some(name) = record.names().find(|name| !MEMBERS.contains(name) && !INLINE_SIGNATURE.contains(name)) {
            return Err(PaddingError::ExtraMember(name.into()));
        }
        if record["epistemic_type"] != EpistemicType::ProducerClaim.as_str() {
            return Err(PaddingError::EpistemicType);
        }
        let matches =
            record["record_type"] == Self::RECORD_TYPE && record["capsule_id"].as_digest() == Some(padding.id());
        if matches { Ok(padding) } else { Err(PaddingError::IdMismatch) }
    }

    /// Returns the nonce, from which the whole record follows.
    pub fn nonce(&self) -> [u8; 32] {
        self.nonce
    }

    /// Returns the record's id, which is its entry in the log.
    pub fn id(&self) -> Digest {
        Digest::of(self.content().to_string())
    }

    /// Returns the record as a ledger line, without a line ending.
    pub fn line(&self) -> String {
        self.record().to_string()
    }

    /// Returns the whole record, with its id.
    pub fn record(&self) -> Object {
        let mut record = self.content();
        record.insert("capsule_id", self.id());
        record
    }

    fn content(&self) -> Object {
        object! {
            "epistemic_type" => EpistemicType::ProducerClaim,
            "record_type" => Self::RECORD_TYPE,
            "store_nonce" => hex::encode(self.nonce),
        }
    }
}
