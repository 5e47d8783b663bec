//! The suite, and the part of its ledger cases that needs no ledger.

use hindlog_halo_analysis::{Event, Scope, Trace};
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
