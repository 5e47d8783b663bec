//! HALO's conditions, evaluated over a view.

use std::ops::{Index, IndexMut};

use super::view::{Prefer, View};
use crate::trace::{Node, Position, UNLABELLED};
use crate::{Cell, Channel, Kind, Level, Step};

/// One piece of evidence: a path that passes through `stops` in order, perhaps with other events between them.
#[derive(Clone, Debug)]
pub(super) struct Item {
    /// If the first stop is an outcome, the act that the outcome is about.
    pub about: Option<Position>,
    pub stops: Vec<Position>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    /// The most examples to keep.
    room: usize,
    pub examples: Vec<Item>,
    pub count: u64,
    /// The newest event at which any path that meets the condition ends.
    pub last: Option<Position>,
}

impl Tally {
    fn add(&mut self, about: Option<Position>, stops: &[Position]) {
        if self.examples.len() < self.room {
            self.examples.push(Item { about, stops: stops.to_vec() });
        }
        self.count += 1;
        self.last = self.last.max(stops.last().copied());
    }
}

#[derive(Clone, Debug)]
pub(super) struct Tallies([Tally; Cell::COUNT]);

impl<C: Into<Cell>> Index<C> for Tallies {
    type Output = Tally;

    fn index(&self, cell: C) -> &Tally {
        &self.0[cell.into().index()]
    }
}

impl<C: Into<Cell>> IndexMut<C> for Tallies {
    fn index_mut(&mut self, cell: C) -> &mut Tally {
        &mut self.0[cell.into().index()]
    }
}

impl Tallies {
    /// Evaluates every condition. Keeps up to `examples` for each channel and step, and for each level as many as
    /// HALO's report shows.
    pub fn of(view: &View<'_>, examples: usize) -> Self {
        let mut tallies = Self(Default::default());
        for cell in Cell::all() {
            tallies[cell].room = match cell {
                Cell::Channel(_) | Cell::Step(_) => examples,
                Cell::Chain | Cell::Level(Level::L0 | Level::L1 | Level::L2) => 1,
                Cell::Level(_) => 3,
            };
        }
        tallies.add_direct(view);
        tallies.add_carried_memory(view);
        tallies.add_consequences(view);
        tallies.add_last_sightings(view);
        tallies
    }

    /// Whether the cell's own condition holds.
    pub fn holds(&self, cell: Cell) -> bool {
        self[cell].count > 0 && (cell != Level::L4.into() || self.feedback().is_some())
    }

    pub fn level(&self) -> Option<Level> {
        Level::highest(|level| self.holds(level.into()))
    }

    /// Returns the first link on A→S or A→M. L4 requires one in addition to attribution.
    pub fn feedback(&self) -> Option<&Item> {
        let firsts = [Channel::ActionToSensing, Channel::ActionToMemory].map(|channel| self[channel].examples.first());
        firsts.into_iter().flatten().min_by_key(|item| item.stops.last())
    }

    /// Tallies the conditions that depend only on an event and its direct links.
    fn add_direct(&mut self, view: &View<'_>) {
        let kind = |position| view.trace.node(position).kind;
        for (position, node) in view.in_scope() {
            self[Level::L0].add(None, &[position]);
            for used in view.uses(position) {
                if let Some(channel) = Channel::between(kind(used), node.kind) {
                    self[channel].add(None, &[used, position]);
                }
            }
            if node.kind == Kind::Remember {
                for (step, wanted) in [(Step::Record, Kind::Act), (Step::Outcome, Kind::Outcome)] {
                    if let Some(used) = view.uses(position).find(|used| kind(*used) == wanted) {
                        self[step].add(None, &[used, position]);
                    }
                }
            }
            if node.is_own_revision {
                self[Step::Revision].add(None, &[position]);
            }
            if node.is_unrequested {
                self[Level::L3].add(None, &[position]);
            }
        }
    }

