//! The events behind a finding, and the few that show a level.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::Analysis;
use super::conditions::Item;
use super::view::{Origin, Origins, Prefer};
use crate::text::joined;
use crate::trace::{Node, Position, UNLABELLED};
use crate::{Cell, EventId, Level};

/// Events of which each directly uses the one before. It displays as `e5⇠e7→e8→e9`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Path {
    /// The act that the first event, an outcome, is about, where the condition needs one.
    pub about: Option<EventId>,
    /// Oldest first.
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
    /// A shortest path for each of the cell's examples. For L4, the link out of an act follows them.
    pub fn explain(&self, cell: impl Into<Cell>) -> Vec<Path> {
        let cell = cell.into();
        let examples = &self.tallies[cell].examples;
        let feedback = self.tallies.feedback().filter(|_| cell == Level::L4.into() && !examples.is_empty());
        let id = |position| self.view.trace.id(position);
        let path = |item: &Item| Path { about: item.about.map(id), events: self.walk(item).map(id).collect() };
        examples.iter().chain(feedback).map(path).collect()
    }

    fn walk(&self, item: &Item) -> impl Iterator<Item = Position> {
        let legs = item.stops.windows(2).flat_map(|leg| self.view.shortest_path(leg[0], leg[1]).into_iter().skip(1));
        item.stops.first().copied().into_iter().chain(legs)
    }

    /// A few events, oldest first, that alone give this level: one shortest path for each condition, and the act that
    /// each outcome among them is about. Retracted events are never chosen, and equal traces give equal choices.
    ///
    /// If the scope has context, some of them may lie in it, and alone they give at least this level.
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

    /// The path of fewest links from an origin to an event at which `choose` picks one; the earliest of those.
    fn shortest(
        &self,
        is_origin: impl Fn(&Node) -> bool,
        choose: impl Fn(&Node, Origins) -> Option<Origin>,
    ) -> Option<Item> {
        let mut best = None;
        self.view.trace_origins(Prefer::Nearest, is_origin, |end, node, origins| {
            best = best.into_iter().chain(choose(node, origins).map(|origin| (origin, end))).min();
        });
        best.map(|(origin, end)| Item { about: None, stops: vec![origin.position, end] })
    }
}
