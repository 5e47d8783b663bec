//! Tells a caller how long work is going.

use std::fmt;
use std::sync::Arc;

type Observer = dyn Fn(&'static str, u64, Option<u64>) + Send + Sync;

/// Calls an observer now and then. The default has none.
#[derive(Clone, Default)]
pub struct Progress(Option<Arc<Observer>>);

impl Progress {
    /// `observer` gets the step in hand, how many entries it has done, and how many there are if that is known.
    pub fn new(observer: impl Fn(&'static str, u64, Option<u64>) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(observer)))
    }

    /// Call it for every entry. The observer hears of one in 4,096, so short work stays silent.
    pub(crate) fn step(&self, what: &'static str, done: u64, total: Option<u64>) {
        if let Some(observer) = self.0.as_ref().filter(|_| done.is_multiple_of(4096)) {
            observer(what, done, total);
        }
    }

    /// [`Progress::step`], for the store to call.
    pub(crate) fn steps(&self) -> impl Fn(&'static str, u64, Option<u64>) {
        |what, done, total| self.step(what, done, total)
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").finish_non_exhaustive()
    }
}
