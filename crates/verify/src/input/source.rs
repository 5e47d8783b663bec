//! A reader with a name.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::error::{InputError, InputFault};

/// A stream of bytes, with the name that messages call it by.
pub struct Source {
    /// A path as the user gave it, or a description such as "standard input".
    pub name: String,
    pub(super) reader: Box<dyn Read + Send>,
}

impl Source {
    /// Wraps any reader.
    pub fn new(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        Self { name: name.into(), reader: Box::new(reader) }
    }

    /// Returns the same source as UTF-8 without a byte order mark. Bytes that carry no mark pass unchanged.
    #[must_use]
    pub fn text(self) -> Self {
        Self::new(self.name, DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.reader))
    }

    /// Reads the rest of the source. Fails if that is longer than `limit` bytes.
    pub fn bytes(&mut self, limit: usize) -> Result<Vec<u8>, InputError> {
        let bytes = self.read_up_to(limit + 1)?;
        if bytes.len() > limit {
            return Err(InputFault::TooLong(limit).at(&self.name));
        }
        Ok(bytes)
    }

    /// Reads the next `count` bytes, or all that are left.
    pub fn read_up_to(&mut self, count: usize) -> Result<Vec<u8>, InputError> {
        let mut bytes = Vec::new();
        match self.reader.by_ref().take(count as u64).read_to_end(&mut bytes) {
            Ok(_) => Ok(bytes),
            Err(error) => Err(InputFault::Io(error).at(&self.name)),
        }
    }

    /// Returns the next `count` bytes without consuming them.
    pub fn peek(&mut self, count: usize) -> Result<Vec<u8>, InputError> {
        let start = self.read_up_to(count)?;
        let rest = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        self.reader = Box::new(io::Cursor::new(start.clone()).chain(rest));
        Ok(start)
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }
}
