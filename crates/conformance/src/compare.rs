//! Compares an implementation's output with a case's `expect`.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use crate::Part;

/// Top-level members that only help debugging, and are not compared.
const DEBUGGING_MEMBERS: [&str; 7] =
    ["artifact_text", "payload", "peer", "protected", "sig_structure", "signing_body", "signing_input"];
/// A member, at any depth, that lists other values which upstream implementations may give. It is not compared.
const ALTERNATIVES: &str = "upstream_any_of";
/// A nested object that may have more members than expected.
const OPEN_ENDED: &str = "properties";
/// The number of characters shown on each side of the first difference between two texts.
const CONTEXT: usize = 60;

/// The first place where an output differs from what was expected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    path: String,
    expected: String,
    got: String,
}

/// Returns the first difference between `output` and `expect`, or `None` if the output passes.
///
/// Each member of `expect` must equal the same member of `output`, and `output` may have extra members. Nested objects
/// must have exactly the same members, except that `properties` may also have extra ones. A null member equals an
/// absent one.
pub fn difference(expect: &Value, output: &Value) -> Option<Difference> {
    let mut expect = expect.clone();
    if let Some(members) = expect.as_object_mut() {
        members.retain(|name, _| !DEBUGGING_MEMBERS.contains(&name.as_str()));
    }
    first_difference(&expect, output, "output", true)
}

/// Returns the first difference within one part of `output` and `expect`.
pub(crate) fn difference_in(part: &Part, expect: &Value, output: &Value) -> Option<Difference> {
    first_difference(&part.of(expect), &part.of(output), &format!("output.{part}"), false)
}

/// Whether `expect` has a member that [`difference`] compares.
pub(crate) fn compares_anything(expect: &Value) -> bool {
    let is_compared = |(name, value): (&String, &Value)| match name.as_str() {
        OPEN_ENDED if value.is_object() => compares_anything(value),
        name => !DEBUGGING_MEMBERS.contains(&name) && name != ALTERNATIVES,
    };
    expect.as_object().is_some_and(|members| members.iter().any(is_compared))
}

fn first_difference(expect: &Value, got: &Value, path: &str, open_ended: bool) -> Option<Difference> {
    match (expect, got) {
        (Value::Object(expected), Value::Object(actual)) => {
            let further = actual.keys().filter(|_| !open_ended);
            let names: BTreeSet<_> = expected.keys().chain(further).filter(|name| *name != ALTERNATIVES).collect();
            names.into_iter().find_map(|name| {
                first_difference(&expect[name], &got[name], &format!("{path}.{name}"), name == OPEN_ENDED)
            })
        }
        (Value::Array(expected), Value::Array(actual)) if expected.len() == actual.len() => {
            let mut pairs = expected.iter().zip(actual).enumerate();
            pairs.find_map(|(i, (e, g))| first_difference(e, g, &format!("{path}[{i}]"), false))
        }
        _ if expect == got => None,
        _ => Some(Difference { path: path.into(), expected: expect.to_string(), got: got.to_string() }),
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shared = self.expected.chars().zip(self.got.chars()).take_while(|(e, g)| e == g).count();
        let start = shared.saturating_sub(CONTEXT);
        write!(f, "{}: expected {}, got {}", self.path, excerpt(&self.expected, start), excerpt(&self.got, start))
    }
}

fn excerpt(text: &str, start: usize) -> String {
    let mut rest = text.chars().skip(start);
    let shown: String = rest.by_ref().take(2 * CONTEXT).collect();
    let mark = |cut: bool| if cut { "…" } else { "" };
    format!("{}{shown}{}", mark(start > 0), mark(rest.next().is_some()))
}
