//! Splits a file into JSON documents as it streams in: JSON Lines, one array, or indented objects in a row.

use std::collections::VecDeque;
use std::fmt;
use std::io::{BufRead, BufReader, Cursor, Read};
use std::sync::Arc;

use hindlog_wire::json::{self, Value};

use super::MAX_FILE_BYTES;
use super::error::{InputError, InputFault};
use super::source::Source;

const BUFFER_BYTES: usize = 1 << 20;
const BODY_BUFFER_BYTES: usize = 16 << 10;
/// How much of an over-long line is skipped in search of its end. Input without line ends must not be read for ever.
const MAX_SKIPPED_BYTES: u64 = 256 << 20;

/// The bytes of one document, and where they start.
#[derive(Clone, Debug)]
pub struct Document {
    /// The document's text, without the white space around it.
    pub bytes: Vec<u8>,
    /// The line on which the document starts.
    pub place: Place,
}

/// A line of a file.
#[derive(Clone, Debug)]
pub struct Place {
    /// The file's name.
    pub file: Arc<str>,
    /// The line's number, from 1. It is 0 if `file` names a part of a file that has no line of its own.
    pub line: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}, line {line}", self.file),
        }
    }
}

impl Document {
    /// Parses the document. An error names the file and the line.
    pub fn parse(&self) -> Result<Value, InputError> {
        json::parse(&self.bytes).map_err(|error| InputFault::Json(error).at(&self.place))
    }

    /// Like [`Document::parse`], for what an agent or a person wrote. See [`json::parse_captured`].
    pub fn parse_captured(&self) -> Result<Value, InputError> {
        json::parse_captured(&self.bytes).map_err(|error| InputFault::Json(error).at(&self.place))
    }
}

/// Where the reader is within the file's outer layout.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Start,
    Lines,
    /// Documents that may span lines, one after another.
    Indented,
    ArrayOpened,
    ArrayAfterItem,
    ArrayClosed,
    Failed,
}

/// The documents of one file, in order. The iterator ends after its first error, unless it is
/// [resilient](Documents::resilient).
pub struct Documents {
    reader: BufReader<Box<dyn Read + Send>>,
    place: Place,
    layout: Layout,
    limit: usize,
    is_resilient: bool,
    /// Read ahead by [`Documents::peek`].
    ahead: VecDeque<Result<Document, InputError>>,
}

impl Documents {
    /// The longest document that is read, unless [`Documents::with_limit`] sets another.
    pub const MAX_BYTES: usize = 16 << 20;

    /// Reads `source` as text.
    pub fn new(source: Source) -> Self {
        Self::with_buffer(source, BUFFER_BYTES)
    }

    /// Reads a request's body, whose items must keep their places. In JSON Lines each line is one document, whatever
    /// it holds. In any other layout, the first fault between documents ends the body.
    pub fn of_body(source: Source) -> Result<Self, InputError> {
        let mut source = source.text();
        let bytes = Source::bytes(&mut source, MAX_FILE_BYTES)?;
        let text = bytes.trim_ascii();
        let first_line = memchr::memchr(b'\n', text).map(|end| text[..end].trim_ascii_end());
        let layout = match first_line {
            _ if text.starts_with(b"[") => Layout::Start,
            Some(b"{") => Layout::Indented,
            Some(line) if Brackets::of(line).depth > 0 && json::parse_captured(text).is_ok() => Layout::Indented,
            _ => Layout::Lines,
        };
        let body = Self::with_buffer(Source::new(source.name, Cursor::new(bytes)), BODY_BUFFER_BYTES);
        Ok(Self { layout, limit: MAX_FILE_BYTES, ..body })
    }

    fn with_buffer(source: Source, bytes: usize) -> Self {
        let Source { name, reader } = source.text();
        let reader = BufReader::with_capacity(bytes, reader);
        let place = Place { file: name.into(), line: 1 };
        Self {
            reader,
            place,
            layout: Layout::Start,
            limit: Self::MAX_BYTES,
            is_resilient: false,
            ahead: VecDeque::new(),
        }
    }

    /// Refuses any document longer than `limit` bytes.
    #[must_use]
    pub fn with_limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Goes on wherever the start of the next document is certain: after an over-long line, after a first line that
    /// only looks like an array, after a whole array, and after an object or an array that was cut off.
    #[must_use]
    pub fn resilient(self) -> Self {
        Self { is_resilient: true, ..self }
    }

    /// The file's name.
    pub fn name(&self) -> &str {
        &self.place.file
    }

    /// Returns a coming document without consuming it: the next one if `skip` is 0, the one after that if it is 1.
    pub fn peek(&mut self, skip: usize) -> Option<&Result<Document, InputError>> {
        while self.ahead.len() <= skip {
            let document = self.read_next()?;
            self.ahead.push_back(document);
        }
        self.ahead.get(skip)
    }

