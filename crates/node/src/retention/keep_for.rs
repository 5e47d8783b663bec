//! The value of a retention setting.

use std::fmt;
use std::str::FromStr;

use hindlog_wire::Timestamp;

use crate::{Error, Invalid, Moment, TimeSpan};

const OFF: &str = "off";

/// How long something is kept: a duration such as `30d`, or `off`, which is for good and is the default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeepFor(Option<(TimeSpan, String)>);

impl KeepFor {
    /// The duration, unless the setting is off.
    pub fn span(&self) -> Option<TimeSpan> {
        self.0.as_ref().map(|(span, _)| *span)
    }

    /// The time before which things are too old at `now`, unless the setting is off.
    pub fn cutoff(&self, now: Timestamp) -> Option<Timestamp> {
        self.span().map(|span| Moment::Ago(span).looking_back(now))
    }
}

impl FromStr for KeepFor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if text.eq_ignore_ascii_case(OFF) {
            return Ok(Self(None));
        }
        // Other programs take zero for "no limit", and here it would drop everything.
        let span = text.parse::<TimeSpan>().ok().filter(|span| span.seconds() > 0);
        Ok(Self(Some((span.ok_or_else(|| Invalid::NotARetention(text.into()))?, text.into()))))
    }
}

impl fmt::Display for KeepFor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.as_ref().map_or(OFF, |(_, text)| text))
    }
}

hindlog_wire::serde_as_text!(KeepFor);
