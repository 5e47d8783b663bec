//! When checkpoints are cut, and the store's health.

use hindlog_local_log::{Cadence, Form};
use hindlog_store::{Anchor, CutTerms, Reader, StoreError};
use hindlog_wire::{Digest, PublicKey, Timestamp};
use serde::{Serialize, Serializer};

use crate::{Backlog, Name, Node, PoolState};
use crate::{Error, Result, duplicates};

const CLOCK_SLACK_SECONDS: i64 = 3600;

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

/// The part of the log past its last checkpoint.
struct Tail {
    last: Option<Anchor>,
    /// The number of leaves under the last checkpoint.
    covered: u64,
    /// The number of capsules after those, duplicates included.
    records: u64,
    since: Option<Timestamp>,
}

impl Tail {
    fn of(log: &Reader<'_>) -> Result<Self> {
        let last = log.last_anchor()?;
        let leaves = log.leaves()?;
        let covered = last.as_ref().map_or(0, |last| last.leaves).min(leaves);
        let since = if covered < leaves { Some(log.leaf(covered + 1)?.time) } else { None };
        Ok(Self {
            last,
            covered,
            records: log.records_within(leaves)?.saturating_sub(log.records_within(covered)?),
            since,
        })
    }
}

impl Node {
    /// Covers every record with a checkpoint, padding the log first. If nothing was appended since the last
    /// checkpoint, returns that one, unless the cadence calls for another. Returns `None` if the log is empty.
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

    /// Cuts a checkpoint if the settings call for one. Writes cut for their own records; call this from a timer to
    /// cover the last records of a log that is idle, and to keep a cadence.
    pub fn checkpoint_if_due(&self) -> Result<()> {
        let terms = self.cut_terms();
        if self.read(|log| Ok(self.checkpoint_is_due(log, terms.time)? || log.cadence_is_due(terms)?))? {
            self.checkpoint()?;
        }
        Ok(())
    }

    /// Fails unless this store would sign a checkpoint or a receipt. It reads a bounded amount.
    pub fn check_signable(&self) -> Result<()> {
        Ok(self.store.check_signable()?)
    }

    /// Whether the store can be read and, unless it is a replica, would sign. It reads a bounded amount.
    pub fn is_healthy(&self) -> bool {
        self.is_replica().is_ok_and(|is_replica| is_replica || self.check_signable().is_ok())
    }

    /// Whether a time is further ahead of the real time than two machines' clocks usually differ.
    fn is_ahead(&self, time: Timestamp) -> bool {
        time > self.clock.real_time().saturating_add_seconds(CLOCK_SLACK_SECONDS)
    }

    pub(crate) fn checkpoint_is_due(&self, log: &Reader<'_>, now: Timestamp) -> Result<bool> {
        let tail = Tail::of(log)?;
        // A record that is dated ahead must not put off the checkpoint until its date comes.
        let age = tail.since.map_or(0, |since| now.unix().abs_diff(since.unix()));
        let is_misdated = tail.last.as_ref().is_some_and(|last| self.is_ahead(last.time));
        let age = if is_misdated { u64::MAX } else { age };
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
        Ok(self.store.checkpoint_on(self.cut_terms())?)
    }

    fn cut_terms(&self) -> CutTerms {
        // A running server must keep a promise that another process makes after the setting has changed.
        let current = self.current_settings();
        let cadence = current.as_deref().unwrap_or(&self.settings).checkpoint_cadence.seconds();
        CutTerms { time: self.now(), now: self.clock.real_time(), cadence }
    }
}

fn summary(log: &Reader<'_>, anchor: &Anchor) -> Result<CheckpointSummary> {
    let records = duplicates::records_within(log, anchor.leaves)?;
    Ok(CheckpointSummary { anchor: anchor.digest(), leaves: anchor.leaves, records, issued_at: anchor.time })
}
