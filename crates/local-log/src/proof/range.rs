//! Range proofs, which show that a run of entries is complete. The draft leaves the format open (§6), so this module
//! uses the peers' format.

use std::ops::RangeInclusive;

use hindlog_wire::Digest;
use serde::{Deserialize, Serialize};

use super::{Kind, ProofError, SizeMismatch, Version, peak_above, require, require_index, require_nodes};
use crate::tree::{Node, bag, parent_hash, read};
use crate::{NodeReader, ReadError, Size, leaf_hash};

/// A proof that a run of entries is complete. It holds the roots of the largest subtrees outside the range, from left
/// to right. Its serde form is the peers' JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RangeProof {
    v: Version,
    kind: Kind,
    size: Size,
    from_index: u64,
    to_index: u64,
    witness: Vec<Digest>,
}

impl RangeProof {
    /// Proves the entries in `range`, counted from 0, in the log as it was at `size`. Makes one read.
    pub fn prove(
        nodes: &(impl NodeReader + ?Sized),
        size: Size,
        range: RangeInclusive<u64>,
    ) -> Result<Self, ReadError> {
        if range.is_empty() {
            return Err(ReadError::Reversed { from: *range.start(), to: *range.end() });
        }
        if *range.end() >= size.leaves() {
            return Err(ReadError::OutOfRange { index: *range.end(), entries: size.leaves() });
        }
        let mut positions = Vec::new();
        for peak in size.peaks() {
            list_outside(peak, &range, &mut positions);
        }
        Ok(Self::from_witness(size, range, read(nodes, positions)?))
    }

    /// Wraps the hashes of a proof that another format carried.
    pub fn from_witness(size: Size, range: RangeInclusive<u64>, witness: Vec<Digest>) -> Self {
        let (from_index, to_index) = range.into_inner();
        Self { v: Version, kind: Kind::Range, size, from_index, to_index, witness }
    }

    /// Returns the roots of the subtrees outside the range.
    pub fn witness(&self) -> &[Digest] {
        &self.witness
    }

    /// Checks that `entries` are exactly those in `range` under `root`. Take `size` from the same signed checkpoint.
    pub fn verify(
        &self,
        root: &Digest,
        size: Size,
        range: RangeInclusive<u64>,
        entries: &[Digest],
    ) -> Result<(), ProofError> {
        require(self.kind == Kind::Range, ProofError::Encoding)?;
        require_nodes(self.size.nodes(), size)?;
        require_index(self.from_index, *range.start())?;
        require_index(self.to_index, *range.end())?;
        require(!range.is_empty(), SizeMismatch::Reversed { from: self.from_index, to: self.to_index }.into())?;
        peak_above(size, self.to_index)?;
        require(entries.len() as u64 == self.to_index - self.from_index + 1, ProofError::Invalid)?;
        let mut walk = Walk { range, entries: entries.iter(), witness: self.witness.iter() };
        let peaks = size.peaks().map(|peak| walk.value(peak)).collect::<Option<Vec<_>>>().ok_or(ProofError::Invalid)?;
        require(walk.witness.next().is_none() && bag(&peaks) == *root, ProofError::Invalid)
    }
}

fn is_outside(node: Node, range: &RangeInclusive<u64>) -> bool {
    node.leaves().end <= *range.start() || node.leaves().start > *range.end()
}

/// Appends the positions of the largest subtrees under `node` that lie outside `range`. It descends only along the
/// range's two edges. Here and in [`Walk`], the recursion is no deeper than the tree is tall.
fn list_outside(node: Node, range: &RangeInclusive<u64>, positions: &mut Vec<u64>) {
    if is_outside(node, range) {
        positions.push(node.position());
    } else if !(range.contains(&node.leaves().start) && range.contains(&(node.leaves().end - 1))) {
        for child in node.children().into_iter().flatten() {
            list_outside(child, range, positions);
        }
    }
}

struct Walk<'a> {
    range: RangeInclusive<u64>,
    entries: std::slice::Iter<'a, Digest>,
    witness: std::slice::Iter<'a, Digest>,
}

impl Walk<'_> {
    fn value(&mut self, node: Node) -> Option<Digest> {
        if is_outside(node, &self.range) {
            return self.witness.next().copied();
        }
        match node.children() {
            Some([left, right]) => Some(parent_hash(node, &self.value(left)?, &self.value(right)?)),
            None => self.entries.next().map(leaf_hash),
        }
    }
}
