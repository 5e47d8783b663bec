//! The record header (§4), in the JSON that the existing implementations exchange.

use std::collections::BTreeMap;

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp, object};

use crate::{EpistemicType, Link, LinkType, RetentionState};

/// The members of a header that the writer of a record chooses. The store adds the position and the commit time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// The kind of record. Any token is allowed.
    pub record_type: String,
    /// How the record's content came to be known.
    pub epistemic_type: EpistemicType,
    /// When the event is said to have happened. Nothing verifies this claim.
    pub event_time_claim: Option<Timestamp>,
    /// The digests of payloads that are stored separately. Their retention state starts as `AVAILABLE`.
    pub payload_commitments: Vec<Digest>,
    /// Links to earlier records, in order.
    pub links: Vec<Link>,
    /// An opaque correlation key. It must not be guessable (§12).
    pub subject_ref: Option<String>,
    /// Further correlation keys, by name.
    pub correlation: BTreeMap<String, String>,
    /// The record's body, or null if the record has none.
    pub statement: Value,
}

impl Description {
    /// Creates a description with no optional members.
    pub fn new(record_type: impl Into<String>, epistemic_type: EpistemicType) -> Self {
        Self {
            record_type: record_type.into(),
            epistemic_type,
            event_time_claim: None,
            payload_commitments: Vec::new(),
            links: Vec::new(),
            subject_ref: None,
            correlation: BTreeMap::new(),
            statement: Value::Null,
        }
    }

    /// Returns this description with `links` appended.
    #[must_use]
    pub fn with_links(mut self, links: impl IntoIterator<Item = Link>) -> Self {
        self.links.extend(links);
        self
    }

    /// Returns this description with `statement` as the record's body.
    #[must_use]
    pub fn with_statement(self, statement: impl Into<Value>) -> Self {
        Self { statement: statement.into(), ..self }
    }
}

/// The rule that a header breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HeaderError {
    /// A required member is absent or empty.
    #[error("the header lacks `{0}`")]
    MissingMember(&'static str),
    /// `v` is not 1.
    #[error("the header's `v` is not 1")]
    Version,
    /// `seq` is not an integer of at least 1.
    #[error("the header's `seq` is not an integer from 1")]
    Seq,
    /// `epistemic_type` is not registered.
    #[error("the header's `epistemic_type` is not a registered one")]
    EpistemicType,
    /// `links` is not a list.
    #[error("the header's `links` is not an array")]
    Links,
    /// A link's type is not registered.
    #[error("a link's `type` is not a registered one")]
    LinkType,
    /// A link's target is not a record id.
    #[error("a link's `target` is not a digest")]
    LinkTarget,
    /// A payload commitment is not a digest.
    #[error("`payload_commitments` is not a list of digests")]
    PayloadCommitment,
    /// `retention_state` is not registered.
    #[error("the header's `retention_state` is not a registered one")]
    RetentionState,
    /// The header has payload commitments but no `retention_state`.
    #[error("the header commits to payloads but has no `retention_state`")]
    RetentionRequired,
    /// The record has an `adjudicates` link, but its epistemic type is not `adjudication`.
    #[error("only an `adjudication` may carry an `adjudicates` link")]
    AdjudicatesNeedsAdjudication,
    /// The named member is not in the form that writers must use. Only sealing checks this; parsing does not.
    #[error("the header's `{0}` is not in the form that is sealed")]
    Form(&'static str),
}

impl HeaderError {
    /// Returns a stable, machine-readable code for the rule.
    #[cfg(feature = "conformance")]
    pub fn code(self) -> &'static str {
        match self {
            Self::MissingMember(_) => "missing_member",
            Self::Version => "version",
            Self::Seq => "seq",
            Self::EpistemicType => "epistemic_type",
            Self::Links => "links",
            Self::LinkType => "link_type",
            Self::LinkTarget => "link_target",
            Self::PayloadCommitment => "payload_commitment",
            Self::RetentionState => "retention_state",
            Self::RetentionRequired => "retention_required",
            Self::AdjudicatesNeedsAdjudication => "adjudicates_needs_adjudication",
            Self::Form(_) => "form",
        }
    }
}