    /// Returns up to `most` documents, and waits only for the first, so that a stream's documents can share a commit.
    /// The batch is empty at the end of the file.
    pub fn next_batch(&mut self, most: usize) -> Vec<Result<Document, InputError>> {
        let mut batch = Vec::from_iter(self.next());
        while batch.len() < most && self.has_one_ready() {
            let Some(document) = self.next() else { break };
            batch.push(document);
        }
        batch
    }

    fn has_one_ready(&self) -> bool {
        let waiting = self.reader.buffer().trim_ascii_start();
        !self.ahead.is_empty() || waiting.contains(if self.layout == Layout::Lines { &b'\n' } else { &b'}' })
    }

    fn read_next(&mut self) -> Option<Result<Document, InputError>> {
        if self.layout == Layout::Failed {
            return None;
        }
        match self.read() {
            Ok(document) => document,
            Err(fault) => {
                self.layout = Layout::Failed;
                Some(Err(fault.at(&self.place)))
            }
        }
    }

    /// The outer error ends the file. The inner one concerns a single line.
    fn read(&mut self) -> Result<Option<Result<Document, InputError>>, InputFault> {
        if !self.reach_document()? {
            return Ok(None);
        }
        let place = self.place.clone();
        let mut bytes = Vec::new();
        let is_stray_line = self.layout == Layout::Indented && !self.reader.buffer().starts_with(b"{");
        if is_stray_line || matches!(self.layout, Layout::Start | Layout::Lines) {
            self.reader.by_ref().take(self.limit as u64 + 2).read_until(b'\n', &mut bytes)?;
        }
        if self.layout == Layout::Start {
            let goes_on = match bytes.trim_ascii() {
                b"{" => true,
                [b'{', .., b'{' | b'[' | b','] => !self.is_resilient && Brackets::of(&bytes).depth > 0,
                _ => false,
            };
            self.layout = if goes_on { Layout::Indented } else { Layout::Lines };
        }
        if !is_stray_line && self.layout != Layout::Lines {
            self.read_balanced(&mut bytes)?;
        }
        let line_ends = memchr::memchr_iter(b'\n', &bytes).count();
        let cut_short = bytes.len() > self.limit + 1 && !bytes.ends_with(b"\n");
        bytes.truncate(bytes.trim_ascii_end().len());
        if cut_short || bytes.len() > self.limit {
            if !self.is_resilient || self.layout != Layout::Lines {
                return Err(InputFault::TooLong(self.limit));
            }
            if cut_short {
                self.skip_line()?;
            }
            self.place.line += 1;
            return Ok(Some(Err(InputFault::TooLong(self.limit).at(place))));
        }
        self.place.line += line_ends as u64;
        Ok(Some(Ok(Document { bytes, place })))
    }

    fn skip_line(&mut self) -> Result<(), InputFault> {
        let skipped = self.reader.by_ref().take(MAX_SKIPPED_BYTES).skip_until(b'\n')?;
        if skipped as u64 == MAX_SKIPPED_BYTES { Err(InputFault::Endless(self.limit)) } else { Ok(()) }
    }

    /// Whether the `[` that comes next opens an array of documents, and not a stray line such as `[INFO] started`.
    fn opens_array(&self) -> bool {
        let inside = self.reader.buffer().iter().skip(1).find(|byte| !byte.is_ascii_whitespace());
        !self.is_resilient || matches!(inside, None | Some(b'{' | b']'))
    }

    /// Skips white space and an array's punctuation. Returns false at the end of the file.
    fn reach_document(&mut self) -> Result<bool, InputFault> {
        let mut after_comma = false;
        loop {
            let next = self.reader.fill_buf()?.first().copied();
            self.layout = match (self.layout, next) {
                (layout, Some(byte)) if byte.is_ascii_whitespace() => layout,
                (Layout::Start, Some(b'[')) if self.opens_array() => Layout::ArrayOpened,
                (Layout::ArrayOpened | Layout::ArrayAfterItem, Some(b']')) => Layout::ArrayClosed,
                (Layout::ArrayAfterItem, Some(b',')) if !after_comma => Layout::ArrayAfterItem,
                (Layout::ArrayOpened | Layout::ArrayAfterItem, None) => {
                    return Err(InputFault::UnclosedArray);
                }
                (Layout::ArrayAfterItem, Some(_)) if !after_comma => {
                    return Err(InputFault::MissingComma);
                }
                (Layout::ArrayClosed, Some(_)) if self.is_resilient => {
                    self.layout = Layout::Start;
                    continue;
                }
                (Layout::ArrayClosed, Some(_)) => return Err(InputFault::AfterArray),
                (Layout::ArrayOpened, Some(_)) => {
                    self.layout = Layout::ArrayAfterItem;
                    return Ok(true);
                }
                (_, next) => return Ok(next.is_some()),
            };
            after_comma |= next == Some(b',');
            self.place.line += u64::from(next == Some(b'\n'));
            self.reader.consume(1);
        }
    }

