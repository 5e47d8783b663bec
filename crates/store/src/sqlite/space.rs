//! Keeps the write-ahead log bounded, and gives free pages back.
//!
//! SQLite starts the write-ahead log afresh only at a moment when no reader uses it. Beside steady readers that moment
//! never comes by itself (sqlite.org/wal.html, §6).

use std::time::{Duration, Instant};

use super::Sqlite;
use super::connection::{Connection, DatabaseFile};
use super::waiting::Signal;
use crate::pieces::{POLL, pause_while};
use crate::{Backend, BackendError, Piece, Transaction};

/// A write-ahead log of this size is drained. It is also the size that SQLite cuts a drained one back to.
const MOST_BYTES: u64 = 32 << 20;
/// After a drain has failed, a writer tries again each time the log has grown by this much.
const STEP_BYTES: u64 = 4 << 20;
/// How long a drain may keep writers out while it waits for readers, and how long it then lets them in.
const HOLD: Duration = Duration::from_millis(100);
/// A drain outlasts any shorter read by itself.
const LONG_READ: Duration = Duration::from_millis(20);
/// The longest that a reader waits for other readers.
const MOST_STAND_BACK: Duration = Duration::from_secs(10);
const PAGES_PER_STEP: u32 = 128;

/// Drains the write-ahead log if a commit has just taken it past the limit, or past a further step.
pub(super) fn after_write(file: &DatabaseFile, bytes_before: u64, bytes: u64) {
    if bytes > MOST_BYTES && bytes.div_ceil(STEP_BYTES) > bytes_before.div_ceil(STEP_BYTES) {
        // The commit stands either way.
        let _ = drain(file, Leave::ForReuse, Duration::ZERO);
    }
}

/// If long reads overlap without end, no drain succeeds. So when one is needed, a reader that has ended a long read
/// waits for the others, for at most as long as it read.
pub(super) fn after_read(file: &DatabaseFile, bytes_before: u64, lasted: Duration) {
    if lasted < LONG_READ {
        return;
    }
    let patience = lasted.min(MOST_STAND_BACK);
    // Only a live store's log grows. Any other store may be evidence, which a reader must not change.
    if file.write_ahead_bytes() > bytes_before.max(MOST_BYTES) {
        let _ = drain(file, Leave::ForReuse, patience);
    } else {
        pause_while(patience, || Signal::draining(file).is_raised());
    }
}

/// What becomes of the write-ahead log's file after a drain.
#[derive(Clone, Copy)]
pub(super) enum Leave {
    /// The next commit writes over it, and cuts it back to the limit. Growing a file anew would slow every sync.
    ForReuse,
    /// It is cut to nothing.
    Empty,
}

/// Copies the write-ahead log into the database, to start it afresh. Tries once, and then again for as long as
/// `patience` lasts. Returns whether it succeeded.
pub(super) fn drain(file: &DatabaseFile, leave: Leave, patience: Duration) -> Result<bool, BackendError> {
    #[allow(unused_mut, reason = "only the newer of the accepted rusqlite releases need it")]
    let mut connection = Connection::shared(file)?;
    connection.sql.busy_handler(Some(|tries: i32| {
        std::thread::sleep(POLL);
        POLL * tries.unsigned_abs() < HOLD
    }))?;
    let _draining = Signal::draining(file).raise();
    let checkpoint = match leave {
        Leave::ForReuse => "PRAGMA wal_checkpoint(RESTART)",
        Leave::Empty => "PRAGMA wal_checkpoint(TRUNCATE)",
    };
    let start = Instant::now();
    loop {
        // The passive checkpoint does most of the copying, and keeps no writer out.
        connection.sql.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))?;
        let waiting = Signal::writers(file).raise();
        let is_busy: bool = connection.sql.query_row(checkpoint, [], |row| row.get(0))?;
        drop(waiting);
        if !is_busy || start.elapsed() >= patience {
            return Ok(!is_busy);
        }
        std::thread::sleep(HOLD);
    }
}

impl Sqlite {
    /// Moves pages from the end of the file into the free ones, and cuts the file short.
    pub(super) fn free_pages(&self) -> Result<(), BackendError> {
        let connection = Connection::shared(self.file()?)?;
        let is_prepared: bool = connection.sql.pragma_query_value(None, "auto_vacuum", |row| row.get(0))?;
        if !is_prepared {
            // A file of format 1 must be rewritten once. That is one transaction, which a crash undoes.
            connection.sql.execute_batch("PRAGMA temp_store = FILE; PRAGMA auto_vacuum = INCREMENTAL; VACUUM")?;
            connection.note_commit();
        }
        let mut is_done = false;
        while !is_done {
            let transaction = self.begin_write()?;
            let piece = Piece::start();
            let sql = &transaction.connection()?.sql;
            while !is_done && !piece.is_over() {
                // The pragma frees one page for each row that is fetched.
                let mut freed = 0;
                sql.pragma(None, "incremental_vacuum", PAGES_PER_STEP, |_| {
                    freed += 1;
                    Ok(())
                })?;
                is_done = freed < PAGES_PER_STEP;
            }
            Box::new(transaction).commit()?;
            self.let_writers_pass();
        }
        // The file shrinks at the next checkpoint, which a reader may put off.
        drain(self.file()?, Leave::Empty, Duration::from_secs(1)).map(drop)
    }
}
