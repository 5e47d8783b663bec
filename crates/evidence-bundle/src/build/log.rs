//! What the builder reads from a log.

use std::collections::HashMap;

use hindlog_evidence_layer::Padding;
use hindlog_local_log::{MemoryTree, NodeReader, ReadError};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;

/// What a log holds at one position.
#[derive(Clone, Debug)]
pub enum Entry {
    /// A capsule, with its inline signature if it has one.
    Record(Value),
    /// A padding record.
    Padding(Padding),
    /// Anything else, such as a logged checkpoint or a record that is no longer held.
    Other,
}

impl Entry {
    /// Classifies a ledger line. Any line with an `action_id` is taken for a record, and is not verified here.
    pub fn of_line(line: Value) -> Self {
        if line.get("action_id").is_some() {
            return Self::Record(line);
        }
        line.as_object().and_then(|members| Padding::parse(members).ok()).map_or(Self::Other, Self::Padding)
    }
}

/// A log from which bundles are built. Positions count from 1.
pub trait Log: NodeReader {
    /// Returns the first position whose entry is `id`.
    fn position(&self, id: Digest) -> Result<Option<u64>, ReadError>;

    /// Returns the entry at a position that the log has.
    fn entry(&self, seq: u64) -> Result<Entry, ReadError>;
}

/// A whole log in memory.
#[derive(Clone, Debug, Default)]
pub struct MemoryLog {
    tree: MemoryTree,
    entries: Vec<Entry>,
    positions: HashMap<Digest, u64>,
}

impl MemoryLog {
    /// Appends a ledger's line, and returns its `capsule_id`. A line without one is not appended.
    pub fn append(&mut self, line: Value) -> Option<Digest> {
        let id = line["capsule_id"].as_digest()?;
        self.tree.append(&id);
        self.entries.push(Entry::of_line(line));
        self.positions.entry(id).or_insert(self.tree.size().leaves());
        Some(id)
    }

    /// Returns the tree over the lines, from which checkpoints are cut.
    pub fn tree(&self) -> &MemoryTree {
        &self.tree
    }
}

impl NodeReader for MemoryLog {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        self.tree.read_nodes(positions)
    }
}

impl Log for MemoryLog {
    fn position(&self, id: Digest) -> Result<Option<u64>, ReadError> {
        Ok(self.positions.get(&id).copied())
    }

    fn entry(&self, seq: u64) -> Result<Entry, ReadError> {
        let index = seq.checked_sub(1).and_then(|index| usize::try_from(index).ok());
        let out_of_range =
            || ReadError::storage(format!("the log has {} entries, and none at position {seq}", self.entries.len()));
        index.and_then(|index| self.entries.get(index)).cloned().ok_or_else(out_of_range)
    }
}
