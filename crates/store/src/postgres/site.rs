//! The mark of a log in PostgreSQL: which cluster, timeline, database and table hold it.
//!
//! Restoring a dump or cloning a database changes the cluster or an OID. Promoting a replica, or recovering to a point
//! in time, starts a new timeline.

use super::Postgres;
use crate::{BackendError, Mark, Site, Transaction};

/// A promotion reaches `min_recovery_end_timeline` at once, and `timeline_id` only at the next checkpoint.
pub(super) const INSTANCE: &str =
    "SELECT concat_ws(':', system_identifier, greatest(timeline_id, min_recovery_end_timeline),
        (SELECT oid FROM pg_database WHERE datname = current_database()), 'hindlog_logs'::regclass::oid)
    FROM pg_control_system(), pg_control_checkpoint(), pg_control_recovery()";

impl Postgres {
    /// Names the log's place on this machine, which by default is its URL. Give a name that lasts when the URL changes
    /// at a failover, so that the promoted replica counts as being in the original's place.
    #[must_use]
    pub fn at_place(self, place: String) -> Self {
        Self { place, ..self }
    }
}

impl Site for Postgres {
    fn place(&self) -> Result<String, BackendError> {
        Ok(self.place.clone())
    }

    fn new_mark(&self, transaction: &dyn Transaction, _: &str) -> Result<Mark, BackendError> {
        let identity =
            transaction.instance()?.ok_or_else(|| BackendError::failed("the server did not identify itself"))?;
        Ok(Mark { file: None, identity })
    }

    fn bears(&self, transaction: &dyn Transaction, mark: &Mark) -> Result<bool, BackendError> {
        Ok(transaction.instance()?.as_ref() == Some(&mark.identity))
    }

    /// The check is a round trip. A failover under a running process is noticed at its next checkpoint instead.
    fn still_bears(&self, _: &dyn Transaction, _: &Mark) -> Result<bool, BackendError> {
        Ok(true)
    }
}
