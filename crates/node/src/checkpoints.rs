//! When checkpoints are cut, and the store's health.

use hindlog_local_log::{Cadence, Form};
use hindlog_store::{Anchor, Reader};
use hindlog_wire::{Digest, PublicKey, Timestamp};
use serde::Serialize;

use super::{Backlog, Name, Node};
use crate::{Error, Result};

/// A checkpoint, in brief.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CheckpointSummary {
    /// The digest by which a request pins it.
    pub anchor: Digest,
    /// The leaves that it covers, padding included.
    pub leaves: u64,
    /// The records among them.
    pub records: u64,
    /// The time that it states.
    pub issued_at: Timestamp,
}

/// How a store is doing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The node's name.
    pub name: Name,
    /// The log's id.
    pub log_id: String,
    /// Its public key.
    pub key_id: PublicKey,
    /// Capsules in the log. Padding is not counted.
    pub records: u64,
    /// Records that no checkpoint covers yet.
    pub uncovered: u64,
    /// When the first of those was sealed.
    pub oldest_uncovered: Option<Timestamp>,
    /// How many checkpoints were cut.
    pub checkpoints: u64,
    /// The newest.
    pub last_checkpoint: Option<CheckpointSummary>,
    /// The next write cuts a checkpoint.
    pub checkpoint_due: bool,
    /// Why the store cannot sign, if it cannot.
    pub stuck: Option<String>,
    /// How delivery to each witness stands.
    pub witnesses: Vec<Backlog>,
}

/// The part of the log past its last checkpoint.
struct Tail {
    last: Option<Anchor>,
    records: u64,
    since: Option<Timestamp>,
}

impl Tail {
    fn of(log: &Reader<'_>) -> Result<Self> {
        let (last, leaves) = (log.last_anchor()?, log.leaves()?);
        let covered = last.as_ref().map_or(0, |last| last.leaves).min(leaves);
        let since = (covered < leaves).then(|| log.entry(covered + 1)).transpose()?.map(|entry| entry.time);
        Ok(Self { last, records: log.records_within(leaves)?.saturating_sub(log.records_within(covered)?), since })
    }
}

impl Node {
    /// Covers every record with a checkpoint, padding the log first. If nothing was appended since the last one, it
    /// gives that one; `None` if the log is empty.
    pub fn checkpoint(&self) -> Result<Option<CheckpointSummary>> {
        let anchor = self.cut()?;
        anchor.map(|anchor| self.read(|log| summary(log, &anchor))).transpose()
    }

    /// The COSE statement of the checkpoint with this anchor digest.
    pub fn checkpoint_statement(&self, anchor: Digest, form: Form) -> Result<Option<Vec<u8>>> {
        self.read(|log| {
            let checkpoint = log.anchor_by_digest(anchor)?.map(|anchor| log.checkpoint(&anchor, form)).transpose()?;
            Ok(checkpoint.map(|checkpoint| checkpoint.bytes().into()))
        })
    }

    /// Counts, coverage, and whether the store can sign. It reads the uncovered records, and no others.
    pub fn status(&self) -> Result<Status> {
        let signable = self.store.check_uncovered().map_err(Error::from).and_then(|()| self.check_not_a_backup());
        let stuck = signable.err().as_ref().map(Error::to_string);
        self.read(|log| {
            let (tail, leaves) = (Tail::of(log)?, log.leaves()?);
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
        if self.read(|log| self.checkpoint_is_due(log, self.now()))? { self.checkpoint().map(drop) } else { Ok(()) }
    }

    /// Whether the store can be read and, unless it is a replica, would sign. It reads a bounded amount.
    pub fn is_healthy(&self) -> bool {
        self.is_replica()
            .is_ok_and(|is_replica| is_replica || self.check_signable().is_ok() && self.check_not_a_backup().is_ok())
    }

    pub(super) fn checkpoint_is_due(&self, log: &Reader<'_>, now: Timestamp) -> Result<bool> {
        let tail = Tail::of(log)?;
        let age = tail.since.and_then(|since| u64::try_from(now.unix() - since.unix()).ok()).unwrap_or(0);
        let (entries, seconds) =
            (self.settings.checkpoint_after_records.get(), self.settings.checkpoint_after_seconds.get());
        Ok(Cadence { entries, seconds, ..Cadence::default() }.is_due(tail.records, age))
    }

    /// For work that is done, or that goes ahead, whether or not the store can sign.
    pub(crate) fn checkpoint_or_warn(&self) {
        if let Err(error) = self.cut() {
            log::warn!("no checkpoint was cut: {error}");
        }
    }

    fn cut(&self) -> Result<Option<Anchor>> {
        let Err(refusal) = self.check_not_a_backup() else { return Ok(self.store.checkpoint(self.now())?) };
        // A backup may still hand out what its original signed.
        self.check_signable()?;
        let tail = self.read(Tail::of)?;
        if tail.since.is_none() { Ok(tail.last) } else { Err(refusal) }
    }
}

pub(super) fn summary(log: &Reader<'_>, anchor: &Anchor) -> Result<CheckpointSummary> {
    let records = log.records_within(anchor.leaves)?;
    Ok(CheckpointSummary { anchor: anchor.digest(), leaves: anchor.leaves, records, issued_at: anchor.time })
}
