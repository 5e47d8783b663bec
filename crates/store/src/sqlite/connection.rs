//! Connections to an SQLite file, including one that cannot be written.

use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{ErrorCode, OpenFlags, ffi};

use crate::pieces::POLL;
use crate::{BackendError, WAIT_SECONDS};

const SYNC_FAILURES: [i32; 2] = [ffi::SQLITE_IOERR_FSYNC, ffi::SQLITE_IOERR_DIR_FSYNC];

/// `secure_delete` overwrites what is erased. `fullfsync` makes a sync reach the medium on macOS.
const SETUP: &str = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY; PRAGMA cache_size = -32768; PRAGMA journal_size_limit = 33554432;
    PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON";
/// A scratch database is discarded after any failure, so it needs no journal, sync or lock.
const SCRATCH_SETUP: &str =
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -32768";

/// A database file, as it was found when it was first opened.
#[derive(Clone, Debug)]
pub(super) struct DatabaseFile {
    pub path: Arc<Path>,
    found: Metadata,
    usage: Arc<Usage>,
}

/// What this process's connections to one file have met.
#[derive(Debug, Default)]
struct Usage {
    has_committed: AtomicBool,
    /// Once set, no connection is made again: it would share the index of the write-ahead log that is gone.
    is_displaced: AtomicBool,
}

impl DatabaseFile {
    pub fn find(path: &Path) -> Result<Self, BackendError> {
        let path = path.canonicalize().map_err(BackendError::failed)?;
        let found = fs::metadata(&path).map_err(BackendError::failed)?;
        if !found.is_file() {
            return Err(BackendError::failed(format!("{} is not a regular file", path.display())));
        }
        Ok(Self { path: path.into(), found, usage: Arc::default() })
    }

    /// Returns the file's metadata, if its path still leads to it.
    fn metadata(&self) -> Result<Metadata, BackendError> {
        self.still_at(&self.path, &self.found)
    }

    /// Returns the metadata at `path`, if that is still the file that was `found` there.
    fn still_at(&self, path: &Path, found: &Metadata) -> Result<Metadata, BackendError> {
        let now = fs::metadata(path).ok().filter(|now| (now.dev(), now.ino()) == (found.dev(), found.ino()));
        let was_displaced = self.usage.is_displaced.fetch_or(now.is_none(), Ordering::Relaxed);
        now.filter(|_| !was_displaced).ok_or_else(|| BackendError::Displaced(self.path.clone()))
    }

    pub fn write_ahead_log(&self) -> PathBuf {
        let mut path = self.path.as_os_str().to_owned();
        path.push("-wal");
        path.into()
    }

    fn has_write_ahead_frames(&self) -> bool {
        self.write_ahead_bytes() > 0
    }

    pub fn write_ahead_bytes(&self) -> u64 {
        fs::metadata(self.write_ahead_log()).map_or(0, |log| log.len())
    }
}

#[derive(Debug)]
pub(super) struct Connection {
    pub sql: rusqlite::Connection,
    access: Access,
}

#[derive(Debug)]
enum Access {
    /// The usual way: with locks, and with the write-ahead log's index in a file that all processes share. The
    /// metadata is that of the write-ahead log, which a new database does not have yet.
    Shared(DatabaseFile, Option<Metadata>),
    /// Read-only, with locks and a private index.
    Private(DatabaseFile),
    /// Read-only and without locks. The metadata shows whether anyone has written since.
    Unlocked(DatabaseFile, Metadata),
    /// A database that no path leads to.
    Scratch,
}

impl Connection {
    pub fn shared(file: &DatabaseFile) -> Result<Self, BackendError> {
        file.metadata()?;
        let sql = open(&file.path, OpenFlags::SQLITE_OPEN_READ_WRITE, SETUP)?;
        Ok(Self { sql, access: Access::Shared(file.clone(), fs::metadata(file.write_ahead_log()).ok()) })
    }

