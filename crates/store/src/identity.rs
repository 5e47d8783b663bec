//! The id and key of a store's log.

use hindlog_capsule::ledger::LineKind;
use hindlog_wire::json::Value;
use hindlog_wire::{PublicKey, hex};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{FORMAT, FORMAT_ROW, IDENTITY_ROW, Origin, Space, StoreError, Transaction, random, rows};
use hindlog_evidence_layer::INLINE_HEADER;

/// A log's names and key, which are fixed when its store is made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// The log's name in checkpoints.
    pub log_id: String,
    /// The store's name in headers. It is random, so no other store's record can pass for one of this store's.
    pub book_id: String,
    /// The key that signs records and checkpoints.
    pub key: PublicKey,
    /// The logs that this one carries on from, oldest first.
    pub predecessors: Vec<Predecessor>,
}

/// A log that could no longer sign. Its successor starts with the same leaves, and counts its records as its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Predecessor {
    /// The old log's name in checkpoints.
    pub log_id: String,
    /// The old store's name in headers.
    pub book_id: String,
    /// The old log's key. A record that it signed counts as this store's only within the first `leaves` leaves.
    pub key: PublicKey,
    /// How many leaves the old log had.
    pub leaves: u64,
}

impl Identity {
    pub(super) fn new(log_id: &str, key: PublicKey) -> Result<Self, StoreError> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._:/-".contains(&byte);
        if !(1..=191).contains(&log_id.len()) || !log_id.bytes().all(allowed) {
            return Err(StoreError::LogId);
        }
        let book_id = format!("book-{}", hex::encode(random::<12>()?));
        Ok(Self { log_id: log_id.into(), book_id, key, predecessors: Vec::new() })
    }

    /// Reads the identity from a store whose format this release knows.
    pub(super) fn read(snapshot: &dyn Transaction) -> Result<Self, StoreError> {
        match state_row(snapshot, FORMAT_ROW)? {
            format if format > FORMAT => Err(StoreError::NewerFormat(format)),
            _ => state_row(snapshot, IDENTITY_ROW),
        }
    }

    /// The key that was this store's when the leaf at `seq` was appended.
    pub fn key_at(&self, seq: u64) -> PublicKey {
        self.author_at(seq).1
    }

    pub(super) fn author_at(&self, seq: u64) -> (&str, PublicKey) {
        let earlier = self.predecessors.iter().find(|earlier| seq <= earlier.leaves);
        earlier.map_or((&self.book_id, self.key), |earlier| (&earlier.book_id, earlier.key))
    }

    /// Classifies a line at position `seq`. The caller has verified its signature.
    pub(super) fn origin_of(&self, seq: u64, line: &Value) -> Origin {
        let (header, (book_id, key)) = (&line[INLINE_HEADER], self.author_at(seq));
        let placed_here = header["seq"].as_u64() == Some(seq) && header["book_id"] == book_id;
        match LineKind::of(line) {
            Ok(LineKind::Capsule) if placed_here && line["key_id"].parsed() == Some(key) => Origin::Own,
            Ok(LineKind::Capsule) => Origin::Imported,
            Ok(LineKind::Padding) => Origin::Padding,
            _ => Origin::Upkeep,
        }
    }
}

fn state_row<T: DeserializeOwned>(snapshot: &dyn Transaction, space: Space) -> Result<T, StoreError> {
    rows::get_json(snapshot, &space.key())?.ok_or_else(|| StoreError::Damaged("the log's identity".into()))
}
