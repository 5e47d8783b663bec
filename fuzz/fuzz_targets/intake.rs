//! Whatever people and agents send is sealed, or refused for its own fault: JSON Lines, CSV, evaluators' results,
//! deliveries and hook events.
#![no_main]

use std::io::Cursor;

use hindlog::input::Source;
use hindlog::intake::{self, Actions, Deliveries, Events, Judgments};
use hindlog_fuzz::{expect_fault_of_input, with_node};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = || Source::new("input", Cursor::new(bytes.to_vec()));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    with_node(|node| {
        expect_fault_of_input(intake::seal_stream(&mut Actions { node, keep: true }, source(), drop));
        expect_fault_of_input(intake::seal_batch(&mut Events::new(node, "agent", "session"), source()));
        expect_fault_of_input(intake::seal_file(&mut Judgments { node, grader: None }, file.path(), drop));
        expect_fault_of_input(intake::seal_batch(&mut Deliveries(node), source()));
        expect_fault_of_input(node.halo().hook(bytes, "agent"));
    });
});
