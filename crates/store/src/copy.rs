//! Copying a log to another database: as a backup, to move it, or to carry on under a new id and key.

use hindlog_local_log::{Checkpoint, Form, Peaks};
use hindlog_wire::SigningKey;

use super::{
    Backend, Entry, FORMAT_ROW, IDENTITY_ROW, Identity, Key, MOVED_ROW, Predecessor, Reader, RememberedHeads, Store,
    StoreError, Table, Transaction, Writer, rows,
};

/// Receives the progress of a copy: the name of the step, the number of rows done, and the total if that is known.
pub type CopyProgress<'a> = &'a dyn Fn(&'static str, u64, Option<u64>);

/// Where a log stood when its successor took over.
#[derive(Clone, Debug)]
pub struct Succession {
    /// The old log.
    pub predecessor: Predecessor,
    /// The old log's tree, which is also the start of the successor's.
    pub state: Peaks,
    /// The last checkpoint that the old key is known to have signed. If the store was an old copy, that is the
    /// remembered head, and covers leaves that the successor does not have.
    pub last_signed: Option<Checkpoint>,
}

impl Store {
    /// Copies one snapshot, private values included, to an empty database. Writers go on meanwhile.
    pub fn back_up(&self, target: &dyn Backend, progress: CopyProgress<'_>) -> Result<Peaks, StoreError> {
        self.read(|log| copy_whole(log, target, progress))
    }

    /// Copies the log to `target` while no one can write, and closes this database to writers for good. After a
    /// failure, or a crash, it can be called again.
    pub fn move_to(&self, target: &dyn Backend, progress: CopyProgress<'_>) -> Result<Peaks, StoreError> {
        let moved = self.write(|log| {
            let state = copy_whole(log, target, progress)?;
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

    /// Starts a new log, in an empty `backend`, with the leaves and rows of `old` but none of its checkpoints. The
    /// old key is not needed. Call [`Store::reindex`] next, and then seal a record of the succession.
    pub fn succeed(
        old: &dyn Backend,
        backend: Box<dyn Backend>,
        log_id: &str,
        key: SigningKey,
        heads: RememberedHeads,
        progress: CopyProgress<'_>,
    ) -> Result<(Self, Succession), StoreError> {
        let snapshot = old.read()?;
        let was = Identity::read(&*snapshot)?;
        let source = Reader { transaction: &*snapshot, identity: &was };
        let predecessor = Predecessor {
            log_id: was.log_id.clone(),
            book_id: was.book_id.clone(),
            key: was.key,
            leaves: source.leaves()?,
        };
        let predecessors = [&was.predecessors[..], std::slice::from_ref(&predecessor)].concat();
        if predecessors.iter().any(|earlier| earlier.log_id == log_id) {
            return Err(StoreError::AlreadySigned);
        }
        if source.get(&MOVED_ROW.key())?.is_some() {
            return Err(StoreError::Moved);
        }
        // Either checkpoint may be damaged, and the succession must work all the same.
        let stored = source.last_anchor().ok().flatten().and_then(|last| source.checkpoint(&last, Form::Legacy).ok());
        let last_signed = stored.into_iter().chain(heads.recall(&was).ok().flatten()).max_by_key(Checkpoint::size);

        let store =
            Self::assemble(backend, Identity { predecessors, ..Identity::new(log_id, key.public())? }, key, heads);
        let state = store.write(|log: &mut Writer<'_>| {
            store.start(log)?;
            let own = [FORMAT_ROW, IDENTITY_ROW].map(|space| space.key().bytes);
            copy_rows(&source, log.transaction, Table::State, |key| own.iter().all(|own| own != key), progress)?;
            copy_rows(&source, log.transaction, Table::Private, |_| true, progress)?;
            copy_entries(&source, log, progress)
        })?;
        Ok((store, Succession { predecessor, state, last_signed }))
    }
}

/// The target is empty, or holds an earlier copy that was never written to.
fn copy_whole(source: &Reader<'_>, target: &dyn Backend, progress: CopyProgress<'_>) -> Result<Peaks, StoreError> {
    let transaction = target.write()?;
    let copy = Reader { transaction: &*transaction, ..*source };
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
        copy_rows(source, &*transaction, table, |_| true, progress)?;
    }
    transaction.commit()?;
    Ok(state)
}

/// Appends what the target lacks, and returns the state of its leaves as they are read back.
fn copy_entries(source: &Reader<'_>, target: &Reader<'_>, progress: CopyProgress<'_>) -> Result<Peaks, StoreError> {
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

fn copy_rows(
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
