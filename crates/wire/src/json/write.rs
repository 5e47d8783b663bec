//! The canonical writer (RFC 8785), for values whose numbers are all safe integers.

use std::fmt;

use super::{MAX_SAFE_INTEGER, Object, Value};
use crate::Digest;

/// The initial capacity of the output. It fits a typical record, so that writing one allocates once.
const TYPICAL_LENGTH: usize = 2048;

/// The numbers that have no canonical form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberKind {
    /// The number has a fraction or an exponent.
    Float,
    /// The integer's magnitude exceeds [`MAX_SAFE_INTEGER`].
    UnsafeInteger,
}

/// A value holds a number that has no canonical form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`${path}` is {}, which has no canonical form; write it as a string", match kind {
    NumberKind::Float => "a float",
    NumberKind::UnsafeInteger => "an integer beyond 2^53 - 1",
})]
pub struct NotCanonical {
    /// The kind of the first such number.
    pub kind: NumberKind,
    /// The path from the root of the value to that number, such as `.a.b[0]`.
    pub path: String,
}

impl Value {
    /// Returns the RFC 8785 canonical text. Fails on a float or an unsafe integer.
    pub fn canonical(&self) -> Result<String, NotCanonical> {
        canonical(|writer| writer.value(self))
    }

    /// Appends the canonical text to `out`. After an error, `out` ends with incomplete text.
    pub fn write_canonical(&self, out: &mut String) -> Result<(), NotCanonical> {
        let mut writer = Writer { out: std::mem::take(out), strict: true };
        let written = writer.value(self);
        *out = writer.out;
        written.map_err(|error| *error)
    }

    /// Returns the SHA-256 of the canonical text, which the drafts call JSON-DIGEST.
    pub fn digest(&self) -> Result<Digest, NotCanonical> {
        self.canonical().map(Digest::of)
    }
}

impl Object {
    /// Returns the RFC 8785 canonical text. Fails on a float or an unsafe integer.
    pub fn canonical(&self) -> Result<String, NotCanonical> {
        self.canonical_without(&[])
    }

    /// Returns the canonical text, leaving out the top-level members named in `omitted`.
    pub fn canonical_without(&self, omitted: &[&str]) -> Result<String, NotCanonical> {
        canonical(|writer| writer.object(self, omitted))
    }

    /// Returns the SHA-256 of the canonical text, which the drafts call JSON-DIGEST.
    pub fn digest(&self) -> Result<Digest, NotCanonical> {
        self.canonical().map(Digest::of)
    }
}

/// Writes the canonical text, except that floats and unsafe integers are written as they were read.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display(f, |writer| writer.value(self))
    }
}

/// Writes the same text as [`Value`]'s `Display`.
impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display(f, |writer| writer.object(self, &[]))
    }
}

/// Appends `text` as a canonical JSON string, quotes included.
pub fn write_string(out: &mut String, mut text: &str) {
    out.reserve(text.len() + 2);
    out.push('"');
    loop {
        let (plain, rest) = text.split_at(plain_prefix(text.as_bytes()));
        out.push_str(plain);
        let Some(special) = rest.bytes().next() else { break };
        match special {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            0x08 => out.push_str("\\b"),
            0x0c => out.push_str("\\f"),
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            b'\t' => out.push_str("\\t"),
            _ => out.extend(["\\u00", const_hex::Buffer::<1>::new().format(&[special])]),
        }
        text = &rest[1..];
    }
    out.push('"');
}

/// Returns the number of leading bytes that need no escape in a JSON string. It tests eight bytes at a time.
#[inline]
pub(super) fn plain_prefix(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Sets the high bit of the first byte that is under `limit`. A borrow can set the bits of later bytes too, but only
    // the lowest set bit is used.
    let under = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let special = under(word, 0x20) | under(word ^ (ONES * 0x22), 1) | under(word ^ (ONES * 0x5c), 1);
        if special != 0 {
            return index * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + tail.iter().take_while(|byte| !matches!(byte, ..0x20 | b'"' | b'\\')).count()
}

type Written = Result<(), Box<NotCanonical>>;

fn canonical(write: impl FnOnce(&mut Writer) -> Written) -> Result<String, NotCanonical> {
    let mut writer = Writer { out: String::with_capacity(TYPICAL_LENGTH), strict: true };
    write(&mut writer).map(|()| writer.out).map_err(|error| *error)
}

fn display(f: &mut fmt::Formatter<'_>, write: impl FnOnce(&mut Writer) -> Written) -> fmt::Result {
    let mut writer = Writer { out: String::new(), strict: false };
    write(&mut writer).map_err(|_| fmt::Error)?;
    f.write_str(&writer.out)
}

struct Writer {
    out: String,
    strict: bool,
}

impl Writer {
    fn value(&mut self, value: &Value) -> Written {
        match value {
            Value::String(text) => write_string(&mut self.out, text),
            Value::Object(object) => self.object(object, &[])?,
            Value::Array(items) => self.array(items)?,
            Value::Null => self.out.push_str("null"),
            Value::Bool(value) => self.out.push_str(if *value { "true" } else { "false" }),
            Value::Int(number) if number.unsigned_abs() <= MAX_SAFE_INTEGER.unsigned_abs() => {
                self.out.push_str(itoa::Buffer::new().format(*number));
            }
            Value::Int(number) => self.inexact(NumberKind::UnsafeInteger, itoa::Buffer::new().format(*number))?,
            Value::UnsafeInt(token) => self.inexact(NumberKind::UnsafeInteger, token)?,
            Value::Float(token) => self.inexact(NumberKind::Float, token)?,
        }
        Ok(())
    }

    fn object(&mut self, object: &Object, omitted: &[&str]) -> Written {
        self.out.push('{');
        for (index, (name, value)) in object.iter().filter(|(name, _)| !omitted.contains(name)).enumerate() {
            if index > 0 {
                self.out.push(',');
            }
            write_string(&mut self.out, name);
            self.out.push(':');
            self.value(value).map_err(|error| prepend_path(error, format_args!(".{}", name.escape_debug())))?;
        }
        self.out.push('}');
        Ok(())
    }

    fn array(&mut self, items: &[Value]) -> Written {
        self.out.push('[');
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.out.push(',');
            }
            self.value(item).map_err(|error| prepend_path(error, format_args!("[{index}]")))?;
        }
        self.out.push(']');
        Ok(())
    }

    fn inexact(&mut self, kind: NumberKind, token: &str) -> Written {
        if self.strict {
            return Err(Box::new(NotCanonical { kind, path: String::new() }));
        }
        self.out.push_str(token);
        Ok(())
    }
}

#[cold]
fn prepend_path(mut error: Box<NotCanonical>, step: fmt::Arguments<'_>) -> Box<NotCanonical> {
    error.path = format!("{step}{}", error.path);
    error
}
