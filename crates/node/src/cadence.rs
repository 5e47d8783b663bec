//! The setting `checkpoint_cadence`: the longest wait between two checkpoints that the log promises.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Invalid, TimeSpan};

const OFF: &str = "off";
/// Checkpoints are dated to the minute, and an idle log signs two in each period, which it keeps for good.
const LEAST_SECONDS: i64 = 600;

/// A duration of at least ten minutes, such as `1h`, or `off`, which promises nothing and is the default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CheckpointCadence(Option<(u64, String)>);

impl CheckpointCadence {
    /// The duration in seconds, unless the setting is off.
    pub fn seconds(&self) -> Option<u64> {
        self.0.as_ref().map(|(seconds, _)| *seconds)
    }
}

impl FromStr for CheckpointCadence {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if text.eq_ignore_ascii_case(OFF) {
            return Ok(Self(None));
        }
        match text.parse().map(TimeSpan::seconds) {
            Ok(seconds) if seconds >= LEAST_SECONDS => Ok(Self(Some((seconds.unsigned_abs(), text.into())))),
            _ => Err(Invalid::NotACadence(text.into()).into()),
        }
    }
}

impl fmt::Display for CheckpointCadence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.as_ref().map_or(OFF, |(_, text)| text))
    }
}

hindlog_wire::serde_as_text!(CheckpointCadence);
