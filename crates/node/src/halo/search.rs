//! Searching a HALO ledger or trace in one pass, because a pipe can be read only once.

use std::collections::{HashMap, VecDeque};

use hindlog_history::match_name;

use super::file::HaloFile;
use super::query::HaloFilter;
use super::stored::{HaloAgent, HaloEvent};
use crate::input::Remarks;
use crate::{Error, Progress, Result};

/// What a search found among one agent's events.
pub(super) struct FoundInFile {
    pub agent: HaloAgent,
    /// Whether the filter may mean this agent. Which spelling it means is known only at the end of the file.
    is_candidate: bool,
    has_session: bool,
    /// The last events that passed the filter, each with its place in the file.
    last: VecDeque<(usize, HaloEvent)>,
}

/// Returns each agent of the file, in the order of their first events, with its last `most` events that pass the filter.
pub(super) fn search_file(
    file: HaloFile,
    progress: &Progress,
    remarks: &Remarks,
    filter: &HaloFilter,
    most: usize,
) -> Result<Vec<FoundInFile>> {
    let words = filter.words();
    let mut agents: Vec<FoundInFile> = Vec::new();
    let mut by_name = HashMap::new();
    let mut place = 0;
    file.for_each(progress, remarks, |event| {
        place += 1;
        let index = *by_name.entry(event.agent.clone()).or_insert_with(|| {
            agents.push(FoundInFile {
                agent: HaloAgent { name: event.agent.clone(), events: 0 },
                is_candidate: filter.agent().is_none_or(|given| match_name(given, [&*event.agent]).is_some()),
                has_session: false,
                last: VecDeque::new(),
            });
            agents.len() - 1
        });
        let found = &mut agents[index];
        found.agent.events += 1;
        if !found.is_candidate || !filter.admits_session(&event) {
            return Ok(());
        }
        found.has_session = true;
        if filter.before.is_none_or(|before| event.id < before)
            && filter.admits(event.kind, event.outline().map_err(Error::invalid)?.time)
            && words.are_in([Some(&event.summary), event.target.as_deref()])
        {
            found.last.push_back((place, HaloEvent { event, sealing: None }));
            found.last.drain(..found.last.len().saturating_sub(most));
        }
        Ok(())
    })?;
    Ok(agents)
}

impl FoundInFile {
    /// Returns the last `most` events of these agents in the file's order, and whether any agent has the session.
    pub fn merge(agents: impl IntoIterator<Item = Self>, most: usize) -> (VecDeque<HaloEvent>, bool) {
        let mut has_session = false;
        let mut events = Vec::new();
        for found in agents {
            has_session |= found.has_session;
            events.extend(found.last);
        }
        events.sort_by_key(|(place, _)| *place);
        let last = events.split_off(events.len().saturating_sub(most));
        (last.into_iter().map(|(_, event)| event).collect(), has_session)
    }
}
