//! `conformance list` and `conformance show`.

use std::collections::BTreeMap;

use clap::Args;
use hindlog_conformance::{Case, Scope};
use serde::Serialize;
use serde_json::json;

use super::suites::{Filter, Selection, Source, SuiteCases};
use crate::output::{Output, Tone};
use crate::{Context, Exit, Outcome};

/// List the cases, each with its scope and the section that demands its result
#[derive(Args)]
#[command(after_help = "Examples:
  hindlog conformance list capsule --scope draft
  hindlog conformance list local-log --sections")]
pub struct List {
    #[command(flatten)]
    filter: Filter,
    /// List the specification's sections instead, with the cases that cover each
    #[arg(long, conflicts_with = "kinds")]
    sections: bool,
    /// List the kinds of case instead, and say which exercise only the library
    #[arg(long)]
    kinds: bool,
}

/// Show a case whole: its section, its input and the output that it expects
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog conformance show capsule/verify/failed-unattested")]
pub struct Show {
    /// A case's name, KIND/NAME or SUITE/KIND/NAME, or a glob for several
    case: String,
    #[command(flatten)]
    source: Source,
}

#[derive(Serialize)]
struct Listing<'a> {
    cases: Vec<CaseRow<'a>>,
    sections: Vec<SectionRow<'a>>,
    kinds: Vec<KindRow<'a>>,
}

#[derive(Serialize)]
struct CaseRow<'a> {
    suite: &'a str,
    kind: &'a str,
    name: &'a str,
    scope: Scope,
    section: Option<&'a str>,
    why: Option<&'a str>,
}

#[derive(Serialize)]
struct SectionRow<'a> {
    suite: &'a str,
    section: &'a str,
    title: &'a str,
    /// Each as KIND/NAME.
    cases: Vec<String>,
}

#[derive(Serialize)]
struct KindRow<'a> {
    suite: &'a str,
    kind: &'a str,
    scopes: BTreeMap<Scope, usize>,
    /// Why these cases exercise only the library, or `None` if the command runs the same code.
    library_only: Option<&'a str>,
}

#[derive(Serialize)]
struct WholeCase<'a> {
    suite: &'a str,
    specification: &'a str,
    section_title: Option<&'a str>,
    library_only: Option<&'a str>,
    #[serde(flatten)]
    case: &'a Case,
}

impl List {
    pub fn run(self, context: &mut Context) -> Outcome {
        let selection = Selection::load(&self.filter)?;
        let listing = Listing {
            cases: selection.suites().iter().flat_map(case_rows).collect(),
            sections: selection.suites().iter().flat_map(section_rows).collect(),
            kinds: selection.suites().iter().flat_map(kind_rows).collect(),
        };
        context.out.result(&listing, |out, listing| {
            if self.sections {
                print_sections(out, &listing.sections);
            } else if self.kinds {
                print_kinds(out, &listing.kinds);
            } else {
                print_cases(out, &listing.cases);
            }
        });
        Ok(Exit::Done)
    }
}

fn case_rows(of: &SuiteCases) -> impl Iterator<Item = CaseRow<'_>> {
    of.cases.iter().map(|case| CaseRow {
        suite: of.suite.name,
        kind: &case.kind,
        name: &case.name,
        scope: case.scope,
        section: case.section.as_deref(),
        why: case.why.as_deref(),
    })
}

/// Returns a row for every section that the labels list, covered or not, and for any other that a case names.
fn section_rows(of: &SuiteCases) -> Vec<SectionRow<'_>> {
    let row = |section, title| SectionRow { suite: of.suite.name, section, title, cases: Vec::new() };
    let mut rows: Vec<_> = of.labels.sections.iter().map(|(section, title)| row(section, title)).collect();
    for case in &of.cases {
        let Some(section) = &case.section else { continue };
        let name = format!("{}/{}", case.kind, case.name);
        match rows.iter_mut().find(|row| row.section == section) {
            Some(row) => row.cases.push(name),
            None => rows.push(SectionRow { cases: vec![name], ..row(section, "") }),
        }
    }
    rows
}

