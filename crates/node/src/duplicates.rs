//! Counts records so that a pair which is chained with `duplicates` counts once (capsule draft, §5.4.3). Only an imported
//! ledger can hold such a pair, and an import takes a record only together with its parent.

use hindlog_capsule::store::is_duplicate;
use hindlog_store::{Order, Reader, Record, Space, StoreError, Writer};

use crate::Result;

/// Maps the position of each record that repeats its parent to the number of such records up to there.
const DUPLICATES: Space = Space::index("duplicate");

pub(crate) fn index(log: &Writer<'_>, record: &Record) -> Result<()> {
    if is_duplicate(&record.value) {
        let total = duplicates_within(log, record.seq - 1)? + 1;
        log.put(&DUPLICATES.key().number(record.seq), &total.to_be_bytes())?;
    }
    Ok(())
}

/// Returns the number of records among the first `leaves` leaves, pruned ones included.
pub(crate) fn records_within(log: &Reader<'_>, leaves: u64) -> Result<u64> {
    Ok(log.records_within(leaves)?.saturating_sub(duplicates_within(log, leaves)?))
}

fn duplicates_within(log: &Reader<'_>, leaves: u64) -> Result<u64, StoreError> {
    let mut newest_first = log.scan_from(&DUPLICATES.key(), &DUPLICATES.key().number(leaves), Order::Descending);
    let Some(row) = newest_first.next().transpose()? else { return Ok(0) };
    let total = row.value.try_into().map_err(|_| StoreError::DamagedIndex("the count of duplicates".into()))?;
    Ok(u64::from_be_bytes(total))
}
