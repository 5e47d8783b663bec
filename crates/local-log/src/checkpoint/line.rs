//! One line of the peers' `checkpoints.jsonl`.

use std::fmt;

use hindlog_wire::{Digest, hex, json, object};

use super::record::ascii_json;
use crate::{Checkpoint, Record, RecordError, Stamp};

const COSE: &str = "checkpoint_cose";

/// A line of `checkpoints.jsonl`: a verified JSON record and, optionally, the verified COSE checkpoint of the same
/// state under the same key. `Display` writes the line without a line ending.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckpointLine {
    record: Record,
    cose: Option<Checkpoint>,
}

impl CheckpointLine {
    /// Pairs a record with a COSE checkpoint. Fails if the two do not sign the same state.
    pub fn new(record: Record, cose: Option<Checkpoint>) -> Result<Self, RecordError> {
        match &cose {
            Some(cose) if cose.record_body() != *record.body() => Err(RecordError::CoseDiffers),
            _ => Ok(Self { record, cose }),
        }
    }

    /// Reads and verifies a line.
    pub fn parse(line: &[u8]) -> Result<Self, RecordError> {
        Self::from_json(&json::parse(line)?)
    }

    /// Like [`CheckpointLine::parse`], but for a line that is already parsed as JSON.
    pub fn from_json(line: &json::Value) -> Result<Self, RecordError> {
        let record = Record::from_json(line)?;
        if line[COSE].is_null() {
            return Self::new(record, None);
        }
        let bytes = line[COSE].as_str().and_then(|text| hex::decode(text).ok()).ok_or(RecordError::Member(COSE))?;
        let cose = Checkpoint::verify(&bytes, Some(&record.body().key))?;
        Self::new(record, Some(cose))
    }

    /// Returns this line with the witnesses' `stamps` appended.
    #[must_use]
    pub fn with_stamps(mut self, stamps: impl IntoIterator<Item = Stamp>) -> Self {
        self.record.stamps.extend(stamps);
        self
    }

    /// Returns the JSON record.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// Returns the COSE checkpoint, if the line has one. Unlike the record, it proves that it extends its predecessor.
    pub fn cose(&self) -> Option<&Checkpoint> {
        self.cose.as_ref()
    }
}

impl fmt::Display for CheckpointLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = self.record.to_object();
        line.insert_some(COSE, self.cose.as_ref().map(|cose| hex::encode(cose.bytes())));
        f.write_str(&ascii_json(&line))
    }
}

/// Returns the log entry for a ledger line that adds a witness's late stamp to a logged checkpoint. `stamped` is the
/// log entry of that checkpoint.
pub fn late_stamp_entry(stamped: Digest, witness: &json::Value) -> Digest {
    Digest::of(ascii_json(&object! { "checkpoint_entry_digest" => stamped, "witness" => witness.clone() }))
}
