//! Writes a bundle of chosen records to a new file.

use std::io::Write;
use std::path::{self, PathBuf};

use hindlog::wire::json::Value;
use hindlog::{Error, Location, Node, ShareFormat, ShareRequest, Shared, SuppliedPayloads, input};
use tempfile::NamedTempFile;

use crate::failure::{Failure, Result};
use crate::request::{filled, known};

/// `members` are those of a [`ShareRequest`], with `file` in place of `format`.
pub fn to_file(node: &Node, members: &Value) -> Result<Shared> {
    let given = PathBuf::from(members["file"].as_str().unwrap_or_default());
    let file = path::absolute(&given).map_err(Error::file(&given))?;
    // The disclosure is sealed before the file is written, so whatever can be checked is checked first.
    if file.symlink_metadata().is_ok() || Location::is_store_file(&file) {
        return Err(Failure::InvalidInput(format!("{}: that name is taken; name a new file", given.display())));
    }
    let mut draft = NamedTempFile::new_in(file.parent().unwrap_or(&file)).map_err(Error::file(&given))?;
    let payloads = members["payloads"].as_array().unwrap_or_default().iter().cloned();
    let shared = node.share(ShareRequest {
        selection: known(input::typed(&filled(members["selection"].clone())?)?)?,
        payloads: payloads.map(SuppliedPayloads::from_json).collect::<hindlog::Result<_>>()?,
        format: ShareFormat::of_file(&file),
        ..input::typed(members)?.value
    })?;
    draft.write_all(&shared.bytes).map_err(Error::file(&given))?;
    draft.persist_noclobber(&file).map_err(|failed| Error::file(&given)(failed.error))?;
    Ok(shared)
}
