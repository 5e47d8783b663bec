//! The logs that `inspect eval` writes: one JSON document, or a ZIP archive with one document for each sample.

use std::io::{Cursor, Read};

use hindlog_history::Bucket;
use hindlog_wire::json::{self, Value};
use hindlog_wire::object;
use zip::ZipArchive;

use super::{Found, Graded, MAX_BYTES, naming_members, part_of};
use crate::input::{InputFault, Place};
use crate::{Error, Invalid, Result};

/// An archive holds one of these: the second until its evaluation has ended.
const HEADERS: [&str; 2] = ["header.json", "_journal/start.json"];
/// Older releases score an answer as incorrect if the grading model gave no grade, and say so only in these words.
const NO_GRADE: &str = "Grade not found in model output";

/// Returns the samples of a JSON log, or `None` if `value` is no such log.
pub(super) fn samples(value: &Value, place: &Place) -> Option<Vec<Found>> {
    value["eval"].get("task")?;
    Some(value["samples"].as_array().unwrap_or_default().iter().map(|sample| found(sample, place)).collect())
}

/// Returns the samples of an `.eval` log. Only one is unpacked at a time.
pub(super) fn archived_samples(bytes: Vec<u8>, file: &Place) -> Result<Vec<Found>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    if !HEADERS.iter().any(|name| archive.index_for_name(name).is_some()) {
        return Err(Invalid::OtherArchive.into());
    }
    let mut samples = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        if name.starts_with("samples/") && name.ends_with(".json") {
            let bytes = unpacked(entry).map_err(|fault| fault.at(&name))?;
            let sample = json::parse_captured(&bytes).map_err(|error| InputFault::Json(error).at(&name))?;
            samples.push(found(&sample, file));
        }
    }
    Ok(samples)
}

fn unpacked(entry: impl Read) -> Result<Vec<u8>, InputFault> {
    let mut bytes = Vec::new();
    if entry.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BYTES {
        return Err(InputFault::TooLong(MAX_BYTES));
    }
    Ok(bytes)
}

fn damaged(error: zip::result::ZipError) -> Error {
    Invalid::DamagedArchive(error.to_string()).into()
}

fn found(sample: &Value, file: &Place) -> Found {
    (part_of(file, format_args!("sample {:.64}", sample["id"].to_string())), read(sample))
}

/// With several scores, an answer is contradicted if it fails any, and corroborated if it passes all.
fn read(sample: &Value) -> Result<Option<Graded>, Invalid> {
    let scores = Vec::from_iter(sample["scores"].as_object().into_iter().flat_map(|scores| scores.iter()));
    if !sample["error"].is_null() || !sample["invalidation"].is_null() {
        return Ok(None);
    }
    let mut buckets = Vec::new();
    let mut notes = Vec::new();
    for (scorer, score) in scores {
        let explanation = score["explanation"].as_str().unwrap_or_default();
        for value in parts(&score["value"]) {
            match bucket(scorer, value)? {
                Some(bucket) if !explanation.starts_with(NO_GRADE) => buckets.push(bucket),
                _ => return Ok(None),
            }
        }
        let value = text(&score["value"]);
        notes.push(format!("{scorer} gave {value}{}{explanation}", if explanation.is_empty() { "" } else { ": " }));
    }
    let worst_first = [Bucket::Contradicted, Bucket::Inconclusive, Bucket::Corroborated];
    let Some(bucket) = worst_first.into_iter().find(|bucket| buckets.contains(bucket)) else { return Ok(None) };
    let metadata = &sample["metadata"];
    let line = naming_members(&[metadata, &object! { "request" => sample["id"].clone() }.into()]);
    Ok(Some(Graded { line: line.ok_or(Invalid::UnnamedResult)?, bucket, note: notes.join("; "), grader: "inspect" }))
}

/// A scorer may give one value, a list of them, or one for each of several names.
fn parts(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(members) => members.iter().map(|(_, value)| value).collect(),
        single => vec![single],
    }
}

/// Returns `None` for an answer that the scorer left unscored. Fails for a value whose scale is unknown: on a scale
/// from 1 to 5, a 1 would otherwise pass.
fn bucket(scorer: &str, value: &Value) -> Result<Option<Bucket>, Invalid> {
    Ok(Some(match &*text(value).to_ascii_lowercase() {
        "nan" | "null" => return Ok(None),
        "c" | "true" | "yes" | "pass" => Bucket::Corroborated,
        "i" | "false" | "no" | "fail" => Bucket::Contradicted,
        "p" | "n" => Bucket::Inconclusive,
        number => match number.parse::<f64>() {
            Ok(1.0) => Bucket::Corroborated,
            Ok(0.0) => Bucket::Contradicted,
            Ok(0.0..1.0) => Bucket::Inconclusive,
            _ => return Err(Invalid::UnknownScore(scorer.into())),
        },
    }))
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
