//! Derivations that are named by the digest of a definition (§3.3).

use hindlog_wire::Digest;
use hindlog_wire::json::{NotCanonical, Value};

const MAX_DEPTH: usize = 32;

/// Why a document cannot define a derivation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DefinitionError {
    /// It is some other JSON value.
    #[error("a definition is a JSON object")]
    NotAnObject,
    /// It is nested past the limit.
    #[error("a definition is nested at most {MAX_DEPTH} levels deep")]
    TooDeep,
    /// It holds a fraction or too large an integer.
    #[error(transparent)]
    Number(#[from] NotCanonical),
}

/// The identifier of the derivation that `document` defines. Any edit, even of its prose, makes another derivation.
pub fn definition_digest(document: &Value) -> Result<Digest, DefinitionError> {
    let members = document.as_object().ok_or(DefinitionError::NotAnObject)?;
    if fits(document, MAX_DEPTH) { Ok(members.digest()?) } else { Err(DefinitionError::TooDeep) }
}

fn fits(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(|item| fits(item, levels - 1)),
        Value::Object(members) => levels > 0 && members.iter().all(|(_, member)| fits(member, levels - 1)),
        _ => true,
    }
}
