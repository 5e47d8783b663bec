#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod backend;
mod checkpoints;
mod copy;
mod cut;
pub mod durable;
mod entry;
mod error;
mod group;
mod heads;
mod identity;
mod key;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod pool;
#[cfg(feature = "postgres")]
mod postgres;
mod reader;
mod replay;
mod rows;
#[cfg(feature = "sqlite")]
mod sqlite;
mod writer;

pub use backend::{Backend, BackendError, Lease, Order, Row, StoredEntry, Table, Transaction};
pub use checkpoints::Anchor;
pub use copy::{CopyProgress, Succession};
pub use entry::{Entry, Origin, Record};
pub use error::StoreError;
use group::GroupCommit;
pub use heads::RememberedHeads;
pub use hindlog_evidence_layer as evidence_layer;
use hindlog_wire::SigningKey;
pub use identity::{Identity, Predecessor};
pub use key::{Key, Space};
#[cfg(feature = "postgres")]
pub use postgres::{DatabaseUrl, Postgres, UrlError};
pub use reader::Reader;
#[cfg(feature = "sqlite")]
pub use sqlite::Sqlite;
pub use writer::Writer;

/// The version of what a store holds: its tables, their rows, and its records.
pub const FORMAT: u64 = 1;
/// The longest record.
pub const MAX_LINE_BYTES: usize = 1 << 20;

const FORMAT_ROW: Space = Space::state("format");
const IDENTITY_ROW: Space = Space::state("identity");
/// Present once the log lives in another database, so that a process which still has this one open cannot fork it.
const MOVED_ROW: Space = Space::state("moved");

/// One log. Share it between threads: writes that arrive together share a commit.
pub struct Store {
    backend: Box<dyn Backend>,
    identity: Identity,
    key: SigningKey,
    heads: RememberedHeads,
    commits: GroupCommit,
}

impl Store {
    /// Starts a log in an empty backend.
    pub fn create(
        backend: Box<dyn Backend>,
        log_id: &str,
        key: SigningKey,
        heads: RememberedHeads,
    ) -> Result<Self, StoreError> {
        let store = Self::assemble(backend, Identity::new(log_id, key.public())?, key, heads);
        store.write(|log| store.start(log))?;
        Ok(store)
    }

    /// Opens the log in `backend`, which must belong to `key`. No record is checked.
    pub fn open(backend: Box<dyn Backend>, key: SigningKey, heads: RememberedHeads) -> Result<Self, StoreError> {
        let identity = Identity::read(&*backend.read()?)?;
        if identity.key != key.public() {
            return Err(StoreError::WrongKey(identity.key));
        }
        Ok(Self::assemble(backend, identity, key, heads))
    }

    fn assemble(backend: Box<dyn Backend>, identity: Identity, key: SigningKey, heads: RememberedHeads) -> Self {
        Self { backend, identity, key, heads, commits: GroupCommit::default() }
    }

    /// Writes the format and the identity to an empty backend.
    fn start(&self, log: &Writer<'_>) -> Result<(), StoreError> {
        if log.get(&IDENTITY_ROW.key())?.is_some() {
            return Err(StoreError::Occupied);
        }
        if self.heads.recall(&self.identity)?.is_some() {
            return Err(StoreError::AlreadySigned);
        }
        log.put_json(&FORMAT_ROW.key(), &FORMAT)?;
        log.put_json(&IDENTITY_ROW.key(), &self.identity)
    }

    /// Whether the database is a replica, which takes no writes and may lag.
    pub fn is_replica(&self) -> Result<bool, StoreError> {
        Ok(self.backend.is_replica()?)
    }

    /// The log's one [`Lease`], unless someone holds it.
    pub fn try_lease(&self) -> Result<Option<Lease>, StoreError> {
        Ok(self.backend.try_lease()?)
    }

    /// Clears the database's files of rows that were overwritten or deleted. It waits for earlier snapshots to end.
    pub fn scrub(&self) -> Result<(), StoreError> {
        Ok(self.backend.scrub()?)
    }

    /// The log's id, key and predecessors.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The log's key, for what the layers above sign outside the log.
    pub fn signing_key(&self) -> &SigningKey {
        &self.key
    }

    /// Runs `work` on one snapshot. It never waits for a writer.
    pub fn read<T, E: From<StoreError>>(&self, work: impl FnOnce(&Reader<'_>) -> Result<T, E>) -> Result<T, E> {
        let snapshot = self.backend.read().map_err(StoreError::from)?;
        work(&Reader { transaction: &*snapshot, identity: &self.identity })
    }

    /// Runs `work` as the log's only writer, and returns once all it wrote is durable. If it fails, nothing of it is
    /// kept. Every other writer waits meanwhile, so `work` must not block, nor call `write` or `checkpoint`.
    pub fn write<T, E: From<StoreError>>(&self, work: impl FnOnce(&mut Writer<'_>) -> Result<T, E>) -> Result<T, E> {
        self.commits.run(&*self.backend, |transaction| {
            let mut log = Writer::new(Reader { transaction, identity: &self.identity }, &self.key);
            if log.get(&MOVED_ROW.key())?.is_some() {
                return Err(StoreError::Moved.into());
            }
            work(&mut log)
        })
    }
}

/// Returns fresh bytes from the system's secure source.
pub fn random<const N: usize>() -> Result<[u8; N], StoreError> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)?;
    Ok(bytes)
}
