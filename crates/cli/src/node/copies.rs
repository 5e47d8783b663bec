//! Backing a store up, and moving its log to PostgreSQL.

use std::path::Path;

use hindlog_evidence_layer::store::DatabaseUrl;
use hindlog_local_log::Peaks;
use hindlog_wire::Digest;
use serde::Serialize;

use super::{Node, Settings, folder};
use crate::{Error, Result};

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
    /// Others go on writing meanwhile. The copy is always an SQLite store.
    pub fn backup(&self, target: &Path) -> Result<Copied> {
        let settings = Settings { database: None, ..self.settings.clone() };
        folder::make(target, self.store.signing_key(), &settings, || {
            Ok(self.store.back_up(&*folder::create_database(target, &settings)?)?.into())
        })
    }

    /// Moves the log to PostgreSQL. Writers wait meanwhile, and those that have the old database open are refused
    /// from then on. The old database is left as it was. If this fails, call it again.
    pub fn migrate(self, url: DatabaseUrl) -> Result<Copied> {
        if self.settings.database.is_some() {
            return Err(Error::refused("the log is in PostgreSQL already; move that with PostgreSQL's own tools"));
        }
        let settings = Settings { database: Some(url), ..self.settings.clone() };
        let state = self.store.move_to(&*folder::create_database(self.folder(), &settings)?)?;
        settings.save(self.folder()).map(|()| state.into())
    }
}
