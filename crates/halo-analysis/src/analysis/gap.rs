//! Finds the one event or link that a trace lacks for its next level.

use super::Analysis;
use crate::report::Gap;
use crate::trace::{Node, Position, UNLABELLED};
use crate::{EventId, Kind, Level, Step};

impl Analysis<'_> {
    /// Returns the first thing that `level` lacks. Every level below it must hold.
    pub(super) fn gap_before(&self, level: Level) -> Option<Gap> {
        Some(match level {
            Level::L0 => return None,
            Level::L1 => self.gap_in_memory(),
            Level::L2 => {
                let stops = &self.tallies[Level::L1].examples.first()?.stops;
                let id = |position: &Position| self.view.trace.id(*position);
                Gap::RecallUnused { memory: id(stops.first()?), recall: id(stops.last()?) }
            }
            Level::L3 => Gap::NoOwnAct,
            Level::L4 => {
                let act = self.newest(Node::is_act)?;
                match self.view.kept().rev().find(|(_, node)| self.view.about(node).is_some()) {
                    None => Gap::NoOutcome { act },
                    Some(_) if self.tallies.holds(Step::Attribution.into()) => Gap::ActUnused { act },
                    Some((outcome, _)) => Gap::OutcomeUnused { outcome: self.view.trace.id(outcome) },
                }
            }
            Level::L5 => match self.newest(|node| node.is_own_revision && node.is_governed) {
                Some(revision) => Gap::RevisionUnused { revision },
                None => Gap::NoRevision { outcome: self.newest(|node| node.kind == Kind::Outcome)? },
            },
        })
    }

    fn gap_in_memory(&self) -> Gap {
        let Some((position, memory)) = self.view.kept().rev().find(|(_, node)| node.is_labelled_memory()) else {
            return match self.newest(|node| node.kind == Kind::Remember) {
                Some(memory) => Gap::MemoryUnlabelled { memory },
                None => Gap::NoMemory,
            };
        };
        let is_elsewhere = |node: &Node| node.label != UNLABELLED && node.label != memory.label;
        let memory = self.view.trace.id(position);
        match self.newest(|node| node.kind == Kind::Recall && is_elsewhere(node)).filter(|recall| *recall > memory) {
            Some(recall) => Gap::RecallUnlinked { memory, recall },
            None => Gap::NoRecall { memory },
        }
    }

    fn newest(&self, is_wanted: impl Fn(&Node) -> bool) -> Option<EventId> {
        let (position, _) = self.view.kept().rev().find(|(_, node)| is_wanted(node))?;
        Some(self.view.trace.id(position))
    }
}
