//! The draft's suite.

#[test]
fn every_case_passes() {
    hindlog_local_log::conformance::SUITE
        .assert_passes(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/local-log"));
}
