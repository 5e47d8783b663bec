//! Typed access to a case's input.

use serde::Deserialize;
use serde_json::Value;

/// Why an implementation gave no output for a case.
#[derive(Debug, PartialEq, Eq)]
pub enum CaseError {
    /// It does not run this case, for the reason given. Never a pass.
    Skip(String),
    /// The input is not of the kind's shape, or running it failed.
    Failed(String),
}

impl CaseError {
    /// The suite has no such kind.
    pub fn unknown_kind(kind: &str) -> Self {
        Self::Skip(format!("the kind {kind:?} is not implemented"))
    }

    /// A failure with this message.
    pub fn failed(message: impl ToString) -> Self {
        Self::Failed(message.to_string())
    }
}

impl<E: std::error::Error> From<E> for CaseError {
    fn from(error: E) -> Self {
        Self::failed(error)
    }
}

/// Reads the members of a case's input, naming the one at fault.
pub trait Input {
    /// The member as a `T`. Absent reads as null, so ask for an `Option` where it is optional.
    fn field<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<T, CaseError>;

    /// The bytes that the member spells in hex.
    fn hex(&self, name: &str) -> Result<Vec<u8>, CaseError> {
        const_hex::decode(self.field::<&str>(name)?).map_err(|e| CaseError::failed(format!("input.{name}: {e}")))
    }

    /// A message given as text in `<name>` or `<name>_text`, or as hex in `<name>_hex`.
    fn message(&self, name: &str) -> Result<Vec<u8>, CaseError> {
        match self.field::<Option<&str>>(&format!("{name}_text"))?.or(self.field(name)?) {
            Some(text) => Ok(text.into()),
            None => self.hex(&format!("{name}_hex")),
        }
    }
}

impl Input for Value {
    fn field<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<T, CaseError> {
        T::deserialize(&self[name]).map_err(|e| CaseError::failed(format!("input.{name}: {e}")))
    }
}
