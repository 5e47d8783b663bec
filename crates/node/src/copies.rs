//! Backing a store up, and moving its log to PostgreSQL.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use hindlog_local_log::Peaks;
use hindlog_store::durable;
use hindlog_wire::Digest;
use serde::Serialize;

use crate::folder::{self, ORIGINAL_FILE};
use crate::{DatabaseUrl, Error, Node, Refused, Result, Settings, database};

/// A whole copy of a log, whose root was recomputed from the copied records and is the original's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Copied {
    /// The number of leaves, padding included.
    pub leaves: u64,
    /// The root over those leaves.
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
        let original = match self.original()? {
            Some(original) => original,
            None => self.place()?,
        };
        let marker = target.join(ORIGINAL_FILE);
        folder::make(target, self.store.signing_key(), || {
            durable::create(&marker, &original).map_err(Error::file(&marker))?;
            let state =
                self.store.back_up(&*database::create(target, None, &settings.log_id)?, &self.progress.steps())?;
            settings.save(target)?;
            Ok(state.into())
        })
    }

    /// Moves the log to PostgreSQL. Writers wait meanwhile, and those that have the old database open are refused
    /// from then on. The old database is left as it was. If this fails, call it again.
    pub fn migrate(self, url: DatabaseUrl) -> Result<Copied> {
        if self.settings.database.is_some() {
            return Err(Refused::AlreadyInPostgres.into());
        }
        let target = database::create(self.folder(), Some(&url), &self.settings.log_id)?;
        let state = self.store.move_to(&*target, &self.progress.steps())?;
        Settings { database: Some(url), ..self.settings.clone() }.save(self.folder())?;
        Ok(state.into())
    }

    /// Fails for a backup that is not in its original's place. Whatever it signed, the original would contradict, and
    /// merely exporting from it would sign.
    pub(crate) fn check_not_a_backup(&self) -> Result<()> {
        let Some(original) = self.original()? else { return Ok(()) };
        let marker = self.folder().join(ORIGINAL_FILE);
        if original == self.place()? {
            // It was restored, and may be moved like any store from now on. If the file stays, so does this outcome.
            let _ = fs::remove_file(marker);
            return Ok(());
        }
        Err(Refused::Backup { original: String::from_utf8_lossy(&original).into(), marker }.into())
    }

    fn original(&self) -> Result<Option<Vec<u8>>> {
        let marker = self.folder().join(ORIGINAL_FILE);
        match fs::read(&marker) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(Error::file(&marker)),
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
