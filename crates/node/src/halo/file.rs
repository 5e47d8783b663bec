//! A file of events: one of HALO's ledgers, or a trace in JSON.

use std::path::Path;

use hindlog_halo_analysis::{Event, agent_name, trim};
use hindlog_wire::json;
use serde::Deserialize;

use super::ledger::Ledger;
use crate::input::{self, Content, Document, Documents};
use crate::{Error, Invalid, Progress, Result};

pub(crate) enum HaloFile {
    Ledger(Ledger),
    /// JSON Lines, an array, or the object that `halo list --json` prints.
    Trace(Documents),
}

#[derive(Deserialize)]
struct Listing {
    events: Vec<Event>,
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
        let Ok(first) = first.parse() else { return false };
        let has = |member| first.get(member).is_some();
        (has("kind") || has("summary") || has("events")) && !has("capsule_id") && !has("mmr_size")
    }

    /// Passes each event to `take` in order, with its names trimmed. Any error names its place in the file.
    pub fn for_each(self, progress: &Progress, mut take: impl FnMut(Event) -> Result<()>) -> Result<()> {
        let mut seen = 0;
        let mut take = |mut event: Event| {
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
                let Document { bytes, place } = document?;
                let taken = match serde_json::from_slice(&bytes) {
                    Ok(event) => take(event),
                    Err(_) if json::parse(&bytes).is_ok_and(|value| value.get("events").is_some()) => {
                        let listing = serde_json::from_slice::<Listing>(&bytes).map_err(not_an_event);
                        listing.and_then(|listing| listing.events.into_iter().try_for_each(&mut take))
                    }
                    Err(error) => Err(not_an_event(error)),
                };
                taken.map_err(|error| error.at(place))
            }),
        }
    }
}

/// Drops the line and column from serde's message. They count within the document, and not within the file.
fn not_an_event(error: serde_json::Error) -> Error {
    let text = error.to_string();
    let place = format!(" at line {} column {}", error.line(), error.column());
    let cause = text.strip_suffix(&place).unwrap_or(&text);
    if cause == "missing field `id`" {
        Invalid::EventWithoutId.into()
    } else {
        Invalid::NotAnEvent(cause.into()).into()
    }
}
