//! Consistency proofs, which show that one state of a log extends another (§4.2).
//!
//! When a log grows, the old peaks that stop being peaks are all merged under a single new peak, and all of them are
//! siblings on the path from the lowest old peak to that new peak. One climb along that path therefore yields every old
//! peak's path, so proving and verifying are both linear in the tree's height.

use hindlog_wire::Digest;
use hindlog_wire::cbor::{self, Value};
use serde::{Deserialize, Serialize};

use super::{
    Kind, ProofError, SizeMismatch, Version, decode_array, decode_nodes, decode_number, encode_nodes, require,
    require_nodes,
};
use crate::tree::{Node, bag, read};
use crate::{NodeReader, Peaks, ReadError, Size};

/// The peers' consistency proof, which carries both lists of peaks. Its serde form is their JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConsistencyProof {
    v: Version,
    kind: Kind,
    size_a: u64,
    size_b: u64,
    old_peaks: Vec<Digest>,
    witness: Vec<Vec<Digest>>,
    new_peaks: Vec<Digest>,
}

impl ConsistencyProof {
    /// Proves that the log at size `new` extends the log at size `old`, in one read. `old` may be zero, or equal to
    /// `new`.
    pub fn prove(nodes: &(impl NodeReader + ?Sized), old: Size, new: Size) -> Result<Self, ReadError> {
        let growth = Growth::between(old, new).ok_or(ReadError::Reversed { from: old.leaves(), to: new.leaves() })?;
        let siblings = growth.lowest.path(growth.top);
        let climb = growth.lowest.ascent(growth.top).map(Node::position);
        let values = read(nodes, old.peak_positions().chain(new.peak_positions()).chain(siblings).chain(climb))?;
        let (old_peaks, rest) = values.split_at(old.peak_count());
        let (new_peaks, rest) = rest.split_at(new.peak_count());
        let (siblings, climb) = rest.split_at(growth.steps());
        let path = |peak| growth.path(peak, siblings, climb).concat();
        Ok(Self {
            v: Version,
            kind: Kind::Consistency,
            size_a: old.nodes(),
            size_b: new.nodes(),
            old_peaks: old_peaks.to_vec(),
            witness: old.peaks().map(path).collect(),
            new_peaks: new_peaks.to_vec(),
        })
    }

    /// Checks that the log with `new_root` extends the one with `old_root`. Take each size from the same signed
    /// checkpoint as its root.
    pub fn verify(&self, old_root: &Digest, old: Size, new_root: &Digest, new: Size) -> Result<(), ProofError> {
        self.verify_paths(old, new)?;
        require(bag(&self.old_peaks) == *old_root && bag(&self.new_peaks) == *new_root, ProofError::Invalid)
    }

    /// Checks that the signed state `new` extends `old`.
    pub fn verify_states(&self, old: &Peaks, new: &Peaks) -> Result<(), ProofError> {
        self.verify_paths(old.size(), new.size())?;
        require(self.old_peaks == old.hashes() && self.new_peaks == new.hashes(), ProofError::Invalid)
    }

    fn verify_paths(&self, old: Size, new: Size) -> Result<(), ProofError> {
        require(self.kind == Kind::Consistency, ProofError::Encoding)?;
        Growth::claimed([self.size_a, self.size_b], old, new)?.check(&self.old_peaks, &self.witness, &self.new_peaks)
    }

    /// Encodes the proof as the map that a legacy checkpoint embeds.
    pub(crate) fn to_claim(&self) -> Value {
        Value::Map(vec![
            ("size_a".into(), self.size_a.into()),
            ("size_b".into(), self.size_b.into()),
            ("witness".into(), encode_paths(&self.witness)),
            ("new_peaks".into(), encode_nodes(&self.new_peaks)),
            ("old_peaks".into(), encode_nodes(&self.old_peaks)),
        ])
    }

