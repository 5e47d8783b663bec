//! The results of a run: tallies per kind, as data and as JUnit XML.

use std::collections::BTreeMap;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;
use serde_json::Value;

use crate::{Case, CaseError, Outcome, Part, Scope};

/// The number of cases with each outcome. A skip never counts as a pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// The number of cases that gave the expected output.
    pub passed: usize,
    /// The number of cases that gave another output, or none.
    pub failed: usize,
    /// The number of cases that were not run.
    pub skipped: usize,
}

impl<'a> FromIterator<&'a CaseResult> for Tally {
    fn from_iter<I: IntoIterator<Item = &'a CaseResult>>(results: I) -> Self {
        let mut tally = Self::default();
        for result in results {
            match result.outcome {
                Outcome::Passed => tally.passed += 1,
                Outcome::Failed(_) => tally.failed += 1,
                Outcome::Skipped(_) => tally.skipped += 1,
            }
        }
        tally
    }
}

/// How one case ended.
#[derive(Clone, Debug, Serialize)]
pub struct CaseResult {
    /// The name of the case's suite.
    pub suite: &'static str,
    /// The case's kind.
    pub kind: String,
    /// The case's name.
    pub name: String,
    /// The authority behind the case's expected result.
    pub scope: Scope,
    /// The number of the section that demands the result, if one does.
    pub section: Option<String>,
    /// The outcome. It serializes as `outcome`, plus `detail` for a failure or a skip.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// What was asked and answered. It is kept only for a failure.
    #[serde(flatten)]
    pub exchange: Option<Exchange>,
}

/// All that is needed to understand a failure without opening the case's file.
#[derive(Clone, Debug, Serialize)]
pub struct Exchange {
    /// What the case's section demands, or why the specification does not demand the result.
    pub why: Option<String>,
    /// The case's input.
    pub input: Value,
    /// The whole expected output.
    pub expect: Value,
    /// The only parts that were compared. If there are none, all of `expect` was compared.
    pub compare: Vec<Part>,
    /// The whole actual output, or `None` if the implementation gave none.
    pub output: Option<Value>,
}

impl CaseResult {
    /// Pairs `case` with its outcome.
    pub fn new(suite: &'static str, case: &Case, outcome: Outcome) -> Self {
        let Case { kind, name, scope, section, .. } = case;
        Self {
            suite,
            kind: kind.clone(),
            name: name.clone(),
            scope: *scope,
            section: section.clone(),
            outcome,
            exchange: None,
        }
    }

    /// Runs `case` as [`Outcome::of`] does, and keeps the exchange if the case fails.
    pub fn of(suite: &'static str, case: &Case, answer: impl FnOnce(&str, &Value) -> Result<Value, CaseError>) -> Self {
        let mut output = None;
        let outcome =
            Outcome::of(case, |kind, input| answer(kind, input).inspect(|given| output = Some(given.clone())));
        let exchange = matches!(outcome, Outcome::Failed(_)).then(|| {
            let Case { why, input, expect, compare, .. } = case.clone();
            Exchange { why, input, expect, compare, output }
        });
        Self { exchange, ..Self::new(suite, case, outcome) }
    }

    /// Returns the named lines that explain a failure to a reader. There are none for another outcome.
    pub fn explanation(&self) -> Vec<(&'static str, String)> {
        let Some(Exchange { why, input, expect, compare, output }) = &self.exchange else { return Vec::new() };
        let parts: Vec<_> = compare.iter().map(Part::to_string).collect();
        let lines = [
            (
                "section",
                Some(self.section.as_ref().map_or(format!("none; the scope is {}", self.scope), |n| format!("§{n}"))),
            ),
            ("why", why.clone()),
            ("input", Some(input.to_string())),
            ("expected", Some(expect.to_string())),
            ("actual", Some(output.as_ref().map_or("no output".into(), Value::to_string))),
            ("compared", (!parts.is_empty()).then(|| parts.join(", "))),
        ];
        lines.into_iter().filter_map(|(name, text)| Some((name, text?))).collect()
    }
}

/// The tally of one kind within one scope.
#[derive(Clone, Debug, Serialize)]
pub struct KindResult {
    /// The scope of these cases.
    pub scope: Scope,
    /// The name of the suite that these cases belong to.
    pub suite: &'static str,
    /// The kind of these cases.
    pub kind: String,
    /// The number of these cases with each outcome.
    #[serde(flatten)]
    pub tally: Tally,
}

/// One implementation's results.
#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// The implementation's name, or the command that started it.
    pub implementation: String,
    /// The tally of all cases.
    #[serde(flatten)]
    pub tally: Tally,
    /// One tally per scope, which keeps conformance to the specifications apart from the other results.
    pub scopes: BTreeMap<Scope, Tally>,
    /// One tally per kind, sorted by scope, suite and kind.
    pub kinds: Vec<KindResult>,
    /// The result of every case, in the same order as `kinds`.
    pub cases: Vec<CaseResult>,
}

impl Run {
    /// Sorts and tallies the results.
    pub fn new(implementation: impl Into<String>, mut cases: Vec<CaseResult>) -> Self {
        cases.sort_by(|a, b| group(a).cmp(&group(b)));
        let kinds = groups(&cases).map(|(first, cases)| KindResult {
            scope: first.scope,
            suite: first.suite,
            kind: first.kind.clone(),
            tally: cases.iter().collect(),
        });
        let tally_of = |scope| (scope, cases.iter().filter(|case| case.scope == scope).collect());
        Self {
            implementation: implementation.into(),
            tally: cases.iter().collect(),
            scopes: Scope::ALL.iter().copied().map(tally_of).collect(),
            kinds: kinds.collect(),
            cases,
        }
    }
}

/// Returns the runs as JUnit XML, with a test suite per implementation, scope and kind.
pub fn junit(runs: &[Run]) -> Result<String, quick_junit::SerializeError> {
    let mut report = quick_junit::Report::new("conformance");
    for run in runs {
        for (first, cases) in groups(&run.cases) {
            let class = format!("{}.{}.{}", first.scope.as_str(), first.suite, first.kind);
            let mut suite = TestSuite::new(format!("{}: {class}", run.implementation));
            suite.add_test_cases(cases.iter().map(|case| junit_case(case, &class)));
            report.add_test_suite(suite);
        }
    }
    report.to_string()
}

fn junit_case(case: &CaseResult, class: &str) -> TestCase {
    let (mut status, message) = match &case.outcome {
        Outcome::Passed => (TestCaseStatus::success(), ""),
        Outcome::Failed(why) => (TestCaseStatus::non_success(NonSuccessKind::Failure), why.as_str()),
        Outcome::Skipped(why) => (TestCaseStatus::skipped(), why.as_str()),
    };
    status.set_message(message);
    if case.exchange.is_some() {
        let lines = case.explanation().into_iter().map(|(name, text)| format!("{name}: {text}\n"));
        status.set_description(lines.collect::<String>());
    }
    let mut junit = TestCase::new(case.name.as_str(), status);
    junit.set_classname(class);
    junit
}

fn group(case: &CaseResult) -> (Scope, &str, &str) {
    (case.scope, case.suite, &case.kind)
}

fn groups(cases: &[CaseResult]) -> impl Iterator<Item = (&CaseResult, &[CaseResult])> {
    cases.chunk_by(|a, b| group(a) == group(b)).filter_map(|cases| Some((cases.first()?, cases)))
}
