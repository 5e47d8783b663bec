//! The mark of an SQLite store: an empty file beside the database.
//!
//! Whatever copies the file makes a new one, with another inode or time of birth. Moving the folder within its file
//! system, mounting it elsewhere and changing its owner keep both.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use hindlog_wire::hex;

use super::Sqlite;
use crate::site::file_identity;
use crate::{BackendError, Mark, Site, Transaction, durable, random};

impl Site for Sqlite {
    fn place(&self) -> Result<String, BackendError> {
        Ok(self.file()?.path.to_string_lossy().into())
    }

    fn new_mark(&self, _: &dyn Transaction, log: &str) -> Result<Mark, BackendError> {
        let database = &self.file()?.path;
        let unique = hex::encode(random::<8>().map_err(BackendError::failed)?);
        let name = format!("{}{unique}", prefix(database, log));
        let path = database.with_file_name(&name);
        let made = File::options().write(true).create_new(true).mode(0o600).open(&path);
        let metadata = made.and_then(|file| file.metadata()).map_err(BackendError::of_file)?;
        durable::sync_parent(&path).map_err(BackendError::of_file)?;
        Ok(Mark { file: Some(name), identity: file_identity(&metadata) })
    }

    fn bears(&self, _: &dyn Transaction, mark: &Mark) -> Result<bool, BackendError> {
        let metadata = self.mark_path(mark).and_then(|path| fs::symlink_metadata(path).ok());
        // A mark is revoked by writing to it, which works through a link wherever its folder has been moved.
        Ok(metadata.is_some_and(|metadata| metadata.len() == 0 && file_identity(&metadata) == mark.identity))
    }

    fn mark_path(&self, mark: &Mark) -> Option<PathBuf> {
        // The name comes from the database, so it must not lead out of the folder.
        let name = Path::new(mark.file.as_ref()?).file_name()?;
        Some(self.file().ok()?.path.with_file_name(name))
    }

    fn marks_at(&self, place: &str, log: &str) -> Vec<PathBuf> {
        let database = Path::new(place);
        let prefix = prefix(database, log);
        let files = fs::read_dir(durable::parent(database)).into_iter().flatten().flatten();
        files.filter(|file| file.file_name().to_string_lossy().starts_with(&prefix)).map(|file| file.path()).collect()
    }

    fn is_at(&self, place: &str) -> bool {
        let folder = |database: &Path| fs::metadata(durable::parent(database)).ok().map(|at| (at.dev(), at.ino()));
        let place = Path::new(place);
        let is_same = |here: &Path| here.file_name() == place.file_name() && folder(here) == folder(place);
        self.file().is_ok_and(|file| is_same(&file.path))
    }
}

fn prefix(database: &Path, log: &str) -> String {
    format!("{}-signer-{log:.16}-", database.file_name().unwrap_or_default().to_string_lossy())
}
