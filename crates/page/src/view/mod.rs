//! What the operator's page and the console show of a store. The node fills these in.

mod history;
mod records;

pub use history::{
    Bar, BlockState, BlockedPeriod, Chart, ChartRange, ChoiceView, PeerRow, PeerView, PoolView, Routing,
};
pub use records::{DealView, EventView, JudgedView, Payloads, RecordRow, RecordView, VerdictView};

use hindlog_wire::{Digest, PublicKey, Timestamp};

/// The first items of a longer list.
#[derive(Clone, Debug)]
pub struct Excerpt<T> {
    /// The items that are shown.
    pub items: Vec<T>,
    /// The number of further items.
    pub left_out: usize,
}

/// The newest items of a list whose length is not counted.
#[derive(Clone, Debug)]
pub struct Newest<T> {
    /// The items, newest first.
    pub items: Vec<T>,
    /// If there may be older items, the position before which they lie.
    pub more_before: Option<u64>,
}

/// The node whose store a page shows.
#[derive(Clone, Copy, Debug)]
pub struct Owner<'a> {
    /// The node's name.
    pub name: &'a str,
    /// The log's id.
    pub log_id: &'a str,
    /// The log's public key.
    pub key: PublicKey,
}

/// A whole store, for one file.
#[derive(Clone, Debug)]
pub struct Overview {
    /// The log's size and checkpoints.
    pub log: LogView,
    /// The rule, the host and the pools.
    pub routing: Routing,
    /// Every block in force, in order of the peer's name.
    pub blocks: Vec<ChoiceView>,
    /// The peers in order of name, because any other order would rank them.
    pub peers: Excerpt<PeerView>,
    /// Blocks and undos, newest first.
    pub choices: Excerpt<ChoiceView>,
    /// Each agent's HALO report.
    pub agents: Excerpt<hindlog_halo_analysis::Report>,
    /// Deals, newest first.
    pub deals: Excerpt<DealView>,
}

/// A log's size and checkpoints.
#[derive(Clone, Debug)]
pub struct LogView {
    /// The number of records in the log.
    pub records: u64,
    /// The number of records that no checkpoint covers yet.
    pub uncovered: u64,
    /// Checkpoints, newest first.
    pub checkpoints: Excerpt<CheckpointView>,
}

/// One checkpoint.
#[derive(Clone, Debug)]
pub struct CheckpointView {
    /// The checkpoint's number, from 1.
    pub number: u64,
    /// The digest by which a request pins the checkpoint.
    pub anchor: Digest,
    /// The number of records that the checkpoint covers.
    pub records: u64,
    /// The time that the checkpoint states.
    pub issued_at: Timestamp,
    /// The witnesses whose receipts for the checkpoint the store holds.
    pub witnesses: Vec<WitnessView>,
}

/// A witness's receipt for a checkpoint.
#[derive(Clone, Debug)]
pub struct WitnessView {
    /// The witness's address.
    pub url: String,
    /// Whether the witness vouched for continuity. Otherwise the receipt shows registration alone.
    pub continuity: bool,
}

/// The last verification of a whole store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastVerified {
    /// When the verification began.
    pub time: Timestamp,
    /// The number of records that the log then had.
    pub records: u64,
    /// Whether no check failed.
    pub ok: bool,
}

impl<T> Excerpt<T> {
    /// Takes the first `most` items, and counts the rest.
    pub fn of(all: impl IntoIterator<Item = T>, most: usize) -> Self {
        let mut all = all.into_iter();
        Self { items: all.by_ref().take(most).collect(), left_out: all.count() }
    }

    /// Converts each item that is shown.
    pub fn try_map<U, E>(self, convert: impl FnMut(T) -> Result<U, E>) -> Result<Excerpt<U>, E> {
        Ok(Excerpt { items: self.items.into_iter().map(convert).collect::<Result<_, _>>()?, left_out: self.left_out })
    }

    /// The length of the whole list.
    pub fn total(&self) -> usize {
        self.items.len() + self.left_out
    }
}

impl<T> Newest<T> {
    /// Takes the first `most` of these descending positions, and reads the item at each.
    pub fn read<E>(
        positions: impl Iterator<Item = Result<u64, E>>,
        most: usize,
        item_at: impl FnMut(u64) -> Result<T, E>,
    ) -> Result<Self, E> {
        let mut positions: Vec<u64> = positions.take(most + 1).collect::<Result<_, _>>()?;
        let has_more = positions.len() > most;
        positions.truncate(most);
        let more_before = positions.last().copied().filter(|_| has_more);
        Ok(Self { items: positions.into_iter().map(item_at).collect::<Result<_, _>>()?, more_before })
    }
}
