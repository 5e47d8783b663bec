//! A transaction on one log. Writes are held back and sent together, since each statement is a round trip.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::connection::Connection;
use super::failure::failure;
use super::parameter::Parameters;
use super::site::INSTANCE;
use crate::key::successor;
use crate::pool::{Pool, position};
use crate::{BackendError, Format1Tables, Order, PAGE_BYTES, Row, Table, Transaction};

/// Writes are sent once this many bytes are held.
const MOST_HELD_BYTES: usize = 2 << 20;
/// These bound the cache of rows that were read.
const MOST_CACHED_ROWS: usize = 16_384;
const LONGEST_CACHED_VALUE: usize = 1024;

/// No key is in both parts, so their order does not matter.
const WRITE: &str = "
    WITH inserted AS (
        INSERT INTO hindlog_rows SELECT $1::integer, * FROM unnest($2::smallint[], $3::bytea[], $4::bytea[]))
    INSERT INTO hindlog_rows SELECT $1::integer, * FROM unnest($5::smallint[], $6::bytea[], $7::bytea[])
    ON CONFLICT (log, kind, key) DO UPDATE SET value = excluded.value";
/// The lateral lookup makes the plan use the primary key for each range, whatever the statistics say.
const DELETE: &str = "
    DELETE FROM hindlog_rows WHERE ctid = ANY (ARRAY(
        SELECT found FROM unnest($2::smallint[], $3::bytea[], $4::bytea[]) AS gone (kind, low, high), LATERAL (
            SELECT ctid AS found FROM hindlog_rows
            WHERE log = $1 AND kind = gone.kind AND key >= low AND key < high OFFSET 0) AS in_range))";

pub(super) struct Open {
    /// `None` after a failure. Dropping the connection makes the server roll back.
    connection: RefCell<Option<Connection>>,
    pub log: i32,
    idle: Pool<Connection>,
    held: RefCell<Held>,
    /// The cached last position. Nobody else can change it during a snapshot, or while this is the only writer.
    last_seq: Cell<Option<u64>>,
    /// Rows that were read and not written since, and keys that had none. They cannot change either.
    cached: RefCell<BTreeMap<RowKey, Option<Vec<u8>>>>,
}

type RowKey = (Table, Vec<u8>);

/// Writes that have not been sent. The deletions came before the rows.
#[derive(Default)]
struct Held {
    deleted: Vec<(Table, Vec<u8>, Vec<u8>)>,
    rows: BTreeMap<RowKey, HeldRow>,
    bytes: usize,
}

struct HeldRow {
    value: Vec<u8>,
    /// Whether the row must not exist yet.
    is_new: bool,
}

impl Held {
    /// The keys of the held rows with `from <= key < to`.
    fn keys_within(&self, table: Table, from: &[u8], to: &[u8]) -> impl Iterator<Item = &RowKey> {
        let onwards = self.rows.range((table, from.to_vec())..).map(|(key, _)| key);
        onwards.take_while(move |(other, key)| *other == table && **key < *to)
    }

    fn deletes_from(&self, table: Table) -> bool {
        self.deleted.iter().any(|(other, ..)| *other == table)
    }
}

impl Open {
    pub fn new(connection: Connection, log: i32, idle: Pool<Connection>) -> Self {
        Self {
            connection: Some(connection).into(),
            log,
            idle,
            held: RefCell::default(),
            last_seq: Cell::default(),
            cached: RefCell::default(),
        }
    }

