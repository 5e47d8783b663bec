//! Finds the record that a caller names.

use hindlog_store::{Reader, Record};

use crate::{IdPrefix, Invalid, Result};

/// Returns the one record whose id starts with `id`.
pub(crate) fn find(log: &Reader<'_>, id: &IdPrefix) -> Result<Record> {
    let mut found = log.find_by_prefix(id.digits())?;
    if found.len() > 1 {
        return Err(Invalid::AmbiguousRecord { prefix: id.to_string(), matches: found.len() }.into());
    }
    Ok(found.pop().ok_or_else(|| Invalid::UnknownRecord(id.to_string()))?)
}
