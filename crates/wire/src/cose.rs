//! The COSE_Sign1 container (RFC 9052 §4.2). Each format decides which headers it needs.

use ciborium_ll::{Encoder, Header};

use crate::cbor::{self, CborError, Rules, Value};
use crate::{BadSignature, PublicKey, Signature, SigningKey};

/// Header label: the algorithm.
pub const ALG: i64 = 1;
/// Header label: the labels that a reader must understand.
pub const CRIT: i64 = 2;
/// Header label: the payload's media type.
pub const CONTENT_TYPE: i64 = 3;
/// Header label: the key id.
pub const KID: i64 = 4;
/// Header label: CWT claims (RFC 9597).
pub const CWT_CLAIMS: i64 = 15;
/// Algorithm: EdDSA.
pub const EDDSA: i64 = -8;
/// Algorithm: Ed25519, fully specified.
pub const ED25519: i64 = -19;

/// Tag 18, in its only shortest form.
const TAG: u8 = 0xd2;
const ARRAY_OF_FOUR: u8 = 0x84;
const EMPTY_MAP: u8 = 0xa0;

/// Bytes that are not a COSE_Sign1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CoseError {
    /// The message or its protected header breaks the encoding rules.
    #[error(transparent)]
    Encoding(#[from] CborError),
    /// It is CBOR of another shape.
    #[error("not a tagged COSE_Sign1 with a protected header")]
    Shape,
}

/// A parsed message. Its signature has not been checked.
#[derive(Clone, Debug)]
pub struct Sign1 {
    /// Kept as received, because the signature covers these bytes and not their meaning.
    protected_bytes: Vec<u8>,
    /// The protected header's entries, in the order written.
    pub protected: Vec<(Value, Value)>,
    /// The unprotected header's entries.
    pub unprotected: Vec<(Value, Value)>,
    /// `None` if the payload is detached.
    pub payload: Option<Vec<u8>>,
    /// The signature, of whatever length was sent.
    pub signature: Vec<u8>,
}

impl Sign1 {
    /// Reads tag 18 and its four items. `rules` hold inside the tag, and inside the protected header.
    pub fn parse(bytes: &[u8], rules: Rules) -> Result<Self, CoseError> {
        let items = cbor::decode(bytes.strip_prefix(&[TAG]).ok_or(CoseError::Shape)?, rules)?;
        let items = items.into_array().ok().and_then(|items| <[Value; 4]>::try_from(items).ok());
        let Some([Value::Bytes(protected_bytes), Value::Map(unprotected), payload, Value::Bytes(signature)]) = items
        else {
            return Err(CoseError::Shape);
        };
        let payload = match payload {
            Value::Bytes(payload) => Some(payload),
            Value::Null => None,
            _ => return Err(CoseError::Shape),
        };
        let protected = cbor::decode(&protected_bytes, rules)?.into_map().map_err(|_| CoseError::Shape)?;
        Ok(Self { protected_bytes, protected, unprotected, payload, signature })
    }

    /// A protected header's value.
    pub fn header(&self, label: i64) -> Option<&Value> {
        cbor::lookup(&self.protected, label)
    }

    /// Checks the signature over `payload`: the attached one, or one that the caller rebuilt.
    pub fn verify(&self, key: &PublicKey, payload: &[u8]) -> Result<(), BadSignature> {
        let signature = Signature::from_slice(&self.signature).ok_or(BadSignature)?;
        key.verify(&signing_input(&self.protected_bytes, payload), &signature)
    }
}

/// A whole message with an attached payload and an empty unprotected header.
pub fn sign(key: &SigningKey, protected: &[u8], payload: &[u8]) -> Vec<u8> {
    let signature = key.sign(&signing_input(protected, payload));
    let mut message = Vec::with_capacity(protected.len() + payload.len() + 96);
    message.extend([TAG, ARRAY_OF_FOUR]);
    push_bytes(&mut message, protected);
    message.push(EMPTY_MAP);
    push_bytes(&mut message, payload);
    push_bytes(&mut message, signature.as_bytes());
    message
}

/// The `Sig_structure` of §4.4, with no external data.
pub fn signing_input(protected: &[u8], payload: &[u8]) -> Vec<u8> {
    let mut input = Vec::with_capacity(protected.len() + payload.len() + 32);
    input.extend(b"\x84\x6aSignature1");
    for part in [protected, &[], payload] {
        push_bytes(&mut input, part);
    }
    input
}

fn push_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    // Writing to memory cannot fail.
    let _ = Encoder::from(&mut *out).push(Header::Bytes(Some(bytes.len())));
    out.extend(bytes);
}
