//! Faults and remarks about single records, and which of them a reader is shown.

use std::collections::BTreeSet;
use std::fmt::Display;

use hindlog_capsule::class1::{Class1Finding, Severity};
use serde::Serialize;

use crate::VerifyReport;

/// The most rows of one severity that a terminal or a page shows.
const MOST_ROWS: usize = 20;
/// The shortest run of like findings that is folded into one row.
const SHORTEST_FOLDED: usize = 4;

/// A fault in one record or checkpoint, or a remark about one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct VerifyFinding {
    /// Only an error fails the verification.
    pub severity: Severity,
    /// A stable code for scripts.
    pub code: &'static str,
    /// The number of the check in the capsule draft, if the finding comes from one of those checks.
    pub check: Option<u8>,
    /// The record's position in the log, from 1.
    pub position: Option<u64>,
    /// The name of the file that holds the record.
    pub file: Option<String>,
    /// The line in that file, from 1.
    pub line: Option<u64>,
    /// What is wrong, as a phrase for people.
    pub detail: String,
}

/// A finding, with the like findings that directly follow it. One removed line fails every later checkpoint, and those
/// failures must not hide a second fault.
#[derive(Clone, Copy, Debug)]
pub struct FindingRow<'a> {
    /// The finding that the row shows.
    pub first: &'a VerifyFinding,
    /// The findings that are folded into the row.
    pub folded: &'a [VerifyFinding],
}

impl VerifyFinding {
    /// Returns a finding that has no place.
    pub(crate) fn new(severity: Severity, code: &'static str, detail: impl Display) -> Self {
        Self { severity, code, check: None, position: None, file: None, line: None, detail: detail.to_string() }
    }

    /// Says where the finding is, such as `capsules.jsonl, line 7`.
    pub fn place(&self) -> Option<String> {
        match (&self.file, self.line, self.position) {
            (Some(file), Some(line), Some(position)) if line != position => {
                Some(format!("{file}, line {line} (position {position})"))
            }
            (Some(file), Some(line), _) => Some(format!("{file}, line {line}")),
            (Some(file), None, None) => Some(file.clone()),
            (.., position) => position.map(|position| format!("position {position}")),
        }
    }

    fn is_continued_by(&self, next: &Self) -> bool {
        let number = |finding: &Self| finding.line.or(finding.position);
        (self.severity, self.code, &self.file) == (next.severity, next.code, &next.file)
            && number(self).map(|number| number.saturating_add(1)) == number(next)
    }
}

impl FindingRow<'_> {
    /// Says how many findings are folded into the row, and where they end.
    pub fn remainder(&self) -> Option<String> {
        let end = self.folded.last()?.place().map(|place| format!(", up to {place}")).unwrap_or_default();
        Some(format!("{} more like it follow{end}", self.folded.len()))
    }
}

impl VerifyReport {
    /// Returns the rows to show for the findings of one severity, in order, and the number of findings that are left out.
    /// The first row of each code is always among them.
    pub fn finding_rows(&self, severity: Severity) -> (Vec<FindingRow<'_>>, usize) {
        let mut rows = Vec::new();
        for run in self.findings.chunk_by(VerifyFinding::is_continued_by) {
            match run {
                [first, ..] if first.severity != severity => {}
                [first, folded @ ..] if run.len() >= SHORTEST_FOLDED => rows.push(FindingRow { first, folded }),
                _ => rows.extend(run.iter().map(|first| FindingRow { first, folded: &[] })),
            }
        }
        let mut unseen: BTreeSet<_> = rows.iter().map(|row| row.first.code).collect();
        let mut room_for_repeats = MOST_ROWS.saturating_sub(unseen.len());
        let mut left_out = 0;
        rows.retain(|row| {
            if unseen.remove(row.first.code) {
                return true;
            }
            if room_for_repeats == 0 {
                left_out += 1 + row.folded.len();
                return false;
            }
            room_for_repeats -= 1;
            true
        });
        (rows, left_out)
    }
}

impl From<&Class1Finding> for VerifyFinding {
    fn from(finding: &Class1Finding) -> Self {
        Self { check: finding.check, ..Self::new(finding.severity, finding.code.as_str(), &finding.detail) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;

    #[test]
    fn neither_a_run_nor_many_scattered_faults_hide_a_fault_of_another_kind() {
        let at = |code, line| VerifyFinding {
            file: Some("f".into()),
            line: Some(line),
            ..VerifyFinding::new(Severity::Error, code, "")
        };
        let mut report = VerifyReport::new(Kind::Ledger);
        report.findings.extend((1..=30).map(|line| at("run", line)));
        report.findings.extend((20..50).map(|line| at("scattered", line * 2)));
        report.findings.push(at("other", 500));

        let (rows, left_out) = report.finding_rows(Severity::Error);
        assert_eq!(rows[0].remainder().unwrap(), "29 more like it follow, up to f, line 30");
        assert_eq!((rows.len(), rows[19].first.code, left_out), (20, "other", 12));
        assert!(report.finding_rows(Severity::Warning).0.is_empty());
    }
}
