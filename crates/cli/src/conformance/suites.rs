//! Every specification's conformance suite, with its vectors built in.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use glob::Pattern;
use hindlog_conformance::{Case, CaseError, CaseResult, External, LabelledCases, Labels, LoadError, Run, Scope, Suite};
use include_dir::{Dir, include_dir};
use serde_json::Value;

use super::on_store::{self, Departures};
use crate::failure::usage;

/// Every suite, from the lowest layer up.
pub const SUITES: [Suite; 8] = [
    hindlog_capsule::conformance::SUITE,
    hindlog_local_log::conformance::SUITE,
    hindlog_evidence_layer::conformance::SUITE,
    hindlog_evidence_request::conformance::SUITE,
    hindlog_evidence_request::conformance::PERSONAL_HISTORY_SUITE,
    hindlog_evidence_bundle::conformance::SUITE,
    hindlog_history::conformance::SUITE,
    hindlog_halo_analysis::conformance::SUITE,
];

static FIXTURES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/fixtures");

/// The flags that choose cases.
#[derive(Args)]
pub struct Filter {
    /// One suite [default: all]
    #[arg(value_parser = SUITES.map(|suite| suite.name))]
    pub suite: Option<String>,
    /// Only the cases whose name, KIND/NAME or SUITE/KIND/NAME matches
    #[arg(long, value_name = "GLOB")]
    pub case: Option<String>,
    #[command(flatten)]
    pub source: Source,
}

/// The flags that say where cases come from, and on whose authority.
#[derive(Args)]
pub struct Source {
    /// Only what the specification demands, what existing implementations do besides, or this project's own rules
    #[arg(long, value_parser = scope_parser())]
    scope: Option<Scope>,
    /// Read the cases from here: case files, or an upstream checkout in its own layout
    #[arg(long, value_name = "DIR")]
    vectors: Option<PathBuf>,
}

fn scope_parser() -> impl TypedValueParser<Value = Scope> {
    PossibleValuesParser::new(Scope::ALL.iter().map(|scope| scope.as_str())).try_map(|word| word.parse::<Scope>())
}

/// The chosen cases of one suite.
pub struct SuiteCases {
    pub suite: Suite,
    pub labels: Labels,
    pub cases: Vec<Case>,
}

impl SuiteCases {
    /// Returns why a kind exercises only the library, if it does.
    pub fn library_only(&self, kind: &str) -> Option<&str> {
        self.labels.library_only.get(kind).map(String::as_str)
    }
}

/// The chosen cases. There is at least one.
pub struct Selection(Vec<SuiteCases>);

impl Selection {
    pub fn load(filter: &Filter) -> Result<Self> {
        let Filter { suite: only, case: pattern, source: Source { scope, vectors } } = filter;
        let mut selection = Self(Vec::new());
        for suite in SUITES.into_iter().filter(|suite| only.as_ref().is_none_or(|name| name == suite.name)) {
            let loaded = vectors.as_ref().map_or_else(|| built_in(&suite), |path| suite.load(path));
            let LabelledCases { cases, labels } = loaded.map_err(|error| usage(error.to_string()))?;
            selection.0.push(SuiteCases { suite, labels, cases });
        }
        let folder = vectors.as_deref().unwrap_or(FIXTURES.path()).display();
        selection.keep(
            |_, _| true,
            || format!("{folder}: it holds neither case files nor an upstream checkout's vectors"),
        )?;
        if let Some(pattern) = pattern {
            let glob = Pattern::new(pattern).map_err(|error| usage(format!("{pattern:?}: {error}")))?;
            let is_named = |suite: &Suite, Case { kind, name, .. }: &Case| {
                let names = [name.clone(), format!("{kind}/{name}"), format!("{}/{kind}/{name}", suite.name)];
                names.iter().any(|name| glob.matches(name) || name == pattern)
            };
            selection.keep(is_named, || format!("no case matches {pattern:?}"))?;
        }
        if let Some(scope) = scope {
            selection.keep(|_, case| case.scope == *scope, || format!("none of these cases has the scope {scope}"))?;
        }
        Ok(selection)
    }

    /// Drops the cases that are not wanted, and fails with `complaint` if none is left.
    fn keep(&mut self, is_wanted: impl Fn(&Suite, &Case) -> bool, complaint: impl FnOnce() -> String) -> Result<()> {
        for SuiteCases { suite, cases, .. } in &mut self.0 {
            cases.retain(|case| is_wanted(suite, case));
        }
        self.0.retain(|of| !of.cases.is_empty());
        if self.0.is_empty() { Err(usage(complaint())) } else { Ok(()) }
    }

    pub fn suites(&self) -> &[SuiteCases] {
        &self.0
    }

    pub fn run_built_in(&self) -> Run {
        self.run("hindlog", |suite, kind, input| (suite.run)(kind, input))
    }

    pub fn run_against(&self, name: &str, mut other: External) -> Run {
        self.run(name, |suite, kind, input| other.answer(suite.name, kind, input))
    }

    pub fn run_on_store(mut self) -> Result<Run> {
        let (suite, kind) = (on_store::SUITE, on_store::KIND);
        self.keep(
            |of, case| of.name == suite && case.kind == kind,
            || format!("only the cases in {suite}/{kind} run on a store"),
        )?;
        let departures = Departures::built_in()?;
        Ok(Run::new("hindlog, on a store", self.cases().map(|(_, case)| departures.run(case)).collect()))
    }

    fn run(&self, name: &str, mut answer: impl FnMut(&Suite, &str, &Value) -> Result<Value, CaseError>) -> Run {
        let result =
            |(suite, case): (&Suite, &Case)| CaseResult::of(suite.name, case, |kind, input| answer(suite, kind, input));
        Run::new(name, self.cases().map(result).collect())
    }

    fn cases(&self) -> impl Iterator<Item = (&Suite, &Case)> {
        self.0.iter().flat_map(|of| of.cases.iter().map(|case| (&of.suite, case)))
    }
}

fn built_in(suite: &Suite) -> Result<LabelledCases, LoadError> {
    let files = FIXTURES.get_dir(suite.name).into_iter().flat_map(Dir::files);
    suite.load_files(files.map(|file| (file.path(), file.contents())))
}
