//! A grader's note on a verdict: private text that can be erased, and that the verdict's record commits to.

use hindlog_history::Draft;
use hindlog_wire::Digest;

use crate::Result;
use crate::error::at_most;
use crate::private::Private;

/// The private value that holds the note.
const NOTE: &str = "note";
/// The longest note or reason, in bytes.
pub(crate) const MAX_NOTE_BYTES: usize = 64 << 10;

/// Returns a note or a reason without the white space around it. A blank one is none, as a script may fill the text from
/// an empty variable. Fails if the text is too long.
pub(super) fn checked_text<'a>(what: &'static str, text: Option<&'a str>) -> Result<Option<&'a str>> {
    let text = text.map(str::trim).filter(|text| !text.is_empty());
    at_most(what, text.map_or(0, str::len), MAX_NOTE_BYTES, "bytes")?;
    Ok(text)
}

/// Keeps `note`, and returns the commitment for [`with_note`].
pub(super) fn keep_note(private: &mut Private, note: Option<&str>) -> Result<Option<Digest>> {
    note.map(|note| private.commit(NOTE, note.into(), true)).transpose()
}

pub(super) fn with_note(draft: Draft, commitment: Option<Digest>) -> Draft {
    match commitment {
        Some(commitment) => Draft { capsule: draft.capsule.attest("note_digest", commitment), ..draft },
        None => draft,
    }
}

/// Returns the note, unless there was none or it is erased.
pub(super) fn kept_note(private: &Private) -> Option<String> {
    private.kept(NOTE).parsed()
}
