//! Reports side by side.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::json::ByCell;
use super::markdown::{CAVEAT, CHANNEL_LEGEND, counted, label, observation, table};
use crate::text::joined;
use crate::{Cell, CellFinding, Report, escape_markdown};

/// A comparison of the reports of several agents or periods, condition by condition, in the order given. Nothing is
/// totalled or ranked.
///
/// It serializes as `reports`, `conditions` (for each cell, whether each report observed it) and `differences`.
#[derive(Clone, Copy, Debug)]
pub struct Comparison<'a>(pub &'a [Report]);

impl Comparison<'_> {
    /// The conditions that some reports observe and others do not.
    pub fn differences(&self) -> impl Iterator<Item = Cell> {
        Cell::all().filter(|&cell| self.findings(cell).any(|f| f.observed) && self.findings(cell).any(|f| !f.observed))
    }

    /// Renders the comparison as a Markdown document with one table. The text ends in a line feed.
    pub fn markdown(&self) -> String {
        let row = |name: &str, text: &dyn Fn(&Report) -> String| {
            Vec::from_iter([name.into()].into_iter().chain(self.0.iter().map(text)))
        };
        let overview = [
            row("Trace", &|report| {
                format!("{} in {}", counted(report.events, "event"), counted(report.sessions, "session"))
            }),
            row("Supports", &|report| report.level.map_or("no level".into(), |level| level.to_string())),
        ];
        let conditions = Cell::all().map(|cell| {
            row(&label(cell), &|report| match report.finding(cell) {
                CellFinding { observed: true, count, .. } => format!("{} ({count})", observation(true)),
                _ => observation(false).into(),
            })
        });
        let table = table(row("Condition", &title), overview.into_iter().chain(conditions));
        let differences = match joined(self.differences(), ", ") {
            cells if cells.is_empty() => "Each observes the same conditions.".into(),
            cells => format!("Observed in some and not in others: {cells}."),
        };
        let notes =
            self.0.iter().flat_map(|report| report.notes.iter().map(|note| format!("- In {}: {note}", title(report))));
        let parts =
            ["# HALO comparison".into(), table, differences, joined(notes, "\n"), CHANNEL_LEGEND.into(), CAVEAT.into()];
        joined(parts.iter().filter(|part| !part.is_empty()), "\n\n") + "\n"
    }

    fn findings(&self, cell: Cell) -> impl Iterator<Item = &CellFinding> {
        self.0.iter().map(move |report| report.finding(cell))
    }
}

fn title(report: &Report) -> String {
    let agent = escape_markdown(&report.agent);
    report.scope.describe().map(|scope| format!("{agent} ({scope})")).unwrap_or(agent)
}

impl Serialize for Comparison<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let observed = |cell| Vec::from_iter(self.findings(cell).map(|finding| finding.observed));
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("reports", self.0)?;
        map.serialize_entry("conditions", &ByCell::new(Cell::all(), observed))?;
        map.serialize_entry("differences", &Vec::from_iter(self.differences().map(Cell::key)))?;
        map.end()
    }
}
