//! Warnings that many lines of one input may cause.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::{Arc, Mutex, PoisonError};

use hindlog_wire::Digest;

/// The most warnings that one input gets. It bounds the memory that an endless stream can take.
const MAX_REMARKS: usize = 1000;

/// Logs each distinct warning once. Clones share what they have logged, so a file can be read twice.
#[derive(Clone, Debug, Default)]
pub struct Remarks {
    seen: Arc<Mutex<HashSet<Digest>>>,
    /// If this is set, warnings are put here and not logged.
    collected: Option<Arc<Mutex<Vec<String>>>>,
}

impl Remarks {
    /// Returns remarks that are kept for a reply, and not logged.
    pub(crate) fn collecting() -> Self {
        Self { collected: Some(Arc::default()), ..Self::default() }
    }

    /// Takes the remarks that were kept.
    pub(crate) fn collected(&self) -> Vec<String> {
        let take =
            |kept: &Mutex<Vec<String>>| std::mem::take(&mut *kept.lock().unwrap_or_else(PoisonError::into_inner));
        self.collected.as_deref().map(take).unwrap_or_default()
    }

    fn say(&self, warning: String) {
        match &self.collected {
            Some(kept) => kept.lock().unwrap_or_else(PoisonError::into_inner).push(warning),
            None => log::warn!("{warning}"),
        }
    }

    /// Warns of each member that was not named before. `place` is where these members stand.
    pub fn unknown_members(&self, place: &impl Display, names: &[String]) {
        for name in names {
            if self.is_new(name) {
                self.say(format!("{place}: the member {name:?} is unknown, and is ignored wherever it appears"));
            }
        }
    }

    /// Logs `warning` after `place`, unless the same warning was logged before.
    pub fn warn(&self, place: &impl Display, warning: &str) {
        if self.is_new(warning) {
            self.say(format!("{place}: {warning}"));
        }
    }

    fn is_new(&self, text: &str) -> bool {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if seen.len() > MAX_REMARKS || !seen.insert(Digest::of(text)) {
            return false;
        }
        if seen.len() > MAX_REMARKS {
            self.say(format!("the input has caused {MAX_REMARKS} different warnings, and further ones are left out"));
            return false;
        }
        true
    }
}
