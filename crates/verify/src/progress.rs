//! Progress reports during long work.

use std::fmt;
use std::sync::Arc;

type Observer = dyn Fn(&'static str, u64, Option<u64>) + Send + Sync;

/// Passes the progress of long work to an observer. The default has no observer.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<Observer>>);

impl Progress {
    /// `observer` receives the name of the current step, the number of entries done, and the total if that is known.
    pub fn new(observer: impl Fn(&'static str, u64, Option<u64>) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(observer)))
    }

    /// Reports one more entry. The observer hears of every 4,096th entry, so short work stays silent.
    pub fn step(&self, what: &'static str, done: u64, total: Option<u64>) {
        if let Some(observer) = &self.0
            && done.is_multiple_of(4096)
        {
            observer(what, done, total);
        }
    }

    /// Returns [`Progress::step`] as a closure.
    pub fn steps(&self) -> impl Fn(&'static str, u64, Option<u64>) {
        |what, done, total| self.step(what, done, total)
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}
