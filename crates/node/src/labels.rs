//! Labels: private names and values by which an action is found, such as its request's id or its customer.

use std::collections::BTreeMap;
use std::str::FromStr;

use hindlog_wire::json::{Object, Value};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::error::at_most;
use crate::private::Private;
use crate::{Error, Invalid, Result};

/// The private value that holds an action's labels. It is null once they are erased.
pub(crate) const LABELS: &str = "labels";
const MOST_LABELS: usize = 32;
const MOST_KEY_BYTES: usize = 128;
const MOST_VALUE_BYTES: usize = 512;

/// One label. As text it is `KEY=VALUE`. Both parts are trimmed, and then compared exactly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    key: String,
    value: String,
}

impl Label {
    /// The key of the label by which a verdict can name its record.
    pub const REQUEST: &str = "request";

    /// Fails if either part is blank or too long, or if the key holds `=`.
    pub fn new(key: &str, value: &str) -> Result<Self> {
        let (key, value) = (key.trim(), value.trim());
        if key.is_empty() || key.contains('=') {
            return Err(Invalid::LabelKey(key.into()).into());
        }
        if value.is_empty() {
            return Err(Invalid::BlankLabel(key.into()).into());
        }
        at_most("a label's key", key.len(), MOST_KEY_BYTES, "bytes")?;
        at_most("a label's value", value.len(), MOST_VALUE_BYTES, "bytes")?;
        Ok(Self { key: key.into(), value: value.into() })
    }
}

impl FromStr for Label {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (key, value) = text.split_once('=').ok_or(Invalid::NotALabel)?;
        Self::new(key, value)
    }
}

/// An action's labels, with one value for each key. No record commits to them, so they can be erased without a trace.
///
/// ```
/// use hindlog::Labels;
///
/// let labels = Labels::new(["request=r-17".parse()?, "customer = acme".parse()?])?;
/// assert_eq!(labels.get("customer"), Some("acme"));
/// # Ok::<(), hindlog::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Labels(BTreeMap<String, String>);

impl Labels {
    /// Fails if a key has two values, or if there are too many labels.
    pub fn new(labels: impl IntoIterator<Item = Label>) -> Result<Self> {
        let mut all = BTreeMap::new();
        for Label { key, value } in labels {
            if all.get(&key).is_some_and(|earlier| *earlier != value) {
                return Err(Invalid::RepeatedLabel(key).into());
            }
            all.insert(key, value);
            at_most("a record", all.len(), MOST_LABELS, "labels")?;
        }
        Ok(Self(all))
    }

    /// Reads an object. A number or a boolean stands for its text, and a null or blank value for no label.
    pub fn from_json(given: &Value) -> Result<Self> {
        if crate::input::is_empty(given) {
            return Ok(Self::default());
        }
        let wrong = |path: String, expected: &str| Invalid::WrongType { path, expected: expected.into() };
        let mut labels = Vec::new();
        for (key, value) in given.as_object().ok_or_else(|| wrong(LABELS.into(), "an object"))?.iter() {
            let text = match value {
                // pandas gives NaN for an empty cell.
                value if crate::input::is_empty(value) || *value == "NaN" => continue,
                Value::Array(_) | Value::Object(_) => {
                    return Err(wrong(format!("{LABELS}.{key}"), "text or a number").into());
                }
                Value::String(text) | Value::Float(text) | Value::UnsafeInt(text) => text.to_string(),
                value => value.to_string(),
            };
            labels.push(Label::new(key, &text)?);
        }
        Self::new(labels)
    }

    /// The value of the label with this key.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Each key with its value, in the keys' order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    /// Whether there is no label.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn of(private: &Private) -> Self {
        let stored = private.0[LABELS].as_object().into_iter().flat_map(Object::iter);
        Self(stored.filter_map(|(key, value)| Some((key.into(), value.as_str()?.into()))).collect())
    }

    pub(crate) fn keep_in(&self, private: &mut Private) {
        if !self.is_empty() {
            private.0.insert(LABELS, self.iter().collect::<Object>());
        }
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
