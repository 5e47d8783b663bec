//! The SQLite backend: one file in WAL mode, one sync per commit.

mod connection;
mod format_1;
mod marks;
mod scratch;
mod space;
mod stages;
mod transaction;
mod waiting;

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use connection::{Connection, DatabaseFile};
pub use scratch::Scratch;
use transaction::{Open, Purpose};
use waiting::Signal;

use super::WAIT_SECONDS;
use super::backend::{Backend, BackendError, Lease, Table, Transaction};
use super::pieces::{MOST_PAUSE, pause_while};
use super::pool::Pool;
use super::site::Site;

/// A checkpoint's rows would overflow a page of the default size. Free pages can be given back only if the file was
/// made for that (sqlite.org/pragma.html#pragma_auto_vacuum).
const PAGES: &str = "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL";
const WRITE_AHEAD: &str = "PRAGMA journal_mode = WAL";

/// A log in one SQLite file.
#[derive(Debug)]
pub struct Sqlite {
    path: PathBuf,
    /// The file that the path led to at the first transaction. No other file is ever used.
    file: OnceLock<DatabaseFile>,
    idle: Pool<Connection>,
    /// The connections that last wrote. SQLite empties a connection's cache whenever another one has written, so
    /// readers use these only if there is no other.
    idle_writers: Pool<Connection>,
}

impl Sqlite {
    /// Makes the file, readable by its owner alone. It must not exist.
    pub fn create(path: &Path) -> Result<Self, BackendError> {
        super::durable::create(path, b"").map_err(BackendError::failed)?;
        let database = Self::open(path);
        let connection = database.connect()?;
        connection.sql.execute_batch(&format!("{PAGES}; {WRITE_AHEAD}; BEGIN; {} COMMIT", schema()))?;
        connection.note_commit();
        Ok(database)
    }

    /// Uses an existing file. A missing one fails the first transaction, and is never made anew.
    pub fn open(path: &Path) -> Self {
        Self { path: path.into(), file: OnceLock::new(), idle: Pool::default(), idle_writers: Pool::default() }
    }

    fn file(&self) -> Result<&DatabaseFile, BackendError> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let found = DatabaseFile::find(&self.path)?;
        Ok(self.file.get_or_init(|| found))
    }

    fn connect(&self) -> Result<Connection, BackendError> {
        match self.idle.take().or_else(|| self.idle_writers.take()) {
            Some(connection) => Ok(connection),
            None => Connection::shared(self.file()?),
        }
    }

    /// Takes the write lock. While this waits, long jobs in other processes can see that they should pause.
    fn begin_write(&self) -> Result<Open, BackendError> {
        let connection = self.idle_writers.take().map_or_else(|| self.connect(), Ok)?;
        let _waiting = Signal::writers(self.file()?).raise();
        Open::begin(connection, self.idle_writers.clone(), Purpose::Writing)
    }
}

fn schema() -> String {
    let tables = Table::NUMBERED.into_iter().chain(Table::KEYED);
    tables.map(|table| format!("CREATE TABLE IF NOT EXISTS {};", definition(table))).collect()
}

fn definition(table: Table) -> String {
    if Table::NUMBERED.contains(&table) {
        format!("{} (key INTEGER PRIMARY KEY, value BLOB NOT NULL)", table.name())
    } else {
        format!("{} (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID", table.name())
    }
}

impl Backend for Sqlite {
    fn read(&self) -> Result<Box<dyn Transaction + Send>, BackendError> {
        let connection = match self.connect() {
            Err(busy @ BackendError::Busy(_)) => return Err(busy),
            Err(_) => Connection::read_only(self.file()?)?,
            Ok(connection) => connection,
        };
        Ok(Box::new(Open::begin(connection, self.idle.clone(), Purpose::Reading)?))
    }

    fn write(&self) -> Result<Box<dyn Transaction + Send>, BackendError> {
        Ok(Box::new(self.begin_write()?))
    }

    fn let_writers_pass(&self) {
        if let Ok(file) = self.file() {
            pause_while(MOST_PAUSE, || Signal::writers(file).is_raised());
        }
    }

    fn bytes_on_disk(&self) -> Result<Option<u64>, BackendError> {
        let file = self.file()?;
        Ok(Some(file.path.metadata().map_err(BackendError::of_file)?.len() + file.write_ahead_bytes()))
    }

    fn reclaim(&self) -> Result<(), BackendError> {
        self.free_pages()
    }

    fn reclaim_after_upgrade(&self) -> Result<(), BackendError> {
        self.free_pages()
    }

    fn is_writable(&self) -> bool {
        let Ok(connection) = self.connect() else { return false };
        // SQLite opens a file that it may not write for reading, and says nothing.
        let is_writable = connection.sql.is_readonly(rusqlite::MAIN_DB).is_ok_and(|is_read_only| !is_read_only);
        self.idle.put(connection);
        is_writable
    }

    fn site(&self) -> &dyn Site {
        self
    }

    fn try_lease(&self) -> Result<Option<Lease>, BackendError> {
        // The lock is on a file of its own, because closing any descriptor of the database would drop
        // SQLite's own locks.
        let path = self.file()?.path.with_extension("lease");
        let file = File::options().append(true).create(true).mode(0o600).open(path).map_err(BackendError::of_file)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lease::new(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(BackendError::failed(error)),
        }
    }

    /// `secure_delete` has zeroed the values in their pages, but the file and the write-ahead log hold older pages.
    fn scrub(&self) -> Result<(), BackendError> {
        if space::drain(self.file()?, space::Leave::Empty, Duration::from_secs(WAIT_SECONDS))? {
            return Ok(());
        }
        Err(BackendError::failed("another process is still reading the old pages"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_are_synced_to_a_write_ahead_log() {
        let folder = tempfile::tempdir().unwrap();
        let connection = Sqlite::create(&folder.path().join("log.sqlite")).unwrap().connect().unwrap();
        let mode: String = connection.sql.pragma_query_value(None, "journal_mode", |row| row.get(0)).unwrap();
        let synchronous: i64 = connection.sql.pragma_query_value(None, "synchronous", |row| row.get(0)).unwrap();
        assert_eq!((mode.as_str(), synchronous), ("wal", 2));
    }
}
