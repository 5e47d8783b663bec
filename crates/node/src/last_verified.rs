//! This machine's note of the last full verification. It is kept outside the store, so that a verification changes
//! nothing that it checks, and so that a restored store does not bring an old result with it.

use std::io::ErrorKind;
use std::path::PathBuf;

use hindlog_page::view::LastVerified;
use hindlog_store::durable;
use hindlog_verify::VerifyReport;
use hindlog_wire::{Digest, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Error, Node, Result};

const FOLDER: &str = "verified";

#[derive(Serialize, Deserialize)]
struct Note {
    time: Timestamp,
    records: u64,
    ok: bool,
}

impl Node {
    /// Returns the last result of [`Node::verify`] for this store on this machine.
    pub fn last_verified(&self) -> Result<Option<LastVerified>> {
        let path = self.note_path();
        match std::fs::read(&path) {
            // The next verification replaces a note that cannot be parsed.
            Ok(bytes) => Ok(serde_json::from_slice(&bytes).ok().map(|Note { time, records, ok }| LastVerified {
                time,
                records,
                ok,
            })),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::file(&path)(cause)),
        }
    }

    /// Notes a verification that began at `time`. A failure to write the note does not change the result.
    pub(crate) fn note_verified(&self, report: &VerifyReport, time: Timestamp) {
        let records = report.facts.ledger.as_ref().map_or(0, |ledger| ledger.records);
        let note = serde_json::json!(Note { time: time.floor_second(), records, ok: report.ok() });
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
