//! The request (§3): what it means, and the bytes that carried it.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp, object};

use crate::subject::utc_time;
use crate::{Coverage, DerivationId, Encoding, EncodingError, Reason, Subject};

hindlog_wire::tokens! {
    /// A revision of the interop profile, which fixes the bytes that the draft leaves open.
    Profile {
        /// The one that every implementation speaks, and the one meant when none is named.
        V0 = "evidence-interop/0",
        /// Adds two refusal reasons.
        V1 = "evidence-interop/1",
    }
}

/// A well-formed request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// What is asked for.
    pub subject: Subject,
    /// What the answer must verify against.
    pub coverage: Coverage,
    /// Asks for this computation's result instead of the records.
    pub derivation: Option<DerivationId>,
    /// When an answer stops being useful. It is sent in whole seconds.
    pub deadline: Option<Timestamp>,
    /// Makes this instance of asking unlike any other. Never use one twice.
    pub nonce: Option<String>,
    /// Where the responder was thought to be. A hint, never an identity.
    pub route: Option<String>,
    /// The profile of the reply.
    pub profile: Profile,
    /// Our extension: the number of records under a checkpoint that the requester already holds. The responder adds
    /// the proof that ties it to the anchor (§5), for [`Evidence::extends`](crate::Evidence::extends).
    pub since_leaves: Option<u64>,
}

/// Why bytes are not a request that can be answered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    /// They are not a map.
    #[error(transparent)]
    Encoding(#[from] EncodingError),
    /// This member is missing or has the wrong form.
    #[error("`{0}` is missing or malformed")]
    Member(&'static str),
    /// §3.2.
    #[error("`coverage` must have exactly one of `expected_pin` and `min_freshness`")]
    Coverage,
    /// It names a profile that this crate does not implement.
    #[error("the supported profiles are {} and {}", Profile::V0, Profile::V1)]
    Profile,
}

impl RequestError {
    /// The reason to refuse with.
    pub fn reason(&self) -> Reason {
        if *self == Self::Coverage { Reason::CoverageUnsatisfiable } else { Reason::RequestMalformed }
    }
}

impl Request {
    /// A request with no derivation and no deadline. `nonce` should be 16 or more fresh random bytes, in hex.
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

    /// Asks for the newest `history_card/1`.
    pub fn history_card(nonce: impl Into<String>) -> Self {
        Self::new(Subject::Checkpoints, Coverage::LATEST, nonce).derived(DerivationId::HistoryCard1)
    }

    /// The same request under a derivation.
    #[must_use]
    pub fn derived(self, derivation: DerivationId) -> Self {
        Self { derivation: Some(derivation), ..self }
    }

    /// The bytes to send. Keep them: a reply names them by digest.
    pub fn encode(&self, encoding: Encoding) -> Vec<u8> {
        encoding.encode(&self.to_object())
    }

    /// The request as a map.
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

    /// Whether it asks only for what anyone may have: checkpoints, or a history card.
    pub fn is_public(&self) -> bool {
        match self.derivation {
            None => self.subject == Subject::Checkpoints,
            Some(ref id) => matches!(id, DerivationId::HistoryCard1 | DerivationId::HistoryCard2),
        }
    }

    /// Whether the pin is the requester's own half of the exchange, and not a checkpoint (§3.2).
    pub(crate) fn pins_half(&self) -> bool {
        matches!((&self.subject, self.coverage), (Subject::Exchange(half), Coverage::Pin(pin)) if *half == pin)
    }

    /// Every member's form is judged before the coverage rule, and that before the profile.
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
    /// Reads `bytes`. Malformed ones still have a digest, which their refusal names.
    pub fn read(bytes: &[u8], encoding: Encoding) -> Self {
        Self { encoding, digest: Digest::of(bytes), members: encoding.decode(bytes) }
    }

    /// The encoding that it was read in.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// SHA-256 of the bytes, never of a re-encoding (§4.2).
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The whole map, unknown members included.
    pub fn members(&self) -> Option<&Object> {
        self.members.as_ref().ok()
    }

    /// What it asks for.
    pub fn parse(&self) -> Result<Request, RequestError> {
        Request::from_object(self.members.as_ref().map_err(Clone::clone)?)
    }

    /// The profile that it names, implemented or not.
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
