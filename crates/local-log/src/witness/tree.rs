//! A witness's own log: the tree of RFC 9162 §2.1. Its perfect subtrees are stored in the same order as a local log's
//! nodes, under different hashing.

use hindlog_wire::{Digest, SigningKey};

use super::receipt;
use crate::{InclusionProof, NodeReader, Peaks, ReadError, ReceiptClaims, Size, leaf_hash};

/// The peaks of a witness's tree, which are all that appending needs. The default is the empty tree.
///
/// ```
/// use hindlog_local_log::wire::{Digest, SigningKey};
/// use hindlog_local_log::{Receipt, ReceiptClaims, WitnessTree};
///
/// let key = SigningKey::from_seed([9; 32]);
/// let entry = Digest::of("a checkpoint");
/// let mut tree = WitnessTree::default();
/// let mut nodes = Vec::new();
/// let index = tree.append(&entry, |_position, node| nodes.push(node));
///
/// let receipt = tree.receipt(nodes.as_slice(), index, &key, &ReceiptClaims::default())?;
/// assert_eq!(Receipt::verify(&receipt, &entry, &key.public())?.tree_size, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WitnessTree(Peaks);

impl WitnessTree {
    /// Reads the peaks that the stored tree had at `size`, in one read.
    pub fn read(nodes: &(impl NodeReader + ?Sized), size: Size) -> Result<Self, ReadError> {
        Peaks::read(nodes, size).map(Self)
    }

    /// Returns the tree's size. Its leaf count is a receipt's `tree_size`.
    pub fn size(&self) -> Size {
        self.0.size()
    }

    /// Adds an entry and returns its index. `store` gets the new nodes, as for [`Peaks::append`].
    pub fn append(&mut self, entry: &Digest, store: impl FnMut(u64, Digest)) -> u64 {
        let index = self.size().leaves();
        self.0.append_leaf(leaf_hash(entry), |_, left, right| parent_hash(left, right), store);
        index
    }

    /// Adds an entry if `store` succeeds, and returns its index. `store` is called as for [`Peaks::try_append`].
    pub fn try_append<E>(
        &mut self,
        entry: &Digest,
        store: impl FnOnce(u64, &[Digest]) -> Result<(), E>,
    ) -> Result<u64, E> {
        let index = self.size().leaves();
        self.0.try_append_leaf(leaf_hash(entry), |_, left, right| parent_hash(left, right), store)?;
        Ok(index)
    }

    /// Signs a receipt for the entry at `leaf_index`. `nodes` must already hold everything that was appended.
    pub fn receipt(
        &self,
        nodes: &(impl NodeReader + ?Sized),
        leaf_index: u64,
        key: &SigningKey,
        claims: &ReceiptClaims,
    ) -> Result<Vec<u8>, ReadError> {
        // Above the leaf's own perfect subtree, the RFC 9162 path holds one hash for all the subtrees to the right, and
        // then the root of each subtree to the left, nearest first.
        let proof = InclusionProof::prove(nodes, self.size(), leaf_index)?;
        let mut path = proof.witness;
        path.extend(join(&proof.peaks_right).into_iter().chain(proof.peaks_left.into_iter().rev()));
        let root = join(self.0.hashes()).ok_or(ReadError::OutOfRange { index: leaf_index, entries: 0 })?;
        Ok(receipt::sign(key, claims, [self.size().leaves(), leaf_index], &path, &root))
    }
}

fn parent_hash(left: &Digest, right: &Digest) -> Digest {
    Digest::of_parts(&[&[1], left.as_bytes(), right.as_bytes()])
}

/// Computes the root over adjacent subtrees, given tallest first. Returns `None` if there are none.
fn join(subtrees: &[Digest]) -> Option<Digest> {
    subtrees.iter().rev().copied().reduce(|right, left| parent_hash(&left, &right))
}

/// Computes the root that `path` leads to (RFC 9162 §2.1.3.2). Returns `None` if the path does not fit the tree.
pub(super) fn root_from_path(entry: &Digest, tree_size: u64, leaf_index: u64, path: &[Digest]) -> Option<Digest> {
    let mut index = leaf_index;
    let mut last = tree_size.checked_sub(1).filter(|last| leaf_index <= *last)?;
    let mut value = leaf_hash(entry);
    let mut siblings = path.iter();
    while last > 0 {
        if index & 1 == 1 {
            value = parent_hash(siblings.next()?, &value);
        } else if index < last {
            value = parent_hash(&value, siblings.next()?);
        }
        index >>= 1;
        last >>= 1;
    }
    siblings.next().is_none().then_some(value)
}
