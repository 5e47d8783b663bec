//! Lets one thread seal the single actions of all the threads that are waiting to record one.
//!
//! Threads that share a commit in the store take turns at the transaction, and each turn costs a savepoint, a check of
//! the signer and a switch of threads. For one action, that is several times the work of sealing it.

use std::collections::VecDeque;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hindlog_store::{BackendError, Piece, StoreError};

use crate::actions::Committed;
use crate::{Error, Node, Recorded, Result};

/// With the time of a [`Piece`], this bounds how long the first action waits for the commit.
const MOST_FOLLOWERS: usize = 128;

/// The callers that wait behind a leader, or `None` while no thread leads.
#[derive(Default)]
pub(crate) struct ActionQueue(Mutex<Option<VecDeque<Follower>>>);

struct Follower {
    /// A copy, so that the caller can still seal the action itself.
    action: Committed,
    turn: SyncSender<Turn>,
}

/// How a follower's wait ends.
enum Turn {
    /// The action is durable, or the database failed.
    Done(Result<Recorded, BackendError>),
    /// The shared transaction was undone, perhaps for another action's fault.
    WriteAlone,
    /// The follower is the next leader.
    Lead,
}

/// Passes the lead on when it is dropped, so also after a panic.
struct Lead<'a>(&'a ActionQueue);

impl Drop for Lead<'_> {
    fn drop(&mut self) {
        let mut queue = self.0.lock();
        match queue.as_mut().and_then(VecDeque::pop_front) {
            Some(next) => tell(next.turn, Turn::Lead),
            None => *queue = None,
        }
    }
}

impl ActionQueue {
    fn lock(&self) -> MutexGuard<'_, Option<VecDeque<Follower>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_follower(&self) -> Option<Follower> {
        self.lock().as_mut()?.pop_front()
    }

    /// Waits behind the leader. Returns `None` at once if there is none, and the caller then leads.
    fn follow(&self, action: &Committed) -> Option<Turn> {
        let (turn, told) = sync_channel(1);
        match &mut *self.lock() {
            Some(followers) => followers.push_back(Follower { action: action.clone(), turn }),
            idle => {
                *idle = Some(VecDeque::new());
                return None;
            }
        }
        Some(
            told.recv().unwrap_or_else(|_| Turn::Done(Err(BackendError::failed("a shared transaction was abandoned")))),
        )
    }
}

fn tell(follower: SyncSender<Turn>, turn: Turn) {
    // The channel has room for this one message, and its receiver waits for it.
    let _ = follower.send(turn);
}

impl Node {
    /// Seals one action, and returns once it is durable. It fails only for its own fault or the database's.
    pub(crate) fn record_queued(&self, action: Committed) -> Result<Recorded> {
        match self.queue.follow(&action) {
            Some(Turn::Done(done)) => return Ok(done?),
            Some(Turn::WriteAlone) => return self.write(|log| log.seal_action(self, action)),
            // One leader after another would otherwise keep the write lock in this process.
            Some(Turn::Lead) => self.store.let_other_processes_pass(),
            None => {}
        }
        let lead = Lead(&self.queue);
        let mut followers = Vec::new();
        let written = self.write_before_checkpoint(|log| {
            let piece = Piece::start();
            let own = log.seal_action(self, action.clone())?;
            let mut others = Vec::new();
            while followers.len() < MOST_FOLLOWERS
                && !piece.is_over()
                && let Some(follower) = self.queue.next_follower()
            {
                followers.push(follower.turn);
                others.push(log.seal_action(self, follower.action)?);
            }
            Ok((own, others))
        });
        drop(lead);
        match written {
            Ok(((own, others), due)) => {
                followers.into_iter().zip(others).for_each(|(turn, record)| tell(turn, Turn::Done(Ok(record))));
                self.cut_announced(due);
                Ok(own)
            }
            Err(error) if followers.is_empty() => Err(error),
            // A commit that failed may yet be stored, so nobody tries again.
            Err(Error::Store(StoreError::Backend(error))) => {
                followers.into_iter().for_each(|turn| tell(turn, Turn::Done(Err(error.clone()))));
                Err(error.into())
            }
            Err(_) => {
                followers.into_iter().for_each(|turn| tell(turn, Turn::WriteAlone));
                self.write(|log| log.seal_action(self, action))
            }
        }
    }
}
