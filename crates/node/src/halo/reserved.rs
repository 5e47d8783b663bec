//! Keeps event ids free for an import. Imported events keep their own ids, and others are logged while they are appended.

use hindlog_store::{Reader, Space, Writer};
use hindlog_wire::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Result, system_time};

const RESERVED: Space = Space::state("halo_reserved");

/// The ids that no newly logged event may take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Reserved {
    /// The highest id of an import that is being appended, or that was interrupted.
    pub through: u64,
    /// While a file is still being read, a guess at its highest id, and when the guess lapses.
    pub guess: Option<(u64, Timestamp)>,
    /// While an import is unfinished, the highest id that was stored before it began. Events that were logged since
    /// then took ids above the guess, and do not stand in the way of the import's next try.
    pub began_after: Option<u64>,
}

impl Reserved {
    pub fn read(log: &Reader<'_>) -> Result<Self> {
        Ok(log.get_json(&RESERVED.key())?.unwrap_or_default())
    }

    pub fn write(self, log: &Writer<'_>) -> Result<()> {
        Ok(if self == Self::default() { log.remove(&RESERVED.key()) } else { log.put_json(&RESERVED.key(), &self) }?)
    }

    pub fn highest(self) -> u64 {
        let guess = self.guess.filter(|(_, until)| system_time() < *until);
        guess.map_or(self.through, |(guess, _)| guess.max(self.through))
    }
}
