//! Rebuilds the tree and the indexes from the records, to repair them or to compare them with what is stored.

use std::ops::ControlFlow;

use hindlog_local_log::Form;

use super::generations::Generations;
use super::leaf::{Tip, damaged_tree};
use super::private::first_chunk;
use super::reader::Stored;
use super::{
    Anchor, CopyProgress, Key, Leaf, Order, Origin, Piece, Reader, Record, Store, StoreError, Table, Transaction,
    Writer, checkpoints,
};

/// Writes the index rows of one leaf. It must write what it wrote when the leaf was appended, less what was
/// [revised](Writer::revise) since.
pub type Indexer<'a, E> = &'a mut dyn FnMut(&Writer<'_>, &Record) -> Result<(), E>;

impl Store {
    /// Rebuilds the tree and every index row from the lines, and returns the number of leaves. The new rows are built
    /// beside those in use, in pieces, and take their place in one commit. A second call finishes an interrupted one.
    pub fn reindex<E: From<StoreError>>(&self, index: Indexer<'_, E>, progress: CopyProgress<'_>) -> Result<u64, E> {
        let earlier = self.read(|log| log.generations())?.finished;
        // Index rows are signed by nobody, so a copy may rebuild its own.
        self.in_pieces(|log, piece| {
            let mut generations = log.generations()?;
            let spare = log.with_index_in(generations.spare());
            let is_done = generations.finished > earlier;
            match generations.rebuilt {
                // Another rebuild has begun since, so the spare table is no longer this one's to clear.
                Some(_) if is_done => return Ok(ControlFlow::Break(log.leaves()?)),
                Some(rebuilt) => {
                    let mut tip = log.tip(rebuilt)?;
                    let total = log.leaves()?;
                    spare.replay(&mut tip, Some(piece), |leaf, row| spare.repair(leaf, row), &mut |log, record| {
                        progress("rebuilding indexes", record.seq, Some(total));
                        index(log, record)
                    })?;
                    generations.rebuilt = Some(tip.leaves());
                    if tip.leaves() == total {
                        generations = Generations { finished: generations.finished + 1, rebuilt: None, ..generations };
                    }
                }
                None if spare.delete_some(&Key::whole(Table::Index))? => {}
                None if is_done => return Ok(ControlFlow::Break(log.leaves()?)),
                None => generations.rebuilt = Some(0),
            }
            generations.write(log.transaction)?;
            Ok(ControlFlow::Continue(()))
        })
    }

    /// Fails at the first thing in the snapshot that [`Store::reindex`] would change. The rows that it would write go
    /// to the empty `scratch` and are never committed.
    pub fn audit_indexes<E: From<StoreError>>(
        &self,
        log: &Reader<'_>,
        scratch: &dyn Transaction,
        index: Indexer<'_, E>,
    ) -> Result<(), E> {
        let rebuilt = Reader { index: (scratch, Table::Index), ..*log };
        Writer::new(rebuilt, &self.key).replay(
            &mut Tip::default(),
            None,
            |leaf, _| Err(damaged_tree(leaf.seq)),
            index,
        )?;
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

impl Writer<'_> {
    /// Indexes the leaves after `tip` until the log or the piece ends. `on_wrong_row` gets each leaf whose row does not
    /// follow from the lines, with the row that would.
    pub(super) fn replay<E: From<StoreError>>(
        &self,
        tip: &mut Tip,
        piece: Option<Piece>,
        on_wrong_row: impl Fn(&Leaf, &[u8]) -> Result<(), StoreError>,
        index: Indexer<'_, E>,
    ) -> Result<(), E> {
        for stored in self.stored_from(tip.leaves() + 1) {
            let (leaf, record, right_row) = self.recompute(stored?, tip)?;
            if let Some(row) = right_row {
                on_wrong_row(&leaf, &row)?;
            }
            self.index_leaf(&leaf)?;
            index(self, &record)?;
            if piece.is_some_and(Piece::is_over) {
                break;
            }
        }
        Ok(())
    }

    fn repair(&self, leaf: &Leaf, row: &[u8]) -> Result<(), StoreError> {
        Ok(self.transaction.put(Table::Leaves, &leaf.seq.to_be_bytes(), row)?)
    }
}

impl Reader<'_> {
    /// Checks the rows that cannot be rebuilt: the database's own structure, every such row's checksum, and that each
    /// checkpoint can be looked up and states the same in both COSE forms.
    pub fn audit_rows(&self) -> Result<(), StoreError> {
        self.transaction.check_structure()?;
        for table in [Table::Checkpoints, Table::Private, Table::State, Table::Values, Table::Payloads] {
            self.scan(&Key::whole(table)).try_for_each(|row| row.map(drop))?;
        }
        self.audit_checkpoints(0, 0)
    }

    /// Checks what the log has gained since the checkpoint `earlier`: the tree, the private values, the payloads and the
    /// checkpoints.
    pub fn audit_rows_after(&self, earlier: &Anchor) -> Result<(), StoreError> {
        let first = earlier.leaves + 1;
        let mut tip = self.tip(earlier.leaves)?;
        for stored in self.stored_from(first) {
            if let (leaf, _, Some(_)) = self.recompute(stored?, &mut tip)? {
                return Err(damaged_tree(leaf.seq));
            }
        }
        for (table, first_key) in [(Table::Values, first), (Table::Payloads, first_chunk(first))] {
            let all = Key::whole(table);
            self.scan_from(&all, &all.clone().number(first_key), Order::Ascending).try_for_each(|row| row.map(drop))?;
        }
        self.audit_checkpoints(earlier.number, earlier.leaves)
    }

    /// Checks the checkpoints that cover at least `leaves` leaves, the first of which must have `first_number`.
    fn audit_checkpoints(&self, first_number: u64, leaves: u64) -> Result<(), StoreError> {
        for (number, anchor) in (first_number..).zip(self.anchors_covering(leaves)) {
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

    /// Advances `tip` by a leaf as computed from its line alone. Returns that leaf and its record, and the row that it
    /// should have if the stored one differs.
    pub(super) fn recompute(
        &self,
        stored: Stored,
        tip: &mut Tip,
    ) -> Result<(Leaf, Record, Option<Vec<u8>>), StoreError> {
        let value = stored.entry.value()?;
        let mut leaf = stored.leaf;
        if leaf.origin != Origin::Pruned {
            leaf.origin = self.identity.origin_of(leaf.seq, &value);
        }
        let derived = tip.advance(&leaf);
        let right_row = (leaf != stored.leaf || derived != stored.derived).then(|| leaf.to_row(&derived));
        Ok((leaf, Record::of(&leaf, value), right_row))
    }
}
