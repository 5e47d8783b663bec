//! Takes arguments as models and their hosts really send them. A parameter's schema says what was meant.

use hindlog::input::is_empty;
use hindlog::wire::json::{self, MAX_SAFE_INTEGER, Object, Value};
use schemars::JsonSchema;

use super::schemas;

/// Returns the arguments with each parameter of `T` in its own type, and without the optional ones that are empty.
/// A value that cannot be converted stays, for the reader of `T` to name.
pub(super) fn coerce<T: JsonSchema>(arguments: Value) -> Value {
    let mut members = match object_in(arguments) {
        Value::Object(members) => members,
        other => return other,
    };
    let schema = schemas::derived::<T>();
    let required = schema["required"].as_array().map(Vec::as_slice).unwrap_or_default();
    for (name, parameter) in schema["properties"].as_object().into_iter().flatten() {
        // A payload has no type, and is committed to exactly as it came.
        let Some(wanted) = parameter["type"].as_str() else { continue };
        let Some(given) = members.remove(name) else { continue };
        let value = convert(given, wanted);
        if !is_empty(&value) || required.iter().any(|required| required == name) {
            members.insert(name.as_str(), value);
        }
    }
    members.into()
}

/// Returns the object that `arguments` stands for. No arguments are an empty object.
pub(super) fn object_in(arguments: Value) -> Value {
    let arguments = convert(arguments, "object");
    if is_empty(&arguments) { Object::new().into() } else { arguments }
}

fn convert(given: Value, wanted: &str) -> Value {
    let unquoted = match given.as_str() {
        Some(_) if wanted == "string" => None,
        // Python writes `True`.
        Some(text) if wanted == "boolean" => json::parse_captured(text.to_lowercase().as_bytes()).ok(),
        Some(text) => json::parse_captured(text.as_bytes()).ok(),
        None => None,
    };
    match unquoted.unwrap_or(given) {
        Value::Float(text) if wanted == "integer" => whole_number(&text).map_or(Value::Float(text), Value::Int),
        value => value,
    }
}

fn whole_number(text: &str) -> Option<i64> {
    let number: f64 = text.parse().ok()?;
    (number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER as f64).then_some(number as i64)
}
