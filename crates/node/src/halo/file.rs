//! A file of events: one of HALO's ledgers, or a trace in JSON.

use std::path::Path;

use hindlog_halo_analysis::{Event, agent_name, trim};
use hindlog_wire::json;
use serde::Deserialize;

use super::ledger::Ledger;
use crate::input::{Document, Documents, Opened};
use crate::{Error, Progress, Result};

pub(in crate::node) enum HaloFile {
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
        match Opened::path(path)? {
            Opened::Sqlite => Ledger::open(path).map(Self::Ledger),
            Opened::Json(documents) => Ok(Self::Trace(documents)),
            _ => Err(Error::invalid("not a HALO ledger or a JSON trace").at(path.display())),
        }
    }

    /// Gives `opened` back if it holds something else than events.
    pub fn recognise(path: &Path, opened: Opened) -> Result<Result<Self, Opened>> {
        let holds_events = |first: &Result<Document>| {
            let first = first.as_ref().ok().and_then(|first| json::parse(&first.bytes).ok()).unwrap_or_default();
            let has = |member| first.get(member).is_some();
            (has("kind") || has("summary") || has("events")) && !has("capsule_id") && !has("mmr_size")
        };
        Ok(match opened {
            Opened::Sqlite => Ok(Self::Ledger(Ledger::open(path)?)),
            Opened::Json(mut documents) => match documents.peek(0).is_some_and(holds_events) {
                true => Ok(Self::Trace(documents)),
                false => Err(Opened::Json(documents)),
            },
            other => Err(other),
        })
    }

    /// Hands over each event in order, with its names trimmed. Any error names its place in the file.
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

/// serde counts lines within the document, which would contradict the file's line.
fn not_an_event(error: serde_json::Error) -> Error {
    let (text, place) = (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
    let cause = text.strip_suffix(&place).unwrap_or(&text);
    let advice = if cause == "missing field `id`" { "; `hindlog halo log` takes events without ids" } else { "" };
    Error::invalid(format!("not a HALO event: {cause}{advice}"))
}