    pub fn query(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<tokio_postgres::Row>, BackendError> {
        self.connected(|connection| connection.query(sql, parameters))
    }

    pub fn execute(&self, sql: &str) -> Result<(), BackendError> {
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

    pub fn send_held(&self) -> Result<(), BackendError> {
        self.send_deletions()?;
        let Held { rows, .. } = self.held.take();
        if rows.is_empty() {
            return Ok(());
        }
        let columns = |is_new| -> (Vec<i16>, Vec<&[u8]>, Vec<&[u8]>) {
            let part = rows.iter().filter(|(_, row)| row.is_new == is_new);
            part.map(|((table, key), row)| (*table as i16, &key[..], &row.value[..])).collect()
        };
        let (new, any) = (columns(true), columns(false));
        self.query(WRITE, &[&self.log, &new.0, &new.1, &new.2, &any.0, &any.1, &any.2]).map(drop)
    }

    fn send_deletions(&self) -> Result<(), BackendError> {
        let deleted = std::mem::take(&mut self.held.borrow_mut().deleted);
        if deleted.is_empty() {
            return Ok(());
        }
        let (kinds, lows, highs): (Vec<i16>, Vec<&[u8]>, Vec<&[u8]>) =
            deleted.iter().map(|(table, from, to)| (*table as i16, &from[..], &to[..])).collect();
        self.query(DELETE, &[&self.log, &kinds, &lows, &highs]).map(drop)
    }

    /// Makes the server's rows of `table` right, apart from those that are held.
    fn send_deletions_from(&self, table: Table) -> Result<(), BackendError> {
        let is_needed = self.held.borrow().deletes_from(table);
        if is_needed { self.send_deletions() } else { Ok(()) }
    }

    fn hold(&self, table: Table, key: &[u8], value: &[u8], is_new: bool) -> Result<(), BackendError> {
        self.cached.borrow_mut().remove(&(table, key.into()));
        let mut held = self.held.borrow_mut();
        held.bytes += key.len() + value.len() + 64;
        let earlier = held.rows.insert((table, key.into()), HeldRow { value: value.into(), is_new });
        if is_new && earlier.is_some() {
            return Err(BackendError::failed("a row was inserted twice"));
        }
        let is_full = held.bytes >= MOST_HELD_BYTES;
        drop(held);
        if is_full { self.send_held() } else { Ok(()) }
    }

    /// The tables of records are left out, because a checkpoint must read them back from storage.
    fn cache(&self, table: Table, key: &[u8], value: Option<&Vec<u8>>) {
        let mut cached = self.cached.borrow_mut();
        if cached.len() >= MOST_CACHED_ROWS {
            cached.clear();
        }
        if Table::KEYED.contains(&table) && value.is_none_or(|value| value.len() <= LONGEST_CACHED_VALUE) {
            cached.insert((table, key.into()), value.cloned());
        }
    }

    fn held_value(&self, table: Table, key: &[u8]) -> Option<Vec<u8>> {
        self.held.borrow().rows.get(&(table, key.to_vec())).map(|row| row.value.clone())
    }
}

pub(super) fn read_all<T>(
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
        let last =
            self.scan(Table::Leaves, &[], &[u8::MAX], Order::Descending, 1)?.pop().map_or(0, |row| row.last_number());
        self.last_seq.set(Some(last));
        Ok(last)
    }

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, BackendError> {
        if let Some(value) = self.held_value(table, key) {
            return Ok(Some(value));
        }
        if let Some(value) = self.cached.borrow().get(&(table, key.into())) {
            return Ok(value.clone());
        }
        self.send_deletions_from(table)?;
        let sql = "SELECT value FROM hindlog_rows WHERE log = $1 AND kind = $2 AND key = $3";
        let value = read_all(&self.query(sql, &[&self.log, &(table as i16), &key])?, |row| row.try_get(0))?.pop();
        self.cache(table, key, value.as_ref());
        Ok(value)
    }

    fn prefetch(&self, keys: &[(Table, &[u8])]) -> Result<(), BackendError> {
        for ((table, key), value) in keys.iter().zip(self.get_all(keys)?) {
            self.cache(*table, key, value.as_ref());
        }
        Ok(())
    }

    fn get_all(&self, keys: &[(Table, &[u8])]) -> Result<Vec<Option<Vec<u8>>>, BackendError> {
        let mut values: Vec<_> = keys.iter().map(|(table, key)| self.held_value(*table, key)).collect();
        let unheld = keys.iter().zip(&values).filter(|(_, value)| value.is_none());
        let (kinds, keys): (Vec<i16>, Vec<&[u8]>) = unheld.map(|((table, key), _)| (*table as i16, *key)).collect();
        if keys.is_empty() {
            return Ok(values);
        }
        self.send_deletions()?;
        let sql = "SELECT (SELECT value FROM hindlog_rows WHERE log = $1 AND kind = asked.kind AND key = asked.key)
            FROM unnest($2::smallint[], $3::bytea[]) WITH ORDINALITY AS asked (kind, key, place) ORDER BY place";
        let fetched = read_all(&self.query(sql, &[&self.log, &kinds, &keys])?, |row| row.try_get(0))?;
        for (value, fetched) in values.iter_mut().filter(|value| value.is_none()).zip(fetched) {
            *value = fetched;
        }
        Ok(values)
    }

    fn scan(&self, table: Table, from: &[u8], to: &[u8], order: Order, limit: usize) -> Result<Vec<Row>, BackendError> {
        let holds_some = self.held.borrow().keys_within(table, from, to).next().is_some();
        if holds_some { self.send_held() } else { self.send_deletions_from(table) }?;
        // A running total of the lengths ends the page. Taking a value's length does not read the value.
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
        let rows = self.query(sql, &[&self.log, &(table as i16), &from, &to, &position(limit as u64), &page_bytes])?;
        read_all(&rows, |row| Ok(Row { key: row.try_get(0)?, value: row.try_get(1)? }))
    }

    fn insert(&self, table: Table, key: &[u8], value: &[u8]) -> Result<(), BackendError> {
        if let (Table::Leaves, Ok(seq)) = (table, key.try_into()) {
            self.last_seq.update(|last| last.map(|last| last.max(u64::from_be_bytes(seq))));
        }
        self.hold(table, key, value, true)
    }

    fn put(&self, table: Table, key: &[u8], value: &[u8]) -> Result<(), BackendError> {
        self.hold(table, key, value, false)
    }

    fn remove(&self, table: Table, key: &[u8]) -> Result<(), BackendError> {
        self.delete(table, key, &successor(key))
    }

    fn delete(&self, table: Table, from: &[u8], to: &[u8]) -> Result<(), BackendError> {
        if table == Table::Leaves {
            self.last_seq.take();
        }
        if from < to {
            self.cached.borrow_mut().extract_if((table, from.into())..(table, to.into()), |_, _| true).for_each(drop);
        }
        let mut held = self.held.borrow_mut();
        for key in Vec::from_iter(held.keys_within(table, from, to).cloned()) {
            held.rows.remove(&key);
        }
        held.deleted.push((table, from.into(), to.into()));
        Ok(())
    }

    fn format_1(&self) -> Option<&dyn Format1Tables> {
        Some(self)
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
        self.cached.take();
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
