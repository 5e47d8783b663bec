//! The JSON reader. It requires UTF-8, exactly one value and a bounded depth, and is strict unless it is asked to capture.

use super::write::plain_prefix;
use super::{MAX_SAFE_INTEGER, Object, Text, Value};

/// The deepest nesting that is read. `[]` is one level.
pub const MAX_DEPTH: usize = 128;

/// The most memory that the arrays and objects of one document may take. A short item, such as `0,`, takes sixteen
/// times its length. This is enough for 16 MiB of such items.
pub const MAX_TREE_BYTES: usize = 288 << 20;
/// What the allocator adds to each allocation.
const ALLOCATION_BYTES: usize = 16;
/// In a longer document, no array or object keeps spare capacity.
const TIGHT_FROM_BYTES: usize = 1 << 20;

/// Why bytes are not acceptable JSON, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem} at byte {}", offset + 1)]
pub struct ParseError {
    /// The kind of error.
    pub problem: Problem,
    /// The byte offset of the error, counted from 0. The message counts from 1.
    pub offset: usize,
}

/// The ways in which JSON is malformed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    /// The bytes are not UTF-8.
    #[error("not UTF-8 text")]
    NotUtf8,
    /// The text stops inside a value, or holds none.
    #[error("the JSON ends early")]
    Truncated,
    /// The grammar requires something else at this offset. The field says what.
    #[error("not JSON: expected {0}")]
    Expected(&'static str),
    /// Like [`Problem::Expected`], where the text has something that people take for JSON.
    #[error("not JSON: expected {expected}, and found {found}")]
    Mistaken {
        /// What the grammar requires.
        expected: &'static str,
        /// What is there instead.
        found: &'static str,
    },
    /// A string escapes only one half of a UTF-16 surrogate pair.
    #[error("an unpaired surrogate escape")]
    UnpairedSurrogate,
    /// An object has two members with this name. Parsers that resolve it differently would see different values under
    /// one digest.
    #[error("the member {0:?} appears twice in the object")]
    DuplicateName(Text),
    /// The nesting is deeper than [`MAX_DEPTH`].
    #[error("nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    /// The arrays and objects would take more than [`MAX_TREE_BYTES`].
    #[error("more array items and members than the limit of {} MiB of memory allows", MAX_TREE_BYTES >> 20)]
    TooMany,
}

/// Reads exactly one JSON value, with optional white space around it and no byte order mark.
pub fn parse(bytes: &[u8]) -> Result<Value, ParseError> {
    read(bytes, MAX_DEPTH, Spelling::Strict)
}

/// Like [`parse`], for what an agent or a person wrote. Never use it on bytes that are signed or hashed.
///
/// | Spelling | Is read as |
/// |---|---|
/// | `NaN`, `Infinity`, `-Infinity` | A string of that word |
/// | Half of a surrogate pair | U+FFFD |
/// | A control character in a string | That character |
/// | A repeated member name | The last of those members |
///
/// ```
/// let value = hindlog_wire::json::parse_captured(br#"{"a": 1, "a": NaN, "b": "\ud83d"}"#)?;
/// assert_eq!(value.to_string(), "{\"a\":\"NaN\",\"b\":\"\u{fffd}\"}");
/// # Ok::<(), hindlog_wire::json::ParseError>(())
/// ```
pub fn parse_captured(bytes: &[u8]) -> Result<Value, ParseError> {
    read(bytes, MAX_DEPTH, Spelling::Captured)
}

