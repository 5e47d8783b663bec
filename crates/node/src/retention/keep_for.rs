//! The value of a retention setting.

use std::fmt;
use std::str::FromStr;

use hindlog_wire::Timestamp;

use crate::moment::SpanOrOff;
use crate::{Error, Invalid, Moment, TimeSpan};

/// How long something is kept: a duration such as `30d`, or `off`, which is for good and is the default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeepFor(SpanOrOff);

impl KeepFor {
    /// The duration, unless the setting is off.
    pub fn span(&self) -> Option<TimeSpan> {
        self.0.span()
    }

    /// Returns `now` less the duration, unless the setting is off. Whatever is older than that is dropped.
    pub fn cutoff(&self, now: Timestamp) -> Option<Timestamp> {
        self.span().map(|span| Moment::Ago(span).looking_back(now))
    }
}

impl FromStr for KeepFor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        // Other programs take zero for "no limit", and here it would drop everything.
        Ok(Self(SpanOrOff::parse(text, 1).ok_or_else(|| Invalid::NotARetention(text.into()))?))
    }
}

impl fmt::Display for KeepFor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.as_str())
    }
}

hindlog_wire::serde_as_text!(KeepFor);
