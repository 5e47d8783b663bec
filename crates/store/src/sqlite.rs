//! The SQLite backend: one file in WAL mode, one sync per commit.

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, ffi, params};

use super::backend::{Backend, BackendError, Lease, Order, Row, StoredEntry, Table, Transaction};
use super::pool::{Pool, WAIT_SECONDS, position};

/// SQLite's own handler backs off to 100 ms, which lets newcomers pass a writer that has waited longest.
const POLL: Duration = Duration::from_millis(1);

const SYNC_FAILURES: [i32; 2] = [ffi::SQLITE_IOERR_FSYNC, ffi::SQLITE_IOERR_DIR_FSYNC];

/// `secure_delete` overwrites what is erased. `fullfsync` makes a sync reach the medium on macOS.
const SETUP: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY; PRAGMA cache_size = -32768; PRAGMA journal_size_limit = 67108864;
    PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON";

/// `line` comes last, so that reading the tree never follows a long record's overflow pages.
const ENTRIES: &str = "CREATE TABLE entries (seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, id BLOB NOT NULL,
    checksum BLOB NOT NULL, derived BLOB NOT NULL, line BLOB NOT NULL)";

/// A log in one SQLite file.
#[derive(Debug)]
pub struct Sqlite {
    path: PathBuf,
    idle: Pool<Connection>,
}

impl Sqlite {
    /// Makes the file, readable by its owner alone. It must not exist.
    pub fn create(path: &Path) -> Result<Self, BackendError> {
        super::durable::create(path, b"").map_err(BackendError::failed)?;
        let database = Self::open(path);
        let connection = database.connect()?;
        let tables = Table::ALL.map(|table| {
            format!("CREATE TABLE {} (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;", table.name())
        });
        // Only two records fit a page of the default size, which leaves a third of it empty.
        connection.execute_batch(&format!(
            "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; BEGIN; {ENTRIES}; {} COMMIT",
            tables.concat()
        ))?;
        database.idle.put(connection);
        Ok(database)
    }

    /// Uses an existing file. A missing one fails the first transaction, and is never made anew.
    pub fn open(path: &Path) -> Self {
        Self { path: path.into(), idle: Pool::default() }
    }

    fn connect(&self) -> Result<Connection, BackendError> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        #[allow(unused_mut, reason = "only the newer of the accepted rusqlite releases need it")]
        let mut connection = Connection::open_with_flags(&self.path, flags)?;
        connection.busy_handler(Some(|tries: i32| {
            std::thread::sleep(POLL);
            POLL * tries.unsigned_abs() < Duration::from_secs(WAIT_SECONDS)
        }))?;
        connection.set_prepared_statement_cache_capacity(40);
        connection.execute_batch(SETUP)?;
        Ok(connection)
    }

    fn begin(&self, statement: &str) -> Result<Box<dyn Transaction + Send>, BackendError> {
        let connection = self.idle.take().map_or_else(|| self.connect(), Ok)?;
        let transaction = Open { connection: Some(connection), idle: self.idle.clone() };
        transaction.run(statement, [])?;
        // A deferred transaction takes its snapshot at its first read.
        transaction.last_seq()?;
        Ok(Box::new(transaction))
    }
}

impl Backend for Sqlite {
    fn read(&self) -> Result<Box<dyn Transaction + Send>, BackendError> {
        self.begin("BEGIN")
    }

    fn write(&self) -> Result<Box<dyn Transaction + Send>, BackendError> {
        self.begin("BEGIN IMMEDIATE")
    }

    fn try_lease(&self) -> Result<Option<Lease>, BackendError> {
        // The lock is on a file of its own, because closing any descriptor of the database would drop
        // SQLite's own locks.
        let file = File::options().append(true).create(true).mode(0o600).open(self.path.with_extension("lease"));
        let file = file.map_err(BackendError::failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lease::new(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(BackendError::failed(error)),
        }
    }

    /// `secure_delete` has zeroed the values in their pages, but the file and the write-ahead log hold older pages.
    fn scrub(&self) -> Result<(), BackendError> {
        let busy: bool = self.connect()?.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        if busy { Err(BackendError::failed("another process is still reading the old pages")) } else { Ok(()) }
    }
}

impl From<rusqlite::Error> for BackendError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Self::Busy(WAIT_SECONDS),
            _ if error.sqlite_error().is_some_and(|error| SYNC_FAILURES.contains(&error.extended_code.into())) => {
                Self::SyncFailed(error.to_string())
            }
            _ => Self::failed(error),
        }
    }
}

/// One statement per table, spelled out at compile time so that no call formats SQL.
macro_rules! on_table {
    ($table:expr, $before:literal, $after:literal) => {
        match $table {
            Table::Checkpoints => concat!($before, " checkpoints ", $after),
            Table::Private => concat!($before, " private_rows ", $after),
            Table::State => concat!($before, " state_rows ", $after),
            Table::Index => concat!($before, " index_rows ", $after),
        }
    };
}

struct Open {
    /// The connection is taken out only when the transaction is dropped.
    connection: Option<Connection>,
    idle: Pool<Connection>,
}

