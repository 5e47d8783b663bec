//! The JSON value type. It keeps everything on which the canonical form depends.

use std::ops::Index;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Object;
use crate::Digest;

/// A string that keeps short contents inline, so that most names and tokens cost no allocation.
pub type Text = compact_str::CompactString;

/// 2^53 - 1: the largest magnitude that every JSON reader holds exactly.
pub const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

/// A JSON value. Indexing by name gives `Null` for whatever is missing; use [`Value::get`] to tell the two apart.
///
/// ```
/// let value = hindlog_wire::json::parse(br#"{"effect": {"status": "planned"}, "price": 1.5}"#)?;
/// assert_eq!(value["effect"]["status"], "planned");
/// assert!(value["no"]["such"]["member"].is_null());
/// // A float has no canonical form, so the value cannot be hashed.
/// assert_eq!(value.digest().unwrap_err().path, ".price");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Value {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An integer of at most [`MAX_SAFE_INTEGER`] in magnitude.
    Int(i64),
    /// A larger integer, as written. It has no canonical form.
    UnsafeInt(Text),
    /// A number with a fraction or an exponent, as written. It has no canonical form.
    Float(Text),
    /// A string.
    String(Text),
    /// An array.
    Array(Vec<Value>),
    /// An object.
    Object(Object),
}

impl Value {
    /// Returns a number as [`parse_captured`](super::parse_captured) would read it. NaN and the infinities become text.
    pub fn captured_float(number: f64) -> Self {
        match serde_json::Number::from_f64(number) {
            Some(finite) => Self::Float(finite.to_string().into()),
            None if number.is_nan() => "NaN".into(),
            None if number > 0.0 => "Infinity".into(),
            None => "-Infinity".into(),
        }
    }

    /// Returns the member `name` if this value is an object that has it.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.as_object()?.get(name)
    }

    /// Whether this is `null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Returns the boolean if this value is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// Returns the number if this value is a safe integer.
    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    /// Returns the number if this value is a safe integer that is not negative.
    pub fn as_u64(&self) -> Option<u64> {
        self.as_i64()?.try_into().ok()
    }

    /// Returns the text if this value is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// Parses a string value as a `T`. Returns `None` if this value is not a string, or if parsing fails.
    pub fn parsed<T: std::str::FromStr>(&self) -> Option<T> {
        self.as_str()?.parse().ok()
    }

    /// Returns the digest if this value is a string of 64 lowercase hex digits.
    pub fn as_digest(&self) -> Option<Digest> {
        self.parsed()
    }

    /// Returns the items if this value is an array.
    pub fn as_array(&self) -> Option<&[Value]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    /// Returns the members if this value is an object.
    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// Returns the members, mutably, if this value is an object.
    pub fn as_object_mut(&mut self) -> Option<&mut Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// Consumes this value, and returns its members if it is an object.
    pub fn into_object(self) -> Option<Object> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// Returns whether arrays and objects are nested at most `levels` deep in this value. `[]` is one level.
    pub fn fits_depth(&self, levels: usize) -> bool {
        match self {
            Self::Array(items) => levels > 0 && items.iter().all(|item| item.fits_depth(levels - 1)),
            Self::Object(members) => levels > 0 && members.iter().all(|(_, member)| member.fits_depth(levels - 1)),
            _ => true,
        }
    }
}

impl Index<&str> for Value {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        self.get(name).unwrap_or(&Value::Null)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == Some(text)
    }
}

macro_rules! from_integer {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Value {
            fn from(number: $integer) -> Self {
                match i64::try_from(number) {
                    Ok(safe) if (-MAX_SAFE_INTEGER..=MAX_SAFE_INTEGER).contains(&safe) => Self::Int(safe),
                    _ => Self::UnsafeInt(itoa::Buffer::new().format(number).into()),
                }
            }
        }
    )*};
}
from_integer!(u8, i32, u32, i64, u64, usize);

macro_rules! from_variant {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}
from_variant!(bool => Bool, &str => String, &String => String, String => String, Text => String, Object => Object);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

/// Embeds a value in other serde output. The result is not canonical: take bytes to hash from [`Value::canonical`].
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(number) => serializer.serialize_i64(*number),
            Self::UnsafeInt(text) | Self::Float(text) => match text.parse::<serde_json::Number>() {
                Ok(number) => number.serialize(serializer),
                Err(_) => serializer.serialize_str(text),
            },
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => serializer.collect_seq(items),
            Self::Object(object) => object.serialize(serializer),
        }
    }
}

/// Reads a value embedded in other serde input. Read bytes that will be hashed with [`parse`](super::parse),
/// which is stricter.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_typed(&serde_json::Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
