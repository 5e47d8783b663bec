//! One test case, and the file format that holds cases.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

hindlog_wire::tokens! {
    /// The authority behind a case's expected result, and therefore what passing the case shows.
    Scope {
        /// The specification requires this result.
        Draft = "draft",
        /// The specification is silent, and the existing implementations give this result.
        Peers = "peers",
        /// The result follows from this project's own policy.
        Policy = "policy",
    }
}

/// An input, and the output that it must give.
#[derive(Clone, Debug)]
pub struct Case {
    /// Selects the operation under test.
    pub kind: String,
    /// Unique within its kind.
    pub name: String,
    /// What passing shows.
    pub scope: Scope,
    /// All that the implementation sees besides suite and kind.
    pub input: Value,
    /// Members that the output must have; see [`difference`](crate::difference).
    pub expect: Value,
    /// Why the case cannot be run, if it cannot.
    pub skip: Option<String>,
}

impl Case {
    /// A runnable case of conformance to the draft.
    pub fn new(kind: &str, name: impl Into<String>, input: Value, expect: Value) -> Self {
        Self { kind: kind.into(), name: name.into(), scope: Scope::Draft, input, expect, skip: None }
    }

    /// A case that is reported as skipped, with this reason.
    pub fn skipped(kind: &str, name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { skip: Some(reason.into()), ..Self::new(kind, name, Value::Null, Value::Null) }
    }

    /// The same case under another scope.
    #[must_use]
    pub fn with_scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }
}

/// A vector file could not be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct LoadError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: String,
}

impl LoadError {
    /// Blames `path` for `cause`.
    pub fn new(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self { path: path.into(), cause: cause.to_string() }
    }
}

/// `{"suite", "kind", "cases": [{"name", "input", "expect"}]}`.
#[derive(Deserialize)]
pub(crate) struct CaseFile {
    pub suite: String,
    pub kind: String,
    pub cases: Vec<StoredCase>,
}

#[derive(Deserialize)]
pub(crate) struct StoredCase {
    pub name: String,
    pub input: Value,
    pub expect: Value,
    pub basis: Option<String>,
    pub label: Option<String>,
}

impl CaseFile {
    /// `None` for JSON of another shape: vector folders also hold manifests and expected results.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Option<Self>, LoadError> {
        let file = parse_json(bytes).map_err(|e| LoadError::new(path, e))?;
        if ["suite", "kind", "cases"].iter().any(|member| file.get(member).is_none()) {
            return Ok(None);
        }
        serde_json::from_value(file).map(Some).map_err(|e| LoadError::new(path, e))
    }
}

/// Some editors save a file with a byte order mark.
pub(crate) fn parse_json(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}

impl StoredCase {
    /// The scope that the file itself states, which overrides the one of its kind.
    pub fn stated_scope(&self, path: &Path) -> Option<Scope> {
        let disputed = path.to_string_lossy().ends_with(".disputed.json");
        match self.basis.as_deref() {
            Some("draft") => Some(Scope::Draft),
            Some("policy") => Some(Scope::Policy),
            _ if disputed || self.label.is_some() => Some(Scope::Policy),
            _ => None,
        }
    }
}
