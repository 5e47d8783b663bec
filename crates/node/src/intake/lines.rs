//! The lines of an input, whether it is JSON, CSV or an evaluator's results.

use std::collections::VecDeque;

use super::{Intake, evaluators};
use crate::input::table::{self, Sniffed, Table};
use crate::input::{Document, Documents, InputError, Remarks, Source};
use crate::{Error, Invalid, Result};

/// A commit takes no more of a file once it has this much.
const BYTES_PER_COMMIT: usize = 4 << 20;
/// How many lines of a file may be a title, or the header itself.
const MAX_LINES_TO_HEADER: usize = 20;

pub(super) enum Lines {
    Json(Documents),
    Table(Box<Table>),
    /// JSON in which a document may be an evaluator's, and so stand for any number of lines.
    Results {
        /// `None` if the input was an archive, which is read at once.
        documents: Option<Documents>,
        unpacked: VecDeque<Result<Document>>,
        remarks: Remarks,
    },
}

impl Lines {
    pub fn of_file<I: Intake>(mut source: Source, remarks: &Remarks) -> Result<Self> {
        if let Some(lines) = Self::of_archive::<I>(&mut source, remarks)? {
            return Ok(lines);
        }
        match table::sniff(source, I::COLUMNS, MAX_LINES_TO_HEADER)? {
            Sniffed::Table(table) => Ok(Self::Table(table)),
            Sniffed::Json(source) => {
                // A stream may never end, so only a file gets the higher limit.
                let limit = if I::TAKES_RESULTS { evaluators::MAX_BYTES } else { Documents::MAX_BYTES };
                Ok(Self::of_json::<I>(Documents::new(source).with_limit(limit), remarks))
            }
            Sniffed::Other(mut source) => {
                evaluators::refuse_table(&mut source)?;
                Err(Error::invalid(Invalid::NoHeader(I::COLUMNS)).at(source.name))
            }
        }
    }

    /// The writer of a stream may wait for the answer to its first line, so only that line can be a header.
    pub fn of_stream<I: Intake>(
        mut source: Source,
        remarks: &Remarks,
        as_json: impl FnOnce(Source) -> Result<Documents, InputError>,
    ) -> Result<Self> {
        if let Some(lines) = Self::of_archive::<I>(&mut source, remarks)? {
            return Ok(lines);
        }
        Ok(match table::sniff(source, I::COLUMNS, 1)? {
            Sniffed::Table(table) => Self::Table(table),
            Sniffed::Json(source) | Sniffed::Other(source) => Self::of_json::<I>(as_json(source)?, remarks),
        })
    }

    fn of_archive<I: Intake>(source: &mut Source, remarks: &Remarks) -> Result<Option<Self>> {
        let lines = if I::TAKES_RESULTS { evaluators::unpack_archive(source, remarks)? } else { None };
        Ok(lines.map(|lines| Self::Results { documents: None, unpacked: lines.into(), remarks: remarks.clone() }))
    }

    fn of_json<I: Intake>(documents: Documents, remarks: &Remarks) -> Self {
        if !I::TAKES_RESULTS {
            return Self::Json(documents);
        }
        Self::Results { documents: Some(documents), unpacked: VecDeque::new(), remarks: remarks.clone() }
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
            Self::Results { documents, unpacked, remarks } => {
                while unpacked.is_empty()
                    && let Some(batch) = documents.as_mut().map(|documents| documents.next_batch(most))
                    && !batch.is_empty()
                {
                    unpacked.extend(batch.into_iter().flat_map(|document| match document {
                        Ok(document) => evaluators::unpack(&document, remarks).unwrap_or_else(|| vec![Ok(document)]),
                        Err(error) => vec![Err(error.into())],
                    }));
                }
                unpacked.drain(..most.min(unpacked.len())).collect()
            }
        }
    }
}

impl Iterator for Lines {
    type Item = Result<Document>;

    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Self::Json(documents) => Some(documents.next()?.map_err(Error::from)),
            Self::Table(_) | Self::Results { .. } => self.next_ready_batch(1).pop(),
        }
    }
}
