//! Proofs over the tree (§6). `*Proof` types are the peers' JSON shapes, through serde, and are checked against a
//! root. `*Path` and `*Paths` are the draft's CBOR shapes, and are checked against peaks.

mod consistency;
mod inclusion;
mod range;

use hindlog_wire::Digest;
use hindlog_wire::cbor::{self, Rules, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use consistency::{ConsistencyPaths, ConsistencyProof};
pub use inclusion::{InclusionPath, InclusionProof};
pub use range::RangeProof;

use crate::Size;

/// Why a proof failed verification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProofError {
    /// The bytes are not this kind of proof.
    #[error("the proof is not in the expected encoding")]
    Encoding,
    /// The proof is for a different size or position than the one being checked.
    #[error(transparent)]
    Sizes(#[from] SizeMismatch),
    /// The proof has too few or too many nodes, or does not lead to the signed state.
    #[error("the proof does not lead to the signed state")]
    Invalid,
}

/// How a proof's sizes or positions differ from those being checked. Indexes count entries from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SizeMismatch {
    /// The proof is for a log of another size.
    #[error("the proof is for a log of {claimed} nodes, not {expected}")]
    Nodes {
        /// The number of nodes that the proof states.
        claimed: u64,
        /// The number of nodes in the signed state.
        expected: u64,
    },
    /// The proof is for another entry, or its range starts or ends at another entry.
    #[error("the proof is for the index {claimed}, not {expected}")]
    Index {
        /// The index that the proof states.
        claimed: u64,
        /// The index that the caller gave.
        expected: u64,
    },
    /// The proof is for an entry that the log does not have.
    #[error("the proof is for the index {index}, and the log has {entries} entries")]
    OutsideLog {
        /// The index that the proof states.
        index: u64,
        /// The number of entries in the signed state.
        entries: u64,
    },
    /// The proof's range ends before it starts, or its later size is the smaller one.
    #[error("the proof leads from entry {from} back to entry {to}")]
    Reversed {
        /// The first bound, in entries.
        from: u64,
        /// The second bound, in entries.
        to: u64,
    },
    /// The proof starts at this node, which is not a leaf.
    #[error("the proof starts at node {0}, which is not a leaf")]
    NotALeaf(u64),
}

fn require_nodes(claimed: u64, expected: Size) -> Result<(), ProofError> {
    require(claimed == expected.nodes(), SizeMismatch::Nodes { claimed, expected: expected.nodes() }.into())
}

fn require_index(claimed: u64, expected: u64) -> Result<(), ProofError> {
    require(claimed == expected, SizeMismatch::Index { claimed, expected }.into())
}

/// Returns the height of the peak above the entry at `index`, and the number of peaks to its left.
fn peak_above(size: Size, index: u64) -> Result<(u32, usize), SizeMismatch> {
    size.peak_above(index).ok_or(SizeMismatch::OutsideLog { index, entries: size.leaves() })
}

fn require(holds: bool, otherwise: ProofError) -> Result<(), ProofError> {
    if holds { Ok(()) } else { Err(otherwise) }
}

/// The member `"v": 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Version;

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(1)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u64::deserialize(deserializer)? {
            1 => Ok(Self),
            other => Err(serde::de::Error::custom(format_args!("proof version {other} is not supported"))),
        }
    }
}

/// A JSON proof's `kind` member, which is checked during verification instead of parsing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Inclusion,
    Consistency,
    Range,
}

/// Decodes a deterministic CBOR array of exactly `N` items.
pub(crate) fn decode_array<const N: usize>(bytes: &[u8]) -> Result<[Value; N], ProofError> {
    let items = cbor::decode(bytes, Rules::DETERMINISTIC).ok().and_then(|value| value.into_array().ok());
    items.and_then(|items| items.try_into().ok()).ok_or(ProofError::Encoding)
}

pub(crate) fn decode_number(value: &Value) -> Result<u64, ProofError> {
    cbor::as_u64(value).ok_or(ProofError::Encoding)
}

/// Decodes an array of hashes. A byte string of the wrong length is well encoded but cannot be a hash, so it gives
/// `Invalid` instead of `Encoding`.
pub(crate) fn decode_nodes(value: &Value) -> Result<Vec<Digest>, ProofError> {
    let node =
        |item: &Value| Digest::from_slice(item.as_bytes().ok_or(ProofError::Encoding)?).ok_or(ProofError::Invalid);
    let items = value.as_array().ok_or(ProofError::Encoding)?;
    let mut nodes = Vec::with_capacity(items.len());
    for item in items {
        nodes.push(node(item)?);
    }
    Ok(nodes)
}

pub(crate) fn encode_nodes(nodes: &[Digest]) -> Value {
    Value::Array(nodes.iter().map(|node| node.as_bytes().as_slice().into()).collect())
}
