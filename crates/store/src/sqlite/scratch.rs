//! SQLite databases that no path leads to, so that an interrupted process leaves nothing behind.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::NamedTempFile;

use super::connection::Connection;
use super::transaction::{Open, Purpose};
use super::{PAGES, Sqlite, WRITE_AHEAD, schema};
use crate::durable::Pending;
use crate::pool::Pool;
use crate::{BackendError, Transaction};

/// An empty database with no name, for one transaction. It is not durable, and it vanishes when it is dropped.
#[derive(Debug)]
pub struct Scratch {
    connection: Pool<Connection>,
}

impl Scratch {
    /// Makes a database that stays in memory while it is small, and then moves to the system's temporary folder.
    pub fn new() -> Result<Self, BackendError> {
        Self::over(Connection::scratch(Path::new(""))?)
    }

    fn over(connection: Connection) -> Result<Self, BackendError> {
        connection.sql.execute_batch(&format!("{PAGES}; {}", schema()))?;
        let scratch = Self { connection: Pool::default() };
        scratch.connection.put(connection);
        Ok(scratch)
    }

    /// Starts the database's transaction.
    pub fn begin(&self) -> Result<Box<dyn Transaction + Send>, BackendError> {
        let connection =
            self.connection.take().ok_or_else(|| BackendError::failed("the scratch database is in use"))?;
        Ok(Box::new(Open::begin(connection, self.connection.clone(), Purpose::Reading)?))
    }
}

impl Sqlite {
    /// Makes the file at `path` with what `fill` commits. The file appears only once it is whole and durable.
    pub fn create_whole<T, E: From<BackendError>>(
        path: &Path,
        fill: impl FnOnce(Box<dyn Transaction + Send>) -> Result<T, E>,
    ) -> Result<T, E> {
        let named = NamedTempFile::new_in(crate::durable::parent(path)).map_err(BackendError::of_file)?;
        let scratch = Scratch::over(Connection::scratch(named.path())?)?;
        // SQLite needs a name only to open the file.
        let filled = named.into_file();
        let value = fill(scratch.begin()?)?;
        drop(scratch);
        publish(filled, path).map_err(BackendError::of_file)?;
        Self::open(path).connect()?.sql.execute_batch(WRITE_AHEAD).map_err(BackendError::from)?;
        Ok(value)
    }
}

/// A file that has lost its last name cannot be given another, so its bytes are copied.
fn publish(mut filled: File, path: &Path) -> io::Result<()> {
    let pending = Pending::new(path)?;
    io::copy(&mut filled, &mut pending.file())?;
    pending.create(path)
}
