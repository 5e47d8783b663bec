//! The generic rows that the layers above keep beside the log. The store does not know what they mean.
//!
//! Each stored value ends in a checksum of its key and itself, so a damaged row is an error and never an answer.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::key::successor;
use super::{BackendError, Key, Order, PAGE_BYTES, Reader, Row, StoreError, Table, Transaction, Writer};

/// The number of rows in the first fetch, which is small as most readers want few, and the most in a later one.
const PAGES: [usize; 2] = [4, 1024];

impl<'a> Reader<'a> {
    /// The value under a key.
    pub fn get(&self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        let (transaction, table) = self.holder(key);
        get(transaction, table, &key.bytes)
    }

    /// The value under each key, in the order asked. The keys must all be of one table.
    pub(super) fn get_all(&self, keys: &[Key]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let Some((transaction, table)) = keys.first().map(|key| self.holder(key)) else { return Ok(Vec::new()) };
        let values = transaction.get_all(&Vec::from_iter(keys.iter().map(|key| (table, &key.bytes[..]))))?;
        keys.iter()
            .zip(values)
            .map(|(key, value)| value.map(|value| checked(table, &key.bytes, value)).transpose())
            .collect()
    }

    /// Says that these keys will soon be read, which saves a remote database a round trip for each.
    pub fn prefetch(&self, keys: &[Key]) -> Result<(), StoreError> {
        Ok(self.transaction.prefetch(&Vec::from_iter(keys.iter().map(|key| (self.holder(key).1, &key.bytes[..]))))?)
    }

    /// The value that [`Writer::put_json`] stored under a key.
    pub fn get_json<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<T>, StoreError> {
        self.get(key)?.map(|value| decode(key.table, &value)).transpose()
    }

    /// The rows whose keys start with `prefix`, ascending. They are fetched as they are needed.
    pub fn scan(&self, prefix: &Key) -> impl Iterator<Item = Result<Row, StoreError>> + use<'a> {
        self.scan_from(prefix, prefix, Order::Ascending)
    }

    /// As [`Reader::scan`], for values that [`Writer::put_json`] stored.
    pub fn scan_json<T: DeserializeOwned>(
        &self,
        prefix: &Key,
    ) -> impl Iterator<Item = Result<T, StoreError>> + use<'a, T> {
        let table = prefix.table;
        self.scan(prefix).map(move |row| decode(table, &row?.value))
    }

    /// The rows under `prefix`, in this order, beginning with those whose keys start with `start`, or with the next
    /// if there are none. To begin at the end, pass `prefix` itself.
    pub fn scan_from(
        &self,
        prefix: &Key,
        start: &Key,
        order: Order,
    ) -> impl Iterator<Item = Result<Row, StoreError>> + use<'a> {
        let (transaction, table) = self.holder(prefix);
        let (from, to) = match order {
            Order::Ascending => (start.bytes.clone(), prefix.prefix_end()),
            Order::Descending => (prefix.bytes.clone(), start.prefix_end()),
        };
        scan_unchecked(transaction, table, from, to, order).map(move |row| checked_row(table, row?))
    }

    /// The row with the highest key under `prefix`.
    pub fn last(&self, prefix: &Key) -> Result<Option<Row>, StoreError> {
        let (transaction, table) = self.holder(prefix);
        let mut rows = transaction.scan(table, &prefix.bytes, &prefix.prefix_end(), Order::Descending, 1)?;
        rows.pop().map(|row| checked_row(table, row)).transpose()
    }

    /// Returns the transaction and the table that hold a key's row.
    pub(super) fn holder(&self, key: &Key) -> (&'a dyn Transaction, Table) {
        if key.table == Table::Index { self.index } else { (self.transaction, key.table) }
    }
}

impl Writer<'_> {
    /// Adds or replaces a row.
    pub fn put(&self, key: &Key, value: &[u8]) -> Result<(), StoreError> {
        let (transaction, table) = self.holder(key);
        put(transaction, table, &key.bytes, value)
    }

    /// Adds or replaces a row that holds JSON.
    pub fn put_json(&self, key: &Key, value: &impl Serialize) -> Result<(), StoreError> {
        self.put(key, &serde_json::to_vec(value).map_err(BackendError::failed)?)
    }

    /// Removes every row whose key starts with `prefix`: one row, if that is a whole key.
    pub fn delete(&self, prefix: &Key) -> Result<(), StoreError> {
        let (transaction, table) = self.holder(prefix);
        Ok(transaction.delete(table, &prefix.bytes, &prefix.prefix_end())?)
    }

    /// Removes the row with exactly this key. Many of these share a round trip to a remote database.
    pub fn remove(&self, key: &Key) -> Result<(), StoreError> {
        let (transaction, table) = self.holder(key);
        Ok(transaction.remove(table, &key.bytes)?)
    }

    /// Removes the first rows under `prefix`, few enough to hold no writer up. Returns whether there were any.
    pub(super) fn delete_some(&self, prefix: &Key) -> Result<bool, StoreError> {
        const MOST_ROWS: usize = 16_384;
        let (transaction, table) = self.holder(prefix);
        let rows = transaction.scan(table, &prefix.bytes, &prefix.prefix_end(), Order::Ascending, MOST_ROWS)?;
        let Some(last) = rows.last() else { return Ok(false) };
        transaction.delete(table, &prefix.bytes, &successor(&last.key))?;
        // A damaged table can return a row that no range reaches, and the caller would then never finish.
        if transaction.get(table, &last.key)?.is_some() { Err(damaged(table)) } else { Ok(true) }
    }
}

