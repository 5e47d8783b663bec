//! The ways in which a reply can fail its checks.

hindlog_wire::tokens! {
    /// The first check that a response fails. They run in this order.
    Finding {
        /// The refusal is not authentic, or does not conform.
        RefusalRejected = "refusal_rejected",
        /// The envelope is not authentic.
        EnvelopeRejected = "envelope_rejected",
        /// The artifact is the result of a derivation that the caller must check. No fault of the responder's.
        DerivationUnchecked = "derivation_unchecked",
        /// The artifact does not have the members that its subject calls for.
        ArtifactMalformed = "artifact_malformed",
        /// It names another subject or derivation than its envelope does.
        NamesMismatch = "names_mismatch",
        /// A `history_card/2` does not list the positions that its window calls for.
        PositionsWrong = "positions_wrong",
        /// A record's bytes are not those behind its digest.
        RecordMismatch = "record_mismatch",
        /// The checkpoint or an inclusion proof was not sent. No evidence against the responder: some send none.
        MaterialMissing = "material_missing",
        /// A checkpoint fails the log's checks, or is under a key that is not accepted.
        CheckpointInvalid = "checkpoint_invalid",
        /// The first checkpoint listed is not the log's first.
        NotFromStart = "not_from_start",
        /// A gap, a fork or a rollback between two checkpoints.
        ChainBroken = "chain_broken",
        /// A proof is missing, out of place or false.
        ProofInvalid = "proof_invalid",
        /// The records are not those that the subject names.
        SetMismatch = "set_mismatch",
        /// The checkpoint is not the anchor that was signed for.
        AnchorMismatch = "anchor_mismatch",
        /// The anchor does not meet the coverage that was asked for or claimed.
        CoverageUnmet = "coverage_unmet",
        /// A witness's receipt is false. Receipts are not signed for, so the path may be to blame.
        ReceiptInvalid = "receipt_invalid",
    }
}

/// Why a response is not evidence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{finding}: {detail}")]
pub struct Failure {
    /// The check.
    pub finding: Finding,
    /// Where and how, in words that hold none of the reply's own text.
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
