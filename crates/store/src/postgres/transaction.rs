//! A transaction on one log. Writes are held back and sent together, since each statement is a round trip.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Bound;

use super::connection::Connection;
use super::failure::failure;
use super::parameter::Parameters;
use super::site::INSTANCE;
use crate::pool::{Pool, position};
use crate::{BackendError, Order, PAGE_BYTES, Row, StoredEntry, Table, Transaction};

/// Writes are sent once this many bytes are held.
const MOST_HELD_BYTES: usize = 2 << 20;

const WRITE: &str = "
    WITH appended AS (
        INSERT INTO hindlog_entries SELECT $1::integer, * FROM
        unnest($2::bigint[], $3::bigint[], $4::bytea[], $5::bytea[], $6::bytea[], $7::bytea[]))
    INSERT INTO hindlog_rows SELECT $1::integer, * FROM unnest($8::smallint[], $9::bytea[], $10::bytea[])
    ON CONFLICT (log, kind, key) DO UPDATE SET value = excluded.value";

pub(super) struct Open {
    /// `None` after a failure. Dropping the connection makes the server roll back.
    connection: RefCell<Option<Connection>>,
    log: i32,
    idle: Pool<Connection>,
    held: RefCell<Held>,
    /// The cached last position. Nobody else can change it during a snapshot, or while this is the only writer.
    last_seq: Cell<Option<u64>>,
}

#[derive(Default)]
struct Held {
    entries: Vec<StoredEntry>,
    rows: BTreeMap<(Table, Vec<u8>), Vec<u8>>,
    bytes: usize,
}

impl Open {
    pub fn new(connection: Connection, log: i32, idle: Pool<Connection>) -> Self {
        Self { connection: Some(connection).into(), log, idle, held: RefCell::default(), last_seq: Cell::default() }
    }

    pub fn query(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<tokio_postgres::Row>, BackendError> {
        self.connected(|connection| connection.query(sql, parameters))
    }

    fn execute(&self, sql: &str) -> Result<(), BackendError> {
        self.connected(|connection| connection.execute(sql).map_err(failure))
    }

    /// After an error the server turns a `COMMIT` into a rollback and reports success, so none is ever sent then.
    fn connected<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T, BackendError>) -> Result<T, BackendError> {
        let mut connection =
            self.connection.take().ok_or_else(|| BackendError::failed("the transaction was rolled back"))?;
        let value = work(&mut connection)?;
        self.connection.replace(Some(connection));
        Ok(value)
    }

    fn release_connection(&self) {
        if let Some(connection) = self.connection.take() {
            self.idle.put(connection);
        }
    }

    fn send_held(&self) -> Result<(), BackendError> {
        let Held { entries, rows, .. } = self.held.take();
        if entries.is_empty() && rows.is_empty() {
            return Ok(());
        }
        let column = |pick: fn(&StoredEntry) -> &[u8]| entries.iter().map(pick).collect::<Vec<_>>();
        let (seqs, times): (Vec<_>, Vec<_>) = entries.iter().map(|entry| (position(entry.seq), entry.time)).unzip();
        let ids = column(|entry| &entry.id);
        let checksums = column(|entry| &entry.checksum);
        let derived = column(|entry| &entry.derived);
        let lines = column(|entry| &entry.line);
        let (kinds, keys): (Vec<_>, Vec<_>) = rows.keys().map(|(table, key)| (kind(*table), key.as_slice())).unzip();
        let values: Vec<_> = rows.values().map(Vec::as_slice).collect();
        self.query(WRITE, &[&self.log, &seqs, &times, &ids, &checksums, &derived, &lines, &kinds, &keys, &values])?;
        Ok(())
    }

    fn send_held_if(&self, needed: impl FnOnce(&Held) -> bool) -> Result<(), BackendError> {
        let needed = needed(&self.held.borrow());
        if needed { self.send_held() } else { Ok(()) }
    }

    fn hold(&self, bytes: usize, add: impl FnOnce(&mut Held)) -> Result<(), BackendError> {
        add(&mut self.held.borrow_mut());
        self.held.borrow_mut().bytes += bytes;
        self.send_held_if(|held| held.bytes >= MOST_HELD_BYTES)
    }

    fn send_entries_up_to(&self, seq: u64) -> Result<(), BackendError> {
        self.send_held_if(|held| held.entries.first().is_some_and(|first| first.seq <= seq))
    }

    fn send_rows_within(&self, table: Table, from: &[u8], to: &[u8]) -> Result<(), BackendError> {
        let onwards = (Bound::Included((table, from.to_vec())), Bound::Unbounded);
        self.send_held_if(|held| {
            held.rows.range(onwards).next().is_some_and(|((t, key), _)| *t == table && **key < *to)
        })
    }
}

/// A table's number in `hindlog_rows`.
fn kind(table: Table) -> i16 {
    match table {
        Table::Checkpoints => 1,
        Table::Private => 2,
        Table::State => 3,
        Table::Index => 4,
    }
}

fn read_all<T>(
    rows: &[tokio_postgres::Row],
    read: impl Fn(&tokio_postgres::Row) -> Result<T, tokio_postgres::Error>,
) -> Result<Vec<T>, BackendError> {
    rows.iter().map(read).collect::<Result<_, _>>().map_err(failure)
}

impl Transaction for Open {
    fn last_seq(&self) -> Result<u64, BackendError> {
        if let Some(known) = self.last_seq.get() {
            return Ok(known);
        }
        self.send_entries_up_to(u64::MAX)?;
        let rows =
            self.query("SELECT seq FROM hindlog_entries WHERE log = $1 ORDER BY seq DESC LIMIT 1", &[&self.log])?;
        let last = read_all(&rows, |row| row.try_get(0))?.pop().map_or(0, i64::unsigned_abs);
        self.last_seq.set(Some(last));
        Ok(last)
    }

