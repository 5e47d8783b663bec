//! The request (§3), both as a parsed value and as the bytes that carried it.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp, object};

use crate::member::utc_time;
use crate::{Coverage, DerivationId, Encoding, EncodingError, Reason, Subject};

hindlog_wire::tokens! {
    /// A revision of the interop profile, which fixes the bytes that the draft leaves open.
    Profile {
        /// The revision that every implementation supports. It is the default for a request that names no profile.
        V0 = "evidence-interop/0",
        /// The revision that adds the refusal reasons `capacity_exceeded` and `request_unauthenticated`.
        V1 = "evidence-interop/1",
    }
}

/// A well-formed request.
///
/// ```
/// use hindlog_evidence_request::{Coverage, Encoding, Request, RequestMessage, Subject};
///
/// let request = Request::new(Subject::Range(0, 9), Coverage::LATEST, "use fresh random bytes");
/// let bytes = request.encode(Encoding::Cbor);
/// assert_eq!(RequestMessage::read(&bytes, Encoding::Cbor).parse(), Ok(request));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The evidence that is asked for.
    pub subject: Subject,
    /// The constraint on the checkpoint that the answer must verify against.
    pub coverage: Coverage,
    /// A computation whose result is wanted instead of the records themselves.
    pub derivation: Option<DerivationId>,
    /// The time after which an answer is no longer useful. It is sent in whole seconds.
    pub deadline: Option<Timestamp>,
    /// A value that makes this request unique. Never reuse a nonce.
    pub nonce: Option<String>,
    /// The address at which the requester expected the responder. This is only a hint, and never identifies the
    /// responder.
    pub route: Option<String>,
    /// The profile that the reply must follow.
    pub profile: Profile,
    /// The number of records under a checkpoint that the requester already holds. This member is an extension to the
    /// draft. The responder adds a consistency proof from that checkpoint to the anchor (§5), which
    /// [`Evidence::extends`](crate::Evidence::extends) uses.
    pub since_leaves: Option<u64>,
}

