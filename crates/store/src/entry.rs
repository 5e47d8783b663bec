//! A leaf of the log, and how it is laid out in the database.

use hindlog_local_log::Peaks;
use hindlog_wire::json::{self, Value};
use hindlog_wire::{Digest, Timestamp};

use super::{StoreError, StoredEntry};
use hindlog_evidence_layer::INLINE_HEADER;

/// The checksum is long enough that damage never passes by chance.
const CHECKSUM_BYTES: usize = 16;

/// What a leaf is to this store. The numbers are stored, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A capsule that this store sealed: its key, `book_id` and `seq` all fit. Only these may be acted on.
    Own = 0,
    /// Any other capsule. Its header, if it has one, describes another log.
    Imported = 1,
    /// A line of another log's upkeep, such as a checkpoint stamp. It is not a record.
    Upkeep = 2,
    /// Padding. It is not a record.
    Padding = 3,
}

impl Origin {
    const ALL: [Self; 4] = [Self::Own, Self::Imported, Self::Upkeep, Self::Padding];

    /// Whether the leaf is a capsule, and so is counted and listed.
    pub fn is_record(self) -> bool {
        matches!(self, Self::Own | Self::Imported)
    }
}

/// One leaf whose checksum has been verified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The leaf's position, from 1. Its leaf index is one less.
    pub seq: u64,
    /// The leaf's log entry, such as a capsule's `capsule_id`.
    pub id: Digest,
    /// When this store appended the leaf, to the second. Signed times are cut to the minute.
    pub time: Timestamp,
    /// The line's exact bytes.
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
    /// Whether this store sealed the leaf, imported it or padded with it.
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
}

impl Entry {
    /// Reads the line.
    pub fn value(&self) -> Result<Value, StoreError> {
        json::parse(&self.line).map_err(|_| StoreError::DamagedRecord(self.seq))
    }

    pub(super) fn into_stored(self, derived: Vec<u8>) -> StoredEntry {
        let Self { seq, id, time, line } = self;
        let mut stored =
            StoredEntry { seq, time: time.unix(), id: id.as_bytes().into(), checksum: Vec::new(), derived, line };
        stored.checksum = checksum(&stored).as_bytes()[..CHECKSUM_BYTES].into();
        stored
    }

    /// Fails unless `stored` is at `seq` and is as it was written. Its derived column is not looked at.
    pub(super) fn from_stored(seq: u64, stored: StoredEntry) -> Result<Self, StoreError> {
        let intact = stored.seq == seq && stored.checksum == checksum(&stored).as_bytes()[..CHECKSUM_BYTES];
        match (Digest::from_slice(&stored.id), Timestamp::from_unix(stored.time)) {
            (Some(id), Ok(time)) if intact => Ok(Self { seq, id, time, line: stored.line }),
            _ => Err(StoreError::DamagedRecord(seq)),
        }
    }
}

fn checksum(entry: &StoredEntry) -> Digest {
    Digest::of_parts(&[&entry.seq.to_be_bytes(), &entry.time.to_be_bytes(), &entry.id, &entry.line])
}

/// The log up to some leaf: all that the next append needs.
#[derive(Clone, Debug, Default)]
pub(super) struct Tip {
    pub peaks: Peaks,
    /// How many of the leaves are capsules.
    pub records: u64,
    /// The position of the last capsule that this store sealed; 0 if there is none.
    pub last_own: u64,
}

impl Tip {
    /// Adds a leaf, and returns its derived column. The column is kept in the leaf's own row, so an append writes
    /// no other row.
    pub fn advance(&mut self, id: &Digest, origin: Origin) -> Vec<u8> {
        self.records += u64::from(origin.is_record());
        if origin == Origin::Own {
            self.last_own = self.peaks.size().leaves() + 1;
        }
        let mut derived = [&[origin as u8][..], &self.records.to_be_bytes(), &self.last_own.to_be_bytes()].concat();
        self.peaks.append(id, |_, node| derived.extend(node.as_bytes()));
        derived
    }
}

/// A derived column, read back.
pub(super) struct Derived {
    pub origin: Origin,
    pub records: u64,
    pub last_own: u64,
    /// The leaf's node, then each parent that it completed.
    pub nodes: Vec<Digest>,
}

impl Derived {
    pub fn parse(seq: u64, bytes: &[u8]) -> Result<Self, StoreError> {
        let parse = || {
            let (origin, rest) = bytes.split_first()?;
            let (records, rest) = rest.split_first_chunk()?;
            let (last_own, rest) = rest.split_first_chunk()?;
            Some(Self {
                origin: Origin::ALL.into_iter().find(|known| *known as u8 == *origin)?,
                records: u64::from_be_bytes(*records),
                last_own: u64::from_be_bytes(*last_own),
                nodes: rest.chunks(32).map(Digest::from_slice).collect::<Option<_>>()?,
            })
        };
        parse().ok_or_else(|| damaged_tree(seq))
    }
}

pub(super) fn damaged_tree(seq: u64) -> StoreError {
    StoreError::DamagedIndex(format!("the tree at position {seq}"))
}
