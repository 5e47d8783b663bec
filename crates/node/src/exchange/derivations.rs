//! The derivations that this node can compute, besides history cards.
//!
//! To add one: list its lookup in [`LOOKUPS`], and open it to a key with [`Grant::Derivation`]. What comes back to a
//! requester is recomputed in `verify::reply`.
//!
//! [`Grant::Derivation`]: hindlog_evidence_request::Grant::Derivation

use hindlog_evidence_request::{Derivation, DerivationId};
use hindlog_store::Reader;
use hindlog_wire::Digest;

use crate::node::private::Private;
use crate::{Node, Result};

/// The private value that holds a definition's digest.
const CONCEALED: &str = "derivation";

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

/// Puts a salted commitment in the place of a definition's digest that is about to be sealed. A definition may have as
/// little in it as an agent's name, so the digest would confirm a guess at it.
pub(super) fn conceal(id: &mut Digest) -> Result<Private> {
    let mut private = Private::default();
    *id = private.commit(CONCEALED, (*id).into(), true)?;
    Ok(private)
}

/// As [`conceal`], for whichever derivation a request names.
pub(super) fn conceal_requested(derivation: &mut Option<DerivationId>) -> Result<Private> {
    match derivation {
        Some(DerivationId::Definition(id)) => conceal(id),
        _ => Ok(Private::default()),
    }
}

/// The digest that [`conceal`] kept.
pub(super) fn concealed(private: &Private) -> Option<Digest> {
    private.kept(CONCEALED).as_digest()
}
