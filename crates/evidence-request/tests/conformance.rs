//! The two suites, over the repository's fixtures.

use hindlog_evidence_request::conformance::{PERSONAL_HISTORY_SUITE, SUITE};

#[test]
fn the_evidence_request_suite_passes() {
    SUITE.assert_passes(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/evidence-request"));
}

#[test]
fn the_personal_history_suite_passes() {
    PERSONAL_HISTORY_SUITE.assert_passes(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/personal-history"));
}
