//! Lengths of time for the rule's window and for blocks.

use std::fmt;
use std::num::{NonZeroU32, NonZeroU64};

use hindlog_wire::Timestamp;
use hindlog_wire::json::{Object, Value};

use crate::record::optional;
use crate::rule::setting;
use crate::{Malformed, RuleError};

const PER_HOUR: u64 = 60;
const PER_DAY: u64 = 24 * PER_HOUR;
const LONGEST: u64 = u32::MAX as u64 * PER_DAY;

/// A length of time in whole minutes, which is the precision of every sealed time.
///
/// ```
/// use hindlog_history::Minutes;
///
/// assert_eq!(Minutes::from_seconds(12 * 3600)?.to_string(), "12 hours");
/// assert_eq!(Minutes::from_seconds(86_400)?, Minutes::days(1.try_into()?));
/// assert!(Minutes::from_seconds(90).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Minutes(NonZeroU64);

impl Minutes {
    /// Returns the length of that many days of 24 hours.
    pub const fn days(days: NonZeroU32) -> Self {
        Self(NonZeroU64::MIN.saturating_add(days.get() as u64 * PER_DAY - 1))
    }

    /// Converts a length in seconds. Fails unless the length is a whole number of minutes, and at least one.
    pub fn from_seconds(seconds: i64) -> Result<Self, RuleError> {
        let minutes = u64::try_from(seconds).ok().filter(|seconds| seconds % 60 == 0).map(|seconds| seconds / 60);
        minutes.and_then(Self::new).ok_or(RuleError::NotWholeMinutes(seconds))
    }

    /// Returns the number of minutes.
    pub fn get(self) -> u64 {
        self.0.get()
    }

    /// Returns the number of days, rounded up.
    pub fn covering_days(self) -> NonZeroU32 {
        u32::try_from(self.get().div_ceil(PER_DAY)).ok().and_then(NonZeroU32::new).unwrap_or(NonZeroU32::MAX)
    }

    /// Returns the start of a window of this length that ends at `now`.
    ///
    /// Verdicts are timed to the minute, so a verdict can look up to 59 seconds older than it is. Mesh-LLM accepts that
    /// for its windows of days. Any other window starts on a whole minute, so that a short one misses no verdict.
    pub(crate) fn before(self, now: Timestamp) -> Timestamp {
        let start = now.saturating_add_seconds(-self.seconds());
        if self.is_whole_days() { start } else { start.floor_minute() }
    }

    /// Returns the end of a block of this length that starts at `now`. A record holds the end to the minute. A length
    /// in days is rounded down, and any other is rounded up, so that a block of one minute does not end at once.
    pub(crate) fn after(self, now: Timestamp) -> Timestamp {
        let rounding = if self.is_whole_days() { 0 } else { 59 };
        now.saturating_add_seconds(self.seconds() + rounding).floor_minute()
    }

    fn new(minutes: u64) -> Option<Self> {
        NonZeroU64::new(minutes).filter(|minutes| minutes.get() <= LONGEST).map(Self)
    }

    fn seconds(self) -> i64 {
        // `LONGEST` keeps the product far below the limit.
        self.get() as i64 * 60
    }

    fn is_whole_days(self) -> bool {
        self.get().is_multiple_of(PER_DAY)
    }
}

impl fmt::Display for Minutes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (number, unit) = match self.get() {
            minutes if minutes.is_multiple_of(PER_DAY) => (minutes / PER_DAY, "day"),
            minutes if minutes.is_multiple_of(PER_HOUR) => (minutes / PER_HOUR, "hour"),
            minutes => (minutes, "minute"),
        };
        write!(f, "{number} {unit}{}", if number == 1 { "" } else { "s" })
    }
}

/// The two JSON members that hold one length. Mesh-LLM and release 0.1.0 know only the member in days, so that one is
/// always written, rounded up, and the member in minutes overrides it.
pub(crate) struct Members {
    days: &'static str,
    minutes: &'static str,
}

pub(crate) const WINDOW: Members = Members { days: "window_days", minutes: "window_minutes" };
pub(crate) const BLOCK: Members = Members { days: "block_days", minutes: "block_minutes" };

impl Members {
    /// Writes `length` to a record. A length in whole days gives the same bytes as Mesh-LLM writes.
    pub fn write(&self, length: Option<Minutes>, section: &mut Object) {
        section.insert(self.days, length.map(|length| length.covering_days().get()));
        section.insert_some(self.minutes, length.filter(|length| !length.is_whole_days()).map(Minutes::get));
    }

    pub fn read(&self, section: &Value) -> Result<Option<Minutes>, Malformed> {
        let minutes = optional(section, self.minutes, |minutes| Minutes::new(minutes.as_u64()?))?;
        Ok(minutes.or(optional(section, self.days, setting)?.map(Minutes::days)))
    }

    pub fn read_required(&self, section: &Value) -> Result<Minutes, Malformed> {
        self.read(section)?.ok_or(Malformed(self.days))
    }

    fn serialize<S: serde::Serializer>(&self, length: Option<Minutes>, serializer: S) -> Result<S::Ok, S::Error> {
        let days = length.map(|length| u64::from(length.covering_days().get()));
        serializer.collect_map([(self.days, days), (self.minutes, length.map(Minutes::get))])
    }

    fn deserialize<'de, D: serde::Deserializer<'de>>(&self, deserializer: D) -> Result<Option<Minutes>, D::Error> {
        let members = <Value as serde::Deserialize>::deserialize(deserializer)?;
        self.read(&members).map_err(serde::de::Error::custom)
    }
}

/// The serde form of a flattened field that holds the rule's window.
pub(crate) mod window {
    use super::{Minutes, WINDOW};

    pub fn serialize<S: serde::Serializer>(length: &Minutes, serializer: S) -> Result<S::Ok, S::Error> {
        WINDOW.serialize(Some(*length), serializer)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Minutes, D::Error> {
        WINDOW.deserialize(deserializer)?.ok_or_else(|| serde::de::Error::missing_field(WINDOW.days))
    }
}

/// The serde form of a flattened field that holds the length of the rule's blocks.
pub(crate) mod block {
    use super::{BLOCK, Minutes};

    pub fn serialize<S: serde::Serializer>(length: &Option<Minutes>, serializer: S) -> Result<S::Ok, S::Error> {
        BLOCK.serialize(*length, serializer)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Minutes>, D::Error> {
        BLOCK.deserialize(deserializer)
    }
}
