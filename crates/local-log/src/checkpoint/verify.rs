//! The checks of §4.3, and their counterparts for the legacy form.

use hindlog_wire::PublicKey;
use hindlog_wire::cbor::{self, CborError, Rules, Value};
use hindlog_wire::cose::{self, Sign1};

use super::{CheckpointError as Error, ISS, KIND, LEGACY_CONTENT_TYPE, MAX_CHECKPOINT_BYTES, SUB, claim};
use crate::proof::decode_nodes;
use crate::{Checkpoint, ConsistencyPaths, ConsistencyProof, Form, LogIdentity, Peaks, ProofError, Size};

impl Checkpoint {
    /// Verifies a checkpoint of either form. The form is detected from the length of `commitment`.
    ///
    /// If `key` is `None`, the key in the checkpoint's header is used, and the caller must decide whether to trust it.
    pub fn verify(bytes: &[u8], key: Option<&PublicKey>) -> Result<Self, Error> {
        verify(bytes, None, key)
    }

    /// Like [`Checkpoint::verify`], but accepts only the given form.
    pub fn verify_as(form: Form, bytes: &[u8], key: Option<&PublicKey>) -> Result<Self, Error> {
        verify(bytes, Some(form), key)
    }
}

fn verify(bytes: &[u8], form: Option<Form>, pinned: Option<&PublicKey>) -> Result<Checkpoint, Error> {
    if bytes.len() > MAX_CHECKPOINT_BYTES {
        return Err(Error::TooLarge(bytes.len()));
    }
    let message = Sign1::parse(bytes, Rules::ANY_ORDER)?;
    let payload = message.payload.as_deref().ok_or(Error::Header("the payload is detached"))?;
    let sorted = cbor::decode(payload, Rules::DETERMINISTIC);
    let is_sorted = sorted.is_ok();
    let decoded = sorted.or_else(|_| cbor::decode(payload, Rules::ANY_ORDER));
    let form = form.unwrap_or_else(|| decoded.as_ref().ok().and_then(draft_form).unwrap_or(Form::Legacy));

    let key = signer(&message, form, pinned)?;
    message.verify(&key, payload).map_err(|_| Error::Signature)?;
    let (issuer, subject) = names(&message, form)?;
    let decoded = decoded.map_err(Error::Encoding)?;
    if form == Form::Draft02 && !is_sorted {
        return Err(Error::Encoding(CborError::Unsorted));
    }
    let claims = Claims::read(&decoded, form)?;
    if form == Form::Legacy && subject != issuer && subject != legacy_subject(issuer, claims.log_size) {
        return Err(Error::SubjectMismatch);
    }
    let (previous, state) = claims.states(form)?;
    claims.check_growth(form, &previous, &state)?;

    let log_id = if form == Form::Legacy { issuer } else { subject };
    Ok(Checkpoint {
        bytes: bytes.to_vec(),
        form,
        identity: LogIdentity { issuer: issuer.into(), log_id: log_id.into() },
        subject: subject.into(),
        key,
        state,
        previous,
        issued_at: claims.issued_at.into(),
        cadence: claims.cadence,
    })
}

pub(crate) fn legacy_subject(log_id: &str, nodes: u64) -> String {
    format!("{log_id}#{nodes}")
}

/// Detects the draft-02 form by its commitment of exactly 32 bytes per peak. A legacy commitment also holds CBOR
/// framing, so it never has that length.
fn draft_form(payload: &Value) -> Option<Form> {
    let claims = payload.as_map()?;
    let size = Size::from_nodes(cbor::as_u64(claim(claims, "log_size")?)?).ok()?;
    (claim(claims, "commitment")?.as_bytes()?.len() == 32 * size.peak_count()).then_some(Form::Draft02)
}

fn signer(message: &Sign1, form: Form, pinned: Option<&PublicKey>) -> Result<PublicKey, Error> {
    let is = |algorithm: i64| message.header(cose::ALG) == Some(&algorithm.into());
    if !(is(cose::EDDSA) || form == Form::Draft02 && is(cose::ED25519)) {
        return Err(Error::Header("the algorithm is not one that this form allows"));
    }
    let kid = message.header(cose::KID).and_then(Value::as_bytes).ok_or(Error::Header("there is no key id"))?;
    if !understands_critical(message, &[cose::ALG, cose::CRIT, cose::CONTENT_TYPE, cose::KID, cose::CWT_CLAIMS]) {
        return Err(Error::Header("a critical header is unknown or absent"));
    }
    if pinned.is_some_and(|key| key.as_bytes() != kid.as_slice()) {
        return Err(Error::KeyMismatch);
    }
    PublicKey::from_slice(kid).ok_or(Error::Signature)
}

/// Returns whether `crit`, if there is one, lists only headers that are present and `known` (RFC 9052 §3.1).
pub(crate) fn understands_critical(message: &Sign1, known: &[i64]) -> bool {
    let understood = |label: &Value| known.iter().any(|&k| *label == k.into() && message.header(k).is_some());
    let all_understood = |labels: &Vec<Value>| !labels.is_empty() && labels.iter().all(understood);
    message.header(cose::CRIT).is_none_or(|critical| critical.as_array().is_some_and(all_understood))
}

