//! The pages under `docs/conformance/`: their generated parts are current, and the cases that they cite exist.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use glob::Pattern;
use serde::Deserialize;

use crate::support::Sandbox;

const MARKER: &str =
    "<!-- The rest of this page is generated from the cases. See \"Changing the suites\" in ../conformance.md. -->\n";

#[derive(Deserialize)]
struct Listing {
    cases: Vec<Case>,
    sections: Vec<Section>,
    kinds: Vec<Kind>,
}

#[derive(Deserialize)]
struct Case {
    suite: String,
    kind: String,
    name: String,
    section: Option<String>,
    why: Option<String>,
}

#[derive(Deserialize)]
struct Section {
    suite: String,
    section: String,
    title: String,
}

#[derive(Deserialize)]
struct Kind {
    suite: String,
    kind: String,
    scopes: Scopes,
    library_only: Option<String>,
}

#[derive(Deserialize)]
struct Scopes {
    draft: usize,
    peers: usize,
    policy: usize,
}

fn listing() -> Listing {
    serde_json::from_value(Sandbox::new().json(&["conformance", "list"], 0)).unwrap()
}

/// Returns each suite's name, the path of its page, and the part of that page which is not generated.
fn pages(listing: &Listing) -> Vec<(&str, PathBuf, String)> {
    let suites: BTreeSet<&str> = listing.kinds.iter().map(|kind| kind.suite.as_str()).collect();
    let read = |suite| {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../docs/conformance/{suite}.md"));
        let written = fs::read_to_string(&path).unwrap().split_once(MARKER).unwrap().0.to_string();
        (suite, path, written)
    };
    suites.into_iter().map(read).collect()
}

/// Groups cases by their kind and reading, and returns each group's reading and its cell of names.
fn readings<'a>(cases: impl Iterator<Item = &'a Case>, listing: &Listing) -> Vec<(&'a str, String)> {
    let mut groups: Vec<(&Case, &str, Vec<String>)> = Vec::new();
    for (case, why) in cases.filter_map(|case| Some((case, case.why.as_deref()?))) {
        let name = format!("`{}`", case.name);
        match groups.iter_mut().find(|(first, reading, _)| first.kind == case.kind && *reading == why) {
            Some((.., names)) => names.push(name),
            None => groups.push((case, why, vec![name])),
        }
    }
    let cell = |first: &Case, names: &[String]| {
        let is_sibling =
            |case: &&Case| (&case.suite, &case.kind) == (&first.suite, &first.kind) && !case.name.ends_with(":whole");
        if listing.cases.iter().filter(is_sibling).count() == names.len() {
            format!("All of `{}`", first.kind)
        } else {
            format!("`{}`: {}", first.kind, names.join(", "))
        }
    };
    groups.into_iter().map(|(first, why, names)| (why, cell(first, &names))).collect()
}

fn table(title: &str, headings: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let rows: String = rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
    format!("\n## {title}\n\n| {} |\n|{}\n{rows}", headings.join(" | "), "---|".repeat(headings.len()))
}

fn generated(suite: &str, listing: &Listing) -> String {
    let cases = || listing.cases.iter().filter(|case| case.suite == suite);
    let kinds =
        listing.kinds.iter().filter(|kind| kind.suite == suite).map(|Kind { kind, scopes, library_only, .. }| {
            let counts = [scopes.draft, scopes.peers, scopes.policy].map(|count| count.to_string());
            [format!("`{kind}`")].into_iter().chain(counts).chain([library_only.clone().unwrap_or_default()]).collect()
        });
    let mut demanded = Vec::new();
    for Section { section, title, .. } in listing.sections.iter().filter(|section| section.suite == suite) {
        let mut rows = readings(cases().filter(|case| case.section.as_ref() == Some(section)), listing);
        if rows.is_empty() {
            rows.push(("", "No case".into()));
        }
        demanded.extend(rows.into_iter().map(|(why, names)| vec![format!("{section} {title}"), why.into(), names]));
    }
    let others = readings(cases().filter(|case| case.section.is_none()), listing);
    [
        table(
            "Kinds of case",
            &["Kind", "`draft`", "`peers`", "`policy`", "Why it exercises only the library"],
            kinds.collect(),
        ),
        table("What the text demands (model-labelled)", &["Section", "Demand", "Cases"], demanded),
        table(
            "What the text does not demand (model-labelled)",
            &["Why not", "Cases"],
            others.into_iter().map(|(why, names)| vec![why.into(), names]).collect(),
        ),
    ]
    .concat()
}

#[test]
fn the_generated_part_of_each_page_is_current() {
    let listing = listing();
    for (suite, path, written) in pages(&listing) {
        let page = format!("{written}{MARKER}{}", generated(suite, &listing));
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(&path, &page).unwrap();
        }
        let is_current = fs::read_to_string(&path).unwrap() == page;
        assert!(is_current, "docs/conformance/{suite}.md is stale; run this test with UPDATE_DOCS=1");
    }
}

#[test]
fn every_case_that_a_page_cites_exists() {
    let listing = listing();
    let mut cited = 0;
    for (suite, _, written) in pages(&listing) {
        for span in written.split('`').skip(1).step_by(2) {
            let Some((kind, name)) = span.split_once('/') else { continue };
            // A page may cite another suite's cases, after the suite's name.
            let is_citable = |case: &&Case| case.kind == kind && (case.suite == suite || written.contains(&case.suite));
            let cases: Vec<_> = listing.cases.iter().filter(is_citable).collect();
            if !cases.is_empty() {
                let glob = Pattern::new(name).unwrap();
                assert!(cases.iter().any(|case| glob.matches(&case.name)), "{suite}.md cites {span}");
                cited += 1;
            }
        }
    }
    assert!(cited > 100, "{cited}");
}
