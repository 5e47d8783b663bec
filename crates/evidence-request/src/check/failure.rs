//! The ways in which a reply can fail its checks.

hindlog_wire::tokens! {
    /// The first check that a response fails. The checks run in the order listed here.
    Finding {
        /// The refusal is not authentic, or does not conform.
        RefusalRejected = "refusal_rejected",
        /// The envelope is not authentic.
        EnvelopeRejected = "envelope_rejected",
        /// The artifact is the result of a derivation that the caller must check. No fault of the responder's.
        DerivationUnchecked = "derivation_unchecked",
        /// The artifact does not have the members that its subject calls for.
        ArtifactMalformed = "artifact_malformed",
        /// The artifact names a different subject or derivation than its envelope.
        NamesMismatch = "names_mismatch",
        /// A `history_card/2` does not list the positions that its window calls for.
        PositionsWrong = "positions_wrong",
        /// A record's bytes do not match its digest.
        RecordMismatch = "record_mismatch",
        /// The checkpoint or an inclusion proof was not sent. This is not held against the responder, because some
        /// implementations never send them.
        MaterialMissing = "material_missing",
        /// A checkpoint fails the log's checks, or is under a key that is not accepted.
        CheckpointInvalid = "checkpoint_invalid",
        /// The first checkpoint listed is not the log's first.
        NotFromStart = "not_from_start",
        /// There is a gap, a fork or a rollback between two checkpoints.
        ChainBroken = "chain_broken",
        /// A proof is missing, out of place or false.
        ProofInvalid = "proof_invalid",
        /// The records are not those that the subject names.
        SetMismatch = "set_mismatch",
        /// The checkpoint is not the anchor that the envelope names.
        AnchorMismatch = "anchor_mismatch",
        /// The anchor does not meet the coverage that was asked for or claimed.
        CoverageUnmet = "coverage_unmet",
        /// A witness's receipt is invalid. The responder does not sign receipts, so an intermediary may be at fault.
        ReceiptInvalid = "receipt_invalid",
    }
}

/// Why a response is not evidence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{finding}: {detail}")]
pub struct Failure {
    /// The check that failed.
    pub finding: Finding,
    /// A human-readable explanation. It never quotes free text from the reply, so it is safe to display.
    pub detail: String,
}

impl Failure {
    pub(super) fn new(finding: Finding, detail: impl Into<String>) -> Self {
        Self { finding, detail: detail.into() }
    }
}

pub(super) fn require(holds: bool, finding: Finding, otherwise: &str) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure::new(finding, otherwise)) }
}

pub(super) fn malformed(detail: &str) -> Failure {
    Failure::new(Finding::ArtifactMalformed, detail)
}
