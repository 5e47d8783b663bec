//! The line protocol: `{"suite", "kind", "input"}` in, `{"output": {...}}` or `{"skip": "reason"}` out.

use std::io::{self, BufRead, Write};

use serde_json::{Value, json};

use crate::{CaseError, Input, Suite};

/// Answers each line of `questions` from `suites`, flushing after each. A line that cannot be run gets
/// `{"error": "cause"}`, so that answers stay in step.
pub fn serve(suites: &[Suite], questions: impl BufRead, mut answers: impl Write) -> io::Result<()> {
    for line in questions.split(b'\n') {
        let line = line?;
        if line.trim_ascii().is_empty() {
            continue;
        }
        let reply = match answer(suites, &line) {
            Ok(output) => json!({ "output": output }),
            Err(CaseError::Skip(reason)) => json!({ "skip": reason }),
            Err(CaseError::Failed(cause)) => json!({ "error": cause }),
        };
        answers.write_all(format!("{reply}\n").as_bytes())?;
        answers.flush()?;
    }
    Ok(())
}

fn answer(suites: &[Suite], line: &[u8]) -> Result<Value, CaseError> {
    let question: Value = serde_json::from_slice(line)?;
    let name: &str = question.field("suite")?;
    let suite = suites.iter().find(|suite| suite.name == name);
    let suite = suite.ok_or_else(|| CaseError::Skip(format!("the suite {name:?} is not implemented")))?;
    (suite.run)(question.field("kind")?, &question["input"])
}

pub(crate) fn question(suite: &str, kind: &str, input: &Value) -> String {
    format!("{}\n", json!({ "suite": suite, "kind": kind, "input": input }))
}

/// Parses a reply. Returns `None` if the line is not a reply, in which case later lines may no longer match their
/// questions.
pub(crate) fn read_reply(line: &[u8]) -> Option<Result<Value, CaseError>> {
    let mut reply: serde_json::Map<String, Value> = serde_json::from_slice(line).ok()?;
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    match (reply.remove("output"), reply.remove("skip"), reply.remove("error")) {
        (Some(output), ..) => Some(Ok(output)),
        (_, Some(Value::String(reason)), _) if !reason.trim().is_empty() => Some(Err(CaseError::Skip(reason))),
        (_, Some(_), _) => Some(Err(CaseError::failed("it skipped the case without a reason"))),
        (.., error) => error.map(|cause| Err(CaseError::Failed(text(cause)))),
    }
}
