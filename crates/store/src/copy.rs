//! Copying a log to another database: as a backup, or to move it.

use hindlog_local_log::Peaks;

use super::claim::{Claim, Term};
use super::{
    Backend, Entry, IDENTITY_ROW, Identity, Key, MOVED_ROW, Reader, Store, StoreError, Table, Transaction, rows,
};

/// Receives the progress of a copy: the name of the step, the number of rows done, and the total if that is known.
pub type CopyProgress<'a> = &'a dyn Fn(&'static str, u64, Option<u64>);

impl Store {
    /// Copies one snapshot, private values included, into the transaction of an empty database, and commits. Writers go
    /// on meanwhile. The copy bears no mark, so it only reads until it is restored.
    pub fn back_up(
        &self,
        target: Box<dyn Transaction + Send>,
        progress: CopyProgress<'_>,
    ) -> Result<Peaks, StoreError> {
        self.read(|log| {
            let state = copy_whole(log, &*target, progress)?;
            Claim { mark: None, ..self.claim_in(log)? }.write(&*target)?;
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

    /// Copies the log to `target` while no one can write, makes that the signer, and closes this database to writers
    /// for good. After a failure, or a crash, it can be called again.
    pub fn move_to(&self, target: &dyn Backend, progress: CopyProgress<'_>) -> Result<Peaks, StoreError> {
        let moved = self.write(|log| {
            let claim = self.claim_in(log)?;
            let transaction = target.write()?;
            let state = copy_whole(log, &*transaction, progress)?;
            let site = target.site();
            let mark = Some(site.new_mark(&*transaction, &self.identity.book_id)?);
            Claim { term: Term::after(claim.term.number)?, place: site.place()?, mark, successor: None }
                .write(&*transaction)?;
            transaction.commit()?;
            Claim { mark: None, ..claim }.write(log.transaction)?;
            log.put(&MOVED_ROW.key(), &[]).map(|()| state)
        });
        let Err(StoreError::Moved) = moved else { return moved };
        // The log may be in use in the target already, so the target is only checked.
        let state = self.read(|log| log.peaks(log.leaves()?))?;
        let there = target.read()?;
        let same = Identity::read(&*there).is_ok_and(|identity| identity == self.identity)
            && Reader { transaction: &*there, identity: &self.identity }.peaks(state.size().leaves())? == state;
        if same { Ok(state) } else { Err(StoreError::Moved) }
    }

    /// Whether the log has [moved](Store::move_to) to another database.
    pub fn has_moved(&self) -> Result<bool, StoreError> {
        Ok(self.read(|log| log.get(&MOVED_ROW.key()))?.is_some())
    }
}

/// The target is empty, or holds an earlier copy that was never written to.
fn copy_whole(
    source: &Reader<'_>,
    transaction: &dyn Transaction,
    progress: CopyProgress<'_>,
) -> Result<Peaks, StoreError> {
    let copy = Reader { transaction, ..*source };
    let identity = copy.get(&IDENTITY_ROW.key())?;
    // A checkpoint need not add a leaf, and one that was dropped here would be signed again in other bytes.
    let signed = |log: &Reader<'_>| log.last_anchor().map(|last| last.map(|last| last.leaves));
    let is_ahead = || Ok::<_, StoreError>(copy.leaves()? > source.leaves()? || signed(&copy)? > signed(source)?);
    if identity.is_some() && (identity != source.get(&IDENTITY_ROW.key())? || is_ahead()?) {
        return Err(StoreError::Occupied);
    }
    let state = copy_entries(source, &copy, progress)?;
    if state != source.peaks(source.leaves()?)? {
        return Err(StoreError::CopyDiffers);
    }
    for table in Table::ALL {
        let whole = Key::whole(table);
        transaction.delete(table, &whole.bytes, &whole.prefix_end())?;
        copy_rows(source, transaction, table, |_| true, progress)?;
    }
    Ok(state)
}

/// Appends what the target lacks, and returns the state of its leaves as they are read back.
pub(super) fn copy_entries(
    source: &Reader<'_>,
    target: &Reader<'_>,
    progress: CopyProgress<'_>,
) -> Result<Peaks, StoreError> {
    let total = Some(source.leaves()?);
    for row in source.stored_from(target.leaves()? + 1) {
        let (seq, stored) = row?;
        target.transaction.append(&stored)?;
        progress("copying records", seq, total);
    }
    target.entries(1).try_fold(Peaks::default(), |mut state, entry: Result<Entry, _>| {
        state.extend([entry?.id]);
        progress("checking the copy", state.size().leaves(), total);
        Ok(state)
    })
}

pub(super) fn copy_rows(
    source: &Reader<'_>,
    target: &dyn Transaction,
    table: Table,
    wanted: impl Fn(&[u8]) -> bool,
    progress: CopyProgress<'_>,
) -> Result<(), StoreError> {
    for (done, row) in (1..).zip(source.scan(&Key::whole(table))) {
        let row = row?;
        progress("copying rows", done, None);
        if wanted(&row.key) {
            rows::put(target, table, &row.key, &row.value)?;
        }
    }
    Ok(())
}
