//! A transaction on one SQLite connection.

use rusqlite::types::ValueRef;
use rusqlite::{OptionalExtension, Params, params};

use super::connection::Connection;
use crate::backend::{BackendError, Order, PAGE_BYTES, Row, StoredEntry, Table, Transaction, Weighed};
use crate::pool::{Pool, position};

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

pub(super) struct Open {
    /// The connection is taken out only when the transaction is dropped.
    connection: Option<Connection>,
    idle: Pool<Connection>,
}

impl Open {
    /// Starts a transaction with `statement`, and returns the connection to `idle` when the transaction ends.
    pub fn begin(connection: Connection, idle: Pool<Connection>, statement: &str) -> Result<Self, BackendError> {
        connection.check_file()?;
        connection.sql.prepare_cached(statement)?.execute([])?;
        let transaction = Self { connection: Some(connection), idle };
        // A deferred transaction takes its snapshot at its first read.
        transaction.last_seq()?;
        Ok(transaction)
    }

    fn connection(&self) -> Result<&Connection, BackendError> {
        // SQLite ends a transaction by itself on some errors. Going on would commit each later statement alone.
        let connection = self.connection.as_ref().filter(|connection| !connection.sql.is_autocommit());
        connection.ok_or_else(|| BackendError::failed("the transaction was rolled back"))
    }

    fn prepare(&self, sql: &str) -> Result<rusqlite::CachedStatement<'_>, BackendError> {
        Ok(self.connection()?.sql.prepare_cached(sql)?)
    }

    fn run(&self, sql: &str, parameters: impl Params) -> Result<(), BackendError> {
        self.prepare(sql)?.execute(parameters)?;
        Ok(())
    }

    /// The limit is not in the SQL: binding one makes SQLite compile the statement again.
    fn rows<T: Weighed>(
        &self,
        sql: &str,
        parameters: impl Params,
        limit: usize,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, BackendError> {
        let mut page = Vec::new();
        let mut held = 0;
        for row in self.prepare(sql)?.query_map(parameters, read)?.take(limit) {
            held += page.push_mut(row?).bytes();
            if held >= PAGE_BYTES {
                break;
            }
        }
        self.connection()?.check_snapshot()?;
        Ok(page)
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
        let mut statement = self.prepare(on_table!(table, "SELECT value FROM", "WHERE key = ?"))?;
        let value = statement.query_row([key], |row| bytes(row, 0)).optional()?;
        self.connection()?.check_snapshot()?;
        Ok(value)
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
        let connection = self.connection()?;
        self.run("COMMIT", [])?;
        connection.note_commit();
        // A commit to a file that was deleted meanwhile succeeds, and is lost.
        connection.check_file()
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        // A connection that cannot roll back is closed instead, which also undoes its transaction.
        let is_clean = connection.sql.is_autocommit() || connection.sql.execute_batch("ROLLBACK").is_ok();
        if is_clean && connection.is_reusable() {
            self.idle.put(connection);
        }
    }
}
