//! Lets a process tell the others that it is waiting for them. SQLite has no queue that they could look at.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use super::connection::DatabaseFile;
use crate::durable;

/// A shared `flock` on a file that SQLite itself never locks. Nothing depends on a signal but how long others wait, so
/// one that cannot be raised or seen is ignored.
pub(super) struct Signal(PathBuf);

impl Signal {
    /// Raised by whoever waits for the write lock.
    pub fn writers(database: &DatabaseFile) -> Self {
        Self(durable::parent(&database.path).into())
    }

    /// Raised by whoever waits for the readers to leave the write-ahead log.
    pub fn draining(database: &DatabaseFile) -> Self {
        Self(database.write_ahead_log())
    }

    /// Raises the signal until the result is dropped.
    pub fn raise(&self) -> Option<File> {
        // Looking at a signal locks its file for an instant, so a first try can fail.
        File::open(&self.0).ok().filter(|file| (0..100).any(|_| file.try_lock_shared().is_ok()))
    }

    pub fn is_raised(&self) -> bool {
        File::open(&self.0).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }
}
