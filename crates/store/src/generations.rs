//! Which of the two index tables is in use, and how far the other is rebuilt.

use serde::{Deserialize, Serialize};

use super::{Order, Reader, Space, StoreError, Table, Transaction, Writer, rows};

/// A store lacks this row until it is wholly in format 2.
pub(super) const GENERATIONS_ROW: Space = Space::state("indexes");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Generations {
    /// How many rebuilds have been finished.
    pub finished: u64,
    /// During a rebuild, the number of leaves that the spare table covers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rebuilt: Option<u64>,
    /// How often earlier records were [revised](Writer::revise).
    pub revisions: u64,
}

impl Generations {
    pub fn read(transaction: &dyn Transaction) -> Result<Option<Self>, StoreError> {
        rows::get_json(transaction, &GENERATIONS_ROW.key())
    }

    pub fn write(&self, transaction: &dyn Transaction) -> Result<(), StoreError> {
        rows::put_json(transaction, &GENERATIONS_ROW.key(), self)
    }

    pub fn in_use(&self) -> Table {
        if self.finished.is_multiple_of(2) { Table::Index } else { Table::OtherIndex }
    }

    pub fn spare(&self) -> Table {
        if self.in_use() == Table::Index { Table::OtherIndex } else { Table::Index }
    }
}

impl Reader<'_> {
    pub(super) fn generations(&self) -> Result<Generations, StoreError> {
        Ok(Generations::read(self.transaction)?.unwrap_or_default())
    }
}

impl<'a> Writer<'a> {
    /// Announces that earlier records lose some of what they hold, and runs `mend`, which brings their index rows in
    /// line. While the indexes are being rebuilt, `mend` runs on the new ones too, which may not cover those records yet.
    pub fn revise<E: From<StoreError>>(&self, mut mend: impl FnMut(&Writer<'_>) -> Result<(), E>) -> Result<(), E> {
        let generations = self.generations()?;
        Generations { revisions: generations.revisions + 1, ..generations }.write(self.transaction)?;
        mend(self)?;
        // An interrupted rebuild may also have left old rows there, which must not outlast an erasure.
        let spare = self.with_index_in(generations.spare());
        let has_rows = !self
            .transaction
            .scan(generations.spare(), &[], &[u8::MAX], Order::Ascending, 1)
            .map_err(StoreError::from)?
            .is_empty();
        if has_rows { mend(&spare) } else { Ok(()) }
    }

    pub(super) fn with_index_in(&self, table: Table) -> Self {
        Self::new(Reader { index: (self.transaction, table), ..**self }, self.key)
    }
}
