//! Log sizes, which the draft counts in nodes and people count in entries.

use serde::{Deserialize, Serialize};

use super::Node;

/// A valid size of a log. The type has no `Display`, so that callers must choose between entries and nodes. Its serde
/// form is the node count, as on the wire.
///
/// ```
/// use hindlog_local_log::Size;
///
/// assert_eq!(Size::from_leaves(3)?.nodes(), 4);
/// // A second leaf always brings a parent, so no log has two nodes.
/// assert!(Size::from_nodes(2).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "u64", into = "u64")]
pub struct Size {
    leaves: u64,
}

/// A number that is not the size of any log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SizeError {
    /// No number of entries gives this number of nodes.
    #[error("no log has {0} nodes")]
    Incomplete(u64),
    /// The size reaches 2^50 nodes, the limit that all implementations share.
    #[error("a log has fewer than 2^50 nodes and at most 2^49 entries, so {0} is too large")]
    TooLarge(u64),
}

const NODE_LIMIT: u64 = 1 << 50;

impl Size {
    /// The empty log.
    pub const ZERO: Self = Self { leaves: 0 };

    /// Returns the size of a log with `leaves` entries.
    pub fn from_leaves(leaves: u64) -> Result<Self, SizeError> {
        if leaves <= NODE_LIMIT / 2 { Ok(Self { leaves }) } else { Err(SizeError::TooLarge(leaves)) }
    }

    /// Returns the size of a log with `nodes` nodes, which is what the draft's `log_size` counts.
    pub fn from_nodes(nodes: u64) -> Result<Self, SizeError> {
        if nodes >= NODE_LIMIT {
            return Err(SizeError::TooLarge(nodes));
        }
        let mut rest = nodes;
        let mut leaves = 0;
        for height in (0..u64::BITS - nodes.leading_zeros()).rev() {
            if let Some(after) = rest.checked_sub((2 << height) - 1) {
                rest = after;
                leaves |= 1 << height;
            }
        }
        if rest == 0 { Ok(Self { leaves }) } else { Err(SizeError::Incomplete(nodes)) }
    }

    /// Returns the number of entries.
    pub fn leaves(self) -> u64 {
        self.leaves
    }

    /// Returns the number of nodes, which is also the position of the next entry's leaf.
    pub fn nodes(self) -> u64 {
        Node::leaf(self.leaves).position()
    }

    /// Returns the number of peaks.
    pub fn peak_count(self) -> usize {
        self.leaves.count_ones() as usize
    }

    /// Returns the peaks' positions, tallest first.
    pub fn peak_positions(self) -> impl Iterator<Item = u64> {
        self.peaks().map(Node::position)
    }

    pub(crate) fn peaks(self) -> impl Iterator<Item = Node> {
        let mut rest = self.leaves;
        std::iter::from_fn(move || {
            let height = rest.checked_ilog2()?;
            rest ^= 1 << height;
            Some(Node { height, index: (self.leaves >> height) - 1 })
        })
    }

    /// Returns the height of the peak above entry `index`, and the number of peaks to its left. Returns `None` if the
    /// log has no such entry.
    pub(crate) fn peak_above(self, index: u64) -> Option<(u32, usize)> {
        let height = (self.leaves ^ index).checked_ilog2().filter(|_| index < self.leaves)?;
        Some((height, (self.leaves >> height).count_ones() as usize - 1))
    }

    pub(super) fn next(self) -> Self {
        Self { leaves: self.leaves + 1 }
    }
}

impl TryFrom<u64> for Size {
    type Error = SizeError;

    /// Converts from a node count.
    fn try_from(nodes: u64) -> Result<Self, SizeError> {
        Self::from_nodes(nodes)
    }
}

impl From<Size> for u64 {
    /// Converts to the node count.
    fn from(size: Size) -> Self {
        size.nodes()
    }
}
