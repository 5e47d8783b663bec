//! Reads users' files as they are really saved. Every command that reads a file goes through here.

mod keys;
mod typed;

use std::fs::File;
use std::io;
use std::path::Path;

pub use hindlog_verify::input::{Content, Document, Documents, InputError, InputFault, MAX_FILE_BYTES, Place, Source};
use hindlog_wire::json::{self, Value};
pub use keys::{public_key, signing_key};
pub use typed::{Typed, blank_as_none, typed};

use crate::{Error, Result};

/// Opens the file at `path`; `-` is standard input.
pub fn open(path: &Path) -> Result<Source, InputError> {
    if path == Path::new("-") {
        return Ok(Source::new("standard input", io::stdin()));
    }
    let file = File::open(path).map_err(|error| InputFault::Io(error).at(path.display()))?;
    Ok(Source::new(path.display().to_string(), file))
}

/// Reads a file that is one JSON document, and passes it to `read`. Any error names the file.
pub fn document<T>(path: &Path, read: impl FnOnce(Value) -> Result<T>) -> Result<T> {
    let mut source = open(path)?.text();
    let value =
        json::parse(&source.bytes(MAX_FILE_BYTES)?).map_err(|error| InputFault::Json(error).at(&source.name))?;
    read(value).map_err(|error| error.at(&source.name))
}

/// Parses one document of a file, and passes it to `read`. Any error names the file and the line.
pub fn line<T>(document: &Document, read: impl FnOnce(Value) -> Result<T>) -> Result<T> {
    read(document.parse()?).map_err(|error: Error| error.at(&document.place))
}
