//! Fetches the tree nodes for all the proofs of a history card in one read.

use std::cell::RefCell;

use hindlog_local_log::{NodeReader, ReadError};
use hindlog_wire::Digest;

/// The nodes that many proofs need, fetched in one read and each once.
pub(super) struct Prefetched {
    positions: Vec<u64>,
    values: Vec<Digest>,
}

/// A reader for a dry run, which records the positions asked for. Those depend only on tree sizes, so it can return
/// dummy hashes.
#[derive(Default)]
struct Rehearsal(RefCell<Vec<u64>>);

impl Prefetched {
    /// Calls `run` as a dry run to learn which nodes it reads, and then fetches those nodes from `store`.
    pub fn for_run(
        store: &dyn NodeReader,
        run: impl FnOnce(&dyn NodeReader) -> Result<(), ReadError>,
    ) -> Result<Self, ReadError> {
        let rehearsal = Rehearsal::default();
        run(&rehearsal)?;
        let mut positions = rehearsal.0.into_inner();
        positions.sort_unstable();
        positions.dedup();
        Ok(Self { values: store.read_nodes(&positions)?, positions })
    }
}

impl NodeReader for Rehearsal {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        self.0.borrow_mut().extend(positions);
        Ok(vec![Digest::from_bytes([0; 32]); positions.len()])
    }
}

impl NodeReader for Prefetched {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        let value = |position: &u64| self.values.get(self.positions.binary_search(position).ok()?).copied();
        positions.iter().map(|position| value(position).ok_or(ReadError::Missing(*position))).collect()
    }
}
