//! The table of entries in an SQLite file of format 1.

use std::ops::RangeInclusive;

use super::schema;
use super::transaction::{Open, bytes};
use crate::pool::position;
use crate::{BackendError, Format1Entry, Format1Tables, Table};

impl Format1Tables for Open {
    fn add_format_2(&self) -> Result<(), BackendError> {
        Ok(self.connection()?.sql.execute_batch(&schema())?)
    }

    fn has_table(&self, table: Table) -> Result<bool, BackendError> {
        Ok(self.connection()?.sql.table_exists(None, table.name())?)
    }

    fn last_entry(&self) -> Result<u64, BackendError> {
        self.highest("SELECT max(seq) FROM entries")
    }

    fn entries(&self, from: u64, limit: usize) -> Result<Vec<Format1Entry>, BackendError> {
        let mut statement =
            self.prepare("SELECT seq, time, id, checksum, derived, line FROM entries WHERE seq >= ? ORDER BY seq")?;
        let entries = statement.query_map([position(from)], |row| {
            Ok(Format1Entry {
                seq: row.get::<_, i64>(0)?.unsigned_abs(),
                time: row.get(1)?,
                id: bytes(row, 2)?,
                checksum: bytes(row, 3)?,
                derived: bytes(row, 4)?,
                line: bytes(row, 5)?,
            })
        })?;
        let entries = entries.take(limit).collect::<Result<_, _>>()?;
        self.connection()?.check_snapshot()?;
        Ok(entries)
    }

    fn delete_entries(&self, positions: RangeInclusive<u64>) -> Result<(), BackendError> {
        self.run(
            "DELETE FROM entries WHERE seq BETWEEN ? AND ?",
            [position(*positions.start()), position(*positions.end())],
        )
    }

    fn drop_entries(&self) -> Result<(), BackendError> {
        self.run("DROP TABLE entries", [])
    }
}
