//! Which events an analysis is about.

use serde::{Serialize, Serializer};

use crate::{escape_markdown, format_ts, trim};

/// Selects the part of a trace to analyse. The default scope is the whole trace.
///
/// ```
/// use hindlog_halo_analysis::Scope;
///
/// let scope = Scope::default().session("tuesday").window(Some(100), Some(200)).with_context(true);
/// assert!(scope.admits_time(Some(100)));
/// assert!(!scope.admits_time(Some(200)));
/// ```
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
    /// Restricts the scope to one session. As in HALO, a blank name selects every session.
    #[must_use]
    pub fn session(self, name: &str) -> Self {
        self.session_labelled(name, trim(name))
    }

    /// Like [`Scope::session`], for a trace whose events carry `label` instead of the session's name, such as a
    /// commitment to it. The report shows `name`.
    #[must_use]
    pub fn session_labelled(self, name: &str, label: &str) -> Self {
        let session = Some(trim(name)).filter(|name| !name.is_empty());
        Self { label: session.map(|_| label.into()), session: session.map(String::from), ..self }
    }

    /// Restricts the scope to events logged at or after `since` and before `until`, in Unix seconds. If either bound is
    /// set, events without a time are excluded.
    #[must_use]
    pub fn window(self, since: Option<i64>, until: Option<i64>) -> Self {
        Self { since, until, ..self }
    }

    /// Sets whether events outside the scope are kept as context. Without context, they are dropped with their links.
    /// With context, a path may pass through them, and counts if its last event is in the scope.
    #[must_use]
    pub fn with_context(self, context: bool) -> Self {
        Self { context, ..self }
    }

    /// Whether an event of this time is inside the window.
    pub fn admits_time(&self, time: Option<i64>) -> bool {
        self.since.is_none_or(|since| time.is_some_and(|time| time >= since))
            && self.until.is_none_or(|until| time.is_some_and(|time| time < until))
    }

    /// Describes the scope in Markdown. Returns `None` if the scope is the whole trace.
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
