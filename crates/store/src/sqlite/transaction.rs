//! A transaction on one SQLite connection.

use std::time::Instant;

use rusqlite::types::{Value, ValueRef};
use rusqlite::{OptionalExtension, Params, params};

use super::connection::Connection;
use super::stages::{self, marked};
use super::{definition, space};
use crate::Format1Tables;
use crate::backend::{BackendError, Order, PAGE_BYTES, Row, Table, Transaction};
use crate::pool::{Pool, position};

/// One statement per table, spelled out at compile time so that no call formats SQL.
macro_rules! on_table {
    ($table:expr, $before:literal, $after:literal) => {
        match $table {
            Table::Checkpoints => concat!($before, " checkpoints ", $after),
            Table::Private => concat!($before, " private_rows ", $after),
            Table::State => concat!($before, " state_rows ", $after),
            Table::Index => concat!($before, " index_rows ", $after),
            Table::OtherIndex => concat!($before, " other_index_rows ", $after),
            Table::Leaves => concat!($before, " leaves ", $after),
            Table::Lines => concat!($before, " lines ", $after),
            Table::Values => concat!($before, " private_values ", $after),
            Table::Payloads => concat!($before, " payloads ", $after),
        }
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The transaction takes no write lock at its start.
    Reading,
    Writing,
}

pub(super) struct Open {
    /// The connection is taken out only when the transaction is dropped.
    connection: Option<Connection>,
    idle: Pool<Connection>,
    purpose: Purpose,
    start: Instant,
    /// The size of the write-ahead log at the start.
    log_bytes: u64,
}

impl Open {
    /// Starts a transaction, and returns the connection to `idle` when the transaction ends.
    pub fn begin(connection: Connection, idle: Pool<Connection>, purpose: Purpose) -> Result<Self, BackendError> {
        let log_bytes = connection.check_file()?;
        connection
            .sql
            .prepare_cached(if purpose == Purpose::Writing { "BEGIN IMMEDIATE" } else { "BEGIN" })?
            .execute([])?;
        let transaction = Self { connection: Some(connection), idle, purpose, start: Instant::now(), log_bytes };
        // A deferred transaction takes its snapshot at its first read.
        transaction.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
        Ok(transaction)
    }

    pub fn connection(&self) -> Result<&Connection, BackendError> {
        // SQLite ends a transaction by itself on some errors. Going on would commit each later statement alone.
        let connection = self.connection.as_ref().filter(|connection| !connection.sql.is_autocommit());
        connection.ok_or_else(|| BackendError::failed("the transaction was rolled back"))
    }

    pub fn prepare(&self, sql: &str) -> Result<rusqlite::CachedStatement<'_>, BackendError> {
        Ok(self.connection()?.sql.prepare_cached(sql)?)
    }

    pub fn run(&self, sql: &str, parameters: impl Params) -> Result<(), BackendError> {
        self.prepare(sql)?.execute(parameters)?;
        Ok(())
    }

    /// Runs a query for the highest position in a table.
    pub fn highest(&self, sql: &str) -> Result<u64, BackendError> {
        let highest: Option<i64> = self.prepare(sql)?.query_row([], |row| row.get(0))?;
        Ok(highest.map_or(0, i64::unsigned_abs))
    }

    /// Like [`Transaction::scan`], by the keys as they are stored.
    fn scan_stored(
        &self,
        table: Table,
        from: &[u8],
        to: &[u8],
        order: Order,
        limit: usize,
    ) -> Result<Vec<Row>, BackendError> {
        let sql = match order {
            Order::Ascending => on_table!(table, "SELECT key, value FROM", "WHERE key >= ? AND key < ? ORDER BY key"),
            Order::Descending => {
                on_table!(table, "SELECT key, value FROM", "WHERE key >= ? AND key < ? ORDER BY key DESC")
            }
        };
        let read = |row: &rusqlite::Row<'_>| Ok(Row { key: bytes(row, 0)?, value: bytes(row, 1)? });
        let mut page = Vec::new();
        let mut held = 0;
        // The limit is not in the SQL: binding one makes SQLite compile the statement again.
        for row in self.prepare(sql)?.query_map([sql_key(table, from), sql_key(table, to)], read)?.take(limit) {
            held += page.push_mut(row?).value.len();
            if held >= PAGE_BYTES {
                break;
            }
        }
        Ok(page)
    }
}

/// Returns a key, or a bound on keys, as the table stores it. A numbered table's keys are SQLite's row ids, which
/// fill pages completely and need no index. There, a bound becomes the least number whose bytes do not sort before it.
fn sql_key(table: Table, key: &[u8]) -> Value {
    if !Table::NUMBERED.contains(&table) {
        return Value::Blob(key.into());
    }
    let number = u64::from_be_bytes(std::array::from_fn(|at| key.get(at).copied().unwrap_or(0)));
    position(number.saturating_add(u64::from(key.len() > 8))).into()
}

