//! Finds the paths behind a finding, and a small set of events that proves a level.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::Analysis;
use super::conditions::Item;
use super::view::{Origin, Origins, Prefer};
use crate::text::joined;
use crate::trace::{Node, Position, UNLABELLED};
use crate::{Cell, EventId, Level};

/// A sequence of events in which each directly uses the previous one. It displays as `e5⇠e7→e8→e9`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Path {
    /// The act that the first event is about, for conditions whose path starts at an outcome.
    pub about: Option<EventId>,
    /// The events on the path, oldest first.
    pub events: Vec<EventId>,
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(act) = self.about {
            write!(f, "{act}⇠")?;
        }
        f.write_str(&joined(&self.events, "→"))
    }
}

impl Analysis<'_> {
    /// Returns a shortest path for each example of the condition `cell`. For L4, the last path is the link on A→S or
    /// A→M.
    pub fn explain(&self, cell: impl Into<Cell>) -> Vec<Path> {
        let cell = cell.into();
        let examples = &self.tallies[cell].examples;
        let feedback = if cell == Level::L4.into() && !examples.is_empty() { self.tallies.feedback() } else { None };
        let id = |position| self.view.trace.id(position);
        let path = |item: &Item| Path { about: item.about.map(id), events: self.walk(item).map(id).collect() };
        examples.iter().chain(feedback).map(path).collect()
    }

    fn walk(&self, item: &Item) -> impl Iterator<Item = Position> {
        let legs = item.stops.windows(2).flat_map(|leg| self.view.shortest_path(leg[0], leg[1]).into_iter().skip(1));
        item.stops.first().copied().into_iter().chain(legs)
    }

    /// Returns a small set of events, oldest first, that alone give [`Analysis::level`]: one shortest path for each
    /// condition, and the act that each chosen outcome is about. Retracted events are never chosen, and equal traces
    /// give equal results.
    ///
    /// If the scope keeps other events as context, the result may include some of those. Analysed alone, it then gives
    /// at least this level.
    pub fn level_evidence(&self) -> Vec<EventId> {
        let Some(level) = self.level() else { return Vec::new() };
        let view = &self.view;
        let first = |level| self.tallies[level].examples.first().cloned();
        let mut items = Vec::new();
        match level {
            Level::L0 => items.extend(first(Level::L0)),
            // A path that meets L2 also meets L1.
            _ => items.extend(self.shortest(Node::is_labelled_memory, |node, memories| {
                let qualifies = node.label != UNLABELLED && (level == Level::L1 || node.is_decision());
                memories.best_not_under(node.label).filter(|_| qualifies)
            })),
        }
        if level >= Level::L3 {
            items.extend(first(Level::L3));
        }
        if level >= Level::L4 {
            let is_about_an_act = |node: &Node| view.about(node).is_some();
            items.extend(
                self.shortest(is_about_an_act, |node, outcomes| outcomes.best().filter(|_| node.is_response())),
            );
            items.extend(self.tallies.feedback().cloned());
        }
        if level == Level::L5 {
            items.extend(
                self.shortest(|node| node.is_governed, |node, revisions| revisions.best().filter(|_| node.is_act())),
            );
        }
        let with_its_act = |position| view.about(view.trace.node(position)).into_iter().chain([position]);
        let chosen: BTreeSet<_> = items.iter().flat_map(|item| self.walk(item)).flat_map(with_its_act).collect();
        chosen.into_iter().map(|position| view.trace.id(position)).collect()
    }

    /// Returns the shortest path from an event that `is_origin` accepts to an event for which `choose` returns an
    /// origin. Ties go to the earliest start, and then to the earliest end.
    fn shortest(
        &self,
        is_origin: impl Fn(&Node) -> bool,
        choose: impl Fn(&Node, Origins) -> Option<Origin>,
    ) -> Option<Item> {
        let mut best = None;
        self.view.trace_origins(Prefer::Nearest, is_origin, |end, node, origins| {
            if let Some(origin) = choose(node, origins)
                && best.is_none_or(|best| (origin, end) < best)
            {
                best = Some((origin, end));
            }
        });
        best.map(|(origin, end)| Item { about: None, stops: vec![origin.position, end] })
    }
}
