//! A specification's suite: how to load its cases, and how this project answers them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::case::CaseFile;
use crate::labels::LABELS_FILE;
use crate::{Case, CaseError, Checkout, Labels, LoadError, Scope};

const EXPECTS_NOTHING: &str = "it expects nothing, so any output would pass";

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
///     scope: |_kind| Scope::Policy,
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
    /// Returns the scope of a kind's cases, by where their expected results come from. A case may override it, and
    /// [`Labels`] move the cases that the specification demands into [`Scope::Draft`].
    pub scope: fn(kind: &str) -> Scope,
    /// Kinds that need a running server or a file, which the line protocol cannot carry.
    pub outside_protocol: &'static [&'static str],
    /// Converts the vectors in an upstream checkout into cases. Returns no cases if the checkout has none for this
    /// suite.
    pub upstream: fn(&Checkout) -> Result<Vec<Case>, LoadError>,
}

/// A suite's cases, with the labels that have been applied to them.
#[derive(Clone, Debug, Default)]
pub struct LabelledCases {
    /// The cases, in the order of their files.
    pub cases: Vec<Case>,
    /// The labels, which are empty if the cases came without any.
    pub labels: Labels,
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
        if case.expects_nothing() {
            return Self::Failed(EXPECTS_NOTHING.into());
        }
        match answer(&case.kind, &case.input) {
            Ok(output) => case.difference(&output).map_or(Self::Passed, |d| Self::Failed(d.to_string())),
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
        let mut loaded = Vec::new();
        for stored in cases {
            let scope = stored.stated_scope(path).unwrap_or((self.scope)(&kind));
            let case =
                Case { scope, section: stored.section, ..Case::new(&kind, stored.name, stored.input, stored.expect) };
            if case.expects_nothing() {
                return Err(LoadError::new(path, format!("the case {:?}: {EXPECTS_NOTHING}", case.name)));
            }
            loaded.push(case);
        }
        Ok(loaded)
    }

    /// Parses this suite's cases from the files of one folder, given as paths with their contents. If `labels.toml` is
    /// among them, it is applied.
    pub fn load_files<'a>(
        &self,
        files: impl IntoIterator<Item = (&'a Path, &'a [u8])>,
    ) -> Result<LabelledCases, LoadError> {
        let mut cases = Vec::new();
        let mut labels = Labels::default();
        for (path, bytes) in files.into_iter().filter(|(path, _)| is_suite_file(path)) {
            if path.ends_with(LABELS_FILE) {
                labels = Labels::parse(path, bytes)?;
            } else {
                cases.extend(self.cases_of_file(path, bytes)?);
            }
        }
        Ok(LabelledCases { cases: cases.into_iter().flat_map(|case| labels.apply(case)).collect(), labels })
    }

    /// Loads this suite's cases from `path`, which may be one case file, a folder of them, a folder with one such
    /// folder per suite, or an upstream checkout.
    pub fn load(&self, path: &Path) -> Result<LabelledCases, LoadError> {
        let unlabelled = |cases| Ok(LabelledCases { cases, labels: Labels::default() });
        if !path.is_dir() {
            return unlabelled(self.cases_of_file(path, &read(path)?)?);
        }
        let upstream = (self.upstream)(&Checkout::new(path))?;
        if !upstream.is_empty() {
            return unlabelled(upstream);
        }
        let own_folder = path.join(self.name);
        self.load_folder(if own_folder.is_dir() { &own_folder } else { path })
    }

    fn load_folder(&self, folder: &Path) -> Result<LabelledCases, LoadError> {
        let listing = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = listing.map_err(|e| LoadError::new(folder, e))?;
        paths.retain(|path| is_suite_file(path));
        paths.sort();
        let contents: Vec<_> = paths.iter().map(|path| read(path)).collect::<Result<_, _>>()?;
        self.load_files(paths.iter().zip(&contents).map(|(path, bytes)| (path.as_path(), bytes.as_slice())))
    }

    /// Runs the cases in `folder`, for use in a crate's own tests.
    ///
    /// # Panics
    ///
    /// Panics unless `folder` has at least one case, every case passes, and every label has an effect.
    #[track_caller]
    pub fn assert_passes(&self, folder: impl AsRef<Path>) {
        let faults: Vec<String> = match self.load_folder(folder.as_ref()) {
            Err(error) => vec![error.to_string()],
            Ok(loaded) if loaded.cases.is_empty() => vec!["no cases".into()],
            Ok(LabelledCases { cases, labels }) => {
                cases.iter().filter_map(|case| self.fault(case)).chain(labels.unused(&cases)).collect()
            }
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

fn is_suite_file(path: &Path) -> bool {
    path.ends_with(LABELS_FILE) || path.extension().is_some_and(|extension| extension == "json")
}

fn read(path: &Path) -> Result<Vec<u8>, LoadError> {
    fs::read(path).map_err(|e| LoadError::new(path, e))
}