    pub(crate) fn from_claim(claim: &Value) -> Result<Self, ProofError> {
        let member = |name| claim.as_map().and_then(|map| crate::checkpoint::claim(map, name));
        let [Some(size_a), Some(size_b), Some(witness), Some(new_peaks), Some(old_peaks)] =
            ["size_a", "size_b", "witness", "new_peaks", "old_peaks"].map(member)
        else {
            return Err(ProofError::Encoding);
        };
        Ok(Self {
            v: Version,
            kind: Kind::Consistency,
            size_a: decode_number(size_a)?,
            size_b: decode_number(size_b)?,
            old_peaks: decode_nodes(old_peaks)?,
            witness: decode_paths(witness)?,
            new_peaks: decode_nodes(new_peaks)?,
        })
    }

    /// Converts the proof to the draft's form. The caller must know that the proof is between `old` and `new`.
    pub(crate) fn into_paths(mut self, old: Size, new: Size) -> ConsistencyPaths {
        let reached = Growth::between(old, new).map_or(0, |growth| growth.reached());
        self.new_peaks.drain(..reached.min(self.new_peaks.len()));
        ConsistencyPaths { sizes: [self.size_a, self.size_b], paths: self.witness, right_peaks: self.new_peaks }
    }
}

/// The draft's consistency proof: in CBOR, `[size_a, size_b, [[path]...], [right peaks]]`.
///
/// ```
/// use hindlog_local_log::wire::Digest;
/// use hindlog_local_log::{ConsistencyPaths, MemoryTree};
///
/// let mut log: MemoryTree = ["a", "b", "c"].into_iter().map(Digest::of).collect();
/// let old = log.peaks().clone();
/// log.append(&Digest::of("d"));
/// ConsistencyPaths::prove(&log, old.size(), log.size())?.verify(&old, log.peaks())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConsistencyPaths {
    sizes: [u64; 2],
    paths: Vec<Vec<Digest>>,
    right_peaks: Vec<Digest>,
}

impl ConsistencyPaths {
    /// Assembles a proof from paths that were computed elsewhere, one for each peak of `old`. Fails unless the paths
    /// lead to `new`.
    #[cfg(feature = "conformance")]
    pub fn from_paths(old: &Peaks, new: &Peaks, paths: Vec<Vec<Digest>>) -> Result<Self, ProofError> {
        let sizes = [old.size().nodes(), new.size().nodes()];
        let reached = Growth::claimed(sizes, old.size(), new.size())?.reached();
        let right_peaks = new.hashes().iter().skip(reached).copied().collect();
        let proof = Self { sizes, paths, right_peaks };
        proof.verify(old, new)?;
        Ok(proof)
    }

    /// Proves that the log at size `new` extends the log at size `old`, in one read. `old` may be zero, or equal to
    /// `new`.
    pub fn prove(nodes: &(impl NodeReader + ?Sized), old: Size, new: Size) -> Result<Self, ReadError> {
        Ok(ConsistencyProof::prove(nodes, old, new)?.into_paths(old, new))
    }

    /// Checks that the signed state `new` extends `old` (§4.3, step 8).
    pub fn verify(&self, old: &Peaks, new: &Peaks) -> Result<(), ProofError> {
        let growth = Growth::claimed(self.sizes, old.size(), new.size())?;
        growth.check(old.hashes(), &self.paths, new.hashes())?;
        require(new.hashes().get(growth.reached()..) == Some(&self.right_peaks), ProofError::Invalid)
    }

    /// Returns the two node counts that the proof claims. They are unauthenticated until the proof is verified.
    pub fn sizes(&self) -> [u64; 2] {
        self.sizes
    }

    /// Decodes a proof from deterministic CBOR.
    pub fn from_cbor(bytes: &[u8]) -> Result<Self, ProofError> {
        let [old, new, paths, right_peaks] = decode_array(bytes)?;
        let sizes = [decode_number(&old)?, decode_number(&new)?];
        Ok(Self { sizes, paths: decode_paths(&paths)?, right_peaks: decode_nodes(&right_peaks)? })
    }

