//! Paths that select a part of an output, for a case that compares only what its specification demands.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A path into an output. It is a list of member names joined by dots, and each name may have a suffix:
///
/// | Path | Selects |
/// |---|---|
/// | `derived.effect_mode` | That member |
/// | `outcomes[1]` | One item of a list |
/// | `results[].ok` | The rest of the path, in each item |
/// | `findings[check=5]` | Whether any item has that member with that value |
/// | `codes[=stale]` | Whether any item is that value |
/// | `error?` | Whether the member is present |
///
/// ```
/// use hindlog_conformance::Part;
/// use hindlog_conformance::serde_json::json;
///
/// let output = json!({"results": [{"findings": []}, {"findings": [{"check": 5, "code": "x"}]}]});
/// let part: Part = "results[].findings[check=5]".parse()?;
/// assert_eq!(part.of(&output), json!([false, true]));
/// # Ok::<(), hindlog_conformance::BadPart>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Part {
    text: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    Member(String),
    Item(usize),
    EachItem,
    AnyItemHas(String, Value),
    AnyItemIs(Value),
    IsPresent,
}

/// A text is not a [`Part`].
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a path such as `a.b`, `a[1]`, `a[].b`, `a[b=1]` or `a?`")]
pub struct BadPart(String);

impl Part {
    /// Returns what this path selects in `output`, which is null if the path leads nowhere.
    pub fn of(&self, output: &Value) -> Value {
        select(&self.steps, output)
    }
}

fn select(steps: &[Step], value: &Value) -> Value {
    let Some((step, rest)) = steps.split_first() else { return value.clone() };
    match (step, value.as_array()) {
        (Step::Member(name), _) => select(rest, &value[name]),
        (Step::Item(index), _) => select(rest, &value[index]),
        (Step::EachItem, Some(items)) => items.iter().map(|item| select(rest, item)).collect(),
        (Step::AnyItemHas(name, wanted), Some(items)) => items.iter().any(|item| item[name] == *wanted).into(),
        (Step::AnyItemIs(wanted), Some(items)) => items.contains(wanted).into(),
        (Step::EachItem | Step::AnyItemHas(..) | Step::AnyItemIs(_), None) => Value::Null,
        (Step::IsPresent, _) => Value::Bool(!value.is_null()),
    }
}

impl FromStr for Part {
    type Err = BadPart;

    fn from_str(text: &str) -> Result<Self, BadPart> {
        let mut steps = Vec::new();
        for segment in text.split('.') {
            let (name, suffix) = segment.split_at(segment.find(['[', '?']).unwrap_or(segment.len()));
            let has_ended = matches!(steps.last(), Some(Step::AnyItemHas(..) | Step::AnyItemIs(_) | Step::IsPresent));
            if name.is_empty() || has_ended {
                return Err(BadPart(text.into()));
            }
            steps.push(Step::Member(name.into()));
            if !suffix.is_empty() {
                steps.push(parse_suffix(suffix).ok_or_else(|| BadPart(text.into()))?);
            }
        }
        Ok(Self { text: text.into(), steps })
    }
}

fn parse_suffix(suffix: &str) -> Option<Step> {
    match suffix {
        "?" => return Some(Step::IsPresent),
        "[]" => return Some(Step::EachItem),
        _ => {}
    }
    let inside = suffix.strip_prefix('[')?.strip_suffix(']')?;
    let Some((name, value)) = inside.split_once('=') else { return inside.parse().ok().map(Step::Item) };
    // A value that is not JSON is a word without its quotes.
    let value = value.parse().unwrap_or_else(|_| value.into());
    Some(if name.is_empty() { Step::AnyItemIs(value) } else { Step::AnyItemHas(name.into(), value) })
}

impl TryFrom<String> for Part {
    type Error = BadPart;

    fn try_from(text: String) -> Result<Self, BadPart> {
        text.parse()
    }
}

impl From<Part> for String {
    fn from(part: Part) -> Self {
        part.text
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