impl Open {
    fn prepare(&self, sql: &str) -> Result<rusqlite::CachedStatement<'_>, BackendError> {
        // SQLite ends a transaction by itself on some errors. Going on would commit each later statement alone.
        let connection = self.connection.as_ref().filter(|c| !c.is_autocommit() || sql.starts_with("BEGIN"));
        Ok(connection.ok_or_else(|| BackendError::failed("the transaction was rolled back"))?.prepare_cached(sql)?)
    }

    fn run(&self, sql: &str, parameters: impl Params) -> Result<(), BackendError> {
        self.prepare(sql)?.execute(parameters)?;
        Ok(())
    }

    /// The limit is not in the SQL: binding one makes SQLite compile the statement again.
    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        limit: usize,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, BackendError> {
        Ok(self.prepare(sql)?.query_map(parameters, read)?.take(limit).collect::<Result<_, _>>()?)
    }
}

/// Returns a column's bytes. A value of another type is damage, and reads as empty so that the checksum fails.
fn bytes(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Vec<u8>> {
    Ok(match row.get_ref(column)? {
        ValueRef::Blob(bytes) | ValueRef::Text(bytes) => bytes.to_vec(),
        _ => Vec::new(),
    })
}

impl Transaction for Open {
    fn last_seq(&self) -> Result<u64, BackendError> {
        let last: Option<i64> = self.prepare("SELECT max(seq) FROM entries")?.query_row([], |row| row.get(0))?;
        Ok(last.map_or(0, i64::unsigned_abs))
    }

    fn entries(&self, from: u64, limit: usize) -> Result<Vec<StoredEntry>, BackendError> {
        let sql = "SELECT seq, time, id, checksum, derived, line FROM entries WHERE seq >= ? ORDER BY seq";
        self.rows(sql, [position(from)], limit, |row| {
            Ok(StoredEntry {
                seq: row.get::<_, i64>(0)?.unsigned_abs(),
                time: row.get(1)?,
                id: bytes(row, 2)?,
                checksum: bytes(row, 3)?,
                derived: bytes(row, 4)?,
                line: bytes(row, 5)?,
            })
        })
    }

    fn derived(&self, seqs: &[u64]) -> Result<Vec<Option<Vec<u8>>>, BackendError> {
        let mut statement = self.prepare("SELECT derived FROM entries WHERE seq = ?")?;
        seqs.iter().map(|seq| Ok(statement.query_row([position(*seq)], |row| bytes(row, 0)).optional()?)).collect()
    }

    fn append(&self, entry: &StoredEntry) -> Result<(), BackendError> {
        let StoredEntry { seq, time, id, checksum, derived, line } = entry;
        self.run(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)",
            params![position(*seq), time, id, checksum, derived, line],
        )
    }

    fn set_derived(&self, seq: u64, derived: &[u8]) -> Result<(), BackendError> {
        self.run("UPDATE entries SET derived = ? WHERE seq = ?", params![derived, position(seq)])
    }

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, BackendError> {
        Ok(self.rows(on_table!(table, "SELECT value FROM", "WHERE key = ?"), [key], 1, |row| bytes(row, 0))?.pop())
    }

    fn scan(&self, table: Table, from: &[u8], to: &[u8], order: Order, limit: usize) -> Result<Vec<Row>, BackendError> {
        let sql = match order {
            Order::Ascending => on_table!(table, "SELECT key, value FROM", "WHERE key >= ? AND key < ? ORDER BY key"),
            Order::Descending => {
                on_table!(table, "SELECT key, value FROM", "WHERE key >= ? AND key < ? ORDER BY key DESC")
            }
        };
        self.rows(sql, [from, to], limit, |row| Ok(Row { key: bytes(row, 0)?, value: bytes(row, 1)? }))
    }

    fn put(&self, table: Table, key: &[u8], value: &[u8]) -> Result<(), BackendError> {
        self.run(on_table!(table, "INSERT OR REPLACE INTO", "VALUES (?, ?)"), [key, value])
    }

    fn delete(&self, table: Table, from: &[u8], to: &[u8]) -> Result<(), BackendError> {
        self.run(on_table!(table, "DELETE FROM", "WHERE key >= ? AND key < ?"), [from, to])
    }

    fn check_structure(&self) -> Result<(), BackendError> {
        let found: String = self.prepare("PRAGMA integrity_check(1)")?.query_row([], |row| row.get(0))?;
        if found == "ok" {
            Ok(())
        } else {
            Err(BackendError::failed(format!("its file is damaged ({found}); restore it from a backup")))
        }
    }

    fn savepoint(&self) -> Result<(), BackendError> {
        self.run("SAVEPOINT mark", [])
    }

    fn end_savepoint(&self, keep: bool) -> Result<(), BackendError> {
        if !keep {
            self.run("ROLLBACK TO mark", [])?;
        }
        self.run("RELEASE mark", [])
    }

    fn commit(self: Box<Self>) -> Result<(), BackendError> {
        self.run("COMMIT", [])
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        // A connection that cannot roll back is closed instead, which also undoes its transaction.
        if connection.is_autocommit() || connection.execute_batch("ROLLBACK").is_ok() {
            self.idle.put(connection);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_are_synced_to_a_write_ahead_log() {
        let folder = tempfile::tempdir().unwrap();
        let connection = Sqlite::create(&folder.path().join("log.sqlite")).unwrap().connect().unwrap();
        let mode: String = connection.pragma_query_value(None, "journal_mode", |row| row.get(0)).unwrap();
        let synchronous: i64 = connection.pragma_query_value(None, "synchronous", |row| row.get(0)).unwrap();
        assert_eq!((mode.as_str(), synchronous), ("wal", 2));
    }
}