/// Like [`parse`], but of the arrays and objects, only an outermost object keeps its contents. So the document's
/// members can be looked at without building all of it.
pub fn parse_outline(bytes: &[u8]) -> Result<Value, ParseError> {
    read(bytes, usize::from(bytes.trim_ascii_start().starts_with(b"{")), Spelling::Strict)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Spelling {
    Strict,
    Captured,
}

fn read(bytes: &[u8], kept_depth: usize, spelling: Spelling) -> Result<Value, ParseError> {
    let text = str::from_utf8(bytes).map_err(|e| ParseError { problem: Problem::NotUtf8, offset: e.valid_up_to() })?;
    let mut reader = Reader { text, at: 0, kept_depth, tree_bytes: 0, spelling };
    let value = reader.value(0).map_err(|error| *error)?;
    match reader.next_token() {
        None => Ok(value),
        Some(_) => Err(*reader.expected("nothing after the value")),
    }
}

/// The error is boxed so that the result of each parsing step stays small.
type Read<T> = Result<T, Box<ParseError>>;

struct Reader<'a> {
    text: &'a str,
    /// The byte offset of the next unread character. It stays on a character boundary, because the reader stops only
    /// next to an ASCII byte or at the end.
    at: usize,
    /// Arrays and objects that are nested deeper than this are checked, and read as empty.
    kept_depth: usize,
    tree_bytes: usize,
    spelling: Spelling,
}

impl<'a> Reader<'a> {
    fn value(&mut self, depth: usize) -> Read<Value> {
        match self.next_token() {
            Some(b'"') => self.string().map(Value::String),
            Some(b'{' | b'[') if depth == MAX_DEPTH => Err(self.error(Problem::TooDeep)),
            Some(b'{') => self.object(depth + 1).map(Value::Object),
            Some(b'[') => self.array(depth + 1).map(Value::Array),
            Some(b'N' | b'I' | b'-') if let Some(word) = self.non_finite_number() => Ok(word.into()),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ if self.eat("true") => Ok(Value::Bool(true)),
            _ if self.eat("false") => Ok(Value::Bool(false)),
            _ if self.eat("null") => Ok(Value::Null),
            _ => Err(self.expected("a value")),
        }
    }

    fn object(&mut self, depth: usize) -> Read<Object> {
        let start = self.at;
        if self.opens_empty(b'}') {
            return Ok(Object::new());
        }
        // A record has many top-level members, and its nested objects have few.
        let mut members = Vec::with_capacity(if depth == 1 { 20 } else { 4 });
        loop {
            if self.next_token() != Some(b'"') {
                return Err(self.expected("a member name in double quotes"));
            }
            let name = self.string()?;
            if !self.eat_token(b':') {
                return Err(self.expected("`:`"));
            }
            let value = self.value(depth)?;
            self.keep(&mut members, (name, value), depth)?;
            if !self.eat_token(b',') {
                break;
            }
        }
        if !self.eat_token(b'}') {
            return Err(self.expected("`,` or `}`"));
        }
        self.finish(&mut members);
        if self.spelling == Spelling::Captured {
            return Ok(members.into_iter().collect());
        }
        Object::from_distinct(members)
            .map_err(|name| Box::new(ParseError { problem: Problem::DuplicateName(name), offset: start }))
    }

    fn array(&mut self, depth: usize) -> Read<Vec<Value>> {
        if self.opens_empty(b']') {
            return Ok(Vec::new());
        }
        let mut items = Vec::with_capacity(1);
        loop {
            let item = self.value(depth)?;
            self.keep(&mut items, item, depth)?;
            if !self.eat_token(b',') {
                break;
            }
        }
        self.finish(&mut items);
        if self.eat_token(b']') { Ok(items) } else { Err(self.expected("`,` or `]`")) }
    }

    /// Adds an item or a member to its container, within the limit on memory.
    #[inline(always)]
    fn keep<T>(&mut self, container: &mut Vec<T>, part: T, depth: usize) -> Read<()> {
        if depth > self.kept_depth {
            return Ok(());
        }
        self.tree_bytes += size_of::<T>();
        if self.tree_bytes > MAX_TREE_BYTES {
            return Err(self.error(Problem::TooMany));
        }
        if container.len() == container.capacity() && container.len() * size_of::<T>() > TIGHT_FROM_BYTES {
            // Doubling could reserve twice the limit.
            container.reserve_exact(container.len() / 8);
        }
        container.push(part);
        Ok(())
    }