    fn entries(&self, from: u64, limit: usize) -> Result<Vec<StoredEntry>, BackendError> {
        self.send_entries_up_to(from.saturating_add(limit as u64).saturating_sub(1))?;
        // A running total of the lengths ends the page. Taking a value's length does not read the value.
        let sql = "SELECT seq, time, id, checksum, derived, line FROM (
            SELECT *, sum(length(line)) OVER (ORDER BY seq ROWS UNBOUNDED PRECEDING) - length(line) AS before
            FROM hindlog_entries WHERE log = $1 AND seq >= $2 ORDER BY seq LIMIT $3) page WHERE before < $4 ORDER BY seq";
        let page_bytes = position(PAGE_BYTES as u64);
        read_all(&self.query(sql, &[&self.log, &position(from), &position(limit as u64), &page_bytes])?, |row| {
            Ok(StoredEntry {
                seq: row.try_get::<_, i64>(0)?.unsigned_abs(),
                time: row.try_get(1)?,
                id: row.try_get(2)?,
                checksum: row.try_get(3)?,
                derived: row.try_get(4)?,
                line: row.try_get(5)?,
            })
        })
    }

    fn derived(&self, seqs: &[u64]) -> Result<Vec<Option<Vec<u8>>>, BackendError> {
        self.send_entries_up_to(seqs.iter().copied().max().unwrap_or(0))?;
        let sql = "SELECT (SELECT derived FROM hindlog_entries WHERE log = $1 AND seq = wanted)
            FROM unnest($2::bigint[]) WITH ORDINALITY AS asked (wanted, place) ORDER BY place";
        let seqs: Vec<_> = seqs.iter().copied().map(position).collect();
        read_all(&self.query(sql, &[&self.log, &seqs])?, |row| row.try_get(0))
    }

    fn append(&self, entry: &StoredEntry) -> Result<(), BackendError> {
        self.last_seq.update(|last| last.map(|last| last.max(entry.seq)));
        self.hold(entry.line.len(), |held| held.entries.push(entry.clone()))
    }

    fn set_derived(&self, seq: u64, derived: &[u8]) -> Result<(), BackendError> {
        self.send_entries_up_to(seq)?;
        let sql = "UPDATE hindlog_entries SET derived = $3 WHERE log = $1 AND seq = $2";
        self.query(sql, &[&self.log, &position(seq), &derived]).map(drop)
    }

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, BackendError> {
        if let Some(value) = self.held.borrow().rows.get(&(table, key.to_vec())) {
            return Ok(Some(value.clone()));
        }
        let sql = "SELECT value FROM hindlog_rows WHERE log = $1 AND kind = $2 AND key = $3";
        Ok(read_all(&self.query(sql, &[&self.log, &kind(table), &key])?, |row| row.try_get(0))?.pop())
    }

    fn scan(&self, table: Table, from: &[u8], to: &[u8], order: Order, limit: usize) -> Result<Vec<Row>, BackendError> {
        self.send_rows_within(table, from, to)?;
        let sql = match order {
            Order::Ascending => {
                "SELECT key, value FROM (
                SELECT key, value, sum(length(value)) OVER (ORDER BY key ROWS UNBOUNDED PRECEDING) - length(value) AS before
                FROM hindlog_rows WHERE log = $1 AND kind = $2 AND key >= $3 AND key < $4
                ORDER BY key LIMIT $5) page WHERE before < $6 ORDER BY key"
            }
            Order::Descending => {
                "SELECT key, value FROM (
                SELECT key, value,
                    sum(length(value)) OVER (ORDER BY key DESC ROWS UNBOUNDED PRECEDING) - length(value) AS before
                FROM hindlog_rows WHERE log = $1 AND kind = $2 AND key >= $3 AND key < $4
                ORDER BY key DESC LIMIT $5) page WHERE before < $6 ORDER BY key DESC"
            }
        };
        let page_bytes = position(PAGE_BYTES as u64);
        let rows = self.query(sql, &[&self.log, &kind(table), &from, &to, &position(limit as u64), &page_bytes])?;
        read_all(&rows, |row| Ok(Row { key: row.try_get(0)?, value: row.try_get(1)? }))
    }

    fn put(&self, table: Table, key: &[u8], value: &[u8]) -> Result<(), BackendError> {
        self.hold(key.len() + value.len() + 64, |held| drop(held.rows.insert((table, key.into()), value.into())))
    }

    fn delete(&self, table: Table, from: &[u8], to: &[u8]) -> Result<(), BackendError> {
        self.send_rows_within(table, from, to)?;
        let sql = "DELETE FROM hindlog_rows WHERE log = $1 AND kind = $2 AND key >= $3 AND key < $4";
        self.query(sql, &[&self.log, &kind(table), &from, &to]).map(drop)
    }

    fn instance(&self) -> Result<Option<String>, BackendError> {
        Ok(read_all(&self.query(INSTANCE, &[])?, |row| row.try_get(0))?.pop())
    }

    fn savepoint(&self) -> Result<(), BackendError> {
        self.send_held()?;
        self.execute("SAVEPOINT mark")
    }

    fn end_savepoint(&self, keep: bool) -> Result<(), BackendError> {
        if keep {
            return self.execute("RELEASE mark");
        }
        self.held.take();
        self.last_seq.take();
        self.execute("ROLLBACK TO mark; RELEASE mark")
    }

    fn commit(self: Box<Self>) -> Result<(), BackendError> {
        self.send_held()?;
        self.execute("COMMIT")?;
        self.release_connection();
        Ok(())
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if self.execute("ROLLBACK").is_ok() {
            self.release_connection();
        }
    }
}
