//! Long work is done in pieces, each a transaction of its own, so that other writers get their turns.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::{Store, StoreError, Writer};

/// With its commit, a piece then holds other writers for well under a quarter of a second.
const WORK: Duration = Duration::from_millis(60);
/// How long a job lets other writers pass before it takes another turn.
pub(super) const MOST_PAUSE: Duration = Duration::from_millis(100);
/// How often a wait for a lock, or for a queue to empty, looks again.
pub(super) const POLL: Duration = Duration::from_millis(1);

/// The time that one piece may take. Start it once the write lock is held.
#[derive(Clone, Copy, Debug)]
pub struct Piece(Instant);

impl Piece {
    /// Starts the time.
    pub fn start() -> Self {
        Self(Instant::now())
    }

    /// Whether the piece should commit now.
    pub fn is_over(self) -> bool {
        self.0.elapsed() >= WORK
    }
}

impl Store {
    /// Waits briefly while other writers are queued, in this process or another. Call it between pieces.
    pub fn let_writers_pass(&self) {
        pause_while(MOST_PAUSE, || self.commits.has_queue());
        self.let_other_processes_pass();
    }

    /// Waits briefly while writers of other processes are queued.
    pub fn let_other_processes_pass(&self) {
        self.backend.let_writers_pass();
    }

    /// Runs `piece` in one unguarded transaction after another, until it breaks.
    pub(super) fn in_pieces<T, E: From<StoreError>>(
        &self,
        mut piece: impl FnMut(&mut Writer<'_>, Piece) -> Result<ControlFlow<T>, E>,
    ) -> Result<T, E> {
        loop {
            if let ControlFlow::Break(value) = self.write_unguarded(|log| piece(log, Piece::start()))? {
                return Ok(value);
            }
            self.let_writers_pass();
        }
    }
}

pub(super) fn pause_while(most: Duration, mut is_waiting: impl FnMut() -> bool) {
    let start = Instant::now();
    while is_waiting() && start.elapsed() < most {
        std::thread::sleep(POLL);
    }
}
