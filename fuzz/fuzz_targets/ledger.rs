//! No lines make the ledger check panic, or report more than it read.
#![no_main]

use hindlog_evidence_layer::ledger::{CheckedLine, LedgerCheck};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut check = LedgerCheck::new(&[]);
    for line in bytes.split(|byte| *byte == b'\n') {
        check.push(CheckedLine::keeping(line.into()));
    }
    let report = check.finish();
    assert!(report.covered <= report.records && report.records <= report.lines);
});
