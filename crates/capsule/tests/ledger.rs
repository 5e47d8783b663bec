//! Ledgers that the two capsule-emit packages wrote.

use hindlog_capsule::conformance::result;
use hindlog_capsule::disclosure::{self, Field};
use hindlog_capsule::ledger::{Line, LineError, LineKind, Manifest, ManifestError};
use hindlog_capsule::wire::json::{self, Value};
use hindlog_capsule::wire::{Digest, object};
use hindlog_capsule::{Authorship, Capsule, store};

const PYTHON: &str = "capsule-ledger/segments/seg-000001.jsonl";

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{}/../../fixtures/capsule/peer-ledger/{path}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

fn parse(text: &str) -> Value {
    json::parse(text.as_bytes()).unwrap()
}

fn lines(path: &str) -> Vec<Value> {
    read(path).lines().map(parse).collect()
}

fn first(kind: LineKind) -> Value {
    lines(PYTHON).into_iter().find(|line| LineKind::of(line) == Ok(kind)).unwrap()
}

fn with(mut line: Value, name: &str, value: impl Into<Value>) -> Value {
    line.as_object_mut().unwrap().insert(name, value);
    line
}

#[test]
fn both_peer_ledgers_give_their_expected_results() {
    for (ledger, expected) in [(PYTHON, "expected.json"), ("rust-ledger/capsules.jsonl", "rust-expected.json")] {
        let lines = lines(ledger);
        let expected = parse(&read(expected));
        let capsules: Vec<_> = lines.iter().filter(|l| LineKind::of(l) == Ok(LineKind::Capsule)).cloned().collect();
        assert_eq!(Value::from(capsules.len()), expected["capsules"]);
        let mut reports = store::verify_all(&capsules).into_iter();
        let wanted = expected["lines"].as_array().unwrap();
        assert_eq!(lines.len(), wanted.len());
        for (line, wanted) in lines.iter().zip(wanted) {
            assert_eq!(wanted["line_kind"], LineKind::of(line).unwrap().as_str());
            let id = match Line::check(line).unwrap() {
                Line::Capsule(check) => {
                    assert_eq!(wanted["signature"], check.authorship.as_str());
                    assert!(check.authorship.signer().is_none_or(|key| expected["key_id"] == Value::from(key)));
                    assert_eq!(wanted["result"], Value::from_typed(&result(&reports.next().unwrap())).unwrap());
                    check.passed().unwrap()
                }
                Line::Stamp { checkpoint, cose, .. } => cose.and(checkpoint.digest().ok()).unwrap(),
                Line::Disclosure { id, authorship } => {
                    assert_eq!(authorship, Authorship::Authored(expected["key_id"].parsed().unwrap()));
                    id
                }
                Line::Padding => continue,
                other => panic!("{other:?}"),
            };
            assert_eq!(wanted["capsule_id"], Value::from(id));
        }
    }
}

#[test]
fn a_capsule_cannot_hide_behind_a_kind() {
    let capsule = first(LineKind::Capsule);
    for kind in ["checkpoint_stamp", "checkpoint_witness_backfill", "disclosure_record"] {
        assert!(matches!(Line::check(&with(capsule.clone(), "kind", kind)), Err(LineError::ExtraMember(..))));
    }
    for kind in [Value::from("capsule"), "padding".into(), "note".into(), Value::Null] {
        assert_eq!(Line::check(&with(capsule.clone(), "kind", kind)), Err(LineError::UnknownKind));
    }
}

#[test]
fn an_edited_disclosure_line_fails() {
    let line = first(LineKind::Disclosure);
    assert_eq!(Line::check(&with(line.clone(), "audience", "everyone")), Err(LineError::IdMismatch));
    assert!(matches!(Line::check(&with(line.clone(), "key_id", "00".repeat(32))), Err(LineError::Signature(_))));
    // The digest skips an empty member, so only the list of members can catch these.
    assert!(matches!(Line::check(&with(line.clone(), "x", Value::Null)), Err(LineError::ExtraMember(..))));
    assert!(matches!(Line::check(&with(line, "suppressed_fields", Value::Null)), Err(LineError::Member(..))));
}

#[test]
fn stamps_and_backfills_are_held_to_their_members() {
    let id = Digest::of("id");
    let stamp = Digest::of("stamp");
    let witness = Value::from(object! { "ts_url" => "w" });
    let backfill = Value::from(object! {
        "kind" => "checkpoint_witness_backfill", "v" => 1, "capsule_id" => id,
        "checkpoint_entry_digest" => stamp, "witness" => witness.clone(),
    });
    let parts = Line::WitnessBackfill { id, checkpoint_entry_digest: stamp, witness: &witness };
    assert_eq!(Line::check(&backfill), Ok(parts));
    let stamp = first(LineKind::Stamp);
    for (line, name) in [(&backfill, "witness"), (&backfill, "v"), (&stamp, "capsule_id"), (&stamp, "checkpoint_cose")]
    {
        let edited = with(line.clone(), name, 2);
        assert!(matches!(Line::check(&edited), Err(LineError::Member(_, member, _)) if member == name));
    }
}

#[test]
fn a_manifest_names_only_files_in_its_folder() {
    let manifest = Manifest::parse(read("capsule-ledger/manifest.json").as_bytes()).unwrap();
    assert!(matches!(manifest.segments(), [only] if only.name == "seg-000001.jsonl" && only.mounted));

    let parse = |names: &[&str], active: &str| {
        let segments: Vec<_> = names.iter().map(|name| object! { "name" => *name }).collect();
        Manifest::parse(object! { "active_segment" => active, "segments" => segments }.to_string().as_bytes())
    };
    for name in ["", "..", "../a", "/a", "a\\b", "c:a", "a\n"] {
        assert!(matches!(parse(&[name], name), Err(ManifestError::Name(_))), "{name:?}");
    }
    assert!(matches!(parse(&["a", "a"], "a"), Err(ManifestError::Repeated(_))));
    assert!(matches!(parse(&["a", "b"], "a"), Err(ManifestError::Active)));
    assert!(matches!(parse(&[], "a"), Err(ManifestError::Active)));
}

#[test]
fn the_peers_payloads_can_be_disclosed_and_no_others() {
    let lines = lines(PYTHON);
    let payloads = parse(&read("payloads.json"));
    assert_eq!(payloads.as_object().unwrap().len(), 29);
    for (id, values) in payloads.as_object().unwrap().iter() {
        let capsule = Capsule::check(lines.iter().find(|line| line["capsule_id"] == id).unwrap().clone()).unwrap();
        let values = values.as_object().unwrap();
        let envelope = disclosure::disclose(&capsule, values.iter().map(|(n, v)| (n.parse().unwrap(), v.clone())));
        let report = disclosure::verify(&envelope.unwrap());
        assert!(report.ok() && report.matched() == values.len());
        assert!(disclosure::disclose(&capsule, [(Field::AgentInput, "something else".into())]).is_err());
    }
}
