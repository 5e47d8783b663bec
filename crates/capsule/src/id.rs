//! Computing `capsule_id` and its preimage (§5.1).

use hindlog_wire::Digest;
use hindlog_wire::json::{NotCanonical, Value};

pub(crate) const FORMAT_VERSION: &str = "4";
pub(crate) const CANONICALIZATION_ID: &str = "jcs";
/// The members that an id does not cover.
pub const OUTSIDE_ID: [&str; 3] = ["capsule_id", "key_id", "signature"];

/// Why a value has no capsule id.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IdError {
    /// The value is not an object that declares format 4 and JCS, the only profile that the draft allows.
    #[error("not an object with `format_version` \"4\" and `canonicalization_id` \"jcs\"")]
    Profile,
    /// The value holds a float or an unsafe integer.
    #[error(transparent)]
    Number(#[from] NotCanonical),
}

/// Returns the text whose SHA-256 is the id: the canonical capsule without `capsule_id`, `signature` and `key_id`.
pub fn preimage(capsule: &Value) -> Result<String, IdError> {
    let members = capsule.as_object().ok_or(IdError::Profile)?;
    if members["format_version"] != FORMAT_VERSION || members["canonicalization_id"] != CANONICALIZATION_ID {
        return Err(IdError::Profile);
    }
    Ok(members.canonical_without(&OUTSIDE_ID)?)
}

/// Computes the id from the capsule's content. The `capsule_id` member is ignored.
pub fn capsule_id(capsule: &Value) -> Result<Digest, IdError> {
    preimage(capsule).map(Digest::of)
}
