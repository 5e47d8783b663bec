//! Reports, paths and refusals, through the public API.

use hindlog_halo_analysis::{
    Cell, Channel, Comparison, Event, EventId, Kind, Level, Note, Refusal, Report, Scope, Step, Submission, Trace,
    TraceError, agent_name, escape_markdown, format_ts,
};
use serde::Deserialize;
use serde_json::json;

const START: i64 = 1_800_000_000;
const HOUR: i64 = 3600;

fn id(number: u64) -> EventId {
    EventId::new(number).unwrap()
}

/// A gateway learns to avoid a slow provider. Event n is logged n hours after `START`.
fn gateway() -> Vec<Event> {
    let events = json!([
        {"id": "e1", "session": "mon", "kind": "observe"},
        {"id": "e2", "session": "mon", "kind": "act", "uses": ["e1"], "trigger": "request"},
        {"id": "e3", "session": "mon", "kind": "outcome", "about": "e2"},
        {"id": "e4", "session": "mon", "kind": "remember", "uses": ["e2", "e3"]},
        {"id": "e5", "session": "tue", "kind": "recall", "uses": ["e4"]},
        {"id": "e6", "session": "tue", "kind": "revise", "uses": ["e5"], "made_by": "agent", "governance": "bounded"},
        {"id": "e7", "session": "tue", "kind": "observe"},
        {"id": "e8", "session": "tue", "kind": "act", "uses": ["e6", "e7"], "trigger": "self"},
        {"id": "e9", "session": "wed", "kind": "act", "uses": ["e4", "e6"], "trigger": "request"},
    ]);
    let timed = |event: Event| Event { ts: format_ts(START + HOUR * event.id.number() as i64), ..event };
    Vec::<Event>::deserialize(events).unwrap().into_iter().map(timed).collect()
}

fn trace_of(events: &[Event]) -> Trace {
    let mut trace = Trace::default();
    events.iter().for_each(|event| trace.push(event).unwrap());
    trace
}

fn report(events: &[Event], scope: &Scope) -> Report {
    trace_of(events).analyse(scope).report("gateway")
}

#[test]
fn a_closed_loop_in_each_form() {
    let report = report(&gateway(), &Scope::default());
    insta::assert_snapshot!("markdown", report.markdown());
    insta::assert_snapshot!("json", serde_json::to_string_pretty(&report).unwrap());
    insta::assert_snapshot!("mermaid", report.mermaid());
}

#[test]
fn a_session_alone_says_what_it_cannot_see_and_context_restores_it() {
    let scope = Scope::default().session(" tue ");
    insta::assert_snapshot!("one-session", report(&gateway(), &scope).markdown());
    let with_context = report(&gateway(), &scope.with_context(true));
    assert_eq!((with_context.level, with_context.events, with_context.notes), (Some(Level::L3), 4, vec![]));
}

#[test]
fn a_committed_session_is_shown_by_its_name() {
    let text = report(&gateway(), &Scope::default().session_labelled("Tuesday", "tue")).markdown();
    assert!(text.contains("4 events") && text.contains("session Tuesday") && !text.contains("tue"));
}

#[test]
fn an_empty_scope_is_one_line() {
    let text = report(&gateway(), &Scope::default().session("sun")).markdown();
    assert_eq!(text, "There are no events of gateway (session sun). `halo_guide` says what to log.\n");
}

#[test]
fn l4_says_which_half_is_missing() {
    let mut events = gateway();
    events[3].uses = vec![id(3)];
    let text = report(&events, &Scope::default()).markdown();
    assert!(
        text.contains(
            "| L4 Attributed outcomes | not observed | needs a link on A→S or A→M; attribution is observed |"
        )
    );
}

#[test]
fn l5_without_a_chain_is_flagged() {
    let mut events = gateway();
    events[5].uses.clear();
    let report = report(&events, &Scope::default());
    assert_eq!((report.level, report.notes), (Some(Level::L5), vec![Note::L5WithoutChain]));
}