fn kind_rows(of: &SuiteCases) -> impl Iterator<Item = KindRow<'_>> {
    let mut kinds: BTreeMap<&str, BTreeMap<Scope, usize>> = BTreeMap::new();
    for case in &of.cases {
        let scopes = kinds.entry(&case.kind).or_insert_with(|| Scope::ALL.iter().map(|scope| (*scope, 0)).collect());
        *scopes.entry(case.scope).or_default() += 1;
    }
    kinds.into_iter().map(|(kind, scopes)| KindRow {
        suite: of.suite.name,
        kind,
        scopes,
        library_only: of.library_only(kind),
    })
}

fn print_cases(out: &mut Output, cases: &[CaseRow<'_>]) {
    let rows = cases.iter().map(|case| {
        let section = case.section.map(|number| format!("§{number}")).unwrap_or_default();
        [case.scope.to_string(), section, format!("{}/{}/{}", case.suite, case.kind, case.name)]
    });
    out.table(["scope", "section", "case"], rows);
}

fn print_sections(out: &mut Output, sections: &[SectionRow<'_>]) {
    if sections.is_empty() {
        out.line("No specification demands the result of any of these cases.");
    }
    for SectionRow { suite, section, title, cases } in sections {
        let tone = if cases.is_empty() { Tone::Caution } else { Tone::Good };
        let count = if cases.is_empty() { "no case".into() } else { cases.len().to_string() };
        out.labelled(tone, &format!("{suite} §{section} {title}"), format_args!(": {count}"));
        cases.iter().for_each(|case| out.line(format_args!("  {case}")));
    }
}

fn print_kinds(out: &mut Output, kinds: &[KindRow<'_>]) {
    let rows = kinds.iter().map(|row| {
        let [draft, peers, policy] =
            [Scope::Draft, Scope::Peers, Scope::Policy].map(|scope| format!("{:>5}", row.scopes[&scope]));
        [row.suite.into(), row.kind.into(), draft, peers, policy, row.library_only.unwrap_or_default().into()]
    });
    out.table(["suite", "kind", "draft", "peers", "policy", "library only"], rows);
}

impl Show {
    pub fn run(self, context: &mut Context) -> Outcome {
        let selection = Selection::load(&Filter { suite: None, case: Some(self.case), source: self.source })?;
        let cases: Vec<_> = selection.suites().iter().flat_map(whole_cases).collect();
        context.out.result(&json!({ "cases": cases }), |out, _| {
            for (index, case) in cases.iter().enumerate() {
                if index > 0 {
                    out.line("");
                }
                print_whole(out, case);
            }
        });
        Ok(Exit::Done)
    }
}

fn whole_cases(of: &SuiteCases) -> impl Iterator<Item = WholeCase<'_>> {
    of.cases.iter().map(|case| WholeCase {
        suite: of.suite.name,
        specification: of.suite.specification,
        section_title: case.section.as_ref().and_then(|section| of.labels.title(section)),
        library_only: of.library_only(&case.kind),
        case,
    })
}

fn print_whole(out: &mut Output, whole: &WholeCase<'_>) {
    let WholeCase { suite, specification, section_title, library_only, case } = *whole;
    let title = section_title.unwrap_or_default();
    let parts: Vec<_> = case.compare.iter().map(ToString::to_string).collect();
    let fields = [
        ("case", Some(format!("{suite}/{}/{}", case.kind, case.name))),
        ("specification", Some(specification.into())),
        ("scope", Some(case.scope.to_string())),
        ("section", Some(case.section.as_ref().map_or("none".into(), |number| format!("§{number} {title}")))),
        ("why", case.why.clone()),
        ("compared", Some(if parts.is_empty() { "all that is expected".into() } else { parts.join(", ") })),
        ("library only", library_only.map(String::from)),
        ("skipped", case.skip.clone()),
    ];
    out.present_fields(fields);
    out.lines(&format!("input {:#}\nexpected {:#}", case.input, case.expect));
}
