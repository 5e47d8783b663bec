//! What a ledger check notices, and where.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};

use hindlog_capsule::class1::{self, Severity};

pub(super) const UNREADABLE: &str = "line_unreadable";
/// How many findings of one severity are kept. The rest are only counted.
const MOST_KEPT: usize = 1000;

/// Where a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spot {
    /// At this position of the log, from 1.
    Line(u64),
    /// At this checkpoint of those given beside the lines, from 0.
    Checkpoint(usize),
    /// Nowhere in particular.
    Whole,
}

/// Which check a finding belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// A line by itself, or its chain.
    Line,
    /// A checkpoint, or the lines under it.
    Checkpoint,
    /// Who signed.
    Signer,
    /// The earlier state that the ledger must extend.
    Earlier,
}

/// One thing that was noticed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LedgerFinding {
    /// Where.
    pub spot: Spot,
    /// Under which check.
    pub topic: Topic,
    /// Only an error fails the ledger.
    pub severity: Severity,
    /// The number of the capsule draft's check, if it is one of those.
    pub check: Option<u8>,
    /// A stable word for it.
    pub code: &'static str,
    /// For people.
    pub detail: String,
}

impl LedgerFinding {
    pub(super) fn error(topic: Topic, code: &'static str, detail: impl ToString) -> Self {
        Self { spot: Spot::Whole, topic, severity: Severity::Error, check: None, code, detail: detail.to_string() }
    }

    /// Whether it fails the ledger.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Whether the line is not even JSON, as opposed to failing a check.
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

/// A bounded list, with exact counts.
#[derive(Debug, Default)]
pub(super) struct Findings {
    pub kept: Vec<LedgerFinding>,
    pub left_out: u64,
    pub errors_by_topic: HashMap<Topic, u64>,
    kept_by_severity: HashMap<Discriminant<Severity>, usize>,
}

impl Findings {
    pub fn add(&mut self, spot: Spot, finding: LedgerFinding) {
        if finding.is_error() {
            *self.errors_by_topic.entry(finding.topic).or_default() += 1;
        }
        let kept = self.kept_by_severity.entry(discriminant(&finding.severity)).or_default();
        if *kept < MOST_KEPT {
            *kept += 1;
            self.kept.push(LedgerFinding { spot, ..finding });
        } else {
            self.left_out += 1;
        }
    }
}