/// A valid header. It keeps every member as received, unknown ones too, because all of them are hashed.
///
/// ```
/// use hindlog_evidence_layer::wire::Digest;
/// use hindlog_evidence_layer::{Description, EpistemicType, Header, Link};
///
/// let cited = Link::cites(Digest::of("an earlier record"));
/// let about = Description::new("note", EpistemicType::HumanReport).with_links([cited]);
/// let header = Header::new("book-1", 2, "2027-01-04T12:00:00Z".parse()?, about)?;
///
/// let received = Header::parse(header.into())?;
/// assert_eq!(received.links(), [cited]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    members: Object,
    book_id: String,
    record_type: String,
    committed_at: String,
    seq: u64,
    epistemic_type: EpistemicType,
    links: Vec<Link>,
    payload_commitments: Vec<Digest>,
    retention_state: Option<RetentionState>,
}

impl Header {
    /// Creates the header of the record at position `seq` (from 1) in the store `book_id`.
    ///
    /// `committed_at` is truncated to microseconds, and the event time keeps its nanoseconds. §12.1 advises the caller
    /// to round both down to a minute.
    pub fn new(book_id: &str, seq: u64, committed_at: Timestamp, about: Description) -> Result<Self, HeaderError> {
        let mut members = object! {
            "book_id" => book_id,
            "committed_at" => committed_at.floor_microsecond(),
            "epistemic_type" => about.epistemic_type,
            "links" => about.links,
            "record_type" => about.record_type,
            "seq" => seq,
            "v" => 1,
        };
        members.insert_some("event_time_claim", about.event_time_claim);
        if !about.payload_commitments.is_empty() {
            members.insert("payload_commitments", about.payload_commitments);
            members.insert("retention_state", RetentionState::Available);
        }
        members.insert_some("subject_ref", about.subject_ref.filter(|key| !key.is_empty()));
        let correlation: Object = about.correlation.into_iter().filter(|(_, key)| !key.is_empty()).collect();
        if !correlation.is_empty() {
            members.insert("correlation", correlation);
        }
        if !about.statement.is_null() {
            members.insert("statement", about.statement);
        }
        Self::parse(members.into())
    }

