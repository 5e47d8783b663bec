#![doc = include_str!("../README.md")]
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod backend;
mod checkpoints;
mod claim;
mod copy;
mod cut;
pub mod durable;
mod entry;
mod error;
mod generations;
mod group;
mod guard;
mod heads;
mod identity;
mod key;
mod leaf;
mod pack;
mod pieces;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod pool;
#[cfg(feature = "postgres")]
mod postgres;
mod private;
mod reader;
mod replay;
mod role;
mod rows;
mod site;
#[cfg(feature = "sqlite")]
mod sqlite;
mod succession;
mod tags;
mod tree;
mod upgrade;
mod writer;

use std::sync::Mutex;

pub use backend::{Backend, BackendError, Lease, Order, PAGE_BYTES, Row, Table, Transaction};
pub use checkpoints::Anchor;
pub use claim::Successor;
use claim::Term;
pub use copy::CopyProgress;
pub use cut::CutTerms;
pub use entry::{Entry, Record};
pub use error::StoreError;
use generations::Generations;
use group::GroupCommit;
pub use heads::{Announcement, RememberedHeads};
pub use hindlog_evidence_layer as evidence_layer;
use hindlog_wire::SigningKey;
pub use identity::{Identity, Predecessor};
pub use key::{Key, Space};
pub use leaf::{Leaf, Origin};
pub use pieces::Piece;
#[cfg(feature = "postgres")]
pub use postgres::{DatabaseUrl, Postgres, UrlError};
pub use private::MAX_PRIVATE_BYTES;
pub use reader::Reader;
pub use replay::Indexer;
pub use role::Role;
pub use site::{Mark, Site};
#[cfg(feature = "sqlite")]
pub use sqlite::{Scratch, Sqlite};
pub use succession::Succession;
pub use tags::{Query, Tag};
pub use upgrade::{Format1Entry, Format1Tables, Upgrade};
pub use writer::Writer;

/// The version of what a store holds: its tables, their rows, and its records.
pub const FORMAT: u64 = 2;
/// The longest record.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// How long a writer waits for its turn, and an erasure for earlier readers.
const WAIT_SECONDS: u64 = 120;

const FORMAT_ROW: Space = Space::state("format");
const IDENTITY_ROW: Space = Space::state("identity");
/// Present once the log lives in another database, so that a process which still has this one open cannot fork it.
const MOVED_ROW: Space = Space::state("moved_away");

/// One log. Share it between threads: writes that arrive together share a commit.
///
/// ```
/// use hindlog_store::evidence_layer::wire::SigningKey;
/// use hindlog_store::{RememberedHeads, Space, Sqlite, Store};
///
/// const NOTES: Space = Space::state("note");
///
/// let folder = tempfile::tempdir()?;
/// let database = Box::new(Sqlite::create(&folder.path().join("log.sqlite"))?);
/// let heads = RememberedHeads::in_folder(folder.path().join("heads"));
/// let store = Store::create(database, "example-log", SigningKey::from_seed([7; 32]), heads)?;
///
/// store.write(|log| log.put_json(&NOTES.key().text("first"), &42))?;
/// assert_eq!(store.read(|log| log.get_json(&NOTES.key().text("first")))?, Some(42));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Store {
    backend: Box<dyn Backend>,
    identity: Identity,
    key: SigningKey,
    heads: RememberedHeads,
    commits: GroupCommit,
    /// The term in which this store was last found to be the signer.
    admitted: Mutex<Option<Term>>,
    /// The place of the original, if this is a backup of format 1.
    backup_of: Option<String>,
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
        store.write_unguarded(|log| store.start(log))?;
        Ok(store)
    }

    /// Opens the log in `backend`, which must belong to `key`. No record is checked.
    pub fn open(backend: Box<dyn Backend>, key: SigningKey, heads: RememberedHeads) -> Result<Self, StoreError> {
        let identity = Identity::read(&*backend.read()?)?;
        let store = Self::assemble(backend, identity, key, heads);
        store.check_key()?;
        Ok(store)
    }

    /// Opens the log in `backend` without its key. The store can be read, copied and succeeded, and signs nothing.
    pub fn open_without_key(backend: Box<dyn Backend>, heads: RememberedHeads) -> Result<Self, StoreError> {
        let identity = Identity::read(&*backend.read()?)?;
        Ok(Self::assemble(backend, identity, SigningKey::from_seed(random()?), heads))
    }

    /// Says that this store is a backup of the one at `place`. Format 1 did not note that in the database.
    #[must_use]
    pub fn as_backup_of(self, place: String) -> Self {
        Self { backup_of: Some(place), ..self }
    }

    /// Whether this is a backup of format 1 that is not in its original's place.
    pub fn is_backup_elsewhere(&self) -> bool {
        self.backup_of.as_ref().is_some_and(|original| !self.backend.site().is_at(original))
    }

    fn assemble(backend: Box<dyn Backend>, identity: Identity, key: SigningKey, heads: RememberedHeads) -> Self {
        Self {
            backend,
            identity,
            key,
            heads,
            commits: GroupCommit::default(),
            admitted: Mutex::default(),
            backup_of: None,
        }
    }

    /// Writes the identity, the format and the first claim to an empty backend.
    fn start(&self, log: &Writer<'_>) -> Result<(), StoreError> {
        if log.get(&IDENTITY_ROW.key())?.is_some() {
            return Err(StoreError::Occupied);
        }
        let memory = self.recall_or_nothing();
        if memory.head.is_some() || memory.proposed.is_some() {
            return Err(StoreError::AlreadySigned);
        }
        log.put_json(&IDENTITY_ROW.key(), &self.identity)?;
        Generations::default().write(log.transaction)?;
        self.begin_term(log, None, &memory).map(drop)
    }

    /// Whether the database is a replica, which takes no writes and may lag.
    pub fn is_replica(&self) -> Result<bool, StoreError> {
        Ok(self.backend.is_replica()?)
    }

    /// Clears the database's files of rows that were overwritten or deleted. It waits for earlier snapshots to end.
    pub fn scrub(&self) -> Result<(), StoreError> {
        Ok(self.backend.scrub()?)
    }

    /// Gives the space of deleted rows back to the file system. Other writers go on meanwhile.
    pub fn reclaim(&self) -> Result<(), StoreError> {
        Ok(self.backend.reclaim()?)
    }

    /// The bytes that the database takes on disk, if it can tell. Logs that share a PostgreSQL database are counted
    /// together.
    pub fn bytes_on_disk(&self) -> Result<Option<u64>, StoreError> {
        Ok(self.backend.bytes_on_disk()?)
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
        work(&Reader::new(&*snapshot, &self.identity)?)
    }

    /// Writes without checking this store's role. If `work` signs anything, it must check the role itself.
    fn write_unguarded<T, E: From<StoreError>>(
        &self,
        work: impl FnOnce(&mut Writer<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.commits.run(&*self.backend, |transaction| {
            work(&mut Writer::new(Reader::new(transaction, &self.identity)?, &self.key))
        })
    }
}

/// Returns fresh bytes from the system's secure source.
pub fn random<const N: usize>() -> Result<[u8; N], StoreError> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)?;
    Ok(bytes)
}
