//! This machine's note of the last full verification. It is kept outside the store, so that a verification changes
//! nothing that it checks, and so that a restored store does not bring an old result with it.

use std::io::ErrorKind;
use std::path::PathBuf;

use hindlog_page::view::LastVerified;
use hindlog_store::durable;
use hindlog_verify::{CheckName, Status, VerifyReport};
use hindlog_wire::{Digest, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Error, Node, Result};

const FOLDER: &str = "verified";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Note {
    /// When the verification began.
    pub time: Timestamp,
    pub records: u64,
    pub ok: bool,
    /// The number of leaves under the last checkpoint that was verified, and its root.
    pub checkpoint: Option<(u64, Digest)>,
}

impl Note {
    pub fn of(report: &VerifyReport, began: Timestamp) -> Self {
        Self {
            time: began.floor_second(),
            records: report.facts.ledger.as_ref().map_or(0, |ledger| ledger.records),
            ok: report.ok(),
            checkpoint: report.head.as_ref().map(|head| (head.state.size.leaves(), head.state.root)),
        }
    }
}

impl Node {
    /// Returns the last result of [`Node::verify`] for this store on this machine. If another check has found the store
    /// damaged since, the result is not ok.
    pub fn last_verified(&self) -> Result<Option<LastVerified>> {
        Ok(self.verified_note()?.map(|Note { time, records, ok, .. }| LastVerified { time, records, ok }))
    }

    pub(crate) fn verified_note(&self) -> Result<Option<Note>> {
        let path = self.note_path();
        match std::fs::read(&path) {
            // The next verification replaces a note that cannot be parsed.
            Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok()),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::file(&path)(cause)),
        }
    }

    /// Amends the note after a check under further demands, if that check failed. The demands may be at fault, as a wrong
    /// key is, so only damaged storage marks the store as failed. But [`Node::verify_new`] no longer builds on the note.
    pub(crate) fn note_any_failure(&self, report: &VerifyReport) {
        let Some(note) = self.verified_note().ok().flatten().filter(|_| !report.ok()) else { return };
        let is_damaged =
            report.checks.iter().any(|check| check.name == CheckName::Storage && check.status == Status::Failed);
        self.note_verified(Note { ok: note.ok && !is_damaged, checkpoint: None, ..note });
    }

    /// A failure to write the note does not change the result of the verification.
    pub(crate) fn note_verified(&self, note: Note) {
        let note = serde_json::json!(note);
        let written = durable::create_folder(&self.location.state.join(FOLDER))
            .and_then(|()| durable::replace(&self.note_path(), note.to_string().as_bytes()));
        if let Err(cause) = written {
            log::debug!("the verification was not noted: {cause}");
        }
    }

    /// A backup has its original's log and key, so the store's folder is part of the name.
    fn note_path(&self) -> PathBuf {
        let folder = std::fs::canonicalize(self.folder()).unwrap_or_else(|_| self.folder().into());
        let identity = self.identity();
        let parts = [identity.key.as_bytes(), identity.log_id.as_bytes(), folder.as_os_str().as_encoded_bytes()];
        self.location.state.join(FOLDER).join(format!("{}.json", Digest::of_parts(&parts)))
    }
}
