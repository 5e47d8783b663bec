//! Reads a user's JSON object into a type with serde. Every interface shares these rules and messages.

use std::fmt;

use hindlog_wire::json::Value;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Expected, IntoDeserializer, Unexpected, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use crate::{Invalid, Result};

/// A value that was read from an object, with the names of the members that its type does not have.
#[derive(Debug)]
pub struct Typed<T> {
    /// What the known members gave.
    pub value: T,
    /// The names of the other members.
    pub unknown: Vec<String>,
}

/// A value that had no unknown members.
impl<T> From<T> for Typed<T> {
    fn from(value: T) -> Self {
        Self { value, unknown: Vec::new() }
    }
}

impl<T> Typed<T> {
    /// Converts the value, and keeps the unknown names.
    pub fn try_map<U>(self, convert: impl FnOnce(T) -> Result<U>) -> Result<Typed<U>> {
        Ok(Typed { value: convert(self.value)?, unknown: self.unknown })
    }
}

/// Reads a struct from a JSON object. A null member counts as absent, and so does an optional member that is empty.
/// An error names the member at fault.
pub fn typed<T: DeserializeOwned>(object: &Value) -> Result<Typed<T>> {
    let members = object.as_object().ok_or(Invalid::NotAnObject)?;
    let mut known: &[&str] = &[];
    let value = match T::deserialize(Root { object, known: &mut known }) {
        Ok(value) => value,
        // Tracking the path copies every member's name, so only an object that fails is read again that way.
        Err(_) => serde_path_to_error::deserialize(Root { object, known: &mut known }).map_err(describe)?,
    };
    let unknown = members.names().filter(|name| !known.contains(name)).map(String::from).collect();
    Ok(Typed { value, unknown })
}

fn describe(error: serde_path_to_error::Error<Fault>) -> Invalid {
    let is_at_top = error.path().iter().len() == 0;
    let path = error.path().to_string();
    match error.into_inner() {
        Fault::Missing(name) if is_at_top => Invalid::MissingMember(name.into()),
        Fault::Missing(name) => Invalid::MissingMember(format!("{path}.{name}")),
        Fault::Expected(expected) => Invalid::WrongType { path, expected },
        Fault::Other(cause) => Invalid::BadMember { path, cause },
    }
}

/// serde's own messages quote the value, which may be a secret, and speak of fields and sequences.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("{0} is missing")]
    Missing(&'static str),
    #[error("expected {0}")]
    Expected(String),
    #[error("{0}")]
    Other(String),
}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Other(message.to_string())
    }

    fn missing_field(name: &'static str) -> Self {
        Self::Missing(name)
    }

    fn unknown_variant(found: &str, expected: &'static [&'static str]) -> Self {
        Self::Other(format!("{found:?} is not one of: {}", expected.join(", ")))
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::Expected(expected.to_string())
    }
}

/// The outermost object. It notes which members the target type has.
struct Root<'a> {
    object: &'a Value,
    known: &'a mut &'static [&'static str],
}

impl<'de> Deserializer<'de> for Root<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        Member(self.object).deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        *self.known = fields;
        self.deserialize_any(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

struct Member<'a>(&'a Value);

/// Whether a value is one of the ways in which programs and spreadsheets write "no value": null, blank text, or an array
/// or object with nothing in it.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => false,
    }
}

impl<'de> IntoDeserializer<'de, Fault> for Member<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Member<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::Int(number) => visitor.visit_i64(*number),
            Value::UnsafeInt(text) | Value::Float(text) => visitor.visit_f64(text.parse().map_err(de::Error::custom)?),
            Value::String(text) => visitor.visit_str(text),
            Value::Array(items) => visitor.visit_seq(SeqDeserializer::new(items.iter().map(Member))),
            Value::Object(members) => {
                let present = members.iter().filter(|(_, value)| !value.is_null());
                visitor.visit_map(MapDeserializer::new(present.map(|(name, value)| (name, Member(value)))))
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if is_empty(self.0) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if is_empty(self.0) {
            return visitor.visit_bool(false);
        }
        // A query string has only text.
        let value = self.0.as_bool().or_else(|| self.0.parsed());
        visitor.visit_bool(value.ok_or_else(|| Fault::Expected("true or false".into()))?)
    }

    /// A query string has only text, so a string of digits is a number too.
    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let number = self.0.as_u64().or_else(|| self.0.parsed());
        visitor.visit_u64(number.ok_or_else(|| Fault::Expected("a whole number".into()))?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if is_empty(self.0) {
            return Member(&Value::Array(Vec::new())).deserialize_any(visitor);
        }
        if self.0.as_array().is_none() {
            return Err(Fault::Expected("an array".into()));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Fault> {
        let word = self.0.as_str().ok_or_else(|| Fault::Expected("a string".into()))?;
        visitor.visit_enum(word.into_deserializer())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct map struct identifier
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, serde::Deserialize, PartialEq)]
    struct Line {
        name: String,
        #[serde(default)]
        tags: Vec<String>,
    }

    fn read(text: &str) -> Result<Line, String> {
        let object = hindlog_wire::json::parse(text.as_bytes()).unwrap();
        typed(&object).map(|typed| typed.value).map_err(|error| error.to_string())
    }

    #[test]
    fn an_error_names_the_member_and_never_quotes_its_value() {
        assert_eq!(read(r#"{"name":"a","tags":null}"#), Ok(Line { name: "a".into(), tags: Vec::new() }));
        for (text, message) in [
            ("[]", "not a JSON object"),
            (r#"{"name":null}"#, "the member `name` is missing"),
            (r#"{"name":"a","tags":"secret"}"#, "`tags` must be an array"),
            (r#"{"name":"a","tags":["b",12345]}"#, "`tags[1]` must be a string"),
        ] {
            assert_eq!(read(text), Err(message.into()));
        }
    }
}
