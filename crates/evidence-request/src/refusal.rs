//! The signed refusal (§4.2).

use hindlog_wire::json::Object;
use hindlog_wire::{Digest, SigningKey, Timestamp, object};

use crate::member::whole_seconds;
use crate::{Encoding, Profile, signed};

pub(crate) const SIGNED_MEMBERS: [&str; 3] = ["issued_at", "reason", "request_digest"];

hindlog_wire::tokens! {
    /// Why a request was refused (§13).
    Reason {
        /// This requester is not allowed to have the subject.
        NotAuthorized = "not_authorized",
        /// The responder holds nothing that matches the subject exactly.
        NoSuchSubject = "no_such_subject",
        /// No checkpoint meets the coverage, or none that does covers the subject.
        CoverageUnsatisfiable = "coverage_unsatisfiable",
        /// The responder does not know the derivation.
        DerivationUnsupported = "derivation_unsupported",
        /// The responder declines, and gives no further reason.
        PolicyDeclined = "policy_declined",
        /// The responder cannot answer before the deadline.
        DeadlineUnmet = "deadline_unmet",
        /// The bytes are not a well-formed request.
        RequestMalformed = "request_malformed",
        /// The promise to keep the subject has lapsed.
        RetentionExpired = "retention_expired",
        /// The request exceeds one of the responder's limits. Only [`Profile::V1`] has this reason.
        CapacityExceeded = "capacity_exceeded",
        /// The request's signature does not authenticate the requester. Only [`Profile::V1`] has this reason.
        RequestUnauthenticated = "request_unauthenticated",
    }
}

impl Reason {
    /// Returns whether a reply under `profile` may give this reason.
    pub fn is_registered(self, profile: Profile) -> bool {
        profile == Profile::V1 || !matches!(self, Self::CapacityExceeded | Self::RequestUnauthenticated)
    }

    /// Returns the reason for a request that is over a limit of size or rate.
    pub fn over_limit(profile: Profile) -> Self {
        if Self::CapacityExceeded.is_registered(profile) { Self::CapacityExceeded } else { Self::PolicyDeclined }
    }
}

/// The content of a refusal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The digest of the refused request's bytes.
    pub request_digest: Digest,
    /// The reason for the refusal.
    pub reason: Reason,
    /// When the refusal was issued. Signing drops any fraction of a second.
    pub issued_at: Timestamp,
    /// A human-readable explanation. It is not signed, so an intermediary may have written it.
    pub detail: Option<String>,
}

impl Refusal {
    /// Signs the refusal and returns the bytes to send.
    pub fn sign(&self, key: &SigningKey, encoding: Encoding) -> Vec<u8> {
        let mut members = object! {
            "issued_at" => self.issued_at.floor_second(),
            "reason" => self.reason,
            "request_digest" => self.request_digest,
        };
        signed::add_signature(&mut members, key);
        members.insert("key_id", key.public());
        members.insert_some("detail", self.detail.as_ref());
        encoding.encode(&members)
    }

    pub(crate) fn from_object(members: &Object) -> Option<Self> {
        Some(Self {
            request_digest: members["request_digest"].as_digest()?,
            reason: members["reason"].parsed()?,
            issued_at: whole_seconds(&members["issued_at"])?,
            detail: members["detail"].parsed(),
        })
    }
}
