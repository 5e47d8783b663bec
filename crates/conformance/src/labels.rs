//! A suite's `labels.toml`, which says what the specification demands of each case, and in which section.

use std::collections::BTreeMap;
use std::path::Path;

use glob::{Pattern, PatternError};
use serde::Deserialize;

use crate::{Case, LoadError, Part, Scope};

/// The name of the file that holds a folder's labels.
pub(crate) const LABELS_FILE: &str = "labels.toml";
/// Ends the name of the case that compares the whole output, where a `draft` case compares only a part.
const WHOLE_SUFFIX: &str = ":whole";

/// The contents of a `labels.toml`: which cases the specification demands. A case that no label names keeps its scope.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Labels {
    /// The number and title of each section that places a demand on an implementation, in order.
    #[serde(default)]
    pub sections: Vec<(String, String)>,
    /// The kinds whose code the `hindlog` command does not otherwise run, each with the reason.
    #[serde(default)]
    pub library_only: BTreeMap<String, String>,
    /// The labels of each kind. A case takes the first label that names it.
    #[serde(default)]
    cases: BTreeMap<String, Vec<Label>>,
}

/// One reading of the specification, and the cases that it applies to.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Label {
    names: Names,
    /// The section that demands the result. A label without one says why nothing is demanded.
    section: Option<String>,
    why: String,
    /// The demanded parts of the output. Without any, all of `expect` is demanded.
    #[serde(default)]
    compare: Vec<Part>,
}

/// Glob patterns for the names of cases, written with white space between them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Names(Vec<Pattern>);

impl Names {
    /// Whether any of the patterns matches `name`.
    pub fn contains(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }

    /// Returns the patterns that match none of `cases`.
    fn unmatched(&self, cases: &[&Case]) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|pattern| !cases.iter().any(|case| pattern.matches(&case.name))).map(Pattern::as_str)
    }
}

impl TryFrom<String> for Names {
    type Error = PatternError;

    fn try_from(text: String) -> Result<Self, PatternError> {
        text.split_whitespace().map(Pattern::new).collect::<Result<_, _>>().map(Self)
    }
}

impl Labels {
    /// Parses the contents of the labels file at `path`.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, LoadError> {
        let labels: Self = toml::from_slice(bytes).map_err(|error| toml_error(path, bytes, &error))?;
        for (kind, label) in labels.each() {
            let fault = match &label.section {
                Some(section) if labels.title(section).is_none() => format!("`sections` does not list {section:?}"),
                None if !label.compare.is_empty() => "it has `compare`, but no `section`".into(),
                _ => continue,
            };
            return Err(LoadError::new(path, format!("a label of {kind}: {fault}")));
        }
        Ok(labels)
    }

    /// Returns the title of a section.
    pub fn title(&self, section: &str) -> Option<&str> {
        self.sections.iter().find(|(number, _)| number == section).map(|(_, title)| title.as_str())
    }

    /// Applies the first label that names `case`. If the label demands only a part of the expected output, a second
    /// case is returned too, which keeps the original scope and compares the whole output. Everything that one case
    /// compares then belongs to one scope.
    pub(crate) fn apply(&self, case: Case) -> Vec<Case> {
        let mut labels = self.cases.get(&case.kind).into_iter().flatten();
        let Some(label) = labels.find(|label| label.names.contains(&case.name)) else { return vec![case] };
        let why = Some(label.why.clone());
        if label.section.is_none() {
            return vec![Case { why, ..case }];
        }
        let whole =
            (!label.compare.is_empty()).then(|| Case { name: case.name.clone() + WHOLE_SUFFIX, ..case.clone() });
        let section = label.section.clone();
        let demanded = Case { scope: Scope::Draft, section, why, compare: label.compare.clone(), ..case };
        [demanded].into_iter().chain(whole).collect()
    }

    /// Describes each pattern and path that has no effect on `cases`, which is most likely misspelt.
    pub(crate) fn unused(&self, cases: &[Case]) -> Vec<String> {
        let mut unused = Vec::new();
        for (kind, labels) in &self.cases {
            let is_labelled = |case: &&Case| case.kind == *kind && !case.name.ends_with(WHOLE_SUFFIX);
            let mut left: Vec<&Case> = cases.iter().filter(is_labelled).collect();
            for label in labels {
                let named: Vec<&Case> = left.extract_if(.., |case| label.names.contains(&case.name)).collect();
                let patterns = label.names.unmatched(&named);
                unused.extend(patterns.map(|pattern| format!("{LABELS_FILE}: {kind}/{pattern} labels no case")));
                let is_idle = |part: &&Part| named.iter().all(|case| part.of(&case.expect).is_null());
                let parts = label.compare.iter().filter(is_idle);
                unused.extend(parts.map(|part| format!("{LABELS_FILE}: in {kind}, {part} selects nothing")));
            }
        }
        let unknown = self.library_only.keys().filter(|kind| cases.iter().all(|case| case.kind != **kind));
        unused.extend(unknown.map(|kind| format!("{LABELS_FILE}: {kind} has no cases")));
        unused
    }

    fn each(&self) -> impl Iterator<Item = (&String, &Label)> {
        self.cases.iter().flat_map(|(kind, labels)| labels.iter().map(move |label| (kind, label)))
    }
}

/// Describes a TOML error on one line. The error's `Display` takes several lines, because it quotes the source.
fn toml_error(path: &Path, bytes: &[u8], error: &toml::de::Error) -> LoadError {
    let before = bytes.iter().take(error.span().map_or(0, |span| span.start));
    let line = 1 + before.filter(|byte| **byte == b'\n').count();
    LoadError::new(path, format!("line {line}: {}", error.message()))
}
