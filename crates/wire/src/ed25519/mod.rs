//! Ed25519 (RFC 8032) keys and signatures. Verification is strict.

mod table;
mod verify;

use std::fmt;

use ed25519_dalek::Signer;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes, PublicKeyBytes,
};

use crate::hex::hex_bytes;

/// An Ed25519 public key. Any 32 bytes are accepted here; [`PublicKey::verify`] rejects those that are not a valid key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PublicKey([u8; 32]);

hex_bytes!(PublicKey, 32);

/// The 64 bytes of a signature.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Signature([u8; 64]);

hex_bytes!(Signature, 64);

/// An Ed25519 private key. It is wiped on drop, and `Debug` shows only the public key.
///
/// ```
/// use hindlog_wire::SigningKey;
///
/// let key = SigningKey::from_seed([7; 32]);
/// let restored = SigningKey::from_pem(&key.to_pem()?)?;
/// key.public().verify(b"hello", &restored.sign(b"hello"))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct SigningKey {
    key: ed25519_dalek::SigningKey,
    /// The same key in `aws-lc-rs`, which signs faster and gives the same bytes.
    #[cfg(feature = "aws-lc")]
    faster: Option<std::sync::Arc<aws_lc_rs::signature::Ed25519KeyPair>>,
}

/// The signature was not made over this message with this key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the signature does not verify")]
pub struct BadSignature;

/// A key could not be read from, or written as, PEM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    /// The text is not an unencrypted PKCS#8 private key.
    #[error("not an unencrypted Ed25519 private key in PEM form (BEGIN PRIVATE KEY)")]
    Private,
    /// The text is not an SPKI public key.
    #[error("not an Ed25519 public key in PEM form (BEGIN PUBLIC KEY)")]
    Public,
}

impl PublicKey {
    /// Verifies `signature` over `message` with the cofactorless equation. It also rejects a key or R that is
    /// non-canonical or of small order, and an unreduced S.
    ///
    /// Each thread caches precomputed tables for the few keys that it uses most. They change the speed, never the
    /// result.
    pub fn verify(&self, message: &[u8], signature: &Signature) -> Result<(), BadSignature> {
        if verify::accepts(self, message, signature) { Ok(()) } else { Err(BadSignature) }
    }

    /// Returns whether these bytes are a key under which some signature could verify.
    pub fn is_usable(&self) -> bool {
        verify::usable_key(self).is_some()
    }

    /// Parses a public key in SPKI PEM form.
    pub fn from_pem(pem: &str) -> Result<Self, KeyError> {
        PublicKeyBytes::from_public_key_pem(pem).map(|key| Self(key.0)).map_err(|_| KeyError::Public)
    }

    /// Returns the key in SPKI PEM form, with LF line ends.
    pub fn to_pem(&self) -> Result<String, KeyError> {
        PublicKeyBytes(self.0).to_public_key_pem(LineEnding::LF).map_err(|_| KeyError::Public)
    }
}

impl SigningKey {
    /// Creates the key whose 32 secret bytes are `seed`.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self {
            key: ed25519_dalek::SigningKey::from_bytes(&seed),
            #[cfg(feature = "aws-lc")]
            faster: aws_lc_rs::signature::Ed25519KeyPair::from_seed_unchecked(&seed).ok().map(Into::into),
        }
    }

    /// Parses a private key in PKCS#8 PEM form, version 1 or 2.
    pub fn from_pem(pem: &str) -> Result<Self, KeyError> {
        let key = ed25519_dalek::SigningKey::from_pkcs8_pem(pem).map_err(|_| KeyError::Private)?;
        Ok(Self::from_seed(key.to_bytes()))
    }

    /// Returns the key in PKCS#8 PEM form. It writes version 1, because some OpenSSL builds reject version 2.
    pub fn to_pem(&self) -> Result<String, KeyError> {
        let pair = KeypairBytes { secret_key: self.key.to_bytes(), public_key: None };
        pair.to_pkcs8_pem(LineEnding::LF).map(|pem| pem.to_string()).map_err(|_| KeyError::Private)
    }

    /// Returns the matching public key.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.key.verifying_key().to_bytes())
    }

    /// Signs `message`. The same message always gives the same signature.
    pub fn sign(&self, message: &[u8]) -> Signature {
        #[cfg(feature = "aws-lc")]
        if let Some(signed) =
            self.faster.as_ref().and_then(|key| Signature::from_slice(key.try_sign(message).ok()?.as_ref()))
        {
            return signed;
        }
        Signature(self.key.sign(message).to_bytes())
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SigningKey(for {})", self.public())
    }
}
