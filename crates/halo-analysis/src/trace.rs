//! One agent's events, reduced to what the analysis reads.

use std::collections::HashMap;
use std::ops::Range;

use crate::{Event, EventId, Governance, Kind, MadeBy, Trigger};

/// An event's place in its trace. Links point backwards, so this order is a topological one.
pub(crate) type Position = u32;

/// The label of events without a session.
pub(crate) const UNLABELLED: u32 = 0;

/// The members of an [`Event`] that the analysis reads, for callers that hold no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outline<'a> {
    /// The event's id.
    pub id: EventId,
    /// When it was logged, in Unix seconds.
    pub time: Option<i64>,
    /// Any text that is equal for equal sessions; empty for none.
    pub session: &'a str,
    /// Which step it was.
    pub kind: Kind,
    /// Its links. An earlier id that is not in the trace is ignored, and so is a repeat.
    pub uses: &'a [EventId],
    /// On an act.
    pub trigger: Option<Trigger>,
    /// On an outcome.
    pub about: Option<EventId>,
    /// On a revision.
    pub made_by: Option<MadeBy>,
    /// On a revision.
    pub governance: Option<Governance>,
    /// It was withdrawn: every analysis leaves it out, with its links.
    pub retracted: bool,
}

/// An event that no ledger could have held at this point. The trace is left as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TraceError {
    /// The id is taken.
    #[error("{0} appears twice")]
    Duplicate(EventId),
    /// The id is below that of the event before.
    #[error("{id} comes after {previous}, but events must be in the order in which they were logged")]
    OutOfOrder {
        /// The refused event.
        id: EventId,
        /// The last event of the trace.
        previous: EventId,
    },
    /// `uses` or `about` names the event itself or a later one.
    #[error("{id} cites {cited}, which does not come before it")]
    ForwardLink {
        /// The refused event.
        id: EventId,
        /// What it names.
        cited: EventId,
    },
    /// `ts` cannot be read.
    #[error("the ts of {0} is not a time with a zone, such as 2026-11-01T07:15:02+00:00")]
    Time(EventId),
    /// Events and links are counted in 32 bits.
    #[error("a trace holds fewer than 2^32 events and 2^32 links")]
    TooLarge,
}

/// One agent's events in ledger order, at about 56 bytes each and 4 a link. It keeps no text but each session label.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    ids: Vec<EventId>,
    nodes: Vec<Node>,
    links: Vec<Position>,
    labels: HashMap<Box<str>, u32>,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub time: Option<i64>,
    pub label: u32,
    pub kind: Kind,
    pub is_retracted: bool,
    /// An act that the agent chose.
    pub is_unrequested: bool,
    /// A revision that the agent made.
    pub is_own_revision: bool,
    /// Such a revision, approved or bounded.
    pub is_governed: bool,
    /// An outcome whose `about` names something, and that event if it is an act in the trace.
    pub has_about: bool,
    pub about_act: Option<Position>,
    links: Range<u32>,
    /// The newest event that uses this one, or its own position. It finds a repeated link without a search.
    last_user: Position,
}

impl Trace {
    /// Adds the next event. The caller selects one agent's events.
    pub fn push(&mut self, event: &Event) -> Result<(), TraceError> {
        self.push_outline(&event.outline()?)
    }

    /// As [`Trace::push`].
    pub fn push_outline(&mut self, event: &Outline<'_>) -> Result<(), TraceError> {
        self.admit(event)?;
        let (position, first_link) = (self.nodes.len() as Position, self.links.len() as u32);
        for &id in event.uses {
            if let Some(used) = self.position(id)
                && std::mem::replace(&mut self.nodes[used as usize].last_user, position) != position
            {
                self.links.push(used);
            }
        }
        let label = self.label(event.session).unwrap_or_else(|| {
            let label = self.labels.len() as u32 + 1;
            self.labels.insert(event.session.into(), label);
            label
        });
        let about = event.about.filter(|_| event.kind == Kind::Outcome);
        let is_own_revision = event.kind == Kind::Revise && event.made_by == Some(MadeBy::Agent);
        self.nodes.push(Node {
            time: event.time,
            label,
            kind: event.kind,
            is_retracted: event.retracted,
            is_unrequested: event.kind == Kind::Act && event.trigger == Some(Trigger::SelfInitiated),
            is_own_revision,
            is_governed: is_own_revision
                && matches!(event.governance, Some(Governance::Approved | Governance::Bounded)),
            has_about: about.is_some(),
            about_act: about.and_then(|id| self.position(id)).filter(|&act| self.node(act).kind == Kind::Act),
            links: first_link..self.links.len() as u32,
            last_user: position,
        });
        self.ids.push(event.id);
        Ok(())
    }

    fn admit(&self, event: &Outline<'_>) -> Result<(), TraceError> {
        let id = event.id;
        if let Some(&previous) = self.ids.last().filter(|previous| **previous >= id) {
            let is_taken = self.position(id).is_some();
            return Err(if is_taken { TraceError::Duplicate(id) } else { TraceError::OutOfOrder { id, previous } });
        }
        if let Some(&cited) = event.uses.iter().chain(&event.about).find(|cited| **cited >= id) {
            return Err(TraceError::ForwardLink { id, cited });
        }
        let largest_count = (self.nodes.len() + 1).max(self.links.len() + event.uses.len());
        u32::try_from(largest_count).map(drop).map_err(|_| TraceError::TooLarge)
    }

    /// The number of events, retracted ones included.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Whether it has no events.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    fn position(&self, id: EventId) -> Option<Position> {
        // Ids rise by at least one a position, which bounds the search from both ends. Without gaps it takes one step.
        let (first, last) = (self.ids.first()?.number(), self.ids.last()?.number());
        let steps = |difference: u64| difference.min(self.ids.len() as u64 - 1) as usize;
        let low = self.ids.len() - 1 - steps(last.checked_sub(id.number())?);
        let high = steps(id.number().checked_sub(first)?);
        Some((low + self.ids[low..=high].binary_search(&id).ok()?) as Position)
    }

    pub(crate) fn label(&self, session: &str) -> Option<u32> {
        if session.is_empty() { Some(UNLABELLED) } else { self.labels.get(session).copied() }
    }

    pub(crate) fn label_count(&self) -> usize {
        self.labels.len() + 1
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub(crate) fn node(&self, position: Position) -> &Node {
        &self.nodes[position as usize]
    }

    pub(crate) fn id(&self, position: Position) -> EventId {
        self.ids[position as usize]
    }

    pub(crate) fn uses(&self, position: Position) -> &[Position] {
        let links = &self.node(position).links;
        &self.links[links.start as usize..links.end as usize]
    }
}
