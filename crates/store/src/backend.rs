//! The interface that a database implements. The store's logic is written once, above this interface.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use super::{Format1Tables, Site};

/// A page of rows ends with the one that brings it to this many bytes, so memory does not grow with
/// the size of the values.
pub const PAGE_BYTES: usize = 4 << 20;

/// The database failed. Nothing of the transaction in hand was acknowledged.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BackendError {
    /// Another writer held the log for longer than a writer waits.
    #[error("another process has been writing to the store for over {0} seconds; try again when it is done")]
    Busy(u64),
    /// A sync failed, so what the system has cached may not be on the disk.
    #[error("the disk did not confirm a write: {0}")]
    SyncFailed(String),
    /// The database or its folder is read-only.
    #[error("the store cannot be written: {0}")]
    ReadOnly(String),
    /// The database's path no longer leads to the file that this process opened.
    #[error("{} was moved, replaced or deleted while it was open; start this process again", .0.display())]
    Displaced(Arc<Path>),
    /// Anything else: a full disk, an I/O error, damage, a lost connection.
    #[error("the database failed: {0}")]
    Failed(Arc<dyn std::error::Error + Send + Sync>),
}

impl BackendError {
    /// Wraps the database's own error.
    pub fn failed(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Failed(cause.into().into())
    }

    /// Wraps the error from writing one of the database's files.
    pub fn of_file(cause: io::Error) -> Self {
        match cause.kind() {
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Self::ReadOnly(cause.to_string()),
            _ => Self::failed(cause),
        }
    }
}

/// One log's storage.
pub trait Backend: Send + Sync {
    /// A snapshot: it sees every commit made before it and none made later, and never waits for a writer.
    fn read(&self) -> Result<Box<dyn Transaction + Send>, BackendError>;

    /// The log's only writing transaction, across all processes. It waits its turn for a bounded time.
    fn write(&self) -> Result<Box<dyn Transaction + Send>, BackendError>;

    /// Where the database is, and how it tells itself from its copies.
    fn site(&self) -> &dyn Site;

    /// The log's one lease, unless someone holds it. It keeps out no reader or writer.
    fn try_lease(&self) -> Result<Option<Lease>, BackendError>;

    /// Clears the database's files of values that were overwritten or deleted, as far as a client can.
    fn scrub(&self) -> Result<(), BackendError> {
        Ok(())
    }

    /// Gives the space of deleted rows back to the file system, in steps that hold no writer for long.
    fn reclaim(&self) -> Result<(), BackendError> {
        Ok(())
    }

    /// Gives back the space that format 1 took, unless dropping its table does that. Every command waits for this, so
    /// it must not wait for readers.
    fn reclaim_after_upgrade(&self) -> Result<(), BackendError> {
        Ok(())
    }

    /// The bytes that the database takes on disk, if it can tell.
    fn bytes_on_disk(&self) -> Result<Option<u64>, BackendError> {
        Ok(None)
    }

    /// Waits briefly while other writers are queued. A database that serves its writers in order need not.
    fn let_writers_pass(&self) {}

    /// Whether the database can be opened for writing, as far as that is known without trying a write.
    fn is_writable(&self) -> bool {
        true
    }

    /// Whether this is a read-only copy that follows another database.
    fn is_replica(&self) -> Result<bool, BackendError> {
        Ok(false)
    }
}

/// An exclusive lock among all users of a log, for work that cannot be done inside a transaction. It ends when it is
/// dropped or its process dies, so nobody waits for a dead holder.
pub struct Lease {
    _held: Box<dyn Send>,
}

impl Lease {
    /// A lease that ends when `held` is dropped.
    pub fn new(held: impl Send + 'static) -> Self {
        Self { _held: Box::new(held) }
    }
}

/// Dropping a transaction undoes it.
pub trait Transaction {
    /// The highest position in [`Table::Leaves`]; 0 if there is none.
    fn last_seq(&self) -> Result<u64, BackendError>;

    /// The value under a key.
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, BackendError>;

    /// The value under each key, in the order asked. A remote database reads them in one round trip.
    fn get_all(&self, keys: &[(Table, &[u8])]) -> Result<Vec<Option<Vec<u8>>>, BackendError> {
        keys.iter().map(|(table, key)| self.get(*table, key)).collect()
    }

