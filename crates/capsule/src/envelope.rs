//! The Producer Envelope (§3.1): a COSE_Sign1 over the 32 bytes of a capsule id.

use hindlog_wire::cbor::Rules;
use hindlog_wire::cose::{self, Sign1};
use hindlog_wire::{Digest, PublicKey, Signature, SigningKey};

/// The envelope's content type.
pub const CONTENT_TYPE: &str = "application/agent-action-capsule-id";
/// The longest envelope that is parsed. The envelopes that this crate writes have 181 bytes.
pub const MAX_BYTES: usize = 4096;

const RULES: Rules = Rules { tags: false, ..Rules::ANY_ORDER };
const PROTECTED_BYTES: usize = 76;
/// The offset of the public key in the header that [`protected`] writes.
const KEY_AT: usize = 42;

/// Why an envelope does not verify. The checks run in this order, and the first failure is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, thiserror::Error)]
pub enum EnvelopeError {
    /// The envelope is longer than [`MAX_BYTES`].
    #[error("the envelope is longer than {MAX_BYTES} bytes")]
    #[strum(serialize = "envelope_too_large")]
    TooLarge,
    /// The envelope breaks the CBOR encoding rules, or does not have the required structure.
    #[error("the envelope is not a strictly encoded COSE_Sign1 with a payload and no unprotected header")]
    #[strum(serialize = "envelope_malformed")]
    Malformed,
    /// The algorithm (header label 1) is not EdDSA.
    #[error("the envelope's algorithm is not EdDSA")]
    #[strum(serialize = "envelope_algorithm_mismatch")]
    Algorithm,
    /// The content type (header label 3) is not [`CONTENT_TYPE`].
    #[error("the envelope's content type is not {CONTENT_TYPE}")]
    #[strum(serialize = "envelope_content_type_mismatch")]
    ContentType,
    /// The key id (header label 4) is not a 32-byte public key.
    #[error("the envelope's key id is not a 32-byte key")]
    #[strum(serialize = "envelope_kid_invalid")]
    Kid,
    /// The protected header has a label other than 1, 3 and 4.
    #[error("the envelope has a protected header that the profile does not allow")]
    #[strum(serialize = "envelope_protected_headers_invalid")]
    ExtraHeader,
    /// The payload is not the expected capsule id.
    #[error("the envelope is for another record")]
    #[strum(serialize = "envelope_payload_mismatch")]
    Payload,
    /// Strict Ed25519 verification fails.
    #[error("the envelope's signature does not verify")]
    #[strum(serialize = "envelope_signature_invalid")]
    Signature,
}

impl EnvelopeError {
    /// Returns the machine-readable code, which is the same in every implementation.
    pub fn code(self) -> &'static str {
        self.into()
    }
}

/// Signs the capsule id `id`, and returns the encoded envelope.
pub fn sign(key: &SigningKey, id: &Digest) -> Vec<u8> {
    cose::sign(key, &protected(&key.public()), id.as_bytes())
}

/// Verifies that `envelope` signs `id`, and returns the signer's key. The caller must decide whether that key is
/// authorised to sign for the capsule's operator.
pub fn verify(envelope: &[u8], id: &Digest) -> Result<PublicKey, EnvelopeError> {
    if let Some((key, signature)) = match_own_layout(envelope, id) {
        let signed = cose::signing_input(&protected(&key), id.as_bytes());
        return key.verify(&signed, &signature).map(|()| key).map_err(|_| EnvelopeError::Signature);
    }
    let require = |holds: bool, otherwise| if holds { Ok(()) } else { Err(otherwise) };
    require(envelope.len() <= MAX_BYTES, EnvelopeError::TooLarge)?;
    let message = Sign1::parse(envelope, RULES).map_err(|_| EnvelopeError::Malformed)?;
    let payload = message.payload.as_deref().ok_or(EnvelopeError::Malformed)?;
    let integer_labels = message.protected.iter().all(|(label, _)| label.is_integer());
    require(integer_labels && message.unprotected.is_empty(), EnvelopeError::Malformed)?;
    require(message.header(cose::ALG) == Some(&cose::EDDSA.into()), EnvelopeError::Algorithm)?;
    let content_type = message.header(cose::CONTENT_TYPE).and_then(|value| value.as_text());
    require(content_type == Some(CONTENT_TYPE), EnvelopeError::ContentType)?;
    let key = message.header(cose::KID).and_then(|kid| PublicKey::from_slice(kid.as_bytes()?));
    let key = key.ok_or(EnvelopeError::Kid)?;
    require(message.protected.len() == 3, EnvelopeError::ExtraHeader)?;
    require(payload == id.as_bytes(), EnvelopeError::Payload)?;
    message.verify(&key, payload).map(|()| key).map_err(|_| EnvelopeError::Signature)
}

/// Returns the key that `envelope` names as its signer. Nothing is verified.
pub fn stated_key(envelope: &[u8]) -> Option<PublicKey> {
    PublicKey::from_slice(Sign1::parse(envelope, RULES).ok()?.header(cose::KID)?.as_bytes()?)
}

/// Encodes the protected header with its labels in the order 3, 4, 1. The draft allows any order, and its test vectors
/// use this one.
fn protected(key: &PublicKey) -> [u8; PROTECTED_BYTES] {
    let mut header = [0; PROTECTED_BYTES];
    let mut at = 0;
    for part in [b"\xa3\x03\x78\x23", CONTENT_TYPE.as_bytes(), b"\x04\x58\x20", key.as_bytes(), b"\x01\x27"] {
        header[at..at + part.len()].copy_from_slice(part);
        at += part.len();
    }
    header
}

/// A fast path that avoids the CBOR decoder. Returns the key and signature if every other byte is what [`sign`] would
/// write for `id`.
fn match_own_layout(envelope: &[u8], id: &Digest) -> Option<(PublicKey, Signature)> {
    let rest = envelope.strip_prefix(b"\xd2\x84\x58\x4c")?;
    let key = PublicKey::from_slice(rest.get(KEY_AT..KEY_AT + 32)?)?;
    let rest = rest.strip_prefix(&protected(&key))?.strip_prefix(b"\xa0\x58\x20")?.strip_prefix(id.as_bytes())?;
    Some((key, Signature::from_slice(rest.strip_prefix(b"\x58\x40")?)?))
}
