//! Events for reading, from a store or from a file, behind one set of calls.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;

use hindlog_halo_analysis::{EventId, Scope, Trace, parse_ts, trim};
use serde::Serialize;

use super::Halo;
use super::file::HaloFile;
use super::query::HaloFilter;
use super::stored::{self, HaloAgent, HaloEvent};
use crate::input::Remarks;
use crate::{Error, Invalid, Node, Progress, Result};

/// Where events are read from.
#[derive(Clone)]
pub enum HaloSource {
    /// A store.
    Store(Box<Node>),
    /// A HALO ledger or a JSON trace, which is never changed; `-` is standard input. The [`Remarks`] name each unknown
    /// member once, however often the file is read.
    File(PathBuf, Progress, Remarks),
}

/// The newest events that a search found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HaloPage {
    /// The events, oldest first.
    pub events: Vec<HaloEvent>,
    /// If there are earlier ones, the [`HaloFilter::before`] that finds them.
    pub more_before: Option<EventId>,
}

/// One agent's trace, ready to analyse.
#[derive(Clone, Debug)]
pub struct AgentTrace {
    /// The agent's name.
    pub agent: String,
    /// The agent's events.
    pub trace: Trace,
}

impl From<Node> for HaloSource {
    fn from(node: Node) -> Self {
        Self::Store(Box::new(node))
    }
}

impl HaloSource {
    /// Every agent, in the order of their first events.
    pub fn agents(&self) -> Result<Vec<HaloAgent>> {
        match self {
            Self::Store(node) => node.stored_agents(),
            Self::File(..) => Ok(self.read_traces(&[])?.0),
        }
    }

    /// The traces of these agents, or of every agent if none is named. A name without events is an error.
    pub fn traces(&self, names: &[String]) -> Result<Vec<AgentTrace>> {
        let names: Vec<_> = names.iter().map(|name| trim(name)).collect();
        let (agents, mut traces) = match self {
            Self::Store(node) => (node.stored_agents()?, HashMap::new()),
            Self::File(..) => self.read_traces(&names)?,
        };
        let all = || agents.iter().map(|agent| &*agent.name).collect();
        let mut load = |name: &str| {
            self.choose_agent(&agents, Some(name))?;
            let trace = match self {
                Self::Store(node) => node.halo().trace(name)?,
                Self::File(..) => traces.remove(name).unwrap_or_default(),
            };
            Ok(AgentTrace { agent: name.into(), trace })
        };
        let mut seen = BTreeSet::new();
        let wanted: Vec<_> = if names.is_empty() { all() } else { names };
        wanted.into_iter().filter(|name| seen.insert(*name)).map(&mut load).collect()
    }

    /// The trace of this agent; with no name, of the only agent that there is.
    pub fn trace(&self, name: Option<&str>) -> Result<AgentTrace> {
        let name = match (self, name) {
            (Self::Store(_), None) => Some(self.agent(None)?),
            _ => name.map(String::from),
        };
        let traces = self.traces(name.as_slice())?;
        let agents = traces.iter().map(|one| HaloAgent { name: one.agent.clone(), events: one.trace.len() as u64 });
        self.choose_agent(&agents.collect::<Vec<_>>(), None)?;
        Ok(traces.into_iter().next().ok_or(Invalid::NoEvents)?)
    }

    /// The scope of one session of an agent's trace from this source.
    pub fn session_scope(&self, agent: &str, session: &str) -> Scope {
        match self {
            Self::Store(node) => Scope::default().session_labelled(session, &node.session_label(agent, trim(session))),
            Self::File(..) => Scope::default().session(session),
        }
    }

