//! One snapshot of the store, as the responder reads it. The draft counts leaves from 0, and the store from 1.

use hindlog_evidence_request::{Anchor, Commitment, Holdings, StoredCheckpoint, StoredRecord, Subject};
use hindlog_local_log::{NodeReader, ReadError};
use hindlog_store::{self as store, Reader, StoreError};
use hindlog_wire::{Digest, SigningKey};

use super::serving::served;
use super::{promises, subjects};
use crate::Witness;

pub(crate) struct Snapshot<'a> {
    pub log: Reader<'a>,
    /// Signs the retention commitments that travel with answers.
    pub key: &'a SigningKey,
}

impl NodeReader for Snapshot<'_> {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        self.log.read_nodes(positions)
    }
}

impl Holdings for Snapshot<'_> {
    fn stream(&self) -> &str {
        &self.log.identity().log_id
    }

    fn leaves(&self) -> Result<u64, ReadError> {
        self.log.leaves().map_err(ReadError::storage)
    }

    fn anchor(&self, digest: Digest) -> Result<Option<Anchor>, ReadError> {
        listed(self.log.anchor_by_digest(digest))
    }

    fn newest_anchor(&self) -> Result<Option<Anchor>, ReadError> {
        listed(self.log.last_anchor())
    }

    fn earliest_anchor_covering(&self, leaf_index: u64) -> Result<Option<Anchor>, ReadError> {
        listed(self.log.anchors_covering(leaf_index.saturating_add(1)).next().transpose())
    }

    fn checkpoints(&self, positions: &[u64]) -> Result<Vec<StoredCheckpoint>, ReadError> {
        let witnesses = Witness::all(&self.log).map_err(ReadError::storage)?;
        let mut stored = Vec::with_capacity(positions.len());
        for run in runs(positions) {
            stored.extend(self.run_of_checkpoints(run, &witnesses).map_err(ReadError::storage)?);
        }
        Ok(stored)
    }

    fn position(&self, digest: Digest) -> Result<Option<u64>, ReadError> {
        let found = self.log.find_by_prefix(&digest.to_string()).map_err(ReadError::storage)?;
        Ok(found.first().map(|leaf| leaf.seq - 1))
    }

    fn correlated(&self, id: &str, limit: u64) -> Result<Vec<u64>, ReadError> {
        leaf_indexes(subjects::carrying(&self.log, id, limit.try_into().unwrap_or(usize::MAX)))
    }

    fn citing(&self, half: Digest, limit: u64) -> Result<Vec<u64>, ReadError> {
        leaf_indexes(subjects::citing(&self.log, half, limit.try_into().unwrap_or(usize::MAX)))
    }

    fn records(&self, leaf_indexes: &[u64]) -> Result<Vec<StoredRecord>, ReadError> {
        let seqs: Vec<_> = leaf_indexes.iter().map(|index| index + 1).collect();
        let records = self.log.entries_at(&seqs).and_then(|entries| entries.iter().map(served).collect());
        records.map_err(ReadError::storage)
    }

    fn commitment(&self, subject: &Subject) -> Result<Option<Commitment>, ReadError> {
        promises::longest(&self.log, subject, self.key).map_err(ReadError::storage)
    }
}

impl Snapshot<'_> {
    fn run_of_checkpoints(&self, run: &[u64], witnesses: &[Witness]) -> Result<Vec<StoredCheckpoint>, StoreError> {
        let Some(first) = self.log.anchor_by_number(run[0])? else { return Ok(Vec::new()) };
        let from = first.leaves;
        let rest = self.log.anchors_covering(from + 1).take(run.len() - 1);
        let mut stored = Vec::with_capacity(run.len());
        for anchor in [Ok(first)].into_iter().chain(rest) {
            let anchor = anchor?;
            let digest = anchor.digest();
            stored.push(StoredCheckpoint {
                digest,
                leaves: anchor.leaves,
                statement: anchor.statement,
                stamps: Vec::new(),
            });
        }
        let to = stored.last().map_or(from, |last| last.leaves);
        for witness in witnesses {
            for (leaves, stamp) in witness.receipts(&self.log, from, to)? {
                if let Ok(at) = stored.binary_search_by_key(&leaves, |checkpoint| checkpoint.leaves) {
                    stored[at].stamps.push(stamp);
                }
            }
        }
        Ok(stored)
    }
}

/// Splits positions into runs of consecutive ones, none empty. Each run takes one read, which may be a round trip.
fn runs(positions: &[u64]) -> impl Iterator<Item = &[u64]> {
    positions.chunk_by(|a, b| a + 1 == *b)
}

fn listed(found: Result<Option<store::Anchor>, StoreError>) -> Result<Option<Anchor>, ReadError> {
    let list =
        |a: store::Anchor| Anchor { digest: a.digest(), position: a.number, leaves: a.leaves, issued_at: a.time };
    Ok(found.map_err(ReadError::storage)?.map(list))
}

fn leaf_indexes(positions: Result<Vec<u64>, StoreError>) -> Result<Vec<u64>, ReadError> {
    Ok(positions.map_err(ReadError::storage)?.into_iter().map(|seq| seq - 1).collect())
}
