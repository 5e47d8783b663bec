//! The interface that a database implements. The store's logic is written once, above this interface.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use super::Site;

/// A page of entries or rows ends with the one that brings it to this many bytes, so memory does not grow with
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
    /// The highest position held; 0 if there is none.
    fn last_seq(&self) -> Result<u64, BackendError>;

    /// Up to `limit` entries from position `from` on, ascending, within [`PAGE_BYTES`].
    fn entries(&self, from: u64, limit: usize) -> Result<Vec<StoredEntry>, BackendError>;

    /// The `derived` column at each of these positions, in the order asked.
    fn derived(&self, seqs: &[u64]) -> Result<Vec<Option<Vec<u8>>>, BackendError>;

    /// Adds an entry. It fails if the position is taken.
    fn append(&self, entry: &StoredEntry) -> Result<(), BackendError>;

    /// Replaces an entry's `derived` column, the only one that ever changes.
    fn set_derived(&self, seq: u64, derived: &[u8]) -> Result<(), BackendError>;

    /// The value under a key.
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, BackendError>;

    /// Up to `limit` rows with `from <= key < to`, by the keys' bytes, starting at the end that `order` names, within
    /// [`PAGE_BYTES`].
    fn scan(&self, table: Table, from: &[u8], to: &[u8], order: Order, limit: usize) -> Result<Vec<Row>, BackendError>;

    /// Adds or replaces a row.
    fn put(&self, table: Table, key: &[u8], value: &[u8]) -> Result<(), BackendError>;

    /// Removes the rows with `from <= key < to`.
    fn delete(&self, table: Table, from: &[u8], to: &[u8]) -> Result<(), BackendError>;

    /// Fails if the database's own structure is damaged, where it has a way to tell.
    fn check_structure(&self) -> Result<(), BackendError> {
        Ok(())
    }

    /// Names the physical database that this transaction runs in, where the server has such a name.
    fn instance(&self) -> Result<Option<String>, BackendError> {
        Ok(None)
    }

    /// Marks the point that [`Transaction::end_savepoint`] can return to. Marks do not nest.
    fn savepoint(&self) -> Result<(), BackendError>;

    /// Keeps or undoes what was written since the mark.
    fn end_savepoint(&self, keep: bool) -> Result<(), BackendError>;

    /// Returns only once everything written is durable. After an error it is stored whole or not at all.
    fn commit(self: Box<Self>) -> Result<(), BackendError>;
}

/// One leaf of the log, as the database holds it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredEntry {
    /// The leaf's position, from 1.
    pub seq: u64,
    /// When this store appended the leaf, in Unix seconds. It is not signed, and never leaves the store.
    pub time: i64,
    /// The log entry's 32 bytes.
    pub id: Vec<u8>,
    /// A checksum over position, time, id and line, so that damage outside the id's preimage is seen too.
    pub checksum: Vec<u8>,
    /// Tree nodes and tallies, which can be rebuilt from the lines.
    pub derived: Vec<u8>,
    /// The record's exact bytes.
    pub line: Vec<u8>,
}

/// The key-value tables, told apart by what losing one would cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    /// Signed checkpoints, which cannot be rebuilt.
    Checkpoints,
    /// Salts and kept originals. Without them commitments cannot be opened.
    Private,
    /// The log's identity, and unfinished work.
    State,
    /// Rows that can be rebuilt from the records and their private values.
    Index,
}

impl Table {
    /// Every table.
    pub const ALL: [Self; 4] = [Self::Checkpoints, Self::Private, Self::State, Self::Index];

    /// The table's name in SQL.
    pub fn name(self) -> &'static str {
        match self {
            Self::Checkpoints => "checkpoints",
            Self::Private => "private_rows",
            Self::State => "state_rows",
            Self::Index => "index_rows",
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

/// An item of a page.
pub(super) trait Weighed {
    /// What the item counts towards [`PAGE_BYTES`].
    fn bytes(&self) -> usize;
}

impl Weighed for StoredEntry {
    fn bytes(&self) -> usize {
        self.line.len()
    }
}

impl Weighed for Row {
    fn bytes(&self) -> usize {
        self.value.len()
    }
}