#[test]
fn a_retraction_lowers_the_level_and_is_noted() {
    let mut events = gateway();
    events[7].retracted = true;
    let report = trace_of(&events).analyse(&Scope::default()).report("gateway");
    assert_eq!((report.level, report.notes), (Some(Level::L2), vec![Note::Retracted { events: 1 }]));
}

#[test]
fn periods_side_by_side() {
    let middle = Some(START + 7 * HOUR);
    let scopes = [Scope::default().window(None, middle), Scope::default().window(middle, None)];
    let reports = scopes.map(|scope| report(&gateway(), &scope));
    insta::assert_snapshot!("comparison", Comparison(&reports).markdown());
    let json = json!(Comparison(&reports));
    assert_eq!((&json["conditions"]["L3"], &json["differences"][0]), (&json!([false, true]), &json!("S->M")));
}

#[test]
fn any_cell_opens_into_paths() {
    let trace = trace_of(&gateway());
    let analysis = trace.analyse(&Scope::default());
    let explain =
        |cell: &str| Vec::from_iter(analysis.explain(cell.parse::<Cell>().unwrap()).iter().map(ToString::to_string));
    assert_eq!(explain("chain"), ["e2⇠e3→e4→e5→e6→e8"]);
    assert_eq!(explain("l4"), ["e2⇠e3→e4→e5→e6", "e2→e4"]);
    assert_eq!(explain("L5"), ["e6→e8"]);
    assert!(explain("M->S").is_empty());
    assert_eq!(
        ["sa", "later-use"].map(str::parse),
        [Ok(Cell::from(Channel::SensingToAction)), Ok(Step::LaterUse.into())]
    );
    assert!("A<-S".parse::<Cell>().is_err());
}

#[test]
fn level_evidence_takes_the_shortest_paths_not_the_first() {
    let trace = trace_of(&gateway());
    assert_eq!(trace.analyse(&Scope::default()).level_evidence(), [2, 3, 4, 6, 8, 9].map(id));
}

#[test]
fn a_very_deep_trace_needs_no_stack() {
    let mut trace = Trace::default();
    let depth = 200_000;
    for number in 1..=depth {
        let (kind, session) = if number == 1 { (Kind::Remember, "first") } else { (Kind::Recall, "second") };
        let kind = if number == depth { Kind::Observe } else { kind };
        let uses = Vec::from_iter(EventId::new(number - 1));
        trace.push(&Event { session: session.into(), uses, ..Event::new(id(number), kind) }).unwrap();
    }
    assert_eq!(trace.analyse(&Scope::default()).explain(Level::L2)[0].events.len() as u64, depth);
}

#[test]
fn what_no_ledger_could_hold_is_refused_and_changes_nothing() {
    let act = |number, uses: &[u64]| Event {
        uses: uses.iter().map(|n| id(*n)).collect(),
        ..Event::new(id(number), Kind::Act)
    };
    let mut trace = trace_of(&[Event::new(id(2), Kind::Observe), act(5, &[])]);
    assert_eq!(trace.push(&act(2, &[])), Err(TraceError::Duplicate(id(2))));
    assert_eq!(trace.push(&act(3, &[])), Err(TraceError::OutOfOrder { id: id(3), previous: id(5) }));
    assert_eq!(trace.push(&act(6, &[2, 6])), Err(TraceError::ForwardLink { id: id(6), cited: id(6) }));
    assert_eq!(trace.push(&Event { ts: "noon".into(), ..act(6, &[2]) }), Err(TraceError::Time(id(6))));
    assert_eq!(trace.push(&Event { agent: "other".into(), ..act(6, &[2]) }), Err(TraceError::OtherAgent(id(6))));
    trace.push(&act(6, &[2, 2])).unwrap();
    assert_eq!(
        (trace.len(), trace.analyse(&Scope::default()).report("").finding(Channel::SensingToAction).count),
        (3, 1)
    );
}

