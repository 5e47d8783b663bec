//! Brings a store of format 1 to format 2, in pieces that a second try finishes.
//!
//! Format 1 kept each leaf with its plain line in one table of entries, and a record's private values in one keyed row.
//! Its other rows stay as they are.

#[cfg(feature = "sqlite")]
mod view;

use std::ops::{ControlFlow, RangeInclusive};

use hindlog_evidence_layer::Padding;
use hindlog_wire::{Digest, Timestamp, json};

use super::entry::insert_line;
use super::generations::Generations;
use super::leaf::Tip;
use super::{
    BackendError, CopyProgress, FORMAT, FORMAT_ROW, Leaf, MOVED_ROW, Origin, Piece, Record, Space, Store, StoreError,
    Table, Transaction, Writer, rows,
};

/// In format 1, maps a record's position to its private values.
const OLD_VALUES: Space = Space::private("v");
/// In format 1, says that the log has moved to another database. A process of that release looks for this row at every
/// write, so in format 2 it stays for good: such a process would otherwise append where nobody reads.
const OLD_MOVED_ROW: Space = Space::state("moved");
/// Holds the number of leaves, from the start of the upgrade to its end.
const UPGRADE_ROW: Space = Space::state("upgrade");
const ENTRIES_PER_READ: usize = 32;

/// The table of entries of format 1.
pub trait Format1Tables {
    /// Adds the tables that format 2 has besides, if they are missing.
    fn add_format_2(&self) -> Result<(), BackendError>;

    /// Whether the database has this table of format 2.
    fn has_table(&self, table: Table) -> Result<bool, BackendError>;

    /// The highest position in the table of entries; 0 if there is none.
    fn last_entry(&self) -> Result<u64, BackendError>;

    /// Up to `limit` entries from position `from` on, ascending.
    fn entries(&self, from: u64, limit: usize) -> Result<Vec<Format1Entry>, BackendError>;

    /// Removes the entries at these positions.
    fn delete_entries(&self, positions: RangeInclusive<u64>) -> Result<(), BackendError>;

    /// Frees what the table of entries takes, once no log has any left there.
    fn drop_entries(&self) -> Result<(), BackendError>;
}

/// One leaf, as format 1 holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Format1Entry {
    /// The leaf's position, from 1.
    pub seq: u64,
    /// When the store appended the leaf, in Unix seconds.
    pub time: i64,
    /// The log entry's 32 bytes.
    pub id: Vec<u8>,
    /// The first 16 bytes of SHA-256 of the position, the time, the id and the line.
    pub checksum: Vec<u8>,
    /// The leaf's origin, then tallies and tree nodes.
    pub derived: Vec<u8>,
    /// The record's exact bytes.
    pub line: Vec<u8>,
}

/// What the layer above the store does in an upgrade.
pub trait Upgrade {
    /// Why a step failed.
    type Error: From<StoreError>;
    /// The index spaces that format 2 no longer has. They are removed after [`Upgrade::finish`].
    const OBSOLETE: &'static [Space];

