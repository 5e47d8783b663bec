//! A capsule that has passed its checks.

use hindlog_wire::json::{self, ParseError, Value};
use hindlog_wire::{Digest, PublicKey};

use crate::class1::{self, Class1Finding};
use crate::{Authorship, InvalidSignature};

/// A capsule that passed Class 1, and whose inline signature, if it has one, was verified. The existence of its chain
/// parent was not checked.
///
/// ```
/// use hindlog_capsule::{ActionType, Builder, Capsule, Producer, Rejected};
///
/// let producer = Producer { operator: "example-org".into(), developer: "agent@1".into() };
/// let unsigned = Builder::new(&producer, "lookup/1", ActionType::Fyi, "2026-10-01T09:30:00Z".parse()?).seal()?;
///
/// // The draft allows a capsule with no signature, but anyone could have made one, so a reader must ask for that.
/// assert_eq!(Capsule::parse(unsigned.line().as_bytes()), Err(Rejected::Unsigned));
/// assert_eq!(Capsule::parse_allowing_unsigned(unsigned.line().as_bytes())?.signer(), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capsule {
    pub(crate) id: Digest,
    pub(crate) value: Value,
    pub(crate) signer: Option<PublicKey>,
}

/// The first reason why something is not a [`Capsule`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejected {
    /// The input is not strict JSON.
    #[error(transparent)]
    Json(#[from] ParseError),
    /// The capsule fails a Class 1 check.
    #[error("{0}")]
    Check(Class1Finding),
    /// The capsule has an inline signature that does not verify.
    #[error(transparent)]
    Signature(#[from] InvalidSignature),
    /// The capsule has no inline signature. Removing a signature leaves the id as it was.
    #[error("the capsule is not signed")]
    Unsigned,
}

impl Capsule {
    /// Parses JSON text, and verifies it as [`Capsule::check`] does.
    pub fn parse(bytes: &[u8]) -> Result<Self, Rejected> {
        Self::check(json::parse(bytes)?)
    }

    /// Runs Class 1 and verifies the inline signature, stopping at the first error. The caller must still decide whether
    /// it trusts the [signer](Capsule::signer). To list every finding, use [`class1::verify`].
    pub fn check(value: Value) -> Result<Self, Rejected> {
        let capsule = Self::check_allowing_unsigned(value)?;
        if capsule.signer.is_some() { Ok(capsule) } else { Err(Rejected::Unsigned) }
    }

    /// Like [`Capsule::parse`], but also takes a capsule with no signature.
    pub fn parse_allowing_unsigned(bytes: &[u8]) -> Result<Self, Rejected> {
        Self::check_allowing_unsigned(json::parse(bytes)?)
    }

    /// Like [`Capsule::check`], but also takes a capsule with no signature. Use it where something else, such as a
    /// checkpoint or a detached envelope, vouches for the id.
    pub fn check_allowing_unsigned(value: Value) -> Result<Self, Rejected> {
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

    /// Returns the capsule id. The id computed from the content equals the `capsule_id` member.
    pub fn id(&self) -> Digest {
        self.id
    }

    /// Returns the key that made the inline signature, or `None` if the capsule is unsigned.
    pub fn signer(&self) -> Option<PublicKey> {
        self.signer
    }

    /// Returns the whole record, with `capsule_id` and any inline signature.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Consumes the capsule, and returns the whole record.
    pub fn into_value(self) -> Value {
        self.value
    }

    /// Returns `chain.parent_capsule_id`, if the capsule has a parent.
    pub fn parent(&self) -> Option<Digest> {
        self.value["chain"]["parent_capsule_id"].as_digest()
    }
}

/// Returns a record's `model_attestation.compute_attestation`, which holds extensions, or `Null` if it has none.
pub fn compute_attestation(record: &Value) -> &Value {
    &record["model_attestation"]["compute_attestation"]
}
