//! The suite's cases.

#[test]
fn every_case_passes() {
    hindlog_capsule::conformance::SUITE.assert_passes(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/capsule"));
}
