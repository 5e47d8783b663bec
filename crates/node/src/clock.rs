//! Where a node gets the time.

use std::time::{SystemTime, UNIX_EPOCH};

use hindlog_wire::Timestamp;

/// A source of the current time. A closure is a clock, and a [`Timestamp`] is a clock that has stopped.
pub trait Clock: Send + Sync {
    /// Returns the current time.
    fn now(&self) -> Timestamp;

    /// Returns the time that it really is. Only a clock that pretends needs to implement this. No checkpoint is dated
    /// later than this time, because a signed date cannot be taken back.
    fn real_time(&self) -> Timestamp {
        self.now()
    }
}

/// This machine's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        system_time()
    }
}

impl Clock for Timestamp {
    fn now(&self) -> Timestamp {
        *self
    }

    fn real_time(&self) -> Timestamp {
        system_time()
    }
}

/// A clock that has stopped, or else this machine's.
impl Clock for Option<Timestamp> {
    fn now(&self) -> Timestamp {
        self.unwrap_or_else(system_time)
    }

    fn real_time(&self) -> Timestamp {
        system_time()
    }
}

impl<F: Fn() -> Timestamp + Send + Sync> Clock for F {
    fn now(&self) -> Timestamp {
        self()
    }
}

/// Returns the time by this machine's clock. A clock that is set beyond the calendar reads as the calendar's end.
pub fn system_time() -> Timestamp {
    let now = SystemTime::now();
    let beyond = if now < UNIX_EPOCH { i64::MIN } else { i64::MAX };
    now.try_into().unwrap_or_else(|_| Timestamp::EPOCH.saturating_add_seconds(beyond))
}
