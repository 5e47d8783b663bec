//! The generic rows that the layers above keep beside the log. The store does not know what they mean.
//!
//! Each stored value ends in a checksum of its key and itself, so a damaged row is an error and never an answer.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::backend::{PAGE_BYTES, Weighed};
use super::key::successor;
use super::{BackendError, Key, Order, Reader, Row, StoreError, Table, Transaction, Writer};

/// The number of rows in the first fetch, and in later ones.
const PAGES: [usize; 2] = [4, 1024];

impl<'a> Reader<'a> {
    /// The value under a key.
    pub fn get(&self, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
        get(self.transaction, key)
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
        let transaction = self.transaction;
        let table = prefix.table;
        let (mut from, mut to) = match order {
            Order::Ascending => (start.bytes.clone(), prefix.prefix_end()),
            Order::Descending => (prefix.bytes.clone(), start.prefix_end()),
        };
        paged(PAGES, move |limit| {
            let page = transaction.scan(table, &from, &to, order, limit)?;
            for row in &page {
                // A torn copy of the file can give rows out of order, and the next page would then repeat this one.
                if row.key < from || row.key >= to {
                    return Err(damaged(table));
                }
                match order {
                    Order::Ascending => from = successor(&row.key),
                    Order::Descending => to.clone_from(&row.key),
                }
            }
            Ok(page)
        })
        .map(move |row| checked(table, row?))
    }

    /// The row with the highest key under `prefix`.
    pub fn last(&self, prefix: &Key) -> Result<Option<Row>, StoreError> {
        let mut rows =
            self.transaction.scan(prefix.table, &prefix.bytes, &prefix.prefix_end(), Order::Descending, 1)?;
        rows.pop().map(|row| checked(prefix.table, row)).transpose()
    }
}

impl Writer<'_> {
    /// Adds or replaces a row.
    pub fn put(&self, key: &Key, value: &[u8]) -> Result<(), StoreError> {
        put(self.transaction, key.table, &key.bytes, value)
    }

    /// Adds or replaces a row that holds JSON.
    pub fn put_json(&self, key: &Key, value: &impl Serialize) -> Result<(), StoreError> {
        put_json(self.transaction, key, value)
    }

    /// Removes every row whose key starts with `prefix`: one row, if that is a whole key.
    pub fn delete(&self, prefix: &Key) -> Result<(), StoreError> {
        Ok(self.transaction.delete(prefix.table, &prefix.bytes, &prefix.prefix_end())?)
    }
}

pub(super) fn get(transaction: &dyn Transaction, key: &Key) -> Result<Option<Vec<u8>>, StoreError> {
    let stored = transaction.get(key.table, &key.bytes)?;
    stored.map(|value| Ok(checked(key.table, Row { key: key.bytes.clone(), value })?.value)).transpose()
}

pub(super) fn put(transaction: &dyn Transaction, table: Table, key: &[u8], value: &[u8]) -> Result<(), StoreError> {
    Ok(transaction.put(table, key, &[value, &checksum(key, value)].concat())?)
}

pub(super) fn put_json(transaction: &dyn Transaction, key: &Key, value: &impl Serialize) -> Result<(), StoreError> {
    put(transaction, key.table, &key.bytes, &serde_json::to_vec(value).map_err(BackendError::failed)?)
}

fn checksum(key: &[u8], value: &[u8]) -> [u8; 4] {
    let mut sum = crc32fast::Hasher::new();
    sum.update(key);
    sum.update(value);
    sum.finalize().to_be_bytes()
}

/// Verifies a row's checksum, and returns the row without it.
fn checked(table: Table, mut row: Row) -> Result<Row, StoreError> {
    let value = row.value.split_last_chunk().filter(|(value, sum)| **sum == checksum(&row.key, value));
    row.value.truncate(value.ok_or_else(|| damaged(table))?.0.len());
    Ok(row)
}

fn decode<T: DeserializeOwned>(table: Table, value: &[u8]) -> Result<T, StoreError> {
    serde_json::from_slice(value).map_err(|_| damaged(table))
}

fn damaged(table: Table) -> StoreError {
    match table {
        Table::Index => StoreError::DamagedIndex("an index row".into()),
        _ => StoreError::Damaged(format!("a row of the table {}", table.name())),
    }
}

/// Iterates over the items of successive pages, until a page is short or a fetch fails.
pub(super) fn paged<T: Weighed>(
    [first, later]: [usize; 2],
    mut fetch: impl FnMut(usize) -> Result<Vec<T>, StoreError>,
) -> impl Iterator<Item = Result<T, StoreError>> {
    let mut page = Vec::new().into_iter();
    let mut limit = Some(first);
    std::iter::from_fn(move || {
        if page.len() == 0 {
            let wanted = limit.take()?;
            page = match fetch(wanted) {
                Ok(items) => items.into_iter(),
                Err(error) => return Some(Err(error)),
            };
            let is_full = page.len() == wanted || page.as_slice().iter().map(T::bytes).sum::<usize>() >= PAGE_BYTES;
            limit = is_full.then(|| later.min(wanted * 8));
        }
        page.next().map(Ok)
    })
}
