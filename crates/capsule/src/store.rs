//! The checks that need a whole store (§6, checks 6 and 9), in a stream.
//!
//! [`check_record`] does all that one record allows, so records can be checked in parallel. Their [`Summary`]s then
//! go to a [`StoreCheck`] in ledger order. It keeps 34 bytes a record, and 48 more for one whose parent is not the
//! record just before it.

use std::collections::HashSet;

use hindlog_wire::Digest;
use hindlog_wire::json::Value;

use crate::class1::{self, Class1Finding, Class1Report, Code};
use crate::{Capsule, ProvenanceMode, Relation, VerdictClass};

/// What the checks across records need to know of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    carried: Option<Carried>,
    parent: Option<(Id, Tie)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Carried {
    id: Id,
    backfilled: bool,
}

/// Ids are compared as the text that was carried, whether or not it is well formed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Id {
    WellFormed(Digest),
    HashOfOtherText(Digest),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Tie {
    Supersedes,
    Duplicates,
    Other,
}

impl Id {
    fn of(value: &Value) -> Option<Self> {
        let text = value.as_str()?;
        Some(text.parse().map_or_else(|_| Self::HashOfOtherText(Digest::of(text)), Self::WellFormed))
    }
}

/// Class 1 on one item of a store, taking its parent as present until [`StoreCheck::finish`] says otherwise.
/// An item that is a bare string fails, but stands for a record with that id.
pub fn check_record(item: &Value) -> (Class1Report, Summary) {
    let report = class1::verify_in_store(item, |_| true);
    let backfilled = report.derived.is_some_and(|derived| derived.provenance_mode == Some(ProvenanceMode::Backfilled));
    let carried = Id::of(item.get("capsule_id").unwrap_or(item)).map(|id| Carried { id, backfilled });
    let chain = &item["chain"];
    let tie = match &chain["relation"] {
        relation if *relation == Relation::SUPERSEDES => Tie::Supersedes,
        relation if *relation == Relation::DUPLICATES => Tie::Duplicates,
        _ => Tie::Other,
    };
    (report, Summary { carried, parent: Id::of(&chain["parent_capsule_id"]).map(|id| (id, tie)) })
}

/// Every check on a store that fits in memory: one report for each item.
pub fn verify_all(items: &[Value]) -> Vec<Class1Report> {
    let mut store = StoreCheck::default();
    let mut reports = Vec::with_capacity(items.len());
    for (position, item) in (0..).zip(items) {
        let (report, summary) = check_record(item);
        store.push(position, summary);
        reports.push(report);
    }
    for (position, finding) in store.finish() {
        let findings = &mut reports[position as usize].findings;
        // A missing parent has its place among the findings of check 6. The others come last.
        let is_later =
            |other: &Class1Finding| other.check > Some(6) || other.code == Code::ReferenceDuplicatesChainParent;
        let place = findings.iter().position(is_later).filter(|_| finding.code == Code::ChainParentMissing);
        findings.insert(place.unwrap_or(findings.len()), finding);
    }
    reports
}

/// Gathers summaries. A parent counts as present if any item carries its id, wherever that is and even if it fails:
/// an edited record fails on its own line, and its child does not.
#[derive(Debug, Default)]
pub struct StoreCheck {
    carried: Vec<Carried>,
    children: Vec<Child>,
}

#[derive(Debug)]
struct Child {
    parent: Id,
    position: u64,
    tie: Tie,
    /// Whether the parent is backfilled, once it is found. Kept on the first child of each parent.
    parent_backfilled: Option<bool>,
}

impl StoreCheck {
    /// Takes the next record. `position` labels its findings, and must rise from call to call.
    pub fn push(&mut self, position: u64, summary: Summary) {
        if let Some((parent, tie)) = summary.parent {
            let settled = tie == Tie::Other && self.carried.last().is_some_and(|previous| previous.id == parent);
            if !settled {
                self.children.push(Child { parent, position, tie, parent_backfilled: None });
            }
        }
        self.carried.extend(summary.carried);
    }

    /// The findings that only the whole store shows, by position.
    pub fn finish(self) -> Vec<(u64, Class1Finding)> {
        let Self { carried, mut children } = self;
        children.sort_unstable_by_key(|child| (child.parent, child.position));
        for record in carried {
            let first = children.partition_point(|child| child.parent < record.id);
            if let Some(child) = children.get_mut(first).filter(|child| child.parent == record.id) {
                child.parent_backfilled = Some(record.backfilled);
            }
        }
        let mut findings = Vec::new();
        for siblings in children.chunk_by(|a, b| a.parent == b.parent) {
            judge_siblings(siblings, &mut findings);
        }
        findings.sort_by_key(|(position, _)| *position);
        findings
    }
}

fn judge_siblings(siblings: &[Child], findings: &mut Vec<(u64, Class1Finding)>) {
    let parent_backfilled = siblings.first().and_then(|first| first.parent_backfilled);
    let mut superseded = false;
    for child in siblings {
        let mut note = |finding| findings.push((child.position, finding));
        if parent_backfilled.is_none() {
            note(class1::parent_missing());
        }
        match child.tie {
            Tie::Supersedes if superseded => {
                note(Class1Finding::info(
                    6,
                    Code::ConcurrentSupersedes,
                    "an earlier record supersedes the same parent",
                ));
            }
            Tie::Supersedes => superseded = true,
            Tie::Duplicates => {
                note(Class1Finding::info(9, Code::DuplicateCollapsed, "this record and its parent count once"));
                if parent_backfilled == Some(true) {
                    note(Class1Finding::info(
                        9,
                        Code::DuplicateParentNotContemporaneous,
                        "the parent is backfilled too",
                    ));
                }
            }
            Tie::Other => {}
        }
    }
}

/// Finds the items that still wait for a decision (§5.5.4). It takes checked capsules only, so that a record that
/// fails can neither open an item nor close one.
#[derive(Debug, Default)]
pub struct OpenItems {
    opened: Vec<Digest>,
    superseded: HashSet<Digest>,
}

impl OpenItems {
    /// Takes the next capsule.
    pub fn push(&mut self, capsule: &Capsule) {
        if VerdictClass::stays_open(&capsule.value()["disposition"]["verdict_class"]) {
            self.opened.push(capsule.id());
        }
        if capsule.value()["chain"]["relation"] == Relation::SUPERSEDES {
            self.superseded.extend(capsule.parent());
        }
    }

    /// The ids of the open items, each once, in ledger order.
    pub fn finish(mut self) -> Vec<Digest> {
        self.opened.retain(|id| self.superseded.insert(*id));
        self.opened
    }
}
