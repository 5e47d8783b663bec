//! An export in either of OTLP's encodings, or from LiteLLM, never fails the store, and is sealed only once.
#![no_main]

use hindlog::telemetry::Export;
use hindlog_fuzz::with_node;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let read = || Export::from_json(bytes).or_else(|_| Export::from_protobuf(bytes.into()));
    if let (Ok(first), Ok(again)) = (read(), read()) {
        with_node(|node| {
            node.record_telemetry(first).unwrap();
            assert_eq!(node.record_telemetry(again).unwrap().counts.sealed, 0);
        });
    }
});
