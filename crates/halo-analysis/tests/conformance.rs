//! The suite, and the parts of its server cases that need no server.

use std::collections::HashMap;

use hindlog_halo_analysis::{Event, EventId, Refusal, Scope, Submission, Trace, agent_name};
use serde::Deserialize;
use serde_json::{Value, json};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/halo");

fn cases(kind: &str) -> Vec<Value> {
    let file: Value = serde_json::from_slice(&std::fs::read(format!("{FIXTURES}/{kind}.json")).unwrap()).unwrap();
    file["cases"].as_array().unwrap().clone()
}

#[test]
fn every_case_passes() {
    hindlog_halo_analysis::conformance::SUITE.assert_passes(FIXTURES);
}

/// Offers one tool call to `stored`, and describes the result as the cases do.
fn log(stored: &mut HashMap<EventId, Event>, call: &Value, default_agents: [&str; 2]) -> Value {
    let mut arguments = call["arguments"].clone();
    arguments["kind"] = call["tool"].as_str().unwrap().trim_start_matches("halo_").into();
    let Ok(submission) = Submission::deserialize(arguments) else { return json!({"status": "invalid"}) };
    let agent = agent_name([submission.agent.as_str()].into_iter().chain(default_agents));
    let own = submission.cited().into_iter().filter_map(|id| stored.get(&id)).filter(|event| event.agent == agent);
    let kinds: HashMap<_, _> = own.map(|event| (event.id, event.kind)).collect();
    let id = EventId::new(stored.len() as u64 + 1).unwrap();
    match submission.check(id, 0, agent, |id| kinds.get(&id).copied()) {
        Err(Refusal::Missing { .. }) => json!({"status": "invalid"}),
        Err(ref refusal @ Refusal::UnknownIds(ref ids)) => {
            json!({"status": "refused", "reason": refusal.code(), "ids": ids})
        }
        Err(refusal) => json!({"status": "refused", "reason": refusal.code()}),
        Ok(accepted) => {
            let reply = json!({"id": id, "agent": agent, "session": accepted.event.session, "note": accepted.note()});
            stored.insert(id, accepted.event);
            json!({"status": "stored", "reply": reply})
        }
    }
}

#[test]
fn logging_checks_and_trace_lines_match_the_reference_server() {
    for case in cases("logging") {
        let (input, mut stored) = (&case["input"], HashMap::new());
        let default_agents = ["server_agent", "client"].map(|name| input[name].as_str().unwrap());
        for (call, expected) in
            input["calls"].as_array().unwrap().iter().zip(case["expect"]["results"].as_array().unwrap())
        {
            if call["tool"] != "halo_trace" {
                assert_eq!(log(&mut stored, call, default_agents), *expected, "{call}");
            }
            for line in expected["lines"].as_array().into_iter().flatten().map(|line| line.as_str().unwrap()) {
                let id: EventId = line.split(' ').next().unwrap().parse().unwrap();
                assert_eq!(stored[&id].trace_line(), line);
            }
        }
        assert_eq!(stored.len(), case["expect"]["rows"].as_array().unwrap().len());
    }
}

#[test]
fn a_reference_ledgers_events_read_back_and_give_its_header_and_lines() {
    for expected in cases("ledger").iter().map(|case| &case["expect"]) {
        let events = Vec::<Event>::deserialize(&expected["events"]).unwrap();
        assert_eq!(json!(events), expected["events"]);
        let last_five = events.iter().skip(events.len().saturating_sub(5)).map(Event::list_line);
        assert_eq!(Value::from_iter(last_five), expected["list_last_5"]);

        let mut trace = Trace::default();
        events.iter().for_each(|event| trace.push(event).unwrap());
        let report = json!(trace.analyse(&Scope::default()).report(""));
        let header = report["from"].as_str().zip(report["to"].as_str()).map(|(from, to)| {
            json!({"events": report["events"], "sessions": report["sessions"], "from": from[..16], "to": to[..16]})
        });
        assert_eq!(json!(header), expected["header"]);
    }
}
