//! The root of an authenticated index (§7), as the existing implementations commit it.

use std::collections::BTreeSet;

use hindlog_wire::Digest;
use serde::Serialize;

/// An RFC 9162 tree over the distinct (key, record id) pairs of one index, sorted by their bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct IndexRoot {
    /// The tree's root.
    pub root: Digest,
    /// The number of distinct pairs.
    pub size: usize,
}

impl IndexRoot {
    /// The root over these pairs, in any order.
    pub fn of<K: AsRef<str> + Ord>(pairs: impl IntoIterator<Item = (K, Digest)>) -> Self {
        let pairs: BTreeSet<_> = pairs.into_iter().collect();
        let leaves: Vec<_> = pairs.iter().map(|(key, id)| leaf(key.as_ref(), &id.to_string())).collect();
        Self { root: root(&leaves), size: leaves.len() }
    }
}

fn leaf(key: &str, id: &str) -> Digest {
    let length = |text: &str| (text.len() as u32).to_be_bytes();
    Digest::of_parts(&[&[0], &length(key), key.as_bytes(), &length(id), id.as_bytes()])
}

fn root(leaves: &[Digest]) -> Digest {
    match leaves {
        [] => Digest::of(""),
        [only] => *only,
        _ => {
            let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
            Digest::of_parts(&[&[1], root(left).as_bytes(), root(right).as_bytes()])
        }
    }
}
