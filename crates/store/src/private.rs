//! What a store keeps beside a record and never exports: its private values, and its kept payloads.

use std::ops::RangeInclusive;

use super::pack::Content;
use super::{BackendError, Key, Order, Reader, StoreError, Table, Writer, pack, rows};

/// With its key and checksum, a chunk takes an eighth of an SQLite page, so payloads of any size fill their pages.
/// PostgreSQL keeps a row of this size in the table itself, where it can be moved to give space back.
const CHUNK_BYTES: usize = 1000;
/// A chunk's key is its record's position, followed by this many bits that number the chunk.
const CHUNK_BITS: u32 = 20;
/// The most bytes of private values, or of payloads, that one record can have.
pub const MAX_PRIVATE_BYTES: usize = 256 << 20;

impl<'a> Reader<'a> {
    /// The private values of the record at `seq`.
    pub fn values(&self, seq: u64) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.values_at(&[seq])?.pop().flatten())
    }

    /// The private values of each of these records.
    pub fn values_at(&self, seqs: &[u64]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let keys: Vec<_> = seqs.iter().map(|seq| Key::whole(Table::Values).number(*seq)).collect();
        self.get_all(&keys)?.into_iter().map(|row| row.map(|row| unpack(Table::Values, &row)).transpose()).collect()
    }

    /// The kept payloads of the record at `seq`.
    pub fn payloads(&self, seq: u64) -> Result<Option<Vec<u8>>, StoreError> {
        let (from, to) = (chunk_key(seq, 0), chunk_key(seq + 1, 0));
        let mut packed = Vec::new();
        for row in rows::scan_unchecked(self.transaction, Table::Payloads, from.into(), to.into(), Order::Ascending) {
            let row = row?;
            packed.extend(rows::checked(Table::Payloads, &row.key, row.value)?);
        }
        if packed.is_empty() { Ok(None) } else { unpack(Table::Payloads, &packed).map(Some) }
    }

    /// The positions of the records that have kept payloads, from `first` on, ascending.
    pub fn with_payloads(&self, first: u64) -> impl Iterator<Item = Result<u64, StoreError>> + use<'a> {
        let chunks = self.numbered_from(Table::Payloads, first_chunk(first)).map(|row| Ok(row?.last_number()));
        let first_chunks = chunks.filter(|key| !key.as_ref().is_ok_and(|key: &u64| key.trailing_zeros() < CHUNK_BITS));
        first_chunks.map(|key| key.map(|key| key >> CHUNK_BITS))
    }
}

impl Writer<'_> {
    /// Stores the private values of the record at `seq`, in place of any earlier ones.
    pub fn put_values(&self, seq: u64, values: &[u8]) -> Result<(), StoreError> {
        rows::put(self.transaction, Table::Values, &seq.to_be_bytes(), &pack(values, Content::Record)?)
    }

    /// Stores the payloads of the record at `seq`, which has none yet.
    pub fn add_payloads(&self, seq: u64, payloads: &[u8]) -> Result<(), StoreError> {
        for (number, chunk) in (0..).zip(pack(payloads, Content::Other)?.chunks(CHUNK_BYTES)) {
            let key = chunk_key(seq, number);
            self.transaction.insert(Table::Payloads, &key, &rows::with_checksum(&key, chunk))?;
        }
        Ok(())
    }

    /// Removes the kept payloads of the records at these positions.
    pub fn delete_payloads(&self, positions: RangeInclusive<u64>) -> Result<(), StoreError> {
        let (from, to) = (chunk_key(*positions.start(), 0), chunk_key(positions.end() + 1, 0));
        Ok(self.transaction.delete(Table::Payloads, &from, &to)?)
    }
}

/// Returns the number under which a record's first chunk is stored.
pub(super) fn first_chunk(seq: u64) -> u64 {
    seq << CHUNK_BITS
}

fn chunk_key(seq: u64, number: u64) -> [u8; 8] {
    (first_chunk(seq) | number).to_be_bytes()
}

fn pack(text: &[u8], content: Content) -> Result<Vec<u8>, StoreError> {
    if text.len() > MAX_PRIVATE_BYTES {
        return Err(StoreError::PrivateTooLong(text.len()));
    }
    Ok(pack::pack(text, &[], content).map_err(BackendError::failed)?)
}

fn unpack(table: Table, packed: &[u8]) -> Result<Vec<u8>, StoreError> {
    pack::unpack(packed, &[], MAX_PRIVATE_BYTES).ok_or_else(|| rows::damaged(table))
}
