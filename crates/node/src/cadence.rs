//! The setting `checkpoint_cadence`: the longest wait between two checkpoints that the log promises.

use std::fmt;
use std::str::FromStr;

use crate::moment::SpanOrOff;
use crate::{Error, Invalid};

/// Checkpoints are dated to the minute, and an idle log signs two in each period, which it keeps for good.
const LEAST_SECONDS: i64 = 600;

/// A duration of at least ten minutes, such as `1h`, or `off`, which promises nothing and is the default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CheckpointCadence(SpanOrOff);

impl CheckpointCadence {
    /// The duration in seconds, unless the setting is off.
    pub fn seconds(&self) -> Option<u64> {
        self.0.span().map(|span| span.seconds().unsigned_abs())
    }
}

impl FromStr for CheckpointCadence {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        Ok(Self(SpanOrOff::parse(text, LEAST_SECONDS).ok_or_else(|| Invalid::NotACadence(text.into()))?))
    }
}

impl fmt::Display for CheckpointCadence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.as_str())
    }
}

hindlog_wire::serde_as_text!(CheckpointCadence);
