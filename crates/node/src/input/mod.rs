//! Reading users' files as they are really saved. Every command that reads one goes through here.

mod documents;
mod fields;
mod keys;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub use documents::{Document, Documents, Place};
use encoding_rs_io::DecodeReaderBytesBuilder;
pub use fields::Fields;
use hindlog_wire::json;
pub use keys::{public_key, signing_key};

use crate::{Error, Result};

/// The longest file that is read whole, such as a reply.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// What a path holds, told by its first bytes and never by its name.
pub enum Opened {
    /// A folder.
    Folder,
    /// An SQLite database.
    Sqlite,
    /// A CBOR map or a COSE_Sign1, read whole.
    Cbor(Vec<u8>),
    /// Anything else.
    Json(Documents),
}

impl Opened {
    /// Looks at `path`; `-` is standard input.
    pub fn path(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::Folder);
        }
        let mut source = Source::open(path)?;
        Ok(match source.peek(16)?.as_slice() {
            b"SQLite format 3\0" => Self::Sqlite,
            [0xa0..=0xbf | 0xd2, ..] => Self::Cbor(source.bytes(MAX_FILE_BYTES)?),
            _ => Self::Json(Documents::new(source).with_limit(MAX_FILE_BYTES)),
        })
    }
}

/// Reads a file that is one JSON document, and hands it to `read`. Any error names the file.
pub fn document<T>(path: &Path, read: impl FnOnce(json::Value) -> Result<T>) -> Result<T> {
    let mut source = Source::open(path)?.text();
    json::parse(&source.bytes(MAX_FILE_BYTES)?).map_err(Error::invalid).and_then(read).map_err(|e| e.at(&source.name))
}

/// An open file, or standard input, with the name that messages call it by.
pub struct Source {
    /// The path as given, or "standard input".
    pub name: String,
    reader: Box<dyn Read + Send>,
}

impl Source {
    /// Opens `path`; `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::new("standard input", io::stdin()));
        }
        Ok(Self::new(path.display().to_string(), File::open(path).map_err(Error::file(path))?))
    }

    /// Reads from anything else.
    pub fn new(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        Self { name: name.into(), reader: Box::new(reader) }
    }

    /// The same source as UTF-8 with no byte order mark. Bytes that carry no mark pass unchanged.
    #[must_use]
    pub fn text(self) -> Self {
        Self::new(self.name, DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.reader))
    }

    /// Up to `count` bytes from the start, which are then read again.
    fn peek(&mut self, count: usize) -> Result<Vec<u8>> {
        let start = self.read_up_to(count)?;
        let rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        self.reader = Box::new(io::Cursor::new(start.clone()).chain(rest));
        Ok(start)
    }

    /// All of it, unless it is longer than `limit` bytes.
    pub fn bytes(&mut self, limit: usize) -> Result<Vec<u8>> {
        let bytes = self.read_up_to(limit + 1)?;
        if bytes.len() > limit {
            return Err(Error::invalid(format!("longer than the limit of {limit} bytes")).at(&self.name));
        }
        Ok(bytes)
    }

    /// The next `count` bytes, or all that are left.
    pub fn read_up_to(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self.reader.by_ref().take(count as u64).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(|error| Error::invalid(error).at(&self.name))
    }
}
