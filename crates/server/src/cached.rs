//! Keeps the result of a costly read, so that frequent probes take only a small share of the machine.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

const PAUSE_PER_COST: u32 = 10;
const MOST_PAUSE: Duration = Duration::from_secs(10);

/// How long to wait before repeating work that began at `start`. On a small store that is hardly any time.
pub(crate) fn pause_after(start: Instant) -> Duration {
    (start.elapsed() * PAUSE_PER_COST).min(MOST_PAUSE)
}

/// A value, and when it grows stale.
pub(crate) struct Cached<T>(Mutex<Option<(Arc<T>, Instant)>>);

impl<T> Cached<T> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Returns the kept value if that is fresh, and otherwise reads it again. Only one thread reads at a time.
    pub fn get(&self, read: impl FnOnce() -> T) -> Arc<T> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let start = Instant::now();
        if let Some((value, _)) = kept.as_ref().filter(|(_, stale_at)| start < *stale_at) {
            return Arc::clone(value);
        }
        let value = Arc::new(read());
        *kept = Some((Arc::clone(&value), Instant::now() + pause_after(start)));
        value
    }
}