    /// Says that these keys will soon be read one by one. A remote database reads them now, in one round trip.
    fn prefetch(&self, _keys: &[(Table, &[u8])]) -> Result<(), BackendError> {
        Ok(())
    }

    /// Up to `limit` rows with `from <= key < to`, by the keys' bytes, starting at the end that `order` names, within
    /// [`PAGE_BYTES`].
    fn scan(&self, table: Table, from: &[u8], to: &[u8], order: Order, limit: usize) -> Result<Vec<Row>, BackendError>;

    /// Adds a row. If the key is taken, this call or the commit fails.
    fn insert(&self, table: Table, key: &[u8], value: &[u8]) -> Result<(), BackendError>;

    /// Adds or replaces a row. In an index, a replaced value may stay in the database's files until the row is removed.
    fn put(&self, table: Table, key: &[u8], value: &[u8]) -> Result<(), BackendError>;

    /// Removes one row, if it is there.
    fn remove(&self, table: Table, key: &[u8]) -> Result<(), BackendError>;

    /// Removes the rows with `from <= key < to`.
    fn delete(&self, table: Table, from: &[u8], to: &[u8]) -> Result<(), BackendError>;

    /// Says that one more block of leaves is indexed in `table`, so that a database can put some of the newer rows in
    /// order. No read shows a difference.
    fn settle(&self, _table: Table, _block: u64) -> Result<(), BackendError> {
        Ok(())
    }

    /// Fails if the database's own structure is damaged, where it has a way to tell.
    fn check_structure(&self) -> Result<(), BackendError> {
        Ok(())
    }

    /// Names the physical database that this transaction runs in, where the server has such a name.
    fn instance(&self) -> Result<Option<String>, BackendError> {
        Ok(None)
    }

    /// What format 1 kept in another shape, if this backend ever held that format.
    fn format_1(&self) -> Option<&dyn Format1Tables> {
        None
    }

    /// Marks the point that [`Transaction::end_savepoint`] can return to. Marks do not nest.
    fn savepoint(&self) -> Result<(), BackendError>;

    /// Keeps or undoes what was written since the mark.
    fn end_savepoint(&self, keep: bool) -> Result<(), BackendError>;

    /// Returns only once everything written is durable. After an error it is stored whole or not at all.
    fn commit(self: Box<Self>) -> Result<(), BackendError>;
}

/// The key-value tables, told apart by how long their rows live and by what losing one would cost. The numbers are
/// stored, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    /// Signed checkpoints, which cannot be rebuilt.
    Checkpoints = 1,
    /// Secrets that belong to no record.
    Private = 2,
    /// The log's identity, and unfinished work.
    State = 3,
    /// Rows that can be rebuilt from the records and their private values.
    Index = 4,
    /// Takes turns with [`Table::Index`]: one is in use while the other is rebuilt.
    OtherIndex = 5,
    /// What stays of every leaf for good, by position.
    Leaves = 6,
    /// The records' lines, by position, until they are pruned.
    Lines = 7,
    /// The records' private values, by position. Without them commitments cannot be opened.
    Values = 8,
    /// The records' kept payloads, in chunks. They are apart so that dropping old ones frees whole pages.
    Payloads = 9,
}

impl Table {
    /// The tables whose keys are numbers of eight bytes, big-endian.
    pub const NUMBERED: [Self; 4] = [Self::Leaves, Self::Lines, Self::Values, Self::Payloads];
    /// The other tables.
    pub const KEYED: [Self; 5] = [Self::Checkpoints, Self::Private, Self::State, Self::Index, Self::OtherIndex];

    /// The table's name in SQLite, and in messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Checkpoints => "checkpoints",
            Self::Private => "private_rows",
            Self::State => "state_rows",
            Self::Index => "index_rows",
            Self::OtherIndex => "other_index_rows",
            Self::Leaves => "leaves",
            Self::Lines => "lines",
            Self::Values => "private_values",
            Self::Payloads => "payloads",
        }
    }
}

/// The direction of a scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// From the lowest key.
    Ascending,
    /// From the highest key.
    Descending,
}

/// A key and its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The whole key.
    pub key: Vec<u8>,
    /// The value.
    pub value: Vec<u8>,
}
