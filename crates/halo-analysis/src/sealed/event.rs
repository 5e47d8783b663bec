//! The layout of an event as a record.

use std::str::FromStr;

use hindlog_capsule::Opening;
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, object};

use crate::{About, Event, EventId, Form, Governance, Kind, MadeBy, Trigger};

/// The `record_type` of an event.
pub const EVENT: &str = "halo_event";
/// The `record_type` of a record that withdraws an event.
pub const RETRACTION: &str = "halo_retraction";
/// The statement member that holds the salted commitment to the event's summary.
pub const SUMMARY: &str = "summary";
/// The statement member that holds the salted commitment to a revision's target.
pub const TARGET: &str = "target";

/// The values that open the commitment to an agent's name.
///
/// A log derives the nonce from the name and its own secret. Equal names then have equal commitments, and opening one
/// agent's commitment reveals nothing about another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentOpening<'a> {
    /// The salt of the commitment.
    pub nonce: Digest,
    /// The agent's name, already passed through [`trim`](crate::trim).
    pub name: &'a str,
}

impl AgentOpening<'_> {
    /// Returns the commitment, which each of the agent's events holds as [`Statement::agent`].
    pub fn commitment(&self) -> Digest {
        self.to_opening().commitment()
    }

    pub(super) fn to_opening(self) -> Opening {
        Opening::of_text(*self.nonce.as_bytes(), self.name)
    }
}

/// Returns the commitment that a received opening opens. The opening's form is not checked.
pub(super) fn commitment(opening: &Object) -> Digest {
    Digest::of(opening.to_string())
}

/// A link to an earlier event: an item of `uses`, or an `about`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cited {
    /// The id of the earlier event.
    pub id: EventId,
    /// The id of that event's record. It is absent only where an imported event names an event that its trace lacks.
    pub record: Option<Digest>,
}

impl Cited {
    fn to_value(self) -> Value {
        let mut link = object! { "id" => self.id.to_string() };
        link.insert_some("record", self.record);
        link.into()
    }

    fn from_value(link: &Value) -> Option<Self> {
        Some(Self { id: link["id"].parsed()?, record: optional(link, "record")? })
    }
}

/// The members of an event record's `statement` that the analysis reads.
///
/// A record's statement also has [`SUMMARY`] and perhaps [`TARGET`]. The writer adds those, because their salts are
/// random.
///
/// ```
/// use hindlog_halo_analysis::sealed::{AgentOpening, EVENT, Statement};
/// use hindlog_halo_analysis::{Event, Kind};
/// use hindlog_wire::{Digest, object};
///
/// let agent = AgentOpening { nonce: Digest::of("a secret"), name: "assistant" }.commitment();
/// let event = Event::new("e1".parse()?, Kind::Observe);
/// let statement = Statement::new(&event, agent, None, |_| None);
///
/// let header = object! { "record_type" => EVENT, "statement" => statement.to_object() };
/// assert_eq!(Statement::of(&header.into()), Some(statement));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// The event's id, which is unique in the log.
    pub id: EventId,
    /// Which step of the loop the event records.
    pub kind: Kind,
    /// The commitment to the agent's name. See [`AgentOpening`].
    pub agent: Digest,
    /// The commitment to the session label, or `None` if the label is empty.
    pub session: Option<Digest>,
    /// The earlier events that this event drew on, in the caller's order.
    pub uses: Vec<Cited>,
    /// The act that an outcome resulted from. `Some(None)` is the empty `about` that HALO's own ledgers may hold.
    pub about: Option<Option<Cited>>,
    /// Why an act happened.
    pub trigger: Option<Trigger>,
    /// What sort of act the event records.
    pub form: Option<Form>,
    /// Who made a revision.
    pub made_by: Option<MadeBy>,
    /// What oversight a revision had.
    pub governance: Option<Governance>,
    /// Whether the event was imported, and so sealed after the fact.
    pub imported: bool,
    /// Whether the event was derived from telemetry, and not logged by the agent.
    pub telemetry: bool,
}

impl Statement {
    /// Builds the statement of `event`, with `imported` and `telemetry` unset. `agent` and `session` are the commitments, and
    /// `record_of` returns the record id of each event that `event` links to.
    pub fn new(
        event: &Event,
        agent: Digest,
        session: Option<Digest>,
        record_of: impl Fn(EventId) -> Option<Digest>,
    ) -> Self {
        let cited = |id| Cited { id, record: record_of(id) };
        Self {
            id: event.id,
            kind: event.kind,
            agent,
            session,
            uses: event.uses.iter().copied().map(cited).collect(),
            about: event.about.map(|about| about.0.map(cited)),
            trigger: event.trigger,
            form: event.form,
            made_by: event.made_by,
            governance: event.governance,
            imported: false,
            telemetry: false,
        }
    }

    /// Reads the statement from a record's header. Returns `None` unless the header is a well-formed event's.
    pub fn of(header: &Value) -> Option<Self> {
        if header["record_type"] != EVENT {
            return None;
        }
        let body = header.get("statement")?;
        let about = match body.get("about") {
            Some(Value::Null) => Some(None),
            Some(about) => Some(Some(Cited::from_value(about)?)),
            None => None,
        };
        Some(Self {
            id: body["id"].parsed()?,
            kind: body["kind"].parsed()?,
            agent: body["agent"].as_digest()?,
            session: optional(body, "session")?,
            uses: body["uses"].as_array()?.iter().map(Cited::from_value).collect::<Option<_>>()?,
            about,
            trigger: optional(body, "trigger")?,
            form: optional(body, "form")?,
            made_by: optional(body, "made_by")?,
            governance: optional(body, "governance")?,
            imported: body["imported"].as_bool() == Some(true),
            telemetry: body["telemetry"].as_bool() == Some(true),
        })
    }

    /// Returns the members as a record's header holds them under `statement`.
    pub fn to_object(&self) -> Object {
        let mut body = object! {
            "id" => self.id.to_string(),
            "kind" => self.kind.as_str(),
            "agent" => self.agent,
            "uses" => self.uses.iter().map(|used| used.to_value()).collect::<Value>(),
        };
        body.insert_some("session", self.session);
        body.insert_some("about", self.about.map(|about| about.map(Cited::to_value)));
        body.insert_some("trigger", self.trigger.map(Trigger::as_str));
        body.insert_some("form", self.form.map(Form::as_str));
        body.insert_some("made_by", self.made_by.map(MadeBy::as_str));
        body.insert_some("governance", self.governance.map(Governance::as_str));
        if self.imported {
            body.insert("imported", true);
        }
        if self.telemetry {
            body.insert("telemetry", true);
        }
        body
    }

    /// Returns the event as far as the statement shows it. The session commitment serves as the session label, and the
    /// event has no time, agent name, summary or target.
    pub fn to_event(&self) -> Event {
        Event {
            session: self.session.map_or_else(String::new, |session| session.to_string()),
            uses: self.uses.iter().map(|used| used.id).collect(),
            about: self.about.map(|about| About(about.map(|act| act.id))),
            trigger: self.trigger,
            form: self.form,
            made_by: self.made_by,
            governance: self.governance,
            ..Event::new(self.id, self.kind)
        }
    }
}

/// Reads an optional member. Returns `Some(None)` if the member is absent, and `None` if it is malformed.
fn optional<T: FromStr>(members: &Value, name: &str) -> Option<Option<T>> {
    match members.get(name) {
        Some(value) => value.parsed().map(Some),
        None => Some(None),
    }
}
