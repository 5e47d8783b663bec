//! The two suites, over the repository's fixtures.

use hindlog_evidence_request::conformance::SUITE;

#[test]
fn the_evidence_request_suite_passes() {
    SUITE.assert_passes(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/evidence-request"));
}
