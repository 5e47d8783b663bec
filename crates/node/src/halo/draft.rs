//! An event as a caller offers it.

use std::collections::HashMap;

use hindlog_capsule::disclosure::Field;
use hindlog_halo_analysis::{EventId, Submission, parse_ts};
use hindlog_wire::json::{self, Value};

use crate::input::Fields;
use crate::{Error, Name, Result};

const MAX_TEXT_BYTES: usize = 64 << 10;
const MAX_LABEL_BYTES: usize = 512;
const MAX_LINKS: usize = 1000;

/// An event to log, with what this store takes besides HALO's members.
#[derive(Clone, Debug, PartialEq)]
pub struct HaloDraft {
    /// HALO's members. A blank agent is logged as `agent`.
    pub event: Submission,
    /// A name by which later events of the same input can link to this one. The store gives the real id.
    pub local_id: Option<String>,
    /// When the caller says it happened; otherwise it is now.
    pub ts: Option<String>,
    /// Other records of this store that it rests on, by id or by a unique start of one.
    pub cites: Vec<String>,
    /// Makes a retry safe: a second event of this agent with this key seals nothing, and gives the first.
    pub once: Option<Name>,
    /// The program that logs it.
    pub client: String,
    /// What an error calls it, such as its file and line.
    pub place: Option<String>,
    /// Committed to, and not kept.
    pub(super) payloads: Vec<(Field, Value)>,
}

impl From<Submission> for HaloDraft {
    fn from(event: Submission) -> Self {
        let (cites, client, payloads) = Default::default();
        Self { event, local_id: None, ts: None, cites, once: None, client, place: None, payloads }
    }
}

impl HaloDraft {
    /// Reads HALO's event object, with `cites` and `once`. Unknown members are named in the reply's warnings.
    pub fn from_json(mut event: Value) -> Result<Self> {
        // Some MCP hosts send an array as a string of JSON.
        if let Some(uses) = event.as_object_mut().and_then(|members| members.get_mut("uses"))
            && let Some(Ok(list @ Value::Array(_))) = uses.as_str().map(|text| json::parse(text.as_bytes()))
        {
            *uses = list;
        }
        let mut fields = Fields::of(event)?;
        let event = Submission {
            kind: fields.required("kind")?,
            summary: fields.required("summary")?,
            uses: fields.texts("uses")?,
            session: fields.optional("session")?.unwrap_or_default(),
            agent: fields.optional("agent")?.unwrap_or_default(),
            trigger: fields.optional("trigger")?,
            form: fields.optional("form")?,
            about: fields.optional("about")?,
            target: fields.optional("target")?,
            made_by: fields.optional("made_by")?,
            governance: fields.optional("governance")?,
            unknown: Vec::new(),
        };
        let mut given = |name| fields.optional(name).map(|text| text.filter(|text: &String| !text.trim().is_empty()));
        let (local_id, ts, once) = (given("id")?, given("ts")?, given("once")?);
        let once = once.map(|key| key.parse().map_err(|error: Error| error.at("`once`"))).transpose()?;
        let (cites, client) = (fields.texts("cites")?, fields.optional("client")?.unwrap_or_default());
        let event = Submission { unknown: fields.leftovers(), ..event };
        Ok(Self { local_id, ts, cites, once, client, ..event.into() })
    }

    pub(super) fn check_limits(&self) -> Result<()> {
        let Submission { summary, target, agent, session, uses, .. } = &self.event;
        check_text("summary", summary)?;
        check_text("target", target.as_deref().unwrap_or_default())?;
        for (name, label) in [("agent", agent), ("session", session), ("client", &self.client)] {
            at_most(name, label.len(), MAX_LABEL_BYTES, "bytes")?;
        }
        at_most("uses", uses.len(), MAX_LINKS, "items")?;
        at_most("cites", self.cites.len(), MAX_LINKS, "items")?;
        match self.ts.as_deref().map(parse_ts) {
            Some(None) => Err(Error::invalid("`ts` is not a time with a zone, such as 2026-11-01T07:15:02+00:00")),
            _ => Ok(()),
        }
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        self.place.iter().fold(error, Error::at)
    }
}

/// The ids that the store gave to the events of one input, by the names that the input has for them.
#[derive(Clone, Debug, Default)]
pub struct LocalIds(pub(super) HashMap<String, EventId>);

/// The names of a transaction that may yet fail, over those that stand.
pub(super) struct StagedIds<'a> {
    pub earlier: &'a LocalIds,
    pub staged: LocalIds,
}

impl StagedIds<'_> {
    fn get(&self, name: &str) -> Option<EventId> {
        self.staged.0.get(name).or_else(|| self.earlier.0.get(name)).copied()
    }

    pub fn name(&mut self, draft: &HaloDraft, id: EventId) -> Result<()> {
        let Some(name) = &draft.local_id else { return Ok(()) };
        if self.get(name).is_some() {
            return Err(Error::invalid(format!("the id {name:?} appears twice")));
        }
        self.staged.0.insert(name.clone(), id);
        Ok(())
    }

    /// The draft's event, which is about to become `id`, with the store's ids in its links.
    pub fn resolve(&self, draft: &HaloDraft, id: EventId) -> Result<Submission> {
        let renumbered = draft.local_id.as_deref().and_then(|own| own.parse().ok()).filter(|own: &EventId| *own != id);
        let mut event = draft.event.clone();
        for link in event.uses.iter_mut().chain(&mut event.about) {
            match (self.get(link), renumbered) {
                (Some(known), _) => *link = known.to_string(),
                // The input and the store number their events differently, so the link could be to either's.
                (None, Some(own)) => {
                    return Err(Error::invalid(format!(
                        "{own} would be {id} here, and links to {link:?}, which this input lacks; \
                         drop its `id` to link to a stored event, or keep every id with `hindlog import`"
                    )));
                }
                (None, None) => {}
            }
        }
        Ok(event)
    }
}

pub(super) fn check_text(name: &str, text: &str) -> Result<()> {
    at_most(name, text.len(), MAX_TEXT_BYTES, "bytes")
}

fn at_most(name: &str, size: usize, most: usize, unit: &str) -> Result<()> {
    if size > most { Err(Error::invalid(format!("`{name}` has at most {most} {unit}"))) } else { Ok(()) }
}
