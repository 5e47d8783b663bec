//! Gives the space of deleted rows back to the file system, without the exclusive lock of `VACUUM FULL`.
//!
//! A plain `VACUUM` makes that space reusable, but returns only the empty pages at the table's end. So the rows at the
//! end are first moved into the free space before them.

use super::Postgres;
use super::connection::Connection;
use super::failure::failure;
use super::transaction::read_all;
use crate::{BackendError, Piece, Transaction};

/// Below this share of live bytes, the table is compacted. Above it, new rows will soon fill what autovacuum frees.
const LEAST_FILL_PERCENT: i64 = 80;
const PAGES_PER_STEP: i64 = 8;

/// Gives the number of pages, and an estimate of how many the live rows need. About a thousand pages are sampled.
const MEASURE: &str = "
    WITH size AS (
        SELECT pg_relation_size('hindlog_rows') / current_setting('block_size')::bigint AS pages,
            current_setting('block_size')::bigint AS page_bytes)
    SELECT pages, (
        SELECT ceil(coalesce(sum(44 + pg_column_size(key) + pg_column_size(value)), 0) / page_bytes
            * greatest(pages, 1000) / 1000)::bigint
        FROM hindlog_rows TABLESAMPLE SYSTEM (100000.0 / greatest(pages, 1000)))
    FROM size";
/// Moves this log's rows out of the pages from `$2` to `$3`, and gives the highest page that one of them went to.
const MOVE: &str = "
    WITH taken AS (
        DELETE FROM hindlog_rows WHERE log + 0 = $1 AND ctid = ANY (ARRAY(
            SELECT format('(%s,%s)', page, slot)::tid FROM generate_series($2, $3) page,
                generate_series(1, current_setting('block_size')::integer / 28) slot))
        RETURNING *),
    moved AS (INSERT INTO hindlog_rows SELECT * FROM taken RETURNING (ctid::text::point)[0]::bigint AS page)
    SELECT max(page) FROM moved";
/// An interrupted `REINDEX CONCURRENTLY` leaves an index that every write still maintains.
const DROP_LEFTOVERS: &str = "SELECT format('DROP INDEX CONCURRENTLY IF EXISTS %s', indexrelid::regclass) FROM pg_index
    WHERE indrelid = 'hindlog_rows'::regclass AND NOT indisvalid AND indexrelid::regclass::text ~ '_cc(new|old)[0-9]*$'";
/// Gives a row while another process rebuilds the index. Two rebuilds at once would deadlock.
const REINDEXING: &str = "SELECT FROM pg_stat_progress_create_index
    WHERE datname = current_database() AND relid = 'hindlog_rows'::regclass";

impl Postgres {
    pub(super) fn compact(&self) -> Result<(), BackendError> {
        let mut connection = self.connector.connect()?;
        let measured = read_all(&connection.query(MEASURE, &[])?, |row| Ok((row.try_get(0)?, row.try_get(1)?)))?;
        let Some(&(pages, needed)): Option<&(i64, i64)> = measured.first() else { return Ok(()) };
        if needed * 100 >= pages * LEAST_FILL_PERCENT || !connection.query(REINDEXING, &[])?.is_empty() {
            return Ok(());
        }
        vacuum(&mut connection)?;
        self.move_rows_down(pages, needed)?;
        vacuum(&mut connection)?;
        if !connection.query(REINDEXING, &[])?.is_empty() {
            return Ok(());
        }
        for statement in read_all(&connection.query(DROP_LEFTOVERS, &[])?, |row| row.try_get::<_, String>(0))? {
            connection.execute(&statement).map_err(failure)?;
        }
        connection.execute("REINDEX INDEX CONCURRENTLY hindlog_rows_pkey").map_err(failure)
    }

    /// Empties the pages from the last one down to `needed`, or until a row finds no room further down. Only this log's
    /// rows are moved, because only its writers are locked out.
    fn move_rows_down(&self, mut pages: i64, needed: i64) -> Result<(), BackendError> {
        while pages > needed {
            let transaction = self.begin_write()?;
            let piece = Piece::start();
            while pages > needed && !piece.is_over() {
                let first = needed.max(pages - PAGES_PER_STEP);
                let rows = transaction.query(MOVE, &[&self.log, &first, &(pages - 1)])?;
                let highest: Option<i64> = read_all(&rows, |row| row.try_get(0))?.pop().flatten();
                pages = if highest >= Some(first) { needed } else { first };
            }
            Box::new(transaction).commit()?;
        }
        Ok(())
    }
}

fn vacuum(connection: &mut Connection) -> Result<(), BackendError> {
    // By default a vacuum that finds few dead rows leaves them in the index, and then cannot cut the table short.
    connection.execute("VACUUM (INDEX_CLEANUP ON) hindlog_rows").map_err(failure)
}
