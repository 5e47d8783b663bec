//! The coordinates of a node in the tree.

use std::ops::Range;

use hindlog_wire::Digest;

use super::parent_hash;

/// The root of the `index`th perfect subtree of `height`. Nodes are only built within a valid [`Size`](super::Size), so
/// the arithmetic here cannot overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub height: u32,
    pub index: u64,
}

impl Node {
    pub fn leaf(index: u64) -> Self {
        Self { height: 0, index }
    }

    /// Returns the node's index in the node array, where it comes last among the nodes of its subtree.
    pub fn position(self) -> u64 {
        let first_leaf = self.index << self.height;
        2 * first_leaf - u64::from(first_leaf.count_ones()) + (2 << self.height) - 2
    }

    pub fn leaves(self) -> Range<u64> {
        self.index << self.height..(self.index + 1) << self.height
    }

    pub fn parent(self) -> Self {
        Self { height: self.height + 1, index: self.index >> 1 }
    }

    pub fn children(self) -> Option<[Self; 2]> {
        let height = self.height.checked_sub(1)?;
        Some([0, 1].map(|side| Self { height, index: 2 * self.index + side }))
    }

    /// Iterates over this node and its ancestors below `height`.
    pub fn ascent(self, height: u32) -> impl Iterator<Item = Self> + Clone {
        (self.height..height).map(move |height| Self { height, index: self.index >> (height - self.height) })
    }

    /// Returns the positions of the siblings on the way up to `height`, lowest first.
    pub fn path(self, height: u32) -> impl Iterator<Item = u64> {
        self.ascent(height).map(|node| Self { index: node.index ^ 1, ..node }.position())
    }

    /// Computes the parent's hash from this node's hash and its sibling's.
    pub fn join(self, value: &Digest, sibling: &Digest) -> Digest {
        let (left, right) = if self.index & 1 == 0 { (value, sibling) } else { (sibling, value) };
        parent_hash(self.parent(), left, right)
    }
}
