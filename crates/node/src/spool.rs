//! Keeps the checked lines of an import on disk until they are appended, so that no writer waits while they are read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use hindlog_store::BackendError;

use crate::Result;

/// A file of lines that has no name, so that an interrupted import leaves nothing behind.
pub(crate) struct Spool(BufWriter<File>);

impl Spool {
    /// The system's temporary folder may be small or in memory, so pass the store's.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        Ok(Self(BufWriter::new(tempfile::tempfile_in(folder).map_err(BackendError::of_file)?)))
    }

    /// Adds a line, which holds no line feed.
    pub fn push(&mut self, line: &[u8]) -> Result<()> {
        Ok(self.0.write_all(line).and_then(|()| self.0.write_all(b"\n")).map_err(BackendError::of_file)?)
    }

    pub fn into_lines(self) -> Result<impl Iterator<Item = Result<Vec<u8>>>> {
        let mut file = self.0.into_inner().map_err(|error| BackendError::of_file(error.into_error()))?;
        file.rewind().map_err(BackendError::of_file)?;
        Ok(BufReader::new(file).split(b'\n').map(|line| Ok(line.map_err(BackendError::of_file)?)))
    }
}

/// The error for a spooled line that is not the one that was written.
pub(crate) fn damaged() -> crate::Error {
    BackendError::failed(io::Error::other("the import's temporary file was damaged")).into()
}
