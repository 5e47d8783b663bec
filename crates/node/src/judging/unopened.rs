//! Keeping a block in force when its record can no longer be opened.
//!
//! Once a block's salt is lost, only its index row names the peer, and rebuilding the indexes would drop that row.

use hindlog_history::{Act, Change, Choice};
use hindlog_store::{Reader, Space, StoreError};

use super::facts::own_choice;
use super::journal::fresh_salt;
use super::rows::opening;
use crate::private::Private;
use crate::{Error, Node, Result};

/// Maps a peer to the [`Choice`] that is to be sealed once the indexes are rebuilt.
const TO_SEAL_AGAIN: Space = Space::state("reblock");

impl Node {
    /// Runs `rebuild`, and then seals each block whose salt is lost again, as observed. The tree may be
    /// damaged, so nothing is sealed before the rebuild. The blocks are noted durably instead, so that a second try
    /// finishes an interrupted one.
    pub(crate) fn keeping_unopened_blocks<T>(&self, rebuild: impl FnOnce() -> Result<T>) -> Result<T> {
        let unopened = match self.read(|log| self.unopened_blocks(log)) {
            // Rows that are too damaged to read must still be rebuilt.
            Err(error @ Error::Store(StoreError::DamagedIndex(_))) => {
                error.warn("a block whose salt is lost may not survive this rebuild");
                Vec::new()
            }
            unopened => unopened?,
        };
        for choice in &unopened {
            self.store.write(|log| log.put_json(&TO_SEAL_AGAIN.key().text(&choice.peer), choice))?;
        }
        let rebuilt = rebuild()?;
        let noted = |log: &Reader<'_>| Ok(log.scan_json(&TO_SEAL_AGAIN.key()).collect::<Result<Vec<Choice>, _>>()?);
        for choice in self.read(noted)? {
            self.write(|log| {
                log.delete(&TO_SEAL_AGAIN.key().text(&choice.peer))?;
                log.seal_choice(&choice)
            })?;
            log::warn!("{}: the salt of its block is lost, so the block is sealed again", choice.peer);
        }
        Ok(rebuilt)
    }

    fn unopened_blocks(&self, log: &Reader<'_>) -> Result<Vec<Choice>> {
        let mut unopened = Vec::new();
        // Blocks that seem to have expired are kept too, because the clock may be ahead.
        for (peer, (_, seq)) in self.rows(log).blocks()? {
            let record = log.record(seq)?;
            if let Some(sealed) = own_choice(&record)
                && sealed.change == Some(Change::Block)
                && opening(&record, &Private::load(log, seq)?).is_none()
            {
                let act = Act::ObservedBlock { until: sealed.until };
                unopened.push(Choice { peer, salt: fresh_salt()?, act, reason: None });
            }
        }
        Ok(unopened)
    }
}
