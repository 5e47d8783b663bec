//! The evidence-layer suite.

#[test]
fn every_case_passes() {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/evidence-layer");
    hindlog_evidence_layer::conformance::SUITE.assert_passes(fixtures);
}
