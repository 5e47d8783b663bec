//! Rebuilds the tree and the indexes from the records, to repair them or to compare them with what is stored.

use std::cell::Cell;

use hindlog_local_log::Form;

use super::entry::{Tip, damaged_tree};
use super::reader::id_key;
use super::{
    BackendError, Entry, Key, Order, Reader, Record, Row, Store, StoreError, StoredEntry, Table, Transaction, Writer,
    checkpoints,
};

impl Store {
    /// Rebuilds the tree and every index row from the lines, in one transaction, and returns the number of leaves.
    /// `index` is called for each leaf in order, and must write what it wrote when the leaf was appended.
    pub fn reindex<E: From<StoreError>>(
        &self,
        index: impl FnMut(&Writer<'_>, &Record) -> Result<(), E>,
    ) -> Result<u64, E> {
        // Index rows are signed by nobody, so a copy may rebuild its own.
        self.write_unguarded(|log| {
            log.delete(&Key::whole(Table::Index))?;
            replay(log, index)
        })
    }

    /// Fails at the first thing in the snapshot that [`Store::reindex`] would change. The rows that it would write go
    /// to the empty `scratch` and are never committed.
    pub fn audit_indexes<E: From<StoreError>>(
        &self,
        log: &Reader<'_>,
        scratch: &dyn Transaction,
        index: impl FnMut(&Writer<'_>, &Record) -> Result<(), E>,
    ) -> Result<(), E> {
        let overlay = Overlay { stored: log.transaction, index: scratch, first_wrong_node: Cell::new(None) };
        let rebuilt = Reader { transaction: &overlay, ..*log };
        replay(&Writer::new(rebuilt, &self.key), index)?;
        if let Some(seq) = overlay.first_wrong_node.get() {
            return Err(damaged_tree(seq).into());
        }
        let mut stored = log.scan(&Key::whole(Table::Index));
        let mut wanted = rebuilt.scan(&Key::whole(Table::Index));
        loop {
            match (stored.next().transpose()?, wanted.next().transpose()?) {
                (None, None) => return Ok(()),
                (stored, wanted) if stored == wanted => {}
                (stored, wanted) => {
                    let key = stored.into_iter().chain(wanted).map(|row| row.key).min().unwrap_or_default();
                    let space = key.split(|byte| *byte == 0).next().unwrap_or_default().escape_ascii();
                    return Err(StoreError::DamagedIndex(format!("the index \"{space}\"")).into());
                }
            }
        }
    }
}

impl Reader<'_> {
    /// Checks the rows that cannot be rebuilt: the database's own structure, every such row's checksum, and that each
    /// checkpoint can be looked up and states the same in both COSE forms.
    pub fn audit_rows(&self) -> Result<(), StoreError> {
        self.transaction.check_structure()?;
        for table in [Table::Checkpoints, Table::Private, Table::State] {
            self.scan(&Key::whole(table)).try_for_each(|row| row.map(drop))?;
        }
        for (number, anchor) in (0..).zip(self.anchors_covering(0)) {
            let anchor = anchor?;
            let draft = self.checkpoint(&anchor, Form::Draft02)?;
            let legacy = self.checkpoint(&anchor, Form::Legacy)?;
            let found = [self.anchor_by_digest(anchor.digest())?, self.anchor_by_number(number)?];
            let findable = anchor.number == number && found.iter().all(|found| found.as_ref() == Some(&anchor));
            if !findable || draft.record_body() != legacy.record_body() {
                return Err(checkpoints::damaged(anchor.leaves));
            }
        }
        Ok(())
    }
}

fn replay<E: From<StoreError>>(
    log: &Writer<'_>,
    mut index: impl FnMut(&Writer<'_>, &Record) -> Result<(), E>,
) -> Result<u64, E> {
    let mut tip = Tip::default();
    for row in log.stored_from(1) {
        let (record, stored_column) = log.reread(row?)?;
        let column = tip.advance(&record.id, record.origin);
        if column != stored_column {
            log.transaction.set_derived(record.seq, &column).map_err(StoreError::from)?;
        }
        log.put(&id_key(&record.id, record.seq), &[])?;
        index(log, &record)?;
    }
    Ok(tip.peaks.size().leaves())
}

impl Reader<'_> {
    /// Returns the leaf as computed from its line alone, and the derived column that was stored beside the line.
    pub(super) fn reread(&self, (seq, mut stored): (u64, StoredEntry)) -> Result<(Record, Vec<u8>), StoreError> {
        let column = std::mem::take(&mut stored.derived);
        let entry = Entry::from_stored(seq, stored)?;
        let value = entry.value()?;
        Ok((
            Record { seq, id: entry.id, time: entry.time, origin: self.identity.origin_of(seq, &value), value },
            column,
        ))
    }
}

/// A snapshot whose index table is another database's, and which refuses every other write.
struct Overlay<'a> {
    stored: &'a dyn Transaction,
    index: &'a dyn Transaction,
    first_wrong_node: Cell<Option<u64>>,
}

impl Overlay<'_> {
    fn holder(&self, table: Table) -> &dyn Transaction {
        if table == Table::Index { self.index } else { self.stored }
    }

    fn writable(&self, table: Table) -> Result<&dyn Transaction, BackendError> {
        if table == Table::Index { Ok(self.index) } else { Err(read_only()) }
    }
}

fn read_only() -> BackendError {
    BackendError::failed("an audit writes nothing but index rows")
}

impl Transaction for Overlay<'_> {
    fn last_seq(&self) -> Result<u64, BackendError> {
        self.stored.last_seq()
    }

    fn entries(&self, from: u64, limit: usize) -> Result<Vec<StoredEntry>, BackendError> {
        self.stored.entries(from, limit)
    }

    fn derived(&self, seqs: &[u64]) -> Result<Vec<Option<Vec<u8>>>, BackendError> {
        self.stored.derived(seqs)
    }

    fn set_derived(&self, seq: u64, _: &[u8]) -> Result<(), BackendError> {
        self.first_wrong_node.update(|first| first.or(Some(seq)));
        Ok(())
    }

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, BackendError> {
        self.holder(table).get(table, key)
    }

    fn scan(&self, table: Table, from: &[u8], to: &[u8], order: Order, limit: usize) -> Result<Vec<Row>, BackendError> {
        self.holder(table).scan(table, from, to, order, limit)
    }

    fn put(&self, table: Table, key: &[u8], value: &[u8]) -> Result<(), BackendError> {
        self.writable(table)?.put(table, key, value)
    }

    fn delete(&self, table: Table, from: &[u8], to: &[u8]) -> Result<(), BackendError> {
        self.writable(table)?.delete(table, from, to)
    }

    fn append(&self, _: &StoredEntry) -> Result<(), BackendError> {
        Err(read_only())
    }

    fn savepoint(&self) -> Result<(), BackendError> {
        Err(read_only())
    }

    fn end_savepoint(&self, _: bool) -> Result<(), BackendError> {
        Err(read_only())
    }

    fn commit(self: Box<Self>) -> Result<(), BackendError> {
        Err(read_only())
    }
}
