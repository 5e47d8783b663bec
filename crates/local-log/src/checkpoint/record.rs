//! The peers' JSON checkpoint record. It signs roots instead of peaks, and carries no proof.

use std::fmt::Write;

use hindlog_wire::json::{self, Object, Value};
use hindlog_wire::{Digest, PublicKey, Signature, SigningKey, object};

use crate::{CheckpointError, Size, Stamp};

const KIND: &str = "mmr_checkpoint";

/// The signed members of a JSON checkpoint [`Record`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordBody {
    /// The log's name.
    pub log_id: String,
    /// The log's size, written as `mmr_size`.
    pub size: Size,
    /// The root at `size`.
    pub root: Digest,
    /// The previous checkpoint's size; zero for the first.
    pub prev_size: Size,
    /// The root at `prev_size`; `None` for the first.
    pub prev_root: Option<Digest>,
    /// The signer's key, written as `key_id`.
    pub key: PublicKey,
    /// The signing time that the signer claims, exactly as written.
    pub timestamp: String,
}

/// A JSON checkpoint record whose signature verifies under the key that it names. The caller must decide whether to
/// trust that key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    body: RecordBody,
    signature: Signature,
    /// The witnesses' stamps, written as `witnesses`. The signature does not cover them, and parsing does not verify
    /// them.
    pub stamps: Vec<Stamp>,
}

/// Why a record, or a line that holds one, is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RecordError {
    /// The text is not JSON.
    #[error(transparent)]
    Json(#[from] json::ParseError),
    /// The named member is missing or malformed.
    #[error("the checkpoint record's {0} is missing or malformed")]
    Member(&'static str),
    /// The signature does not verify under `key_id`.
    #[error("the checkpoint record's signature does not verify")]
    Signature,
    /// The COSE checkpoint on the same line fails verification.
    #[error(transparent)]
    Cose(#[from] CheckpointError),
    /// The COSE checkpoint on the same line does not match the record.
    #[error("checkpoint_cose does not match the record on the same line")]
    CoseDiffers,
}

impl RecordBody {
    /// Returns the exact text whose digest is signed.
    pub fn signing_text(&self) -> String {
        ascii_json(&self.to_object())
    }

    /// Returns the SHA-256 of [`RecordBody::signing_text`].
    pub fn digest(&self) -> Digest {
        Digest::of(self.signing_text())
    }

    /// Returns the entry that a witness appends to its own tree for this checkpoint.
    pub fn entry_hash(&self) -> Digest {
        Digest::of(self.digest().as_bytes())
    }

    pub(super) fn sign(self, key: &SigningKey) -> Record {
        Record { signature: key.sign(self.message().as_bytes()), body: self, stamps: Vec::new() }
    }

    /// Returns the message to sign, which is the digest's hex text and not its bytes.
    fn message(&self) -> String {
        self.digest().to_string()
    }

    fn to_object(&self) -> Object {
        object! {
            "v" => 1,
            "kind" => KIND,
            "log_id" => self.log_id.as_str(),
            "mmr_size" => self.size.nodes(),
            "root" => self.root,
            "prev_size" => self.prev_size.nodes(),
            "prev_root" => self.prev_root.map_or("".into(), Value::from),
            "key_id" => self.key,
            "timestamp" => self.timestamp.as_str(),
        }
    }
}

impl Record {
    /// Parses a record and verifies its signature. Unknown members are dropped, so no digest covers them.
    pub fn parse(text: &[u8]) -> Result<Self, RecordError> {
        Self::from_json(&json::parse(text)?)
    }

    /// Like [`Record::parse`], but for a record that is already parsed as JSON.
    pub fn from_json(record: &Value) -> Result<Self, RecordError> {
        let size = |value: &Value| Size::from_nodes(value.as_u64()?).ok();
        let root_or_empty = |root: &Value| if *root == "" { Some(None) } else { root.as_digest().map(Some) };
        member(record, "v", |value| value.as_u64().filter(|version| *version == 1))?;
        member(record, "kind", |value| value.as_str().filter(|kind| *kind == KIND))?;
        let body = RecordBody {
            log_id: member(record, "log_id", Value::parsed)?,
            size: member(record, "mmr_size", size)?,
            root: member(record, "root", Value::parsed)?,
            prev_size: member(record, "prev_size", size)?,
            prev_root: member(record, "prev_root", root_or_empty)?,
            key: member(record, "key_id", Value::parsed)?,
            timestamp: member(record, "timestamp", Value::parsed)?,
        };
        let signature = member(record, "signature", Value::parsed)?;
        let stamps = member(record, "witnesses", |stamps| stamps.to_typed::<Option<_>>().ok())?.unwrap_or_default();
        body.key.verify(body.message().as_bytes(), &signature).map_err(|_| RecordError::Signature)?;
        Ok(Self { body, signature, stamps })
    }

    /// Returns the members that the signature covers.
    pub fn body(&self) -> &RecordBody {
        &self.body
    }

    /// Returns the record's signature.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Returns the whole record on one line, with sorted keys.
    pub fn to_text(&self) -> String {
        ascii_json(&self.to_object())
    }

    /// Returns the SHA-256 of [`Record::to_text`]. This is the log entry when a stamped checkpoint is itself logged.
    pub fn entry_digest(&self) -> Digest {
        Digest::of(self.to_text())
    }

    pub(super) fn to_object(&self) -> Object {
        let mut record = self.body.to_object();
        record.insert("signature", self.signature);
        if !self.stamps.is_empty() {
            record.insert("witnesses", self.stamps.iter().map(Stamp::to_object).collect::<Value>());
        }
        record
    }
}

fn member<'a, T>(
    record: &'a Value,
    name: &'static str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<T, RecordError> {
    read(&record[name]).ok_or(RecordError::Member(name))
}

/// Serializes as the peers do: RFC 8785, except that every character above `~` is escaped.
pub(super) fn ascii_json(object: &Object) -> String {
    let canonical = object.to_string();
    let mut text = String::with_capacity(canonical.len());
    for unit in canonical.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..=b'~') => text.push(byte.into()),
            // Writing to a string cannot fail.
            _ => _ = write!(text, "\\u{unit:04x}"),
        }
    }
    text
}
