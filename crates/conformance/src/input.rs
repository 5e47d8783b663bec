//! Typed access to a case's input.

use serde::Deserialize;
use serde_json::Value;

/// Why an implementation gave no output for a case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CaseError {
    /// The implementation does not run this case, for the reason given. A skip never counts as a pass.
    Skip(String),
    /// The input does not have the shape that its kind requires, or the operation failed.
    Failed(String),
}

impl CaseError {
    /// Creates the skip for a kind that the suite does not implement.
    pub fn unknown_kind(kind: &str) -> Self {
        Self::Skip(format!("the kind {kind:?} is not implemented"))
    }

    /// Creates a failure with this message.
    pub fn failed(message: impl ToString) -> Self {
        Self::Failed(message.to_string())
    }
}

impl<E: std::error::Error> From<E> for CaseError {
    fn from(error: E) -> Self {
        Self::failed(error)
    }
}

/// Reads the members of a case's input. Each error names the member at fault.
pub trait Input {
    /// Reads the member `name` as a `T`. An absent member reads as null, so use an `Option` for an optional member.
    fn field<'a, T: Deserialize<'a>>(&'a self, name: &str) -> Result<T, CaseError>;

    /// Decodes the member `name` from hex.
    fn hex(&self, name: &str) -> Result<Vec<u8>, CaseError> {
        const_hex::decode(self.field::<&str>(name)?).map_err(|e| CaseError::failed(format!("input.{name}: {e}")))
    }

    /// Reads a message that is given as text in `<name>` or `<name>_text`, or as hex in `<name>_hex`.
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
