//! Reads the result files of evaluators. Each result becomes the line that [`Judgment::from_json`] reads.
//!
//! A result whose model or grader failed says nothing about the answer, so it is left out with a warning. Sealing it
//! would blame a provider for the grader's outage, and would use up the record's one verdict.
//!
//! [`Judgment::from_json`]: crate::Judgment::from_json

mod inspect;
mod promptfoo;

use hindlog_history::Bucket;
use hindlog_wire::json::{Object, Value};

use crate::input::{self, Document, Place, Remarks, Source};
use crate::judging::MAX_NOTE_BYTES;
use crate::{Error, Invalid, Result};

/// The longest result file. An evaluator writes one JSON document, with every prompt and answer in it.
pub(super) const MAX_BYTES: usize = 256 << 20;

const LEFT_OUT: &str = "this result is left out, as is any other that has no grade or whose model or grader failed";

/// One graded answer.
struct Graded {
    /// The members that say which record is judged.
    line: Object,
    bucket: Bucket,
    note: String,
    grader: &'static str,
}

/// A result with its place in the file. `None` stands for a result that has no grade.
type Found = (Place, Result<Option<Graded>, Invalid>);

/// Returns the lines that `document` stands for, or `None` if it is no evaluator's.
pub(super) fn unpack(document: &Document, remarks: &Remarks) -> Option<Vec<Result<Document>>> {
    // A line with a ruling is a judgment, whatever else its writer added to it.
    let value = document.parse_captured().ok().filter(|value| value.get("ruling").is_none())?;
    let found = promptfoo::results(&value, &document.place).or_else(|| inspect::samples(&value, &document.place))?;
    Some(into_lines(found, &document.place, remarks))
}

/// Returns the lines of an Inspect log in its own format, or `None` if `source` is no ZIP archive.
pub(super) fn unpack_archive(source: &mut Source, remarks: &Remarks) -> Result<Option<Vec<Result<Document>>>> {
    // The writer of a stream may have sent less than four bytes so far, so the first two are looked at first.
    if source.peek(2)? != b"PK" || source.peek(4)? != b"PK\x03\x04" {
        return Ok(None);
    }
    let file = Place { file: source.name.as_str().into(), line: 0 };
    let found = inspect::archived_samples(source.bytes(MAX_BYTES)?, &file).map_err(|error| error.at(&file))?;
    Ok(Some(into_lines(found, &file, remarks)))
}

/// Fails if the file is promptfoo's CSV, which shows a grader's outage as a failed answer.
pub(super) fn refuse_table(source: &mut Source) -> Result<()> {
    if String::from_utf8_lossy(&source.peek(promptfoo::MAX_HEADER_BYTES)?)
        .lines()
        .next()
        .is_some_and(promptfoo::is_header)
    {
        return Err(Error::invalid(Invalid::PromptfooTable).at(&source.name));
    }
    Ok(())
}

fn into_lines(found: Vec<Found>, file: &Place, remarks: &Remarks) -> Vec<Result<Document>> {
    if found.is_empty() {
        return vec![Err(Error::invalid(Invalid::NoResults).at(&file.file))];
    }
    let mut lines = Vec::new();
    for (place, result) in found {
        match result {
            Ok(Some(Graded { mut line, bucket, note, grader })) => {
                line.insert("ruling", bucket);
                line.insert("note", &note[..note.floor_char_boundary(MAX_NOTE_BYTES)]);
                line.insert("grader", grader);
                lines.push(Ok(Document { bytes: line.to_string().into(), place }));
            }
            Ok(None) => remarks.warn(&place, LEFT_OUT),
            Err(fault) => lines.push(Err(Error::invalid(fault).at(place))),
        }
    }
    lines
}

/// Returns the members of the first of `holders` that names a record, with the peer if any of them names one.
fn naming_members(holders: &[&Value]) -> Option<Object> {
    let member = |holder: &Value, name: &'static str| {
        Some((name, holder[name].clone())).filter(|(_, value)| !input::is_empty(value))
    };
    let record = holders.iter().find_map(|holder| member(holder, "record").or_else(|| member(holder, "request")))?;
    Some([record].into_iter().chain(holders.iter().find_map(|holder| member(holder, "peer"))).collect())
}

/// Names one result inside a file.
fn part_of(file: &Place, part: impl std::fmt::Display) -> Place {
    Place { file: format!("{}, {part}", file.file).into(), line: 0 }
}
