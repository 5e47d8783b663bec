//! A log in memory that a [`Responder`](crate::Responder) can answer from.

use std::collections::HashMap;

use hindlog_local_log::{Checkpoint, Cut, CutError, MemoryTree, NodeReader, Peaks, ReadError, Signer, Stamp};
use hindlog_wire::{Digest, SigningKey, Timestamp};

use crate::{Anchor, Commitment, Holdings, StoredCheckpoint, StoredRecord, Subject};

/// [`Holdings`] for examples, tests and benchmarks. Nothing is durable, so do not sign a real log with it.
#[derive(Clone, Debug, Default)]
pub struct MemoryLog {
    stream: String,
    tree: MemoryTree,
    signed: Peaks,
    records: Vec<StoredRecord>,
    /// The positions that answer each `record`, `correlation` and `exchange` subject.
    index: HashMap<Subject, Vec<u64>>,
    checkpoints: Vec<(Anchor, StoredCheckpoint)>,
    anchors: HashMap<Digest, Anchor>,
    commitments: Vec<Commitment>,
}

impl MemoryLog {
    /// Creates an empty log whose id is `stream`.
    pub fn new(stream: &str) -> Self {
        Self { stream: stream.into(), ..Self::default() }
    }

    /// Appends a record whose entry is the SHA-256 of `body`, and returns that digest.
    pub fn append(&mut self, body: impl Into<Vec<u8>>) -> Digest {
        let body = body.into();
        let digest = Digest::of(&body);
        self.append_entry(digest, Some(body), []);
        digest
    }

    /// Appends an entry, and indexes it under the `correlation` and `exchange` subjects in `answers`. An entry without
    /// a body is private, and `answers` is then ignored.
    pub fn append_entry(&mut self, digest: Digest, body: Option<Vec<u8>>, answers: impl IntoIterator<Item = Subject>) {
        let position = self.tree.size().leaves();
        let mut subjects = vec![Subject::Record(digest)];
        if body.is_some() {
            subjects.extend(answers);
        }
        for subject in subjects {
            let positions = self.index.entry(subject).or_default();
            if positions.last() != Some(&position) {
                positions.push(position);
            }
        }
        self.tree.append(&digest);
        self.records.push(body.map_or(StoredRecord::Private, |body| StoredRecord::Servable { digest, body }));
    }

    /// Signs a checkpoint over all entries. Returns `None` if nothing was appended since the last checkpoint.
    pub fn cut(&mut self, key: &SigningKey, now: Timestamp) -> Result<Option<Checkpoint>, CutError> {
        let cut = Cut::new(&self.tree, &self.signed, self.tree.peaks())?;
        let Some(checkpoint) = cut.sign(&Signer::new(key, &self.stream), now)?.legacy else { return Ok(None) };
        self.signed = checkpoint.state().clone();
        let digest = checkpoint.digest();
        let leaves = checkpoint.size().leaves();
        self.push_checkpoint(
            StoredCheckpoint { digest, leaves, statement: checkpoint.bytes().into(), stamps: Vec::new() },
            now,
        );
        Ok(Some(checkpoint))
    }

    /// Takes a checkpoint that was signed elsewhere as the next one. Do not mix this with [`MemoryLog::cut`].
    #[cfg(feature = "conformance")]
    pub fn adopt(&mut self, checkpoint: StoredCheckpoint, issued_at: Timestamp) {
        self.push_checkpoint(checkpoint, issued_at);
    }

    fn push_checkpoint(&mut self, checkpoint: StoredCheckpoint, issued_at: Timestamp) {
        let position = self.checkpoints.len() as u64;
        let anchor = Anchor { digest: checkpoint.digest, position, leaves: checkpoint.leaves, issued_at };
        self.anchors.insert(anchor.digest, anchor);
        self.checkpoints.push((anchor, checkpoint));
    }

    /// Stores a witness's receipt for the checkpoint with this digest. Does nothing if the log has no such checkpoint.
    pub fn add_stamp(&mut self, checkpoint: Digest, stamp: Stamp) {
        let position = self.anchors.get(&checkpoint).and_then(|anchor| usize::try_from(anchor.position).ok());
        if let Some((_, stored)) = position.and_then(|position| self.checkpoints.get_mut(position)) {
            stored.stamps.push(stamp);
        }
    }

    /// Stores a retention commitment that this log's owner issued.
    pub fn add_commitment(&mut self, commitment: Commitment) {
        self.commitments.push(commitment);
    }

    fn matches(&self, subject: &Subject, limit: u64) -> Vec<u64> {
        self.index.get(subject).into_iter().flatten().zip(0..limit).map(|(position, _)| *position).collect()
    }
}

impl NodeReader for MemoryLog {
    fn read_nodes(&self, positions: &[u64]) -> Result<Vec<Digest>, ReadError> {
        self.tree.read_nodes(positions)
    }
}

impl Holdings for MemoryLog {
    fn stream(&self) -> &str {
        &self.stream
    }

    fn leaves(&self) -> Result<u64, ReadError> {
        Ok(self.tree.size().leaves())
    }

    fn anchor(&self, digest: Digest) -> Result<Option<Anchor>, ReadError> {
        Ok(self.anchors.get(&digest).copied())
    }

    fn newest_anchor(&self) -> Result<Option<Anchor>, ReadError> {
        Ok(self.checkpoints.last().map(|(anchor, _)| *anchor))
    }

    fn earliest_anchor_covering(&self, leaf_index: u64) -> Result<Option<Anchor>, ReadError> {
        let too_early = self.checkpoints.partition_point(|(anchor, _)| anchor.leaves <= leaf_index);
        Ok(self.checkpoints.get(too_early).map(|(anchor, _)| *anchor))
    }

    fn checkpoints(&self, positions: &[u64]) -> Result<Vec<StoredCheckpoint>, ReadError> {
        positions.iter().map(|&position| Ok(at(&self.checkpoints, position)?.1.clone())).collect()
    }

    fn position(&self, digest: Digest) -> Result<Option<u64>, ReadError> {
        Ok(self.matches(&Subject::Record(digest), 1).pop())
    }

    fn correlated(&self, id: &str, limit: u64) -> Result<Vec<u64>, ReadError> {
        Ok(self.matches(&Subject::Correlation(id.into()), limit))
    }

    fn citing(&self, half: Digest, limit: u64) -> Result<Vec<u64>, ReadError> {
        Ok(self.matches(&Subject::Exchange(half), limit))
    }

    fn records(&self, leaf_indexes: &[u64]) -> Result<Vec<StoredRecord>, ReadError> {
        leaf_indexes.iter().map(|&position| at(&self.records, position).cloned()).collect()
    }

    fn commitment(&self, subject: &Subject) -> Result<Option<Commitment>, ReadError> {
        let for_subject = self.commitments.iter().filter(|commitment| commitment.promise().subject == *subject);
        Ok(for_subject.max_by_key(|commitment| commitment.promise().until).cloned())
    }
}

fn at<T>(items: &[T], position: u64) -> Result<&T, ReadError> {
    let item = usize::try_from(position).ok().and_then(|position| items.get(position));
    item.ok_or(ReadError::OutOfRange { index: position, entries: items.len() as u64 })
}
