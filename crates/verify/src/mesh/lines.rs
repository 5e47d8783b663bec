//! Reads the files beside a node's log. The plugin skips a line that it cannot read, so such a line is only reported.

use hindlog_capsule::class1::Severity;
use hindlog_wire::json::{self, Value};

use crate::input::{Document, Documents, InputError, InputFault, Place, Source};
use crate::ledger::MAX_LINE_BYTES;
use crate::report::VerifyFinding;

/// More remarks than this are dropped, so that a file of noise cannot fill the memory.
pub(super) const MOST_REMARKS: usize = 1000;

/// Passes each line of `file` to `take`, with its JSON or null. `take` returns what is wrong with the line, if anything.
pub(super) fn for_each(
    file: Source,
    remarks: &mut Vec<VerifyFinding>,
    mut take: impl FnMut(&[u8], Value) -> Result<(), String>,
) -> Result<(), InputError> {
    for line in Documents::new(file).with_limit(MAX_LINE_BYTES).resilient() {
        let remark = match line {
            Ok(Document { bytes, place }) => {
                let value = json::parse(&bytes);
                let unreadable = value.as_ref().err().map(ToString::to_string);
                let refused = take(&bytes, value.unwrap_or(Value::Null)).err();
                unreadable.or(refused).map(|cause| skipped(Some(place), &cause))
            }
            Err(error @ InputError { fault: InputFault::TooLong(_), .. }) => Some(skipped(None, &error.to_string())),
            Err(error) => return Err(error),
        };
        if remarks.len() < MOST_REMARKS {
            remarks.extend(remark);
        }
    }
    Ok(())
}

fn skipped(place: Option<Place>, cause: &str) -> VerifyFinding {
    VerifyFinding {
        file: place.as_ref().map(|place| place.file.to_string()),
        line: place.map(|place| place.line),
        ..VerifyFinding::new(Severity::Warning, "line_skipped", format!("this line was skipped: {cause}"))
    }
}
