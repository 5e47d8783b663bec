//! What the operator's page shows of a store. The node fills these in, within bounds that do not grow with its log.

use hindlog_history::{Change, Exclusion, Rule};
use hindlog_wire::{Digest, PublicKey, Timestamp};

/// The first items of a longer list.
#[derive(Clone, Debug)]
pub struct Excerpt<T> {
    /// The items that are shown.
    pub items: Vec<T>,
    /// The number of further items.
    pub left_out: usize,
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

/// A store at a glance.
#[derive(Clone, Debug)]
pub struct Overview {
    /// The number of records in the log.
    pub records: u64,
    /// The number of records that no checkpoint covers yet.
    pub uncovered: u64,
    /// The peers in order of name, because any other order would rank them.
    pub peers: Excerpt<PeerView>,
    /// The stop-routing rule, unless it is off.
    pub rule: Option<Rule>,
    /// Blocks and undos, newest first.
    pub choices: Excerpt<ChoiceView>,
    /// Checkpoints, newest first.
    pub checkpoints: Excerpt<CheckpointView>,
    /// Each agent's HALO report.
    pub agents: Excerpt<hindlog_halo_analysis::Report>,
}

/// A peer that was judged, blocked or asked for evidence.
#[derive(Clone, Debug)]
pub struct PeerView {
    /// The peer's name.
    pub name: String,
    /// Whether a block of the peer is in force.
    pub is_blocked: bool,
    /// The verdicts about the peer under their headings, newest first.
    pub verdicts: Vec<(String, Excerpt<VerdictView>)>,
    /// The number of this node's requests to the peer, by their state.
    pub requests: Vec<(&'static str, usize)>,
}

/// One verdict.
#[derive(Clone, Debug)]
pub struct VerdictView {
    /// The verdict's id.
    pub id: Digest,
    /// The referee's name.
    pub referee: String,
    /// When the node issued or received the verdict.
    pub time: Option<Timestamp>,
    /// The id of each judged record, with its position if this log holds the record.
    pub judged: Vec<(Digest, Option<u64>)>,
    /// Why the verdict is left out of the counts, if it is.
    pub not_counted: Option<Exclusion>,
}

/// One routing choice.
#[derive(Clone, Debug)]
pub struct ChoiceView {
    /// The id of the choice's record.
    pub record: Digest,
    /// When the choice was sealed.
    pub time: Timestamp,
    /// Who made the choice: `rule`, `operator` or `host`.
    pub by: &'static str,
    /// The peer's name, unless the record's salt is lost.
    pub peer: Option<String>,
    /// Whether the peer was blocked or unblocked. `None` if the rule fired for a peer that was blocked already.
    pub change: Option<Change>,
    /// When the block lapses.
    pub until: Option<Timestamp>,
    /// The verdicts that the choice cites.
    pub verdicts: Excerpt<VerdictView>,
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
