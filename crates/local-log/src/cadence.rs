//! When a producer cuts checkpoints, and how a verifier notices that one came late (§2, §4.4).

use crate::Checkpoint;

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

/// Something odd in the times of two neighbours. The draft's checks do not refuse it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimingWarning {
    /// `issued_at` is not RFC 3339.
    #[error("a checkpoint's time cannot be read")]
    Unreadable,
    /// The later checkpoint claims the earlier time.
    #[error("the checkpoint is dated before the one that it follows")]
    Backwards,
    /// The gap is longer than the earlier checkpoint promised.
    #[error("the checkpoint came after {seconds} s, though one was promised every {cadence} s")]
    Late {
        /// The gap.
        seconds: u64,
        /// The promise.
        cadence: u64,
    },
}

impl Checkpoint {
    /// Holds this checkpoint's time against that of the one before it, and against the cadence promised there.
    pub fn timing_after(&self, earlier: &Self) -> Option<TimingWarning> {
        let Some((then, now)) = earlier.time().zip(self.time()) else { return Some(TimingWarning::Unreadable) };
        if now < then {
            return Some(TimingWarning::Backwards);
        }
        let seconds = now.unix().abs_diff(then.unix());
        earlier.cadence().filter(|&cadence| seconds > cadence).map(|cadence| TimingWarning::Late { seconds, cadence })
    }
}
