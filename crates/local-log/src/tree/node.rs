//! Where a node stands.

use std::ops::Range;

use hindlog_wire::Digest;

use super::parent_hash;

/// The root of the `index`th perfect subtree of `height`. Built only inside a [`Size`](super::Size), so nothing here
/// overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub height: u32,
    pub index: u64,
}

impl Node {
    pub fn leaf(index: u64) -> Self {
        Self { height: 0, index }
    }

    /// The place in the node array: last among the nodes of its subtree.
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

    /// This node and those above it, up to but not including `height`.
    pub fn ascent(self, height: u32) -> impl Iterator<Item = Self> + Clone {
        (self.height..height).map(move |height| Self { height, index: self.index >> (height - self.height) })
    }

    /// The positions of the siblings on the way up to `height`, lowest first.
    pub fn path(self, height: u32) -> impl Iterator<Item = u64> {
        self.ascent(height).map(|node| Self { index: node.index ^ 1, ..node }.position())
    }

    /// The parent's value, from this node's and its sibling's.
    pub fn join(self, value: &Digest, sibling: &Digest) -> Digest {
        let (left, right) = if self.index & 1 == 0 { (value, sibling) } else { (sibling, value) };
        parent_hash(self.parent(), left, right)
    }
}
