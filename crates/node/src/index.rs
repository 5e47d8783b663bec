//! Index rows: everything that the node finds by lookup, derived from one record at a time.

use hindlog_store::{CopyProgress, Origin, Reader, Record, Scratch, Writer};

use crate::Result;
use crate::private::Private;
use crate::{Node, deals, duplicates, exchange, judging, payloads, peers, retention, retries, selection, witness};
use hindlog_history::Fact;

impl Node {
    /// Writes the index rows of a record that was just appended, or that is being replayed.
    ///
    /// An indexer must give the same rows both times. So it writes only to `Space::index` rows, and reads only the
    /// record, its private values, earlier records and other index rows: never a payload, the clock, the settings or the log's
    /// end. It skips what it cannot read. Only a record whose origin is `Own` may change what the node does.
    pub(crate) fn index(&self, log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
        if !record.origin.is_record() {
            return Ok(());
        }
        selection::index(log, record, private)?;
        retention::index(log, record, private)?;
        match judging::own_fact(record, private) {
            Some(Fact::Trust(change)) => {
                peers::index(log, record.seq, &change)?;
                exchange::index_trust(log, &change)?;
            }
            Some(fact) => judging::index(log, record, &fact, private)?,
            None => judging::index_lost(log, record, private)?,
        }
        judging::index_half(log, record, private)?;
        judging::index_pool(log, record, private)?;
        exchange::index(log, record, private)?;
        self.index_halo(log, record, private)?;
        witness::index(log, record)?;
        payloads::index(log, record)?;
        duplicates::index(log, record)?;
        deals::index(log, record, private)?;
        retries::index(log, record, private)
    }

    /// Rebuilds the tree and every index from the records, and returns the number of leaves. A block whose salt is lost
    /// stays in force. Other writers go on meanwhile, and a second call finishes an interrupted one.
    pub fn reindex(&self) -> Result<u64> {
        let leaves = self.keeping_unopened_blocks(|| self.rebuild_indexes())?;
        self.reclaim_or_warn();
        Ok(leaves)
    }

    pub(crate) fn rebuild_indexes(&self) -> Result<u64> {
        self.store.reindex(&mut |log, record| self.index_again(log, record), &self.progress.steps())
    }

    /// Fails at the first index row or tree node of the snapshot that differs from a rebuild.
    pub(crate) fn audit_indexes(&self, log: &Reader<'_>, progress: CopyProgress<'_>) -> Result<()> {
        let scratch = Scratch::new()?.begin()?;
        let total = log.leaves()?;
        self.store.audit_indexes(log, &*scratch, &mut |log, record| {
            progress("checking indexes", record.seq, Some(total));
            self.index_again(log, record)
        })
    }

    pub(crate) fn index_again(&self, log: &Writer<'_>, record: &Record) -> Result<()> {
        let is_own = record.origin == Origin::Own;
        self.index(log, record, &if is_own { Private::without_payloads(log, record.seq)? } else { Private::default() })
    }
}
