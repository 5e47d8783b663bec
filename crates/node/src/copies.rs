//! Backing a store up, and moving its log to PostgreSQL.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use hindlog_local_log::Peaks;
use hindlog_store::{DatabaseUrl, durable};
use hindlog_wire::Digest;
use serde::Serialize;

use super::{Node, Settings, folder};
use crate::{Error, Result};

/// Only a backup has this file. It says where the original is: a folder, or a database's URL.
pub(super) const ORIGINAL_FILE: &str = "backup-of";

/// A whole copy of a log, whose root was recomputed from the copied records and is the original's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Copied {
    /// Its leaves, padding included.
    pub leaves: u64,
    /// The root over them.
    pub root: Digest,
}

impl From<Peaks> for Copied {
    fn from(state: Peaks) -> Self {
        Self { leaves: state.size().leaves(), root: state.root() }
    }
}

impl Node {
    /// Makes `target` a store of its own with one snapshot of this one: key, settings, log, salts and kept values.
    /// Others go on writing meanwhile. The copy is always an SQLite store, and cuts no checkpoint until it is put in
    /// this one's place.
    pub fn backup(&self, target: &Path) -> Result<Copied> {
        let settings = Settings { database: None, ..self.settings.clone() };
        let (original, note) = (self.original()?.map_or_else(|| self.place(), Ok)?, target.join(ORIGINAL_FILE));
        folder::make(target, self.store.signing_key(), &settings, || {
            durable::create(&note, &original).map_err(Error::file(&note))?;
            Ok(self.store.back_up(&*folder::create_database(target, &settings)?, &self.progress.steps())?.into())
        })
    }

    /// Moves the log to PostgreSQL. Writers wait meanwhile, and those that have the old database open are refused
    /// from then on. The old database is left as it was. If this fails, call it again.
    pub fn migrate(self, url: DatabaseUrl) -> Result<Copied> {
        if self.settings.database.is_some() {
            return Err(Error::refused("the log is in PostgreSQL already; move that with PostgreSQL's own tools"));
        }
        let settings = Settings { database: Some(url), ..self.settings.clone() };
        let state = self.store.move_to(&*folder::create_database(self.folder(), &settings)?, &self.progress.steps())?;
        settings.save(self.folder()).map(|()| state.into())
    }

    /// Fails for a backup that is not in its original's place. Whatever it signed, the original would contradict, and
    /// merely exporting from it would sign.
    pub(super) fn check_not_a_backup(&self) -> Result<()> {
        let Some(original) = self.original()? else { return Ok(()) };
        let note = self.folder().join(ORIGINAL_FILE);
        if original == self.place()? {
            // It was restored, and may be moved like any store from now on. If the file stays, so does this outcome.
            let _ = fs::remove_file(note);
            return Ok(());
        }
        Err(Error::refused(format!(
            "refusing to sign: this is a backup of {}, and signing in both would fork the log. If the original is \
             gone for good, delete {}; or carry on under a new log with `hindlog init --succeed`",
            String::from_utf8_lossy(&original),
            note.display()
        )))
    }

    fn original(&self) -> Result<Option<Vec<u8>>> {
        let note = self.folder().join(ORIGINAL_FILE);
        match fs::read(&note) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(Error::file(&note)),
        }
    }

    /// Where the log is. For one in PostgreSQL that is not the folder, since other machines may be writing to it.
    fn place(&self) -> Result<Vec<u8>> {
        Ok(match &self.settings.database {
            Some(url) => url.to_string().into(),
            None => self.folder().canonicalize().map_err(Error::file(self.folder()))?.into_os_string().into_vec(),
        })
    }
}
