//! A specification's suite: how to load its cases, and our answer to each.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::case::CaseFile;
use crate::{Case, CaseError, Checkout, LoadError, Scope, difference};

/// What a draft's crate offers to a runner.
#[derive(Clone, Copy, Debug)]
pub struct Suite {
    /// The `suite` member of its case files.
    pub name: &'static str,
    /// The specification and revision that it tests.
    pub specification: &'static str,
    /// The output for a kind and an input. It never sees a case's name or `expect`.
    pub run: fn(kind: &str, input: &Value) -> Result<Value, CaseError>,
    /// The scope of a kind's cases, unless a case states its own.
    pub scope: fn(kind: &str) -> Scope,
    /// Kinds that need a running server or a file, which the line protocol cannot carry.
    pub outside_protocol: &'static [&'static str],
    /// Turns whatever an upstream checkout holds for this suite into cases; none if it holds nothing.
    pub upstream: fn(&Checkout) -> Result<Vec<Case>, LoadError>,
}

/// How one case ended.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(tag = "outcome", content = "detail", rename_all = "snake_case")]
pub enum Outcome {
    /// The output had everything expected.
    Passed,
    /// It did not, or there was none.
    Failed(String),
    /// The case was not run, for this reason.
    Skipped(String),
}

impl Outcome {
    /// Judges what `answer` gives for the case's kind and input.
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
    /// This suite's cases in one file; none if the file is something else.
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

    /// This suite's cases in the JSON files directly in `folder`.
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

    /// This suite's cases at `path`: one case file, a folder of them, a folder with one such folder per suite, or an
    /// upstream checkout.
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

    /// For a crate's own test: fails unless `folder` has cases and every one passes.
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
