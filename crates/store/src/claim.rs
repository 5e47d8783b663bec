//! The row that says which copy of a store signs.

use hindlog_wire::{PublicKey, hex};
use serde::{Deserialize, Serialize};

use super::{FORMAT, FORMAT_ROW, Mark, Reader, Space, StoreError, Transaction, random, rows};

pub(super) const CLAIM_ROW: Space = Space::state("signer");

/// One copy's claim to be the signer. Copying a store copies its claim, but not the mark that the claim names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Claim {
    pub term: Term,
    /// The signer's [place](crate::Site::place).
    pub place: String,
    /// A backup has none. The signer makes a new one at each checkpoint, so even an old copy that is written over the
    /// signer's own files does not bear the mark that it names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub successor: Option<Successor>,
}

/// The time for which one copy is the signer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Term {
    /// One more than in the term before. A store of format 1 is in term 0.
    pub number: u64,
    /// A random value, which tells apart two copies that took the same number.
    pub token: String,
}

/// The log that carries on from a closed one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Successor {
    /// The new log's name in checkpoints.
    pub log_id: String,
    /// The new log's key.
    pub key: PublicKey,
    /// Where the new store was made.
    pub place: String,
}

impl Claim {
    /// The claim that a store of format 1 makes implicitly: the signer is at `place`, and has no mark.
    pub fn unmarked(place: String) -> Self {
        Self { term: Term::default(), place, mark: None, successor: None }
    }

    pub fn read(log: &Reader<'_>) -> Result<Option<Self>, StoreError> {
        log.get_json(&CLAIM_ROW.key())
    }

    /// Writes the claim, and raises the format, so that no release without the guard opens the store again.
    pub fn write(&self, transaction: &dyn Transaction) -> Result<(), StoreError> {
        rows::put_json(transaction, &FORMAT_ROW.key(), &FORMAT)?;
        rows::put_json(transaction, &CLAIM_ROW.key(), self)
    }
}

impl Term {
    pub fn after(number: u64) -> Result<Self, StoreError> {
        Ok(Self { number: number.saturating_add(1), token: hex::encode(random::<8>()?) })
    }

    /// Whether another copy has become the signer in place of the one whose term is `other`.
    pub fn replaces(&self, other: &Self) -> bool {
        self.number >= other.number && self != other
    }
}
