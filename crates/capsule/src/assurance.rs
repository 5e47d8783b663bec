//! The assurance that a capsule's own content supports (§5.4). The builder writes it, and the verifier derives it again
//! to compare.

use std::str::FromStr;

use hindlog_wire::json::{Object, Value};
use hindlog_wire::object;
use serde::Serialize;

use crate::{AttestationMode, CitationPurpose, CrossPartyRung, EffectMode, LedgerMode, ProvenanceMode, TimeRung};

/// The members that identify an artifact in a reference.
pub(crate) const ARTIFACT_MEMBERS: [&str; 3] = ["type", "digest_alg", "digest"];

/// What the evidence in a capsule supports, whatever the capsule claims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Derived {
    /// How far the effect got, derived from the `effect` section.
    pub effect_mode: EffectMode,
    /// Always `self_attested`. The value `anchored` requires a receipt, which a capsule does not contain.
    pub attestation_mode: AttestationMode,
    /// `chained` if the capsule has a `chain` section, and otherwise `standalone`.
    pub ledger_mode: LedgerMode,
    /// How much of the other party's evidence is present. `None` without a `cross_party` section.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cross_party_rung: Option<CrossPartyRung>,
    /// The value of `provenance_mode.mode`, or `None` if that is absent or invalid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance_mode: Option<ProvenanceMode>,
    /// Who vouches for the source's time. `None` unless the record is backfilled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provenance_time_rung: Option<TimeRung>,
}

impl Derived {
    pub(crate) fn of(capsule: &Object) -> Self {
        let provenance_mode = capsule["provenance_mode"]["mode"].parsed::<ProvenanceMode>();
        let backfilled = provenance_mode == Some(ProvenanceMode::Backfilled);
        Self {
            effect_mode: capsule["effect"].as_object().map_or(EffectMode::NotApplicable, effect_mode),
            attestation_mode: AttestationMode::SelfAttested,
            ledger_mode: capsule["chain"].as_object().map_or(LedgerMode::Standalone, |_| LedgerMode::Chained),
            cross_party_rung: capsule["cross_party"].as_object().map(cross_party_rung),
            provenance_mode,
            provenance_time_rung: backfilled.then(|| time_rung(&capsule["references"])),
        }
    }

    /// Returns the `assurance` section that claims exactly the derived values.
    pub(crate) fn claim(&self) -> Object {
        let mut claim = object! {
            "attestation_mode" => self.attestation_mode,
            "effect_mode" => self.effect_mode,
            "ledger_mode" => self.ledger_mode,
        };
        claim.insert_some("cross_party_rung", self.cross_party_rung);
        claim
    }
}

/// An assurance value that can be weaker or stronger than another of its kind (§5.4).
pub(crate) trait Graded: FromStr + Copy {
    /// Returns a number that is higher for a stronger claim.
    fn strength(self) -> u8;

    /// Returns whether `claim` names a value that is stronger than this derived one.
    fn is_exceeded_by(self, claim: &Value) -> bool {
        claim.parsed::<Self>().is_some_and(|claimed| claimed.strength() > self.strength())
    }
}

impl Graded for AttestationMode {
    fn strength(self) -> u8 {
        match self {
            Self::SelfAttested => 0,
            Self::Anchored => 1,
        }
    }
}

impl Graded for LedgerMode {
    fn strength(self) -> u8 {
        match self {
            Self::Standalone => 0,
            Self::Chained => 1,
            Self::Anchored => 2,
        }
    }
}

impl Graded for CrossPartyRung {
    fn strength(self) -> u8 {
        match self {
            Self::UnilateralFallback => 0,
            Self::AcknowledgedReceipt => 1,
            Self::FullBilateral => 2,
        }
    }
}

/// Whether the value is a string that is not empty.
pub(crate) fn is_filled(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty())
}

fn effect_mode(effect: &Object) -> EffectMode {
    match effect["status"].as_str() {
        Some("planned") => EffectMode::NotApplicable,
        Some("confirmed") if effect["response_digest"].as_digest().is_some() => EffectMode::Confirmed,
        _ => EffectMode::DispatchedUnconfirmed,
    }
}

fn cross_party_rung(section: &Object) -> CrossPartyRung {
    if section["counterparty_ref"].as_digest().is_none() || !is_filled(&section["correlator"]) {
        CrossPartyRung::UnilateralFallback
    } else if section["substantive"].as_bool() == Some(true) {
        CrossPartyRung::FullBilateral
    } else {
        CrossPartyRung::AcknowledgedReceipt
    }
}

fn time_rung(references: &Value) -> TimeRung {
    let corroborates = |reference: &Value| {
        reference["citation_purpose"] == CitationPurpose::CORROBORATES_SOURCE_TIME
            && ARTIFACT_MEMBERS.iter().all(|name| is_filled(&reference[name]))
    };
    let corroborated = references.as_array().unwrap_or_default().iter().any(corroborates);
    if corroborated { TimeRung::Witnessed } else { TimeRung::SelfAttested }
}
