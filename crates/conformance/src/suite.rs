//! A specification's suite: how to load its cases, and how this project answers them.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::case::CaseFile;
use crate::{Case, CaseError, Checkout, LoadError, Scope, difference};

/// A conformance suite, as the crate that implements a draft describes it to a runner.
///
/// ```
/// use hindlog_conformance::serde_json::json;
/// use hindlog_conformance::{Case, Input, Outcome, Scope, Suite};
///
/// const SUITE: Suite = Suite {
///     name: "arithmetic",
///     specification: "example-00",
///     run: |_kind, input| Ok(json!({"twice": 2 * input.field::<i64>("n")?})),
///     scope: |_kind| Scope::Draft,
///     outside_protocol: &[],
///     upstream: |_checkout| Ok(Vec::new()),
/// };
/// let case = Case::new("double", "two", json!({"n": 2}), json!({"twice": 4}));
/// assert_eq!(Outcome::of(&case, SUITE.run), Outcome::Passed);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Suite {
    /// The suite's name, which is the `suite` member of its case files.
    pub name: &'static str,
    /// The specification and revision that the suite tests.
    pub specification: &'static str,
    /// Computes the output for a kind and an input. The function never sees a case's name or `expect`.
    pub run: fn(kind: &str, input: &Value) -> Result<Value, CaseError>,
    /// Returns the scope of a kind's cases. A case may override it.
    pub scope: fn(kind: &str) -> Scope,
    /// Kinds that need a running server or a file, which the line protocol cannot carry.
    pub outside_protocol: &'static [&'static str],
    /// Converts the vectors in an upstream checkout into cases. Returns no cases if the checkout has none for this
    /// suite.
    pub upstream: fn(&Checkout) -> Result<Vec<Case>, LoadError>,
}

/// How one case ended.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(tag = "outcome", content = "detail", rename_all = "snake_case")]
pub enum Outcome {
    /// The output had everything expected.
    Passed,
    /// The output was wrong or missing, as the message describes.
    Failed(String),
    /// The case was not run, for this reason.
    Skipped(String),
}

impl Outcome {
    /// Calls `answer` with the case's kind and input, and compares the result with the case's `expect`.
    pub fn of(case: &Case, answer: impl FnOnce(&str, &Value) -> Result<Value, CaseError>) -> Self {
        if let Some(reason) = &case.skip {
            return Self::Skipped(reason.clone());
        }
        match answer(&case.kind, &case.input) {
            Ok(output) => difference(&case.expect, &output).map_or(Self::Passed, |d| Self::Failed(d.to_string())),
            Err(CaseError::Skip(reason)) => Self::Skipped(reason),
            Err(CaseError::Failed(cause)) => Self::Failed(cause),
        }
    }
}

impl Suite {
    /// Parses this suite's cases from one file. Returns no cases if the file is not a case file of this suite.
    pub fn cases_of_file(&self, path: &Path, bytes: &[u8]) -> Result<Vec<Case>, LoadError> {
        let Some(CaseFile { suite, kind, cases }) = CaseFile::parse(path, bytes)? else { return Ok(Vec::new()) };
        if suite != self.name || self.outside_protocol.contains(&kind.as_str()) {
            return Ok(Vec::new());
        }
        let cases = cases.into_iter().map(|case| {
            let scope = case.stated_scope(path).unwrap_or((self.scope)(&kind));
            Case::new(&kind, case.name, case.input, case.expect).with_scope(scope)
        });
        Ok(cases.collect())
    }

    /// Loads this suite's cases from the JSON files directly in `folder`.
    pub fn cases_in(&self, folder: &Path) -> Result<Vec<Case>, LoadError> {
        let listing = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<std::path::PathBuf> = listing.map_err(|e| LoadError::new(folder, e))?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        paths.sort();
        let mut cases = Vec::new();
        for path in paths {
            let bytes = fs::read(&path).map_err(|e| LoadError::new(&path, e))?;
            cases.extend(self.cases_of_file(&path, &bytes)?);
        }
        Ok(cases)
    }

    /// Loads this suite's cases from `path`, which may be one case file, a folder of them, a folder with one such
    /// folder per suite, or an upstream checkout.
    pub fn cases_at(&self, path: &Path) -> Result<Vec<Case>, LoadError> {
        if !path.is_dir() {
            return self.cases_of_file(path, &fs::read(path).map_err(|e| LoadError::new(path, e))?);
        }
        let mut cases = (self.upstream)(&Checkout::new(path))?;
        let own_folder = path.join(self.name);
        if cases.is_empty() {
            cases = self.cases_in(if own_folder.is_dir() { &own_folder } else { path })?;
        }
        Ok(cases)
    }

    /// Runs the cases in `folder`, for use in a crate's own tests.
    ///
    /// # Panics
    ///
    /// Panics unless `folder` has at least one case and every case passes.
    #[track_caller]
    pub fn assert_passes(&self, folder: impl AsRef<Path>) {
        let faults: Vec<String> = match self.cases_in(folder.as_ref()) {
            Err(error) => vec![error.to_string()],
            Ok(cases) if cases.is_empty() => vec!["no cases".into()],
            Ok(cases) => cases.iter().filter_map(|case| self.fault(case)).collect(),
        };
        assert!(faults.is_empty(), "{}: {} did not pass:\n{}", self.name, faults.len(), faults.join("\n"));
    }

    fn fault(&self, case: &Case) -> Option<String> {
        match Outcome::of(case, self.run) {
            Outcome::Passed => None,
            Outcome::Failed(why) | Outcome::Skipped(why) => Some(format!("{}/{}: {why}", case.kind, case.name)),
        }
    }
}
