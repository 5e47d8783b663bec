//! Choosing events.

use hindlog_halo_analysis::{Event, EventId, Kind, trim};

/// Which events to list. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct HaloFilter {
    /// Only this agent's events.
    pub agent: Option<String>,
    /// Only this session's events. A blank label selects every session.
    pub session: String,
    /// Only these kinds, if there are any.
    pub kinds: Vec<Kind>,
    /// Only events whose summary or target holds each of these words, in any case.
    pub text: String,
    /// Only events at or after this time, in Unix seconds.
    pub since: Option<i64>,
    /// Only events before this time.
    pub until: Option<i64>,
    /// Only events with a lower id: the next page.
    pub before: Option<EventId>,
}

/// The words of a search, in lower case.
pub(super) struct Words(Vec<String>);

impl HaloFilter {
    pub(super) fn agent(&self) -> Option<&str> {
        self.agent.as_deref().map(trim)
    }

    pub(super) fn session(&self) -> &str {
        trim(&self.session)
    }

    pub(super) fn words(&self) -> Words {
        Words(self.text.split_whitespace().map(str::to_lowercase).collect())
    }

    pub(super) fn admits(&self, kind: Kind, time: Option<i64>) -> bool {
        let window = hindlog_halo_analysis::Scope::default().window(self.since, self.until);
        (self.kinds.is_empty() || self.kinds.contains(&kind)) && window.admits_time(time)
    }

    pub(super) fn admits_session(&self, event: &Event) -> bool {
        ["", &event.session].contains(&self.session())
    }
}

impl Words {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_in(&self, texts: [Option<&str>; 2]) -> bool {
        let texts = texts.map(|text| text.unwrap_or_default().to_lowercase());
        self.0.iter().all(|word| texts.iter().any(|text| text.contains(word)))
    }
}
