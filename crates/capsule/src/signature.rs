//! Inline signatures: a Producer Envelope in a record's `signature` member, and its key in `key_id`, both in hex.
//!
//! The draft names no container for an envelope. This is the one that the existing implementations use.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, PublicKey, SigningKey, hex};

use crate::capsule_id;
use crate::class1::{Class1Finding, Code, Severity};
use crate::envelope::{self, EnvelopeError};

/// What a record's inline signature shows. Anyone can strip one, or sign an edited record with a key of their own,
/// so it shows something only to a reader who knows which key to expect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Authorship {
    /// The record has neither member. That is no forgery.
    Unclaimed,
    /// This key signed the record's content.
    Authored(PublicKey),
    /// A signature is claimed and does not hold.
    Invalid(InvalidSignature),
}

/// Why a claimed signature does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSignature {
    /// One member is missing or is not hex.
    #[error("`signature` and `key_id` are not both hex")]
    Members,
    /// There is nothing that it could be a signature of.
    #[error("the record's content has no id to sign")]
    NoId,
    /// The envelope fails.
    #[error(transparent)]
    Envelope(#[from] EnvelopeError),
    /// The envelope holds, under some other key.
    #[error("`key_id` is not the key that signed")]
    OtherKey,
}

impl Authorship {
    /// Checks a capsule's signature against the id that its content gives. The carried id is not read.
    pub fn of(capsule: &Value) -> Self {
        Self::with_id(capsule, None)
    }

    /// As [`Self::of`], without hashing again if the id has been `recomputed` from the content already. That also
    /// serves records that are not capsules, such as padding.
    pub fn with_id(record: &Value, recomputed: Option<Digest>) -> Self {
        if record.as_object().is_some_and(|members| !members.contains("signature") && !members.contains("key_id")) {
            return Self::Unclaimed;
        }
        signer(record, recomputed).map_or_else(Self::Invalid, Self::Authored)
    }

    /// The key that signed, if one did.
    pub fn signer(&self) -> Option<PublicKey> {
        if let Self::Authored(key) = self { Some(*key) } else { None }
    }

    /// `unclaimed`, `authored` or `invalid`.
    pub fn as_str(&self) -> &'static str {
        self.into()
    }

    /// The finding to list beside those of Class 1: an error if invalid, a warning if unclaimed.
    pub fn finding(&self) -> Option<Class1Finding> {
        Some(match self {
            Self::Authored(_) => return None,
            Self::Unclaimed => {
                Class1Finding::unnumbered(Severity::Warning, Code::ProducerSignatureUnclaimed, "not signed")
            }
            Self::Invalid(why) => {
                Class1Finding::unnumbered(Severity::Error, Code::ProducerSignatureInvalid, why.to_string())
            }
        })
    }
}

/// Adds `signature` and `key_id` to a record whose id is `id`.
pub fn sign_inline(record: &mut Object, id: &Digest, key: &SigningKey) {
    record.insert("key_id", key.public());
    record.insert("signature", hex::encode(envelope::sign(key, id)));
}

/// The 16 hex digits by which capsule-emit's key archives name a key. A record's `key_id` is the whole key.
pub fn short_key_id(key: &PublicKey) -> String {
    hex::encode(&Digest::of(key.as_bytes()).as_bytes()[..8])
}

fn signer(record: &Value, recomputed: Option<Digest>) -> Result<PublicKey, InvalidSignature> {
    let bytes = |name| record[name].as_str().and_then(|text| hex::decode(text).ok()).ok_or(InvalidSignature::Members);
    let (signature, named_key) = (bytes("signature")?, bytes("key_id")?);
    let id = recomputed.or_else(|| capsule_id(record).ok()).ok_or(InvalidSignature::NoId)?;
    let key = envelope::verify(&signature, &id)?;
    if named_key == key.as_bytes() { Ok(key) } else { Err(InvalidSignature::OtherKey) }
}
