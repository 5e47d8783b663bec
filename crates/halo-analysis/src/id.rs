//! Event ids.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An event id: `e` followed by a number from 1, with no leading zeros. Ids compare as numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EventId(NonZeroU64);

/// The error from parsing text that is not an [`EventId`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an event id such as e12")]
pub struct BadId(String);

impl EventId {
    /// Creates the id with this number. Returns `None` for 0, and for a number above `i64::MAX`, the largest SQL row
    /// id.
    pub fn new(number: u64) -> Option<Self> {
        NonZeroU64::new(number).filter(|_| i64::try_from(number).is_ok()).map(Self)
    }

    /// Returns the number after the `e`.
    pub fn number(self) -> u64 {
        self.0.get()
    }
}

impl FromStr for EventId {
    type Err = BadId;

    fn from_str(text: &str) -> Result<Self, BadId> {
        let digits = text.strip_prefix('e').filter(|digits| !digits.starts_with(['0', '+']));
        digits.and_then(|digits| Self::new(digits.parse().ok()?)).ok_or_else(|| BadId(text.into()))
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "e{}", self.0)
    }
}

impl Serialize for EventId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for EventId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(IdVisitor)
    }
}

/// Parses an id without allocating, because a long trace holds millions of ids.
struct IdVisitor;

impl Visitor<'_> for IdVisitor {
    type Value = EventId;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event id such as \"e12\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<EventId, E> {
        text.parse().map_err(E::custom)
    }
}
