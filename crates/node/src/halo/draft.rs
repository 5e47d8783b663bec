//! An event as a caller offers it.

use hindlog_capsule::disclosure::Field;
use hindlog_halo_analysis::{Form, Governance, Kind, MadeBy, Submission, Trigger, agent_name, parse_ts, trim};
use hindlog_store::Reader;
use hindlog_wire::json::{self, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::keys::EventKey;
use crate::error::at_most;
use crate::input::{self, Typed};
use crate::spellings::Namespace;
use crate::{Error, IdPrefix, Invalid, OpaqueKey, Result};

const MAX_TEXT_BYTES: usize = 64 << 10;
const MAX_LABEL_BYTES: usize = 512;
pub(super) const MAX_LINKS: usize = 1000;

/// An event as a caller writes it in JSON. The descriptions are addressed to the agent that logs the event.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct EventInput {
    /// Which step
    #[schemars(with = "String", extend("enum" = Kind::WORDS))]
    kind: Kind,
    /// One short sentence, with no secrets
    summary: String,
    /// The ids of the earlier events that this step drew on, or the keys of memories
    #[serde(default)]
    uses: Vec<String>,
    /// The key of the memory that you store or look up; a later event can link to it by this key
    #[schemars(with = "Option<String>")]
    key: Option<OpaqueKey>,
    /// One label for this conversation or wake-up
    #[serde(default)]
    session: String,
    /// Whose events; leave it out for your own
    #[serde(default)]
    agent: String,
    /// Of an act: request if the user asked for it or scheduled it, self if you chose
    #[schemars(with = "Option<String>", extend("enum" = Trigger::WORDS))]
    trigger: Option<Trigger>,
    /// Of an act: what it was
    #[schemars(with = "Option<String>", extend("enum" = Form::WORDS, "default" = Form::Communication.as_str()))]
    form: Option<Form>,
    /// Of an outcome: the id of the act that it came of
    about: Option<String>,
    /// Of a revision: what was changed
    target: Option<String>,
    /// Of a revision: who made it
    #[schemars(with = "Option<String>", extend("enum" = MadeBy::WORDS))]
    made_by: Option<MadeBy>,
    /// Of a revision: approved by the user, bounded by the user's limits, or none
    #[schemars(with = "Option<String>", extend("enum" = Governance::WORDS))]
    governance: Option<Governance>,
    /// A name, such as a, for later events here to link to
    id: Option<String>,
    /// When it happened, as a time with a zone
    ts: Option<String>,
    /// A unique key that makes a retry safe: the same call with it again adds nothing
    #[schemars(with = "Option<String>")]
    once: Option<OpaqueKey>,
    /// The ids of sealed records that it rests on, such as one from history_record
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    cites: Vec<IdPrefix>,
    /// The program that logs the event
    #[serde(default)]
    client: String,
}

/// An event to log, with what this store takes besides HALO's members.
#[derive(Clone, Debug, PartialEq)]
pub struct HaloDraft {
    /// HALO's members. A blank agent is logged as `agent`.
    pub event: Submission,
    /// A name by which later events of the same input can link to this one. The store gives the real id.
    pub local_id: Option<String>,
    /// A memory's key. A `remember` carries it, so that later events can give it in `uses`. Any other event links to the
    /// latest `remember` with this key, if there is one.
    pub key: Option<OpaqueKey>,
    /// When the caller says that the event happened. By default the store's clock dates it.
    pub ts: Option<String>,
    /// Other records of this store that the event rests on.
    pub cites: Vec<IdPrefix>,
    /// Makes a retry safe: an event of this agent with the same key and content seals nothing, and returns the first.
    pub once: Option<OpaqueKey>,
    /// The program that logs the event.
    pub client: String,
    /// The event's place in the input, such as a file and a line, for error messages.
    pub place: Option<String>,
    /// Payloads that the record commits to. The store does not keep them.
    pub(super) payloads: Vec<(Field, Value)>,
    /// Further keys by which later events can find this one.
    pub(super) carries: Vec<EventKey>,
    /// Further keys of events to link to, where such events exist.
    pub(super) seeks: Vec<EventKey>,
    pub(super) is_telemetry: bool,
}