pub(super) fn get(transaction: &dyn Transaction, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
    transaction.get(table, key)?.map(|value| checked(table, key, value)).transpose()
}

pub(super) fn get_json<T: DeserializeOwned>(transaction: &dyn Transaction, key: &Key) -> Result<Option<T>, StoreError> {
    get(transaction, key.table, &key.bytes)?.map(|value| decode(key.table, &value)).transpose()
}

pub(super) fn put(transaction: &dyn Transaction, table: Table, key: &[u8], value: &[u8]) -> Result<(), StoreError> {
    Ok(transaction.put(table, key, &with_checksum(key, value))?)
}

pub(super) fn put_json(transaction: &dyn Transaction, key: &Key, value: &impl Serialize) -> Result<(), StoreError> {
    put(transaction, key.table, &key.bytes, &serde_json::to_vec(value).map_err(BackendError::failed)?)
}

pub(super) fn checksum(key: &[u8], value: &[u8]) -> [u8; 4] {
    let mut sum = crc32fast::Hasher::new();
    sum.update(key);
    sum.update(value);
    sum.finalize().to_be_bytes()
}

pub(super) fn with_checksum(key: &[u8], value: &[u8]) -> Vec<u8> {
    [value, &checksum(key, value)].concat()
}

/// Returns a stored value without its checksum, if that is right.
pub(super) fn without_checksum<'a>(key: &[u8], stored: &'a [u8]) -> Option<&'a [u8]> {
    stored.split_last_chunk().filter(|(value, sum)| **sum == checksum(key, value)).map(|(value, _)| value)
}

pub(super) fn checked(table: Table, key: &[u8], mut stored: Vec<u8>) -> Result<Vec<u8>, StoreError> {
    stored.truncate(without_checksum(key, &stored).ok_or_else(|| damaged(table))?.len());
    Ok(stored)
}

fn checked_row(table: Table, Row { key, value }: Row) -> Result<Row, StoreError> {
    Ok(Row { value: checked(table, &key, value)?, key })
}

fn decode<T: DeserializeOwned>(table: Table, value: &[u8]) -> Result<T, StoreError> {
    serde_json::from_slice(value).map_err(|_| damaged(table))
}

pub(super) fn damaged(table: Table) -> StoreError {
    match table {
        Table::Index | Table::OtherIndex => StoreError::DamagedIndex("an index row".into()),
        _ => StoreError::Damaged(format!("a row of the table {}", table.name())),
    }
}

/// Iterates over the rows with `from <= key < to` as they are stored, a page at a time, until a fetch fails.
pub(super) fn scan_unchecked(
    transaction: &dyn Transaction,
    table: Table,
    mut from: Vec<u8>,
    mut to: Vec<u8>,
    order: Order,
) -> impl Iterator<Item = Result<Row, StoreError>> {
    let mut fetch = move |limit| {
        let page = transaction.scan(table, &from, &to, order, limit)?;
        let is_in_order = |a: &Row, b: &Row| if order == Order::Ascending { a.key < b.key } else { a.key > b.key };
        let is_within = |row: &Row| from <= row.key && row.key < to;
        // A torn copy of the file can give rows out of order, and the next page would then repeat this one.
        if !page.is_sorted_by(is_in_order) || !page.first().into_iter().chain(page.last()).all(is_within) {
            return Err(damaged(table));
        }
        match (page.last(), order) {
            (Some(last), Order::Ascending) => from = successor(&last.key),
            (Some(last), Order::Descending) => to.clone_from(&last.key),
            (None, _) => {}
        }
        Ok(page)
    };
    let [first, later] = PAGES;
    let mut page = Vec::<Row>::new().into_iter();
    let mut limit = Some(first);
    std::iter::from_fn(move || {
        if page.len() == 0 {
            let wanted = limit.take()?;
            page = match fetch(wanted) {
                Ok(rows) => rows.into_iter(),
                Err(error) => return Some(Err(error)),
            };
            let bytes: usize = page.as_slice().iter().map(|row| row.value.len()).sum();
            limit = (page.len() == wanted || bytes >= PAGE_BYTES).then(|| later.min(wanted * 8));
        }
        page.next().map(Ok)
    })
}
