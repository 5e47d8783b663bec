//! A store's size, coverage and health.

use hindlog_local_log::Form;
use hindlog_wire::{PublicKey, Timestamp};
use serde::{Serialize, Serializer};

use crate::checkpoints::{Tail, summary};
use crate::{Backlog, CheckpointSummary, Error, Name, Node, PoolState, Result, duplicates};

/// A store's size, coverage and health.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The node's name.
    pub name: Name,
    /// The log's id.
    pub log_id: String,
    /// The log's public key.
    pub key_id: PublicKey,
    /// The number of capsules in the log, pruned ones included. Padding is not counted, and a `duplicates` pair
    /// counts once, here and in the other counts.
    pub records: u64,
    /// The number of records that no checkpoint covers yet.
    pub uncovered: u64,
    /// When the oldest uncovered record was sealed.
    pub oldest_uncovered: Option<Timestamp>,
    /// How many checkpoints were cut.
    pub checkpoints: u64,
    /// The newest checkpoint.
    pub last_checkpoint: Option<CheckpointSummary>,
    /// Whether the next write will cut a checkpoint.
    pub checkpoint_due: bool,
    /// The time by which the newest checkpoint promised the next one, if it declares a cadence.
    pub next_checkpoint_by: Option<Timestamp>,
    /// Whether that time has passed.
    pub cadence_missed: bool,
    /// Why the store cannot sign, if it cannot.
    #[serde(serialize_with = "message")]
    pub stuck: Option<Error>,
    /// Why the host gives no list of its blocks, or that it lacks a block in force.
    #[serde(serialize_with = "message")]
    pub host_error: Option<Error>,
    /// The latest time that a record or a checkpoint is dated with, if that is ahead of the clock. A clock was wrong
    /// then, or is wrong now.
    pub dated_ahead: Option<Timestamp>,
    /// Whether the newest checkpoint, which is the one that peers are shown, is dated ahead of the clock.
    pub checkpoint_dated_ahead: bool,
    /// The bytes that the database takes on disk, if it can tell.
    pub bytes_on_disk: Option<u64>,
    /// The state of delivery to each witness.
    pub witnesses: Vec<Backlog>,
    /// Each pool, with its open members and the one for which the rule is holding back.
    pub pools: Vec<PoolState>,
}

fn message<S: Serializer>(error: &Option<Error>, serializer: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(Error::to_string).serialize(serializer)
}

impl Node {
    /// Counts, coverage, and whether the store can sign. It reads the uncovered records, and no others, and asks
    /// the host for its list.
    pub fn status(&self) -> Result<Status> {
        let (latest, stuck) = match (self.store.check_uncovered(), self.store.check_signable()) {
            (Ok(latest), signable) => (latest, signable.err().map(Error::from)),
            (Err(damage), signable) => (None, Some(signable.err().unwrap_or(damage).into())),
        };
        // A store that only reads leaves the host alone, and its settings may name a program that a stranger chose.
        let host_error = self.check_writes().ok().and_then(|()| self.check_host().err());
        // A damaged record of a pool or of the rule must not hide the rest of the status.
        let pools =
            self.pools().list().inspect_err(|error| error.warn("the pools were not checked")).unwrap_or_default();
        let bytes_on_disk = self.store.bytes_on_disk().unwrap_or_default();
        self.read(|log| {
            let tail = Tail::of(log)?;
            let leaves = log.leaves()?;
            let last = tail.last.as_ref().filter(|last| last.leaves <= leaves);
            let records = duplicates::records_within(log, leaves)?;
            // A damaged checkpoint is reported as `stuck`, and must not hide the rest of the status.
            let next_checkpoint_by = last.and_then(|last| {
                let cadence = log.checkpoint(last, Form::Legacy).ok()?.cadence()?;
                Some(last.time.saturating_add_seconds(cadence.try_into().ok()?))
            });
            Ok(Status {
                name: self.settings.name.clone(),
                log_id: self.identity().log_id.clone(),
                key_id: self.identity().key,
                records,
                uncovered: records.saturating_sub(duplicates::records_within(log, tail.covered)?),
                oldest_uncovered: tail.since,
                checkpoints: tail.last.as_ref().map_or(0, |last| last.number + 1),
                last_checkpoint: last.map(|last| summary(log, last)).transpose()?,
                checkpoint_due: self.checkpoint_is_due(log, self.now())?,
                next_checkpoint_by,
                cadence_missed: next_checkpoint_by.is_some_and(|promised| promised < self.now().floor_minute()),
                stuck,
                host_error,
                dated_ahead: latest.filter(|time| self.is_ahead(*time)),
                checkpoint_dated_ahead: last.is_some_and(|last| self.is_ahead(last.time)),
                bytes_on_disk,
                witnesses: self.backlogs(log)?,
                pools,
            })
        })
    }

    /// Fails unless this store would sign a checkpoint or a receipt. It reads a bounded amount.
    pub fn check_signable(&self) -> Result<()> {
        Ok(self.store.check_signable()?)
    }

    /// Whether the store can be read and, unless it is a replica, would sign. It reads a bounded amount.
    pub fn is_healthy(&self) -> bool {
        self.is_replica().is_ok_and(|is_replica| is_replica || self.check_signable().is_ok())
    }
}
