//! The linear analysis against a literal, slow reading of HALO's rules.

use std::collections::BTreeSet;

use hindlog_halo_analysis::Kind::{Act, Observe, Outcome, Recall, Remember, Revise};
use hindlog_halo_analysis::{
    About, Cell, Channel, Event, EventId, Governance, Kind, Level, MadeBy, Note, Scope, Step, Trace, Trigger, format_ts,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Events with even ids, so that a link to an odd id names nothing. An event's time is its index.
fn traces() -> impl Strategy<Value = Vec<Event>> {
    let event = (
        select(&[Observe, Remember, Remember, Recall, Act, Act, Outcome, Outcome, Revise, Revise][..]),
        select(&["", "a", "a", "b", "c"][..]),
        prop::collection::vec(select(&[2, 2, 2, 3, 4, 4, 6, 8, 20u64][..]), 0..5),
        prop::option::weighted(0.3, 1..7u64),
        prop::option::weighted(0.9, select(&[Trigger::Request, Trigger::SelfInitiated][..])),
        prop::option::weighted(0.9, select(&[MadeBy::Agent, MadeBy::Agent, MadeBy::User][..])),
        prop::option::weighted(0.9, select(&[Governance::Approved, Governance::Bounded, Governance::Ungoverned][..])),
    );
    prop::collection::vec(event, 0..45).prop_map(|events| {
        let numbered = events.into_iter().zip(1..);
        let mut last_act = None;
        Vec::from_iter(numbered.map(|((kind, session, distances, about, trigger, made_by, governance), index)| {
            let back = |distance| EventId::new((2 * index as u64).saturating_sub(distance));
            let mut seen = BTreeSet::new();
            let uses = distances.into_iter().filter_map(back).filter(|id| seen.insert(*id)).collect();
            let ts = format_ts(index);
            let session = session.into();
            let about = Some(About(about.map_or(last_act, back)));
            last_act = back(0).filter(|_| kind == Act).or(last_act);
            Event { ts, session, uses, about, trigger, made_by, governance, ..Event::new(back(0).unwrap(), kind) }
        }))
    })
}

struct Literal<'a> {
    events: Vec<&'a Event>,
    /// For each event, all events that have a path to it.
    behind: Vec<BTreeSet<EventId>>,
    ends_here: &'a dyn Fn(&Event) -> bool,
}

/// Every path that meets a condition, as the text of its item and its last event, grouped by what is counted.
type Found = Vec<Vec<(String, EventId)>>;

impl<'a> Literal<'a> {
    fn new(events: Vec<&'a Event>, ends_here: &'a dyn Fn(&Event) -> bool) -> Self {
        let mut literal = Self { events, behind: Vec::new(), ends_here };
        for event in literal.events.clone() {
            let mut seen = BTreeSet::new();
            let mut stack = vec![event];
            while let Some(user) = stack.pop() {
                stack.extend(literal.used_by(user).filter(|used| seen.insert(used.id)));
            }
            literal.behind.push(seen);
        }
        literal
    }

    fn get(&self, id: EventId) -> Option<&'a Event> {
        self.events.iter().copied().find(|event| event.id == id)
    }

    fn used_by(&self, user: &'a Event) -> impl Iterator<Item = &'a Event> {
        user.uses.iter().filter_map(|id| self.get(*id))
    }

    fn reached_from(&self, from: &Event) -> Vec<&'a Event> {
        self.events.iter().zip(&self.behind).filter(|(_, behind)| behind.contains(&from.id)).map(|(e, _)| *e).collect()
    }

    fn ends(&self, from: &Event, kinds: &[Kind]) -> impl Iterator<Item = EventId> {
        self.reached_from(from).into_iter().filter(|e| kinds.contains(&e.kind) && (self.ends_here)(e)).map(|e| e.id)
    }

    fn about(&self, outcome: &Event) -> Option<EventId> {
        self.get(outcome.about?.0?).filter(|act| act.kind == Act && outcome.kind == Outcome).map(|act| act.id)
    }

    fn find(&self, cell: Cell) -> Found {
        let found = self.events.iter().flat_map(|event| self.find_at(cell, event));
        found.filter(|paths| !paths.is_empty()).collect()
    }

    fn find_at(&self, cell: Cell, e: &'a Event) -> Found {
        let link = |used: &Event| (format!("{}→{}", used.id, e.id), e.id);
        let itself = |holds: bool| Vec::from_iter(holds.then(|| (e.id.to_string(), e.id)));
        let is_own = |e: &Event| e.kind == Revise && e.made_by == Some(MadeBy::Agent);
        let direct = |kind| self.used_by(e).filter(|u| u.kind == kind && e.kind == Remember).map(link).collect();
        let carried = || {
            let memories = self.events.iter().filter(|m| m.kind == Remember && self.reached_from(m).contains(&e));
            memories
                .filter(|m| m.session != e.session && !m.session.is_empty() && !e.session.is_empty())
                .map(|m| link(m))
        };
        vec![match (cell, self.about(e)) {
            (Cell::Step(Step::Attribution) | Cell::Level(Level::L4), Some(act)) => {
                self.ends(e, &[Act, Revise]).map(|x| (format!("{act}⇠{}→{x}", e.id), x)).collect()
            }
            (Cell::Chain, Some(act)) => {
                let revisions = self.reached_from(e).into_iter().filter(|r| is_own(r));
                let paths = revisions.flat_map(|r| self.ends(r, &[Act]).map(move |x| (r.id, x)));
                paths.map(|(r, x)| (format!("{act} {} {r} {x}", e.id), x)).collect()
            }
            (Cell::Step(Step::LaterUse), _) if is_own(e) => {
                self.ends(e, &[Act]).map(|x| (format!("{}→{x}", e.id), x)).collect()
            }
            (Cell::Level(Level::L5), _) if is_own(e) && e.governance.is_some_and(|g| g != Governance::Ungoverned) => {
                self.ends(e, &[Act]).map(|x| (e.id.to_string(), x)).collect()
            }
            _ if !(self.ends_here)(e) => Vec::new(),
            (Cell::Channel(channel), _) => {
                let links = self.used_by(e).filter(|u| Channel::between(u.kind, e.kind) == Some(channel));
                return links.map(|u| vec![link(u)]).collect();
            }
            (Cell::Step(Step::Record), _) => direct(Act),
            (Cell::Step(Step::Outcome), _) => direct(Outcome),
            (Cell::Step(Step::Revision), _) => itself(is_own(e)),
            (Cell::Level(Level::L0), _) => itself(true),
            (Cell::Level(Level::L1), _) => carried().collect(),
            (Cell::Level(Level::L2), _) if [Act, Observe, Outcome].contains(&e.kind) => carried().collect(),
            (Cell::Level(Level::L3), _) => itself(e.kind == Act && e.trigger == Some(Trigger::SelfInitiated)),
            _ => Vec::new(),
        }]
    }

    fn holds(&self, cell: Cell) -> bool {
        let has_feedback = || self.holds(Channel::ActionToSensing.into()) || self.holds(Channel::ActionToMemory.into());
        !self.find(cell).is_empty() && (cell != Level::L4.into() || has_feedback())
    }

    fn level(&self) -> Option<Level> {
        Level::ALL.into_iter().take_while(|level| self.holds((*level).into())).last()
    }
}

