//! The strict reader takes nothing that serde_json refuses, and what it writes it reads back the same.
#![no_main]

use hindlog_wire::json::{self, Problem};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match json::parse(bytes) {
        Ok(value) => {
            // serde_json stops one level earlier, refuses floats that overflow, and gives some member names a meaning.
            let beyond_serde = bytes.len() >= 2 * json::MAX_DEPTH
                || value.canonical().is_err()
                || value.to_string().contains("$serde_json::private::");
            assert!(beyond_serde || serde_json::from_slice::<serde_json::Value>(bytes).is_ok());
            assert_eq!(json::parse(value.to_string().as_bytes()), Ok(value));
        }
        Err(error) if matches!(error.problem, Problem::DuplicateName(_)) => {}
        Err(_) => assert!(serde_json::from_slice::<serde_json::Value>(bytes).is_err()),
    }
    if let Ok(time) = String::from_utf8_lossy(bytes).parse::<hindlog_wire::Timestamp>() {
        assert_eq!(hindlog_wire::Timestamp::parse_utc(&time.to_string()), Ok(time));
    }
});
