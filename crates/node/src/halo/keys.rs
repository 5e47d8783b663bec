//! Keys by which later events find an earlier one, for callers that do not hold on to events' ids.
//!
//! A key stands for the latest event of the agent that carries it and was not retracted. The store keeps only keyed
//! hashes of keys.

use hindlog_halo_analysis::{EventId, Kind, parse_ts};
use hindlog_store::{Order, Reader, Space, Writer};
use hindlog_wire::Digest;
use hindlog_wire::json::Value;

use super::draft::HaloDraft;
use super::index::Indexed;
use super::local_ids::StagedIds;
use crate::private::Private;
use crate::{Node, Result};

/// The private value that holds the keyed hashes of the keys that an event carries.
const KEYS: &str = "halo_keys";
/// Has a row for each key of each event, keyed by the key's hash and the event's id.
const CARRIERS: Space = Space::index("hk");

/// A key, with what it is the key of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum EventKey {
    /// The key under which the agent stored a memory.
    Memory(String),
    /// The model turn that asked for a tool call, by the ids of the trace and of that call.
    Turn(String, String),
    /// What a tool call returned, by the same ids.
    Result(String, String),
}

impl HaloDraft {
    /// The keys by which later events can find this one.
    fn carried(&self) -> impl Iterator<Item = EventKey> {
        self.memory_key().filter(|_| self.event.kind == Kind::Remember).into_iter().chain(self.carries.clone())
    }

    /// The key of the memory that this event draws on, if it names one.
    pub(super) fn memory_sought(&self) -> Option<EventKey> {
        self.memory_key().filter(|_| self.event.kind != Kind::Remember)
    }

    fn memory_key(&self) -> Option<EventKey> {
        self.key.as_ref().map(|key| EventKey::Memory(key.to_string()))
    }

    /// Whether a link of this event may be a key.
    pub(super) fn may_link_by_key(&self) -> bool {
        self.memory_sought().is_some() || self.event.uses.iter().any(|link| link.parse::<EventId>().is_err())
    }
}

/// Looks up one agent's keys.
pub(super) struct KeyLookup<'a> {
    pub node: &'a Node,
    pub log: &'a Reader<'a>,
    pub names: &'a StagedIds<'a>,
    pub agent: Digest,
    /// Only the events before this one are found.
    pub before: EventId,
}

impl KeyLookup<'_> {
    /// Puts an event's id in place of each key in `uses`, and adds the events that the draft seeks. A key in `uses` that
    /// no event carries stays, and is then refused as an unknown id. Returns whether a memory was sought in vain.
    pub fn link(&self, draft: &HaloDraft, uses: &mut Vec<String>) -> Result<bool> {
        for link in uses.iter_mut().filter(|link| link.parse::<EventId>().is_err()) {
            if let Some(id) = self.find(&EventKey::Memory(link.trim().into()), None)? {
                *link = id.to_string();
            }
        }
        // Spans can arrive late, and must not be linked to what happened after them.
        let until = draft.ts.as_deref().filter(|_| draft.is_telemetry).and_then(parse_ts);
        let mut is_missing = false;
        for key in draft.memory_sought().iter().chain(&draft.seeks) {
            match self.find(key, until)? {
                Some(id) => uses.push(id.to_string()),
                None => is_missing |= matches!(key, EventKey::Memory(_)),
            }
        }
        Ok(is_missing)
    }

    fn find(&self, key: &EventKey, until: Option<i64>) -> Result<Option<EventId>> {
        let hash = self.node.hash_event_key(self.agent, key);
        if let Some(id) = self.names.staged.rehearsed_keys.get(&hash) {
            return Ok(Some(*id));
        }
        let carriers = CARRIERS.key().digest(hash);
        for row in self.log.scan_from(&carriers, &carriers.clone().number(self.before.number() - 1), Order::Descending)
        {
            let carrier = Indexed::get(self.log, self.agent.into(), row?.last_number())?;
            if carrier.retracted_at.is_none() && until.is_none_or(|until| carrier.time <= Some(until)) {
                return Ok(Some(carrier.id));
            }
        }
        Ok(None)
    }
}

impl Node {
    /// Returns the hashes of the keys that an agent's event carries.
    pub(super) fn carried_keys(&self, agent: Digest, draft: &HaloDraft) -> Vec<Digest> {
        draft.carried().map(|key| self.hash_event_key(agent, &key)).collect()
    }

    /// Stores hold these hashes, so the hashed text must not change.
    fn hash_event_key(&self, agent: Digest, key: &EventKey) -> Digest {
        let text = match key {
            EventKey::Memory(key) => format!("memory {key}"),
            EventKey::Turn(trace, call) => format!("turn {trace} {call}"),
            EventKey::Result(trace, call) => format!("result {trace} {call}"),
        };
        self.keyed_for(KEYS, agent, &text)
    }
}

pub(super) fn keep_in(private: &mut Private, keys: Vec<Digest>) {
    private.0.insert_some(KEYS, Some(keys).filter(|keys| !keys.is_empty()));
}

pub(super) fn kept(private: &Private) -> Vec<Digest> {
    private.0[KEYS].as_array().unwrap_or_default().iter().filter_map(Value::as_digest).collect()
}

pub(super) fn index(log: &Writer<'_>, id: EventId, private: &Private) -> Result<()> {
    kept(private).into_iter().try_for_each(|key| Ok(log.put(&CARRIERS.key().digest(key).number(id.number()), &[])?))
}
