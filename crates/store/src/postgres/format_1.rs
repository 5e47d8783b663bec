//! The table of entries in a PostgreSQL database of format 1. Format 2 keeps everything in `hindlog_rows`.

use std::ops::RangeInclusive;

use super::transaction::{Open, read_all};
use crate::pool::position;
use crate::{BackendError, Format1Entry, Format1Tables, Table};

/// Other logs may still be in format 1, and their writers must not be held up. The table is emptied rather than
/// dropped, because their processes have prepared statements on it.
const EMPTY_IF_UNUSED: &str = "DO $$ BEGIN
        LOCK hindlog_entries NOWAIT;
        IF NOT EXISTS (SELECT FROM hindlog_entries) THEN TRUNCATE hindlog_entries; END IF;
    EXCEPTION WHEN lock_not_available OR insufficient_privilege THEN NULL;
    END $$";

impl Format1Tables for Open {
    fn add_format_2(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn has_table(&self, _: Table) -> Result<bool, BackendError> {
        Ok(true)
    }

    fn last_entry(&self) -> Result<u64, BackendError> {
        let rows =
            self.query("SELECT seq FROM hindlog_entries WHERE log = $1 ORDER BY seq DESC LIMIT 1", &[&self.log])?;
        Ok(read_all(&rows, |row| row.try_get(0))?.pop().map_or(0, i64::unsigned_abs))
    }

    fn entries(&self, from: u64, limit: usize) -> Result<Vec<Format1Entry>, BackendError> {
        let sql = "SELECT seq, time, id, checksum, derived, line FROM hindlog_entries
            WHERE log = $1 AND seq >= $2 ORDER BY seq LIMIT $3";
        read_all(&self.query(sql, &[&self.log, &position(from), &position(limit as u64)])?, |row| {
            Ok(Format1Entry {
                seq: row.try_get::<_, i64>(0)?.unsigned_abs(),
                time: row.try_get(1)?,
                id: row.try_get(2)?,
                checksum: row.try_get(3)?,
                derived: row.try_get(4)?,
                line: row.try_get(5)?,
            })
        })
    }

    fn delete_entries(&self, positions: RangeInclusive<u64>) -> Result<(), BackendError> {
        let sql = "DELETE FROM hindlog_entries WHERE log = $1 AND seq BETWEEN $2 AND $3";
        self.query(sql, &[&self.log, &position(*positions.start()), &position(*positions.end())]).map(drop)
    }

    fn drop_entries(&self) -> Result<(), BackendError> {
        self.execute(EMPTY_IF_UNUSED)
    }
}
