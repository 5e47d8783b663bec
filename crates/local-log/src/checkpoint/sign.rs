//! Cutting a checkpoint: one state, signed in all three encodings.

use hindlog_wire::cbor::{self, Value};
use hindlog_wire::{SigningKey, Timestamp, cose};

use super::verify::legacy_subject;
use super::{ISS, KIND, LEGACY_CONTENT_TYPE, MAX_CHECKPOINT_BYTES, SUB};
use crate::proof::encode_nodes;
use crate::{Checkpoint, CheckpointLine, ConsistencyProof, Form, LogIdentity, NodeReader, Peaks, ReadError, Size};

/// A state that is known to extend the last signed one, and so may be signed (§4.4, continuity).
#[derive(Clone, Debug)]
pub struct Cut {
    previous: Peaks,
    state: Peaks,
    proof: ConsistencyProof,
}

/// Why a checkpoint could not be signed.
#[derive(Debug, thiserror::Error)]
pub enum CutError {
    /// The log has fewer entries than its last checkpoint.
    #[error("the log has {entries} entries, and its last checkpoint signed {signed}")]
    Truncated {
        /// The number of entries in the log.
        entries: u64,
        /// The number of entries under the last checkpoint.
        signed: u64,
    },
    /// The log's entries differ from those that its last checkpoint signed.
    #[error("the log of {entries} entries does not extend its last checkpoint, of {signed}")]
    Rewritten {
        /// The number of entries in the log.
        entries: u64,
        /// The number of entries under the last checkpoint.
        signed: u64,
    },
    /// The log id is empty, or the names make the checkpoint too large for a verifier to accept.
    #[error("the log id is empty, or it and the issuer are too long for a checkpoint of {MAX_CHECKPOINT_BYTES} bytes")]
    Name,
    /// The stored tree could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
}

/// The key and the names with which checkpoints are signed.
#[derive(Clone, Copy, Debug)]
pub struct Signer<'a> {
    /// The log's key.
    pub key: &'a SigningKey,
    /// The log's name. It is written as `sub` in the draft-02 form, `iss` in the legacy form and `log_id` in the
    /// record.
    pub log_id: &'a str,
    /// The producer's name, written as `iss` in the draft-02 form.
    pub issuer: &'a str,
    /// The maximum number of seconds between checkpoints to promise. Set it only if a timer really cuts checkpoints
    /// that often.
    pub cadence: Option<u64>,
}

impl<'a> Signer<'a> {
    /// Creates a signer that uses `log_id` as the issuer too, and promises no cadence.
    pub fn new(key: &'a SigningKey, log_id: &'a str) -> Self {
        Self { key, log_id, issuer: log_id, cadence: None }
    }
}

/// One state of the log, signed in every encoding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signed {
    /// The checkpoint in the draft's form.
    pub draft02: Checkpoint,
    /// The checkpoint in the legacy form. It is `None` if the log did not grow, because the peers never sign an
    /// unchanged log and witnesses refuse such a checkpoint.
    pub legacy: Option<Checkpoint>,
    /// The JSON record, which is present whenever `legacy` is.
    pub record: Option<crate::Record>,
}

impl Signed {
    /// Returns the line for `checkpoints.jsonl`, or `None` if the log did not grow.
    pub fn line(&self) -> Option<CheckpointLine> {
        CheckpointLine::new(self.record.clone()?, self.legacy.clone()).ok()
    }
}

impl Cut {
    /// Proves from `nodes` that `state` extends `previous`, which is the state of the last checkpoint, or the default
    /// for the first checkpoint.
    ///
    /// This detects a changed tree. To detect entries that changed under an unchanged tree, rebuild `state` from the
    /// entries.
    pub fn new(nodes: &(impl NodeReader + ?Sized), previous: &Peaks, state: &Peaks) -> Result<Self, CutError> {
        let entries = state.size().leaves();
        let signed = previous.size().leaves();
        if entries < signed {
            return Err(CutError::Truncated { entries, signed });
        }
        let proof = ConsistencyProof::prove(nodes, previous.size(), state.size())?;
        proof.verify_states(previous, state).map_err(|_| CutError::Rewritten { entries, signed })?;
        Ok(Self { previous: previous.clone(), state: state.clone(), proof })
    }

