//! The signed refusal (§4.2).

use hindlog_wire::json::Object;
use hindlog_wire::{Digest, SigningKey, Timestamp, object};

use crate::subject::whole_seconds;
use crate::{Encoding, Profile, signed};

pub(crate) const SIGNED_MEMBERS: [&str; 3] = ["issued_at", "reason", "request_digest"];

hindlog_wire::tokens! {
    /// Why a request was refused (§13).
    Reason {
        /// This requester may not have it.
        NotAuthorized = "not_authorized",
        /// Nothing held matches exactly.
        NoSuchSubject = "no_such_subject",
        /// No checkpoint meets the coverage, or none that does covers the subject.
        CoverageUnsatisfiable = "coverage_unsatisfiable",
        /// The responder does not know the derivation.
        DerivationUnsupported = "derivation_unsupported",
        /// The responder says no more than that.
        PolicyDeclined = "policy_declined",
        /// It cannot answer in time.
        DeadlineUnmet = "deadline_unmet",
        /// The bytes are no request.
        RequestMalformed = "request_malformed",
        /// The promise to keep the subject has lapsed.
        RetentionExpired = "retention_expired",
        /// A limit of the responder's own. Only under [`Profile::V1`].
        CapacityExceeded = "capacity_exceeded",
        /// The requester's signature shows nobody. Only under [`Profile::V1`].
        RequestUnauthenticated = "request_unauthenticated",
    }
}

impl Reason {
    /// Whether a reply under `profile` may give this reason.
    pub fn is_registered(self, profile: Profile) -> bool {
        profile == Profile::V1 || !matches!(self, Self::CapacityExceeded | Self::RequestUnauthenticated)
    }

    /// The reason for a request that is over a limit of size or rate.
    pub fn over_limit(profile: Profile) -> Self {
        if Self::CapacityExceeded.is_registered(profile) { Self::CapacityExceeded } else { Self::PolicyDeclined }
    }
}

/// What a refusal says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The digest of the bytes refused.
    pub request_digest: Digest,
    /// Why.
    pub reason: Reason,
    /// When. A fraction of a second is dropped.
    pub issued_at: Timestamp,
    /// Words for people. They are not signed, so anyone on the path may have written them.
    pub detail: Option<String>,
}

impl Refusal {
    /// The signed message.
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
