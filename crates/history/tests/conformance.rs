//! The suite's cases.

#[test]
fn every_case_passes() {
    hindlog_history::conformance::SUITE.assert_passes(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/history"));
}
