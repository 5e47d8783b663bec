//! Retention commitments (§9): a signed promise that a subject stays answerable.
//!
//! No profile fixes the signature. Ours is that of an absence record: `key_id`, and `sig` over all other members.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, PublicKey, SigningKey, Timestamp, object};

use crate::subject::utc_time;
use crate::{Reason, Subject, signed};

/// What a commitment promises. It makes a later failure attributable, and guarantees nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Promise {
    /// The log that holds the subject.
    pub evidence_stream: String,
    /// A record, an exchange or a range.
    pub subject: Subject,
    /// The last instant at which it is in force.
    pub until: Timestamp,
    /// Where the responder expects to be reached.
    pub route: Option<String>,
    /// Who is answerable, if not the signer.
    pub principal: Option<String>,
}

/// Why a value is not a retention commitment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommitmentError {
    /// This member is missing or malformed.
    #[error("the retention commitment's `{0}` is missing or malformed")]
    Member(&'static str),
    /// §9: the subject must be named by digest or position.
    #[error("a retention commitment names a record, an exchange or a range")]
    Subject,
    /// It is unsigned, or the signature does not verify.
    #[error("the retention commitment's signature does not verify")]
    Signature,
    /// It came with an answer, but is another key's or about another subject.
    #[error("the retention commitment is not this responder's for this subject")]
    Unrelated,
}

impl Promise {
    /// Checks a commitment's form, and not its signature.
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

    /// Issues the commitment. `until` is cut to a whole second.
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
    /// Checks form and signature. Whether [`Commitment::signer`] is the responder is for the caller to see.
    pub fn verify(value: &Value) -> Result<Self, CommitmentError> {
        let promise = Promise::from_value(value)?;
        let members = value.as_object().ok_or(CommitmentError::Signature)?.clone();
        Ok(Self { promise, signer: signed::whole_signer(&members).ok_or(CommitmentError::Signature)?, members })
    }

    /// What is promised.
    pub fn promise(&self) -> &Promise {
        &self.promise
    }

    /// Who promised.
    pub fn signer(&self) -> PublicKey {
        self.signer
    }

    /// The signed map, to store, publish or carry.
    pub fn members(&self) -> &Object {
        &self.members
    }

    /// What an absence record cites it by.
    pub fn digest(&self) -> Digest {
        Digest::of(self.members.to_string())
    }

    /// Whether it still binds at `time`.
    pub fn in_force(&self, time: Timestamp) -> bool {
        in_force(self.promise.until, time)
    }
}

hindlog_wire::tokens! {
    /// What a refusal or an absence means beside a commitment for the same subject.
    Retention {
        /// A refusal, and nothing was promised.
        NoCommitment = "no_commitment",
        /// The promise did not rule this refusal out.
        NoBreach = "no_breach",
        /// It did, and the signed refusal documents the breach.
        Breach = "breach",
        /// The promise has lapsed, and the refusal denies the subject instead of saying so.
        WrongToken = "wrong_token",
        /// The promise has lapsed, and the refusal says so.
        Correct = "correct",
        /// An absence while the promise was in force. It is still not a refusal.
        AttributableAbsence = "attributable_absence",
        /// An absence that shows only that the requester tried.
        AttemptOnly = "attempt_only",
    }
}

impl Retention {
    /// Classifies a refusal issued `at`. `until` is that of the commitment held, if there is one.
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

    /// Classifies an absence whose window closed `at`.
    pub fn of_absence(at: Timestamp, until: Option<Timestamp>) -> Self {
        if until.is_some_and(|until| in_force(until, at)) { Self::AttributableAbsence } else { Self::AttemptOnly }
    }
}

fn in_force(until: Timestamp, time: Timestamp) -> bool {
    time <= until
}