/// Looks up one claim in the protected CWT header.
pub(crate) fn cwt_claim(message: &Sign1, key: i64) -> Option<&Value> {
    cbor::lookup(message.header(cose::CWT_CLAIMS)?.as_map()?, key)
}

fn names(message: &Sign1, form: Form) -> Result<(&str, &str), Error> {
    let legacy = form == Form::Legacy;
    if legacy && message.header(cose::CONTENT_TYPE).and_then(Value::as_text) != Some(LEGACY_CONTENT_TYPE) {
        return Err(Error::ContentType);
    }
    let [issuer, subject] = [ISS, SUB].map(|key| cwt_claim(message, key).and_then(Value::as_text));
    issuer.filter(|issuer| !(legacy && issuer.is_empty())).zip(subject).ok_or(Error::IdentityMissing)
}

/// The payload's claims, with their types checked.
struct Claims<'a> {
    log_size: u64,
    prev_size: u64,
    commitment: &'a [u8],
    prev_commitment: &'a [u8],
    issued_at: &'a str,
    cadence: Option<u64>,
    leaf_count: Option<u64>,
    proof: Option<&'a Value>,
}

impl<'a> Claims<'a> {
    fn read(payload: &'a Value, form: Form) -> Result<Self, Error> {
        let map = payload.as_map().ok_or(Error::ClaimType("payload"))?;
        if claim(map, "kind").and_then(Value::as_text) != Some(KIND) {
            return Err(Error::Kind);
        }
        let number = |name| claim(map, name).and_then(cbor::as_u64).ok_or(Error::ClaimType(name));
        let optional = |name| claim(map, name).map(|_| number(name)).transpose();
        let bytes = |name| claim(map, name).and_then(Value::as_bytes).ok_or(Error::ClaimType(name));
        Ok(Self {
            log_size: number("log_size")?,
            prev_size: number("prev_size")?,
            commitment: bytes("commitment")?,
            prev_commitment: bytes("prev_commitment")?,
            issued_at: claim(map, "issued_at").and_then(Value::as_text).ok_or(Error::ClaimType("issued_at"))?,
            cadence: optional("cadence")?,
            leaf_count: if form == Form::Draft02 { optional("leaf_count")? } else { None },
            proof: claim(map, "consistency_proof"),
        })
    }

    /// Checks the sizes and commitments (§4.3, steps 3 to 5), and returns the previous state and the new one.
    fn states(&self, form: Form) -> Result<(Peaks, Peaks), Error> {
        let size = Size::from_nodes(self.log_size)?;
        let prev_size = Size::from_nodes(self.prev_size)?;
        if prev_size > size {
            return Err(Error::SizeDecreased { entries: size.leaves(), previous: prev_size.leaves() });
        }
        let read = if form == Form::Legacy { Peaks::from_legacy_commitment } else { Peaks::from_commitment };
        let state = read(size, self.commitment)
            .ok_or(Error::Commitment { bytes: self.commitment.len(), peaks: size.peak_count() })?;
        // In both forms, a first checkpoint's previous commitment has no bytes.
        let read = if prev_size == Size::ZERO { Peaks::from_commitment } else { read };
        let previous = read(prev_size, self.prev_commitment)
            .ok_or(Error::PreviousCommitment { bytes: self.prev_commitment.len(), peaks: prev_size.peak_count() })?;
        if let Some(claimed) = self.leaf_count.filter(|count| *count != size.leaves()) {
            return Err(Error::LeafCount { claimed, entries: size.leaves() });
        }
        Ok((previous, state))
    }

    /// Checks that `state` extends `previous` (§4.3, steps 6 to 8).
    fn check_growth(&self, form: Form, previous: &Peaks, state: &Peaks) -> Result<(), Error> {
        let is_idle = form == Form::Draft02 && previous.size() == state.size();
        let needs_proof = previous.size() != Size::ZERO && !is_idle;
        match (self.proof, form) {
            (Some(_), _) if !needs_proof => Err(Error::ProofUnexpected),
            (None, _) if needs_proof => Err(Error::ProofMissing),
            (None, _) if is_idle && previous != state => Err(Error::ChangedWithoutGrowth),
            (None, _) => Ok(()),
            (Some(proof), Form::Draft02) => {
                let proof = ConsistencyPaths::from_cbor(proof.as_bytes().ok_or(ProofError::Encoding)?)?;
                Ok(proof.verify(previous, state)?)
            }
            (Some(proof), Form::Legacy) => Ok(ConsistencyProof::from_claim(proof)?.verify_states(previous, state)?),
        }
    }
}

impl Peaks {
    fn from_legacy_commitment(size: Size, commitment: &[u8]) -> Option<Self> {
        Self::new(size, decode_nodes(&cbor::decode(commitment, Rules::DETERMINISTIC).ok()?).ok()?)
    }
}
