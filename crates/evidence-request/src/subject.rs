//! What a request asks for: its subject (§3.1), coverage (§3.2) and derivation (§3.3).

use std::fmt;
use std::str::FromStr;

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, Timestamp, object};
use serde::{Deserialize, Serialize};

use crate::member::utc_time;

hindlog_wire::tokens! {
    /// The name of a [`Subject`]'s form.
    SubjectForm {
        /// See [`Subject::FullHistory`].
        FullHistory = "full_history",
        /// See [`Subject::Checkpoints`].
        Checkpoints = "checkpoints",
        /// See [`Subject::Record`].
        Record = "record",
        /// See [`Subject::Range`].
        Range = "range",
        /// See [`Subject::Correlation`].
        Correlation = "correlation",
        /// See [`Subject::Exchange`].
        Exchange = "exchange",
    }
}

/// The evidence that is asked for. It serializes as it does in a request.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "Value", try_from = "Value")]
pub enum Subject {
    /// Every record under the anchor.
    FullHistory,
    /// The checkpoints up to the anchor, and no record.
    Checkpoints,
    /// The record whose log entry is this digest.
    Record(Digest),
    /// The records from the first position to the second, inclusive. Positions count from zero.
    Range(u64, u64),
    /// The records that carry exactly this identifier.
    Correlation(String),
    /// The records that cite this half of an exchange. A half is one party's record of the exchange, named by its
    /// digest.
    Exchange(Digest),
}

/// The error for a value that is not one of the six forms of subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a map with exactly one well-formed subject")]
pub struct BadSubject;

impl Subject {
    /// Parses a request's `subject`, which is a map with exactly one member.
    pub fn from_value(value: &Value) -> Option<Self> {
        let (form, content) = value.as_object().filter(|members| members.len() == 1)?.iter().next()?;
        match form.parse().ok()? {
            SubjectForm::FullHistory => content.is_null().then_some(Self::FullHistory),
            SubjectForm::Checkpoints => content.is_null().then_some(Self::Checkpoints),
            SubjectForm::Record => content.as_digest().map(Self::Record),
            SubjectForm::Exchange => content.as_digest().map(Self::Exchange),
            SubjectForm::Correlation => content.parsed().filter(|id: &String| !id.is_empty()).map(Self::Correlation),
            SubjectForm::Range => {
                let [first, last] = content.as_array()? else { return None };
                let first = first.as_u64()?;
                let last = last.as_u64()?;
                (first <= last).then_some(Self::Range(first, last))
            }
        }
    }

    /// Returns the form of this subject.
    pub fn form(&self) -> SubjectForm {
        match self {
            Self::FullHistory => SubjectForm::FullHistory,
            Self::Checkpoints => SubjectForm::Checkpoints,
            Self::Record(_) => SubjectForm::Record,
            Self::Range(..) => SubjectForm::Range,
            Self::Correlation(_) => SubjectForm::Correlation,
            Self::Exchange(_) => SubjectForm::Exchange,
        }
    }

    /// Returns whether the subject names the whole log, as the subject of a history card must.
    pub(crate) fn is_stream(&self) -> bool {
        matches!(self, Self::Checkpoints | Self::FullHistory)
    }
}

impl From<&Subject> for Value {
    fn from(subject: &Subject) -> Self {
        let content: Self = match subject {
            Subject::FullHistory | Subject::Checkpoints => Self::Null,
            Subject::Record(digest) | Subject::Exchange(digest) => (*digest).into(),
            Subject::Range(first, last) => vec![*first, *last].into(),
            Subject::Correlation(id) => id.into(),
        };
        object! { subject.form().as_str() => content }.into()
    }
}

impl From<Subject> for Value {
    fn from(subject: Subject) -> Self {
        (&subject).into()
    }
}

impl TryFrom<Value> for Subject {
    type Error = BadSubject;

    fn try_from(value: Value) -> Result<Self, BadSubject> {
        Self::from_value(&value).ok_or(BadSubject)
    }
}

/// Formats the subject for display, as in `record 5f55…` or `range 3 to 9`. A correlation identifier is quoted and
/// escaped.
impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.form())?;
        match self {
            Self::FullHistory | Self::Checkpoints => Ok(()),
            Self::Record(digest) | Self::Exchange(digest) => write!(f, " {digest}"),
            Self::Range(first, last) => write!(f, " {first} to {last}"),
            Self::Correlation(id) => write!(f, " {id:?}"),
        }
    }
}

/// The checkpoint that an answer must verify against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Exactly the checkpoint with this digest. For an `exchange` subject, the digest may instead be that of the half
    /// itself.
    Pin(Digest),
    /// A checkpoint that covers at least this many records.
    MinLeaves(u64),
    /// A checkpoint that was issued at or after this time.
    MinTime(Timestamp),
}

impl Coverage {
    /// The responder's newest checkpoint.
    pub const LATEST: Self = Self::MinLeaves(1);

    pub(crate) fn floor(value: &Value) -> Option<Self> {
        value.as_u64().map(Self::MinLeaves).or_else(|| utc_time(value).map(Self::MinTime))
    }

    pub(crate) fn to_object(self) -> Object {
        match self {
            Self::Pin(digest) => object! { "expected_pin" => digest },
            Self::MinLeaves(leaves) => object! { "min_freshness" => leaves },
            Self::MinTime(time) => object! { "min_freshness" => time },
        }
    }
}

/// Names a computation over the subject.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DerivationId {
    /// `history_card/1`: every checkpoint, each with a proof that it extends the one before.
    HistoryCard1,
    /// `history_card/2`, which follows revision -03 of the draft: a logarithmic sample of the checkpoints.
    HistoryCard2,
    /// The digest of a definition; see [`definition_digest`](crate::definition_digest).
    Definition(Digest),
    /// A well-formed token that this crate does not implement.
    Unknown(String),
}

/// The error for text that is not a derivation identifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("neither a token such as history_card/1 nor a definition's digest")]
pub struct BadDerivation;

impl FromStr for DerivationId {
    type Err = BadDerivation;

    fn from_str(text: &str) -> Result<Self, BadDerivation> {
        let made_of = |part: &str, allowed: fn(u8) -> bool| !part.is_empty() && part.bytes().all(allowed);
        let is_name = |name| made_of(name, |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        match text.split_once('/') {
            None => text.parse().map(Self::Definition).map_err(|_| BadDerivation),
            Some(("history_card", "1")) => Ok(Self::HistoryCard1),
            Some(("history_card", "2")) => Ok(Self::HistoryCard2),
            Some((name, version)) if is_name(name) && made_of(version, |byte| byte.is_ascii_digit()) => {
                Ok(Self::Unknown(text.into()))
            }
            Some(_) => Err(BadDerivation),
        }
    }
}

impl fmt::Display for DerivationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HistoryCard1 => f.pad("history_card/1"),
            Self::HistoryCard2 => f.pad("history_card/2"),
            Self::Definition(digest) => digest.fmt(f),
            Self::Unknown(token) => f.pad(token),
        }
    }
}

impl From<&DerivationId> for Value {
    fn from(id: &DerivationId) -> Self {
        id.to_string().into()
    }
}

hindlog_wire::serde_as_text!(DerivationId);
