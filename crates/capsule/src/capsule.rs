//! A capsule that has passed its checks.

use hindlog_wire::json::{self, ParseError, Value};
use hindlog_wire::{Digest, PublicKey};

use crate::class1::{self, Class1Finding};
use crate::{Authorship, InvalidSignature};

/// A capsule that passes Class 1 and whose inline signature, if it has one, holds. Its parent was not looked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capsule {
    pub(crate) id: Digest,
    pub(crate) value: Value,
    pub(crate) signer: Option<PublicKey>,
}

/// The first reason why something is not a [`Capsule`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejected {
    /// It is not strict JSON.
    #[error(transparent)]
    Json(#[from] ParseError),
    /// It fails Class 1.
    #[error("{0}")]
    Check(Class1Finding),
    /// It claims a signature that does not hold.
    #[error(transparent)]
    Signature(#[from] InvalidSignature),
}

impl Capsule {
    /// Reads and checks JSON text.
    pub fn parse(bytes: &[u8]) -> Result<Self, Rejected> {
        Self::check(json::parse(bytes)?)
    }

    /// Checks a value. For every finding and not just the first error, use [`class1::verify`].
    pub fn check(value: Value) -> Result<Self, Rejected> {
        let report = class1::verify_in_store(&value, |_| true);
        let authorship = Authorship::with_id(&value, report.recomputed_id);
        Ok(Self { id: Self::id_if_sound(&report, authorship)?, value, signer: authorship.signer() })
    }

    pub(crate) fn id_if_sound(report: &class1::Class1Report, authorship: Authorship) -> Result<Digest, Rejected> {
        if let Some(error) = report.first_error() {
            return Err(Rejected::Check(error.clone()));
        }
        if let Authorship::Invalid(why) = authorship {
            return Err(why.into());
        }
        Ok(report.recomputed_id.ok_or(InvalidSignature::NoId)?)
    }

    /// The id, which the content gives and the capsule carries.
    pub fn id(&self) -> Digest {
        self.id
    }

    /// The key behind the inline signature, if there is one.
    pub fn signer(&self) -> Option<PublicKey> {
        self.signer
    }

    /// The whole record, with `capsule_id` and any inline signature.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// As [`Self::value`].
    pub fn into_value(self) -> Value {
        self.value
    }

    /// `chain.parent_capsule_id`.
    pub fn parent(&self) -> Option<Digest> {
        self.value["chain"]["parent_capsule_id"].as_digest()
    }
}

/// A record's `model_attestation.compute_attestation`, where extensions live; `Null` if it has none.
pub fn compute_attestation(record: &Value) -> &Value {
    &record["model_attestation"]["compute_attestation"]
}
