//! Copying a log to another database: as a backup, or to move it.

use hindlog_local_log::Peaks;

use super::claim::{Claim, Term};
use super::generations::{GENERATIONS_ROW, Generations};
use super::leaf::damaged_tree;
use super::private::first_chunk;
use super::{
    Backend, IDENTITY_ROW, Identity, Indexer, Key, MOVED_ROW, Reader, Store, StoreError, Table, Transaction, Writer,
    rows,
};

/// Receives the progress of long work: the name of the step, the number of rows done, and the total if that is known.
pub type CopyProgress<'a> = &'a dyn Fn(&'static str, u64, Option<u64>);

/// A move shuts the writers out once it lacks no more leaves than this.
const MOST_LEAVES_BEHIND: u64 = 500;
/// Writers that outrun a move wait for what is left after this many rounds.
const MOST_ROUNDS: usize = 20;
/// Each erasure or pruning makes a move start again. After this many it gives up, rather than shut the writers out for a
/// whole copy.
const MOST_RESTARTS: usize = 3;

impl Store {
    /// Copies one snapshot, private values included, into the transaction of an empty database, and commits. Writers go
    /// on meanwhile. The copy bears no mark, so it only reads until it is restored.
    pub fn back_up(
        &self,
        target: Box<dyn Transaction + Send>,
        progress: CopyProgress<'_>,
    ) -> Result<Peaks, StoreError> {
        self.read(|log| {
            let state = self.copy_whole(log, &*target, progress)?;
            target.commit()?;
            Ok(state)
        })
    }

    /// The store's claim, or for format 1 the one that it makes implicitly.
    pub(super) fn claim_in(&self, log: &Reader<'_>) -> Result<Claim, StoreError> {
        match (Claim::read(log)?, &self.backup_of) {
            (Some(claim), _) => Ok(claim),
            (None, Some(original)) => Ok(Claim::unmarked(original.clone())),
            (None, None) => Ok(Claim::unmarked(self.backend.site().place()?)),
        }
    }

    /// Copies the log to `target`, makes that the signer, and closes this database to writers for good. Writers go on
    /// until the copy has nearly caught up with them. After a failure, or a crash, it can be called again.
    pub fn move_to<E: From<StoreError>>(
        &self,
        target: &dyn Backend,
        index: Indexer<'_, E>,
        progress: CopyProgress<'_>,
    ) -> Result<Peaks, E> {
        if self.has_moved()? {
            return Ok(self.check_moved_to(target)?);
        }
        self.check_writes()?;
        let mut copied = None;
        let mut restarts = 0;
        for round_number in 1..=MOST_ROUNDS {
            let transaction = target.write().map_err(StoreError::from)?;
            let round = self.read(|log| self.catch_up(log, &*transaction, copied, index, progress))?;
            transaction.commit().map_err(StoreError::from)?;
            copied = Some(round);
            let now = self.read(Copied::of)?;
            if now.revisions != round.revisions {
                restarts += 1;
                if restarts > MOST_RESTARTS || round_number == MOST_ROUNDS {
                    return Err(StoreError::ErasedDuringMove.into());
                }
            } else if now.leaves - round.leaves <= MOST_LEAVES_BEHIND {
                break;
            }
        }
        self.write(|log| {
            let transaction = target.write().map_err(StoreError::from)?;
            self.catch_up(log, &*transaction, copied, index, progress)?;
            Ok(self.hand_over(log, target, transaction)?)
        })
    }

    /// Whether the log has [moved](Store::move_to) to another database.
    pub fn has_moved(&self) -> Result<bool, StoreError> {
        Ok(self.read(|log| log.get(&MOVED_ROW.key()))?.is_some())
    }

    /// Brings a target that holds the `earlier` copy level with `source`.
    fn catch_up<E: From<StoreError>>(
        &self,
        source: &Reader<'_>,
        target: &dyn Transaction,
        earlier: Option<Copied>,
        index: Indexer<'_, E>,
        progress: CopyProgress<'_>,
    ) -> Result<Copied, E> {
        let now = Copied::of(source)?;
        let Some(earlier) = earlier.filter(|earlier| earlier.revisions == now.revisions) else {
            // Whatever was erased or pruned since the earlier copy must not live on in the target.
            self.copy_whole(source, target, progress)?;
            return Ok(now);
        };
        let copy = Writer::new(Reader::new(target, &self.identity)?, &self.key);
        copy_records(source, target, earlier.leaves + 1, progress)?;
        let mut tip = copy.tip(earlier.leaves)?;
        copy.replay(&mut tip, None, |leaf, _| Err(damaged_tree(leaf.seq)), index)?;
        if tip.peaks != source.peaks(now.leaves)? {
            return Err(StoreError::CopyDiffers.into());
        }
        copy.copy_newer_checkpoints(source)?;
        self.copy_state(source, &copy, progress)?;
        Ok(now)
    }

    fn hand_over(
        &self,
        log: &Writer<'_>,
        target: &dyn Backend,
        transaction: Box<dyn Transaction + Send>,
    ) -> Result<Peaks, StoreError> {
        let claim = self.claim_in(log)?;
        let site = target.site();
        let mark = Some(site.new_mark(&*transaction, &self.identity.book_id)?);
        Claim { term: Term::after(claim.term.number)?, place: site.place()?, mark, successor: None }
            .write(&*transaction)?;
        transaction.commit()?;
        Claim { mark: None, ..claim }.write(log.transaction)?;
        log.put(&MOVED_ROW.key(), &[])?;
        log.peaks(log.leaves()?)
    }

    /// The log may be in use in the target already, so the target is only checked.
    fn check_moved_to(&self, target: &dyn Backend) -> Result<Peaks, StoreError> {
        let state = self.read(|log| log.peaks(log.leaves()?))?;
        let there = target.read()?;
        let same = Identity::read(&*there).is_ok_and(|identity| identity == self.identity)
            && Reader::new(&*there, &self.identity)?.peaks(state.size().leaves())? == state;
        if same { Ok(state) } else { Err(StoreError::Moved) }
    }

    /// The target is empty, or holds an earlier copy that was never written to.
    fn copy_whole(
        &self,
        source: &Reader<'_>,
        target: &dyn Transaction,
        progress: CopyProgress<'_>,
    ) -> Result<Peaks, StoreError> {
        check_replaceable(source, &Reader::new(target, &self.identity)?)?;
        for table in Table::NUMBERED.into_iter().chain(Table::KEYED) {
            target.delete(table, &[], &Key::whole(table).prefix_end())?;
        }
        let copy = Writer::new(Reader::new(target, &self.identity)?, &self.key);
        copy_records(source, target, 1, progress)?;
        let state = read_back(&copy, progress)?;
        if state != source.peaks(source.leaves()?)? {
            return Err(StoreError::CopyDiffers);
        }
        for table in [Table::Checkpoints, Table::Index] {
            copy_rows(source, &copy, table, |_| true, progress)?;
        }
        self.copy_state(source, &copy, progress)?;
        Ok(state)
    }

    /// Replaces the copy's state and secrets. Its claim bears no mark.
    fn copy_state(&self, source: &Reader<'_>, copy: &Writer<'_>, progress: CopyProgress<'_>) -> Result<(), StoreError> {
        for table in [Table::Private, Table::State] {
            copy.delete(&Key::whole(table))?;
            copy_rows(source, copy, table, |key| key != GENERATIONS_ROW.key().bytes, progress)?;
        }
        Generations::default().write(copy.transaction)?;
        Claim { mark: None, ..self.claim_in(source)? }.write(copy.transaction)
    }
}

/// The state of the original that a copy holds.
#[derive(Clone, Copy)]
struct Copied {
    leaves: u64,
    revisions: u64,
}

impl Copied {
    fn of(log: &Reader<'_>) -> Result<Self, StoreError> {
        Ok(Self { leaves: log.leaves()?, revisions: log.generations()?.revisions })
    }
}

/// Fails if `target` holds anything that `source` does not.
fn check_replaceable(source: &Reader<'_>, target: &Reader<'_>) -> Result<(), StoreError> {
    let Some(identity) = target.get(&IDENTITY_ROW.key())? else { return Ok(()) };
    // Format 1 keeps its leaves in a table that is not read here.
    let is_comparable = Generations::read(target.transaction)?.is_some();
    let leaves = target.leaves()?;
    // A checkpoint need not add a leaf, and one that was dropped here would be signed again in other bytes.
    let is_ahead = leaves > source.leaves()? || target.covered()? > source.covered()?;
    if Some(identity) != source.get(&IDENTITY_ROW.key())? || !is_comparable || is_ahead {
        return Err(StoreError::Occupied);
    }
    if target.peaks(leaves)? == source.peaks(leaves)? { Ok(()) } else { Err(StoreError::CopyDiffers) }
}

/// Copies the leaves from position `first` on, with their lines, private values and payloads.
pub(super) fn copy_records(
    source: &Reader<'_>,
    target: &dyn Transaction,
    first: u64,
    progress: CopyProgress<'_>,
) -> Result<(), StoreError> {
    let total = source.leaves()?;
    for table in Table::NUMBERED {
        let first = if table == Table::Payloads { first_chunk(first) } else { first };
        for (done, row) in (1..).zip(source.numbered_from(table, first)) {
            let row = row?;
            // The leaves and lines are checked when they are read back.
            if matches!(table, Table::Values | Table::Payloads) {
                rows::without_checksum(&row.key, &row.value).ok_or_else(|| rows::damaged(table))?;
            }
            target.insert(table, &row.key, &row.value)?;
            match table {
                Table::Leaves => progress("copying leaves", row.last_number(), Some(total)),
                Table::Lines => progress("copying records", row.last_number(), Some(total)),
                _ => progress("copying private values", done, None),
            }
        }
    }
    Ok(())
}

/// Returns the state of a copy's leaves as they are read back, each with its line.
pub(super) fn read_back(copy: &Reader<'_>, progress: CopyProgress<'_>) -> Result<Peaks, StoreError> {
    let total = Some(copy.leaves()?);
    let mut state = Peaks::default();
    for entry in copy.entries(1) {
        state.extend([entry?.id]);
        progress("checking the copy", state.size().leaves(), total);
    }
    Ok(state)
}

/// Copies the `wanted` rows of a table, none of which the target has yet.
pub(super) fn copy_rows(
    source: &Reader<'_>,
    target: &Writer<'_>,
    table: Table,
    wanted: impl Fn(&[u8]) -> bool,
    progress: CopyProgress<'_>,
) -> Result<(), StoreError> {
    let (transaction, target_table) = target.holder(&Key::whole(table));
    for (done, row) in (1..).zip(source.scan(&Key::whole(table))) {
        let row = row?;
        progress("copying rows", done, None);
        if wanted(&row.key) {
            transaction.insert(target_table, &row.key, &rows::with_checksum(&row.key, &row.value))?;
        }
    }
    Ok(())
}