/// Returns a column's bytes. A value of the wrong type is damage, which its checksum then shows.
pub(super) fn bytes(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Vec<u8>> {
    Ok(match row.get_ref(column)? {
        ValueRef::Blob(bytes) | ValueRef::Text(bytes) => bytes.to_vec(),
        ValueRef::Integer(number) => number.to_be_bytes().into(),
        ValueRef::Null | ValueRef::Real(_) => Vec::new(),
    })
}

impl Transaction for Open {
    fn last_seq(&self) -> Result<u64, BackendError> {
        self.highest("SELECT max(key) FROM leaves")
    }

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, BackendError> {
        let mut statement = self.prepare(on_table!(table, "SELECT value FROM", "WHERE key = ?"))?;
        let mut value = None;
        for marks in (0..=stages::marks_of(table, key)).rev() {
            value = statement.query_row([sql_key(table, &marked(marks, key))], |row| bytes(row, 0)).optional()?;
            if value.is_some() {
                break;
            }
        }
        self.connection()?.check_snapshot()?;
        Ok(value)
    }

    fn scan(&self, table: Table, from: &[u8], to: &[u8], order: Order, limit: usize) -> Result<Vec<Row>, BackendError> {
        let scan = |from: &[u8], to: &[u8]| self.scan_stored(table, from, to, order, limit);
        let page = match stages::marks_within(table, from, to) {
            0 => scan(from, to)?,
            marks => stages::merged_page(marks, (from.into(), to.into()), order, limit, scan)?,
        };
        self.connection()?.check_snapshot()?;
        Ok(page)
    }

    fn insert(&self, table: Table, key: &[u8], value: &[u8]) -> Result<(), BackendError> {
        self.run(on_table!(table, "INSERT INTO", "VALUES (?, ?)"), params![sql_key(table, key), value])
    }

    fn put(&self, table: Table, key: &[u8], value: &[u8]) -> Result<(), BackendError> {
        let key = marked(stages::marks_of(table, key), key);
        self.run(on_table!(table, "INSERT OR REPLACE INTO", "VALUES (?, ?)"), params![sql_key(table, &key), value])
    }

    fn remove(&self, table: Table, key: &[u8]) -> Result<(), BackendError> {
        let sql = on_table!(table, "DELETE FROM", "WHERE key = ?");
        (0..=stages::marks_of(table, key)).try_for_each(|marks| self.run(sql, [sql_key(table, &marked(marks, key))]))
    }

    fn delete(&self, table: Table, from: &[u8], to: &[u8]) -> Result<(), BackendError> {
        let sql = on_table!(table, "DELETE FROM", "WHERE key >= ? AND key < ?");
        for marks in 0..=stages::marks_within(table, from, to) {
            self.run(sql, [sql_key(table, &marked(marks, from)), sql_key(table, &marked(marks, to))])?;
        }
        Ok(())
    }

    fn settle(&self, table: Table, block: u64) -> Result<(), BackendError> {
        let name = table.name();
        let unmarked = format!("SELECT substr(key, 2), value FROM {name} WHERE key >= ? AND key < ?");
        let copy = format!("INSERT OR REPLACE INTO {name} {unmarked}");
        for (from, to) in stages::slices_due(table, block) {
            self.run(&copy, [&from, &to])?;
            self.run(on_table!(table, "DELETE FROM", "WHERE key >= ? AND key < ?"), [&from, &to])?;
        }
        Ok(())
    }

    fn format_1(&self) -> Option<&dyn Format1Tables> {
        Some(self)
    }

    fn check_structure(&self) -> Result<(), BackendError> {
        let mut found: String = self.prepare("PRAGMA integrity_check(1)")?.query_row([], |row| row.get(0))?;
        // A damaged definition can still be valid SQL, and hide every row of its table.
        for table in Table::NUMBERED {
            let mut differs = self.prepare("SELECT 1 FROM sqlite_schema WHERE name = ? AND sql != ?")?;
            if differs.exists([table.name(), &format!("CREATE TABLE {}", definition(table))])? {
                found = format!("the table {} has another definition", table.name());
            }
        }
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
        let log_bytes = connection.check_file()?;
        if let Some(file) = connection.shared_file() {
            space::after_write(file, self.log_bytes, log_bytes);
        }
        Ok(())
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        // A connection that cannot roll back is closed instead, which also undoes its transaction.
        let is_clean = connection.sql.is_autocommit() || connection.sql.execute_batch("ROLLBACK").is_ok();
        if let Some(file) = connection.shared_file().filter(|_| is_clean && self.purpose == Purpose::Reading) {
            space::after_read(file, self.log_bytes, self.start.elapsed());
        }
        if is_clean && connection.is_reusable() {
            self.idle.put(connection);
        }
    }
}
