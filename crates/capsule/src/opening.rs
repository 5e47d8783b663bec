//! Salted commitments. A plain digest of a guessable value gives it away (§13), so the digest covers a nonce too.

use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, hex, object};
use serde::Serialize;

const NONCE: &str = "nonce";
const VALUE: &str = "value";

/// A value with its nonce: the JSON object `{"nonce", "value"}`. A capsule holds the [commitment](Opening::commitment),
/// and the producer keeps the opening until it discloses the value.
///
/// Floats and integers beyond 2^53 - 1 have no canonical form, so they become strings of their exact text.
///
/// ```
/// use hindlog_capsule::Opening;
///
/// let opening = Opening::new([7; 32], serde_json::json!({ "temperature": 0.7 }))?;
/// assert_eq!(opening.value()["temperature"], "0.7");
/// assert_ne!(opening.commitment(), Opening::new([8; 32], opening.value().clone())?.commitment());
/// # Ok::<(), hindlog_capsule::OpeningError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Opening(Object);

/// Why a value cannot be committed to.
#[derive(Debug, thiserror::Error)]
pub enum OpeningError {
    /// The value is nested more than [`Opening::MAX_DEPTH`] levels deep.
    #[error("the value is nested more than {} levels deep", Opening::MAX_DEPTH)]
    TooDeep,
    /// The value has no JSON form. For example, it is a map whose keys are not text.
    #[error("the value cannot be written as JSON: {0}")]
    NotJson(#[from] serde_json::Error),
}

impl Opening {
    /// The deepest nesting of a value. It leaves room, under JSON's 128 levels, for what an opening is wrapped in when
    /// it is stored or disclosed.
    pub const MAX_DEPTH: usize = 120;

    /// Salts `value`. Take `nonce` from a secure random source, and use a new one for each commitment.
    pub fn new(nonce: [u8; 32], value: impl Into<Value>) -> Result<Self, OpeningError> {
        let mut value = value.into();
        Self::check_depth(&value)?;
        value.make_exact();
        Ok(Self::of_exact(nonce, value))
    }

    /// Like [`Opening::new`], for any serializable value. [`Value::capture`] converts the value.
    pub fn of_typed(nonce: [u8; 32], value: &(impl Serialize + ?Sized)) -> Result<Self, OpeningError> {
        Self::new(nonce, Value::capture(value)?)
    }

    /// Like [`Opening::new`], for text, which cannot fail.
    pub fn of_text(nonce: [u8; 32], text: &str) -> Self {
        Self::of_exact(nonce, text.into())
    }

    /// Returns the digest of the opening's canonical text.
    pub fn commitment(&self) -> Digest {
        // Every number is a safe integer by now, so the displayed text is the canonical one.
        Digest::of(self.0.to_string())
    }

    /// Returns the value, as it was converted.
    pub fn value(&self) -> &Value {
        &self.0[VALUE]
    }

    /// Returns the value inside a disclosed opening, or `None` if `disclosed` does not have the form of one.
    pub fn value_in(disclosed: &Value) -> Option<&Value> {
        let is_opening = disclosed.as_object()?.names().eq([NONCE, VALUE]) && disclosed[NONCE].as_digest().is_some();
        is_opening.then(|| &disclosed[VALUE])
    }

    /// Fails if `value` is nested too deeply to be committed to.
    pub fn check_depth(value: &Value) -> Result<(), OpeningError> {
        if value.fits_depth(Self::MAX_DEPTH) { Ok(()) } else { Err(OpeningError::TooDeep) }
    }

    fn of_exact(nonce: [u8; 32], value: Value) -> Self {
        Self(object! { NONCE => hex::encode(nonce), VALUE => value })
    }
}

impl From<Opening> for Value {
    fn from(opening: Opening) -> Self {
        opening.0.into()
    }
}