    /// Encodes the proof as deterministic CBOR.
    pub fn to_cbor(&self) -> Vec<u8> {
        let [old, new] = self.sizes.map(Value::from);
        cbor::encode(&Value::Array(vec![old, new, encode_paths(&self.paths), encode_nodes(&self.right_peaks)]))
    }
}

/// How the peaks change when a log grows from size `old` to size `new`.
struct Growth {
    old: Size,
    new: Size,
    /// The number of old peaks that are still peaks.
    kept: usize,
    /// The lowest old peak.
    lowest: Node,
    /// The height of the new peak above `lowest`. If no old peak is merged, this is the height of `lowest` itself.
    top: u32,
}

impl Growth {
    fn between(old: Size, new: Size) -> Option<Self> {
        let lowest = old.peaks().last().unwrap_or(Node::leaf(0));
        // No peak is found only if `new` is empty or smaller than `old`. Height zero then means that nothing is merged.
        let (top, rank) = new.peak_above(lowest.leaves().start).unwrap_or_default();
        let is_merged = old != Size::ZERO && top > lowest.height;
        let (kept, top) = if is_merged { (rank, top) } else { (old.peak_count(), lowest.height) };
        (old <= new).then_some(Self { old, new, kept, lowest, top })
    }

    fn claimed(sizes: [u64; 2], old: Size, new: Size) -> Result<Self, ProofError> {
        require_nodes(sizes[0], old)?;
        require_nodes(sizes[1], new)?;
        Ok(Self::between(old, new).ok_or(SizeMismatch::Reversed { from: old.leaves(), to: new.leaves() })?)
    }

    fn steps(&self) -> usize {
        (self.top - self.lowest.height) as usize
    }

    /// Returns the number of new peaks that are old peaks or lie above old peaks.
    fn reached(&self) -> usize {
        self.kept + usize::from(self.steps() > 0)
    }

    /// Returns an old peak's path in two parts, given the lowest peak's `siblings` and the hashes along its `climb`.
    fn path<'a>(&self, peak: Node, siblings: &'a [Digest], climb: &'a [Digest]) -> [&'a [Digest]; 2] {
        match (peak.height - self.lowest.height) as usize {
            0 => [&[], siblings],
            step if step < self.steps() => [&climb[step..=step], &siblings[step + 1..]],
            _ => [&[], &[]],
        }
    }

    fn check(&self, old_peaks: &[Digest], paths: &[Vec<Digest>], new_peaks: &[Digest]) -> Result<(), ProofError> {
        let siblings = paths.last().map_or(&[][..], Vec::as_slice);
        let lengths = [old_peaks.len(), paths.len(), new_peaks.len(), siblings.len()];
        let wanted = [self.old.peak_count(), self.old.peak_count(), self.new.peak_count(), self.steps()];
        require(lengths == wanted && old_peaks[..self.kept] == new_peaks[..self.kept], ProofError::Invalid)?;
        let Some(&(mut value)) = old_peaks.last() else { return Ok(()) };

        let mut climb = Vec::with_capacity(siblings.len());
        let mut merged_peaks = old_peaks.iter().rev().skip(1);
        for (sibling, node) in siblings.iter().zip(self.lowest.ascent(self.top)) {
            // Each sibling on the left is itself an old peak.
            require(node.index & 1 == 0 || merged_peaks.next() == Some(sibling), ProofError::Invalid)?;
            climb.push(value);
            value = node.join(&value, sibling);
        }
        let paths_agree = self.old.peaks().zip(paths).all(|(peak, path)| {
            let [first, rest] = self.path(peak, siblings, &climb);
            path.strip_prefix(first) == Some(rest)
        });
        require(paths_agree && new_peaks[self.reached() - 1] == value, ProofError::Invalid)
    }
}

fn encode_paths(paths: &[Vec<Digest>]) -> Value {
    Value::Array(paths.iter().map(|path| encode_nodes(path)).collect())
}

fn decode_paths(value: &Value) -> Result<Vec<Vec<Digest>>, ProofError> {
    value.as_array().ok_or(ProofError::Encoding)?.iter().map(decode_nodes).collect()
}
