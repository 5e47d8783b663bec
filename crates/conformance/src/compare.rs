//! How an output is held against a case's `expect`.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

/// Top-level members that only help debugging, and are not compared.
const AIDS: [&str; 7] =
    ["artifact_text", "payload", "peer", "protected", "sig_structure", "signing_body", "signing_input"];
/// Lists other values that upstream may give, at any depth.
const ALTERNATIVES: &str = "upstream_any_of";
/// Characters shown on each side of the place where two texts part.
const CONTEXT: usize = 60;

/// The first place where an output departs from what was expected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    path: String,
    expected: String,
    got: String,
}

/// Each member of `expect` must equal that member of `output`, which may have more. Below the top level objects
/// must have the same members, except `properties`, which may have more. Null and absent are the same.
pub fn difference(expect: &Value, output: &Value) -> Option<Difference> {
    let mut expect = expect.clone();
    if let Some(members) = expect.as_object_mut() {
        members.retain(|name, _| !AIDS.contains(&name.as_str()));
    }
    first_difference(&expect, output, "output", true)
}

fn first_difference(expect: &Value, got: &Value, path: &str, open_ended: bool) -> Option<Difference> {
    match (expect, got) {
        (Value::Object(expected), Value::Object(actual)) => {
            let further = actual.keys().filter(|_| !open_ended);
            let names: BTreeSet<_> = expected.keys().chain(further).filter(|name| *name != ALTERNATIVES).collect();
            names.into_iter().find_map(|name| {
                first_difference(&expect[name], &got[name], &format!("{path}.{name}"), name == "properties")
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
