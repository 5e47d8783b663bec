//! One line of the peers' `checkpoints.jsonl`.

use std::fmt;

use hindlog_wire::{Digest, hex, json, object};

use super::record::ascii_json;
use crate::{Checkpoint, Record, RecordError, Stamp};

const COSE: &str = "checkpoint_cose";

/// A verified record and, if the line has one, the verified COSE checkpoint of the same state under the same key.
/// It displays as the line, without a line end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckpointLine {
    record: Record,
    cose: Option<Checkpoint>,
}

impl CheckpointLine {
    /// Pairs the two, if they state the same.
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

    /// As [`CheckpointLine::parse`], for a line that is already parsed.
    pub fn from_json(line: &json::Value) -> Result<Self, RecordError> {
        let record = Record::from_json(line)?;
        if line[COSE].is_null() {
            return Self::new(record, None);
        }
        let bytes = line[COSE].as_str().and_then(|text| hex::decode(text).ok()).ok_or(RecordError::Member(COSE))?;
        let cose = Checkpoint::verify(&bytes, Some(&record.body().key))?;
        Self::new(record, Some(cose))
    }

    /// The same line with these witnesses' answers added.
    #[must_use]
    pub fn with_stamps(mut self, stamps: impl IntoIterator<Item = Stamp>) -> Self {
        self.record.stamps.extend(stamps);
        self
    }

    /// The JSON record.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The COSE checkpoint, which unlike the record proves that it extends the one before.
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

/// The entry of a ledger line that adds a witness's late answer to the logged checkpoint whose entry is `stamped`.
pub fn late_stamp_entry(stamped: Digest, witness: &json::Value) -> Digest {
    Digest::of(ascii_json(&object! { "checkpoint_entry_digest" => stamped, "witness" => witness.clone() }))
}
