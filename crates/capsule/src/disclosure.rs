//! The Disclosure Envelope (draft-mih-agent-disclosure-envelope-00): a capsule, together with values whose digests the
//! capsule holds.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{PublicKey, object, tokens};
use serde::Serialize;

use crate::{Authorship, Capsule, class1, compute_attestation};

tokens! {
    /// The values that can be disclosed.
    Field { AgentInput = "agent_input", AgentOutput = "agent_output" }
}

impl Field {
    /// The member of `compute_attestation` that holds this value's digest.
    pub fn digest_member(self) -> &'static str {
        match self {
            Self::AgentInput => "agent_input_digest",
            Self::AgentOutput => "agent_output_digest",
        }
    }
}

tokens! {
    /// How one disclosed value compares with the capsule.
    Code {
        Match = "disclosure_match",
        Mismatch = "disclosure_mismatch",
        NoCommittedDigest = "disclosure_no_committed_digest",
        IneligibleField = "disclosure_ineligible_field",
    }
}

/// The result for one member of `disclosures`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{member:?} {}", match code {
    Code::Match => "matches the capsule's digest",
    Code::Mismatch => "is not the value that the capsule commits to",
    Code::NoCommittedDigest => "has no digest in the capsule",
    Code::IneligibleField => "is not a field that can be disclosed",
})]
pub struct DisclosureFinding {
    /// The member's name, as the envelope spells it.
    pub member: String,
    /// The result of comparing the value with the capsule's digest.
    pub code: Code,
}

/// The result of verifying an envelope. An envelope may withhold any value, so an absent value is not an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DisclosureReport {
    /// The Class 1 report on the capsule.
    pub capsule: class1::Class1Report,
    /// The result of verifying the capsule's inline signature.
    pub authorship: Authorship,
    /// One finding for each disclosed value, in name order.
    pub findings: Vec<DisclosureFinding>,
}

impl DisclosureReport {
    /// How many values match.
    pub fn matched(&self) -> usize {
        self.findings.iter().filter(|finding| finding.code == Code::Match).count()
    }

    /// Whether the capsule passes, its signature verifies, and every value matches. Anyone can sign, so use
    /// [`DisclosureReport::is_signed_by`] when the key is known.
    pub fn ok(&self) -> bool {
        self.content_ok() && self.authorship.signer().is_some()
    }

    /// Whether the report is [ok](DisclosureReport::ok) and `key` made the signature.
    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        self.content_ok() && self.authorship.signer() == Some(*key)
    }

    /// Whether the capsule passes and every value matches, whatever the signature. This is the draft's own result.
    pub fn content_ok(&self) -> bool {
        self.capsule.ok() && self.matched() == self.findings.len()
    }
}

/// Builds an envelope that discloses `values`. Fails on the first value that does not match the capsule's digest.
pub fn disclose(
    capsule: &Capsule,
    values: impl IntoIterator<Item = (Field, Value)>,
) -> Result<Value, DisclosureFinding> {
    let disclosures: Object = values.into_iter().map(|(field, value)| (field.as_str(), value)).collect();
    if let Some(fault) = compare(capsule.value(), &disclosures).find(|finding| finding.code != Code::Match) {
        return Err(fault);
    }
    Ok(object! { "capsule" => capsule.value().clone(), "disclosures" => disclosures }.into())
}

/// Checks the capsule and its signature, and each disclosed value against it.
pub fn verify(envelope: &Value) -> DisclosureReport {
    let capsule = &envelope["capsule"];
    let findings = match envelope["disclosures"].as_object() {
        Some(disclosures) => compare(capsule, disclosures).collect(),
        None => Vec::new(),
    };
    let report = class1::verify(capsule);
    DisclosureReport { authorship: Authorship::with_id(capsule, report.recomputed_id), capsule: report, findings }
}

/// Compares each disclosed value with the capsule's digest of it, in name order.
pub fn compare<'a>(capsule: &'a Value, disclosures: &'a Object) -> impl Iterator<Item = DisclosureFinding> + 'a {
    disclosures.iter().map(|(name, value)| {
        let committed =
            name.parse::<Field>().ok().map(|field| compute_attestation(capsule)[field.digest_member()].as_digest());
        let code = match committed {
            None => Code::IneligibleField,
            Some(None) => Code::NoCommittedDigest,
            Some(Some(digest)) if value.digest() == Ok(digest) => Code::Match,
            Some(Some(_)) => Code::Mismatch,
        };
        DisclosureFinding { member: name.into(), code }
    })
}
