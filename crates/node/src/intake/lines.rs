//! The lines of an input, whether it is JSON or CSV.

use crate::input::table::{self, Sniffed, Table};
use crate::input::{Document, Documents, Remarks, Source};
use crate::{Error, Invalid, Result};

/// A commit takes no more of a file once it has this much.
const BYTES_PER_COMMIT: usize = 16 << 20;
/// How many lines of a file may be a title, or the header itself.
const MAX_LINES_TO_HEADER: usize = 20;

pub(super) enum Lines {
    Json(Documents),
    Table(Box<Table>),
}

impl Lines {
    /// `columns` are those of a CSV header, or empty if the input can only be JSON.
    pub fn of_file(source: Source, columns: &'static [&'static str]) -> Result<Self> {
        match table::sniff(source, columns, MAX_LINES_TO_HEADER)? {
            Sniffed::Table(table) => Ok(Self::Table(table)),
            Sniffed::Json(source) => Ok(Self::Json(Documents::new(source))),
            Sniffed::Other(source) => Err(Error::invalid(Invalid::NoHeader(columns)).at(source.name)),
        }
    }

    /// The writer of a stream may wait for the answer to its first line, so only that line can be a header.
    pub fn of_stream(source: Source, columns: &[&str]) -> Result<Self> {
        Ok(match table::sniff(source, columns, 1)? {
            Sniffed::Table(table) => Self::Table(table),
            Sniffed::Json(source) | Sniffed::Other(source) => Self::Json(Documents::new(source).resilient()),
        })
    }

    /// Warns of any lines above a table's header.
    pub fn remark_on_layout(&self, remarks: &Remarks) {
        if let Self::Table(table) = self
            && let Some(header) = &table.header_below_title
        {
            remarks.warn(header, "this is the header, and the lines above it are ignored");
        }
    }

    /// Returns the next `most` lines, or fewer if they are long. This waits for them, so use it on files.
    pub fn next_full_batch(&mut self, most: usize) -> Vec<Result<Document>> {
        let mut batch = Vec::new();
        let mut held = 0;
        while batch.len() < most
            && held < BYTES_PER_COMMIT
            && let Some(line) = self.next()
        {
            held += line.as_ref().map_or(0, |line| line.bytes.len());
            batch.push(line);
        }
        batch
    }

    /// Returns up to `most` lines, and waits only for the first.
    pub fn next_ready_batch(&mut self, most: usize) -> Vec<Result<Document>> {
        match self {
            Self::Json(documents) => documents.next_batch(most).into_iter().map(|line| Ok(line?)).collect(),
            // The CSV reader cannot tell whether another row has arrived.
            Self::Table(table) => Vec::from_iter(table.next()),
        }
    }
}

impl Iterator for Lines {
    type Item = Result<Document>;

    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Json(documents) => Some(documents.next()?.map_err(Error::from)),
            Self::Table(table) => table.next(),
        }
    }
}
