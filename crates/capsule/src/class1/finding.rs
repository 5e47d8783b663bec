//! What a check reports.

use std::borrow::Cow;
use std::fmt;

use hindlog_wire::tokens;
use serde::Serialize;

tokens! {
    /// How serious a finding is. Only an error fails a capsule.
    Severity { Info = "info", Warning = "warning", Error = "error" }
}

/// One thing that a check noticed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Class1Finding {
    /// The number of the check in §6, if one covers it.
    pub check: Option<u8>,
    /// How serious the finding is.
    pub severity: Severity,
    /// The machine-readable code, which is the same in every implementation.
    pub code: Code,
    /// A message that names the member and says what is wrong with it. Text from the capsule is escaped.
    pub detail: Cow<'static, str>,
}

impl Class1Finding {
    pub(crate) fn error(check: u8, code: Code, detail: impl Into<Cow<'static, str>>) -> Self {
        Self { check: Some(check), severity: Severity::Error, code, detail: detail.into() }
    }

    pub(crate) fn info(check: u8, code: Code, detail: impl Into<Cow<'static, str>>) -> Self {
        Self { severity: Severity::Info, ..Self::error(check, code, detail) }
    }

    pub(crate) fn unnumbered(severity: Severity, code: Code, detail: impl Into<Cow<'static, str>>) -> Self {
        Self { check: None, severity, code, detail: detail.into() }
    }

    /// Returns whether this finding fails the capsule.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Class1Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.detail, self.code)
    }
}

tokens! {
    /// The kinds of finding.
    Code {
        NotAnObject = "not_an_object",
        MissingRequiredField = "missing_required_field",
        FieldNotString = "field_not_string",
        FieldNotBool = "field_not_bool",
        FieldNotObject = "field_not_object",
        CapsuleIdMalformed = "capsule_id_malformed",
        ActionTypeInvalid = "action_type_invalid",
        UnsupportedFormatVersion = "unsupported_format_version",
        CanonicalizationIdMissing = "canonicalization_id_missing",
        CanonicalizationIdNotString = "canonicalization_id_not_string",
        CanonicalizationProfileMismatch = "canonicalization_profile_mismatch",
        BlockNotObject = "block_not_object",
        DomainNotString = "domain_not_string",
        ProvenanceNotString = "provenance_not_string",
        ConstraintsNotArray = "constraints_not_array",
        FloatInDigestField = "float_in_digest_field",
        UnsafeIntegerInDigestField = "unsafe_integer_in_digest_field",
        ApproverInvalid = "approver_invalid",
        DishonestHumanDisposed = "dishonest_human_disposed",
        ReferencesMalformed = "references_malformed",
        ReferenceMalformed = "reference_malformed",
        RetentionEmpty = "retention_empty",
        ReferenceLogCoordinatesMalformed = "reference_log_coordinates_malformed",
        CapsuleIdMismatch = "capsule_id_mismatch",
        ConfirmedWithoutResponse = "confirmed_without_response",
        VerdictEffectConflict = "verdict_effect_conflict",
        EffectAttestationMissing = "effect_attestation_missing",
        EffectAttestationPresent = "effect_attestation_present",
        ChainParentMalformed = "chain_parent_malformed",
        ChainCheckStoreLevel = "chain_check_store_level",
        ChainParentMissing = "chain_parent_missing",
        ReferenceDuplicatesChainParent = "reference_duplicates_chain_parent",
        ConcurrentSupersedes = "concurrent_supersedes",
        AssuranceOverclaim = "assurance_overclaim",
        UnknownRegistryValue = "unknown_registry_value",
        EffectAttestationGradedFloor = "effect_attestation_graded_floor",
        ProvenanceModeInvalid = "provenance_mode_invalid",
        ProvenanceModeMissingRequiredField = "provenance_mode_missing_required_field",
        ProvenanceModeSourceRefMalformed = "provenance_mode_source_ref_malformed",
        ProvenanceTimeLaunderingShape = "provenance_time_laundering_shape",
        ProvenanceTimeRungOverclaim = "provenance_time_rung_overclaim",
        DuplicateCollapsed = "duplicate_collapsed",
        DuplicateParentNotContemporaneous = "duplicate_parent_not_contemporaneous",
        ProducerSignatureInvalid = "producer_signature_invalid",
        ProducerSignatureUnclaimed = "producer_signature_unclaimed",
        VerifierInternalError = "verifier_internal_error",
    }
}
