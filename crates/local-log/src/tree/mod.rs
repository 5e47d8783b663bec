//! The Merkle Mountain Range of §3: one append-only array of nodes in post-order.

mod node;
mod peaks;
mod reader;
mod size;

use hindlog_wire::Digest;

pub(crate) use node::Node;
pub use peaks::Peaks;
pub(crate) use peaks::bag;
pub(crate) use reader::read;
pub use reader::{MemoryTree, NodeReader, ReadError};
pub use size::{Size, SizeError};

/// Returns the hash of the leaf node for `entry` (§3).
pub fn leaf_hash(entry: &Digest) -> Digest {
    Digest::of_parts(&[&[0], entry.as_bytes()])
}

/// Returns the hash of `parent`. The hash covers the node's position, so a subtree cannot be presented at another
/// position.
pub(crate) fn parent_hash(parent: Node, left: &Digest, right: &Digest) -> Digest {
    Digest::of_parts(&[&(parent.position() + 1).to_be_bytes(), left.as_bytes(), right.as_bytes()])
}
