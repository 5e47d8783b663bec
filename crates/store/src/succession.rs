//! Closing a log, and carrying on from it under a new id and key.

use hindlog_local_log::{Checkpoint, Form, Peaks};
use hindlog_wire::SigningKey;

use super::claim::{CLAIM_ROW, Claim, Successor};
use super::copy::{copy_records, copy_rows, read_back};
use super::generations::GENERATIONS_ROW;
use super::{Backend, CopyProgress, FORMAT_ROW, IDENTITY_ROW, Identity, Predecessor, Store, StoreError, Table, Writer};

/// Where a log stood when its successor took over.
#[derive(Clone, Debug)]
pub struct Succession {
    /// The old log. Its leaves include the closing record, which is still to be sealed.
    pub predecessor: Predecessor,
    /// The old log's tree before the closing record, which is also the start of the successor's.
    pub state: Peaks,
    /// The last checkpoint that the old key is known to have signed. If the store was an old copy, that is the
    /// remembered head, and covers leaves that the successor does not have.
    pub last_signed: Option<Checkpoint>,
}

impl Store {
    /// Closes the log to every writer, in favour of a successor; or, with `None`, opens it again. This needs no key.
    pub fn set_successor(&self, successor: Option<Successor>) -> Result<(), StoreError> {
        // A signer of format 1 gets its mark now, so that it can still cover its last records with a checkpoint.
        if self.check_key().is_ok()
            && let Ok(assessment) = self.assess(&self.recall_or_nothing())?.check_signs()
        {
            self.settle(assessment)?;
        }
        self.write_unguarded(|log| Claim { successor, ..self.claim_in(log)? }.write(log.transaction))
    }

    /// Runs `work` on a log that is closed, for adding the closing record that its successor sealed.
    pub fn write_closing<E: From<StoreError>>(
        &self,
        work: impl FnOnce(&mut Writer<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.write_unguarded(|log| if self.claim_in(log)?.successor.is_some() { work(log) } else { Ok(()) })
    }

    /// Starts a new log, in an empty `backend`, with the leaves and rows of this one but none of its checkpoints. The
    /// old key is not needed. On the new store, call [`Store::reindex`] next. Then seal the old log's closing record,
    /// whose position belongs to the old key, and a record of the succession.
    pub fn succeed(
        &self,
        backend: Box<dyn Backend>,
        log_id: &str,
        key: SigningKey,
        progress: CopyProgress<'_>,
    ) -> Result<(Self, Succession), StoreError> {
        if self.has_moved()? {
            return Err(StoreError::Moved);
        }
        let was = &self.identity;
        self.read(|source| {
            let leaves = source.leaves()? + 1;
            let predecessor =
                Predecessor { log_id: was.log_id.clone(), book_id: was.book_id.clone(), key: was.key, leaves };
            let predecessors = [&was.predecessors[..], std::slice::from_ref(&predecessor)].concat();
            if predecessors.iter().any(|earlier| earlier.log_id == log_id) {
                return Err(StoreError::AlreadySigned);
            }
            // Either checkpoint may be damaged, and the succession must work all the same.
            let last = source.last_anchor().ok().flatten();
            let stored = last.and_then(|last| source.checkpoint(&last, Form::Legacy).ok());
            let last_signed = stored.into_iter().chain(self.recall_or_nothing().head).max_by_key(Checkpoint::size);

            let identity = Identity { predecessors, ..Identity::new(log_id, key.public())? };
            let store = Self::assemble(backend, identity, key, self.heads.clone());
            let state = store.write_unguarded(|log: &mut Writer<'_>| {
                store.start(log)?;
                let own = [FORMAT_ROW, IDENTITY_ROW, CLAIM_ROW, GENERATIONS_ROW].map(|space| space.key().bytes);
                copy_rows(source, log, Table::State, |key| own.iter().all(|own| own != key), progress)?;
                copy_rows(source, log, Table::Private, |_| true, progress)?;
                copy_records(source, log.transaction, 1, progress)?;
                read_back(log, progress)
            })?;
            Ok((store, Succession { predecessor, state, last_signed }))
        })
    }
}
