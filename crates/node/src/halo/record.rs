//! How an event is laid out as a record. `docs/formats/halo.md` states the same.

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType, Link};
use hindlog_halo_analysis::{About, Event, EventId, Form, Governance, Kind, MadeBy, Trigger, format_ts};
use hindlog_store::Record;
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp, object};

use crate::node::private::Private;
use crate::node::sealing::Sealer;
use crate::{Error, Node, Result};

pub(crate) const EVENT: &str = "halo_event";
pub(super) const RETRACTION: &str = "halo_retraction";

/// Private values that open a commitment, and that may be erased.
pub(super) const SUMMARY: &str = "summary";
pub(super) const TARGET: &str = "target";
/// Private values that are plain text, and stay.
pub(super) const AGENT: &str = "agent";
const SESSION: &str = "session";
const CLIENT: &str = "client";
const TS: &str = "ts";
/// The keyed commitment to a retry key.
pub(super) const ONCE: &str = "halo_once";
/// Stands for text that was erased.
pub(super) const ERASED: &str = "(erased)";

/// An item of `uses`, or an `about`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cited {
    pub id: EventId,
    /// Absent only where an imported event names one that its trace lacks.
    pub record: Option<Digest>,
}

/// All that an event's record says in clear: its header's `statement`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Statement {
    pub id: EventId,
    pub kind: Kind,
    pub agent: Digest,
    pub session: Option<Digest>,
    pub uses: Vec<Cited>,
    /// `Some(None)` is the empty `about` that HALO's own ledgers may hold.
    pub about: Option<Option<Cited>>,
    pub trigger: Option<Trigger>,
    pub form: Option<Form>,
    pub made_by: Option<MadeBy>,
    pub governance: Option<Governance>,
    pub imported: bool,
}

/// Who says when an event happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Timing {
    /// The store's clock.
    Store,
    /// The caller, in `ts`.
    Claimed,
    /// The ledger or trace that it was imported from.
    Imported,
}

/// An event that has passed its checks, with what its record holds besides.
pub(super) struct Checked<'a> {
    pub event: &'a Event,
    pub timing: Timing,
    /// The record of each event that it names.
    pub record_of: &'a dyn Fn(EventId) -> Option<Digest>,
    /// Other records that it cites.
    pub cites: &'a [Digest],
    /// Commitments to payloads, by member, whose nonces are in `private`.
    pub digests: &'a [(&'static str, Digest)],
    pub private: Private,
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

/// `None` if the member is there and cannot be read.
fn optional<T: std::str::FromStr>(members: &Value, name: &str) -> Option<Option<T>> {
    members.get(name).map_or(Some(None), |value| value.parsed().map(Some))
}

impl Statement {
    /// `None` unless `header` is an event's.
    pub fn of(header: &Value) -> Option<Self> {
        let body = header.get("statement").filter(|_| header["record_type"] == EVENT)?;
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
        })
    }

    fn to_object(&self) -> Object {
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
        body.insert_some("imported", self.imported.then_some(true));
        body
    }

    /// The event as far as the statement gives it. Its session is the commitment, and it has no text.
    pub fn to_event(&self) -> Event {
        Event {
            session: self.session.map(|session| session.to_string()).unwrap_or_default(),
            uses: self.uses.iter().map(|used| used.id).collect(),
            about: self.about.map(|about| About(about.map(|act| act.id))),
            trigger: self.trigger,
            form: self.form,
            made_by: self.made_by,
            governance: self.governance,
            ..Event::new(self.id, self.kind)
        }
    }

    /// The whole event, as it was logged.
    pub(super) fn open(&self, record: &Record, private: &Private) -> Event {
        let plain = |name| private.0[name].parsed().unwrap_or_default();
        let kept = |name| {
            let is_committed = record.own_header()["statement"].get(name).is_some();
            is_committed.then(|| private.kept(name).parsed().unwrap_or_else(|| ERASED.into()))
        };
        Event {
            ts: private.0[TS].parsed().unwrap_or_else(|| format_ts(record.time.unix())),
            agent: plain(AGENT),
            session: plain(SESSION),
            summary: kept(SUMMARY).unwrap_or_default(),
            target: kept(TARGET),
            client: plain(CLIENT),
            ..self.to_event()
        }
    }
}

/// When the event of `record` happened, in Unix seconds. An imported trace may not say.
pub(super) fn time_of(record: &Record, private: &Private) -> Option<i64> {
    private.0[TS].as_str().map_or(Some(record.time.unix()), hindlog_halo_analysis::parse_ts)
}

/// The commitment that `opening` opens.
pub(crate) fn commitment(opening: &Object) -> Digest {
    Digest::of(opening.to_string())
}

impl Node {
    /// What opens an agent's commitment. The nonce is keyed, so equal names give equal commitments, and opening one
    /// agent's says nothing about another's.
    pub(super) fn agent_opening(&self, agent: &str) -> Object {
        object! { "nonce" => self.keyed("halo agent", agent), "value" => agent }
    }

    pub(super) fn agent_commitment(&self, agent: &str) -> Digest {
        commitment(&self.agent_opening(agent))
    }

    /// A commitment to text that belongs to one agent, such as a session label.
    pub(super) fn keyed_for(&self, purpose: &str, agent: Digest, text: &str) -> Digest {
        self.keyed(purpose, &format!("{agent}{text}"))
    }

    pub(super) fn session_commitment(&self, agent: Digest, session: &str) -> Option<Digest> {
        (!session.is_empty()).then(|| self.keyed_for("halo session", agent, session))
    }

    pub(super) fn seal_event(&self, log: &mut Sealer<'_, '_>, agent: Digest, checked: Checked<'_>) -> Result<Record> {
        let Checked { event, timing, record_of, cites, digests, mut private } = checked;
        let cited = |id| Cited { id, record: record_of(id) };
        let statement = Statement {
            id: event.id,
            kind: event.kind,
            agent,
            session: self.session_commitment(agent, &event.session),
            uses: event.uses.iter().copied().map(cited).collect(),
            about: event.about.map(|about| about.0.map(cited)),
            trigger: event.trigger,
            form: event.form,
            made_by: event.made_by,
            governance: event.governance,
            imported: timing == Timing::Imported,
        };
        let mut body = statement.to_object();
        for (name, text) in [(SUMMARY, Some(&event.summary)), (TARGET, event.target.as_ref())] {
            body.insert_some(name, text.map(|text| private.commit(name, text.into(), true)).transpose()?);
        }
        for (name, text) in [(AGENT, &event.agent), (SESSION, &event.session), (CLIENT, &event.client)] {
            private.0.insert_some(name, Some(text).filter(|text| !text.is_empty()));
        }
        let mut about = Description::new(EVENT, EpistemicType::ProducerClaim)
            .with_statement(body)
            .with_links(cites.iter().copied().map(Link::cites));
        if timing != Timing::Store {
            private.0.insert(TS, &event.ts);
            let claim = event.outline().map_err(Error::invalid)?.time.map(Timestamp::from_unix).transpose();
            about.event_time_claim = claim.map_err(Error::invalid)?.map(Timestamp::floor_minute);
        }
        let capsule = log.capsule(EVENT, ActionType::Fyi)?;
        let capsule = digests.iter().fold(capsule, |capsule, (member, digest)| capsule.attest(member, *digest));
        log.seal(capsule, about, &private)
    }
}
