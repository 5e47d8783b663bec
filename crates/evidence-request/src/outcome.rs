//! How a request ended (§4.3 to §4.5), and the requester's record of hearing nothing.

use hindlog_wire::json::{self, Object, Value};
use hindlog_wire::{Digest, PublicKey, SigningKey, Timestamp, object};

use crate::signed;
use crate::subject::whole_seconds;

hindlog_wire::tokens! {
    /// The state of a request. None is ever turned into another: a timeout is not a refusal.
    State {
        /// An artifact came, and passed every check.
        ArtifactVerified = "artifact_verified",
        /// The envelope is authentic, but the artifact was not checked against the anchor: it came without proofs, or
        /// is a derivation that the caller must check. Neither a grant nor evidence against the responder.
        ArtifactUnchecked = "artifact_unchecked",
        /// An artifact came and failed. This is adverse, and not a reason to retry (§4.1).
        ArtifactVerificationFailed = "artifact_verification_failed",
        /// The responder signed a conforming refusal.
        Refusal = "refusal",
        /// It signed a refusal that does not conform.
        RefusalNonconformant = "refusal_nonconformant",
        /// Something shaped like a refusal came, which the responder did not sign for this request.
        RefusalSignatureInvalid = "refusal_signature_invalid",
        /// Nothing came, and the window is open. This is not an outcome.
        Pending = "pending",
        /// Nothing came before the window closed.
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
    /// The state while no response has come. Transport errors and error pages are no response.
    pub fn unanswered(window_closes: Timestamp, now: Timestamp) -> Self {
        if now < window_closes { Self::Pending } else { Self::RecordedAbsence }
    }

    /// The state after an envelope.
    pub fn of_artifact(verified: bool) -> Self {
        if verified { Self::ArtifactVerified } else { Self::ArtifactVerificationFailed }
    }

    /// The state after a refusal.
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
    /// It is no JSON object.
    #[error("the absence record is not a JSON object")]
    NotAnObject,
    /// This member is missing, malformed, or has no place in the record.
    #[error("the absence record's {0:?} is missing, malformed or not allowed")]
    Member(String),
    /// §4.3: until then the request is pending.
    #[error("an absence cannot be recorded before its window has opened and closed")]
    Early,
    /// It names other bytes.
    #[error("the absence record is about another request")]
    OtherRequest,
    /// `key_id` or `sig` is present, and they do not verify.
    #[error("the absence record's signature does not verify")]
    Signature,
}

/// The requester's record that nothing came (§4.4). It says nothing of why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Absence {
    members: Object,
}

impl Absence {
    /// The record, if the window has closed by `now`. Times are cut to whole seconds. `retention` is the digest of a
    /// commitment that the requester holds for the subject.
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

    /// The record under the requester's own signature.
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

    /// The requester that signed it, if one did.
    pub fn signer(&self) -> Option<PublicKey> {
        self.members["key_id"].parsed()
    }

    /// The record as a map. Its digest is that of the whole map.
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
