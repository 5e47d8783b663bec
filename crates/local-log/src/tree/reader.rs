//! Access to stored nodes.

use std::error::Error;

use hindlog_wire::Digest;

use super::{Peaks, Size};

/// Read access to the storage that holds the nodes from [`Peaks::append`]. Each proof makes one call.
pub trait NodeReader {
    /// Returns the node at each of `positions`, in the same order. Positions may be unsorted, and may repeat.
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError>;
}

/// A proof or a state could not be read from the stored tree.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The caller asked about an entry past the size that it gave.
    #[error("the log has {entries} entries, so none has the index {index}")]
    OutOfRange {
        /// The index that was asked for, from 0.
        index: u64,
        /// The number of entries in the log.
        entries: u64,
    },
    /// The caller gave the bounds of a range, or the two sizes of a consistency proof, in the wrong order.
    #[error("no proof leads from entry {from} back to entry {to}")]
    Reversed {
        /// The first bound, in entries.
        from: u64,
        /// The second bound, in entries.
        to: u64,
    },
    /// The storage does not hold this position.
    #[error("node {0} of the tree is missing")]
    Missing(u64),
    /// The storage failed.
    #[error("the tree could not be read: {0}")]
    Storage(Box<dyn Error + Send + Sync>),
}

impl ReadError {
    /// Wraps the storage's own error.
    pub fn storage(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Storage(cause.into())
    }
}

/// Reads `positions` and checks that one node came back for each, so that callers can split the result without
/// panicking.
pub(crate) fn read(
    nodes: &(impl NodeReader + ?Sized),
    positions: impl IntoIterator<Item = u64>,
) -> Result<Vec<Digest>, ReadError> {
    // The iterators passed here do not know their length, so reserve enough for a typical proof.
    let mut wanted = Vec::with_capacity(96);
    wanted.extend(positions);
    let values = nodes.read_nodes(&wanted)?;
    if values.len() != wanted.len() {
        return Err(ReadError::storage(format!("asked for {} nodes and got {}", wanted.len(), values.len())));
    }
    Ok(values)
}

/// Reads from a slice that holds every node at its position.
impl NodeReader for [Digest] {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        let mut values = Vec::with_capacity(positions.len());
        for &position in positions {
            let value = usize::try_from(position).ok().and_then(|at| self.get(at));
            values.push(*value.ok_or(ReadError::Missing(position))?);
        }
        Ok(values)
    }
}

/// A whole tree in memory, which takes 64 bytes per entry. Collect one from entries, or append to the default.
#[derive(Clone, Debug, Default)]
pub struct MemoryTree {
    nodes: Vec<Digest>,
    peaks: Peaks,
}

impl MemoryTree {
    /// Adds an entry.
    pub fn append(&mut self, entry: &Digest) {
        self.peaks.append(entry, |_, node| self.nodes.push(node));
    }

    /// Returns the present size.
    pub fn size(&self) -> Size {
        self.peaks.size()
    }

    /// Returns the current state. Use [`Peaks::read`] for an earlier one.
    pub fn peaks(&self) -> &Peaks {
        &self.peaks
    }

    /// Returns every node, by position.
    pub fn nodes(&self) -> &[Digest] {
        &self.nodes
    }
}

impl FromIterator<Digest> for MemoryTree {
    fn from_iter<I: IntoIterator<Item = Digest>>(entries: I) -> Self {
        let mut tree = Self::default();
        for entry in entries {
            tree.append(&entry);
        }
        tree
    }
}

impl NodeReader for MemoryTree {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        self.nodes.read_nodes(positions)
    }
}
