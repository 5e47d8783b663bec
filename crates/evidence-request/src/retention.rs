//! Retention commitments (§9): a signed promise that a subject stays answerable.
//!
//! No profile defines the signature, so this crate signs a commitment like an absence record: it adds `key_id`, and a
//! `sig` that covers all other members.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, PublicKey, SigningKey, Timestamp, object};

use crate::member::utc_time;
use crate::{Reason, Subject, signed};

/// The terms of a retention commitment. A commitment makes a later failure to answer attributable, but cannot prevent
/// one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Promise {
    /// The id of the log that holds the subject.
    pub evidence_stream: String,
    /// The evidence to be retained, which must be a record, an exchange or a range.
    pub subject: Subject,
    /// The last instant at which the commitment is in force.
    pub until: Timestamp,
    /// Where the responder expects to be reached.
    pub route: Option<String>,
    /// The accountable party, if that is not the signer.
    pub principal: Option<String>,
}

/// Why a value is not a retention commitment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommitmentError {
    /// The named member is missing or malformed.
    #[error("the retention commitment's `{0}` is missing or malformed")]
    Member(&'static str),
    /// The subject is not identified by digest or position, as §9 requires.
    #[error("a retention commitment names a record, an exchange or a range")]
    Subject,
    /// The commitment is unsigned, or its signature does not verify.
    #[error("the retention commitment's signature does not verify")]
    Signature,
    /// The commitment came with an answer, but has a different signer or subject than that answer.
    #[error("the retention commitment is not this responder's for this subject")]
    Unrelated,
}

impl Promise {
    /// Parses the terms of a commitment, without verifying its signature.
    pub fn from_value(value: &Value) -> Result<Self, CommitmentError> {
        let text = |name| value.get(name).map(|text| text.parsed().ok_or(CommitmentError::Member(name))).transpose();
        let stream = text("evidence_stream")?.filter(|stream: &String| !stream.is_empty());
        let subject = Subject::from_value(&value["subject"])
            .filter(|subject| matches!(subject, Subject::Record(_) | Subject::Exchange(_) | Subject::Range(..)));
        Ok(Self {
            evidence_stream: stream.ok_or(CommitmentError::Member("evidence_stream"))?,
            subject: subject.ok_or(CommitmentError::Subject)?,
            until: utc_time(&value["until"]).ok_or(CommitmentError::Member("until"))?,
            route: text("route")?,
            principal: text("principal")?,
        })
    }

    /// Issues the commitment. `until` is truncated to a whole second.
    pub fn sign(&self, key: &SigningKey) -> Result<Commitment, CommitmentError> {
        let mut members = object! {
            "evidence_stream" => &self.evidence_stream,
            "subject" => &self.subject,
            "until" => self.until.floor_second(),
        };
        members.insert_some("route", self.route.as_ref());
        members.insert_some("principal", self.principal.as_ref());
        Commitment::verify(&signed::sign_whole(members, key).into())
    }
}

/// A well-formed commitment whose signature verifies under the key that it names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commitment {
    promise: Promise,
    signer: PublicKey,
    members: Object,
}

impl Commitment {
    /// Checks a commitment's form and signature. The caller must check that [`Commitment::signer`] is the expected
    /// responder.
    pub fn verify(value: &Value) -> Result<Self, CommitmentError> {
        let promise = Promise::from_value(value)?;
        let members = value.as_object().ok_or(CommitmentError::Signature)?.clone();
        Ok(Self { promise, signer: signed::whole_signer(&members).ok_or(CommitmentError::Signature)?, members })
    }

    /// Returns the terms of the commitment.
    pub fn promise(&self) -> &Promise {
        &self.promise
    }

    /// Returns the key that signed the commitment.
    pub fn signer(&self) -> PublicKey {
        self.signer
    }

    /// Returns the signed map, to store, publish or carry.
    pub fn members(&self) -> &Object {
        &self.members
    }

    /// Returns the digest by which an absence record cites the commitment.
    pub fn digest(&self) -> Digest {
        Digest::of(self.members.to_string())
    }

    /// Returns whether the commitment is still in force at `time`.
    pub fn in_force(&self, time: Timestamp) -> bool {
        in_force(self.promise.until, time)
    }
}

hindlog_wire::tokens! {
    /// How a refusal or an absence is classified, given any commitment for the same subject.
    Retention {
        /// The responder refused, and had made no commitment.
        NoCommitment = "no_commitment",
        /// The commitment allows this refusal.
        NoBreach = "no_breach",
        /// The commitment rules out this refusal, so the signed refusal proves a breach.
        Breach = "breach",
        /// The commitment has lapsed, and the refusal says `no_such_subject` where it should say `retention_expired`.
        WrongToken = "wrong_token",
        /// The commitment has lapsed, and the refusal says so.
        Correct = "correct",
        /// No response arrived while the commitment was in force. This is still not a refusal.
        AttributableAbsence = "attributable_absence",
        /// No response arrived and no commitment was in force, so the absence shows only that the requester tried.
        AttemptOnly = "attempt_only",
    }
}

impl Retention {
    /// Classifies a refusal that was issued at time `at`. `until` is the end of the commitment, if the requester holds
    /// one.
    pub fn of_refusal(reason: Reason, at: Timestamp, until: Option<Timestamp>) -> Self {
        use Reason::{DeadlineUnmet, NoSuchSubject, PolicyDeclined, RetentionExpired};
        match (reason, until.map(|until| in_force(until, at))) {
            (_, None) => Self::NoCommitment,
            (NoSuchSubject | RetentionExpired | PolicyDeclined | DeadlineUnmet, Some(true)) => Self::Breach,
            (NoSuchSubject, Some(false)) => Self::WrongToken,
            (RetentionExpired, Some(false)) => Self::Correct,
            _ => Self::NoBreach,
        }
    }

    /// Classifies an absence whose window closed at time `at`. `until` is the end of the commitment, if the requester
    /// holds one.
    pub fn of_absence(at: Timestamp, until: Option<Timestamp>) -> Self {
        if until.is_some_and(|until| in_force(until, at)) { Self::AttributableAbsence } else { Self::AttemptOnly }
    }
}

fn in_force(until: Timestamp, time: Timestamp) -> bool {
    time <= until
}
