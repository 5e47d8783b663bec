//! The arguments of the tools that do not log an event. The descriptions are addressed to the agent.

use hindlog::halo_analysis::{EventId, Kind};
use hindlog::wire::json::Value;
use hindlog::{Moment, Name, OpaqueKey};
use schemars::JsonSchema;
use serde::Deserialize;

pub(super) const DEFAULT_LINES: usize = 20;
pub(super) const MAX_LINES: usize = 200;
pub(super) const MAX_BATCH: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Batch {
    #[schemars(with = "Vec<serde_json::Value>", length(max = MAX_BATCH))]
    pub events: Vec<Value>,
    /// One label for this conversation or wake-up
    #[serde(default)]
    pub session: String,
    /// Whose events; leave it out for your own
    #[serde(default)]
    pub agent: String,
    /// A unique key that makes a retry safe: the same call with it again adds nothing
    #[schemars(with = "Option<String>")]
    pub once: Option<OpaqueKey>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Retract {
    /// The event's id
    #[schemars(with = "String")]
    pub id: EventId,
    /// Why you withdraw the event
    pub reason: Option<String>,
    /// Whose events; leave it out for your own
    #[serde(default)]
    pub agent: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Search {
    /// How many events to list
    #[schemars(range(min = 1, max = MAX_LINES), extend("default" = DEFAULT_LINES))]
    pub limit: Option<usize>,
    /// Only events whose summary or target holds each of these words
    pub search: Option<String>,
    /// Only this kind
    #[schemars(with = "Option<String>", extend("enum" = Kind::WORDS))]
    pub kind: Option<Kind>,
    /// Only events before this id. For the next page, pass the first id that you were shown
    #[schemars(with = "Option<String>")]
    pub before: Option<EventId>,
    /// Only this session
    #[serde(default)]
    pub session: String,
    /// Whose events; leave it out for your own
    #[serde(default)]
    pub agent: String,
    /// Only from this time on: 2026-11-01T07:15:00Z, 2026-11-01, or 30m, 12h or 7d ago
    #[schemars(with = "Option<String>")]
    pub since: Option<Moment>,
    /// Only before this time
    #[schemars(with = "Option<String>")]
    pub until: Option<Moment>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Count {
    /// Only this peer
    #[schemars(with = "Option<String>")]
    pub peer: Option<Name>,
    /// Only from this time on: 2026-11-01T07:15:00Z, 2026-11-01, or 30m, 12h or 7d ago
    #[schemars(with = "Option<String>")]
    pub since: Option<Moment>,
    /// Only before this time
    #[schemars(with = "Option<String>")]
    pub until: Option<Moment>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Route {
    /// The peers that you could use
    #[schemars(with = "Vec<String>")]
    pub peers: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Nothing {}
