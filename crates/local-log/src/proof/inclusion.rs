//! Inclusion proofs, which show that an entry is at a given position in a log.

use hindlog_wire::cbor::{self, Value};
use hindlog_wire::{Digest, json, object};
use serde::{Deserialize, Serialize};

use super::{
    Kind, ProofError, SizeMismatch, Version, decode_array, decode_nodes, decode_number, encode_nodes, peak_above,
    require, require_index, require_nodes,
};
use crate::tree::{Node, bag, read};
use crate::{NodeReader, Peaks, ReadError, Size, leaf_hash};

/// The draft's inclusion proof: in CBOR, `[node_index, [path]]`.
///
/// ```
/// use hindlog_local_log::wire::Digest;
/// use hindlog_local_log::{InclusionPath, MemoryTree};
///
/// let log: MemoryTree = ["a", "b", "c"].into_iter().map(Digest::of).collect();
/// let proof = InclusionPath::prove(&log, log.size(), 2)?;
/// assert_eq!(proof.verify(log.peaks(), &Digest::of("c")), Ok(2));
/// assert!(proof.verify(log.peaks(), &Digest::of("a")).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InclusionPath {
    /// The size of the log before the entry was appended. Its leaf count is the entry's index, and its node count is
    /// the leaf's position.
    before: Size,
    path: Vec<Digest>,
}

impl InclusionPath {
    /// Wraps a path that was computed elsewhere, for the entry at `leaf_index`, counted from 0.
    #[cfg(feature = "conformance")]
    pub fn new(leaf_index: u64, path: Vec<Digest>) -> Result<Self, ProofError> {
        Ok(Self { before: Size::from_leaves(leaf_index).map_err(|_| SizeMismatch::NotALeaf(leaf_index))?, path })
    }

    /// Proves that the entry at `leaf_index`, counted from 0, is in the log as it was at `size`. Makes one read.
    pub fn prove(nodes: &(impl NodeReader + ?Sized), size: Size, leaf_index: u64) -> Result<Self, ReadError> {
        let (before, height, _) = locate(size, leaf_index)?;
        Ok(Self { before, path: read(nodes, Node::leaf(leaf_index).path(height))? })
    }

    /// Builds one proof for each of `leaf_indexes`. Makes one read, in which no node is requested twice.
    pub fn prove_each(
        nodes: &(impl NodeReader + ?Sized),
        size: Size,
        leaf_indexes: &[u64],
    ) -> Result<Vec<Self>, ReadError> {
        let places = leaf_indexes.iter().map(|&index| locate(size, index)).collect::<Result<Vec<_>, _>>()?;
        let path = |&(before, height, _): &(Size, u32, usize)| Node::leaf(before.leaves()).path(height);
        let mut positions: Vec<u64> = places.iter().flat_map(path).collect();
        positions.sort_unstable();
        positions.dedup();
        let values = read(nodes, positions.iter().copied())?;
        let value = |position| values[positions.partition_point(|&other| other < position)];
        Ok(places.iter().map(|place| Self { before: place.0, path: path(place).map(value).collect() }).collect())
    }

    /// Checks that `entry` is in the log with this signed state, and returns its index from 0.
    pub fn verify(&self, state: &Peaks, entry: &Digest) -> Result<u64, ProofError> {
        let (height, peak) = peak_above(state.size(), self.leaf_index())?;
        let reached = self.path.len() == height as usize && self.fold(entry).as_ref() == state.hashes().get(peak);
        require(reached, ProofError::Invalid)?;
        Ok(self.leaf_index())
    }

    /// Returns the hash that the path leads to from `entry`, or `None` if the path is longer than any tree is tall.
    /// Without a signed size this does not authenticate the entry's position, so prefer [`InclusionPath::verify`].
    pub fn fold(&self, entry: &Digest) -> Option<Digest> {
        self.fold_leaf(leaf_hash(entry))
    }

    /// Like [`InclusionPath::fold`], but starts from the leaf's hash, as the MMR profile does.
    pub(crate) fn fold_leaf(&self, leaf: Digest) -> Option<Digest> {
        (self.path.len() < 50).then(|| fold(self.leaf_index(), leaf, &self.path))
    }

    /// Returns the index that the proof claims, from 0.
    pub fn leaf_index(&self) -> u64 {
        self.before.leaves()
    }

