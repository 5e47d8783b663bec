//! When checkpoints are cut.

use hindlog_local_log::{Cadence, Form};
use hindlog_store::{Anchor, CutTerms, Reader, StoreError};
use hindlog_wire::{Digest, Timestamp};
use serde::Serialize;

use crate::{Node, Result, duplicates};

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

/// The part of the log past its last checkpoint.
pub(crate) struct Tail {
    pub last: Option<Anchor>,
    /// The number of leaves under the last checkpoint.
    pub covered: u64,
    /// The number of capsules after those, duplicates included.
    records: u64,
    /// When the first of those leaves was appended.
    pub since: Option<Timestamp>,
}

impl Tail {
    pub fn of(log: &Reader<'_>) -> Result<Self> {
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

    /// Cuts a checkpoint if the settings call for one. Writes cut for their own records; call this from a timer to
    /// cover the last records of a log that is idle, and to keep a cadence.
    pub fn checkpoint_if_due(&self) -> Result<()> {
        let terms = self.cut_terms();
        if self.read(|log| Ok(self.checkpoint_is_due(log, terms.time)? || log.cadence_is_due(terms)?))? {
            self.checkpoint()?;
        }
        Ok(())
    }

    /// Whether a time is further ahead of the real time than two machines' clocks usually differ.
    pub(crate) fn is_ahead(&self, time: Timestamp) -> bool {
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

pub(crate) fn summary(log: &Reader<'_>, anchor: &Anchor) -> Result<CheckpointSummary> {
    let records = duplicates::records_within(log, anchor.leaves)?;
    Ok(CheckpointSummary { anchor: anchor.digest(), leaves: anchor.leaves, records, issued_at: anchor.time })
}
