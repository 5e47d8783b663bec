//! Reading events back from the store.

use hindlog_halo_analysis::{Event, EventId, Trace};
use hindlog_store::{Reader, StoreError};

use super::index::{self, Indexed, Located, Tag};
use super::record::{SUMMARY, Statement, TARGET};
use super::{HaloAgent, HaloEvent, HaloFilter, Sealing};
use crate::node::private::Private;
use crate::{Error, Node, Result};

pub(super) fn find(log: &Reader<'_>, id: EventId) -> Result<(Located, Indexed)> {
    let unknown = || Error::invalid(format!("there is no event {id}; `hindlog halo list` shows the ids"));
    let located = Located::get(log, id)?.ok_or_else(unknown)?;
    Ok((located, Indexed::get(log, located.agent, id.number())?))
}

/// The whole event, from its record and its private values.
pub(super) fn open(log: &Reader<'_>, indexed: &Indexed) -> Result<(Event, Sealing)> {
    let (record, private) = (log.record(indexed.seq)?, Private::load(log, indexed.seq)?);
    let header = record.own_header();
    let statement = Statement::of(header).filter(|statement| statement.id == indexed.id);
    let statement = statement.ok_or_else(|| StoreError::DamagedIndex(format!("the HALO event {}", indexed.id)))?;
    let cites = header["links"].as_array().unwrap_or_default().iter().filter_map(|link| link["target"].as_digest());
    let sealing =
        Sealing { record: record.id, position: record.seq, imported: statement.imported, cites: cites.collect() };
    Ok((Event { retracted: indexed.retracted_at.is_some(), ..statement.open(&record, &private) }, sealing))
}

pub(super) fn event(log: &Reader<'_>, indexed: &Indexed) -> Result<HaloEvent> {
    open(log, indexed).map(|(event, sealing)| HaloEvent { event, sealing: Some(sealing) })
}

impl Node {
    pub(super) fn stored_agents(&self) -> Result<Vec<HaloAgent>> {
        self.read(|log| {
            let mut agents = Vec::new();
            for name in index::agent_names(log) {
                let name = name?;
                let tag = self.agent_commitment(&name).into();
                let first = Indexed::all(log, tag).next().transpose()?.map(|first| first.id);
                agents
                    .push((first, HaloAgent { name, events: Indexed::last(log, tag)?.map_or(0, |last| last.ordinal) }));
            }
            agents.sort_by_key(|(first, _)| *first);
            Ok(agents.into_iter().map(|(_, agent)| agent).collect())
        })
    }

    /// An agent's trace as it stood when the log had this many leaves.
    pub(super) fn stored_trace(&self, log: &Reader<'_>, agent: &str, leaves: u64) -> Result<Trace> {
        let (mut trace, mut session, mut label) = (Trace::default(), None, String::new());
        for event in Indexed::all(log, self.agent_commitment(agent).into()) {
            let event = event?;
            if event.seq > leaves {
                break;
            }
            if event.session != session {
                (session, label) = (event.session, event.session.map(Tag::label).unwrap_or_default());
            }
            let outline = event.outline(&label, event.retracted_at.is_some_and(|seq| seq <= leaves));
            trace.push_outline(&outline).map_err(|error| StoreError::DamagedIndex(error.to_string()))?;
            self.progress.step("reading events", event.ordinal, None);
        }
        Ok(trace)
    }

    /// What stands for a session in [`Node::stored_trace`].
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
                    let private = Private::load(log, indexed.seq)?;
                    if !words.are_in([SUMMARY, TARGET].map(|name| private.kept(name).as_str())) {
                        continue;
                    }
                }
                found.extend(Some(event(log, &indexed)?).filter(|found| filter.admits_names(&found.event)));
            }
            Ok(found)
        })
    }
}