fn trace_of<'a>(events: impl IntoIterator<Item = &'a Event>) -> Trace {
    let mut trace = Trace::default();
    events.into_iter().for_each(|event| trace.push(event).unwrap());
    trace
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 600, ..Default::default() })]

    #[test]
    fn every_finding_is_the_literal_one(
        events in traces(),
        session in select(&["", "", "", "a"][..]),
        since in prop::option::weighted(0.3, 0..25i64),
        until in prop::option::weighted(0.3, 15..45i64),
        context in any::<bool>(),
        retracted in prop::collection::vec(1..90u64, 0..4),
    ) {
        let marked = |e: &Event| Event { retracted: retracted.contains(&e.id.number()), ..e.clone() };
        let trace = trace_of(&Vec::from_iter(events.iter().map(marked)));
        let analysis = trace.analyse_keeping(&Scope::default().session(session).window(since, until).with_context(context), usize::MAX);
        let report = analysis.report("");

        let window = since.unwrap_or(0)..until.unwrap_or(99);
        let in_scope = |e: &Event| (session.is_empty() || e.session == session) && window.contains(&(e.id.number() as i64 / 2));
        let kept = events.iter().filter(|e| !retracted.contains(&e.id.number()) && (context || in_scope(e)));
        let literal = Literal::new(kept.collect(), &in_scope);

        prop_assert_eq!(report.level, literal.level());
        for cell in Cell::all() {
            let found = literal.find(cell);
            let finding = report.finding(cell);
            let items = found.iter().map(|paths| paths[0].0.clone());
            let shown = Vec::from_iter(finding.evidence.iter().map(ToString::to_string));
            match cell {
                Cell::Chain => {
                    let chain = Vec::from_iter(report.chain.iter().map(ToString::to_string)).join(" ");
                    prop_assert_eq!(chain, items.take(1).collect::<String>());
                }
                Cell::Level(level) => prop_assert_eq!(shown, Vec::from_iter(items.take(if level < Level::L3 { 1 } else { 3 }))),
                _ => prop_assert_eq!(shown, Vec::from_iter(items)),
            }
            let counted = if literal.holds(cell) { found } else { Vec::new() };
            prop_assert_eq!((finding.observed, finding.count), (!counted.is_empty(), counted.len() as u64));
            prop_assert_eq!(finding.last.map(|last| last.id), counted.iter().flatten().map(|path| path.1).max());

            let paths = analysis.explain(cell);
            prop_assert!(paths.len() >= finding.evidence.len());
            for link in paths.iter().flat_map(|path| path.events.windows(2)) {
                prop_assert!(literal.used_by(literal.get(link[1]).unwrap()).any(|used| used.id == link[0]));
            }
        }

        let chosen = Vec::from_iter(analysis.level_evidence().into_iter().map(|id| literal.get(id).unwrap()));
        prop_assert!(chosen.iter().filter_map(|e| literal.about(e)).all(|act| chosen.iter().any(|e| e.id == act)));
        let alone = Literal::new(chosen, &|_| true).level();
        prop_assert!(alone == report.level || context && alone > report.level);
    }

    #[test]
    fn the_note_on_unlabelled_events_gives_the_level_with_them_labelled(mut events in traces()) {
        events.iter_mut().filter(|event| event.session != "a").for_each(|event| event.session.clear());
        let report = trace_of(&events).analyse(&Scope::default()).report("");
        events.iter_mut().for_each(|event| event.session.push('!'));
        let labelled = Literal::new(events.iter().collect(), &|_| true).level();
        let noted = report.notes.iter().find_map(|note| match note {
            Note::UnlabelledCostLevel { would_be } => Some(*would_be),
            _ => None,
        });
        prop_assert_eq!(noted, labelled.filter(|_| labelled > report.level));
    }
}
