//! The suite, and the part of its ledger cases that needs no ledger.

use hindlog_halo_analysis::sealed::{AgentOpening, Claim, MAX_EVENTS, ProofFile, Statement, WriteError};
use hindlog_halo_analysis::{Event, Scope, Trace};
use hindlog_local_log::InclusionPath;
use hindlog_wire::{hex, json as strict};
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
        let last_five = events.iter().skip(events.len().saturating_sub(5)).map(|event| event.list_columns().join(" "));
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

#[test]
fn each_valid_proof_is_written_again_byte_for_byte() {
    for case in cases("level-proof").iter().filter(|case| case["expect"]["valid"] == true) {
        let proof = strict::Value::from_typed(&case["input"]["proof"]).unwrap();
        let file = ProofFile::read(&proof).unwrap();
        let verified = file.verify_level().unwrap();
        let agent = AgentOpening { nonce: proof["agent"]["nonce"].as_digest().unwrap(), name: &verified.agent };
        let claim = Claim { agent, level: verified.level };

        let mut records = Vec::new();
        for (record, item) in file.records().iter().zip(proof["events"].as_array().unwrap()) {
            let mut capsule = record.capsule.clone();
            capsule.as_object_mut().unwrap().insert("capsule_id", record.id);
            let path = hex::decode(item["inclusion"].as_str().unwrap()).unwrap();
            records.push((capsule, InclusionPath::from_cbor(&path).unwrap()));
        }
        assert_eq!(claim.write_proof(file.checkpoint(), records.clone()), Ok(format!("{proof}\n")));

        records[0].0.as_object_mut().unwrap().insert("added", true);
        let position = file.records()[0].position;
        assert_eq!(claim.write_proof(file.checkpoint(), records.clone()), Err(WriteError::NotIncluded { position }));

        let too_many = vec![(strict::Value::Null, records[0].1.clone()); MAX_EVENTS + 1];
        assert_eq!(claim.write_proof(file.checkpoint(), too_many), Err(WriteError::TooManyEvents(MAX_EVENTS + 1)));
    }
}

#[test]
fn a_statement_is_rebuilt_from_its_event() {
    for case in cases("sealed-event").iter().filter(|case| case["expect"]["valid"] == true) {
        let read = Statement::of(&strict::Value::from_typed(&case["input"]["header"]).unwrap()).unwrap();
        let record_of = |id| read.uses.iter().chain(read.about.iter().flatten()).find(|link| link.id == id)?.record;
        let rebuilt = Statement::new(&read.to_event(), read.agent, read.session, record_of);
        assert_eq!(Statement { imported: read.imported, ..rebuilt }, read);
    }
}
