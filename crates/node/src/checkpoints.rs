//! When checkpoints are cut, and the store's health.

use hindlog_local_log::{Cadence, Form};
use hindlog_store::{Anchor, Reader, StoreError};
use hindlog_wire::{Digest, PublicKey, Timestamp};
use serde::{Serialize, Serializer};

use crate::{Backlog, Name, Node};
use crate::{Error, Result};

/// A checkpoint, in brief.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CheckpointSummary {
    /// The digest by which a request pins the checkpoint.
    pub anchor: Digest,
    /// The number of leaves that the checkpoint covers, padding included.
    pub leaves: u64,
    /// The number of records among those leaves.
    pub records: u64,
    /// The time that the checkpoint states.
    pub issued_at: Timestamp,
}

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
    /// The number of capsules in the log. Padding is not counted.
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
    /// Why the store cannot sign, if it cannot.
    #[serde(serialize_with = "message")]
    pub stuck: Option<Error>,
    /// The state of delivery to each witness.
    pub witnesses: Vec<Backlog>,
}

fn message<S: Serializer>(error: &Option<Error>, serializer: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(Error::to_string).serialize(serializer)
}

/// The part of the log past its last checkpoint.
struct Tail {
    last: Option<Anchor>,
    records: u64,
    since: Option<Timestamp>,
}

impl Tail {
    fn of(log: &Reader<'_>) -> Result<Self> {
        let last = log.last_anchor()?;
        let leaves = log.leaves()?;
        let covered = last.as_ref().map_or(0, |last| last.leaves).min(leaves);
        let since = if covered < leaves { Some(log.entry(covered + 1)?.time) } else { None };
        Ok(Self { last, records: log.records_within(leaves)?.saturating_sub(log.records_within(covered)?), since })
    }
}

impl Node {
    /// Covers every record with a checkpoint, padding the log first. If nothing was appended since the last
    /// checkpoint, returns that one. Returns `None` if the log is empty.
    pub fn checkpoint(&self) -> Result<Option<CheckpointSummary>> {
        let anchor = self.cut()?;
        anchor.map(|anchor| self.read(|log| summary(log, &anchor))).transpose()
    }

    /// Returns the COSE statement of one of this log's checkpoints.
    pub fn checkpoint_statement(&self, checkpoint: &CheckpointSummary, form: Form) -> Result<Vec<u8>> {
        self.read(|log| {
            let missing = || StoreError::Damaged(format!("the checkpoint {}", checkpoint.anchor));
            let anchor = log.anchor_by_digest(checkpoint.anchor)?.ok_or_else(missing)?;
            Ok(log.checkpoint(&anchor, form)?.bytes().into())
        })
    }

    /// Counts, coverage, and whether the store can sign. It reads the uncovered records, and no others.
    pub fn status(&self) -> Result<Status> {
        let signable = self.store.check_uncovered().map_err(Error::from).and_then(|()| self.check_not_a_backup());
        let stuck = signable.err();
        self.read(|log| {
            let tail = Tail::of(log)?;
            let leaves = log.leaves()?;
            let last = tail.last.as_ref().filter(|last| last.leaves <= leaves);
            Ok(Status {
                name: self.settings.name.clone(),
                log_id: self.identity().log_id.clone(),
                key_id: self.identity().key,
                records: log.records_within(leaves)?,
                uncovered: tail.records,
                oldest_uncovered: tail.since,
                checkpoints: tail.last.as_ref().map_or(0, |last| last.number + 1),
                last_checkpoint: last.map(|last| summary(log, last)).transpose()?,
                checkpoint_due: self.checkpoint_is_due(log, self.now())?,
                stuck,
                witnesses: self.backlogs(log)?,
            })
        })
    }

    /// Cuts a checkpoint if the settings call for one. Writes do this themselves; call it for a log that is idle.
    pub fn checkpoint_if_due(&self) -> Result<()> {
        if self.read(|log| self.checkpoint_is_due(log, self.now()))? {
            self.checkpoint()?;
        }
        Ok(())
    }

    /// Whether the store can be read and, unless it is a replica, would sign. It reads a bounded amount.
    pub fn is_healthy(&self) -> bool {
        self.is_replica().is_ok_and(|is_replica| {
            is_replica || self.store.check_signable().is_ok() && self.check_not_a_backup().is_ok()
        })
    }

    pub(crate) fn checkpoint_is_due(&self, log: &Reader<'_>, now: Timestamp) -> Result<bool> {
        let tail = Tail::of(log)?;
        let age = tail.since.and_then(|since| u64::try_from(now.unix() - since.unix()).ok()).unwrap_or(0);
        let entries = self.settings.checkpoint_after_records.get();
        let seconds = self.settings.checkpoint_after_seconds.get();
        Ok(Cadence { entries, seconds, ..Cadence::default() }.is_due(tail.records, age))
    }

    /// Cuts a checkpoint, and logs a warning if the store cannot sign. Use it where the work stands either way.
    pub fn checkpoint_or_warn(&self) {
        if let Err(error) = self.cut() {
            error.warn("no checkpoint was cut");
        }
    }

    fn cut(&self) -> Result<Option<Anchor>> {
        let Err(refusal) = self.check_not_a_backup() else { return Ok(self.store.checkpoint(self.now())?) };
        // A backup may still hand out what its original signed.
        self.store.check_signable()?;
        let tail = self.read(Tail::of)?;
        if tail.since.is_none() { Ok(tail.last) } else { Err(refusal) }
    }
}

fn summary(log: &Reader<'_>, anchor: &Anchor) -> Result<CheckpointSummary> {
    let records = log.records_within(anchor.leaves)?;
    Ok(CheckpointSummary { anchor: anchor.digest(), leaves: anchor.leaves, records, issued_at: anchor.time })
}
