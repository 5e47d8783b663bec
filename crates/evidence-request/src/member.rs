//! Reads the kinds of member that several messages share: times, and bytes in hex.

use hindlog_wire::json::Value;
use hindlog_wire::{Timestamp, hex};

/// Parses a time in the form that requests use: UTC, with an optional fraction of a second.
pub(crate) fn utc_time(value: &Value) -> Option<Timestamp> {
    Timestamp::parse_utc(value.as_str()?).ok()
}

/// Parses a time in the form that signed messages must use: UTC, in whole seconds.
pub(crate) fn whole_seconds(value: &Value) -> Option<Timestamp> {
    Timestamp::parse_utc_seconds(value.as_str()?).ok()
}

/// Returns whether `claim` is a checkpoint's size in nodes, or its time in whole seconds.
pub(crate) fn states_freshness(claim: &Value, nodes: u64, time: Option<Timestamp>) -> bool {
    claim.as_u64() == Some(nodes) || time.is_some_and(|time| whole_seconds(claim) == Some(time.floor_second()))
}

/// Decodes a string of lowercase hex. Returns `None` for any other value.
pub(crate) fn lowercase_hex(value: &Value) -> Option<Vec<u8>> {
    // The fold has no early exit, so that the compiler can vectorise the scan of a long card.
    let text =
        value.as_str().filter(|text| !text.bytes().fold(false, |seen, byte| seen | byte.is_ascii_uppercase()))?;
    hex::decode(text).ok()
}
