//! A leaf together with its line.

use hindlog_evidence_layer::INLINE_HEADER;
use hindlog_evidence_layer::ledger::pruned_line;
use hindlog_wire::json::{self, Value};
use hindlog_wire::{Digest, Timestamp};

use super::{BackendError, Identity, Leaf, MAX_LINE_BYTES, Origin, StoreError, Table, Transaction, pack, rows};

/// One leaf whose checksums have been verified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The leaf's position, from 1. Its leaf index is one less.
    pub seq: u64,
    /// The leaf's log entry, such as a capsule's `capsule_id`.
    pub id: Digest,
    /// When this store appended the leaf, to the second. Signed times are cut to the minute.
    pub time: Timestamp,
    /// Whether this store sealed the leaf, imported it, padded with it or pruned it.
    pub origin: Origin,
    /// The line's exact bytes; for a pruned record, the line that stands in for it.
    pub line: Vec<u8>,
}

/// A leaf with its JSON parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The leaf's position, from 1.
    pub seq: u64,
    /// The leaf's log entry.
    pub id: Digest,
    /// When this store appended the leaf.
    pub time: Timestamp,
    /// Whether this store sealed the leaf, imported it, padded with it or pruned it.
    pub origin: Origin,
    /// The whole line.
    pub value: Value,
}

impl Record {
    /// The inline header of a record that this store sealed; null for any other.
    pub fn own_header(&self) -> &Value {
        if self.origin == Origin::Own { &self.value[INLINE_HEADER] } else { &Value::Null }
    }

    /// The `record_type` of a record that this store sealed.
    pub fn own_type(&self) -> Option<&str> {
        self.own_header()["record_type"].as_str()
    }

    pub(super) fn of(leaf: &Leaf, value: Value) -> Self {
        Self { seq: leaf.seq, id: leaf.id, time: leaf.time, origin: leaf.origin, value }
    }
}

impl Entry {
    /// Reads the line.
    pub fn value(&self) -> Result<Value, StoreError> {
        json::parse(&self.line).map_err(|_| StoreError::DamagedRecord(self.seq))
    }

    /// Reads the line, and keeps the rest.
    pub fn into_record(self) -> Result<Record, StoreError> {
        Ok(Record { value: self.value()?, seq: self.seq, id: self.id, time: self.time, origin: self.origin })
    }

    /// Joins a leaf and its row of the table of lines.
    pub(super) fn read(identity: &Identity, leaf: &Leaf, row: Option<&[u8]>) -> Result<Self, StoreError> {
        let line = match leaf.padding {
            Some(padding) => Some(padding.line().into()),
            None if leaf.origin == Origin::Pruned => Some(pruned_line(leaf.id).into()),
            None => row.and_then(|row| rows::without_checksum(&leaf.seq.to_be_bytes(), row)).and_then(|packed| {
                with_known_texts(identity, leaf, |known| pack::unpack(packed, known, MAX_LINE_BYTES))
            }),
        };
        let line = line.ok_or(StoreError::DamagedRecord(leaf.seq))?;
        Ok(Self { seq: leaf.seq, id: leaf.id, time: leaf.time, origin: leaf.origin, line })
    }
}

/// Adds a leaf's row to the table of lines.
pub(super) fn insert_line(
    transaction: &dyn Transaction,
    identity: &Identity,
    leaf: &Leaf,
    line: &[u8],
) -> Result<(), StoreError> {
    let key = leaf.seq.to_be_bytes();
    let packed = with_known_texts(identity, leaf, |known| pack::pack(line, known, pack::Content::Record))
        .map_err(BackendError::failed)?;
    Ok(transaction.insert(Table::Lines, &key, &rows::with_checksum(&key, &packed))?)
}

/// Calls `work` with the texts that a line need not store. A successor has the same ones for the same position.
fn with_known_texts<T>(identity: &Identity, leaf: &Leaf, work: impl FnOnce(&[&[u8]]) -> T) -> T {
    let (book_id, key) = identity.author_at(leaf.seq);
    let mut key_hex = const_hex::Buffer::<32>::new();
    let mut id_hex = const_hex::Buffer::<32>::new();
    work(&[key_hex.format(key.as_bytes()).as_bytes(), book_id.as_bytes(), id_hex.format(leaf.id.as_bytes()).as_bytes()])
}
