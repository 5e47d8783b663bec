//! Marks the records that `import` seals for actions of the past (capsule draft, §5.4.3).

use hindlog_capsule::{Artifact, Backfill};
use hindlog_store::random;
use hindlog_wire::{Digest, Timestamp, hex};

use crate::Result;

/// One run of `import`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ImportRun {
    batch: String,
}

impl ImportRun {
    pub fn new() -> Result<Self> {
        Ok(Self { batch: hex::encode(random::<8>()?) })
    }

    /// Returns the `provenance_mode` of a record that is sealed at `now`. `source` is a salted commitment to what the
    /// record was made from, and `happened` is the time that the source gives.
    pub fn backfill(&self, source_type: &str, source: Digest, happened: Option<Timestamp>, now: Timestamp) -> Backfill {
        // The draft requires a time even where the source has none. The epoch cannot be mistaken for a real one.
        let source_asserted_at = happened.unwrap_or(Timestamp::EPOCH).floor_minute();
        // Signed times are cut to the minute, and Class 1 fails two equal ones. Then the minute's end dates the import.
        let minute = now.floor_minute();
        let imported_at = if minute == source_asserted_at { minute.saturating_add_seconds(59) } else { minute };
        Backfill {
            source: Artifact::sha256(source_type, source),
            source_asserted_at,
            import_batch: self.batch.clone(),
            imported_at,
            time_rung: None,
        }
    }
}
