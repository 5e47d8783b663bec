//! Which events an analysis is about.

use serde::{Serialize, Serializer};

use crate::{escape_markdown, format_ts, trim};

/// A part of a trace. The default is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Scope {
    #[serde(skip)]
    pub(crate) label: Option<String>,
    session: Option<String>,
    #[serde(serialize_with = "as_ts")]
    since: Option<i64>,
    #[serde(serialize_with = "as_ts")]
    until: Option<i64>,
    pub(crate) context: bool,
}

impl Scope {
    /// Only this session. A blank name narrows nothing, as in HALO.
    #[must_use]
    pub fn session(self, name: &str) -> Self {
        self.session_labelled(name, trim(name))
    }

    /// As [`Scope::session`], in a trace whose events carry `label`, such as a commitment, in place of the name.
    #[must_use]
    pub fn session_labelled(self, name: &str, label: &str) -> Self {
        let session = Some(trim(name)).filter(|name| !name.is_empty());
        Self { label: session.map(|_| label.into()), session: session.map(String::from), ..self }
    }

    /// Only events logged at or after `since` and before `until`, in Unix seconds. An event with no time is outside
    /// every bound.
    #[must_use]
    pub fn window(self, since: Option<i64>, until: Option<i64>) -> Self {
        Self { since, until, ..self }
    }

    /// Without context, the other events are dropped with their links. With it they stay, and a finding counts if its
    /// last event is in the scope.
    #[must_use]
    pub fn with_context(self, context: bool) -> Self {
        Self { context, ..self }
    }

    /// Whether an event of this time is inside the window.
    pub fn admits_time(&self, time: Option<i64>) -> bool {
        self.since.is_none_or(|since| time.is_some_and(|time| time >= since))
            && self.until.is_none_or(|until| time.is_some_and(|time| time < until))
    }

    /// In Markdown; `None` for a whole trace.
    pub(crate) fn describe(&self) -> Option<String> {
        let parts = [
            self.session.as_deref().map(|name| format!("session {}", escape_markdown(name))),
            self.since.map(|time| format!("from {}", format_ts(time))),
            self.until.map(|time| format!("before {}", format_ts(time))),
        ];
        let narrowed = parts.into_iter().flatten().reduce(|text, part| text + ", " + &part)?;
        Some(narrowed + if self.context { ", with earlier events as context" } else { "" })
    }
}

pub(crate) fn as_ts<S: Serializer>(time: &Option<i64>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(format_ts).serialize(serializer)
}
