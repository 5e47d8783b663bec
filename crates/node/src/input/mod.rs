//! Reads users' files as they are really saved. Every command that reads a file goes through here.

pub(crate) mod gzip;
mod keys;
mod remarks;
pub(crate) mod table;
mod typed;

use std::fs::File;
use std::io;
use std::path::Path;

pub use hindlog_verify::input::{Content, Document, Documents, InputError, InputFault, MAX_FILE_BYTES, Place, Source};
use hindlog_wire::json::{self, Value};
pub use keys::{public_key, signing_key};
pub use remarks::Remarks;
pub use typed::{Typed, is_empty, typed};

use crate::{Error, Result};

/// Opens the file at `path`; `-` is standard input. A file that gzip compressed is unpacked as it is read, so every
/// limit on length applies to the unpacked bytes.
pub fn open(path: &Path) -> Result<Source, InputError> {
    if path == Path::new("-") {
        return gzip::unpacked(Source::new(name(path), io::stdin()));
    }
    let file = File::open(path).map_err(|error| InputFault::Io(error).at(path.display()))?;
    gzip::unpacked(Source::new(name(path), file))
}

/// What messages call the input at `path`.
pub fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

/// Reads a file that is one JSON document, and passes it to `read`. Any error names the file.
pub fn document<T>(path: &Path, read: impl FnOnce(Value) -> Result<T>) -> Result<T> {
    let mut source = open(path)?.text();
    let value =
        json::parse(&source.bytes(MAX_FILE_BYTES)?).map_err(|error| InputFault::Json(error).at(&source.name))?;
    read(value).map_err(|error| error.at(&source.name))
}

/// Parses one document of a file strictly, and passes it to `read`. Any error names the file and the line.
pub fn line<T>(document: &Document, read: impl FnOnce(Value) -> Result<T>) -> Result<T> {
    read(document.parse()?).map_err(|error: Error| error.at(&document.place))
}
