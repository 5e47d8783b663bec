//! The last signed head of each log, kept outside its store so that restoring the store does not restore it too.
//!
//! Restoring the whole machine takes the heads back as well. Only a witness or a counterparty can notice that.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use hindlog_local_log::Checkpoint;
use hindlog_wire::Digest;

use super::{Anchor, Identity, StoreError, durable};

/// A folder with one file per log id and key, which holds that log's last COSE statement.
#[derive(Clone, Debug)]
pub struct RememberedHeads {
    folder: PathBuf,
}

impl RememberedHeads {
    /// Keeps heads in `folder`, which is made when the first is written.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub(super) fn recall(&self, log: &Identity) -> Result<Option<Checkpoint>, StoreError> {
        self.read(log).map_err(|cause| self.error(log, cause))
    }

    /// Moves the head up to `anchor`, durably. It never moves back, whichever process gets here first.
    pub(super) fn advance(&self, log: &Identity, anchor: &Anchor) -> Result<(), StoreError> {
        let is_behind = || Ok::<_, io::Error>(self.read(log)?.is_none_or(|head| head.size().leaves() < anchor.leaves));
        let advance = || {
            if !is_behind()? {
                return Ok(());
            }
            durable::create_folder(&self.folder)?;
            let turn = File::open(&self.folder)?;
            turn.lock()?;
            if is_behind()? { durable::replace(&self.path(log), &anchor.statement) } else { Ok(()) }
        };
        advance().map_err(|cause| self.error(log, cause))
    }

    fn read(&self, log: &Identity) -> io::Result<Option<Checkpoint>> {
        match fs::read(self.path(log)) {
            Ok(statement) => Checkpoint::verify(&statement, Some(&log.key)).map(Some).map_err(io::Error::other),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn path(&self, log: &Identity) -> PathBuf {
        self.folder.join(format!("{}.cose", Digest::of_parts(&[log.key.as_bytes(), log.log_id.as_bytes()])))
    }

    fn error(&self, log: &Identity, cause: io::Error) -> StoreError {
        StoreError::RememberedHead { path: self.path(log), cause }
    }
}