    /// The last `limit` events that pass the filter. An agent without events has none.
    pub fn search(&self, filter: &HaloFilter, limit: usize) -> Result<HaloPage> {
        let most = limit.saturating_add(1);
        let mut events = match self {
            Self::Store(node) => node.search_stored(filter, most)?.into_iter().rev().collect(),
            Self::File(path, progress, remarks) => {
                let words = filter.words();
                let mut last = VecDeque::new();
                HaloFile::open(path)?.for_each(progress, remarks, |event| {
                    if filter.before.is_none_or(|before| event.id < before)
                        && filter.admits_names(&event)
                        && filter.admits(event.kind, parse_ts(&event.ts))
                        && words.are_in([Some(&event.summary), event.target.as_deref()])
                    {
                        last.push_back(HaloEvent { event, sealing: None });
                        last.drain(..last.len().saturating_sub(most));
                    }
                    Ok(())
                })?;
                last
            }
        };
        let mut more_before = None;
        if events.len() > limit {
            events.pop_front();
            more_before = events.front().map(|first: &HaloEvent| first.event.id);
        }
        Ok(HaloPage { events: events.into(), more_before })
    }

    /// These events of one agent, whole.
    pub fn events(&self, agent: &str, ids: &BTreeSet<EventId>) -> Result<BTreeMap<EventId, HaloEvent>> {
        match self {
            Self::Store(node) => node
                .read(|log| ids.iter().map(|&id| Ok((id, stored::event(log, &stored::find(log, id)?.1)?))).collect()),
            Self::File(path, progress, remarks) => {
                let mut found = BTreeMap::new();
                HaloFile::open(path)?.for_each(progress, remarks, |event| {
                    if event.agent == agent && ids.contains(&event.id) {
                        found.insert(event.id, HaloEvent { event, sealing: None });
                    }
                    Ok(())
                })?;
                Ok(found)
            }
        }
    }

    /// Returns `name` if that agent has events. Without a name, returns the only agent that there is.
    pub fn agent(&self, name: Option<&str>) -> Result<String> {
        self.choose_agent(&self.agents()?, name)
    }

    fn choose_agent(&self, agents: &[HaloAgent], name: Option<&str>) -> Result<String> {
        let names = || agents.iter().map(|agent| agent.name.clone()).collect();
        let cause = match (name.map(trim), agents) {
            (None, [only]) => return Ok(only.name.clone()),
            (Some(name), _) if agents.iter().any(|agent| agent.name == name) => return Ok(name.into()),
            (_, []) => Invalid::NoEvents,
            (None, _) => Invalid::SeveralAgents(names()),
            (Some(name), _) => Invalid::UnknownAgent { name: name.into(), agents: names() },
        };
        Err(match self {
            Self::Store(_) => cause.into(),
            Self::File(path, ..) => Error::file(path)(cause),
        })
    }

    /// A file's agents, and the traces of those that are wanted: all, if none is named.
    fn read_traces(&self, wanted: &[&str]) -> Result<(Vec<HaloAgent>, HashMap<String, Trace>)> {
        let mut agents = Vec::new();
        let mut traces = Vec::new();
        let mut places = HashMap::new();
        if let Self::File(path, progress, remarks) = self {
            HaloFile::open(path)?.for_each(progress, remarks, |event| {
                let place = places.get(&event.agent).copied().unwrap_or_else(|| {
                    places.insert(event.agent.clone(), agents.len());
                    agents.push(HaloAgent { name: event.agent.clone(), events: 0 });
                    traces.push((wanted.is_empty() || wanted.contains(&&*event.agent)).then(Trace::default));
                    agents.len() - 1
                });
                agents[place].events += 1;
                if let Some(trace) = &mut traces[place] {
                    trace.push(&event).map_err(Error::invalid)?;
                }
                Ok(())
            })?;
        }
        let named = agents.iter().zip(traces).filter_map(|(agent, trace)| Some((agent.name.clone(), trace?))).collect();
        Ok((agents, named))
    }
}

impl Halo<'_> {
    /// Reads an agent's trace from the index. The trace is empty if the agent has no events. Its session labels are
    /// commitments; see [`HaloSource::session_scope`].
    pub fn trace(self, agent: &str) -> Result<Trace> {
        self.node.read(|log| self.node.stored_trace(log, trim(agent), u64::MAX))
    }
}