    /// Validates a received header, and returns the first rule that it breaks as the error.
    pub fn parse(header: Value) -> Result<Self, HeaderError> {
        let members = header.into_object().ok_or(HeaderError::MissingMember("v"))?;
        if let Some(name) = ["v", "seq", "epistemic_type", "links"].into_iter().find(|name| !members.contains(name)) {
            return Err(HeaderError::MissingMember(name));
        }
        let required_text = |name: &'static str| match members[name].as_str() {
            None | Some("") => Err(HeaderError::MissingMember(name)),
            Some(text) => Ok(text.to_owned()),
        };
        let book_id = required_text("book_id")?;
        let record_type = required_text("record_type")?;
        let committed_at = required_text("committed_at")?;
        if members["v"] != Value::Int(1) {
            return Err(HeaderError::Version);
        }
        let seq = members["seq"].as_u64().filter(|seq| *seq > 0).ok_or(HeaderError::Seq)?;
        let epistemic_type = members["epistemic_type"].parsed().ok_or(HeaderError::EpistemicType)?;
        let links = members["links"].as_array().ok_or(HeaderError::Links)?;
        let links: Vec<Link> = links.iter().map(link).collect::<Result<_, _>>()?;
        let payload_commitments: Vec<Digest> = match members.get("payload_commitments") {
            Some(list) => {
                let digests = list.as_array().and_then(|list| list.iter().map(Value::as_digest).collect());
                digests.ok_or(HeaderError::PayloadCommitment)?
            }
            None => Vec::new(),
        };
        let retention_state = match members.get("retention_state") {
            Some(state) => Some(state.parsed().ok_or(HeaderError::RetentionState)?),
            None => None,
        };
        if retention_state.is_none() && !payload_commitments.is_empty() {
            return Err(HeaderError::RetentionRequired);
        }
        if epistemic_type != EpistemicType::Adjudication && links.iter().any(|l| l.kind == LinkType::Adjudicates) {
            return Err(HeaderError::AdjudicatesNeedsAdjudication);
        }
        Ok(Self {
            members,
            book_id,
            record_type,
            committed_at,
            seq,
            epistemic_type,
            links,
            payload_commitments,
            retention_state,
        })
    }

    /// Returns the name of the store that committed the record.
    pub fn book_id(&self) -> &str {
        &self.book_id
    }

    /// Returns the record's position, from 1.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// Returns the kind of record.
    pub fn record_type(&self) -> &str {
        &self.record_type
    }

    /// Returns how the record's content came to be known.
    pub fn epistemic_type(&self) -> EpistemicType {
        self.epistemic_type
    }

    /// Returns the commit time by the store's clock, exactly as written.
    pub fn committed_at(&self) -> &str {
        &self.committed_at
    }

    /// Returns the claimed time of the event, exactly as written.
    pub fn event_time_claim(&self) -> Option<&str> {
        self.members["event_time_claim"].as_str()
    }

    /// Returns the links, in order.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// Returns the digests of the record's payloads.
    pub fn payload_commitments(&self) -> &[Digest] {
        &self.payload_commitments
    }

    /// Returns the payloads' state at commit.
    pub fn retention_state(&self) -> Option<RetentionState> {
        self.retention_state
    }

    /// Returns the key by which a `correlation` request finds the record: `correlation.exchange_id` if present,
    /// otherwise `subject_ref`.
    pub fn correlation_key(&self) -> Option<&str> {
        let keys = [&self.members["correlation"]["exchange_id"], &self.members["subject_ref"]];
        keys.into_iter().filter_map(Value::as_str).find(|key| !key.is_empty())
    }

    /// Returns the record's body, or null if the record has none.
    pub fn statement(&self) -> &Value {
        &self.members["statement"]
    }

    /// Returns every member of the header, including unknown ones.
    pub fn members(&self) -> &Object {
        &self.members
    }

    /// Checks that each member is in the one form that may be sealed, and returns the commit time.
    pub(crate) fn check_form(&self) -> Result<Timestamp, HeaderError> {
        let as_written = |text: &str| Timestamp::parse_utc(text).ok().filter(|time| time.to_string() == text);
        let is_key = |key: &Value| key.as_str().is_some_and(|key| !key.is_empty());
        let check = |name: &'static str, holds: &dyn Fn(&Value) -> bool| {
            if self.members.get(name).is_none_or(holds) { Ok(()) } else { Err(HeaderError::Form(name)) }
        };
        check("event_time_claim", &|claim| claim.as_str().and_then(as_written).is_some())?;
        check("correlation", &|keys| keys.as_object().is_some_and(|keys| keys.iter().all(|(_, key)| is_key(key))))?;
        for name in ["subject_ref", "principal_ref", "counterparty_ref"] {
            check(name, &is_key)?;
        }
        let committed_at = as_written(self.committed_at()).filter(|time| *time == time.floor_microsecond());
        committed_at.ok_or(HeaderError::Form("committed_at"))
    }
}

impl From<Header> for Value {
    fn from(header: Header) -> Self {
        header.members.into()
    }
}

fn link(link: &Value) -> Result<Link, HeaderError> {
    let kind = link["type"].parsed().ok_or(HeaderError::LinkType)?;
    Ok(Link::new(kind, link["target"].as_digest().ok_or(HeaderError::LinkTarget)?))
}