    /// Stores a record's private values, given as format 1 held them, and writes the index rows that format 1 lacks.
    fn record(&self, log: &Writer<'_>, record: &Record, values: Option<&[u8]>) -> Result<(), Self::Error>;

    /// Runs once every record is converted. It must be safe to run again.
    fn finish(&self, log: &Writer<'_>) -> Result<(), Self::Error>;
}

impl Store {
    /// Whether the store is still in format 1, wholly or in part. Nothing can be read from it then.
    pub fn needs_upgrade(&self) -> Result<bool, StoreError> {
        Ok(Generations::read(&*self.backend.read()?)?.is_none())
    }

    /// Converts the store in place. Several processes may do so at once. The store's role does not change.
    ///
    /// Returns why the space that format 1 took was not given back, if it was not. [`Store::reclaim`] tries again.
    pub fn upgrade<U: Upgrade>(
        &self,
        upgrade: &U,
        progress: CopyProgress<'_>,
    ) -> Result<Option<BackendError>, U::Error> {
        self.in_pieces(|log, piece| {
            if Generations::read(log.transaction)?.is_some() {
                return Ok(ControlFlow::Break(()));
            }
            let old = old_tables(log.transaction)?;
            old.add_format_2().map_err(StoreError::from)?;
            let first = log.leaves()? + 1;
            let step = log.upgrade_from(old, upgrade, Some(piece), progress)?;
            old.delete_entries(first..=log.leaves()?).map_err(StoreError::from)?;
            Ok::<_, U::Error>(step)
        })?;
        let not_reclaimed = self.backend.reclaim_after_upgrade().err();
        Ok(self.write_unguarded(|log| {
            if Generations::read(log.transaction)?.is_none() {
                old_tables(log.transaction)?.drop_entries()?;
                log.end_upgrade()?;
            }
            Ok::<_, StoreError>(not_reclaimed)
        })?)
    }
}

fn old_tables(transaction: &dyn Transaction) -> Result<&dyn Format1Tables, StoreError> {
    transaction.format_1().ok_or_else(lost_row)
}

/// The error for a store of format 2 that only seems to need an upgrade.
fn lost_row() -> StoreError {
    StoreError::Damaged("the row that names the indexes".into())
}

impl Writer<'_> {
    /// Does the next part of the upgrade, and breaks when nothing is left to do.
    fn upgrade_from<U: Upgrade>(
        &self,
        old: &dyn Format1Tables,
        upgrade: &U,
        piece: Option<Piece>,
        progress: CopyProgress<'_>,
    ) -> Result<ControlFlow<()>, U::Error> {
        let total = self.begin_upgrade(old)?;
        let mut tip = self.tip(self.leaves()?)?;
        while tip.leaves() < total {
            let entries = old.entries(tip.leaves() + 1, ENTRIES_PER_READ).map_err(StoreError::from)?;
            if entries.is_empty() {
                return Err(StoreError::DamagedRecord(tip.leaves() + 1).into());
            }
            let keys: Vec<_> = entries.iter().map(|entry| OLD_VALUES.key().number(entry.seq)).collect();
            let wanted: Vec<_> = keys.iter().map(|key| (key.table, &key.bytes[..])).collect();
            let stored = self.transaction.get_all(&wanted).map_err(StoreError::from)?;
            for ((entry, key), stored) in entries.iter().zip(&keys).zip(&stored) {
                let values = stored.as_ref().and_then(|stored| rows::without_checksum(&key.bytes, stored));
                // What is damaged stays where it is, so that an audit still reports it.
                if let Some(record) = self.convert(entry, &mut tip)? {
                    upgrade.record(self, &record, values)?;
                    if values.is_some() {
                        self.remove(key)?;
                    }
                }
                progress("upgrading the store", entry.seq, Some(total));
            }
            if piece.is_some_and(Piece::is_over) {
                return Ok(ControlFlow::Continue(()));
            }
        }
        upgrade.finish(self)?;
        for space in U::OBSOLETE {
            if self.delete_some(&space.key())? {
                return Ok(ControlFlow::Continue(()));
            }
        }
        Ok(ControlFlow::Break(()))
    }

    /// Shuts out the earlier release, unless that is done, and returns the number of leaves.
    fn begin_upgrade(&self, old: &dyn Format1Tables) -> Result<u64, StoreError> {
        if let Some(total) = self.get_json(&UPGRADE_ROW.key())? {
            return Ok(total);
        }
        if self.leaves()? > 0 {
            return Err(lost_row());
        }
        if self.get(&OLD_MOVED_ROW.key())?.is_some() {
            self.put(&MOVED_ROW.key(), &[])?;
        }
        let total = old.last_entry()?;
        self.put(&OLD_MOVED_ROW.key(), &[])?;
        self.put_json(&FORMAT_ROW.key(), &FORMAT)?;
        self.put_json(&UPGRADE_ROW.key(), &total)?;
        Ok(total)
    }

    fn end_upgrade(&self) -> Result<(), StoreError> {
        self.remove(&UPGRADE_ROW.key())?;
        Generations::default().write(self.transaction)
    }

    /// Appends an entry's leaf and line, and returns its record. A damaged entry keeps its place in the tree and its
    /// bytes, under a checksum that fails as its old one did, and has no record.
    fn convert(&self, entry: &Format1Entry, tip: &mut Tip) -> Result<Option<Record>, StoreError> {
        let seq = tip.leaves() + 1;
        let id = Digest::from_slice(&entry.id).filter(|_| entry.seq == seq);
        let (id, time) = id.zip(Timestamp::from_unix(entry.time).ok()).ok_or(StoreError::DamagedRecord(seq))?;
        let checksum = Digest::of_parts(&[&seq.to_be_bytes(), &entry.time.to_be_bytes(), &entry.id, &entry.line]);
        let value = json::parse(&entry.line).ok().filter(|_| entry.checksum == checksum.as_bytes()[..16]);
        let origin = match &value {
            Some(value) => self.identity.origin_of(seq, value),
            None => entry.derived.first().copied().and_then(Origin::from_number).unwrap_or(Origin::Upkeep),
        };
        let padding = value
            .as_ref()
            .filter(|_| origin == Origin::Padding)
            .and_then(|value| Padding::parse(value.as_object()?).ok());
        let padding = padding.filter(|padding| padding.line().as_bytes() == entry.line);
        let leaf = Leaf { seq, id, time, origin, padding };

        self.transaction.insert(Table::Leaves, &seq.to_be_bytes(), &leaf.to_row(&tip.advance(&leaf)))?;
        if value.is_none() {
            self.transaction.insert(Table::Lines, &seq.to_be_bytes(), &entry.line)?;
        } else if leaf.has_line() {
            insert_line(self.transaction, self.identity, &leaf, &entry.line)?;
        }
        self.fold_before(seq)?;
        Ok(value.map(|value| Record::of(&leaf, value)))
    }
}
