//! The analysis: time linear in events and links, and the same findings for the same trace.

mod conditions;
mod paths;
mod view;

use conditions::{Item, Tallies};
pub use paths::Path;
use view::View;

use crate::trace::{Node, Position, UNLABELLED};
use crate::{Cell, CellFinding, Evidence, Hint, Kind, Level, Note, Report, Scope, Sighting, Step, Trace};

/// What one scope of a trace shows. It borrows the trace, so that it can still find paths.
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

    /// The highest level whose condition holds together with all below it; `None` if the scope has no events.
    pub fn level(&self) -> Option<Level> {
        self.tallies.level()
    }

    /// The findings, under the name by which readers know the agent.
    pub fn report(&self, agent: &str) -> Report {
        let mut has_label = vec![false; self.view.trace.label_count()];
        self.view.in_scope().for_each(|(_, node)| has_label[node.label as usize] = true);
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
            findings: Cell::all().map(|cell| self.finding(cell)).collect(),
        }
    }

    fn finding(&self, cell: Cell) -> CellFinding {
        let (tally, trace, observed) = (&self.tallies[cell], self.view.trace, self.tallies.holds(cell));
        let sighting = |position: Position| Sighting { id: trace.id(position), time: trace.node(position).time };
        CellFinding {
            observed,
            evidence: tally.examples.iter().filter_map(|item| self.evidence(cell, item)).collect(),
            hint: if observed { None } else { self.hint(cell) },
            count: if observed { tally.count } else { 0 },
            last: tally.last.filter(|_| observed).map(sighting),
        }
    }

    fn evidence(&self, cell: Cell, item: &Item) -> Option<Evidence> {
        let id = |position| self.view.trace.id(position);
        let (from, to) = (id(*item.stops.first()?), id(*item.stops.last()?));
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
        self.view.in_scope().any(|(_, node)| applies(node)).then_some(hint)
    }

    fn notes(&self, labels: u64) -> Vec<Note> {
        let view = &self.view;
        let retracted = (view.retracted > 0).then_some(Note::Retracted { events: view.retracted });
        let Some(level) = self.level() else { return retracted.into_iter().collect() };

        let has_unlabelled = view.kept().any(|(_, node)| node.label == UNLABELLED);
        let would_be = (level < Level::L2 && has_unlabelled).then(|| self.tallies.level_counting_unlabelled(view));
        let cited =
            view.in_scope().flat_map(|(position, node)| view.trace.uses(position).iter().chain(&node.about_act));
        let links = cited.filter(|&&cited| !view.keeps(cited) && !view.trace.node(cited).is_retracted).count() as u64;
        let is_chainless = self.tallies.holds(Level::L5.into()) && !self.tallies.holds(Cell::Chain);
        let notes = [
            (labels == 0).then_some(Note::NoLabels),
            would_be
                .flatten()
                .filter(|would_be| *would_be > level)
                .map(|would_be| Note::UnlabelledCostLevel { would_be }),
            (self.scope.label.is_some() && !self.scope.context).then_some(Note::OneSession),
            (links > 0).then_some(Note::DroppedLinks { links }),
            is_chainless.then_some(Note::L5WithoutChain),
            retracted,
        ];
        notes.into_iter().flatten().collect()
    }
}
