//! Times and durations as people write them. Every flag, tool argument and query parameter is parsed here.

use std::num::NonZeroU32;
use std::str::FromStr;

use hindlog_history::Minutes;
use hindlog_wire::Timestamp;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{Span, SpanRelativeTo};
use serde::{Deserialize, Deserializer};

use crate::{Error, Invalid};

const DAY_SECONDS: i64 = 86_400;

/// A DURATION, such as `30m`, `12h` or `7d`, in whole seconds. A day is 24 hours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeSpan(i64);

impl TimeSpan {
    /// Returns the length of that many days.
    pub fn days(days: NonZeroU32) -> Self {
        Self(i64::from(days.get()) * DAY_SECONDS)
    }

    /// Returns the length as the rule and blocks take it. Fails unless it is a whole number of minutes from 1.
    pub fn minutes(self) -> Result<Minutes, Error> {
        Minutes::from_seconds(self.0).map_err(Error::invalid)
    }

    /// The length in seconds, which is never negative.
    pub fn seconds(self) -> i64 {
        self.0
    }
}

impl FromStr for TimeSpan {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // `jiff` would read the time of day `07:15:00` as a duration.
        let span = text.trim().parse::<Span>().ok().filter(|span| !span.is_negative() && !text.contains(':'));
        // This fails for months and years, which have no fixed length.
        let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
        Ok(Self(duration.ok_or_else(|| Invalid::NotADuration(text.into()))?.as_secs()))
    }
}

hindlog_wire::schema_as_text!(TimeSpan);

impl<'de> Deserialize<'de> for TimeSpan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// The value of a setting that is a duration or `off`. A duration is written back as it was given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct SpanOrOff(Option<(TimeSpan, String)>);

impl SpanOrOff {
    const OFF: &str = "off";

    /// Returns `None` unless `text` is `off`, or a duration of at least `least_seconds`.
    pub fn parse(text: &str, least_seconds: i64) -> Option<Self> {
        if text.eq_ignore_ascii_case(Self::OFF) {
            return Some(Self(None));
        }
        let span = text.parse::<TimeSpan>().ok().filter(|span| span.seconds() >= least_seconds)?;
        Some(Self(Some((span, text.into()))))
    }

    pub fn span(&self) -> Option<TimeSpan> {
        self.0.as_ref().map(|(span, _)| *span)
    }

    pub fn as_str(&self) -> &str {
        self.0.as_ref().map_or(Self::OFF, |(_, text)| text)
    }
}

/// A TIME: RFC 3339 in any usual spelling, a day, a date and time without a zone, or a [`TimeSpan`]. A day means its
/// start, and a missing zone means UTC.
///
/// ```
/// use hindlog::Moment;
///
/// let now = "2027-01-04T12:00:00Z".parse()?;
/// assert_eq!("2027-01-04 11:30".parse::<Moment>()?.looking_back(now), "30m".parse::<Moment>()?.looking_back(now));
/// assert_eq!("7d".parse::<Moment>()?.looking_ahead(now).to_string(), "2027-01-11T12:00:00Z");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// An instant.
    At(Timestamp),
    /// A day, given by its start.
    Day(Timestamp),
    /// A duration with the word `ago`.
    Ago(TimeSpan),
    /// A bare duration. Its reader decides whether it lies before or after now.
    Away(TimeSpan),
}

impl Moment {
    /// Returns the instant. A bare duration counts back from `now`.
    pub fn looking_back(self, now: Timestamp) -> Timestamp {
        match self {
            Self::At(time) | Self::Day(time) => time,
            Self::Ago(span) | Self::Away(span) => now.floor_second().saturating_add_seconds(-span.seconds()),
        }
    }

    /// Returns the instant, where it must lie in the future. A bare duration counts on from `now`.
    pub fn looking_ahead(self, now: Timestamp) -> Timestamp {
        match self {
            Self::Away(span) => now.floor_second().saturating_add_seconds(span.seconds()),
            Self::At(_) | Self::Day(_) | Self::Ago(_) => self.looking_back(now),
        }
    }

    /// Returns the first and last instant that this moment stands for. They differ only for a day, which ends at `now`
    /// if it is today.
    pub fn period(self, now: Timestamp) -> (Timestamp, Timestamp) {
        let start = self.looking_back(now);
        match self {
            Self::Day(_) => (start, start.saturating_add_seconds(DAY_SECONDS - 1).min(now.max(start))),
            Self::At(_) | Self::Ago(_) | Self::Away(_) => (start, start),
        }
    }

    /// Returns [`Moment::looking_back`] in Unix seconds.
    pub fn unix(self, now: Timestamp) -> i64 {
        self.looking_back(now).unix()
    }
}

impl FromStr for Moment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if let Some(moment) = text.parse().ok().map(Self::At).or_else(|| loose_time(text)) {
            return Ok(moment);
        }
        let relative = match text.strip_suffix(" ago") {
            Some(span) => span.parse().map(Self::Ago),
            None => text.parse().map(Self::Away),
        };
        relative.map_err(|_| Invalid::NotATime(text.into()).into())
    }
}

hindlog_wire::schema_as_text!(Moment);

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Reads the ISO 8601 forms that RFC 3339 leaves out, and the space that `git` and Go write before a zone.
fn loose_time(text: &str) -> Option<Moment> {
    let text = text.strip_suffix(" UTC").or_else(|| text.strip_suffix(" GMT")).unwrap_or(text);
    let text = text.replace(" +", "+").replace(" -", "-").replace(" Z", "Z");
    let pieces = Pieces::parse(&text).ok()?;
    let offset = match pieces.to_numeric_offset() {
        Some(offset) => offset,
        // A zone's name alone, as in `[Europe/Paris]`, would need the time zone database.
        None if pieces.time_zone_annotation().is_some() => return None,
        None => Offset::UTC,
    };
    let instant = offset.to_timestamp(pieces.date().to_datetime(pieces.time().unwrap_or_default())).ok()?;
    instant.to_string().parse().ok().map(if pieces.time().is_some() { Moment::At } else { Moment::Day })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_gives_the_same_instant() {
        let now = "2027-01-04T12:00:00.5Z".parse().unwrap();
        for text in [
            "2027-01-04T00:00:00Z",
            "2027-01-04t00:00:00.000z",
            "2027-01-04 01:00:00+01:00",
            "2027-01-04T01:00+0100",
            "2027-01-03 19:00:00 -0500",
            "2027-01-04 01:00:00+01",
            "2027-01-04 00:00:00 +0000 UTC",
            "2027-01-04T00:00:00",
            "20270104T000000Z",
            "2027-01-04 00:00",
            " 2027-01-04 ",
            "720m",
            "12h",
            "11h30m1800s",
            "12 hours ago",
        ] {
            let moment: Moment = text.parse().unwrap();
            assert_eq!(moment.looking_back(now).to_string(), "2027-01-04T00:00:00Z", "{text}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        let unclear = ["", "7", "1799020800", "07:15:00", "01/02/2027", "2027-02-30", "-7d", "1mo", "1M", "1y"];
        for text in unclear.into_iter().chain(["2027-01-04 12:00 CET", "2027-01-04T12:00[Europe/Paris]"]) {
            assert!(text.parse::<Moment>().is_err(), "{text}");
        }
        assert!("7d ago".parse::<TimeSpan>().is_err());
    }
}
