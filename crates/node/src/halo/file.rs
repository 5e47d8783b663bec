//! A file of events: one of HALO's ledgers, or a trace in JSON.

use std::fmt::Display;
use std::path::Path;

use hindlog_halo_analysis::{About, Event, Kind, agent_name, trim};
use hindlog_wire::json::Value;

use super::draft::check_ts_is_text;
use super::ledger::Ledger;
use crate::input::{self, Content, Documents, Remarks, Typed};
use crate::{Error, Invalid, Progress, Result};

/// What `halo list --json` adds to a stored event. It describes the event's record, and is no part of the event.
const SEALING_MEMBERS: [&str; 4] = ["record", "position", "imported", "cites"];
/// `halo log` refuses such an event, but HALO's own ledgers can hold one.
const NO_SUMMARY: &str = "this event has no `summary`; it is taken with an empty one, as is any other that has none";

pub(crate) enum HaloFile {
    Ledger(Ledger),
    /// JSON Lines, an array, or the object that `halo list --json` prints.
    Trace(Documents),
}

impl HaloFile {
    pub fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::file(path)(Invalid::NotATrace));
        }
        Self::new(path, Content::of(input::open(path)?)?)
    }

    pub fn new(path: &Path, content: Content) -> Result<Self> {
        match content {
            Content::Sqlite => Ledger::open(path).map(Self::Ledger),
            Content::Json(documents) => Ok(Self::Trace(documents)),
            Content::Cbor(_) => Err(Error::file(path)(Invalid::NotATrace)),
        }
    }

    /// Whether a file's content looks like HALO events, as opposed to a ledger of capsules.
    pub fn holds_events(content: &mut Content) -> bool {
        let Content::Json(documents) = content else { return matches!(content, Content::Sqlite) };
        let Some(Ok(first)) = documents.peek(0) else { return false };
        let Ok(first) = first.parse_captured() else { return false };
        let has = |member| first.get(member).is_some();
        (has("kind") || has("summary") || has("events")) && !has("capsule_id") && !has("mmr_size")
    }

    /// Passes each event to `take` in order, with its names trimmed. Any error names its place in the file, and
    /// each unknown member is named in one warning. So is the first event that has no summary.
    pub fn for_each(
        self,
        progress: &Progress,
        remarks: &Remarks,
        mut take: impl FnMut(Event) -> Result<()>,
    ) -> Result<()> {
        let mut seen = 0;
        let mut take = |mut event: Event, place: &dyn Display| {
            if trim(&event.summary).is_empty() {
                remarks.warn(&place, NO_SUMMARY);
            }
            if agent_name([&*event.agent]) != event.agent {
                event.agent = agent_name([&*event.agent]).into();
            }
            if trim(&event.session).len() != event.session.len() {
                event.session = trim(&event.session).into();
            }
            seen += 1;
            progress.step("reading events", seen, None);
            take(event)
        };
        match self {
            Self::Ledger(ledger) => ledger.for_each(take),
            Self::Trace(mut documents) => documents.try_for_each(|document| {
                let document = document?;
                let value = document.parse_captured()?;
                let listed = value["events"].as_array().filter(|_| value.get("kind").is_none());
                let taken = listed.unwrap_or(std::slice::from_ref(&value)).iter().try_for_each(|event| {
                    let Typed { value: event, unknown, .. } = read_event(event)?;
                    remarks.unknown_members(&document.place, &unknown);
                    take(event, &document.place)
                });
                taken.map_err(|error| error.at(&document.place))
            }),
        }
    }
}

fn read_event(given: &Value) -> Result<Typed<Event>> {
    if given.as_object().is_some() && given["id"].is_null() {
        return Err(Invalid::EventWithoutId.into());
    }
    check_ts_is_text(given)?;
    let mut event = input::typed::<Event>(given)?;
    // HALO's ledgers can hold these two as empty text, and a trace must give the same event as its ledger does.
    if given["about"] == "" && event.value.kind == Kind::Outcome {
        event.value.about = Some(About(None));
    }
    if event.value.kind == Kind::Revise {
        event.value.target = given["target"].as_str().map(String::from);
    }
    if given.get("position").is_some() {
        event.unknown.retain(|name| !SEALING_MEMBERS.contains(&&**name));
    }
    Ok(event)
}
