//! What the derivations that a node can compute have in common.

use hindlog_evidence_request::{Derivation, DerivationId};
use hindlog_wire::Digest;

use crate::Result;
use crate::private::Private;

/// The private value that holds a definition's digest.
const CONCEALED: &str = "derivation";

/// A derivation over one snapshot of the log.
pub(crate) struct Offered<'a> {
    pub derivation: Box<dyn Derivation + 'a>,
    /// The recipient that the definition names, if any. The key that holds the grant stands for that recipient.
    pub recipient: Option<String>,
}

/// Replaces a definition's digest with a salted commitment before it is sealed, and returns the opening. A definition
/// may hold as little as an agent's name, so the bare digest would let a reader confirm a guess.
pub(crate) fn conceal(id: &mut Digest) -> Result<Private> {
    let mut private = Private::default();
    *id = private.commit(CONCEALED, (*id).into(), true)?;
    Ok(private)
}

/// Calls [`conceal`] if a request names a derivation by its definition's digest.
pub(crate) fn conceal_requested(derivation: &mut Option<DerivationId>) -> Result<Private> {
    match derivation {
        Some(DerivationId::Definition(id)) => conceal(id),
        _ => Ok(Private::default()),
    }
}

/// Returns the digest that [`conceal`] replaced.
pub(crate) fn concealed(private: &Private) -> Option<Digest> {
    private.kept(CONCEALED).as_digest()
}
