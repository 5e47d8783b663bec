//! Events for reading, from a store or from a file, behind one set of calls.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;

use hindlog_halo_analysis::{EventId, Scope, Trace, trim};
use hindlog_history::match_name;
use serde::Serialize;

use super::Halo;
use super::file::HaloFile;
use super::query::HaloFilter;
use super::search::{FoundInFile, search_file};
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
            Self::Store(node) => node.read(stored::agents_in_order),
            Self::File(..) => Ok(self.read_traces(&[])?.0),
        }
    }

    /// The traces of these agents, or of every agent if none is named. A name without events is an error.
    pub fn traces(&self, names: &[String]) -> Result<Vec<AgentTrace>> {
        let names: Vec<_> = names.iter().map(|name| trim(name)).collect();
        let (agents, mut traces) = match self {
            Self::Store(node) => (node.read(stored::agents_in_order)?, HashMap::new()),
            Self::File(..) => self.read_traces(&names)?,
        };
        let mut wanted: Vec<_> =
            names.iter().map(|name| self.choose_agent(&agents, Some(name))).collect::<Result<_>>()?;
        if wanted.is_empty() {
            wanted = agents.into_iter().map(|agent| agent.name).collect();
        }
        let load = |agent: String| {
            let trace = match self {
                Self::Store(node) => node.halo().trace(&agent)?,
                Self::File(..) => traces.remove(&agent).unwrap_or_default(),
            };
            Ok(AgentTrace { agent, trace })
        };
        let mut seen = BTreeSet::new();
        wanted.into_iter().filter(|name| seen.insert(name.clone())).map(load).collect()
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
    pub fn session_scope(&self, agent: &str, session: &str) -> Result<Scope> {
        let Self::Store(node) = self else { return Ok(Scope::default().session(session)) };
        let label = node.session_label(&node.known_agent(agent)?, trim(session));
        Ok(Scope::default().session_labelled(session, &label))
    }

    /// The last `limit` events that pass the filter. An agent or a session without events is an error.
    pub fn search(&self, filter: &HaloFilter, limit: usize) -> Result<HaloPage> {
        let most = limit.saturating_add(1);
        let (mut events, has_session) = match self {
            Self::Store(node) => {
                let agent = filter.agent().map(|agent| node.known_agent(agent)).transpose()?;
                let filter = HaloFilter { agent, ..filter.clone() };
                let events: VecDeque<_> = node.search_stored(&filter, most)?.into_iter().rev().collect();
                if events.is_empty() && filter.agent.is_some() {
                    self.agent(filter.agent())?;
                }
                let has_session = !events.is_empty() || node.has_session(filter.agent(), filter.session())?;
                (events, has_session)
            }
            Self::File(path, progress, remarks) => {
                let agents = search_file(HaloFile::open(path)?, progress, remarks, filter, most)?;
                match filter.agent() {
                    None => FoundInFile::merge(agents, most),
                    Some(given) => {
                        let known: Vec<_> = agents.iter().map(|found| found.agent.clone()).collect();
                        let name = self.choose_agent(&known, Some(given))?;
                        FoundInFile::merge(agents.into_iter().filter(|found| found.agent.name == name), most)
                    }
                }
            }
        };
        if !has_session && !filter.session().is_empty() {
            return Err(Invalid::UnknownSession(filter.session().into()).into());
        }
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

    /// Returns the spelling of `name` if that agent has events. Without a name, returns the only agent that there is.
    pub fn agent(&self, name: Option<&str>) -> Result<String> {
        self.choose_agent(&self.agents()?, name)
    }

    fn choose_agent(&self, agents: &[HaloAgent], name: Option<&str>) -> Result<String> {
        let names = || agents.iter().map(|agent| agent.name.clone()).collect();
        if let Some(known) = name.and_then(|name| match_name(trim(name), agents.iter().map(|agent| &*agent.name))) {
            return Ok(known.into());
        }
        let cause = match (name.map(trim), agents) {
            (None, [only]) => return Ok(only.name.clone()),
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
                    let is_wanted = wanted.is_empty() || match_name(&event.agent, wanted.iter().copied()).is_some();
                    traces.push(is_wanted.then(Trace::default));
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
        let agent = self.node.known_agent(agent)?;
        self.node.read(|log| self.node.stored_trace(log, &agent, None))
    }
}
