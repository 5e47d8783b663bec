//! The derivations that this node can compute, besides history cards.
//!
//! To add one, look it up in [`find`], and open it to a key with a derivation grant. The requester's side computes the
//! result again in `hindlog-verify`.

use hindlog_store::Reader;
use hindlog_wire::Digest;

use crate::derivation::Offered;
use crate::{Node, Result, deals, halo};

/// Finds the derivation whose definition has this digest.
pub(super) fn find<'a>(node: &'a Node, log: Reader<'a>, id: Digest) -> Result<Option<Offered<'a>>> {
    match deals::offered(log, id)? {
        Some(history) => Ok(Some(history)),
        None => halo::offered(node, log, id),
    }
}
