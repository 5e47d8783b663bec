//! Every specification's conformance suite, with its vectors built in.

use std::path::Path;

use globset::Glob;
use hindlog_conformance::{Case, CaseError, CaseResult, External, LoadError, Outcome, Run, Suite};
use include_dir::{Dir, include_dir};
use serde_json::Value;

use crate::failure::usage;
use anyhow::Result;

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

/// The cases to run. There is at least one.
pub struct Selection(Vec<(Suite, Case)>);

impl Selection {
    /// The cases of one suite or of all, built in or at `vectors`, whose names match `pattern`.
    pub fn load(only: Option<&str>, vectors: Option<&Path>, pattern: Option<&str>) -> Result<Self> {
        let glob = pattern
            .map(Glob::new)
            .transpose()
            .map_err(|error| usage(error.to_string()))?
            .map(|glob| glob.compile_matcher());
        let mut selected = Vec::new();
        for suite in SUITES.into_iter().filter(|suite| only.is_none_or(|name| name == suite.name)) {
            let cases = vectors
                .map_or_else(|| built_in(&suite), |path| suite.cases_at(path))
                .map_err(|error| usage(error.to_string()))?;
            let is_named = |case: &Case| {
                let Case { kind, name, .. } = case;
                let names = [name.clone(), format!("{kind}/{name}"), format!("{}/{kind}/{name}", suite.name)];
                glob.as_ref()
                    .is_none_or(|glob| names.iter().any(|name| glob.is_match(name) || Some(&**name) == pattern))
            };
            selected.extend(cases.into_iter().filter(is_named).map(|case| (suite, case)));
        }
        match (selected.is_empty(), pattern, vectors) {
            (false, ..) => Ok(Self(selected)),
            (true, Some(pattern), _) => Err(usage(format!("no case matches {pattern:?}"))),
            (true, None, path) => {
                let folder = path.unwrap_or(FIXTURES.path()).display();
                Err(usage(format!("{folder}: it holds neither case files nor an upstream checkout's vectors")))
            }
        }
    }

    pub fn run_built_in(&self) -> Run {
        self.run("hindlog", |suite, kind, input| (suite.run)(kind, input))
    }

    pub fn run_against(&self, name: &str, mut other: External) -> Run {
        self.run(name, |suite, kind, input| other.answer(suite.name, kind, input))
    }

    fn run(&self, name: &str, mut answer: impl FnMut(&Suite, &str, &Value) -> Result<Value, CaseError>) -> Run {
        let result = |(suite, case): &(Suite, Case)| {
            CaseResult::new(suite.name, case, Outcome::of(case, |kind, input| answer(suite, kind, input)))
        };
        Run::new(name, self.0.iter().map(result).collect())
    }
}

fn built_in(suite: &Suite) -> Result<Vec<Case>, LoadError> {
    let files = FIXTURES.get_dir(suite.name).into_iter().flat_map(Dir::files);
    let files = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "json"));
    let cases: Vec<_> =
        files.map(|file| suite.cases_of_file(file.path(), file.contents())).collect::<Result<_, _>>()?;
    Ok(cases.concat())
}
