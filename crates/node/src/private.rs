//! The private values behind a record's commitments: nonces, salts, and the originals that are kept.

use hindlog_capsule::{Opening, OpeningError};
use hindlog_store::{Reader, StoreError, Writer, random};
use hindlog_wire::Digest;
use hindlog_wire::json::{self, Object, Value};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::payloads::PAYLOADS;
use crate::{Error, Invalid, Node, Result};

/// One record's private values, by name. They are stored in the record's transaction, and leave the store only in a
/// backup.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Private(pub Object);

impl Private {
    /// Commits to `value` under a fresh nonce, as the digest of `{"nonce", "value"}`. That object is kept under
    /// `name`; without `value` unless `keep` is set.
    pub fn commit(&mut self, name: &str, value: Value, keep: bool) -> Result<Digest> {
        let opening = Opening::new(random()?, value).map_err(uncommittable)?;
        let digest = opening.commitment();
        self.0.insert(name, opening);
        if !keep {
            self.forget(name);
        }
        Ok(digest)
    }

    /// Drops the original behind the commitment `name`, and keeps its nonce.
    pub fn forget(&mut self, name: &str) {
        if let Some(opening) = self.0.get_mut(name).and_then(Value::as_object_mut) {
            opening.remove("value");
        }
    }

    /// Returns the commitment that `value` would have had under the nonce of `name`. `None` if the nonce is erased.
    pub fn recommit(&self, name: &str, value: &Value) -> Result<Option<Digest>> {
        Ok(self.reopen(name, value)?.as_ref().map(Opening::commitment))
    }

    /// Returns the opening that `value` would have had under the nonce of `name`. `None` if the nonce is erased.
    pub fn reopen(&self, name: &str, value: &Value) -> Result<Option<Opening>> {
        let Some(nonce) = self.0[name]["nonce"].as_digest() else { return Ok(None) };
        Opening::new(*nonce.as_bytes(), value.clone()).map(Some).map_err(uncommittable)
    }

    /// Fails if `value` is nested too deeply to be committed to.
    pub fn check_depth(value: &Value) -> Result<()> {
        Opening::check_depth(value).map_err(uncommittable)
    }

    /// The kept original behind the commitment `name`; null if there is none.
    pub fn kept(&self, name: &str) -> &Value {
        &self.0[name]["value"]
    }

    /// Like [`Private::kept`], but tells a kept null from an original that is not kept.
    pub fn original(&self, name: &str) -> Option<&Value> {
        self.0[name].get("value")
    }

    /// Whether the original behind the commitment `name` is kept.
    pub fn is_kept(&self, name: &str) -> bool {
        self.original(name).is_some()
    }

    /// Reads the private values of the record at `seq`, with its kept payloads. An imported record has none.
    pub fn load(log: &Reader<'_>, seq: u64) -> Result<Self> {
        let values = Self::without_payloads(log, seq)?;
        let payloads = Self::parse(seq, log.payloads(seq)?.as_deref())?;
        Ok(Self(values.0.into_iter().chain(payloads.0).collect()))
    }

    /// Like [`Private::load`], without the openings of kept payloads, which may be long.
    pub fn without_payloads(log: &Reader<'_>, seq: u64) -> Result<Self> {
        Self::parse(seq, log.values(seq)?.as_deref())
    }

    pub fn without_payloads_at(log: &Reader<'_>, seqs: &[u64]) -> Result<Vec<Self>> {
        seqs.iter().zip(log.values_at(seqs)?).map(|(seq, values)| Self::parse(*seq, values.as_deref())).collect()
    }

    pub fn parse(seq: u64, stored: Option<&[u8]>) -> Result<Self> {
        let Some(stored) = stored else { return Ok(Self::default()) };
        let values = json::parse(stored).ok().and_then(Value::into_object);
        Ok(Self(values.ok_or_else(|| StoreError::Damaged(format!("the private values at position {seq}")))?))
    }

    /// Stores these values for the new record at `seq`. Kept payloads go to a table of their own.
    pub fn save(&self, log: &Writer<'_>, seq: u64) -> Result<()> {
        let is_payload = |name: &str| PAYLOADS.iter().any(|field| field.as_str() == name) && self.is_kept(name);
        if !self.0.names().any(is_payload) {
            return if self.0.is_empty() { Ok(()) } else { self.save_values(log, seq) };
        }
        let (payloads, values): (Vec<_>, Vec<_>) = self.0.clone().into_iter().partition(|(name, _)| is_payload(name));
        log.add_payloads(seq, Object::from_iter(payloads).to_string().as_bytes())?;
        Self(Object::from_iter(values)).save(log, seq)
    }

    /// Replaces the values of the record at `seq` with these, which hold no kept payload.
    pub fn save_values(&self, log: &Writer<'_>, seq: u64) -> Result<()> {
        Ok(log.put_values(seq, self.0.to_string().as_bytes())?)
    }
}

impl Node {
    /// A commitment that is equal for equal texts, and that only this store can compute or test a guess against.
    pub(crate) fn keyed(&self, purpose: &str, text: &str) -> Digest {
        // HMAC pads a short key with zeros to the hash's block, so this is the same key in a type that cannot fail.
        let mut key = [0; 64];
        key[..32].copy_from_slice(&self.secret);
        let mac = Hmac::<Sha256>::new(&key.into()).chain_update(purpose).chain_update([0]).chain_update(text);
        Digest::from_bytes(mac.finalize().into_bytes().into())
    }
}

fn uncommittable(error: OpeningError) -> Error {
    match error {
        OpeningError::TooDeep => Invalid::TooDeep(Opening::MAX_DEPTH).into(),
        OpeningError::NotJson(cause) => Error::invalid(cause),
    }
}