    #[inline(always)]
    fn finish<T>(&mut self, container: &mut Vec<T>) {
        if self.text.len() > TIGHT_FROM_BYTES && !container.is_empty() {
            container.shrink_to_fit();
            self.tree_bytes += ALLOCATION_BYTES;
        }
    }

    #[inline(always)]
    fn string(&mut self) -> Read<Text> {
        self.at += 1;
        let plain = self.plain_run();
        if self.eat_byte(b'"') { Ok(plain.into()) } else { self.escaped_string(plain) }
    }

    fn escaped_string(&mut self, start: &str) -> Read<Text> {
        let mut text = String::from(start);
        while !self.eat_byte(b'"') {
            match self.peek() {
                Some(b'\\') => {
                    self.at += 1;
                    text.push(self.escape()?);
                }
                Some(control) if self.spelling == Spelling::Captured => {
                    self.at += 1;
                    text.push(control.into());
                }
                _ => return Err(self.expected("an escape in place of a control character")),
            }
            text.push_str(self.plain_run());
        }
        Ok(text.into())
    }

    #[inline(always)]
    fn plain_run(&mut self) -> &'a str {
        let rest = &self.text[self.at..];
        let length = plain_prefix(rest.as_bytes());
        self.at += length;
        &rest[..length]
    }

    fn escape(&mut self) -> Read<char> {
        let escaped = match self.peek() {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => return self.unicode_escape(),
            _ => return Err(self.expected("an escape")),
        };
        self.at += 1;
        Ok(escaped)
    }

    fn unicode_escape(&mut self) -> Read<char> {
        self.at += 1;
        let first = self.code_unit()?;
        let after_first = self.at;
        let second = if (0xD800..0xDC00).contains(&first) && self.eat("\\u") { Some(self.code_unit()?) } else { None };
        let decoded = char::decode_utf16([first].into_iter().chain(second)).next();
        match decoded {
            Some(Ok(character)) => Ok(character),
            _ if self.spelling == Spelling::Captured => {
                // The escape that follows is no second half, so it is read again by itself.
                self.at = after_first;
                Ok(char::REPLACEMENT_CHARACTER)
            }
            _ => Err(self.error(Problem::UnpairedSurrogate)),
        }
    }

    fn code_unit(&mut self) -> Read<u16> {
        let digits = self.text.get(self.at..self.at + 4).filter(|digits| !digits.starts_with('+'));
        let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        let unit = unit.ok_or_else(|| self.expected("four hex digits"))?;
        self.at += 4;
        Ok(unit)
    }

    /// Reads a word that Python's `json` writes for a float that JSON has no number for.
    fn non_finite_number(&mut self) -> Option<&'static str> {
        let words = ["NaN", "Infinity", "-Infinity"];
        if self.spelling == Spelling::Captured { words.into_iter().find(|word| self.eat(word)) } else { None }
    }

    fn number(&mut self) -> Read<Value> {
        let start = self.at;
        self.eat_byte(b'-');
        if !self.eat_byte(b'0') {
            self.digits()?;
        }
        let integer_end = self.at;
        if self.eat_byte(b'.') {
            self.digits()?;
        }
        if self.eat_byte(b'e') || self.eat_byte(b'E') {
            let _signed = self.eat_byte(b'+') || self.eat_byte(b'-');
            self.digits()?;
        }
        let token = &self.text[start..self.at];
        Ok(match token.parse() {
            _ if self.at > integer_end => Value::Float(token.into()),
            Ok(safe) if (-MAX_SAFE_INTEGER..=MAX_SAFE_INTEGER).contains(&safe) => Value::Int(safe),
            _ => Value::UnsafeInt(token.into()),
        })
    }

    fn digits(&mut self) -> Read<()> {
        let count = self.text[self.at..].bytes().take_while(u8::is_ascii_digit).count();
        self.at += count;
        if count == 0 { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn opens_empty(&mut self, close: u8) -> bool {
        self.at += 1;
        self.eat_token(close)
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn next_token(&mut self) -> Option<u8> {
        while matches!(self.peek(), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            self.at += 1;
        }
        self.peek()
    }

    fn eat_token(&mut self, byte: u8) -> bool {
        self.next_token();
        self.eat_byte(byte)
    }

    fn eat_byte(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.text[self.at..].starts_with(word);
        if found {
            self.at += word.len();
        }
        found
    }

    #[cold]
    fn expected(&self, what: &'static str) -> Box<ParseError> {
        self.error(match (self.peek(), self.common_mistake()) {
            (None, _) => Problem::Truncated,
            (Some(_), Some(found)) => Problem::Mistaken { expected: what, found },
            (Some(_), None) => Problem::Expected(what),
        })
    }

    /// Names what stands at the reader's position, if editors, chat tools or other languages are known to put it there.
    fn common_mistake(&self) -> Option<&'static str> {
        let (before, rest) = self.text.as_bytes().split_at(self.at);
        match rest {
            [b'}' | b']', ..] if before.trim_ascii_end().ends_with(b",") => Some("a trailing comma"),
            [b'#', ..] | [b'/', b'/' | b'*', ..] => Some("a comment"),
            [b'`', b'`', b'`', ..] => Some("a Markdown fence"),
            [b'\'', ..] => Some("a single quote"),
            [0, ..] => Some("a zero byte, as in UTF-16 without a byte order mark"),
            [b'{', ..] if before.ends_with(b"\r") => Some("a line that ends in CR without LF"),
            _ => None,
        }
    }

    #[cold]
    fn error(&self, problem: Problem) -> Box<ParseError> {
        Box::new(ParseError { problem, offset: self.at })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outline_has_the_outermost_members_and_still_checks_the_rest() {
        let outline = parse_outline(br#" {"a": [1, {"b": 2}], "c": "d", "e": {"f": 3}}"#).unwrap();
        assert_eq!(outline.to_string(), r#"{"a":[],"c":"d","e":{}}"#);
        assert_eq!(parse_outline(b"[1, 2]").unwrap().to_string(), "[]");
        assert!(parse_outline(br#"{"a": [1, }"#).is_err());
    }

    #[test]
    fn capturing_converts_what_the_strict_reader_refuses() {
        for (text, captured) in [
            ("[NaN, Infinity, -Infinity, -1]", r#"["NaN","Infinity","-Infinity",-1]"#),
            (r#""\ud83d\u0041\ude00\ud83d\ud83d\ude00""#, "\"\u{fffd}A\u{fffd}\u{fffd}\u{1f600}\""),
            (r#"{"b":1,"a":2,"b":3}"#, r#"{"a":2,"b":3}"#),
            ("\"a\tb\"", r#""a\tb""#),
        ] {
            assert!(parse(text.as_bytes()).is_err(), "{text}");
            assert_eq!(parse_captured(text.as_bytes()).unwrap().to_string(), captured);
        }
        assert!(parse_captured(b"[nan]").is_err() && parse_captured(b"\"open").is_err());
    }

    #[test]
    fn a_common_mistake_is_named() {
        for (text, found) in [
            ("{\"a\": 1, }", "a trailing comma"),
            ("// made on Monday", "a comment"),
            ("```json", "a Markdown fence"),
            ("{'a': 1}", "a single quote"),
            ("{\0}\0", "UTF-16"),
            ("{}\r{}", "CR without LF"),
        ] {
            let message = parse(text.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(found), "{message}");
        }
    }

    #[test]
    fn a_document_that_would_take_too_much_memory_is_refused() {
        let text = format!("[{}0]", "0,".repeat(MAX_TREE_BYTES / size_of::<Value>()));
        assert_eq!(parse(text.as_bytes()).err().map(|error| error.problem), Some(Problem::TooMany));
    }
}