    /// Connects without writing anything. Even a reader usually writes the index of the write-ahead log, which a full
    /// disk or a read-only folder does not allow (sqlite.org/wal.html, §5 and §8).
    pub fn read_only(file: &DatabaseFile) -> Result<Self, BackendError> {
        let before = file.metadata()?;
        let open_with = |parameter: &str, setup: &str| {
            let path = percent_encode(file.path.as_os_str().as_bytes(), NON_ALPHANUMERIC);
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            open(Path::new(&format!("file:{path}?{parameter}")), flags, setup)
        };
        if let Ok(sql) = open_with("readonly_shm=1", SETUP) {
            return Ok(Self { sql, access: Access::Private(file.clone()) });
        }
        // There is no index, so no process has the database open. `immutable` would ignore the write-ahead log.
        let sql = if file.has_write_ahead_frames() {
            open_with("vfs=unix-none", &format!("PRAGMA locking_mode = EXCLUSIVE; {SETUP}"))?
        } else {
            open_with("immutable=1", SETUP)?
        };
        Ok(Self { sql, access: Access::Unlocked(file.clone(), before) })
    }

    /// Opens an empty file as a scratch database. For the empty path, SQLite makes a nameless file of its own once the
    /// database outgrows the cache.
    pub fn scratch(path: &Path) -> Result<Self, BackendError> {
        Ok(Self { sql: open(path, OpenFlags::SQLITE_OPEN_READ_WRITE, SCRATCH_SETUP)?, access: Access::Scratch })
    }

    /// Whether a later transaction, which may be a write, can use this connection.
    pub fn is_reusable(&self) -> bool {
        matches!(self.access, Access::Shared(..) | Access::Scratch)
    }

    /// Fails if the file or its write-ahead log was moved, replaced or deleted, as `rsync` does with the log alone.
    /// SQLite would go on using the files that it has open. Returns the size of the write-ahead log, if one is shared.
    pub fn check_file(&self) -> Result<u64, BackendError> {
        match &self.access {
            Access::Shared(file, Some(log)) => {
                file.metadata().and(file.still_at(&file.write_ahead_log(), log)).map(|log| log.len())
            }
            Access::Shared(file, None) | Access::Private(file) | Access::Unlocked(file, _) => {
                file.metadata().map(|_| 0)
            }
            Access::Scratch => Ok(0),
        }
    }

    /// The file, if this connection uses it in the usual way.
    pub fn shared_file(&self) -> Option<&DatabaseFile> {
        if let Access::Shared(file, _) = &self.access { Some(file) } else { None }
    }

    pub fn note_commit(&self) {
        if let Access::Shared(file, _) = &self.access {
            file.usage.has_committed.store(true, Ordering::Relaxed);
        }
    }

    /// Fails if what was just read may mix two states of the database.
    pub fn check_snapshot(&self) -> Result<(), BackendError> {
        let Access::Unlocked(file, before) = &self.access else { return Ok(()) };
        if file.metadata()?.modified().ok() != before.modified().ok() {
            return Err(BackendError::failed("another process wrote to it while it was read; try again"));
        }
        Ok(())
    }
}

/// The last connection to close copies the write-ahead log into the database file. That must not happen with a log
/// that was displaced, nor in a process that only read: the file may be evidence, or a hard link to a live store's.
impl Drop for Connection {
    fn drop(&mut self) {
        let Access::Shared(file, _) = &self.access else { return };
        let has_only_read = !file.usage.has_committed.load(Ordering::Relaxed);
        if self.check_file().is_err() || (has_only_read && file.has_write_ahead_frames()) {
            let _ = self.sql.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
        }
    }
}

fn open(path: &Path, flags: OpenFlags, setup: &str) -> Result<rusqlite::Connection, BackendError> {
    #[allow(unused_mut, reason = "only the newer of the accepted rusqlite releases need it")]
    let mut sql = rusqlite::Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    // SQLite's own handler backs off to 100 ms, which lets newcomers pass a writer that has waited longest.
    sql.busy_handler(Some(|tries: i32| {
        std::thread::sleep(POLL);
        POLL * tries.unsigned_abs() < Duration::from_secs(WAIT_SECONDS)
    }))?;
    sql.set_prepared_statement_cache_capacity(80);
    // The file may be a stranger's, and a view in place of a table could be a query that never ends.
    sql.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    sql.execute_batch(setup)?;
    // SQLite opens the file's journals at the first read, and that is where a full disk shows.
    sql.query_row("PRAGMA schema_version", [], |_| Ok(()))?;
    Ok(sql)
}

impl From<rusqlite::Error> for BackendError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Self::Busy(WAIT_SECONDS),
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => Self::ReadOnly(error.to_string()),
            _ if error.sqlite_error().is_some_and(|error| SYNC_FAILURES.contains(&error.extended_code.into())) => {
                Self::SyncFailed(error.to_string())
            }
            _ => Self::failed(error),
        }
    }
}
