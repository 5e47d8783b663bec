//! The analysis. It is deterministic, and takes time linear in the number of events and links.

mod conditions;
mod gap;
mod paths;
mod view;

use conditions::{Item, Tallies};
pub use paths::Path;
use view::View;

use crate::trace::{Node, Position, UNLABELLED};
use crate::{Cell, CellFinding, Evidence, Hint, Kind, Level, NextStep, Note, Report, Scope, Sighting, Step, Trace};

/// The result of analysing one scope of a trace. It borrows the trace, so that [`Analysis::explain`] can find paths
/// later.
#[derive(Clone, Debug)]
pub struct Analysis<'a> {
    view: View<'a>,
    scope: Scope,
    tallies: Tallies,
}

impl Trace {
    /// Evaluates every condition on the events in `scope`, and keeps up to three examples of each.
    pub fn analyse(&self, scope: &Scope) -> Analysis<'_> {
        Analysis::new(self, scope, 3)
    }

    /// Like [`Trace::analyse`], but keeps up to `examples` (at least one) for each channel and step, so that a test can
    /// compare all the evidence.
    #[cfg(feature = "conformance")]
    pub fn analyse_keeping(&self, scope: &Scope, examples: usize) -> Analysis<'_> {
        Analysis::new(self, scope, examples.max(1))
    }
}

impl<'a> Analysis<'a> {
    fn new(trace: &'a Trace, scope: &Scope, examples: usize) -> Self {
        let view = View::new(trace, scope);
        Self { tallies: Tallies::of(&view, examples), view, scope: scope.clone() }
    }

    /// Returns the highest level whose condition holds together with the conditions of all lower levels, or `None` if
    /// the scope has no events.
    pub fn level(&self) -> Option<Level> {
        self.tallies.level()
    }

    /// Builds the report. `agent` is only the name to display.
    pub fn report(&self, agent: &str) -> Report {
        let mut has_label = vec![false; self.view.trace.label_count()];
        for (_, node) in self.view.in_scope() {
            has_label[node.label as usize] = true;
        }
        has_label[UNLABELLED as usize] = false;
        let labels = has_label.into_iter().filter(|seen| *seen).count() as u64;
        let events = self.tallies[Level::L0].count;
        let times = || self.view.in_scope().filter_map(|(_, node)| node.time);
        let chain = self.tallies[Cell::Chain].examples.first();
        let chain = chain.into_iter().flat_map(|item| item.about.iter().chain(&item.stops));
        Report {
            agent: agent.into(),
            scope: self.scope.clone(),
            events,
            sessions: labels.max(events.min(1)),
            from: times().next(),
            to: times().next_back(),
            level: self.level(),
            chain: chain.map(|position| self.view.trace.id(*position)).collect(),
            notes: self.notes(labels),
            next_step: self.next_step(agent),
            findings: Cell::all().map(|cell| self.finding(cell)).collect(),
        }
    }

    fn next_step(&self, agent: &str) -> Option<NextStep> {
        let supported = self.level()?;
        let level = Level::ALL.into_iter().find(|level| *level > supported)?;
        let has_telemetry = self.view.in_scope().any(|(_, node)| node.is_from_telemetry);
        let is_partial = self.scope.describe().is_some();
        Some(NextStep { level, gap: self.gap_before(level)?, agent: agent.into(), has_telemetry, is_partial })
    }

    fn finding(&self, cell: Cell) -> CellFinding {
        let tally = &self.tallies[cell];
        let trace = self.view.trace;
        let observed = self.tallies.holds(cell);
        let sighting = |position: Position| Sighting { id: trace.id(position), time: trace.node(position).time };
        CellFinding {
            observed,
            evidence: tally.examples.iter().filter_map(|item| self.evidence(cell, item)).collect(),
            hint: if observed { None } else { self.hint(cell) },
            count: if observed { tally.count } else { 0 },
            last: if observed { tally.last.map(sighting) } else { None },
        }
    }

    fn evidence(&self, cell: Cell, item: &Item) -> Option<Evidence> {
        let id = |position| self.view.trace.id(position);
        let from = id(*item.stops.first()?);
        let to = id(*item.stops.last()?);
        Some(match item.about {
            Some(act) => Evidence::Attribution { act: id(act), outcome: from, user: to },
            // HALO names only the revision for L5.
            None if from == to || cell == Level::L5.into() => Evidence::Event(from),
            None => Evidence::Link { used: from, user: to },
        })
    }

    fn hint(&self, cell: Cell) -> Option<Hint> {
        let (hint, applies): (_, fn(&Node) -> bool) = match cell {
            Cell::Step(Step::Outcome) => (Hint::OutcomeNotKept, |node| node.kind == Kind::Outcome),
            Cell::Step(Step::Attribution) => (Hint::OutcomeNotUsed, |node| node.has_about),
            Cell::Step(Step::Revision) => (Hint::NotByAgent, |node| node.kind == Kind::Revise),
            _ => return None,
        };
        if self.view.in_scope().any(|(_, node)| applies(node)) { Some(hint) } else { None }
    }

    fn notes(&self, labels: u64) -> Vec<Note> {
        let view = &self.view;
        let mut notes = Vec::new();
        if let Some(level) = self.level() {
            if labels == 0 {
                notes.push(Note::NoLabels);
            }
            if level < Level::L2
                && view.kept().any(|(_, node)| node.label == UNLABELLED)
                && let Some(would_be) = self.tallies.level_counting_unlabelled(view)
                && would_be > level
            {
                notes.push(Note::UnlabelledCostLevel { would_be });
            }
            if self.scope.label.is_some() && !self.scope.context {
                notes.push(Note::OneSession);
            }
            let cited =
                view.in_scope().flat_map(|(position, node)| view.trace.uses(position).iter().chain(&node.about_act));
            let links =
                cited.filter(|&&cited| !view.keeps(cited) && !view.trace.node(cited).is_retracted).count() as u64;
            if links > 0 {
                notes.push(Note::DroppedLinks { links });
            }
            if self.tallies.holds(Level::L5.into()) && !self.tallies.holds(Cell::Chain) {
                notes.push(Note::L5WithoutChain);
            }
        }
        let events = view.in_scope().filter(|(_, node)| node.is_from_telemetry).count() as u64;
        if events > 0 {
            notes.push(Note::FromTelemetry { events });
        }
        if view.retracted > 0 {
            notes.push(Note::Retracted { events: view.retracted });
        }
        notes
    }
}
