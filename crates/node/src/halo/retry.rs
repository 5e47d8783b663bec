//! Retry keys of events. A repeat has the same key and the same content; the same key with other content is new.
//!
//! The first event with a key is indexed under that key. Each later one is indexed under the key together with its
//! content, so a lookup reads two index rows and one record, however often the key was reused.

use hindlog_halo_analysis::sealed::SUMMARY;
use hindlog_halo_analysis::{Event, EventId};
use hindlog_store::Reader;
use hindlog_wire::Digest;
use hindlog_wire::json::Value;

use super::draft::HaloDraft;
use super::index::{self, Indexed};
use super::record::{ONCE, TS};
use super::{keys, stored};
use crate::payloads::{self, PAYLOADS};
use crate::private::Private;
use crate::{Error, Node, Result};

/// The private value that holds the keyed hash of a retry key that an earlier event had.
const REUSED: &str = "halo_reused";

/// What a retry must repeat. The client and the store's own time are no part of it.
pub(super) struct Content<'a> {
    /// The event as its checks normalised it.
    pub event: &'a Event,
    pub cites: &'a [Digest],
    /// The hashes of the keys that the event carries.
    pub keys: &'a [Digest],
    /// The source of the claimed time and of the payloads.
    pub draft: &'a HaloDraft,
}

/// What a retry key says about an offered event.
pub(super) enum Retry {
    Repeat(EventId),
    New(StoredKey),
}

/// The keyed hashes that a new event keeps of its retry key.
#[derive(Clone, Copy)]
pub(super) struct StoredKey {
    indexed: Digest,
    /// The hash of the key alone, if an event with other content had the key first.
    reused: Option<Digest>,
}

impl StoredKey {
    pub fn is_reused(self) -> bool {
        self.reused.is_some()
    }

    pub fn keep_in(self, private: &mut Private) {
        private.0.insert(ONCE, self.indexed);
        private.0.insert_some(REUSED, self.reused);
    }
}

/// Whether a stored event was logged with this key, as its first use or as a later one.
pub(super) fn has_key(log: &Reader<'_>, event: &Indexed, key: Digest) -> Result<bool> {
    let private = Private::load(log, event.seq)?;
    Ok([ONCE, REUSED].iter().any(|name| private.0[name].as_digest() == Some(key)))
}

impl Node {
    /// The keyed hash of one agent's retry key.
    pub(super) fn retry_key(&self, agent: &str, key: &str) -> Digest {
        self.keyed_for(ONCE, self.agent_commitment(agent), key)
    }

    pub(super) fn find_retry(&self, log: &Reader<'_>, key: Digest, content: &Content<'_>) -> Result<Retry> {
        let Some(first) = index::first_with_key(log, key)? else {
            return Ok(Retry::New(StoredKey { indexed: key, reused: None }));
        };
        let with_content = self.keyed(REUSED, &format!("{key}{}", content.digest()?));
        if let Some(later) = index::first_with_key(log, with_content)? {
            return Ok(Retry::Repeat(later));
        }
        if content.is_that_of(log, &stored::find(log, first)?.1)? {
            return Ok(Retry::Repeat(first));
        }
        Ok(Retry::New(StoredKey { indexed: with_content, reused: Some(key) }))
    }
}

impl Content<'_> {
    /// Whether a stored event has this content. Erased text cannot be compared, and counts as equal, so that a retry
    /// does not bring the text back.
    pub fn is_that_of(&self, log: &Reader<'_>, indexed: &Indexed) -> Result<bool> {
        let (mut event, sealing) = stored::open(log, indexed)?;
        let private = Private::load(log, indexed.seq)?;
        if private.kept(SUMMARY).is_null() {
            event.summary.clone_from(&self.event.summary);
            event.target.clone_from(&self.event.target);
        }
        if members(&event) != members(self.event) || sealing.cites != self.cites || keys::kept(&private) != self.keys {
            return Ok(false);
        }
        let record = log.record(indexed.seq)?;
        for field in PAYLOADS {
            let offered = self.draft.payloads.iter().find(|(given, _)| *given == field);
            let recommitted = offered.map(|(_, payload)| private.recommit(field.as_str(), payload)).transpose()?;
            if recommitted != payloads::commitment(&record, field).map(Value::as_digest) {
                return Ok(false);
            }
        }
        Ok(private.0[TS].as_str() == self.draft.ts.as_deref())
    }

    /// Stores hold hashes of this digest, so the hashed text must not change.
    fn digest(&self) -> Result<Digest> {
        let payloads: Vec<_> = self.draft.payloads.iter().map(|(field, value)| (field.as_str(), value)).collect();
        let parts = (members(self.event), &self.draft.ts, self.cites, payloads);
        let mut text = serde_json::to_vec(&parts).map_err(Error::invalid)?;
        text.extend(self.keys.iter().flat_map(Digest::as_bytes));
        Ok(Digest::of(text))
    }
}

/// The members of an event that its caller chose.
fn members(event: &Event) -> serde_json::Value {
    let Event { kind, session, summary, uses, trigger, form, about, target, made_by, governance, .. } = event;
    serde_json::json!([kind, session, summary, uses, trigger, form, about, target, made_by, governance])
}