    /// Signs the state in all three encodings. `issued_at` is written in whole seconds, which every peer can read.
    pub fn sign(&self, signer: &Signer<'_>, issued_at: Timestamp) -> Result<Signed, CutError> {
        self.sign_stating(signer, &issued_at.floor_second().to_string(), Some(self.state.size().leaves()))
    }

    /// Signs the state with `issued_at` exactly as given. The optional `leaf_count` goes into the draft-02 form only.
    pub(crate) fn sign_stating(
        &self,
        signer: &Signer<'_>,
        issued_at: &str,
        leaf_count: Option<u64>,
    ) -> Result<Signed, CutError> {
        let draft02 = self.sign_as(Form::Draft02, signer, issued_at, leaf_count)?;
        if !self.has_grown() {
            return Ok(Signed { draft02, legacy: None, record: None });
        }
        let legacy = self.sign_as(Form::Legacy, signer, issued_at, None)?;
        let record = legacy.record_body().sign(signer.key);
        Ok(Signed { draft02, legacy: Some(legacy), record: Some(record) })
    }

    fn has_grown(&self) -> bool {
        self.previous.size() < self.state.size()
    }

    fn sign_as(
        &self,
        form: Form,
        signer: &Signer<'_>,
        issued_at: &str,
        leaf_count: Option<u64>,
    ) -> Result<Checkpoint, CutError> {
        let key = signer.key.public();
        let log_id = signer.log_id;
        let (algorithm, issuer, subject) = match form {
            Form::Draft02 => (cose::ED25519, signer.issuer, log_id.into()),
            Form::Legacy => (cose::EDDSA, log_id, legacy_subject(log_id, self.state.size().nodes())),
        };
        let names = Value::Map(vec![(ISS.into(), issuer.into()), (SUB.into(), subject.as_str().into())]);
        let protected = deterministic_map([
            (cose::ALG, Some(algorithm.into())),
            (cose::CONTENT_TYPE, (form == Form::Legacy).then(|| LEGACY_CONTENT_TYPE.into())),
            (cose::KID, Some(key.as_bytes().as_slice().into())),
            (cose::CWT_CLAIMS, Some(names)),
        ]);
        let bytes = cose::sign(signer.key, &protected, &self.payload(form, signer, issued_at, leaf_count));
        if log_id.is_empty() || bytes.len() > MAX_CHECKPOINT_BYTES {
            return Err(CutError::Name);
        }
        Ok(Checkpoint {
            bytes,
            form,
            identity: LogIdentity { issuer: issuer.into(), log_id: log_id.into() },
            subject,
            key,
            state: self.state.clone(),
            previous: self.previous.clone(),
            issued_at: issued_at.into(),
            cadence: signer.cadence,
        })
    }

    fn payload(&self, form: Form, signer: &Signer<'_>, issued_at: &str, leaf_count: Option<u64>) -> Vec<u8> {
        let old = self.previous.size();
        let new = self.state.size();
        let commitment = |state: &Peaks| match form {
            Form::Legacy if state.size() != Size::ZERO => state.legacy_commitment().into(),
            _ => state.commitment().into(),
        };
        let proof = || match form {
            Form::Draft02 => self.proof.clone().into_paths(old, new).to_cbor().into(),
            Form::Legacy => self.proof.to_claim(),
        };
        deterministic_map([
            ("kind", Some(KIND.into())),
            ("cadence", signer.cadence.map(Value::from)),
            ("log_size", Some(new.nodes().into())),
            ("issued_at", Some(issued_at.into())),
            ("prev_size", Some(old.nodes().into())),
            ("commitment", Some(commitment(&self.state))),
            ("leaf_count", leaf_count.map(Value::from)),
            ("prev_commitment", Some(commitment(&self.previous))),
            ("consistency_proof", (old != Size::ZERO && self.has_grown()).then(proof)),
        ])
    }
}

impl Peaks {
    /// Returns the `commitment` of a legacy checkpoint, which is a CBOR array of the peaks.
    pub fn legacy_commitment(&self) -> Vec<u8> {
        cbor::encode(&encode_nodes(self.hashes()))
    }
}

/// Encodes a deterministic CBOR map, leaving out the members whose value is `None`.
pub(crate) fn deterministic_map<K: Into<Value>>(members: impl IntoIterator<Item = (K, Option<Value>)>) -> Vec<u8> {
    let present = members.into_iter().filter_map(|(key, value)| Some((key.into(), value?)));
    cbor::encode_deterministic(Value::Map(present.collect()))
}
