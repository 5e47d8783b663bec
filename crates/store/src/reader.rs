//! Reading the log from one snapshot. No call costs more as the log grows, except by what it returns.

use hindlog_local_log::{NodeReader, Peaks, ReadError, Size};
use hindlog_wire::{Digest, hex};

use super::entry::{Derived, Tip, damaged_tree};
use super::{Entry, Identity, Key, Origin, Record, Space, StoreError, StoredEntry, Transaction};

/// Has a row for each leaf, keyed by the first bytes of its id and its position. The rows are narrow, because every
/// append writes to a random page of this index.
const IDS: Space = Space::index("i");
const ID_PREFIX_BYTES: usize = 6;
/// The number of entries in the first fetch, and in later ones.
/// The first fetch is small, as most readers want few.
const PAGES: [usize; 2] = [8, 256];

/// One consistent view of a store.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub(super) transaction: &'a dyn Transaction,
    pub(super) identity: &'a Identity,
}

impl<'a> Reader<'a> {
    /// The log's id, key and predecessors.
    pub fn identity(&self) -> &'a Identity {
        self.identity
    }

    /// The number of leaves, padding included. It is also the last position.
    pub fn leaves(&self) -> Result<u64, StoreError> {
        Ok(self.transaction.last_seq()?)
    }

    /// How many of the first `leaves` leaves are records.
    pub fn records_within(&self, leaves: u64) -> Result<u64, StoreError> {
        if leaves == 0 { Ok(0) } else { Ok(self.derived(leaves)?.records) }
    }

    /// The leaf at a position that the log has.
    pub fn entry(&self, seq: u64) -> Result<Entry, StoreError> {
        Entry::from_stored(seq, self.stored(seq)?)
    }

    /// The leaf at a position that the log has, with its JSON read.
    pub fn record(&self, seq: u64) -> Result<Record, StoreError> {
        let stored = self.stored(seq)?;
        let origin = Derived::parse(seq, &stored.derived)?.origin;
        let entry = Entry::from_stored(seq, stored)?;
        Ok(Record { seq, id: entry.id, time: entry.time, origin, value: entry.value()? })
    }

    /// What the leaf at a position is to this store.
    pub fn origin(&self, seq: u64) -> Result<Origin, StoreError> {
        Ok(self.derived(seq)?.origin)
    }

    /// Every leaf from position `from` on, padding included. It needs no index.
    pub fn entries(&self, from: u64) -> impl Iterator<Item = Result<Entry, StoreError>> + use<'a> {
        self.stored_from(from).map(|row| row.and_then(|(seq, stored)| Entry::from_stored(seq, stored)))
    }

    /// Every line as it is stored, damaged or not, for a check that names each fault itself.
    pub fn unchecked_lines(&self) -> impl Iterator<Item = Result<Vec<u8>, StoreError>> + use<'a> {
        self.stored_from(1).map(|row| row.map(|(_, stored)| stored.line))
    }

    /// The position of the leaf with this id, padding included.
    pub fn position(&self, id: Digest) -> Result<Option<u64>, StoreError> {
        for row in self.scan(&IDS.key().bytes(&id.as_bytes()[..ID_PREFIX_BYTES])) {
            let seq = row?.last_number();
            if self.entry(seq)?.id == id {
                return Ok(Some(seq));
            }
        }
        Ok(None)
    }

    /// The capsule with this id. Padding and other upkeep is never found (§12.1).
    pub fn find(&self, id: Digest) -> Result<Option<Record>, StoreError> {
        let found = self.position(id)?.map(|seq| self.record(seq)).transpose()?;
        Ok(found.filter(|record| record.origin.is_record()))
    }

    /// The capsules whose ids start with these lowercase hex digits. Pass eight or more, or many are read.
    pub fn find_by_prefix(&self, digits: &str) -> Result<Vec<Record>, StoreError> {
        let whole_bytes = digits.get(..(digits.len() / 2).min(ID_PREFIX_BYTES) * 2);
        let Some(prefix) = whole_bytes.and_then(|digits| hex::decode(digits).ok()) else { return Ok(Vec::new()) };
        let candidates = self.scan(&IDS.key().bytes(&prefix)).map(|row| self.record(row?.last_number()));
        let mut found: Vec<_> = candidates.collect::<Result<_, _>>()?;
        found.retain(|record| record.origin.is_record() && record.id.to_string().starts_with(digits));
        Ok(found)
    }

    /// The tree's state when it had this many leaves.
    pub fn peaks(&self, leaves: u64) -> Result<Peaks, StoreError> {
        let size = Size::from_leaves(leaves).map_err(|_| damaged_tree(leaves))?;
        let hashes = self.nodes(&size.peak_positions().collect::<Vec<_>>())?;
        Peaks::new(size, hashes).ok_or_else(|| damaged_tree(leaves))
    }

    pub(super) fn tip(&self, leaves: u64) -> Result<Tip, StoreError> {
        if leaves == 0 {
            return Ok(Tip::default());
        }
        let Derived { records, last_own, .. } = self.derived(leaves)?;
        Ok(Tip { peaks: self.peaks(leaves)?, records, last_own })
    }

    /// Returns the rows unchecked, each with the position that it should have.
    pub(super) fn stored_from(
        &self,
        from: u64,
    ) -> impl Iterator<Item = Result<(u64, StoredEntry), StoreError>> + use<'a> {
        let transaction = self.transaction;
        let mut next = from.max(1);
        let mut expected = next;
        super::rows::paged(PAGES, move |limit| {
            let page = transaction.entries(next, limit)?;
            for stored in &page {
                // A torn copy of the file can give rows out of order, and the next page would then repeat this one.
                if stored.seq < next || i64::try_from(stored.seq + 1).is_err() {
                    return Err(StoreError::DamagedRecord(next));
                }
                next = stored.seq + 1;
            }
            Ok(page)
        })
        .map(move |stored| stored.map(|stored| (std::mem::replace(&mut expected, stored.seq + 1), stored)))
    }

    fn stored(&self, seq: u64) -> Result<StoredEntry, StoreError> {
        self.transaction.entries(seq, 1)?.pop().ok_or(StoreError::DamagedRecord(seq))
    }

    fn derived(&self, seq: u64) -> Result<Derived, StoreError> {
        let column = self.transaction.derived(&[seq])?.pop().flatten();
        Derived::parse(seq, &column.ok_or(StoreError::DamagedRecord(seq))?)
    }

    fn nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, StoreError> {
        let places: Vec<_> = positions.iter().map(|position| place_of(*position)).collect();
        let columns = self.transaction.derived(&places.iter().map(|(seq, _)| *seq).collect::<Vec<_>>())?;
        let node = |((seq, index), column): ((u64, usize), Option<Vec<u8>>)| {
            let derived = Derived::parse(seq, &column.ok_or(StoreError::DamagedRecord(seq))?)?;
            derived.nodes.get(index).copied().ok_or_else(|| damaged_tree(seq))
        };
        places.into_iter().zip(columns).map(node).collect()
    }
}

impl NodeReader for Reader<'_> {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        self.nodes(positions).map_err(ReadError::storage)
    }
}

pub(super) fn id_key(id: &Digest, seq: u64) -> Key {
    IDS.key().bytes(&id.as_bytes()[..ID_PREFIX_BYTES]).number(seq)
}

/// Returns the leaf whose append made the node at `position`, and the index of that node among those it made.
fn place_of(position: u64) -> (u64, usize) {
    // A leaf stands at a complete size, and its parents follow it.
    let leaf = (0..=position.min(64)).find_map(|back| Some((Size::from_nodes(position - back).ok()?, back)));
    leaf.map_or((0, 0), |(before, back)| (before.leaves() + 1, back as usize))
}
