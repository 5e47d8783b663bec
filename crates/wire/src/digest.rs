//! SHA-256 digests.

use sha2::{Digest as _, Sha256};

use crate::hex::hex_bytes;

/// A SHA-256 digest. Its text form is 64 lowercase hex digits, and no other spelling parses.
///
/// ```
/// use hindlog_wire::Digest;
///
/// let digest = Digest::of("abc");
/// assert!(digest.to_string().starts_with("ba7816bf"));
/// assert_eq!(digest.to_string().parse(), Ok(digest));
/// assert!(digest.to_string().to_uppercase().parse::<Digest>().is_err());
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

hex_bytes!(Digest, 32);

impl Digest {
    /// Hashes `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Hashes the concatenation of `parts`, with no separator.
    #[inline]
    pub fn of_parts(parts: &[&[u8]]) -> Self {
        Self(parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize().into())
    }
}
