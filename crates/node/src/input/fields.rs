//! Takes a user's JSON object apart, naming the member at fault.

use std::fmt::Display;
use std::str::FromStr;

use hindlog_wire::json::{Object, Value};

use crate::{Error, Result};

/// The members not yet taken. Null counts as absent.
#[derive(Debug)]
pub struct Fields {
    members: Object,
    known: Vec<&'static str>,
}

impl Fields {
    /// Fails unless `value` is an object.
    pub fn of(value: Value) -> Result<Self> {
        let members = value.into_object().ok_or_else(|| Error::invalid("not a JSON object"))?;
        Ok(Self { members, known: Vec::new() })
    }

    /// An optional member of any type.
    pub fn value(&mut self, name: &'static str) -> Option<Value> {
        self.known.push(name);
        self.members.remove(name).filter(|value| !value.is_null())
    }

    /// An optional string, parsed as a `T`.
    pub fn optional<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<Option<T>> {
        let parse = |value: Value| {
            let text = value.as_str().ok_or_else(|| Error::invalid(format!("`{name}` must be a string")))?;
            text.parse().map_err(|cause| Error::invalid(format!("`{name}`: {cause}")))
        };
        self.value(name).map(parse).transpose()
    }

    /// A required string, parsed as a `T`.
    pub fn required<T: FromStr<Err: Display>>(&mut self, name: &'static str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| Error::invalid(format!("the member `{name}` is missing")))
    }

    /// A boolean that is false when absent.
    pub fn flag(&mut self, name: &'static str) -> Result<bool> {
        let flag = self.value(name).map_or(Some(false), |value| value.as_bool());
        flag.ok_or_else(|| Error::invalid(format!("`{name}` must be true or false")))
    }

    /// An array of strings that is empty when absent.
    pub fn texts(&mut self, name: &'static str) -> Result<Vec<String>> {
        let texts =
            self.value(name).map_or(Some(Vec::new()), |list| list.as_array()?.iter().map(Value::parsed).collect());
        texts.ok_or_else(|| Error::invalid(format!("`{name}` must be an array of strings")))
    }

    /// The names of the members that nothing took, for a caller that reports them and goes on.
    pub fn leftovers(self) -> Vec<String> {
        self.members.names().map(String::from).collect()
    }

    /// Refuses a member that nothing took: dropping a misspelled one would lose data without a word.
    pub fn finish(self) -> Result<()> {
        match self.members.names().next() {
            Some(name) => Err(Error::invalid(format!("unknown member {name:?}; known: {}", self.known.join(", ")))),
            None => Ok(()),
        }
    }
}
