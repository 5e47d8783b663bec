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

/// The shortest encoding of tag 18, which marks a COSE_Sign1.
const TAG: u8 = 0xd2;
const ARRAY_OF_FOUR: u8 = 0x84;
const EMPTY_MAP: u8 = 0xa0;

/// Why bytes are not a COSE_Sign1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CoseError {
    /// The message or its protected header breaks the encoding rules.
    #[error(transparent)]
    Encoding(#[from] CborError),
    /// The input is CBOR, but does not have the structure of a tagged COSE_Sign1.
    #[error("not a tagged COSE_Sign1 with a protected header")]
    Shape,
}

/// A parsed COSE_Sign1 message. Parsing does not check the signature; call [`Sign1::verify`] for that.
///
/// ```
/// use hindlog_wire::cbor::{self, Rules, Value};
/// use hindlog_wire::{SigningKey, cose};
///
/// let key = SigningKey::from_seed([7; 32]);
/// let protected = cbor::encode(&Value::Map(vec![(cose::ALG.into(), cose::EDDSA.into())]));
/// let message = cose::Sign1::parse(&cose::sign(&key, &protected, b"hello"), Rules::DETERMINISTIC)?;
/// assert!(message.verify(&key.public(), b"hello").is_ok());
/// assert!(message.verify(&key.public(), b"goodbye").is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sign1 {
    /// The protected header as received. The signature covers these exact bytes, so they are never re-encoded.
    protected_bytes: Vec<u8>,
    /// The protected header's entries, in the order written.
    pub protected: Vec<(Value, Value)>,
    /// The unprotected header's entries.
    pub unprotected: Vec<(Value, Value)>,
    /// The payload, or `None` if it is detached.
    pub payload: Option<Vec<u8>>,
    /// The signature, of whatever length was sent.
    pub signature: Vec<u8>,
}

impl Sign1 {
    /// Parses tag 18 and its array of four items. `rules` apply to the array and to the protected header.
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

    /// Returns the value of the protected header parameter `label`.
    pub fn header(&self, label: i64) -> Option<&Value> {
        cbor::lookup(&self.protected, label)
    }

    /// Returns the bytes that the signature covers if the message's payload is `payload`.
    pub fn signing_input(&self, payload: &[u8]) -> Vec<u8> {
        signing_input(&self.protected_bytes, payload)
    }

    /// Verifies the signature over `payload`, which is the attached payload or a detached one that the caller supplies.
    pub fn verify(&self, key: &PublicKey, payload: &[u8]) -> Result<(), BadSignature> {
        let signature = Signature::from_slice(&self.signature).ok_or(BadSignature)?;
        key.verify(&self.signing_input(payload), &signature)
    }
}

/// Signs and encodes a message with an attached payload and an empty unprotected header. `protected` is the encoded
/// header map.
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

/// Returns the bytes that are signed: the `Sig_structure` of §4.4, with no external data.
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