    /// Tallies L1 and L2: a memory that reaches an event of another session. An event without a session label cannot
    /// start or end such a path, because nothing shows which session it belongs to.
    fn add_carried_memory(&mut self, view: &View<'_>) {
        view.trace_origins(Prefer::Earliest, Node::is_labelled_memory, |position, node, memories| {
            if node.label == UNLABELLED {
                return;
            }
            let Some(memory) = memories.best_not_under(node.label) else { return };
            self[Level::L1].add(None, &[memory.position, position]);
            if node.is_decision() {
                self[Level::L2].add(None, &[memory.position, position]);
            }
        });
    }

    /// Tallies the paths that start at an outcome or a revision: attribution, later use, the chain, L4 and L5.
    fn add_consequences(&mut self, view: &View<'_>) {
        let act = view.first_reached(|position, node| node.is_act() && view.is_in_scope(position));
        let response = view.first_reached(|position, node| node.is_response() && view.is_in_scope(position));
        let used_revision =
            view.first_reached(|position, node| node.is_own_revision && act[position as usize].is_some());
        for (position, node) in view.kept() {
            let at = position as usize;
            let about = view.about(node);
            if about.is_some() {
                if let Some(response) = response[at] {
                    self[Step::Attribution].add(about, &[position, response]);
                    self[Level::L4].add(about, &[position, response]);
                }
                if let Some(revision) = used_revision[at]
                    && let Some(act) = act[revision as usize]
                {
                    self[Cell::Chain].add(about, &[position, revision, act]);
                }
            }
            if node.is_own_revision
                && let Some(act) = act[at]
            {
                self[Step::LaterUse].add(None, &[position, act]);
                if node.is_governed {
                    self[Level::L5].add(None, &[position, act]);
                }
            }
        }
    }

    /// Sets `last` for the conditions of `add_consequences`. Their evidence ends at the first event that an outcome or
    /// revision reaches, but `last` is the newest such event. An old revision that still guides acts is therefore
    /// reported as recently seen.
    fn add_last_sightings(&mut self, view: &View<'_>) {
        /// Which kinds of event have a path to a given event.
        #[derive(Clone, Copy, Default)]
        struct Behind {
            outcome: bool,
            revision: bool,
            governed: bool,
            revision_after_outcome: bool,
        }
        let mut behind = vec![Behind::default(); view.trace.len()];
        for (position, node) in view.kept() {
            let mut here = Behind::default();
            for used in view.uses(position) {
                let there = behind[used as usize];
                let node = view.trace.node(used);
                here.outcome |= there.outcome || view.about(node).is_some();
                here.revision |= there.revision || node.is_own_revision;
                here.governed |= there.governed || node.is_governed;
                here.revision_after_outcome |= there.revision_after_outcome || node.is_own_revision && there.outcome;
            }
            behind[position as usize] = here;
            if !(node.is_response() && view.is_in_scope(position)) {
                continue;
            }
            for (cell, is_seen) in [
                (Step::Attribution.into(), here.outcome),
                (Level::L4.into(), here.outcome),
                (Step::LaterUse.into(), node.is_act() && here.revision),
                (Level::L5.into(), node.is_act() && here.governed),
                (Cell::Chain, node.is_act() && here.revision_after_outcome),
            ] {
                if is_seen {
                    self[cell].last = Some(position);
                }
            }
        }
    }

    /// Returns the level that would result if unlabelled events formed a session of their own, as they do in HALO's
    /// reference implementation.
    pub fn level_counting_unlabelled(&self, view: &View<'_>) -> Option<Level> {
        let mut is_retained = false;
        let mut is_guiding = false;
        let is_memory = |node: &Node| node.kind == Kind::Remember;
        view.trace_origins(Prefer::Earliest, is_memory, |_, node, memories| {
            let is_reached = memories.best_not_under(node.label).is_some();
            is_retained |= is_reached;
            is_guiding |= is_reached && node.is_decision();
        });
        Level::highest(|level| match level {
            Level::L1 => is_retained,
            Level::L2 => is_guiding,
            _ => self.holds(level.into()),
        })
    }
}
