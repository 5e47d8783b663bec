//! Reading events back from the store.

use hindlog_halo_analysis::sealed::{SUMMARY, Statement, TARGET};
use hindlog_halo_analysis::{Event, EventId, Trace, trim};
use hindlog_store::{Reader, StoreError};
use hindlog_wire::Digest;
use serde::Serialize;

use super::index::{self, Indexed, Located, Tag};
use super::query::HaloFilter;
use super::record;
use crate::lookup::link_targets;
use crate::private::Private;
use crate::spellings::Namespace;
use crate::{Invalid, Node, Result};

/// An agent that has events.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HaloAgent {
    /// The agent's name.
    pub name: String,
    /// The number of its events, retracted ones included.
    pub events: u64,
}

/// An event, with its record if it has one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HaloEvent {
    /// The event in HALO's shape. Text that was erased reads `(erased)`.
    #[serde(flatten)]
    pub event: Event,
    /// The event's record. An event in a file has none.
    #[serde(flatten)]
    pub sealing: Option<Sealing>,
}

/// An event's record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Sealing {
    /// The record's id.
    pub record: Digest,
    /// The record's position in the log, from 1.
    pub position: u64,
    /// Whether the event was sealed when a ledger or trace was imported, and not when it happened.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub imported: bool,
    /// Whether the event was derived from telemetry, and not logged by the agent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub telemetry: bool,
    /// The other records that the event cites.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cites: Vec<Digest>,
}

pub(super) fn find(log: &Reader<'_>, id: EventId) -> Result<(Located, Indexed)> {
    let located = Located::get(log, id)?.ok_or(Invalid::UnknownEvent(id))?;
    Ok((located, Indexed::get(log, located.agent, id.number())?))
}

/// The whole event, from its record and its private values.
pub(super) fn open(log: &Reader<'_>, indexed: &Indexed) -> Result<(Event, Sealing)> {
    let record = log.record(indexed.seq)?;
    let private = Private::without_payloads(log, indexed.seq)?;
    let statement = Statement::of(record.own_header()).filter(|statement| statement.id == indexed.id);
    let statement = statement.ok_or_else(|| StoreError::DamagedIndex(format!("the HALO event {}", indexed.id)))?;
    let sealing = Sealing {
        record: record.id,
        position: record.seq,
        imported: statement.imported,
        telemetry: statement.telemetry,
        cites: link_targets(&record).collect(),
    };
    Ok((Event { retracted: indexed.retracted_at.is_some(), ..record::open(&statement, &record, &private) }, sealing))
}

pub(super) fn event(log: &Reader<'_>, indexed: &Indexed) -> Result<HaloEvent> {
    open(log, indexed).map(|(event, sealing)| HaloEvent { event, sealing: Some(sealing) })
}

/// Every agent that has events, in the order of their first events.
pub(crate) fn agents_in_order(log: &Reader<'_>) -> Result<Vec<HaloAgent>> {
    let mut agents = Vec::new();
    for agent in index::agents(log) {
        let (tag, name) = agent?;
        let first = Indexed::all(log, tag).next().transpose()?.map(|first| first.id);
        agents.push((first, HaloAgent { name, events: Indexed::last(log, tag)?.map_or(0, |last| last.ordinal) }));
    }
    agents.sort_by_key(|(first, _)| *first);
    Ok(agents.into_iter().map(|(_, agent)| agent).collect())
}

impl Node {
    /// Returns the spelling under which the log knows an agent, or the name itself if the agent is new.
    pub(super) fn known_agent(&self, name: &str) -> Result<String> {
        self.read(|log| Namespace::Agent.resolve(log, trim(name)))
    }

    /// Whether the agent, or without one any agent, has an event in this session.
    pub(super) fn has_session(&self, agent: Option<&str>, session: &str) -> Result<bool> {
        self.read(|log| {
            for known in index::agents(log) {
                let (_, name) = known?;
                if agent.is_none_or(|agent| agent == name)
                    && let Some(session) = self.session_commitment(self.agent_commitment(&name), session)
                    && index::has_session(log, session.into())?
                {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    /// An agent's whole trace, or the trace that a proof under a checkpoint of `leaves` leaves can show. A proof holds
    /// its events in the log's order, so it leaves out an event that was logged in the midst of an import.
    pub(super) fn stored_trace(&self, log: &Reader<'_>, agent: &str, leaves: Option<u64>) -> Result<Trace> {
        let mut trace = Trace::default();
        let mut session = None;
        let mut label = String::new();
        let mut last_seq = 0;
        for (read, event) in (1..).zip(Indexed::all(log, self.agent_commitment(agent).into())) {
            let event = event?;
            if leaves.is_some_and(|leaves| event.seq > leaves || event.seq < last_seq) {
                continue;
            }
            last_seq = event.seq;
            if event.session != session {
                session = event.session;
                label = session.map(Tag::label).unwrap_or_default();
            }
            let outline = event.outline(&label, event.retracted_at.is_some_and(|seq| seq <= leaves.unwrap_or(seq)));
            let pushed =
                if event.is_telemetry { trace.push_from_telemetry(&outline) } else { trace.push_outline(&outline) };
            pushed.map_err(|error| StoreError::DamagedIndex(error.to_string()))?;
            self.progress.step("reading events", read, None);
        }
        Ok(trace)
    }

    /// Returns the label that stands for a session in [`Node::stored_trace`].
    pub(super) fn session_label(&self, agent: &str, session: &str) -> String {
        let commitment = self.session_commitment(self.agent_commitment(agent), session);
        commitment.map(|session| Tag::from(session).label()).unwrap_or_default()
    }

    /// The last `most` events that pass the filter, newest first.
    pub(super) fn search_stored(&self, filter: &HaloFilter, most: usize) -> Result<Vec<HaloEvent>> {
        let agent = filter.agent().map(|name| self.agent_commitment(name));
        let within = agent.map(|agent| (agent.into(), self.session_commitment(agent, filter.session()).map(Tag::from)));
        let words = filter.words();
        self.read(|log| {
            let mut found = Vec::new();
            let newest = filter.before.map_or(u64::MAX, |before| before.number() - 1);
            for (seen, indexed) in (1..).zip(Indexed::backwards(*log, within, newest)) {
                let indexed = indexed?;
                self.progress.step("searching", seen, None);
                if found.len() == most {
                    break;
                }
                if !filter.admits(indexed.kind, indexed.time) {
                    continue;
                }
                // Most events fail here, and their private values are far cheaper to read than their records.
                if !words.is_empty() {
                    let private = Private::without_payloads(log, indexed.seq)?;
                    if !words.are_in([SUMMARY, TARGET].map(|name| private.kept(name).as_str())) {
                        continue;
                    }
                }
                let event = event(log, &indexed)?;
                if filter.admits_session(&event.event) {
                    found.push(event);
                }
            }
            Ok(found)
        })
    }
}