/// Why bytes are not a request that can be answered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    /// The bytes do not decode to a map.
    #[error(transparent)]
    Encoding(#[from] EncodingError),
    /// The named member is missing or malformed.
    #[error("`{0}` is missing or malformed")]
    Member(&'static str),
    /// `coverage` does not have exactly one of `expected_pin` and `min_freshness` (§3.2).
    #[error("`coverage` must have exactly one of `expected_pin` and `min_freshness`")]
    Coverage,
    /// The request names a profile that this crate does not implement.
    #[error("the supported profiles are {} and {}", Profile::V0, Profile::V1)]
    Profile,
}

impl RequestError {
    /// Returns the reason with which to refuse the request.
    pub fn reason(&self) -> Reason {
        if *self == Self::Coverage { Reason::CoverageUnsatisfiable } else { Reason::RequestMalformed }
    }
}

impl Request {
    /// Creates a request with no derivation and no deadline. `nonce` should be 16 or more fresh random bytes, in hex.
    pub fn new(subject: Subject, coverage: Coverage, nonce: impl Into<String>) -> Self {
        Self {
            subject,
            coverage,
            derivation: None,
            deadline: None,
            nonce: Some(nonce.into()),
            route: None,
            profile: Profile::V0,
            since_leaves: None,
        }
    }

    /// Creates a request for the newest `history_card/1`.
    pub fn history_card(nonce: impl Into<String>) -> Self {
        Self::new(Subject::Checkpoints, Coverage::LATEST, nonce).derived(DerivationId::HistoryCard1)
    }

    /// Returns this request with its derivation set.
    #[must_use]
    pub fn derived(self, derivation: DerivationId) -> Self {
        Self { derivation: Some(derivation), ..self }
    }

    /// Returns the bytes to send. Keep them, because the reply names the request by their digest.
    pub fn encode(&self, encoding: Encoding) -> Vec<u8> {
        encoding.encode(&self.to_object())
    }

    /// Returns the request as a map.
    pub fn to_object(&self) -> Object {
        let mut members =
            object! { "subject" => &self.subject, "coverage" => self.coverage.to_object(), "profile" => self.profile };
        members.insert_some("derivation", self.derivation.as_ref());
        members.insert_some("deadline", self.deadline.map(Timestamp::floor_second));
        members.insert_some("nonce", self.nonce.as_ref());
        members.insert_some("route", self.route.as_ref());
        members.insert_some("since_leaves", self.since_leaves);
        members
    }

    /// Returns whether the request asks only for what needs no grant: the checkpoints or a history card.
    pub fn is_public(&self) -> bool {
        match self.derivation {
            None => self.subject == Subject::Checkpoints,
            Some(ref id) => matches!(id, DerivationId::HistoryCard1 | DerivationId::HistoryCard2),
        }
    }

    /// Returns whether the pin is the requester's own half of the exchange, and not a checkpoint (§3.2).
    pub(crate) fn pins_half(&self) -> bool {
        matches!((&self.subject, self.coverage), (Subject::Exchange(half), Coverage::Pin(pin)) if *half == pin)
    }

    /// Parses a request. The order of the checks decides the refusal's reason: first the form of every member, then the
    /// coverage rule, then the profile.
    fn from_object(members: &Object) -> Result<Self, RequestError> {
        let subject = Subject::from_value(&members["subject"]).ok_or(RequestError::Member("subject"))?;
        let coverage = optional(members, "coverage", Value::as_object)?;
        let constraint = |name, read| match coverage {
            Some(coverage) => optional(coverage, name, read),
            None => Ok(None),
        };
        let pin: fn(&Value) -> Option<Coverage> = |pin| pin.as_digest().map(Coverage::Pin);
        let constraints = (constraint("expected_pin", pin)?, constraint("min_freshness", Coverage::floor)?);
        let derivation = optional(members, "derivation", Value::parsed)?;
        let deadline = optional(members, "deadline", utc_time)?;
        let nonce = optional(members, "nonce", Value::parsed)?;
        let route = optional(members, "route", Value::parsed)?;
        optional(members, "profile", Value::as_str)?;
        let ((Some(coverage), None) | (None, Some(coverage))) = constraints else { return Err(RequestError::Coverage) };
        let profile = named_profile(members).and_then(|name| name.parse().ok()).ok_or(RequestError::Profile)?;
        // §3: a member that the draft does not define is never a reason to refuse.
        let since_leaves = members["since_leaves"].as_u64();
        Ok(Self { subject, coverage, derivation, deadline, nonce, route, profile, since_leaves })
    }
}

/// The bytes of a request as they were sent or received, well formed or not.
#[derive(Clone, Debug)]
pub struct RequestMessage {
    encoding: Encoding,
    digest: Digest,
    members: Result<Object, EncodingError>,
}

impl RequestMessage {
    /// Decodes `bytes`, and never fails. Malformed bytes still have a digest, which their refusal names.
    pub fn read(bytes: &[u8], encoding: Encoding) -> Self {
        Self { encoding, digest: Digest::of(bytes), members: encoding.decode(bytes) }
    }

    /// Returns the encoding in which the request was read.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Returns the SHA-256 of the original bytes, never of a re-encoding (§4.2).
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Returns all members, including unknown ones, or `None` if the bytes do not decode to a map.
    pub fn members(&self) -> Option<&Object> {
        self.members.as_ref().ok()
    }

    /// Validates the members and returns the request.
    pub fn parse(&self) -> Result<Request, RequestError> {
        Request::from_object(self.members.as_ref().map_err(Clone::clone)?)
    }

    /// Returns the name of the requested profile, whether or not this crate implements it.
    pub(crate) fn profile_name(&self) -> Option<&str> {
        self.members().and_then(named_profile)
    }
}

fn named_profile(members: &Object) -> Option<&str> {
    match members.get("profile").map_or(Some(""), Value::as_str)? {
        "" => Some(Profile::V0.as_str()),
        name => Some(name),
    }
}

fn optional<'a, T>(
    members: &'a Object,
    name: &'static str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<Option<T>, RequestError> {
    members.get(name).map(|value| read(value).ok_or(RequestError::Member(name))).transpose()
}