    /// Reads until the brackets close. The parser later decides whether the text between them is JSON.
    fn read_balanced(&mut self, bytes: &mut Vec<u8>) -> Result<(), InputFault> {
        let mut brackets = Brackets::of(bytes);
        while bytes.len() <= self.limit {
            let buffer = self.reader.fill_buf()?;
            let mut taken = 0;
            let mut has_ended = buffer.is_empty();
            while !has_ended && let Some(&byte) = buffer.get(taken) {
                if self.is_resilient && brackets.is_cut_off_by(byte) {
                    if self.layout != Layout::Indented {
                        self.layout = Layout::Start;
                    }
                    has_ended = true;
                } else if brackets.is_in_bare_word && (byte.is_ascii_whitespace() || b",]".contains(&byte)) {
                    has_ended = true;
                } else {
                    brackets.step(byte);
                    taken += 1;
                    has_ended = brackets.depth == 0 && !brackets.in_string && !brackets.is_in_bare_word;
                }
            }
            bytes.extend(&buffer[..taken]);
            self.reader.consume(taken);
            if has_ended {
                break;
            }
        }
        Ok(())
    }
}

/// Follows the quotes and brackets of one document.
#[derive(Default)]
struct Brackets {
    depth: usize,
    in_string: bool,
    escaped: bool,
    at_line_start: bool,
    /// Whether the document is a number or a word such as `null`, whose end only the next byte shows.
    is_in_bare_word: bool,
    /// Whether JSON's grammar allows a value next.
    awaits_value: bool,
}

impl Brackets {
    fn of(start: &[u8]) -> Self {
        let mut brackets = Self::default();
        start.iter().for_each(|byte| brackets.step(*byte));
        brackets
    }

    fn step(&mut self, byte: u8) {
        match (self.in_string, byte) {
            (true, _) if self.escaped => self.escaped = false,
            (true, b'\\') => self.escaped = true,
            (_, b'"') => self.in_string = !self.in_string,
            (false, b'{' | b'[') => self.depth += 1,
            (false, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.is_in_bare_word =
            self.depth == 0 && !self.in_string && (byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
        self.at_line_start = byte == b'\n';
        if !byte.is_ascii_whitespace() {
            self.awaits_value = !self.in_string && matches!(byte, b'[' | b',' | b':');
        }
    }

    /// Whether `next` starts a line with an object that cannot belong to this document, whose writer was cut off.
    fn is_cut_off_by(&self, next: u8) -> bool {
        next == b'{' && self.at_line_start && !self.awaits_value
    }
}

impl Iterator for Documents {
    type Item = Result<Document, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.ahead.pop_front().or_else(|| self.read_next())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl Into<Vec<u8>>) -> Result<Vec<(u64, String)>, String> {
        let documents = Documents::new(Source::new("f", std::io::Cursor::new(bytes.into()))).with_limit(40);
        let read = |document: Document| document.parse().map(|value| (document.place.line, value.to_string()));
        documents.map(|document| read(document?)).collect::<Result<_, _>>().map_err(|error| error.to_string())
    }

    #[test]
    fn every_layout_gives_the_same_documents_with_their_own_lines() {
        let utf16: Vec<u8> = "\u{feff}{\"a\":\"}\\\"\"}\r\n{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (bytes, lines) in [
            (&b"{\"a\":\"}\\\"\"}\n{}\n"[..], [1, 2]),
            (b"\xef\xbb\xbf\r\n  {\"a\":\"}\\\"\"} \r\n\r\n{}", [2, 4]),
            (b"[{\"a\":\"}\\\"\"},{}]", [1, 1]),
            (b"[\n {\n \"a\": \"}\\\"\"\n },\n {}\n]\n", [2, 5]),
            (b"{\n \"a\": \"}\\\"\"\n}\n{\n}\n", [1, 4]),
            (&utf16, [1, 2]),
        ] {
            assert_eq!(read(bytes), Ok(vec![(lines[0], r#"{"a":"}\""}"#.into()), (lines[1], "{}".into())]));
        }
    }

    #[test]
    fn a_resilient_reader_goes_on_at_the_next_line_whatever_the_length_of_a_long_one() {
        for length in 41..45 {
            let text = format!("[{{}}]\n[INFO] up\n{}\n{{}}\n", "x".repeat(length));
            let documents = Documents::new(Source::new("f", std::io::Cursor::new(text))).with_limit(40).resilient();
            let lines = documents.map(|read| read.map(|document| document.place.line).map_err(|error| error.place));
            assert_eq!(Vec::from_iter(lines), [Ok(1), Ok(2), Err("f, line 3".into()), Ok(4)]);
        }
    }

    #[test]
    fn a_fault_names_its_line() {
        let long = format!("{{}}\n\"{}\"\n", "x".repeat(39));
        for (text, message) in [
            ("{}\n{\"a\":\n{}\n", "f, line 2: the JSON ends early at byte 6"),
            ("[{},\n{}", "f, line 2: the file ends before its array does"),
            ("[{}\n{}]", "f, line 2: not JSON: expected `,` or `]`"),
            ("[{}]\n[{}]", "f, line 2: more follows the array"),
            (&long, "f, line 2: longer than the limit of 40 bytes"),
        ] {
            assert_eq!(read(text), Err(message.into()));
        }
    }
}
