//! The keys that a requester holds, obtained some other way than from the reply.

use std::collections::BTreeMap;

use hindlog_wire::PublicKey;

use crate::Profile;

/// Whom a check believes.
#[derive(Clone, Debug)]
pub struct Trust {
    /// `None`: nobody, so that a check shows only self-consistency.
    responders: Option<Vec<PublicKey>>,
    logs: Vec<LogKey>,
    witnesses: BTreeMap<String, PublicKey>,
    pub(crate) profiles: Vec<Profile>,
}

/// A key that may sign checkpoints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogKey {
    /// The key.
    pub key: PublicKey,
    /// The only `(iss, sub)` for which it may; `None` for any log.
    pub identity: Option<(String, String)>,
}

impl Trust {
    /// These keys may sign replies and checkpoints. Any other signer is a failure, so an empty list fails everything.
    pub fn keys(keys: impl IntoIterator<Item = PublicKey>) -> Self {
        let responders: Vec<PublicKey> = keys.into_iter().collect();
        let logs = responders.iter().map(|&key| LogKey { key, identity: None }).collect();
        Self { responders: Some(responders), logs, ..Self::nobody() }
    }

    /// Every check runs under the keys that the reply itself names, and `responder_trust` is `NOT_CHECKED`. Anyone
    /// can make a reply that passes so; [`Report::key_trusted`](crate::Report::key_trusted) tells the two apart.
    pub fn nobody() -> Self {
        Self { responders: None, logs: Vec::new(), witnesses: BTreeMap::new(), profiles: Profile::ALL.into() }
    }

    /// Only these keys may sign checkpoints, in place of the responders'.
    #[must_use]
    #[cfg(feature = "conformance")]
    pub fn with_log_keys(self, keys: impl IntoIterator<Item = LogKey>) -> Self {
        Self { logs: keys.into_iter().collect(), ..self }
    }

    /// Receipts that name the witness at `url` must verify under `key`.
    #[must_use]
    pub fn with_witness(mut self, url: &str, key: PublicKey) -> Self {
        self.witnesses.insert(url.trim_end_matches('/').into(), key);
        self
    }

    /// Checks replies under these profiles only.
    #[must_use]
    pub fn with_profiles(self, profiles: &[Profile]) -> Self {
        Self { profiles: profiles.into(), ..self }
    }

    pub(crate) fn responders(&self) -> Option<&[PublicKey]> {
        self.responders.as_deref()
    }

    /// Whether the caller said anything about who may sign checkpoints.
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
