//! Whatever the strict reader takes has one encoding, which is the one that it read.
#![no_main]

use hindlog_wire::cbor::{self, Rules};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // These two are read, but not kept exactly.
    let exact = Rules { floats: false, other_simple_values: false, ..Rules::ANY_ORDER };
    if let Ok(value) = cbor::decode(bytes, exact) {
        assert_eq!(cbor::encode(&value), bytes);
        let sorted = cbor::encode_deterministic(value);
        assert_eq!(cbor::decode(bytes, Rules::DETERMINISTIC).is_ok(), sorted == bytes);
    }
    let _ = hindlog_wire::cose::Sign1::parse(bytes, Rules::ANY_ORDER);
});
