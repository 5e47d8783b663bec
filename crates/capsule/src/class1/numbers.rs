//! The part of check 1 that walks the whole capsule: numbers that cannot be hashed.

use std::fmt;

use hindlog_wire::json::{MAX_DEPTH, MAX_SAFE_INTEGER, Value};

use super::{Class1Finding, Code};

/// The most findings that are listed per code, so that a report stays small.
const MAX_LISTED: usize = 64;
/// The most bytes of each member name that a path shows.
const MAX_NAME_SHOWN: usize = 64;

pub(super) struct TooDeep;

/// Returns a finding for each float, followed by one for each unsafe integer.
pub(super) fn without_canonical_form(capsule: &Value) -> Result<Vec<Class1Finding>, TooDeep> {
    let mut found = Found::default();
    found.walk(capsule, &Path::Top, 0)?;
    found.floats.append(&mut found.integers);
    Ok(found.floats)
}

#[derive(Default)]
struct Found {
    floats: Vec<Class1Finding>,
    integers: Vec<Class1Finding>,
}

impl Found {
    fn walk(&mut self, value: &Value, path: &Path<'_>, depth: usize) -> Result<(), TooDeep> {
        match value {
            Value::Array(_) | Value::Object(_) if depth == MAX_DEPTH => return Err(TooDeep),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.walk(item, &Path::Item(path, index), depth + 1)?;
                }
            }
            Value::Object(members) => {
                for (name, member) in members.iter().filter(|(_, member)| member.as_str().is_none()) {
                    self.walk(member, &Path::Member(path, name), depth + 1)?;
                }
            }
            Value::Float(_) => note(&mut self.floats, Code::FloatInDigestField, path, "a float"),
            Value::Int(number) if number.unsigned_abs() <= MAX_SAFE_INTEGER.unsigned_abs() => {}
            Value::Int(_) | Value::UnsafeInt(_) => {
                note(&mut self.integers, Code::UnsafeIntegerInDigestField, path, "an integer beyond 2^53 - 1");
            }
            Value::Null | Value::Bool(_) | Value::String(_) => {}
        }
        Ok(())
    }
}

#[cold]
fn note(findings: &mut Vec<Class1Finding>, code: Code, path: &Path<'_>, what: &str) {
    if findings.len() < MAX_LISTED {
        findings.push(Class1Finding::error(1, code, format!("`{path}` is {what}; write it as a string")));
    }
}

/// A JSON path as a linked list on the stack, so that walking a capsule without findings allocates nothing.
enum Path<'a> {
    Top,
    Member(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Top => f.write_str("$"),
            Self::Member(parent, name) => {
                write!(f, "{parent}.{}", name[..name.floor_char_boundary(MAX_NAME_SHOWN)].escape_debug())
            }
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}
