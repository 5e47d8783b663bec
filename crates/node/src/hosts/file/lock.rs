//! An exclusive lock on a file that is changed by renaming another file over it.
//!
//! The lock is on the file itself. A separate lock file would need permissions of its own for each user who shares the
//! file.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hindlog_store::durable::Pending;

use crate::hosts::{TURN_WAIT, wait_for_turn};

/// Holds the lock from the first [`FileLock::hold`] until it is dropped.
#[derive(Default)]
pub(super) struct FileLock(Option<File>);

impl FileLock {
    /// Waits until this lock is on the file that is now at `path`.
    pub fn hold(&mut self, path: &Path) -> io::Result<()> {
        if let Some(file) = &self.0
            && is_at(file, path)?
        {
            return Ok(());
        }
        let busy = || io::Error::other(format!("another process has kept it locked for {TURN_WAIT:?}"));
        self.0 = Some(wait_for_turn(|| try_lock(path))?.ok_or_else(busy)?);
        Ok(())
    }

    /// Renames `new` over the locked file. The new file is locked first, so that nobody else gets a turn in between.
    pub fn replace(&mut self, new: Pending, path: &Path) -> io::Result<()> {
        let locked = new.file().try_clone()?;
        locked.try_lock()?;
        new.replace(path)?;
        self.0 = Some(locked);
        Ok(())
    }
}

/// Returns `None` if someone else holds the lock, or has just replaced the file.
fn try_lock(path: &Path) -> io::Result<Option<File>> {
    // Closing a file that was open for writing would wake its watchers, so the file is first opened for reading.
    let mut file = File::open(path)?;
    let mut attempt = file.try_lock();
    if let Err(TryLockError::Error(_)) = attempt {
        // NFS grants an exclusive lock only on a file that is open for writing: see flock(2).
        file = File::options().write(true).open(path)?;
        attempt = file.try_lock();
    }
    match attempt {
        Ok(()) => Ok(is_at(&file, path)?.then_some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    let opened = file.metadata()?;
    let current = fs::metadata(path)?;
    Ok(opened.dev() == current.dev() && opened.ino() == current.ino())
}
