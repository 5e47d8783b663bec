//! The lenient JSON reader takes all that the strict one does, and gives only what can be sealed. The scanner agrees with
//! it. No flag, setting or address makes its reader panic.
#![no_main]

use hindlog::telemetry::{MemoryTools, PeerAttribute, TelemetryEvents};
use hindlog::transport::Url;
use hindlog::{CheckpointCadence, DatabaseUrl, HostSetting, KeepFor, Label, Moment, Name, TimeSpan};
use hindlog_wire::json::{self, MemberScanner};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut scanner = MemberScanner::new(&["id"], usize::MAX - 1);
    scanner.feed(bytes);
    let captured = json::parse_captured(bytes);
    if let Ok(strict) = json::parse(bytes) {
        assert_eq!(captured.as_ref(), Ok(&strict));
        assert_eq!(scanner.has_closed(), strict.as_object().is_some());
        assert_eq!(scanner.value("id").as_ref(), strict.get("id"));
        assert!(json::parse_outline(bytes).is_ok());
    }
    if let Ok(mut value) = captured {
        value.make_exact();
        assert!(json::parse(value.canonical().unwrap().as_bytes()).is_ok());
    }

    let text = String::from_utf8_lossy(bytes);
    let _ =
        (text.parse::<Moment>(), text.parse::<TimeSpan>(), text.parse::<KeepFor>(), text.parse::<CheckpointCadence>());
    let _ = (text.parse::<Label>(), text.parse::<HostSetting>(), text.parse::<Url>(), text.parse::<DatabaseUrl>());
    let _ = (text.parse::<MemoryTools>(), text.parse::<PeerAttribute>(), text.parse::<TelemetryEvents>());
    if let Ok(name) = Name::captured(&text) {
        assert_eq!(name.parse::<Name>().ok(), Some(name));
    }
});
