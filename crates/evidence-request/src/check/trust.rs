//! The keys that a requester trusts. They must come from somewhere other than the reply being checked.

use std::collections::BTreeMap;

use hindlog_wire::PublicKey;

use crate::Profile;

/// The responder, log and witness keys that a check trusts.
#[derive(Clone, Debug)]
pub struct Trust {
    /// The keys that may sign replies. With `None` the signer is not checked, and a pass shows only self-consistency.
    responders: Option<Vec<PublicKey>>,
    logs: Vec<LogKey>,
    witnesses: BTreeMap<String, PublicKey>,
    pub(crate) profiles: Vec<Profile>,
}

/// A key that may sign checkpoints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogKey {
    /// The public key.
    pub key: PublicKey,
    /// The only `(iss, sub)` for which the key may sign, or `None` if it may sign for any log.
    pub identity: Option<(String, String)>,
}

impl Trust {
    /// Trusts `keys` to sign replies and checkpoints. Any other signer fails, so an empty list fails every reply.
    pub fn keys(keys: impl IntoIterator<Item = PublicKey>) -> Self {
        let responders: Vec<PublicKey> = keys.into_iter().collect();
        let logs = responders.iter().map(|&key| LogKey { key, identity: None }).collect();
        Self { responders: Some(responders), logs, ..Self::nobody() }
    }

    /// Trusts no key. Signatures are verified under the keys that the reply itself names, and `responder_trust` is
    /// `NOT_CHECKED`. Anyone can forge a reply that passes such a check, so consult
    /// [`Report::key_trusted`](crate::Report::key_trusted).
    pub fn nobody() -> Self {
        Self { responders: None, logs: Vec::new(), witnesses: BTreeMap::new(), profiles: Profile::ALL.into() }
    }

    /// Trusts only `keys` to sign checkpoints, instead of the responders' keys.
    #[must_use]
    #[cfg(feature = "conformance")]
    pub fn with_log_keys(self, keys: impl IntoIterator<Item = LogKey>) -> Self {
        Self { logs: keys.into_iter().collect(), ..self }
    }

    /// Pins `key` for the witness at `url`. Every receipt that names this witness must then verify under the key.
    #[must_use]
    pub fn with_witness(mut self, url: &str, key: PublicKey) -> Self {
        self.witnesses.insert(url.trim_end_matches('/').into(), key);
        self
    }

    /// Accepts replies under `profiles` only.
    #[must_use]
    pub fn with_profiles(self, profiles: &[Profile]) -> Self {
        Self { profiles: profiles.into(), ..self }
    }

    pub(crate) fn responders(&self) -> Option<&[PublicKey]> {
        self.responders.as_deref()
    }

    /// Returns whether the caller restricted which keys may sign checkpoints.
    pub(crate) fn pins_log_keys(&self) -> bool {
        self.responders.is_some() || !self.logs.is_empty()
    }

    pub(crate) fn accepts_log(&self, key: &PublicKey, iss: &str, sub: &str) -> bool {
        let fits = |log: &LogKey| log.key == *key && log.identity.as_ref().is_none_or(|id| id.0 == iss && id.1 == sub);
        !self.pins_log_keys() || self.logs.iter().any(fits)
    }

    pub(crate) fn witness(&self, url: &str) -> Option<&PublicKey> {
        self.witnesses.get(url.trim_end_matches('/'))
    }
}
