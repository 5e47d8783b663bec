//! What the responder reads. Every call is a lookup by index, and all see one snapshot.

use hindlog_local_log::{NodeReader, ReadError, Stamp};
use hindlog_wire::{Digest, Timestamp};

use super::Stop;
use crate::{Commitment, Reason, Subject};

/// One of the log's checkpoints. List only those that grew the log, in the form that the peers read: the legacy one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    /// SHA-256 of its COSE statement.
    pub digest: Digest,
    /// How many checkpoints come before it.
    pub position: u64,
    /// How many records it covers.
    pub leaves: u64,
    /// When it says it was signed.
    pub issued_at: Timestamp,
}

impl Anchor {
    /// Those of a subject's `matches` that lie under this anchor: at least one, and at most `most`.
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
    /// Its [`Anchor::digest`].
    pub digest: Digest,
    /// Its [`Anchor::leaves`].
    pub leaves: u64,
    /// Its COSE statement, unchanged.
    pub statement: Vec<u8>,
    /// The witnesses' receipts for it. They travel beside the artifact, so a late one changes no artifact.
    pub stamps: Vec<Stamp>,
}

/// A log entry, as far as it may be served.
#[derive(Clone, Debug)]
pub enum StoredRecord {
    /// It may go to whoever has a grant.
    Servable {
        /// The entry.
        digest: Digest,
        /// The bytes that hash to it: for a capsule, [`preimage`](hindlog_capsule::preimage). A whole capsule will
        /// also do, but the choice is part of the artifact and may never change.
        body: Vec<u8>,
    },
    /// It never leaves the store, and a set that holds it is refused whole.
    Private,
}

/// A snapshot of one log. Positions count from zero. Wrap the store's own errors with [`ReadError::storage`].
pub trait Holdings: NodeReader {
    /// The log's id.
    fn stream(&self) -> &str;

    /// How many entries it has, under a checkpoint or not.
    fn leaves(&self) -> Result<u64, ReadError>;

    /// The checkpoint with this digest.
    fn anchor(&self, digest: Digest) -> Result<Option<Anchor>, ReadError>;

    /// The last checkpoint.
    fn newest_anchor(&self) -> Result<Option<Anchor>, ReadError>;

    /// The first checkpoint that covers more than `leaf_index` entries.
    fn earliest_anchor_covering(&self, leaf_index: u64) -> Result<Option<Anchor>, ReadError>;

    /// The checkpoint at each of `positions`, which ascend.
    fn checkpoints(&self, positions: &[u64]) -> Result<Vec<StoredCheckpoint>, ReadError>;

    /// The position of the record with this digest. Padding is no record, and has none.
    fn position(&self, digest: Digest) -> Result<Option<u64>, ReadError>;

    /// The first `limit` positions, ascending and distinct, of the records that carry `id`, leaving out private ones;
    /// see [`Designated`](crate::Designated).
    fn correlated(&self, id: &str, limit: u64) -> Result<Vec<u64>, ReadError>;

    /// As [`Holdings::correlated`], for the records that cite `half`.
    fn citing(&self, half: Digest, limit: u64) -> Result<Vec<u64>, ReadError>;

    /// The entry at each of `leaf_indexes`, which ascend. Padding is an entry like any other here.
    fn records(&self, leaf_indexes: &[u64]) -> Result<Vec<StoredRecord>, ReadError>;

    /// Of our retention commitments for exactly `subject`, the one that lasts longest.
    fn commitment(&self, _subject: &Subject) -> Result<Option<Commitment>, ReadError> {
        Ok(None)
    }
}
