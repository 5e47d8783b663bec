//! Copies a SQLite database that another process may be writing, with no lock and no write.
//!
//! SQLite itself cannot do that. Even a read-only connection locks the `-shm` file, and makes that file and the
//! `-wal` file if they are missing; an immutable connection misses the rows that are only in the write-ahead log.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::{Connection, OpenFlags};

use crate::Invalid;

const ATTEMPTS: usize = 10;
/// The length of the header of a write-ahead log (SQLite's file format, §4.1).
const WAL_HEADER_BYTES: u64 = 32;

/// What must stay the same while the files are copied.
#[derive(PartialEq, Eq)]
enum Generation {
    /// The header of the write-ahead log, which changes whenever the log starts again. Until then the log only grows,
    /// and holds every page that a checkpoint writes to the database. So a copy of the log that is made after the copy
    /// of the database repairs whatever changed under that copy.
    Logging(Vec<u8>),
    /// There is no write-ahead log, and the database has this length and time of change.
    AtRest(u64, SystemTime),
}

/// Returns a connection to a private copy of the database, as it was at one moment.
pub(super) fn connect(database: &Path) -> Result<Connection, Invalid> {
    // SQLite keeps the write-ahead log beside the file that a symbolic link leads to.
    let database = fs::canonicalize(database)?;
    for _ in 0..ATTEMPTS {
        let scratch = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir();
        let scratch = scratch.map_err(Invalid::NoScratchCopy)?;
        let copy = scratch.path().join("copy.db");
        let before = generation(&database)?;
        copy_if_present(&database, &copy)?;
        copy_if_present(&wal_of(&database), &wal_of(&copy))?;
        if generation(&database)? == before {
            let connection = Connection::open_with_flags(&copy, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            // The first read opens all of the copy's files. They are then unlinked, so an interrupt leaves none behind.
            connection.execute_batch("PRAGMA trusted_schema = OFF; BEGIN")?;
            connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
            return Ok(connection);
        }
    }
    Err(Invalid::DatabaseKeptChanging(ATTEMPTS))
}

fn generation(database: &Path) -> io::Result<Generation> {
    let mut header = Vec::new();
    if let Some(wal) = open_if_present(&wal_of(database))? {
        wal.take(WAL_HEADER_BYTES).read_to_end(&mut header)?;
    }
    if header.len() as u64 == WAL_HEADER_BYTES {
        return Ok(Generation::Logging(header));
    }
    let metadata = fs::metadata(database)?;
    Ok(Generation::AtRest(metadata.len(), metadata.modified()?))
}

fn copy_if_present(from: &Path, to: &Path) -> Result<(), Invalid> {
    if let Some(mut file) = open_if_present(from)? {
        File::create(to).and_then(|mut copy| io::copy(&mut file, &mut copy)).map_err(Invalid::NoScratchCopy)?;
    }
    Ok(())
}

fn open_if_present(path: &Path) -> io::Result<Option<File>> {
    match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        opened => opened.map(Some),
    }
}

fn wal_of(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}
