//! No bundle, permalink, shared page or file of a Mesh-LLM node is complete without a trusted key, or puts markup of its
//! own into a page.
#![no_main]

use std::io::Cursor;

use hindlog_verify::Demands;
use hindlog_verify::input::Source;
use hindlog_verify::ledger::Ledger;
use hindlog_verify::mesh::{MeshFiles, RefereeKeys};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(report) = hindlog_verify::bytes("input", bytes, &Demands::default()) {
        assert!(!report.complete());
        assert!(!hindlog_page::of_check(&report, "input").contains("<script"));
    }

    let source = || Source::new("input", Cursor::new(bytes.to_vec()));
    let files = MeshFiles {
        log: Ledger::new([Ok(source())].into_iter(), None),
        file_checkpoints: Some(source()),
        asks: Some(source()),
        verdicts: vec![source()],
        halves: Some(source()),
        unfinished: Vec::new(),
    };
    if let Ok(history) = files.check(&Demands::default(), &RefereeKeys::new()) {
        assert!(!history.report.complete());
        history.counts(history.peers(), Default::default());
    }
});
