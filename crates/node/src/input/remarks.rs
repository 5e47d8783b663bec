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
}

impl Remarks {
    /// Warns of each member that was not named before. `place` is where these members stand.
    pub fn unknown_members(&self, place: &impl Display, names: &[String]) {
        for name in names {
            if self.is_new(name) {
                log::warn!("{place}: the member {name:?} is unknown, and is ignored wherever it appears");
            }
        }
    }

    /// Logs `warning` after `place`, unless the same warning was logged before.
    pub fn warn(&self, place: &impl Display, warning: &str) {
        if self.is_new(warning) {
            log::warn!("{place}: {warning}");
        }
    }

    fn is_new(&self, text: &str) -> bool {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if seen.len() > MAX_REMARKS || !seen.insert(Digest::of(text)) {
            return false;
        }
        if seen.len() > MAX_REMARKS {
            log::warn!("the input has caused {MAX_REMARKS} different warnings, and further ones are left out");
            return false;
        }
        true
    }
}
