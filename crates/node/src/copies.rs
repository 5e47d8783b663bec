//! Backing a store up, and moving its log to PostgreSQL.

use std::path::Path;

use hindlog_local_log::Peaks;
use hindlog_store::{Role, Sqlite, Store};
use hindlog_wire::Digest;
use serde::Serialize;

use crate::folder::{self, DATABASE_FILE};
use crate::upgrade::{InPlace, in_format_2};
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
    /// Others go on writing meanwhile. The copy is always an SQLite store, and only reads until it is restored.
    pub fn backup(&self, target: &Path) -> Result<Copied> {
        folder::prepare(target)?;
        // Nothing has a name until the log is copied whole, and the key comes last, so an interruption leaves no secret.
        let fill = |copy| self.store.back_up(copy, &self.progress.steps());
        let state = Sqlite::create_whole(&target.join(DATABASE_FILE), fill)?;
        let settings = Settings { database: None, ..self.settings.clone() };
        let finished = settings.save(target).and_then(|()| folder::save_key(target, self.store.signing_key()));
        finished.inspect_err(|_| folder::clear(target))?;
        Ok(state.into())
    }

    /// Moves the log to PostgreSQL, and deletes the SQLite file once the copy is checked. Writers go on meanwhile, and
    /// those that have the old database open are refused from then on. If this fails, call it again.
    pub fn migrate(self, url: DatabaseUrl) -> Result<Copied> {
        if self.settings.database.is_some() {
            self.remove_moved_database()?;
            return Err(Refused::AlreadyInPostgres.into());
        }
        let target = database::create(self.folder(), Some(&url), &self.settings.log_id)?;
        let state =
            self.store.move_to(&*target, &mut |log, record| self.index_again(log, record), &self.progress.steps())?;
        let location = self.location.clone();
        Settings { database: Some(url), ..self.settings.clone() }.save(&location.store)?;
        drop(self);
        folder::remove_database(&location.store).map_err(Error::file(&location.store))?;
        Ok(state.into())
    }

    /// Deletes the SQLite file that a migration has left behind, with the private values in it.
    pub(crate) fn remove_moved_database(&self) -> Result<()> {
        if self.settings.database.is_some()
            && let Some(left) = self.other_copy(&self.folder().join(DATABASE_FILE))
            && left.has_moved()?
        {
            folder::remove_database(self.folder()).map_err(Error::file(self.folder()))?;
        }
        Ok(())
    }

    /// If this store is a copy, opens its original for reading, provided that the original is still in its place.
    pub(crate) fn original(&self) -> Option<Store> {
        let Ok(Role::Copy { original }) = self.store.role() else { return None };
        self.other_copy(Path::new(&original))
    }

    /// Opens an SQLite file for reading, if it holds this node's log.
    fn other_copy(&self, file: &Path) -> Option<Store> {
        let other = Store::open_without_key(Box::new(Sqlite::open(file)), self.location.heads()).ok();
        in_format_2(other.filter(|other| other.identity() == self.identity())?, InPlace::Never, &self.progress).ok()
    }
}
