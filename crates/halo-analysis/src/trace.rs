//! One agent's events, reduced to what the analysis reads.

use std::collections::HashMap;
use std::ops::Range;

use crate::{Event, EventId, Governance, Kind, MadeBy, Trigger};

/// An event's index in its trace. Links point backwards, so this order is topological.
pub(crate) type Position = u32;

/// The label of events without a session.
pub(crate) const UNLABELLED: u32 = 0;

/// The members of an [`Event`] that the analysis reads, for callers that hold no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outline<'a> {
    /// The event's id.
    pub id: EventId,
    /// When the event was logged, in Unix seconds.
    pub time: Option<i64>,
    /// The session label, or any text that identifies the session, such as a commitment. Empty if the event has no
    /// session.
    pub session: &'a str,
    /// Which step of the loop the event records.
    pub kind: Kind,
    /// The earlier events that this event drew on. Repeated ids, and earlier ids that are not in the trace, are
    /// ignored.
    pub uses: &'a [EventId],
    /// For an act, why it happened.
    pub trigger: Option<Trigger>,
    /// For an outcome, the act that it resulted from.
    pub about: Option<EventId>,
    /// For a revision, who made it.
    pub made_by: Option<MadeBy>,
    /// For a revision, what oversight it had.
    pub governance: Option<Governance>,
    /// Whether the event was withdrawn. Every analysis leaves out such an event and its links.
    pub retracted: bool,
}

/// Why an event cannot be appended to a trace. The trace is unchanged after an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TraceError {
    /// The trace already has an event with this id.
    #[error("{0} appears twice")]
    Duplicate(EventId),
    /// The id is lower than that of the previous event.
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
        /// The id that the refused event cites.
        cited: EventId,
    },
    /// The event belongs to another agent than the trace's events. Links between agents would show a loop that neither
    /// of them closes.
    #[error("{0} is another agent's event; keep one trace for each agent")]
    OtherAgent(EventId),
    /// The event's `ts` is not a time with a zone.
    #[error("the ts of {0} is not a time with a zone, such as 2026-11-01T07:15:02+00:00")]
    Time(EventId),
    /// The number of events or links would no longer fit in 32 bits.
    #[error("a trace holds fewer than 2^32 events and 2^32 links")]
    TooLarge,
}

/// One agent's events in ledger order. It uses about 56 bytes per event and 4 per link, and keeps no text except the
/// session labels.
///
/// ```
/// use hindlog_halo_analysis::{Event, Kind, Level, Scope, Trace, TraceError};
///
/// let event = Event::new("e1".parse()?, Kind::Observe);
/// let mut trace = Trace::default();
/// trace.push(&event)?;
/// assert_eq!(trace.push(&event), Err(TraceError::Duplicate(event.id)));
/// assert_eq!(trace.analyse(&Scope::default()).level(), Some(Level::L0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The agent of the first event that was pushed whole.
    agent: Option<Box<str>>,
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
    pub is_from_telemetry: bool,
    /// Whether this is an act with the trigger `self`.
    pub is_unrequested: bool,
    /// Whether this is a revision that the agent made.
    pub is_own_revision: bool,
    /// Whether this is a revision that the agent made, and that was approved or bounded.
    pub is_governed: bool,
    /// Whether this is an outcome whose `about` holds an id.
    pub has_about: bool,
    /// The position of the event that `about` names, if that event is an act in the trace.
    pub about_act: Option<Position>,
    links: Range<u32>,
    /// The position of the newest event that uses this one, or this event's own position. It detects a repeated link
    /// without a search.
    last_user: Position,
}

impl Trace {
    /// Appends an event. The events must be one agent's, and must come in the order of their ids.
    pub fn push(&mut self, event: &Event) -> Result<(), TraceError> {
        if self.agent.as_deref().is_some_and(|agent| *agent != *event.agent) {
            return Err(TraceError::OtherAgent(event.id));
        }
        self.push_outline(&event.outline()?)?;
        self.agent.get_or_insert_with(|| event.agent.as_str().into());
        Ok(())
    }

    /// Like [`Trace::push`], for a caller that has only the event's [`Outline`]. An outline names no agent, so the
    /// caller must pass only one agent's.
    pub fn push_outline(&mut self, event: &Outline<'_>) -> Result<(), TraceError> {
        self.admit(event)?;
        let position = self.nodes.len() as Position;
        let first_link = self.links.len() as u32;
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
            is_from_telemetry: false,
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

    /// Like [`Trace::push_outline`], for an event that was derived from telemetry. Reports say how many there are.
    pub fn push_from_telemetry(&mut self, event: &Outline<'_>) -> Result<(), TraceError> {
        self.push_outline(event)?;
        if let Some(node) = self.nodes.last_mut() {
            node.is_from_telemetry = true;
        }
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

    /// Returns whether the trace has no events.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    fn position(&self, id: EventId) -> Option<Position> {
        // Ids increase by at least one per position, which bounds the search from both ends. If the ids have no gaps,
        // the range has one element.
        let first = self.ids.first()?.number();
        let last = self.ids.last()?.number();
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
