//! What a store keeps of every leaf for good, and how that is laid out in a row.

use hindlog_evidence_layer::Padding;
use hindlog_local_log::Peaks;
use hindlog_wire::{Digest, Timestamp};
use integer_encoding::VarInt;

use super::{StoreError, rows};

/// Tree nodes below this height are computed from the leaves under them. That leaves 8 bytes of nodes a leaf, not 64.
pub(super) const LOWEST_STORED_HEIGHT: u32 = 3;
/// Five bytes of seconds span every year that a timestamp can have.
const TIME_BYTES: usize = 5;
/// The form, the time, and the id or nonce. A checksum follows, and then the derived part.
const CORE_BYTES: usize = 1 + TIME_BYTES + 32;
/// The form of padding whose row holds its nonce in place of its id. Any other form is an [`Origin`]'s number.
const NONCE_FORM: u8 = 5;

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
    /// A capsule that this store sealed, of which only the leaf is left.
    Pruned = 4,
}

impl Origin {
    const ALL: [Self; 5] = [Self::Own, Self::Imported, Self::Upkeep, Self::Padding, Self::Pruned];

    /// Whether the leaf is a capsule that the store holds, and so is listed and indexed.
    pub fn is_record(self) -> bool {
        matches!(self, Self::Own | Self::Imported)
    }

    /// Whether the leaf is a capsule or was one, and so is counted.
    pub fn is_or_was_record(self) -> bool {
        self.is_record() || self == Self::Pruned
    }

    pub(super) fn from_number(number: u8) -> Option<Self> {
        Self::ALL.into_iter().find(|origin| *origin as u8 == number)
    }
}

/// A leaf without its line. Its checksum has been verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// The leaf's position, from 1. Its leaf index is one less.
    pub seq: u64,
    /// The leaf's log entry, such as a capsule's `capsule_id`.
    pub id: Digest,
    /// When this store appended the leaf, to the second. This time is not signed, and never leaves the store.
    pub time: Timestamp,
    /// Whether this store sealed the leaf, imported it, padded with it or pruned it.
    pub origin: Origin,
    /// Padding that follows from its nonce, and so needs no stored line.
    pub(super) padding: Option<Padding>,
}

impl Leaf {
    /// Whether the table of lines has a row for this leaf.
    pub(super) fn has_line(&self) -> bool {
        self.origin != Origin::Pruned && self.padding.is_none()
    }

    pub(super) fn to_row(self, derived: &[u8]) -> Vec<u8> {
        let (form, entry) = match self.padding {
            Some(padding) => (NONCE_FORM, padding.nonce()),
            None => (self.origin as u8, *self.id.as_bytes()),
        };
        let core = [&[form][..], &self.time.unix().to_be_bytes()[8 - TIME_BYTES..], &entry].concat();
        [&core[..], &rows::checksum(&self.seq.to_be_bytes(), &core), derived].concat()
    }

    /// Returns the leaf and the derived part of its row. The checksum leaves that part out, because damage there can
    /// be repaired.
    pub(super) fn from_row(seq: u64, row: &[u8]) -> Result<(Self, &[u8]), StoreError> {
        let read = || {
            let (core, rest) = row.split_first_chunk::<CORE_BYTES>()?;
            let (checksum, derived) = rest.split_first_chunk()?;
            if *checksum != rows::checksum(&seq.to_be_bytes(), core) {
                return None;
            }
            // The shift drops the bytes that follow the time, and keeps its sign.
            let time =
                Timestamp::from_unix(i64::from_be_bytes(*core[1..].first_chunk()?) >> (8 * (8 - TIME_BYTES))).ok()?;
            let entry = *core.last_chunk()?;
            let leaf = match core[0] {
                NONCE_FORM => Self::of_padding(seq, Padding::new(entry), time),
                form => {
                    Self { seq, id: Digest::from_bytes(entry), time, origin: Origin::from_number(form)?, padding: None }
                }
            };
            Some((leaf, derived))
        };
        read().ok_or(StoreError::DamagedRecord(seq))
    }

    pub(super) fn of_padding(seq: u64, padding: Padding, time: Timestamp) -> Self {
        Self { seq, id: padding.id(), time, origin: Origin::Padding, padding: Some(padding) }
    }
}

/// The log up to some leaf: all that the next append needs.
#[derive(Clone, Debug, Default)]
pub(super) struct Tip {
    pub peaks: Peaks,
    /// How many of the leaves are or were capsules.
    pub records: u64,
    /// The position of the last capsule that this store sealed; 0 if there is none.
    pub last_own: u64,
}

impl Tip {
    pub fn leaves(&self) -> u64 {
        self.peaks.size().leaves()
    }

    /// Adds a leaf, and returns the derived part of its row. The tallies are stored as distances from the position,
    /// which are small numbers.
    pub fn advance(&mut self, leaf: &Leaf) -> Vec<u8> {
        let seq = self.leaves() + 1;
        self.records += u64::from(leaf.origin.is_or_was_record());
        if matches!(leaf.origin, Origin::Own | Origin::Pruned) {
            self.last_own = seq;
        }
        let mut derived = (seq - self.records).encode_var_vec();
        derived.extend((seq - self.last_own).encode_var_vec());
        let mut height = 0;
        self.peaks.append(&leaf.id, |_, node| {
            if height >= LOWEST_STORED_HEIGHT {
                derived.extend(node.as_bytes());
            }
            height += 1;
        });
        derived
    }
}

/// The derived part of a leaf's row, read back.
pub(super) struct Derived<'a> {
    pub records: u64,
    pub last_own: u64,
    /// Each stored node that the leaf completed, lowest first.
    nodes: &'a [[u8; 32]],
}

impl<'a> Derived<'a> {
    pub fn parse(seq: u64, bytes: &'a [u8]) -> Result<Self, StoreError> {
        let mut rest = bytes;
        let mut before_seq = || {
            let (distance, length) = u64::decode_var(rest)?;
            rest = rest.get(length..)?;
            seq.checked_sub(distance)
        };
        let (records, last_own) = before_seq().zip(before_seq()).ok_or_else(|| damaged_tree(seq))?;
        Ok(Self { records, last_own, nodes: rest.as_chunks().0 })
    }

    pub fn node(&self, height: u32) -> Option<Digest> {
        self.nodes.get(height.checked_sub(LOWEST_STORED_HEIGHT)? as usize).copied().map(Digest::from_bytes)
    }
}

pub(super) fn damaged_tree(seq: u64) -> StoreError {
    StoreError::DamagedIndex(format!("the tree at position {seq}"))
}
