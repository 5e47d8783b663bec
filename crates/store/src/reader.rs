//! Reading the log from one snapshot. No call costs more as the log grows, except by what it returns.

use hindlog_wire::{Digest, hex};

use super::generations::Generations;
use super::leaf::Derived;
use super::{Entry, Identity, Key, Leaf, Order, Origin, Record, Row, Space, StoreError, Table, Transaction, rows};

/// Has a row for each leaf, keyed by the first bytes of its id and its position.
const IDS: Space = Space::index("i");
const ID_PREFIX_BYTES: usize = 6;

/// One consistent view of a store.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub(super) transaction: &'a dyn Transaction,
    pub(super) identity: &'a Identity,
    /// Where the rows of [`Space::index`] are.
    pub(super) index: (&'a dyn Transaction, Table),
}

impl<'a> Reader<'a> {
    pub(super) fn new(transaction: &'a dyn Transaction, identity: &'a Identity) -> Result<Self, StoreError> {
        let in_use = Generations::read(transaction)?.unwrap_or_default().in_use();
        Ok(Self { transaction, identity, index: (transaction, in_use) })
    }

    /// The log's id, key and predecessors.
    pub fn identity(&self) -> &'a Identity {
        self.identity
    }

    /// The number of leaves, padding included. It is also the last position.
    pub fn leaves(&self) -> Result<u64, StoreError> {
        Ok(self.transaction.last_seq()?)
    }

    /// How many of the first `leaves` leaves are records, pruned ones included.
    pub fn records_within(&self, leaves: u64) -> Result<u64, StoreError> {
        if leaves == 0 {
            return Ok(0);
        }
        let row = self.leaf_row(leaves)?;
        Ok(Derived::parse(leaves, Leaf::from_row(leaves, &row)?.1)?.records)
    }

    /// The leaf at a position that the log has, without its line.
    pub fn leaf(&self, seq: u64) -> Result<Leaf, StoreError> {
        Ok(Leaf::from_row(seq, &self.leaf_row(seq)?)?.0)
    }

    /// The leaves at these positions, which the log has.
    pub fn leaves_at(&self, seqs: &[u64]) -> Result<Vec<Leaf>, StoreError> {
        seqs.iter().zip(self.leaf_rows(seqs)?).map(|(seq, row)| Ok(Leaf::from_row(*seq, &row)?.0)).collect()
    }

    /// The leaf at a position that the log has, with its line.
    pub fn entry(&self, seq: u64) -> Result<Entry, StoreError> {
        self.entries_at(&[seq])?.pop().ok_or(StoreError::DamagedRecord(seq))
    }

    /// The leaves at these positions, which the log has, with their lines.
    pub fn entries_at(&self, seqs: &[u64]) -> Result<Vec<Entry>, StoreError> {
        let rows = self.numbered_rows([Table::Leaves, Table::Lines], seqs)?;
        let read = |(seq, [leaf, line]): (&u64, &[Option<Vec<u8>>; 2])| {
            let (leaf, _) = Leaf::from_row(*seq, leaf.as_deref().unwrap_or_default())?;
            Entry::read(self.identity, &leaf, line.as_deref())
        };
        seqs.iter().zip(rows.as_chunks().0).map(read).collect()
    }

    /// The leaf at a position that the log has, with its JSON read.
    pub fn record(&self, seq: u64) -> Result<Record, StoreError> {
        self.entry(seq)?.into_record()
    }

    /// What the leaf at a position is to this store.
    pub fn origin(&self, seq: u64) -> Result<Origin, StoreError> {
        Ok(self.leaf(seq)?.origin)
    }

    /// Every leaf from position `from` on, padding included. It needs no index. After a damaged leaf it goes on.
    pub fn entries(&self, from: u64) -> impl Iterator<Item = Result<Entry, StoreError>> + use<'a> {
        self.stored_from(from).map(|stored| Ok(stored?.entry))
    }

    /// The position of the leaf with this id, padding and pruned records included.
    pub fn position(&self, id: Digest) -> Result<Option<u64>, StoreError> {
        Ok(self.leaves_by_id(&id.as_bytes()[..ID_PREFIX_BYTES])?.iter().find(|leaf| leaf.id == id).map(|leaf| leaf.seq))
    }

    /// The capsule with this id. Padding and other upkeep is never found (§12.1), nor is a pruned record.
    pub fn find(&self, id: Digest) -> Result<Option<Record>, StoreError> {
        let found = self.position(id)?.map(|seq| self.record(seq)).transpose()?;
        Ok(found.filter(|record| record.origin.is_record()))
    }

    /// The leaves of the capsules, pruned or not, whose ids start with these lowercase hex digits. Pass eight or more,
    /// or many are read.
    pub fn find_by_prefix(&self, digits: &str) -> Result<Vec<Leaf>, StoreError> {
        let whole_bytes = digits.get(..(digits.len() / 2).min(ID_PREFIX_BYTES) * 2);
        let Some(prefix) = whole_bytes.and_then(|digits| hex::decode(digits).ok()) else { return Ok(Vec::new()) };
        let mut found = self.leaves_by_id(&prefix)?;
        found.retain(|leaf| leaf.origin.is_or_was_record() && leaf.id.to_string().starts_with(digits));
        Ok(found)
    }

    fn leaves_by_id(&self, prefix: &[u8]) -> Result<Vec<Leaf>, StoreError> {
        let mut found = Vec::new();
        for row in self.scan(&IDS.key().bytes(prefix)) {
            let seq = row?.last_number();
            match self.leaf(seq) {
                // During an upgrade, this index has rows for the leaves that are still to be converted.
                Err(StoreError::DamagedRecord(_)) if seq > self.leaves()? => {}
                leaf => found.push(leaf?),
            }
        }
        Ok(found)
    }

    /// Returns each leaf from `from` on, with its line and the derived part of its row.
    pub(super) fn stored_from(&self, from: u64) -> impl Iterator<Item = Result<Stored, StoreError>> + use<'a> {
        let identity = self.identity;
        let mut expected = from.max(1);
        let mut lines = self.numbered_from(Table::Lines, expected).peekable();
        self.numbered_from(Table::Leaves, expected).map(move |row| {
            let row = row?;
            let seq = std::mem::replace(&mut expected, row.last_number().saturating_add(1));
            let mut line = None;
            while let Some(next) = lines.next_if(|next| !next.as_ref().is_ok_and(|next| next.key > row.key)) {
                line = Some(next?.value);
            }
            // After a gap the checksum fails, because it covers the position.
            let (leaf, derived) = Leaf::from_row(seq, &row.value)?;
            Ok(Stored { entry: Entry::read(identity, &leaf, line.as_deref())?, leaf, derived: derived.into() })
        })
    }

    /// The rows of a numbered table from `first` on, with their checksums still on them.
    pub(super) fn numbered_from(
        &self,
        table: Table,
        first: u64,
    ) -> impl Iterator<Item = Result<Row, StoreError>> + use<'a> {
        let all = Key::whole(table);
        rows::scan_unchecked(self.transaction, table, first.to_be_bytes().into(), all.prefix_end(), Order::Ascending)
    }

    /// For each position in turn, its row in each of these tables.
    pub(super) fn numbered_rows<const N: usize>(
        &self,
        tables: [Table; N],
        seqs: &[u64],
    ) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        let keys: Vec<_> = seqs.iter().map(|seq| seq.to_be_bytes()).collect();
        let wanted: Vec<_> = keys.iter().flat_map(|key| tables.map(|table| (table, &key[..]))).collect();
        Ok(self.transaction.get_all(&wanted)?)
    }

    pub(super) fn leaf_rows(&self, seqs: &[u64]) -> Result<Vec<Vec<u8>>, StoreError> {
        let rows = self.numbered_rows([Table::Leaves], seqs)?;
        seqs.iter().zip(rows).map(|(seq, row)| row.ok_or(StoreError::DamagedRecord(*seq))).collect()
    }

    fn leaf_row(&self, seq: u64) -> Result<Vec<u8>, StoreError> {
        self.transaction.get(Table::Leaves, &seq.to_be_bytes())?.ok_or(StoreError::DamagedRecord(seq))
    }
}

/// Everything that the tables of leaves and lines hold at one position.
pub(super) struct Stored {
    pub leaf: Leaf,
    pub entry: Entry,
    pub derived: Vec<u8>,
}

pub(super) fn id_key(leaf: &Leaf) -> Key {
    IDS.key().bytes(&leaf.id.as_bytes()[..ID_PREFIX_BYTES]).number(leaf.seq)
}
