//! Lets the threads of one process share a commit, and so a sync.
//!
//! Each thread runs its own work in the open transaction. The last in line commits for all, and no thread returns
//! before that commit.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::backend::{Backend, BackendError, Transaction};
use super::{Piece, StoreError};

/// With the time of a [`Piece`], this bounds how long a group's first thread waits, and how long other processes wait.
const MAX_MEMBERS: usize = 64;

#[derive(Default)]
pub(super) struct GroupCommit {
    queued: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    open: Option<Group>,
    /// Whether threads were still queued at the last commit, so that this process would keep the write lock to itself.
    is_saturated: bool,
    /// A failed sync may have left the page cache ahead of the disk, so this handle writes no more.
    failed_sync: Option<BackendError>,
}

struct Group {
    transaction: Box<dyn Transaction + Send>,
    members: usize,
    time: Piece,
    outcome: Outcome,
}

/// Tells the waiting members how the commit went. If it is dropped without a result, the transaction was abandoned.
#[derive(Default)]
struct Outcome(Arc<OnceLock<Result<(), BackendError>>>);

impl Drop for Outcome {
    fn drop(&mut self) {
        self.0.get_or_init(|| Err(BackendError::failed("a shared transaction was rolled back")));
    }
}

impl GroupCommit {
    /// Whether a thread is waiting for its turn.
    pub fn has_queue(&self) -> bool {
        self.queued.load(Ordering::SeqCst) > 0
    }

    /// Runs `work`, undoes it if it fails, and returns its value only once it is durable.
    pub fn run<T, E: From<StoreError>>(
        &self,
        backend: &dyn Backend,
        work: impl FnOnce(&dyn Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        self.queued.fetch_add(1, Ordering::SeqCst);
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        self.queued.fetch_sub(1, Ordering::SeqCst);
        if let Some(cause) = &state.failed_sync {
            return Err(StoreError::Halted(cause.clone()).into());
        }
        let stored = |error: BackendError| E::from(error.into());

        // The group is held by value from here, so that an early return or a panic abandons it for everyone.
        let (mut group, result) = match state.open.take() {
            Some(group) => {
                group.transaction.savepoint().map_err(stored)?;
                let result = work(&*group.transaction);
                match (group.transaction.end_savepoint(result.is_ok()), result) {
                    (Err(error), result) => return Err(result.err().unwrap_or_else(|| stored(error))),
                    (Ok(()), result) => (group, result),
                }
            }
            None => {
                if state.is_saturated {
                    backend.let_writers_pass();
                }
                let transaction = backend.write().map_err(stored)?;
                let time = Piece::start();
                let value = work(&*transaction)?;
                (Group { transaction, members: 0, time, outcome: Outcome::default() }, Ok(value))
            }
        };
        group.members += 1;
        let outcome = Arc::clone(&group.outcome.0);
        if group.members < MAX_MEMBERS && !group.time.is_over() && self.has_queue() {
            state.open = Some(group);
        } else {
            let committed = group.transaction.commit();
            state.failed_sync = committed.clone().err().filter(|error| matches!(error, BackendError::SyncFailed(_)));
            state.is_saturated = self.has_queue();
            outcome.get_or_init(|| committed);
        }
        drop(state);
        outcome.wait().clone().map_err(stored)?;
        result
    }
}
