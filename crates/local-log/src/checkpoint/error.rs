//! Why a checkpoint is refused.

use hindlog_wire::cbor::CborError;
use hindlog_wire::cose::CoseError;

use super::{KIND, LEGACY_CONTENT_TYPE, MAX_CHECKPOINT_BYTES};
use crate::{ProofError, SizeError};

/// The first check that a checkpoint failed. The variants are in the order in which the checks run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckpointError {
    /// The checkpoint is longer than [`MAX_CHECKPOINT_BYTES`].
    #[error("a checkpoint has at most {MAX_CHECKPOINT_BYTES} bytes, and this has {0}")]
    TooLarge(usize),
    /// The bytes are not a COSE_Sign1 message.
    #[error("not a checkpoint: {0}")]
    Cose(#[from] CoseError),
    /// The COSE_Sign1 message has no usable payload, `alg`, `kid` or `crit`.
    #[error("not a checkpoint: {0}")]
    Header(&'static str),
    /// `kid` is not the expected key.
    #[error("the checkpoint is signed by another key")]
    KeyMismatch,
    /// The signature does not verify under the key in `kid`.
    #[error("the checkpoint's signature does not verify")]
    Signature,
    /// A legacy checkpoint does not have the content type [`LEGACY_CONTENT_TYPE`].
    #[error("the checkpoint's content type is not {LEGACY_CONTENT_TYPE}")]
    ContentType,
    /// `iss` or `sub` is not text.
    #[error("the checkpoint does not name its log")]
    IdentityMissing,
    /// The payload breaks the encoding rules.
    #[error("the checkpoint's payload is not deterministic CBOR: {0}")]
    Encoding(CborError),
    /// The named claim is absent or of another type.
    #[error("the checkpoint's {0} is missing or of the wrong type")]
    ClaimType(&'static str),
    /// The `kind` claim does not identify the statement as a checkpoint.
    #[error("the statement's kind is not {KIND}")]
    Kind,
    /// A legacy checkpoint's `sub` is neither the log id nor `<log id>#<size>`.
    #[error("the checkpoint's subject names another log or size")]
    SubjectMismatch,
    /// `log_size` or `prev_size` is not a node count that a log can have.
    #[error("the checkpoint states an impossible size: {0}")]
    Size(#[from] SizeError),
    /// `prev_size` is greater than `log_size`.
    #[error("the checkpoint has {entries} entries, and says that it follows one of {previous}")]
    SizeDecreased {
        /// The number of entries that `log_size` gives.
        entries: u64,
        /// The number of entries that `prev_size` gives.
        previous: u64,
    },
    /// `commitment` does not hold one hash for each peak of `log_size`.
    #[error("the checkpoint's commitment of {bytes} bytes does not hold the {peaks} peaks of its size")]
    Commitment {
        /// The length of the commitment.
        bytes: usize,
        /// The number of peaks that the size has.
        peaks: usize,
    },
    /// `prev_commitment` does not hold one hash for each peak of `prev_size`.
    #[error(
        "the checkpoint's previous commitment of {bytes} bytes does not hold the {peaks} peaks of its previous size"
    )]
    PreviousCommitment {
        /// The length of the commitment.
        bytes: usize,
        /// The number of peaks that the size has.
        peaks: usize,
    },
    /// `leaf_count` disagrees with `log_size`.
    #[error("the checkpoint counts {claimed} entries, and its size gives {entries}")]
    LeafCount {
        /// The value of `leaf_count`.
        claimed: u64,
        /// The number of entries that `log_size` gives.
        entries: u64,
    },
    /// The checkpoint has a consistency proof where §4.2 forbids one.
    #[error("the checkpoint carries a consistency proof where none belongs")]
    ProofUnexpected,
    /// The two sizes are equal, but the two commitments differ.
    #[error("the log changed without growing")]
    ChangedWithoutGrowth,
    /// The checkpoint lacks the consistency proof that §4.2 requires.
    #[error("the checkpoint has no consistency proof")]
    ProofMissing,
    /// The consistency proof fails.
    #[error("the checkpoint is not shown to extend the previous one: {0}")]
    Proof(#[from] ProofError),
}

impl CheckpointError {
    /// Returns a stable, machine-readable code for the failure. Where the draft's vectors have a code, this is the same
    /// one.
    pub fn code(&self) -> &'static str {
        match self {
            Self::TooLarge(_) | Self::Cose(_) | Self::Header(_) => "cose-malformed",
            Self::KeyMismatch => "key-mismatch",
            Self::Signature => "signature-invalid",
            Self::ContentType => "content-type",
            Self::IdentityMissing => "log-identity-missing",
            Self::Encoding(_) => "cbor-not-deterministic",
            Self::ClaimType(_) => "claim-type",
            Self::Kind => "kind",
            Self::SubjectMismatch => "subject-mismatch",
            Self::Size(_) => "size-incomplete",
            Self::SizeDecreased { .. } => "size-decreased",
            Self::Commitment { .. } => "commitment-length",
            Self::PreviousCommitment { .. } => "prev-commitment-length",
            Self::LeafCount { .. } => "leaf-count-mismatch",
            Self::ProofUnexpected => "proof-unexpected",
            Self::ChangedWithoutGrowth => "commitment-changed-without-growth",
            Self::ProofMissing => "proof-missing",
            Self::Proof(ProofError::Encoding) => "proof-not-profile-encoding",
            Self::Proof(ProofError::Sizes(_)) => "proof-sizes",
            Self::Proof(ProofError::Invalid) => "proof-invalid",
        }
    }
}
