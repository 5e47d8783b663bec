//! Index rows: everything that the node finds by lookup, derived from one record at a time.

use hindlog_store::{Origin, Reader, Record, Scratch, Writer};

use crate::Result;
use crate::private::Private;
use crate::{Node, browse, deals, exchange, judging, payloads, peers, retries, witness};
use hindlog_history::Fact;

impl Node {
    /// Writes the index rows of a record that was just appended, or that is being replayed.
    ///
    /// An indexer must give the same rows both times. So it writes only to `Space::index` rows, and reads only the
    /// record, its private values, earlier records and other index rows: never the clock, the settings or the log's
    /// end. It skips what it cannot read. Only a record whose origin is `Own` may change what the node does.
    pub(crate) fn index(&self, log: &Writer<'_>, record: &Record, private: &Private) -> Result<()> {
        if !record.origin.is_record() {
            return Ok(());
        }
        browse::index(log, record, private)?;
        match judging::own_fact(record, private) {
            Some(Fact::Trust(change)) => {
                peers::index(log, record.seq, &change)?;
                exchange::index_trust(log, &change)?;
            }
            Some(fact) => judging::index(log, record, &fact, private)?,
            None => judging::index_lost(log, record, private)?,
        }
        judging::index_pool(log, record, private)?;
        exchange::index(log, record, private)?;
        self.index_halo(log, record, private)?;
        witness::index(log, record)?;
        payloads::index(log, record)?;
        deals::index(log, record, private)?;
        retries::index(log, record, private)
    }

    /// Rebuilds the tree and every index from the records, and returns the number of leaves. A block whose salt is lost
    /// stays in force.
    pub fn reindex(&self) -> Result<u64> {
        self.keeping_unopened_blocks(|| self.rebuild_indexes())
    }

    pub(crate) fn rebuild_indexes(&self) -> Result<u64> {
        self.store.reindex(|log, record| self.index_again("rebuilding indexes", log, record))
    }

    /// Fails at the first index row or tree node of the snapshot that differs from a rebuild.
    pub(crate) fn audit_indexes(&self, log: &Reader<'_>) -> Result<()> {
        let scratch = Scratch::new()?.begin()?;
        self.store.audit_indexes(log, &*scratch, |log, record| self.index_again("checking indexes", log, record))
    }

    fn index_again(&self, step: &'static str, log: &Writer<'_>, record: &Record) -> Result<()> {
        self.progress.step(step, record.seq, None);
        let private = if record.origin == Origin::Own { Private::load(log, record.seq)? } else { Private::default() };
        self.index(log, record, &private)
    }
}
