//! Derivations that are named by the digest of a definition (§3.3).

use hindlog_wire::Digest;
use hindlog_wire::json::{NotCanonical, Value};

const MAX_DEPTH: usize = 32;

/// Why a document cannot define a derivation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DefinitionError {
    /// The document is not a JSON object.
    #[error("a definition must be a JSON object")]
    NotAnObject,
    /// The document is nested more than 32 levels deep.
    #[error("a definition may be nested at most {MAX_DEPTH} levels deep")]
    TooDeep,
    /// The document holds a fraction, or an integer that is too large for canonical JSON.
    #[error(transparent)]
    Number(#[from] NotCanonical),
}

/// Returns the identifier of the derivation that `document` defines. Any edit to the document, even to its prose,
/// changes the identifier.
pub fn definition_digest(document: &Value) -> Result<Digest, DefinitionError> {
    let members = document.as_object().ok_or(DefinitionError::NotAnObject)?;
    if document.fits_depth(MAX_DEPTH) { Ok(members.digest()?) } else { Err(DefinitionError::TooDeep) }
}
