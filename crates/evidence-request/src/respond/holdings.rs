//! The responder's interface to the store. Every call is an indexed lookup, and all calls see the same snapshot.

use hindlog_local_log::{NodeReader, ReadError, Stamp};
use hindlog_wire::{Digest, Timestamp};

use super::Stop;
use crate::{Commitment, Reason, Subject};

/// A checkpoint that answers can be served under. A store must list only checkpoints that grew the log, in the legacy
/// form, which is the one that the peers read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    /// The SHA-256 of the checkpoint's COSE statement.
    pub digest: Digest,
    /// The number of checkpoints before this one.
    pub position: u64,
    /// The number of records that the checkpoint covers.
    pub leaves: u64,
    /// The signing time that the checkpoint states.
    pub issued_at: Timestamp,
}

impl Anchor {
    /// Keeps those of a subject's `matches` that this anchor covers. Fails with a refusal if none remain, and with
    /// [`Stop::OverLimit`] if more than `most` remain.
    pub fn clip<T>(&self, mut matches: Vec<T>, leaf_index: impl Fn(&T) -> u64, most: u64) -> Result<Vec<T>, Stop> {
        let held = !matches.is_empty();
        matches.retain(|found| leaf_index(found) < self.leaves);
        match matches.len() as u64 {
            0 => Err(Stop::Refuse(if held { Reason::CoverageUnsatisfiable } else { Reason::NoSuchSubject })),
            count if count > most => Err(Stop::OverLimit),
            _ => Ok(matches),
        }
    }
}

/// A checkpoint as it was stored when it was cut.
#[derive(Clone, Debug)]
pub struct StoredCheckpoint {
    /// The same digest as [`Anchor::digest`].
    pub digest: Digest,
    /// The same count as [`Anchor::leaves`].
    pub leaves: u64,
    /// The checkpoint's COSE statement, exactly as it was signed.
    pub statement: Vec<u8>,
    /// The witnesses' receipts for the checkpoint. They are sent outside the artifact, so a late receipt does not
    /// change any artifact.
    pub stamps: Vec<Stamp>,
}

/// A log entry, with its content if it may be served.
#[derive(Clone, Debug)]
pub enum StoredRecord {
    /// A record that may be served to a requester with a grant.
    Servable {
        /// The record's log entry.
        digest: Digest,
        /// The bytes that hash to `digest`. For a capsule, these are its [`preimage`](hindlog_capsule::preimage). The
        /// whole capsule is also accepted, but the choice affects the artifact's bytes and so must never change.
        body: Vec<u8>,
    },
    /// A record that never leaves the store. A request for a set that contains one is refused entirely.
    Private,
    /// A record that the store has dropped. A request for a set that contains one is refused as `retention_expired`.
    Expired,
}

/// A snapshot of one log. Positions count from zero. Wrap the store's own errors with [`ReadError::storage`].
pub trait Holdings: NodeReader {
    /// Returns the log's id.
    fn stream(&self) -> &str;

    /// Returns the number of entries, including those that no checkpoint covers yet.
    fn leaves(&self) -> Result<u64, ReadError>;

    /// Looks up the checkpoint with this digest.
    fn anchor(&self, digest: Digest) -> Result<Option<Anchor>, ReadError>;

    /// Returns the newest checkpoint, or `None` if there is none yet.
    fn newest_anchor(&self) -> Result<Option<Anchor>, ReadError>;

    /// Returns the first checkpoint that covers more than `leaf_index` entries.
    fn earliest_anchor_covering(&self, leaf_index: u64) -> Result<Option<Anchor>, ReadError>;

    /// Returns the checkpoint at each of `positions`, which are in ascending order.
    fn checkpoints(&self, positions: &[u64]) -> Result<Vec<StoredCheckpoint>, ReadError>;

    /// Looks up the position of the record with this digest. Padding is not a record, so its digest gives `None`.
    fn position(&self, digest: Digest) -> Result<Option<u64>, ReadError>;

    /// Returns the positions of the first `limit` records that carry the correlation identifier `id`, ascending and
    /// without repeats. Private records are left out. See [`Designated`](crate::Designated).
    fn correlated(&self, id: &str, limit: u64) -> Result<Vec<u64>, ReadError>;

    /// Like [`Holdings::correlated`], but for the records that cite the exchange half `half`.
    fn citing(&self, half: Digest, limit: u64) -> Result<Vec<u64>, ReadError>;

    /// Returns the entry at each of `leaf_indexes`, which are in ascending order. Padding is returned like any other
    /// entry.
    fn records(&self, leaf_indexes: &[u64]) -> Result<Vec<StoredRecord>, ReadError>;

    /// Returns the longest-lasting retention commitment that this log's owner issued for exactly `subject`.
    fn commitment(&self, _subject: &Subject) -> Result<Option<Commitment>, ReadError> {
        Ok(None)
    }
}
