//! What `promptfoo eval --output` writes, as JSON or as JSON Lines.

use hindlog_history::{Bucket, clean_name};
use hindlog_wire::json::Value;

use super::{Found, Graded, naming_members, part_of};
use crate::Invalid;
use crate::input::Place;

/// How much of a file is looked at to recognise promptfoo's CSV.
pub(super) const MAX_HEADER_BYTES: usize = 64 << 10;
/// The `failureReason` of a result whose provider failed.
const PROVIDER_ERROR: Value = Value::Int(2);

/// Returns the results of a whole file, or the one result of a line. Returns `None` if `value` is neither.
pub(super) fn results(value: &Value, place: &Place) -> Option<Vec<Found>> {
    if value.get("testCase").is_some() && value.get("success").is_some() {
        return Some(vec![(place.clone(), read(value))]);
    }
    let results = value["results"]["results"].as_array()?;
    Some(
        (1..)
            .zip(results)
            .map(|(number, result)| (part_of(place, format_args!("result {number}")), read(result)))
            .collect(),
    )
}

pub(super) fn is_header(line: &str) -> bool {
    line.contains(",Status,Score,") && line.contains(",Grader Reason")
}

fn read(result: &Value) -> Result<Option<Graded>, Invalid> {
    let grading = &result["gradingResult"];
    // A test without assertions passes, although nothing looked at the answer.
    let assertions = grading["componentResults"].as_array().unwrap_or_default();
    if assertions.is_empty() || result["failureReason"] == PROVIDER_ERROR || has_grader_error(grading) {
        return Ok(None);
    }
    let passed = grading["pass"].as_bool().ok_or_else(|| Invalid::MissingMember("gradingResult.pass".into()))?;
    let test = &result["testCase"];
    let mut line =
        naming_members(&[&test["metadata"], &result["vars"], &test["vars"]]).ok_or(Invalid::UnnamedResult)?;
    let mut provider = ["label", "id"].into_iter().filter_map(|name| result["provider"][name].as_str());
    line.insert_some("provider", provider.find(|name| clean_name(name).is_ok()));
    let deciding = assertions.iter().filter(|assertion| assertion["pass"].as_bool() == Some(passed));
    let mut reasons: Vec<_> = deciding.filter_map(|assertion| assertion["reason"].as_str()).collect();
    if reasons.is_empty() {
        reasons.extend(grading["reason"].as_str());
    }
    let bucket = if passed { Bucket::Corroborated } else { Bucket::Contradicted };
    Ok(Some(Graded { line, bucket, note: reasons.join("; "), grader: "promptfoo" }))
}

/// promptfoo counts an assertion whose grader failed as a failed assertion, and marks it only in its metadata.
fn has_grader_error(grading: &Value) -> bool {
    grading["metadata"]["graderError"].as_bool() == Some(true)
        || grading["componentResults"].as_array().is_some_and(|parts| parts.iter().any(has_grader_error))
}
