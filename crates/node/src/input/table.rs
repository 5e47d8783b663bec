//! Reads CSV as spreadsheets save it. Each row becomes the JSON object that a line of JSON Lines would hold.

use std::io::{BufRead, BufReader, Cursor, Read, Take};

use csv::{ByteRecord, ReaderBuilder};
use hindlog_wire::json::Object;

use super::{Document, Documents, InputFault, Place, Source};
use crate::judging::is_ruling;
use crate::{Error, IdPrefix, Invalid, Result};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The most of a line that is read to tell whether it is a header.
const MAX_HEADER_BYTES: u64 = 64 << 10;

/// What an input turned out to be.
pub(crate) enum Sniffed {
    Table(Box<Table>),
    /// JSON, from its start.
    Json(Source),
    /// Neither JSON nor a header in the lines that were looked at, from its start.
    Other(Source),
}

/// The rows under a header. Rows that are empty are skipped, and a cell that is empty is an absent member.
pub(crate) struct Table {
    reader: csv::Reader<Take<Box<dyn Read + Send>>>,
    delimiter: u8,
    /// The header's names, trimmed and in lower case.
    names: Vec<String>,
    /// The line on which the next row starts.
    place: Place,
    has_failed: bool,
    /// The header's line, if the lines above it are not all blank.
    pub header_below_title: Option<Place>,
}

/// Looks in the first `most_lines` lines that are not blank for a header with at least two of `columns`. The header
/// also tells which delimiter the table has. With no `columns`, the input is taken for JSON.
pub(crate) fn sniff(source: Source, columns: &[&str], most_lines: usize) -> Result<Sniffed> {
    if columns.is_empty() {
        return Ok(Sniffed::Json(source));
    }
    let name = source.name.clone();
    let mut reader = BufReader::new(source.text());
    let mut seen = Vec::new();
    let mut line_number = 0;
    let mut other_lines = 0;
    let mut is_json = false;
    while !is_json && other_lines < most_lines && seen.len() < Documents::MAX_BYTES {
        let mut line = Vec::new();
        let read = reader.by_ref().take(MAX_HEADER_BYTES).read_until(b'\n', &mut line);
        if read.map_err(|error| InputFault::Io(error).at(&name))? == 0 {
            break;
        }
        line_number += 1;
        is_json = matches!(line.trim_ascii_start(), [b'{' | b'[', ..]);
        if !is_json && let Some(delimiter) = DELIMITERS.into_iter().find(|at| is_header(&line, *at, columns)) {
            let place = Place { file: name.into(), line: line_number };
            let mut table = Table::new(Box::new(Cursor::new(line).chain(reader)), delimiter, place.clone())?;
            table.header_below_title = (other_lines > 0).then_some(place);
            return Ok(Sniffed::Table(Box::new(table)));
        }
        other_lines += usize::from(!line.trim_ascii().is_empty());
        seen.extend(line);
    }
    let source = Source::new(name, Cursor::new(seen).chain(reader));
    Ok(if is_json || other_lines == 0 { Sniffed::Json(source) } else { Sniffed::Other(source) })
}

fn is_header(line: &[u8], delimiter: u8, columns: &[&str]) -> bool {
    let mut reader = ReaderBuilder::new().delimiter(delimiter).from_reader(line);
    let Ok(cells) = reader.byte_headers() else { return false };
    cells.iter().filter(|cell| columns.contains(&&*column_name(cell))).count() >= 2
}

fn column_name(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).trim().to_lowercase()
}

impl Table {
    fn new(text: Box<dyn Read + Send>, delimiter: u8, place: Place) -> Result<Self> {
        let reader =
            ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.take(0));
        let mut table = Self {
            reader,
            delimiter,
            names: Vec::new(),
            place: place.clone(),
            has_failed: false,
            header_below_title: None,
        };
        for name in table.read_cells()?.unwrap_or_default().iter().map(column_name) {
            if !name.is_empty() && table.names.contains(&name) {
                return Err(Error::invalid(Invalid::RepeatedColumn(name)).at(place));
            }
            table.names.push(name);
        }
        Ok(table)
    }

    fn read_cells(&mut self) -> Result<Option<ByteRecord>> {
        // The CSV reader would hold a row of any length, so each row gets only this much of the input.
        self.reader.get_mut().set_limit(Documents::MAX_BYTES as u64);
        let mut cells = ByteRecord::new();
        let read = self.reader.read_byte_record(&mut cells);
        let has_row = read.map_err(|error| InputFault::Io(error.into()).at(&self.place))?;
        if self.reader.get_ref().limit() == 0 {
            return Err(InputFault::Endless(Documents::MAX_BYTES).at(&self.place).into());
        }
        self.place.line += 1 + cells.as_slice().iter().filter(|byte| **byte == b'\n').count() as u64;
        Ok(has_row.then_some(cells))
    }

    fn members(&self, cells: &ByteRecord) -> Result<Object, Invalid> {
        if cells.as_slice().starts_with(b"```") {
            return Err(Invalid::FenceInTable);
        }
        let mut members = Object::new();
        for (column, cell) in cells.iter().enumerate() {
            let text = str::from_utf8(cell).map_err(|_| Invalid::CellNotUtf8(column + 1))?.trim();
            if text.lines().skip(1).any(|line| self.is_row(line)) {
                return Err(Invalid::UnclosedQuote(column + 1));
            }
            if !text.is_empty() {
                members.insert(self.names.get(column).ok_or(Invalid::CellBeyondHeader(column + 1))?, text);
            }
        }
        Ok(members)
    }

    /// Whether a line inside a cell looks like a row. The CSV reader lets a quote that is never closed take in later rows.
    fn is_row(&self, line: &str) -> bool {
        let cells = line.split(char::from(self.delimiter)).map(|cell| cell.trim_matches([' ', '"']));
        line.contains(char::from(self.delimiter))
            && cells.zip(&self.names).any(|(cell, name)| match &**name {
                "record" => cell.parse::<IdPrefix>().is_ok(),
                "ruling" => is_ruling(cell),
                _ => false,
            })
    }
}

impl Iterator for Table {
    type Item = Result<Document>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.has_failed {
            let place = self.place.clone();
            let cells = self.read_cells().transpose()?;
            self.has_failed = cells.is_err();
            match cells.and_then(|cells| self.members(&cells).map_err(|fault| Error::invalid(fault).at(&place))) {
                Ok(members) if members.is_empty() => {}
                Ok(members) => return Some(Ok(Document { bytes: members.to_string().into(), place })),
                Err(error) => return Some(Err(error)),
            }
        }
        None
    }
}
