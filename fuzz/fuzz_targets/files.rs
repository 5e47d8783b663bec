//! A file is imported, or refused for its own fault: a ledger, halves, a HALO trace or telemetry. The same holds for
//! referees' keys, and for the payloads that are supplied to `share`.
#![no_main]

use hindlog::{Reveal, ShareRequest, SuppliedPayloads, mesh};
use hindlog_fuzz::{expect_fault_of_input, with_node};
use hindlog_wire::json;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    expect_fault_of_input(mesh::referee_keys(&[file.path().display().to_string()]));
    with_node(|node| {
        expect_fault_of_input(node.import(file.path(), &[]));
        if let Some(supplied) = json::parse_captured(bytes).ok().and_then(|line| SuppliedPayloads::from_json(line).ok())
        {
            expect_fault_of_input(node.prepare_share(ShareRequest {
                selection: serde_json::from_str(r#"{"labels": {"request": "r1"}}"#).unwrap(),
                reveal: [Reveal::Input, Reveal::Output].into(),
                payloads: vec![supplied],
                ..ShareRequest::default()
            }));
        }
    });
});
