//! The report: the findings as data, and their Markdown, Mermaid and JSON forms.

mod compare;
mod json;
mod markdown;
mod mermaid;
mod next_step;

use std::fmt;

use serde::{Serialize, Serializer};

pub use compare::Comparison;
pub use next_step::{Gap, NextStep};

use crate::scope::as_ts;
use crate::{Cell, EventId, Level, Scope};

/// The findings for one scope of one agent's trace. Serializing it gives the JSON report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// The agent's name.
    pub agent: String,
    /// The part of the trace that was analysed.
    pub scope: Scope,
    /// The number of events in the scope.
    pub events: u64,
    /// The number of distinct session labels in the scope. It is at least 1 if there are events.
    pub sessions: u64,
    /// The first event's time, in Unix seconds.
    pub from: Option<i64>,
    /// The last event's time, in Unix seconds.
    pub to: Option<i64>,
    /// The level that the trace supports, which is a lower bound on the agent's level. `None` if there are no events.
    pub level: Option<Level>,
    /// The first connected chain: an act, its outcome, a revision by the agent and a later act. Empty if there is none.
    pub chain: Vec<EventId>,
    /// Caveats that affect how the findings should be read.
    pub notes: Vec<Note>,
    /// What to log next. `None` at L5, and if there are no events.
    pub next_step: Option<NextStep>,
    pub(crate) findings: Vec<CellFinding>,
}

impl Report {
    /// The finding for one condition.
    pub fn finding(&self, cell: impl Into<Cell>) -> &CellFinding {
        &self.findings[cell.into().index()]
    }
}

/// The finding for one condition in one scope. It serializes as HALO's `{observed, evidence, note}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CellFinding {
    /// Whether the trace shows the condition. `false` does not mean that the agent lacks the behaviour, only that no
    /// logged event shows it.
    pub observed: bool,
    /// The earliest examples. L4 lists its attributions even if it is not observed for lack of a link on A→S or A→M.
    pub evidence: Vec<Evidence>,
    /// For a step that is not observed, which part of its condition is missing.
    #[serde(rename = "note", skip_serializing_if = "Option::is_none")]
    pub hint: Option<Hint>,
    /// How many items of evidence there are: one per link for a channel, otherwise one per event that qualifies.
    #[serde(skip)]
    pub count: u64,
    /// The newest event at which a path that meets the condition ends.
    #[serde(skip)]
    pub last: Option<Sighting>,
}

/// One example, which displays and serializes in HALO's notation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// A single event that meets the condition, written `e9`.
    Event(EventId),
    /// One event drew on another, written `e3→e5`. The link is direct for a channel and for the steps `record` and
    /// `outcome`. Otherwise the path may pass through other events.
    Link {
        /// The earlier event.
        used: EventId,
        /// The later event, which drew on `used`.
        user: EventId,
    },
    /// An event drew on the outcome of an act, written `e5⇠e7→e9`.
    Attribution {
        /// The act that the outcome is about.
        act: EventId,
        /// The outcome.
        outcome: EventId,
        /// The act or revision that drew on the outcome.
        user: EventId,
    },
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Event(id) => id.fmt(f),
            Self::Link { used, user } => write!(f, "{used}→{user}"),
            Self::Attribution { act, outcome, user } => write!(f, "{act}⇠{outcome}→{user}"),
        }
    }
}

impl Serialize for Evidence {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Why a step is not observed, although the trace meets part of its condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Hint {
    /// There are outcomes, and no memory uses one.
    OutcomeNotKept,
    /// Some outcome has an `about`, but no outcome of an act reaches an act or a revision.
    OutcomeNotUsed,
    /// There are revisions, and the agent made none.
    NotByAgent,
}

/// An event and when it was logged. It serializes as `{id, ts}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Sighting {
    /// The event's id.
    pub id: EventId,
    /// When the event was logged, in Unix seconds.
    #[serde(rename = "ts", serialize_with = "as_ts")]
    pub time: Option<i64>,
}

/// A caveat on how to read a report. It displays as one or two sentences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "code", rename_all = "snake_case")]
pub enum Note {
    /// No event has a session label.
    NoLabels,
    /// The level would be higher if unlabelled events made a session of their own.
    UnlabelledCostLevel {
        /// The level that the trace would then support.
        would_be: Level,
    },
    /// The scope is one session without context, in which L1 cannot appear.
    OneSession,
    /// Items of `uses` and `about` name events outside the scope.
    DroppedLinks {
        /// The number of links that were left out.
        links: u64,
    },
    /// L5's own condition holds, and there is no connected chain.
    #[serde(rename = "l5_without_chain")]
    L5WithoutChain,
    /// Some events were derived from telemetry, and not logged by the agent.
    FromTelemetry {
        /// The number of such events in the scope.
        events: u64,
    },
    /// Retracted events were left out.
    Retracted {
        /// The number of retracted events in the scope.
        events: u64,
    },
}
