//! When a producer cuts checkpoints, and how a verifier notices that one came late (§2, §4.4).

use crate::Checkpoint;

/// A producer's policy for when to cut, that is to sign, the next checkpoint. An entry is *pending* until a checkpoint
/// covers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cadence {
    /// A checkpoint is due once this many entries are pending.
    pub entries: u64,
    /// A checkpoint is also due once the oldest pending entry is this many seconds old.
    pub seconds: u64,
    /// A checkpoint is overdue once more than this many entries are pending.
    pub max_lag_entries: u64,
}

/// The released implementations' defaults.
impl Default for Cadence {
    fn default() -> Self {
        Self { entries: 100, seconds: 900, max_lag_entries: 200 }
    }
}

impl Cadence {
    /// Returns whether a checkpoint is due, given the number of pending entries and the age of the oldest one.
    pub fn is_due(&self, pending: u64, oldest_age_seconds: u64) -> bool {
        pending > 0 && (pending >= self.entries || oldest_age_seconds >= self.seconds)
    }

    /// Returns whether more than [`Cadence::max_lag_entries`] entries are pending.
    pub fn is_overdue(&self, pending: u64) -> bool {
        pending > self.max_lag_entries
    }
}

/// An irregularity in the times of two consecutive checkpoints. The draft does not treat any of these as a failure.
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
        /// The time between the two checkpoints, in seconds.
        seconds: u64,
        /// The maximum interval that the earlier checkpoint promised, in seconds.
        cadence: u64,
    },
}

impl TimingWarning {
    /// The machine-readable code under which a verifier reports [`TimingWarning::Late`].
    pub const LATE_CODE: &str = "cadence_missed";
}

impl Checkpoint {
    /// Returns [`TimingWarning::Late`] if this checkpoint directly follows `earlier`, and came later than `earlier`
    /// promised.
    pub fn lateness_after(&self, earlier: &Self) -> Option<TimingWarning> {
        self.follows(earlier).ok()?;
        self.timing_after(earlier).filter(|warning| matches!(warning, TimingWarning::Late { .. }))
    }

    /// Compares this checkpoint's time with the time and the promised cadence of its predecessor, `earlier`.
    pub fn timing_after(&self, earlier: &Self) -> Option<TimingWarning> {
        let Some((then, now)) = earlier.time().zip(self.time()) else { return Some(TimingWarning::Unreadable) };
        if now < then {
            return Some(TimingWarning::Backwards);
        }
        let seconds = now.unix().abs_diff(then.unix());
        earlier.cadence().filter(|&cadence| seconds > cadence).map(|cadence| TimingWarning::Late { seconds, cadence })
    }
}
