//! [`Node`]: one store, and everything that is sealed into it or read back from it.

mod actions;
mod browse;
mod checkpoints;
mod copies;
mod deals;
mod exchange;
mod export;
mod folder;
mod halo;
mod history;
mod hosts;
mod import;
mod index;
mod init;
mod name;
mod overview;
mod payloads;
mod peers;
mod private;
mod sealing;
mod settings;
mod statements;
mod witness;

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

pub use actions::{Action, Recorded};
pub use browse::{ListFilter, Listed, Shown};
pub use checkpoints::{CheckpointSummary, Status};
pub use copies::Copied;
pub use deals::{DealSummary, SharedHistory};
pub use exchange::{Answering, Granted, RequestCounts};
pub(crate) use exchange::{Conflict, Ending, Sent};
pub use export::Exported;
pub use folder::Location;
pub(crate) use halo::record as halo_record;
pub use halo::*;
use hindlog_store::{Identity, Reader, Store, StoreError};
use hindlog_wire::Timestamp;
pub use history::*;
pub use hosts::HostSetting;
pub use import::Imported;
pub use init::{Init, Start};
pub use name::Name;
pub use overview::{Excerpt, Overview, WitnessedCheckpoint};
pub use payloads::Erased;
pub use peers::Peer;
pub use settings::Settings;
pub use witness::{Backlog, Delivery, Registered, WITNESS_PATH, Witness, WitnessRefusal, Witnessing};

use crate::{Progress, Result};

/// One store with its key and settings. Clone it or share it between threads: writes that arrive together share a
/// commit, and other processes may use the same store meanwhile.
#[derive(Clone)]
pub struct Node {
    store: Arc<Store>,
    location: Location,
    settings: Settings,
    /// Keys the commitments that must be equal for equal texts.
    secret: [u8; 32],
    fixed_time: Option<Timestamp>,
    progress: Progress,
    /// The peers that the host lately refused to block.
    refusals: Arc<std::sync::Mutex<hindlog_history::RefusalWait>>,
}

impl Node {
    /// The same node with its clock stopped at `now`.
    #[must_use]
    pub fn at(self, now: Timestamp) -> Self {
        Self { fixed_time: Some(now), ..self }
    }

    /// The same node, reporting on long work.
    #[must_use]
    pub fn with_progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// The log's id and public key.
    pub fn identity(&self) -> &Identity {
        self.store.identity()
    }

    /// The store's folder.
    pub fn folder(&self) -> &Path {
        &self.location.store
    }

    /// The time by this node's clock.
    pub fn now(&self) -> Timestamp {
        self.fixed_time.unwrap_or_else(system_time)
    }

    /// Whether the database is a read-only replica, from which only public requests are answered.
    pub fn is_replica(&self) -> Result<bool> {
        Ok(self.store.is_replica()?)
    }

    /// Runs `work` on one snapshot.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<T> {
        self.store.read(work)
    }

    /// Fails if the store would refuse to sign, which also says why.
    pub(crate) fn check_signable(&self) -> Result<(), StoreError> {
        self.store.check_signable()
    }
}

/// The time by this machine's clock.
pub fn system_time() -> Timestamp {
    SystemTime::now().try_into().unwrap_or(Timestamp::EPOCH)
}
