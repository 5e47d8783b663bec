//! The names of the interop profile's checks, and their results.

use serde::{Serialize, Serializer};

hindlog_wire::tokens! {
    /// The result of one check.
    Status {
        /// The check ran and succeeded.
        Pass = "PASS",
        /// The check ran and failed.
        Fail = "FAIL",
        /// The message lacks a member that the check needs.
        NotPresent = "NOT_PRESENT",
        /// The check did not run.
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
        /// The signing key is trusted.
        ResponderTrust = "responder_trust",
        /// The signing key has not been revoked. This crate never runs this check, which needs a network.
        ResponderKeyCurrent = "responder_key_current",
        /// `issued_at` is a UTC time in whole seconds.
        IssuedAtForm = "issued_at_form",
        /// The message names the digest of the request's bytes.
        RequestBinding = "request_binding",
        /// The refusal's reason is registered in the requested profile.
        ReasonRegistered = "reason_registered",
        /// The subject and the derivation are those of the request.
        SubjectBinding = "subject_binding",
        /// The artifact has the signed digest.
        ArtifactDigest = "artifact_digest",
        /// Each item of verification material matches its signed digest.
        VerificationBinding = "verification_binding",
        /// The anchor is the pinned one, or claims to meet the requested minimum freshness.
        AnchorMatch = "anchor_match",
        /// The profile's own proof check, which covers only a single record. The [`Verdict`](crate::Verdict) rests
        /// on a stricter one that covers every subject.
        AnchorInclusion = "anchor_inclusion",
    }
}

impl Property {
    /// Says in plain words what the check establishes if it passes.
    pub fn meaning(self) -> &'static str {
        self.in_words().0
    }

    /// Says in plain words why a message has this status, which is not a pass.
    pub fn fault(self, status: Status) -> String {
        match status {
            Status::Fail => self.in_words().1.into(),
            _ => format!("nothing shows that {}", self.meaning()),
        }
    }

    fn in_words(self) -> (&'static str, &'static str) {
        match self {
            Self::ProfileVersion => ("the reply has the requested profile", "the reply is under another profile"),
            Self::EnvelopeSignature => ("the answer's signature verifies", "the answer's signature does not verify"),
            Self::RefusalSignature => ("the refusal's signature verifies", "the refusal's signature does not verify"),
            Self::ResponderTrust => ("a trusted key signed", "the key that signed is not a trusted one"),
            Self::ResponderKeyCurrent => ("the key is not revoked", "the key is revoked"),
            Self::IssuedAtForm => ("the reply's time is well formed", "the reply's time is malformed"),
            Self::RequestBinding => ("the reply is to this very request", "the reply is to another request"),
            Self::ReasonRegistered => ("the refusal gives a known reason", "the refusal gives an unknown reason"),
            Self::SubjectBinding => ("the answer is about what was asked", "the answer is about something else"),
            Self::ArtifactDigest => ("the content is what was signed", "the content is not what was signed"),
            Self::VerificationBinding => ("the proofs are what was signed", "the proofs are not what was signed"),
            Self::AnchorMatch => ("the checkpoint is one that was asked for", "the checkpoint was not asked for"),
            Self::AnchorInclusion => ("the record is in the log", "the proof that the record is in the log fails"),
        }
    }
}

/// Checks and their statuses, in the order in which they ran. The list serializes as a map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statuses<P>(pub(crate) Vec<(P, Status)>);

impl<P: Copy + PartialEq> Statuses<P> {
    /// Iterates over the checks and their statuses.
    pub fn iter(&self) -> impl Iterator<Item = (P, Status)> {
        self.0.iter().copied()
    }

    /// Returns the status of one check, or `NOT_CHECKED` if the check does not apply to this message.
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
    /// Returns the first check that keeps the message from being authentic. A check that did not run because the caller
    /// gave no key or no request does not count.
    pub(crate) fn first_fault(&self) -> Option<(Property, Status)> {
        self.iter().find(|entry| match entry {
            (_, Status::Pass) | (Property::AnchorInclusion, _) => false,
            (Property::VerificationBinding, Status::NotPresent) => false,
            (property, Status::NotChecked) => *property == Property::ProfileVersion,
            (_, Status::Fail | Status::NotPresent) => true,
        })
    }
}
