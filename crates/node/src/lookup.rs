//! Finds the records that a caller or another record names.

use hindlog_store::{Leaf, Origin, Reader, Record};
use hindlog_wire::Digest;

use crate::{IdPrefix, Invalid, Node, Refused, Result};

impl Node {
    /// Returns the whole id of the one record, pruned or not, whose id starts with `id`.
    pub fn whole_id(&self, id: &IdPrefix) -> Result<Digest> {
        self.read(|log| Ok(find_leaf(log, id)?.id))
    }
}

/// Returns the one record whose id starts with `id`. Fails if that record was pruned.
pub(crate) fn find(log: &Reader<'_>, id: &IdPrefix) -> Result<Record> {
    match find_leaf(log, id)? {
        Leaf { origin: Origin::Pruned, id, seq, .. } => Err(Refused::Pruned { id, seq }.into()),
        leaf => Ok(log.record(leaf.seq)?),
    }
}

/// Returns the leaf of the one record, pruned or not, whose id starts with `id`.
pub(crate) fn find_leaf(log: &Reader<'_>, id: &IdPrefix) -> Result<Leaf> {
    let mut found = log.find_by_prefix(id.digits())?;
    if found.len() > 1 {
        return Err(Invalid::AmbiguousRecord { prefix: id.to_string(), matches: found.len() }.into());
    }
    Ok(found.pop().ok_or_else(|| Invalid::UnknownRecord(id.to_string()))?)
}

/// Returns the ids that the header of one of this node's own records links to.
pub(crate) fn link_targets(record: &Record) -> impl Iterator<Item = Digest> {
    let links = record.own_header()["links"].as_array().unwrap_or_default();
    links.iter().filter_map(|link| link["target"].as_digest())
}
