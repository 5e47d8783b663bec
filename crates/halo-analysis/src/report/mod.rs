//! Findings as data, and the forms in which people read them.

mod compare;
mod json;
mod markdown;
mod mermaid;

use std::fmt;

use serde::{Serialize, Serializer};

pub use compare::Comparison;

use crate::scope::as_ts;
use crate::{Cell, EventId, Level, Scope};

/// What a scope of one agent's trace shows. Its serde form is the JSON report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// The agent's name.
    pub agent: String,
    /// What was analysed.
    pub scope: Scope,
    /// The events in scope.
    pub events: u64,
    /// Their distinct labels; at least 1 if there are events.
    pub sessions: u64,
    /// The first event's time, in Unix seconds.
    pub from: Option<i64>,
    /// The last event's time.
    pub to: Option<i64>,
    /// A lower bound; `None` if there are no events.
    pub level: Option<Level>,
    /// An act, its outcome, a revision by the agent and a later act, each leading to the next; or empty.
    pub chain: Vec<EventId>,
    /// What a reader should know besides.
    pub notes: Vec<Note>,
    pub(crate) findings: Vec<CellFinding>,
}

impl Report {
    /// The finding for one condition.
    pub fn finding(&self, cell: impl Into<Cell>) -> &CellFinding {
        &self.findings[cell.into().index()]
    }
}

/// One condition in one scope. It serializes as HALO's `{observed, evidence, note}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CellFinding {
    /// `false` means not observed, never absent.
    pub observed: bool,
    /// The first examples. L4 keeps its attributions even when it lacks a link out of an act.
    pub evidence: Vec<Evidence>,
    /// What came close, for a step that is not observed.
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
    /// `e9`: the event itself.
    Event(EventId),
    /// `e3→e5`: directly for a channel, `record` and `outcome`; otherwise perhaps through other events.
    Link {
        /// The earlier event.
        used: EventId,
        /// The one that used it.
        user: EventId,
    },
    /// `e5⇠e7→e9`.
    Attribution {
        /// What the outcome is about.
        act: EventId,
        /// The outcome.
        outcome: EventId,
        /// The event that used it.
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

/// Why a step is not observed although part of it is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Hint {
    /// There are outcomes, and no memory uses one.
    OutcomeNotKept,
    /// An outcome has an `about`, and none is attributed.
    OutcomeNotUsed,
    /// There are revisions, and the agent made none.
    NotByAgent,
}

/// An event and when it was logged. It serializes as `{id, ts}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Sighting {
    /// The event.
    pub id: EventId,
    /// In Unix seconds.
    #[serde(rename = "ts", serialize_with = "as_ts")]
    pub time: Option<i64>,
}

/// Something that bears on how a report is read. It displays as a sentence or two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "code", rename_all = "snake_case")]
pub enum Note {
    /// No event has a session label.
    NoLabels,
    /// The level would be higher if unlabelled events made a session of their own.
    UnlabelledCostLevel {
        /// That level.
        would_be: Level,
    },
    /// The scope is one session without context, in which L1 cannot appear.
    OneSession,
    /// Items of `uses` and `about` name events outside the scope.
    DroppedLinks {
        /// How many.
        links: u64,
    },
    /// L5's own condition holds, and there is no connected chain.
    #[serde(rename = "l5_without_chain")]
    L5WithoutChain,
    /// Retracted events were left out.
    Retracted {
        /// How many.
        events: u64,
    },
}
