//! One test case, and the file format that holds cases.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::compare::{compares_anything, difference_in};
use crate::{Difference, Part, difference};

hindlog_wire::tokens! {
    /// The authority behind a case's expected result, and therefore what passing the case shows.
    Scope {
        /// The specification demands this result, in the section that the case names.
        Draft = "draft",
        /// The specification does not demand this result, but existing implementations give it.
        Peers = "peers",
        /// The result follows from this project's own policy.
        Policy = "policy",
    }
}

/// A test case: an input, and the output that an implementation must give for that input.
#[derive(Clone, Debug, Serialize)]
pub struct Case {
    /// The operation under test, such as `inclusion-verify`.
    pub kind: String,
    /// The case's name, which is unique within its kind.
    pub name: String,
    /// The authority behind the expected result.
    pub scope: Scope,
    /// The number of the section that demands the result, if one does.
    pub section: Option<String>,
    /// What that section demands, or why the specification does not demand the result.
    pub why: Option<String>,
    /// The input. Apart from the suite and the kind, this is all that the implementation sees.
    pub input: Value,
    /// Members that the output must have; see [`difference`](crate::difference).
    pub expect: Value,
    /// The only parts of `expect` that are compared. If there are none, all of it is compared.
    pub compare: Vec<Part>,
    /// The reason to skip the case, or `None` if the case can be run.
    pub skip: Option<String>,
}

impl Case {
    /// Creates a runnable case in [`Scope::Peers`].
    pub fn new(kind: &str, name: impl Into<String>, input: Value, expect: Value) -> Self {
        Self {
            kind: kind.into(),
            name: name.into(),
            scope: Scope::Peers,
            section: None,
            why: None,
            input,
            expect,
            compare: Vec::new(),
            skip: None,
        }
    }

    /// Creates a case that is never run and is reported as skipped for `reason`.
    pub fn skipped(kind: &str, name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { skip: Some(reason.into()), ..Self::new(kind, name, Value::Null, Value::Null) }
    }

    /// Returns this case with its scope replaced.
    #[must_use]
    pub fn with_scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    /// Returns the first place where `output` is not what this case expects.
    pub fn difference(&self, output: &Value) -> Option<Difference> {
        if self.compare.is_empty() {
            return difference(&self.expect, output);
        }
        self.compare.iter().find_map(|part| difference_in(part, &self.expect, output))
    }

    /// Whether the case has nothing to compare, so that it could not fail.
    pub(crate) fn expects_nothing(&self) -> bool {
        let selects_nothing = |part: &Part| part.of(&self.expect).is_null();
        !compares_anything(&self.expect) || (!self.compare.is_empty() && self.compare.iter().all(selects_nothing))
    }
}

/// A vector file could not be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct LoadError {
    /// The path of the file.
    pub path: PathBuf,
    /// A description of what is wrong with the file.
    pub cause: String,
}

impl LoadError {
    /// Creates an error for the file at `path`.
    pub fn new(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self { path: path.into(), cause: cause.to_string() }
    }
}

/// A case file, which has the form `{"suite", "kind", "cases": [{"name", "input", "expect"}]}`.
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
    pub section: Option<String>,
}

impl CaseFile {
    /// Parses a case file. Returns `None` for JSON of another shape, because vector folders also hold manifests and
    /// expected results.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Option<Self>, LoadError> {
        let file = parse_json(bytes).map_err(|e| LoadError::new(path, e))?;
        if ["suite", "kind", "cases"].iter().any(|member| file.get(member).is_none()) {
            return Ok(None);
        }
        serde_json::from_value(file).map(Some).map_err(|e| LoadError::new(path, e))
    }
}

/// Parses JSON, skipping the byte order mark that some editors write.
pub(crate) fn parse_json(bytes: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}

impl StoredCase {
    /// Returns the scope that the file states for this case, if any. That scope overrides the default of the case's
    /// kind. A case whose basis is the draft but that names no section cannot be looked up, and counts as policy.
    pub fn stated_scope(&self, path: &Path) -> Option<Scope> {
        let disputed = path.to_string_lossy().ends_with(".disputed.json");
        match self.basis.as_deref() {
            _ if self.section.as_ref().is_some_and(|section| !section.trim().is_empty()) => Some(Scope::Draft),
            Some("draft" | "policy") => Some(Scope::Policy),
            _ if disputed || self.label.is_some() => Some(Scope::Policy),
            _ => None,
        }
    }
}