#[test]
fn users_text_stays_text() {
    let escaped = escape_markdown("my_bot | <b>*x*</b> [a](http://e.example)\n\u{1b}[2J\u{202e} _i_");
    assert_eq!(escaped, r"my_bot \| \<b\>\*x\*\</b\> \[a\](http\://e.example)\\n\\u{1b}\[2J\\u{202e} \_i\_");
    let event = Event { session: "a\nb".into(), target: Some("\u{1b}c".into()), ..Event::new(id(1), Kind::Revise) };
    assert_eq!(event.trace_line(), r"e1 [a\nb] revise:  {target=\u{1b}c}");
    let report = trace_of(&[event]).analyse(&Scope::default().session("a\nb")).report("x\n# y");
    assert!(
        report.markdown().starts_with("# HALO report: x\\\\n\\# y\n\n1 event in 1 session. Scope: session a\\\\nb.\n")
    );
}

#[test]
fn slips_that_the_reference_server_lets_through_are_refused_or_named() {
    let check = |offered: Submission| offered.check(id(1), 0, "a", |_| None);
    let refusal = |offered| check(offered).unwrap_err();
    let bare = |kind| Submission::new(kind, "x");
    assert_eq!(
        refusal(Submission { about: Some("".into()), ..bare(Kind::Outcome) }),
        Refusal::AboutNotAnAct("".into())
    );
    let revision = Submission { target: Some(" ".into()), ..bare(Kind::Revise) };
    assert_eq!(refusal(revision), Refusal::Missing { kind: Kind::Revise, member: "target" });
    let odd_ids = vec!["e²".to_string(), "e+1".into(), format!("e{}", "9".repeat(30))];
    assert_eq!(refusal(Submission { uses: odd_ids.clone(), ..bare(Kind::Recall) }), Refusal::UnknownIds(odd_ids));
    assert_eq!([agent_name([" ", "", " client "]), agent_name(["\u{1f}"])], ["client", "agent"]);

    let accepted =
        check(Submission { trigger: "self".parse().ok(), unknown: vec!["use".into()], ..bare(Kind::Observe) }).unwrap();
    assert_eq!((accepted.event.trigger, accepted.warnings().len()), (None, 3));
    assert_eq!(accepted.ignored, ["trigger", "use"]);
}

#[test]
fn following_each_next_step_leads_to_l5() {
    let starts = [
        json!([{"id": "e1", "kind": "observe"}]),
        json!([{"id": "e1", "kind": "remember"}]),
        json!([{"id": "e1", "kind": "remember", "session": "a"}, {"id": "e2", "kind": "recall", "session": "b"}]),
        json!([{"id": "e1", "kind": "act"}, {"id": "e2", "kind": "outcome", "about": "e1"}]),
    ];
    let mut codes = std::collections::BTreeSet::new();
    for start in starts {
        let mut events = Vec::<Event>::deserialize(start).unwrap();
        while let Some(step) = report(&events, &Scope::default()).next_step {
            assert!(events.len() < 12, "{step:?}");
            codes.insert(json!(step)["code"].to_string());
            let mut event = step.event();
            assert_eq!(event.remove("agent").unwrap(), "gateway");
            event.insert("id".into(), json!(id(events.len() as u64 + 1)));
            events.push(Event::deserialize(json!(event)).unwrap());
        }
        assert_eq!(report(&events, &Scope::default()).level, Some(Level::L5));
    }
    assert_eq!(codes.len(), 11, "{codes:?}");
}

#[test]
fn the_next_steps_command_holds_no_name_that_a_shell_would_read() {
    let trace = trace_of(&gateway()[..4]);
    let command = |agent| trace.analyse(&Scope::default()).report(agent).next_step.unwrap().command();
    assert_eq!(
        command("helper"),
        "hindlog halo log --agent helper --session LATER_SESSION --kind recall --uses e4 --summary TEXT"
    );
    assert!(command("$(reboot)").starts_with("hindlog halo log --agent AGENT --session"));
}