    /// Decodes a proof from deterministic CBOR. Fails with [`ProofError::Sizes`] if the node index is not that of a
    /// leaf.
    pub fn from_cbor(bytes: &[u8]) -> Result<Self, ProofError> {
        let [position, path] = decode_array(bytes)?;
        let position = decode_number(&position)?;
        let path = decode_nodes(&path)?;
        Ok(Self { before: Size::from_nodes(position).map_err(|_| SizeMismatch::NotALeaf(position))?, path })
    }

    /// Encodes the proof as deterministic CBOR.
    pub fn to_cbor(&self) -> Vec<u8> {
        cbor::encode(&Value::Array(vec![self.before.nodes().into(), encode_nodes(&self.path)]))
    }
}

/// The peers' inclusion proof, which also carries the other peaks. Its serde form is their JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InclusionProof {
    v: Version,
    kind: Kind,
    size: Size,
    leaf_index: u64,
    pub(crate) witness: Vec<Digest>,
    pub(crate) peaks_left: Vec<Digest>,
    pub(crate) peaks_right: Vec<Digest>,
}

impl InclusionProof {
    /// Proves that the entry at `leaf_index`, counted from 0, is in the log as it was at `size`. Makes one read.
    pub fn prove(nodes: &(impl NodeReader + ?Sized), size: Size, leaf_index: u64) -> Result<Self, ReadError> {
        let (_, height, peak) = locate(size, leaf_index)?;
        let mut witness = read(nodes, Node::leaf(leaf_index).path(height).chain(size.peak_positions()))?;
        let peaks_right = witness.split_off(height as usize + peak + 1);
        witness.pop();
        let peaks_left = witness.split_off(height as usize);
        Ok(Self { v: Version, kind: Kind::Inclusion, size, leaf_index, witness, peaks_left, peaks_right })
    }

    /// Reads the serde form from JSON that is already parsed, without going through text.
    pub fn from_json(proof: &json::Value) -> Option<Self> {
        let hashes = |name| proof[name].as_array()?.iter().map(json::Value::as_digest).collect::<Option<Vec<_>>>();
        if proof["v"].as_u64() != Some(1) || proof["kind"] != "inclusion" {
            return None;
        }
        Some(Self {
            v: Version,
            kind: Kind::Inclusion,
            size: Size::from_nodes(proof["size"].as_u64()?).ok()?,
            leaf_index: proof["leaf_index"].as_u64()?,
            witness: hashes("witness")?,
            peaks_left: hashes("peaks_left")?,
            peaks_right: hashes("peaks_right")?,
        })
    }

    /// Returns the serde form as a JSON object, without going through text.
    pub fn to_json(&self) -> json::Object {
        let hashes = |hashes: &[Digest]| hashes.iter().copied().collect::<json::Value>();
        object! {
            "kind" => "inclusion",
            "leaf_index" => self.leaf_index,
            "peaks_left" => hashes(&self.peaks_left),
            "peaks_right" => hashes(&self.peaks_right),
            "size" => self.size.nodes(),
            "v" => 1,
            "witness" => hashes(&self.witness),
        }
    }

    /// Checks that `entry` is at `leaf_index` under `root`. Take `size` from the same signed checkpoint as `root`.
    pub fn verify(&self, root: &Digest, size: Size, leaf_index: u64, entry: &Digest) -> Result<(), ProofError> {
        require(self.kind == Kind::Inclusion, ProofError::Encoding)?;
        require_nodes(self.size.nodes(), size)?;
        require_index(self.leaf_index, leaf_index)?;
        let (height, peak) = peak_above(size, leaf_index)?;
        let lengths = [self.witness.len(), self.peaks_left.len(), self.peaks_right.len()];
        require(lengths == [height as usize, peak, size.peak_count() - peak - 1], ProofError::Invalid)?;
        let reached = fold(leaf_index, leaf_hash(entry), &self.witness);
        require(bag(self.peaks_left.iter().chain([&reached]).chain(&self.peaks_right)) == *root, ProofError::Invalid)
    }
}

/// Returns the log's size before the entry, the height of the peak above the entry, and that peak's index among the
/// peaks.
fn locate(size: Size, leaf_index: u64) -> Result<(Size, u32, usize), ReadError> {
    let found = Size::from_leaves(leaf_index).ok().zip(size.peak_above(leaf_index));
    found
        .map(|(before, (height, peak))| (before, height, peak))
        .ok_or(ReadError::OutOfRange { index: leaf_index, entries: size.leaves() })
}

fn fold(leaf_index: u64, leaf: Digest, path: &[Digest]) -> Digest {
    let steps = path.iter().zip(Node::leaf(leaf_index).ascent(u64::BITS));
    steps.fold(leaf, |value, (sibling, node)| node.join(&value, sibling))
}
