//! The suite's cases, and what is reported beside their verdicts.

use hindlog_evidence_bundle::conformance::SUITE;
use hindlog_evidence_bundle::wire::json::{self, Value};
use hindlog_evidence_bundle::{Policy, Verdict, verify};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/evidence-bundle");

fn bundle_of(case: &str) -> Value {
    let cases = SUITE.load(FIXTURES.as_ref()).unwrap().cases;
    let case = cases.iter().find(|each| each.kind == "verify" && each.name == case).unwrap();
    json::parse(case.input["json"].as_str().unwrap().as_bytes()).unwrap()
}

#[test]
fn every_case_passes() {
    SUITE.assert_passes(FIXTURES);
}

#[test]
fn what_the_verdict_passes_over_is_remarked_on() {
    for (case, expected) in [
        ("good-all-disclosed-with-extensions", &[][..]),
        ("unchecked-who-signed-the-checkpoint", &["signer_differs"]),
        ("unchecked-reference-of-type-capsule", &["reference_not_carried"]),
        ("unchecked-stranger-listed-as-missing", &["signer_differs", "record_not_logged"]),
        ("unchecked-countersignature", &["member_unverified"]),
        ("unchecked-float-leaves-no-digest", &["no_digest"]),
        (
            "unchecked-statements-of-the-producer",
            &["payloads_mode_untrue", "suppressed_field_disclosed", "producer_key_unused", "member_unverified"],
        ),
    ] {
        let bundle = bundle_of(case);
        let report = verify(&bundle, &Policy::default());
        assert_ne!(report.verdict(), Verdict::Invalid, "{case}");
        assert_eq!(report.remarks().iter().map(|remark| remark.code()).collect::<Vec<_>>(), expected, "{case}");
    }
}

#[test]
fn a_bundle_is_proven_only_if_every_record_is_logged_and_every_signer_is_trusted() {
    let is_proven = |case, trusted: usize| {
        let bundle = bundle_of(case);
        let report = verify(&bundle, &Policy::default());
        let signers: Vec<_> = report.signers().into_iter().take(trusted).collect();
        report.is_proven_under(&signers)
    };
    assert!(is_proven("good-selected", 1));
    assert!(!is_proven("good-selected", 0));
    assert!(!is_proven("unchecked-who-signed-the-checkpoint", 1));
    for case in
        ["unchecked-stranger-listed-as-missing", "good-no-log-proof", "checkpoint-unsigned", "selection-unknown"]
    {
        assert!(!is_proven(case, usize::MAX), "{case}");
    }
}

#[test]
fn an_unknown_selection_does_not_hide_a_false_proof() {
    for (case, false_proofs) in [("good-selected", 0), ("selected-proof-altered", 1)] {
        let mut bundle = bundle_of(case);
        let completeness = bundle.as_object_mut().unwrap().get_mut("completeness").unwrap();
        completeness.as_object_mut().unwrap().insert("selection", "of-another-kind");
        let report = verify(&bundle, &Policy::default());
        assert_eq!(report.verdict(), Verdict::Incomplete, "{case}");
        assert_eq!(report.false_proofs().len(), false_proofs, "{case}");
    }
}
