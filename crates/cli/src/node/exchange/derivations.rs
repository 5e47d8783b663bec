//! The derivations that this node can compute, besides history cards.
//!
//! To add one: list its lookup in [`LOOKUPS`], and open it to a key with [`Grant::Derivation`]. What comes back to a
//! requester is recomputed in `verify::reply`.
//!
//! [`Grant::Derivation`]: hindlog_evidence_request::Grant::Derivation

use hindlog_evidence_layer::store::Reader;
use hindlog_evidence_request::Derivation;
use hindlog_wire::Digest;

use crate::{Node, Result};

/// A derivation over one snapshot.
pub(in crate::node) struct Offered<'a> {
    pub derivation: Box<dyn Derivation + 'a>,
    /// Whom its definition is addressed to, if anyone. The key that holds its grant stands for that party.
    pub recipient: Option<String>,
}

/// Finds the derivation with a definition digest, if it is of the lookup's kind.
type Lookup = for<'a> fn(&'a Node, Reader<'a>, Digest) -> Result<Option<Offered<'a>>>;

const LOOKUPS: &[Lookup] = &[crate::node::deals::offered, crate::node::halo::offered];

pub(super) fn find<'a>(node: &'a Node, log: Reader<'a>, id: Digest) -> Result<Option<Offered<'a>>> {
    LOOKUPS.iter().find_map(|lookup| lookup(node, log, id).transpose()).transpose()
}
