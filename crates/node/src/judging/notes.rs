//! A grader's note on a verdict: private text that can be erased, and that the verdict's record commits to.

use hindlog_history::Draft;
use hindlog_wire::Digest;

use crate::private::Private;
use crate::{Invalid, Result};

/// The private value that holds the note.
const NOTE: &str = "note";
/// The longest note or reason, in bytes.
pub(crate) const MAX_NOTE_BYTES: usize = 64 << 10;

pub(super) fn check_length(what: &'static str, text: &str) -> Result<()> {
    if text.len() > MAX_NOTE_BYTES {
        return Err(Invalid::OverLimit { what, most: MAX_NOTE_BYTES, unit: "bytes" }.into());
    }
    Ok(())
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
