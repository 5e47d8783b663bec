//! The checks that need a whole store (§6, checks 6 and 9), in a form that can be streamed.
//!
//! [`check_record`] runs every check that needs only one record, so records can be checked in parallel. Their
//! [`Summary`]s then go to a [`StoreCheck`] in ledger order. That keeps 34 bytes per record, and 48 more for a record
//! whose parent is not the record just before it.

use std::collections::HashSet;

use hindlog_wire::Digest;
use hindlog_wire::json::Value;

use crate::class1::{self, Class1Finding, Class1Report, Code};
use crate::{Capsule, ProvenanceMode, Relation, VerdictClass};

/// The facts about one record that [`StoreCheck`] needs: its id, and its link to its parent.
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

/// An id as a record spells it. Malformed ids are compared too, by the hash of their text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Id {
    WellFormed(Digest),
    HashOfOtherText(Digest),
}

/// A record's `chain.relation`, reduced to the values that the store's checks tell apart.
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

/// Runs Class 1 on one item of a store. The parent is assumed to exist; [`StoreCheck::finish`] reports it if it does
/// not. An item that is a bare string fails, but counts as a record with that id when parents are looked up.
pub fn check_record(item: &Value) -> (Class1Report, Summary) {
    let report = class1::verify_in_store(item, |_| true);
    let backfilled = report.derived.is_some_and(|derived| derived.provenance_mode == Some(ProvenanceMode::Backfilled));
    let carried = Id::of(item.get("capsule_id").unwrap_or(item)).map(|id| Carried { id, backfilled });
    let chain = &item["chain"];
    let tie = match &chain["relation"] {
        relation if *relation == Relation::SUPERSEDES => Tie::Supersedes,
        _ if is_duplicate(item) => Tie::Duplicates,
        _ => Tie::Other,
    };
    (report, Summary { carried, parent: Id::of(&chain["parent_capsule_id"]).map(|id| (id, tie)) })
}

/// Returns whether `capsule` repeats its chain parent. §5.4.3 has such a pair counted once, as the parent.
pub fn is_duplicate(capsule: &Value) -> bool {
    capsule["chain"]["relation"] == Relation::DUPLICATES
}

/// Runs every check on a store that fits in memory, and returns one report per item.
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
        // A missing parent is inserted among the findings of check 6. The other store findings are appended.
        let is_later =
            |other: &Class1Finding| other.check > Some(6) || other.code == Code::ReferenceDuplicatesChainParent;
        match findings.iter().position(is_later) {
            Some(place) if finding.code == Code::ChainParentMissing => findings.insert(place, finding),
            _ => findings.push(finding),
        }
    }
    reports
}

/// Checks the links between records, from their summaries.
///
/// A parent counts as present if any item has its id, at any position, and even if that item fails. An edited record
/// therefore fails by itself, and does not also fail its child.
#[derive(Debug, Default)]
pub struct StoreCheck {
    carried: Vec<Carried>,
    children: Vec<Child>,
    /// Whether the last of `carried` came from [`StoreCheck::push_id`].
    ends_with_id: bool,
}

#[derive(Debug)]
struct Child {
    parent: Id,
    position: u64,
    tie: Tie,
    /// Whether the parent is backfilled, or `None` while it has not been found. Set only on the first child of each
    /// parent.
    parent_backfilled: Option<bool>,
}

impl StoreCheck {
    /// Adds the next record. `position` labels the record's findings, and must increase from call to call.
    pub fn push(&mut self, position: u64, summary: Summary) {
        if let Some((parent, tie)) = summary.parent {
            // The usual record follows its parent directly and can cause no finding, so it is not kept.
            let follows_parent = tie == Tie::Other && self.carried.last().is_some_and(|previous| previous.id == parent);
            if !follows_parent {
                self.children.push(Child { parent, position, tie, parent_backfilled: None });
            }
        }
        self.carried.extend(summary.carried);
        self.ends_with_id = false;
    }

    /// Adds a pruned record, of which only the id is left. Of several consecutive ones only the last is kept, because
    /// only that record can be the parent of a later record in the same chain.
    pub fn push_id(&mut self, id: Digest) {
        if std::mem::replace(&mut self.ends_with_id, true) {
            self.carried.pop();
        }
        self.carried.push(Carried { id: Id::WellFormed(id), backfilled: false });
    }

    /// Returns the findings that need the whole store, each with its record's position, sorted by position.
    pub fn finish(self) -> Vec<(u64, Class1Finding)> {
        self.finish_after(|_| false)
    }

    /// Like [`StoreCheck::finish`], for the later part of a store. `is_earlier` says whether the part that was left out
    /// has a record with an id.
    pub fn finish_after(self, is_earlier: impl Fn(Digest) -> bool) -> Vec<(u64, Class1Finding)> {
        let Self { carried, mut children, .. } = self;
        children.sort_unstable_by_key(|child| (child.parent, child.position));
        for record in carried {
            let first = children.partition_point(|child| child.parent < record.id);
            if let Some(child) = children.get_mut(first).filter(|child| child.parent == record.id) {
                child.parent_backfilled = Some(record.backfilled);
            }
        }
        let mut findings = Vec::new();
        for siblings in children.chunk_by_mut(|a, b| a.parent == b.parent) {
            if let [Child { parent: Id::WellFormed(id), parent_backfilled: found @ None, .. }, ..] = siblings
                && is_earlier(*id)
            {
                *found = Some(false);
            }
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

/// Finds the capsules that still wait for a decision (§5.5.4). It accepts only verified capsules, so that an invalid
/// record can neither open an item nor close one.
#[derive(Debug, Default)]
pub struct OpenItems {
    opened: Vec<Digest>,
    superseded: HashSet<Digest>,
}

impl OpenItems {
    /// Adds the next capsule, in ledger order.
    pub fn push(&mut self, capsule: &Capsule) {
        if VerdictClass::stays_open(&capsule.value()["disposition"]["verdict_class"]) {
            self.opened.push(capsule.id());
        }
        if capsule.value()["chain"]["relation"] == Relation::SUPERSEDES {
            self.superseded.extend(capsule.parent());
        }
    }

    /// Returns the ids of the open items in ledger order, without duplicates.
    pub fn finish(mut self) -> Vec<Digest> {
        // Inserting each id also drops its later duplicates.
        self.opened.retain(|id| self.superseded.insert(*id));
        self.opened
    }
}
