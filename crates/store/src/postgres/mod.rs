//! The PostgreSQL backend: many logs in one database, each with any number of writers and readers.
//!
//! A writer takes its turn by locking its log's row, and the lease is a lock on a second row. Nothing outlives a
//! transaction but the application name and prepared statements, and those statements are not used behind a pooler.
//! There are no advisory locks and no notifications.

mod connection;
mod connector;
mod failure;
mod format_1;
mod parameter;
mod settings;
mod site;
mod space;
mod tls;
mod transaction;
mod url;

use connection::Connection;
use connector::Connector;
use failure::failure;
use tokio_postgres::error::SqlState;
use transaction::Open;
pub use url::{DatabaseUrl, UrlError};

use super::WAIT_SECONDS;
use super::backend::{Backend, BackendError, Lease, Transaction};
use super::pool::Pool;

/// How often a transaction is started again after a serialization failure, a deadlock or a lost connection.
const ATTEMPTS: usize = 4;

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS hindlog_logs (
        log integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, log_id text NOT NULL UNIQUE);
    CREATE TABLE IF NOT EXISTS hindlog_leases (log integer PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS hindlog_rows (
        log integer, kind smallint, key bytea, value bytea NOT NULL, PRIMARY KEY (log, kind, key))";

/// Every statement reads through a primary key. Until a new log's rows are in the statistics, the planner would
/// take a scan and a sort for cheaper, and keep that plan while the log grows.
const PLANS: &str = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;
    SET LOCAL jit = off; SET LOCAL plan_cache_mode = force_generic_plan";

/// One log in a PostgreSQL database.
pub struct Postgres {
    connector: Connector,
    log: i32,
    place: String,
    idle: Pool<Connection>,
}

impl Postgres {
    /// Makes the tables if they are missing, and a place for the log if it has none.
    pub fn create(url: &DatabaseUrl, log_id: &str) -> Result<Self, BackendError> {
        let mut connection = Connector::new(url)?.connect()?;
        // If two processes make the tables at once, one fails on the catalog, and finds the tables at its next try.
        let mut made = Ok(());
        for _ in 0..ATTEMPTS {
            made = match connection.query("SELECT WHERE to_regclass('hindlog_rows') IS NOT NULL", &[]) {
                Ok(rows) if !rows.is_empty() => Ok(()),
                _ => connection.execute(SCHEMA),
            };
            if made.is_ok() {
                break;
            }
        }
        made.map_err(failure)?;
        let add = "WITH added AS (INSERT INTO hindlog_logs (log_id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING log)
            INSERT INTO hindlog_leases SELECT log FROM added";
        connection.query(add, &[&log_id])?;
        Self::open(url, log_id)
    }

    /// Uses a log that the database holds.
    pub fn open(url: &DatabaseUrl, log_id: &str) -> Result<Self, BackendError> {
        let connector = Connector::new(url)?;
        let mut connection = connector.connect()?;
        let row = connection.query("SELECT log FROM hindlog_logs WHERE log_id = $1", &[&log_id])?.pop();
        let row = row.ok_or_else(|| BackendError::failed(format!("it holds no log {log_id:?}")))?;
        let idle = Pool::default();
        idle.put(connection);
        Ok(Self { connector, log: row.try_get(0).map_err(failure)?, place: url.to_string(), idle })
    }

    /// The ids of the logs that the database holds.
    pub fn log_ids(url: &DatabaseUrl) -> Result<Vec<String>, BackendError> {
        let rows = Connector::new(url)?.connect()?.query("SELECT log_id FROM hindlog_logs ORDER BY log", &[])?;
        rows.iter().map(|row| row.try_get(0).map_err(failure)).collect()
    }

    fn begin_write(&self) -> Result<Open, BackendError> {
        // Read committed, so that each statement after the lock sees what the last holder wrote. The server ends a
        // writer that stalls with the lock, so a machine that vanishes cannot stop the others for ever.
        self.begin(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; {PLANS}; SET LOCAL lock_timeout = '{WAIT_SECONDS}s';
            SET LOCAL idle_in_transaction_session_timeout = '{}s';
            SELECT set_config('synchronous_commit', 'on', true)
                WHERE current_setting('synchronous_commit') NOT IN ('on', 'remote_apply');
            SELECT FROM hindlog_logs WHERE log = {} FOR UPDATE",
            WAIT_SECONDS / 2,
            self.log
        ))
    }

    /// Nothing has been done when a start fails, so trying again is always safe.
    fn begin(&self, statements: &str) -> Result<Open, BackendError> {
        let mut retries = 0;
        loop {
            let idle = self.idle.take();
            let was_idle = idle.is_some();
            let mut connection = idle.map_or_else(|| self.connector.connect(), Ok)?;
            let error = match connection.execute(statements) {
                Ok(()) => return Ok(Open::new(connection, self.log, self.idle.clone())),
                Err(error) => error,
            };
            let passing = [SqlState::T_R_SERIALIZATION_FAILURE, SqlState::T_R_DEADLOCK_DETECTED];
            match error.code() {
                Some(&SqlState::LOCK_NOT_AVAILABLE) => return Err(BackendError::Busy(WAIT_SECONDS)),
                Some(code) if passing.contains(code) && retries < ATTEMPTS => retries += 1,
                // The server may have been restarted since this connection was last used.
                _ if was_idle => {}
                _ => return Err(failure(error)),
            }
        }
    }
}

impl Backend for Postgres {
    fn read(&self) -> Result<Box<dyn Transaction + Send>, BackendError> {
        // The snapshot is taken at the first query.
        Ok(Box::new(self.begin(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {PLANS}; SELECT"))?))
    }

    fn write(&self) -> Result<Box<dyn Transaction + Send>, BackendError> {
        Ok(Box::new(self.begin_write()?))
    }

    fn reclaim(&self) -> Result<(), BackendError> {
        self.compact()
    }

    fn bytes_on_disk(&self) -> Result<Option<u64>, BackendError> {
        let rows = self.begin("BEGIN READ ONLY")?.query("SELECT pg_total_relation_size('hindlog_rows')", &[])?;
        rows.first().map(|row| row.try_get(0).map(i64::unsigned_abs).map_err(failure)).transpose()
    }

    fn site(&self) -> &dyn crate::Site {
        self
    }

    fn try_lease(&self) -> Result<Option<Lease>, BackendError> {
        // A killed holder's connection closes at once. The time limit frees the lease of a machine that vanished.
        let held = self
            .begin("BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10min'")?;
        let rows = held.query("SELECT FROM hindlog_leases WHERE log = $1 FOR UPDATE SKIP LOCKED", &[&self.log])?;
        Ok((!rows.is_empty()).then(|| Lease::new(held)))
    }

    fn is_replica(&self) -> Result<bool, BackendError> {
        let rows = self.begin("BEGIN READ ONLY")?.query("SELECT pg_is_in_recovery()", &[])?;
        rows.first().map_or(Ok(false), |row| row.try_get(0).map_err(failure))
    }
}
