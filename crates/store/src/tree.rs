//! Reads the tree's nodes. The upper ones are in the leaves' rows, and the lowest are computed from the leaves.

use std::collections::BTreeMap;

use hindlog_local_log::{NodeReader, Peaks, ReadError, Size};
use hindlog_wire::Digest;

use super::leaf::{Derived, LOWEST_STORED_HEIGHT, Tip, damaged_tree};
use super::{Leaf, Reader, StoreError};

/// The number of leaves under a node of the lowest stored height.
const GROUP: u64 = 1 << LOWEST_STORED_HEIGHT;

/// The row of each leaf that some nodes need, by position.
type Rows = BTreeMap<u64, Vec<u8>>;

impl Reader<'_> {
    /// The tree's state when it had this many leaves.
    pub fn peaks(&self, leaves: u64) -> Result<Peaks, StoreError> {
        Ok(self.tip(leaves)?.peaks)
    }

    pub(super) fn tip(&self, leaves: u64) -> Result<Tip, StoreError> {
        if leaves == 0 {
            return Ok(Tip::default());
        }
        let size = Size::from_leaves(leaves).map_err(|_| damaged_tree(leaves))?;
        let positions: Vec<_> = size.peak_positions().collect();
        // The last peak ends at the last leaf, so that leaf's row is among these.
        let rows = self.rows_for(&positions)?;
        let peaks = Peaks::new(size, nodes(&rows, &positions)?).ok_or_else(|| damaged_tree(leaves))?;
        let Derived { records, last_own, .. } = Derived::parse(leaves, leaf_in(&rows, leaves)?.1)?;
        Ok(Tip { peaks, records, last_own })
    }

    fn rows_for(&self, positions: &[u64]) -> Result<Rows, StoreError> {
        let mut seqs = Vec::new();
        for (seq, height) in positions.iter().copied().map(place_of) {
            let first = if height < LOWEST_STORED_HEIGHT { group_start(seq) } else { seq };
            seqs.extend(first..=seq);
        }
        seqs.sort_unstable();
        seqs.dedup();
        let rows = self.leaf_rows(&seqs)?;
        Ok(seqs.into_iter().zip(rows).collect())
    }
}

impl NodeReader for Reader<'_> {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        self.rows_for(positions).and_then(|rows| nodes(&rows, positions)).map_err(ReadError::storage)
    }
}

fn nodes(rows: &Rows, positions: &[u64]) -> Result<Vec<Digest>, StoreError> {
    let mut computed = BTreeMap::new();
    let mut node = |position: u64| {
        let (seq, height) = place_of(position);
        if height >= LOWEST_STORED_HEIGHT {
            return Derived::parse(seq, leaf_in(rows, seq)?.1)?.node(height).ok_or_else(|| damaged_tree(seq));
        }
        if !computed.contains_key(&position) {
            compute_group(rows, group_start(seq), &mut computed)?;
        }
        computed.get(&position).copied().ok_or_else(|| damaged_tree(seq))
    };
    positions.iter().map(|position| node(*position)).collect()
}

/// Computes the low nodes over those leaves of a group that `rows` holds, from the group's start on.
fn compute_group(rows: &Rows, first: u64, computed: &mut BTreeMap<u64, Digest>) -> Result<(), StoreError> {
    // A node's hash covers its position, so the leaves are appended to a tree of the right size. No low node depends
    // on the earlier peaks, so any hashes will do for those.
    let before = Size::from_leaves(first - 1).map_err(|_| damaged_tree(first))?;
    let unknown = vec![Digest::from_bytes([0; 32]); before.peak_count()];
    let mut peaks = Peaks::new(before, unknown).ok_or_else(|| damaged_tree(first))?;
    for seq in (first..first + GROUP).take_while(|seq| rows.contains_key(seq)) {
        peaks.append(&leaf_in(rows, seq)?.0.id, |position, node| {
            computed.insert(position, node);
        });
    }
    Ok(())
}

fn leaf_in(rows: &Rows, seq: u64) -> Result<(Leaf, &[u8]), StoreError> {
    Leaf::from_row(seq, rows.get(&seq).ok_or(StoreError::DamagedRecord(seq))?)
}

fn group_start(seq: u64) -> u64 {
    seq.saturating_sub(1) / GROUP * GROUP + 1
}

/// Returns the leaf whose append made the node at `position`, and the node's height.
fn place_of(position: u64) -> (u64, u32) {
    // A leaf stands at a complete size, and its parents follow it.
    let leaf = (0..=position.min(64)).find_map(|back| Some((Size::from_nodes(position - back).ok()?, back)));
    leaf.map_or((0, 0), |(before, back)| (before.leaves() + 1, back as u32))
}