impl From<Submission> for HaloDraft {
    fn from(event: Submission) -> Self {
        Self {
            event,
            local_id: None,
            key: None,
            ts: None,
            cites: Vec::new(),
            once: None,
            client: String::new(),
            place: None,
            payloads: Vec::new(),
            carries: Vec::new(),
            seeks: Vec::new(),
            is_telemetry: false,
        }
    }
}

impl HaloDraft {
    /// Reads HALO's event object, with `key`, `cites` and `once`. Unknown members are named in the reply's warnings.
    pub fn from_json(mut event: Value) -> Result<Self> {
        // Some MCP hosts send an array as a string of JSON.
        if let Some(uses) = event.as_object_mut().and_then(|members| members.get_mut("uses"))
            && let Some(Ok(list @ Value::Array(_))) = uses.as_str().map(|text| json::parse(text.as_bytes()))
        {
            *uses = list;
        }
        check_ts_is_text(&event)?;
        let Typed { value: given, unknown, .. } = input::typed::<EventInput>(&event)?;
        let event = Submission {
            kind: given.kind,
            summary: given.summary,
            uses: given.uses,
            session: given.session,
            agent: given.agent,
            trigger: given.trigger,
            form: given.form,
            about: given.about,
            target: given.target,
            made_by: given.made_by,
            governance: given.governance,
            unknown,
        };
        Ok(Self {
            local_id: given.id,
            key: given.key,
            ts: given.ts,
            cites: given.cites,
            once: given.once,
            client: given.client,
            ..event.into()
        })
    }

    /// Returns this draft with `agent` and `session` in place of any that are blank.
    #[must_use]
    pub fn with_defaults(mut self, agent: &str, session: &str) -> Self {
        self.event.agent = agent_name([&*self.event.agent, agent]).into();
        if trim(&self.event.session).is_empty() {
            self.event.session = session.into();
        }
        self
    }

    /// The event's agent, in the spelling that the log knows.
    pub(super) fn known_agent(&self, log: &Reader<'_>) -> Result<String> {
        Namespace::Agent.resolve(log, agent_name([&*self.event.agent]))
    }

    pub(super) fn check_limits(&self) -> Result<()> {
        let Submission { summary, target, agent, session, uses, .. } = &self.event;
        check_text("`summary`", summary)?;
        check_text("`target`", target.as_deref().unwrap_or_default())?;
        for (name, label) in [("`agent`", agent), ("`session`", session), ("`client`", &self.client)] {
            at_most(name, label.len(), MAX_LABEL_BYTES, "bytes")?;
        }
        at_most("`uses`", uses.len(), MAX_LINKS, "items")?;
        at_most("`cites`", self.cites.len(), MAX_LINKS, "items")?;
        if self.ts.as_deref().is_some_and(|ts| parse_ts(ts).is_none()) {
            return Err(Invalid::EventTime.into());
        }
        Ok(())
    }

    /// Adds the event's place in the input to an error.
    pub(super) fn blame(&self, error: Error) -> Error {
        match &self.place {
            Some(place) => error.at(place),
            None => error,
        }
    }
}

/// Fails with the form that is wanted if `ts` is a number, whose unit could only be guessed.
pub(super) fn check_ts_is_text(event: &Value) -> Result<()> {
    match event["ts"] {
        Value::Int(_) | Value::UnsafeInt(_) | Value::Float(_) => Err(Invalid::EventTime.into()),
        _ => Ok(()),
    }
}

pub(super) fn check_text(name: &'static str, text: &str) -> Result<()> {
    at_most(name, text.len(), MAX_TEXT_BYTES, "bytes")
}
