//! Inline signatures: a Producer Envelope in a record's `signature` member, and its key in `key_id`, both in hex.
//!
//! The draft does not say where an envelope is stored. This module uses the same members as the existing
//! implementations.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, PublicKey, SigningKey, hex};

use crate::capsule_id;
use crate::class1::{Class1Finding, Code, Severity};
use crate::envelope::{self, EnvelopeError};

/// The result of verifying a record's inline signature. Anyone can remove a signature, or sign an edited record with
/// their own key, so the caller must compare the signer with a key that it trusts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Authorship {
    /// The record has neither `signature` nor `key_id`. An unsigned record is still valid.
    Unclaimed,
    /// This key signed the record's content.
    Authored(PublicKey),
    /// The record has a signature that does not verify.
    Invalid(InvalidSignature),
}

/// Why an inline signature does not verify.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSignature {
    /// `signature` or `key_id` is missing, or is not hex.
    #[error("`signature` and `key_id` are not both hex")]
    Members,
    /// No id can be computed from the record's content, so there is nothing to verify the signature against.
    #[error("no id can be computed from the record's content, so its signature cannot be verified")]
    NoId,
    /// The envelope in `signature` does not verify.
    #[error(transparent)]
    Envelope(#[from] EnvelopeError),
    /// The envelope verifies, but its key is not the one in `key_id`.
    #[error("`key_id` is not the key that signed")]
    OtherKey,
}

impl Authorship {
    /// Verifies a capsule's signature against the id computed from its content. The `capsule_id` member is ignored.
    pub fn of(capsule: &Value) -> Self {
        Self::with_id(capsule, None)
    }

    /// Like [`Self::of`], but uses `recomputed` if the caller has already computed the id from the content. Passing an
    /// id also allows records that are not capsules, such as padding, to be verified.
    pub fn with_id(record: &Value, recomputed: Option<Digest>) -> Self {
        if record.as_object().is_some_and(|members| !members.contains("signature") && !members.contains("key_id")) {
            return Self::Unclaimed;
        }
        signer(record, recomputed).map_or_else(Self::Invalid, Self::Authored)
    }

    /// Returns the signer's key if the signature verified.
    pub fn signer(&self) -> Option<PublicKey> {
        if let Self::Authored(key) = self { Some(*key) } else { None }
    }

    /// Returns `unclaimed`, `authored` or `invalid`.
    pub fn as_str(&self) -> &'static str {
        self.into()
    }

    /// Returns the finding to report with the Class 1 findings: an error for an invalid signature, or a warning for a
    /// missing one.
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

/// Returns the 16 hex digits by which capsule-emit's key archives name a key. A record's `key_id` holds the whole key
/// instead.
pub fn short_key_id(key: &PublicKey) -> String {
    hex::encode(&Digest::of(key.as_bytes()).as_bytes()[..8])
}

fn signer(record: &Value, recomputed: Option<Digest>) -> Result<PublicKey, InvalidSignature> {
    let bytes = |name| record[name].as_str().and_then(|text| hex::decode(text).ok()).ok_or(InvalidSignature::Members);
    let signature = bytes("signature")?;
    let named_key = bytes("key_id")?;
    let id = recomputed.or_else(|| capsule_id(record).ok()).ok_or(InvalidSignature::NoId)?;
    let key = envelope::verify(&signature, &id)?;
    if named_key == key.as_bytes() { Ok(key) } else { Err(InvalidSignature::OtherKey) }
}
