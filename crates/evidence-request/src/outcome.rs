//! The outcomes of a request (§4.3 to §4.5), and the absence record that a requester writes when no reply arrives.

use hindlog_wire::json::{self, Object, Value};
use hindlog_wire::{Digest, PublicKey, SigningKey, Timestamp, object};

use crate::member::whole_seconds;
use crate::signed;

hindlog_wire::tokens! {
    /// The state of a request. One outcome must never be reported as another: a timeout, for example, is not a refusal.
    State {
        /// An artifact arrived and passed every check.
        ArtifactVerified = "artifact_verified",
        /// The envelope is authentic, but the artifact was not checked against the anchor, because it came without
        /// proofs or is a derivation that the caller must check. This counts neither for nor against the responder.
        ArtifactUnchecked = "artifact_unchecked",
        /// An artifact arrived and failed verification. This counts against the responder, and is not a reason to retry
        /// (§4.1).
        ArtifactVerificationFailed = "artifact_verification_failed",
        /// The responder signed a conforming refusal.
        Refusal = "refusal",
        /// The responder signed a refusal that does not conform to the profile.
        RefusalNonconformant = "refusal_nonconformant",
        /// A message in the form of a refusal arrived, but the responder did not sign it for this request.
        RefusalSignatureInvalid = "refusal_signature_invalid",
        /// No response has arrived, and the window is still open. This state is not final.
        Pending = "pending",
        /// No response arrived before the window closed.
        RecordedAbsence = "recorded_absence",
    }
}

/// The time for which a requester waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// When the request was sent.
    pub opened: Timestamp,
    /// The request's deadline, or else a local timeout.
    pub closed: Timestamp,
}

impl State {
    /// Returns the state of a request that has had no response. Transport errors and error pages do not count as
    /// responses.
    pub fn unanswered(window_closes: Timestamp, now: Timestamp) -> Self {
        if now < window_closes { Self::Pending } else { Self::RecordedAbsence }
    }

    /// Returns the state of a request that was answered with an envelope.
    pub fn of_artifact(verified: bool) -> Self {
        if verified { Self::ArtifactVerified } else { Self::ArtifactVerificationFailed }
    }

    /// Returns the state of a request that was answered with a refusal.
    pub fn of_refusal(signed_by_responder: bool, conforming: bool) -> Self {
        match (signed_by_responder, conforming) {
            (true, true) => Self::Refusal,
            (true, false) => Self::RefusalNonconformant,
            (false, _) => Self::RefusalSignatureInvalid,
        }
    }
}

/// Why a record is not a conforming absence record.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AbsenceError {
    /// The record is not a JSON object.
    #[error("the absence record is not a JSON object")]
    NotAnObject,
    /// The named member is missing, malformed or not allowed.
    #[error("the absence record's {0:?} is missing, malformed or not allowed")]
    Member(String),
    /// The window had not closed when the absence was recorded, so the request was still pending (§4.3).
    #[error("an absence cannot be recorded before its window has opened and closed")]
    Early,
    /// The record names the digest of a different request.
    #[error("the absence record is about another request")]
    OtherRequest,
    /// `key_id` or `sig` is present, and the signature does not verify.
    #[error("the absence record's signature does not verify")]
    Signature,
}

/// The requester's record that no response arrived (§4.4). It makes no claim about the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Absence {
    members: Object,
}

impl Absence {
    /// Creates the record, or fails if the window is still open at `now`. Times are truncated to whole seconds.
    /// `retention` is the digest of a commitment that the requester holds for the subject.
    pub fn record(
        request_digest: Digest,
        window: Window,
        route: Option<&str>,
        retention: Option<Digest>,
        now: Timestamp,
    ) -> Result<Self, AbsenceError> {
        in_order(window, now)?;
        let mut members = object! {
            "outcome" => State::RecordedAbsence,
            "request_digest" => request_digest,
            "window" => object! { "opened" => window.opened.floor_second(), "closed" => window.closed.floor_second() },
            "recorded_at" => now.floor_second(),
        };
        members.insert_some("route", route);
        members.insert_some("retention", retention);
        Ok(Self { members })
    }

    /// Signs the record with the requester's key, replacing any earlier signature.
    #[must_use]
    pub fn sign(mut self, key: &SigningKey) -> Self {
        self.members.remove("sig");
        Self { members: signed::sign_whole(self.members, key) }
    }

    /// Checks a record's form, its signature if it has one, and that it is about the request with this digest.
    pub fn verify(record: &[u8], request_digest: Digest) -> Result<Self, AbsenceError> {
        let members = json::parse(record).ok().and_then(Value::into_object).ok_or(AbsenceError::NotAnObject)?;
        let faulty = |name: &str| AbsenceError::Member(name.into());
        let misfit = members.iter().find(|(name, value)| match *name {
            "outcome" | "request_digest" | "window" | "recorded_at" | "key_id" | "sig" => false,
            "route" => value.as_str().is_none(),
            "retention" => value.as_digest().is_none(),
            _ => true,
        });
        if let Some((name, _)) = misfit {
            return Err(faulty(name));
        }
        if members["outcome"] != State::RecordedAbsence.as_str() {
            return Err(faulty("outcome"));
        }
        let window = read_window(&members["window"]).ok_or_else(|| faulty("window"))?;
        in_order(window, whole_seconds(&members["recorded_at"]).ok_or_else(|| faulty("recorded_at"))?)?;
        if members["request_digest"].as_digest() != Some(request_digest) {
            return Err(AbsenceError::OtherRequest);
        }
        if (members.contains("key_id") || members.contains("sig")) && signed::whole_signer(&members).is_none() {
            return Err(AbsenceError::Signature);
        }
        Ok(Self { members })
    }

    /// Returns the key that signed the record, or `None` if the record is unsigned.
    pub fn signer(&self) -> Option<PublicKey> {
        self.members["key_id"].parsed()
    }

    /// Returns the record's members. The record's digest covers all of them.
    pub fn members(&self) -> &Object {
        &self.members
    }
}

fn read_window(value: &Value) -> Option<Window> {
    let members = value.as_object().filter(|members| members.len() == 2)?;
    Some(Window { opened: whole_seconds(&members["opened"])?, closed: whole_seconds(&members["closed"])? })
}

fn in_order(window: Window, recorded_at: Timestamp) -> Result<(), AbsenceError> {
    let over = window.opened <= window.closed && State::unanswered(window.closed, recorded_at) != State::Pending;
    if over { Ok(()) } else { Err(AbsenceError::Early) }
}
