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

/// Why a proof failed verification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProofError {
    /// The bytes are not this kind of proof.
    #[error("the proof is not in the expected encoding")]
    Encoding,
    /// The proof is for a different size or position than the one being checked.
    #[error("the proof is for another size or position")]
    Sizes,
    /// The proof has too few or too many nodes, or does not lead to the signed state.
    #[error("the proof does not lead to the signed state")]
    Invalid,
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
