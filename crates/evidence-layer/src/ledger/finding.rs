//! The findings of a ledger check.

use std::collections::HashMap;

use hindlog_capsule::class1::{self, DeclaredRetention, Severity};

pub(super) const UNREADABLE: &str = "line_unreadable";
/// How many findings of one severity are kept. The rest are only counted.
const MOST_KEPT: usize = 1000;

/// The location of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spot {
    /// The line at this position of the log, counted from 1.
    Line(u64),
    /// The checkpoint at this index, counted from 0, in the list beside the ledger.
    Checkpoint(usize),
    /// The ledger as a whole.
    Whole,
}

/// Which check a finding belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// The checks of a single line, and of its link to its parent.
    Line,
    /// The checks of a checkpoint, and of the lines that it covers.
    Checkpoint,
    /// The check that each signer is trusted.
    Signer,
    /// The check that the ledger extends an earlier signed state.
    Earlier,
}

/// An error, warning or note from a ledger check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LedgerFinding {
    /// The line or checkpoint that the finding is about.
    pub spot: Spot,
    /// The check that produced the finding.
    pub topic: Topic,
    /// How serious the finding is. Only an error fails the ledger.
    pub severity: Severity,
    /// The check's number in the capsule draft, if that draft defines the check.
    pub check: Option<u8>,
    /// A stable, machine-readable code, such as `checkpoint_mismatch`.
    pub code: &'static str,
    /// A human-readable explanation. Its wording may change.
    pub detail: String,
}

impl LedgerFinding {
    pub(super) fn error(topic: Topic, code: &'static str, detail: impl ToString) -> Self {
        Self { spot: Spot::Whole, topic, severity: Severity::Error, check: None, code, detail: detail.to_string() }
    }

    /// Returns whether this finding fails the ledger.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Returns whether the line could not be parsed as JSON, as opposed to parsing and then failing a check.
    pub fn is_unreadable(&self) -> bool {
        self.code == UNREADABLE
    }
}

impl From<class1::Class1Finding> for LedgerFinding {
    fn from(finding: class1::Class1Finding) -> Self {
        let class1::Class1Finding { check, severity, code, detail } = finding;
        Self { severity, check, ..Self::error(Topic::Line, code.as_str(), detail) }
    }
}

impl From<&DeclaredRetention> for LedgerFinding {
    fn from(declared: &DeclaredRetention) -> Self {
        Self { severity: Severity::Info, ..Self::error(Topic::Line, DeclaredRetention::CODE, declared) }
    }
}

/// Collects findings in bounded memory. Findings beyond the limit are dropped but still counted.
#[derive(Debug, Default)]
pub(super) struct Findings {
    pub kept: Vec<LedgerFinding>,
    pub left_out: u64,
    pub errors_by_topic: HashMap<Topic, u64>,
    kept_by_severity: HashMap<Severity, usize>,
}

impl Findings {
    pub fn add(&mut self, spot: Spot, finding: LedgerFinding) {
        if finding.is_error() {
            *self.errors_by_topic.entry(finding.topic).or_default() += 1;
        }
        let kept = self.kept_by_severity.entry(finding.severity).or_default();
        if *kept < MOST_KEPT {
            *kept += 1;
            self.kept.push(LedgerFinding { spot, ..finding });
        } else {
            self.left_out += 1;
        }
    }
}
