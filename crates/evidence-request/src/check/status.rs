//! The names of the interop profile's checks, and their results.

use serde::{Serialize, Serializer};

hindlog_wire::tokens! {
    /// How one check ended.
    Status {
        /// It ran and succeeded.
        Pass = "PASS",
        /// It ran and failed.
        Fail = "FAIL",
        /// What it needs is not in the message.
        NotPresent = "NOT_PRESENT",
        /// It did not run.
        NotChecked = "NOT_CHECKED",
    }
}

impl From<bool> for Status {
    fn from(passed: bool) -> Self {
        if passed { Self::Pass } else { Self::Fail }
    }
}

hindlog_wire::tokens! {
    /// One check of an envelope or a refusal.
    Property {
        /// The profile is the one requested.
        ProfileVersion = "profile_version",
        /// The signature verifies under the key that the envelope names.
        EnvelopeSignature = "envelope_signature",
        /// The signature verifies under the key that the refusal names.
        RefusalSignature = "refusal_signature",
        /// That key is trusted.
        ResponderTrust = "responder_trust",
        /// It has not been revoked since. Never checked, as that needs a network.
        ResponderKeyCurrent = "responder_key_current",
        /// The time is UTC in whole seconds.
        IssuedAtForm = "issued_at_form",
        /// It names the digest of the request's bytes.
        RequestBinding = "request_binding",
        /// The reason is one of the requested profile's.
        ReasonRegistered = "reason_registered",
        /// Subject and derivation are the request's.
        SubjectBinding = "subject_binding",
        /// The artifact has the signed digest.
        ArtifactDigest = "artifact_digest",
        /// Each item of material has its signed digest.
        VerificationBinding = "verification_binding",
        /// The anchor is the pin, or claims to meet the floor.
        AnchorMatch = "anchor_match",
        /// The profile's own proof check, which covers only a single record. The [`Verdict`](crate::Verdict) rests
        /// on a stricter one that covers every subject.
        AnchorInclusion = "anchor_inclusion",
    }
}

/// Checks and their statuses, in the order in which they ran. It serializes as a map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statuses<P>(pub(crate) Vec<(P, Status)>);

impl<P: Copy + PartialEq> Statuses<P> {
    /// Each check with its status.
    pub fn iter(&self) -> impl Iterator<Item = (P, Status)> {
        self.0.iter().copied()
    }

    /// The status of one check; `NOT_CHECKED` if it does not apply.
    pub fn get(&self, property: P) -> Status {
        self.iter().find(|(candidate, _)| *candidate == property).map_or(Status::NotChecked, |(_, status)| status)
    }
}

impl<P: Copy + PartialEq + Serialize> Serialize for Statuses<P> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl Statuses<Property> {
    /// The first check that keeps the message from being authentic. Those that the caller left out, by giving no key
    /// or no request, do not.
    pub(crate) fn first_fault(&self) -> Option<(Property, Status)> {
        self.iter().find(|entry| match entry {
            (_, Status::Pass) | (Property::AnchorInclusion, _) => false,
            (Property::VerificationBinding, Status::NotPresent) => false,
            (property, Status::NotChecked) => *property == Property::ProfileVersion,
            (_, Status::Fail | Status::NotPresent) => true,
        })
    }
}
