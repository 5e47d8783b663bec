//! Conversions from `serde_json` values and typed values, and the conversion that gives any value a canonical form.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Value, parse, parse_captured};

impl Value {
    /// Converts any serializable value, as `serde_json` writes it: NaN and the infinities become `null`. The conversion
    /// goes through JSON text, so keep it off hot paths.
    pub fn from_typed(typed: &(impl Serialize + ?Sized)) -> Result<Self, serde_json::Error> {
        parse(&serde_json::to_vec(typed)?).map_err(serde::ser::Error::custom)
    }

    /// Deserializes this value as a `T`. The conversion goes through JSON text, so keep it off hot paths.
    pub fn to_typed<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        serde_json::from_str(&self.to_string())
    }

    /// Converts any serializable value into one that can be hashed. The text that `serde_json` writes is read by
    /// [`parse_captured`], and then [made exact](Value::make_exact).
    ///
    /// ```
    /// use hindlog_wire::json::Value;
    ///
    /// let value = Value::capture(&("temperature", 0.7, u64::MAX))?;
    /// assert_eq!(value.canonical()?, r#"["temperature","0.7","18446744073709551615"]"#);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn capture(typed: &(impl Serialize + ?Sized)) -> Result<Self, serde_json::Error> {
        let mut value = parse_captured(&serde_json::to_vec(typed)?).map_err(serde::ser::Error::custom)?;
        value.make_exact();
        Ok(value)
    }

    /// Replaces each float and each unsafe integer with a string of its exact text, so that the value has a canonical
    /// form.
    pub fn make_exact(&mut self) {
        match self {
            Self::Float(text) | Self::UnsafeInt(text) => *self = Self::String(std::mem::take(text)),
            Self::Int(number) if number.unsigned_abs() > super::MAX_SAFE_INTEGER.unsigned_abs() => {
                *self = number.to_string().into();
            }
            Self::Array(items) => items.iter_mut().for_each(Self::make_exact),
            Self::Object(members) => members.values_mut().for_each(Self::make_exact),
            _ => {}
        }
    }
}

/// Gives the same value as parsing the text that `serde_json` would write.
impl From<&serde_json::Value> for Value {
    fn from(value: &serde_json::Value) -> Self {
        match value {
            serde_json::Value::Null => Self::Null,
            serde_json::Value::Bool(flag) => Self::Bool(*flag),
            serde_json::Value::Number(number) => from_number(number),
            serde_json::Value::String(text) => text.into(),
            serde_json::Value::Array(items) => items.iter().collect(),
            serde_json::Value::Object(members) => Self::Object(members.iter().collect()),
        }
    }
}

impl From<serde_json::Value> for Value {
    fn from(value: serde_json::Value) -> Self {
        Self::from(&value)
    }
}

fn from_number(number: &serde_json::Number) -> Value {
    if let Some(integer) = number.as_i64() {
        return integer.into();
    }
    // With the feature `arbitrary_precision`, an integer can be wider than any of Rust's, so its text decides.
    let text = number.to_string();
    if text.contains(['.', 'e', 'E']) { Value::Float(text.into()) } else { Value::UnsafeInt(text.into()) }
}
