//! Instants in UTC, read from and written as RFC 3339.

use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

/// Why text or a number could not be converted to a [`Timestamp`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimeError {
    /// The text given to [`Timestamp::from_str`] is not an RFC 3339 time with a zone.
    #[error("not an RFC 3339 time with a zone, such as 2027-01-04T12:00:00Z")]
    NotRfc3339,
    /// The text is not in the form that [`Timestamp::parse_utc`] or [`Timestamp::parse_utc_seconds`] requires.
    #[error("not a UTC time of the form 2027-01-04T12:00:00Z")]
    NotUtcForm,
    /// The year does not fit in RFC 3339's four digits.
    #[error("outside the years 0000 to 9999")]
    OutOfRange,
}

/// An instant. It displays in UTC with a `Z`, and with a fraction only if it has one (no trailing zeros).
/// A precision, as in `{:.6}`, fixes the number of fraction digits.
///
/// ```
/// use hindlog_wire::Timestamp;
///
/// let time: Timestamp = "2027-01-04T13:00:30.5+01:00".parse()?;
/// assert_eq!(time.to_string(), "2027-01-04T12:00:30.5Z");
/// assert_eq!(time.floor_minute(), Timestamp::parse_utc("2027-01-04T12:00:00Z")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(jiff::Timestamp);

const YEAR_ZERO: jiff::Timestamp = jiff::Timestamp::constant(-62_167_219_200, 0);
const DATE_AND_TIME: &[u8] = b"0000-00-00T00:00:00";

impl Timestamp {
    /// The Unix epoch, 1970-01-01T00:00:00Z.
    pub const EPOCH: Self = Self(jiff::Timestamp::UNIX_EPOCH);

    /// Returns the instant `seconds` after the Unix epoch.
    pub fn from_unix(seconds: i64) -> Result<Self, TimeError> {
        Self::in_range(jiff::Timestamp::from_second(seconds))
    }

    /// Reads only `YYYY-MM-DDTHH:MM:SS[.1-9 digits]Z`: no offset, lower case or leap second.
    pub fn parse_utc(text: &str) -> Result<Self, TimeError> {
        let strict = text.ends_with('Z') && text.get(10..11) == Some("T") && text.get(17..19) != Some("60");
        text.parse().ok().filter(|_| strict && text.len() <= 30).ok_or(TimeError::NotUtcForm)
    }

    /// Reads only `YYYY-MM-DDTHH:MM:SSZ`.
    pub fn parse_utc_seconds(text: &str) -> Result<Self, TimeError> {
        if text.len() == 20 { Self::parse_utc(text) } else { Err(TimeError::NotUtcForm) }
    }

    /// Returns the seconds since the Unix epoch, rounded down.
    pub fn unix(self) -> i64 {
        self.0.as_second() - i64::from(self.0.subsec_nanosecond() < 0)
    }

    /// Rounds down to a whole microsecond.
    #[must_use]
    pub fn floor_microsecond(self) -> Self {
        self.floor(1_000)
    }

    /// Rounds down to a whole second.
    #[must_use]
    pub fn floor_second(self) -> Self {
        self.floor(1_000_000_000)
    }

    /// Rounds down to a whole minute.
    #[must_use]
    pub fn floor_minute(self) -> Self {
        self.floor(60_000_000_000)
    }

    /// Adds `seconds`, which may be negative, and saturates at the earliest or latest supported instant.
    #[must_use]
    pub fn saturating_add_seconds(self, seconds: i64) -> Self {
        let end = if seconds < 0 { YEAR_ZERO } else { jiff::Timestamp::MAX };
        Self::in_range(self.0.checked_add(jiff::SignedDuration::from_secs(seconds))).unwrap_or(Self(end))
    }

    fn floor(self, nanoseconds: i128) -> Self {
        let exact = self.0.as_nanosecond();
        jiff::Timestamp::from_nanosecond(exact - exact.rem_euclid(nanoseconds)).map_or(self, Self)
    }

    fn in_range(instant: Result<jiff::Timestamp, jiff::Error>) -> Result<Self, TimeError> {
        instant.ok().filter(|instant| *instant >= YEAR_ZERO).map(Self).ok_or(TimeError::OutOfRange)
    }
}

/// Accepts every form that RFC 3339 §5.6 allows: an offset, lower case, a space for the `T`, a fraction of any length
/// (truncated to nanoseconds), and a leap second (read as 59).
impl FromStr for Timestamp {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        // `jiff` also accepts ISO 8601 and RFC 9557 forms, so the RFC 3339 shape is checked first.
        let (clock, rest) = text.split_at_checked(DATE_AND_TIME.len()).ok_or(TimeError::NotRfc3339)?;
        let digits = rest.strip_prefix('.').map(|rest| rest.bytes().take_while(u8::is_ascii_digit).count());
        let (fraction, zone) = rest.split_at(digits.map_or(0, |digits| digits + 1));
        let has_zone = matches!(zone, "Z" | "z") || (fits(zone, b"+00:00") && zone[1..3] < *"24");
        if !fits(clock, DATE_AND_TIME) || digits == Some(0) || !has_zone {
            return Err(TimeError::NotRfc3339);
        }
        let fraction = &fraction[..fraction.len().min(10)];
        let instant = [clock, fraction, zone].concat().parse().map_err(|_| TimeError::NotRfc3339)?;
        Self::in_range(Ok(instant))
    }
}

fn fits(text: &str, pattern: &[u8]) -> bool {
    text.len() == pattern.len()
        && text.bytes().zip(pattern).all(|(byte, &wanted)| match wanted {
            b'0' => byte.is_ascii_digit(),
            b'T' => matches!(byte, b'T' | b't' | b' '),
            b'+' => matches!(byte, b'+' | b'-'),
            _ => byte == wanted,
        })
}

impl TryFrom<SystemTime> for Timestamp {
    type Error = TimeError;

    fn try_from(time: SystemTime) -> Result<Self, TimeError> {
        Self::in_range(time.try_into())
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl From<Timestamp> for crate::json::Value {
    fn from(time: Timestamp) -> Self {
        time.to_string().into()
    }
}

crate::serde_as_text!(Timestamp);
