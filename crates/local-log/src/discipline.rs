//! A producer's duties towards its own log (§2, §4.4).

use hindlog_wire::Digest;

use crate::Peaks;

/// When to cut the next checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cadence {
    /// One is due once this many entries are pending,
    pub entries: u64,
    /// or once the oldest pending entry is this old.
    pub seconds: u64,
    /// More pending entries than this is overdue.
    pub max_lag_entries: u64,
}

/// The released implementations' defaults.
impl Default for Cadence {
    fn default() -> Self {
        Self { entries: 100, seconds: 900, max_lag_entries: 200 }
    }
}

impl Cadence {
    /// Whether to cut now, given how many entries no checkpoint covers and the age of the oldest of them.
    pub fn is_due(&self, pending: u64, oldest_age_seconds: u64) -> bool {
        pending > 0 && (pending >= self.entries || oldest_age_seconds >= self.seconds)
    }

    /// Whether checkpoints have fallen behind.
    pub fn is_overdue(&self, pending: u64) -> bool {
        pending > self.max_lag_entries
    }
}

/// How stored entries stand to a signed state. Anything but `Intact` must stop signing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Audit {
    /// They begin with exactly the entries that were signed.
    Intact,
    /// There are fewer than were signed.
    Truncated,
    /// There are enough, but they are other ones.
    Rewritten,
}

impl Audit {
    /// Rebuilds the state from the entries themselves, since stored nodes can hide a changed entry. A log that was
    /// restored together with its checkpoints is intact: only a witness or a counterparty can notice that.
    pub fn of(entries: impl IntoIterator<Item = Digest>, signed: &Peaks) -> Self {
        let mut rebuilt = Peaks::default();
        rebuilt.extend((0..signed.size().leaves()).zip(entries).map(|(_, entry)| entry));
        if rebuilt == *signed {
            Self::Intact
        } else if rebuilt.size() < signed.size() {
            Self::Truncated
        } else {
            Self::Rewritten
        }
    }

    /// A stable word for the result.
    pub fn code(self) -> &'static str {
        match self {
            Self::Intact => "ok",
            Self::Truncated => "truncated",
            Self::Rewritten => "rewritten",
        }
    }
}
