//! Reads a store of format 1 without changing it, from a converted copy that no path leads to.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Upgrade, old_tables};
use crate::generations::Generations;
use crate::{
    Backend, BackendError, CopyProgress, Key, Lease, Order, Reader, Row, Scratch, Site, Store, StoreError, Table,
    Transaction, Writer, rows,
};

impl Store {
    /// Returns this store of format 1 as a read-only one of format 2. The time and the temporary space that this takes
    /// grow with the log. `why` is the reason that each write then fails with.
    pub fn upgraded_view<U: Upgrade>(
        self,
        upgrade: &U,
        why: String,
        progress: CopyProgress<'_>,
    ) -> Result<Self, U::Error> {
        let source = self.backend.read().map_err(StoreError::from)?;
        // Another process may have finished the upgrade meanwhile.
        if Generations::read(&*source)?.is_some() {
            drop(source);
            return Ok(self);
        }
        let old = old_tables(&*source)?;
        let scratch = copy_tables(&*source)?;
        let log = Writer::new(Reader::new(&*scratch, &self.identity)?, &self.key);
        while log.upgrade_from(old, upgrade, None, progress)?.is_continue() {}
        log.end_upgrade()?;
        let structure = source.check_structure();
        drop(source);
        let view = View { original: self.backend, converted: Frozen(Arc::new(Mutex::new(scratch)), structure), why };
        Ok(Self { backend: Box::new(view), ..self })
    }
}

/// An upgrade may have been interrupted, so the tables of format 2 are copied too.
fn copy_tables(source: &dyn Transaction) -> Result<Box<dyn Transaction + Send>, StoreError> {
    let scratch = Scratch::new()?.begin()?;
    for table in Table::NUMBERED.into_iter().chain(Table::KEYED) {
        if old_tables(source)?.has_table(table)? {
            for row in rows::scan_unchecked(source, table, Vec::new(), Key::whole(table).prefix_end(), Order::Ascending)
            {
                let row = row?;
                scratch.insert(table, &row.key, &row.value)?;
            }
        }
    }
    Ok(scratch)
}

struct View {
    original: Box<dyn Backend>,
    converted: Frozen,
    why: String,
}

impl Backend for View {
    fn read(&self) -> Result<Box<dyn Transaction + Send>, BackendError> {
        Ok(Box::new(self.converted.clone()))
    }

    fn write(&self) -> Result<Box<dyn Transaction + Send>, BackendError> {
        Err(BackendError::ReadOnly(self.why.clone()))
    }

    fn site(&self) -> &dyn Site {
        self.original.site()
    }

    fn try_lease(&self) -> Result<Option<Lease>, BackendError> {
        Err(BackendError::ReadOnly(self.why.clone()))
    }

    fn is_writable(&self) -> bool {
        false
    }

    fn is_replica(&self) -> Result<bool, BackendError> {
        self.original.is_replica()
    }
}

/// The converted rows, and the result of checking the original's structure. Nothing changes any more, so every reader
/// can share the one transaction.
#[derive(Clone)]
struct Frozen(Arc<Mutex<Box<dyn Transaction + Send>>>, Result<(), BackendError>);

impl Frozen {
    fn rows(&self) -> MutexGuard<'_, Box<dyn Transaction + Send>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read_only() -> Result<(), BackendError> {
    Err(BackendError::ReadOnly("this is a snapshot".into()))
}

impl Transaction for Frozen {
    fn last_seq(&self) -> Result<u64, BackendError> {
        self.rows().last_seq()
    }

    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, BackendError> {
        self.rows().get(table, key)
    }

    fn scan(&self, table: Table, from: &[u8], to: &[u8], order: Order, limit: usize) -> Result<Vec<Row>, BackendError> {
        self.rows().scan(table, from, to, order, limit)
    }

    fn check_structure(&self) -> Result<(), BackendError> {
        self.1.clone()
    }

    fn insert(&self, _: Table, _: &[u8], _: &[u8]) -> Result<(), BackendError> {
        read_only()
    }

    fn put(&self, _: Table, _: &[u8], _: &[u8]) -> Result<(), BackendError> {
        read_only()
    }

    fn remove(&self, _: Table, _: &[u8]) -> Result<(), BackendError> {
        read_only()
    }

    fn delete(&self, _: Table, _: &[u8], _: &[u8]) -> Result<(), BackendError> {
        read_only()
    }

    fn savepoint(&self) -> Result<(), BackendError> {
        read_only()
    }

    fn end_savepoint(&self, _: bool) -> Result<(), BackendError> {
        read_only()
    }

    fn commit(self: Box<Self>) -> Result<(), BackendError> {
        read_only()
    }
}
