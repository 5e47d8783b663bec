//! The JSON report. `level`, `levels`, `channels`, `steps` and `chain` are HALO's; the other members are additions.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::{Cell, Channel, Level, Report, Step, format_ts};

/// An object with a member for each cell, in report order.
pub(super) struct ByCell<T>(Vec<(String, T)>);

impl<T> ByCell<T> {
    pub fn new(cells: impl IntoIterator<Item: Into<Cell>>, value: impl Fn(Cell) -> T) -> Self {
        Self(cells.into_iter().map(Into::into).map(|cell| (cell.key(), value(cell))).collect())
    }
}

impl<T: Serialize> Serialize for ByCell<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let levels = match self.level {
            Some(_) => Level::ALL.map(|level| self.finding(level)).to_vec(),
            None => Vec::new(),
        };
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("agent", &self.agent)?;
        map.serialize_entry("scope", &self.scope)?;
        map.serialize_entry("events", &self.events)?;
        map.serialize_entry("sessions", &self.sessions)?;
        map.serialize_entry("from", &self.from.map(format_ts))?;
        map.serialize_entry("to", &self.to.map(format_ts))?;
        map.serialize_entry("level", &self.level)?;
        map.serialize_entry("levels", &levels)?;
        map.serialize_entry("channels", &ByCell::new(Channel::ALL, |cell| self.finding(cell)))?;
        map.serialize_entry("steps", &ByCell::new(Step::ALL, |cell| self.finding(cell)))?;
        map.serialize_entry("chain", &self.chain)?;
        map.serialize_entry("counts", &ByCell::new(Cell::all(), |cell| self.finding(cell).count))?;
        map.serialize_entry("last_seen", &ByCell::new(Cell::all(), |cell| self.finding(cell).last))?;
        map.serialize_entry("notes", &self.notes)?;
        map.serialize_entry("next_step", &self.next_step)?;
        map.end()
    }
}
