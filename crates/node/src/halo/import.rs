//! Sealing the events of a HALO ledger or trace under their own ids.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use hindlog_halo_analysis::{Event, Trace};
use hindlog_wire::Digest;

use super::file::HaloFile;
use super::index::{Indexed, Located};
use super::record::{Checked, ERASED, Timing};
use super::stored;
use crate::input::Remarks;
use crate::private::Private;
use crate::sealing::Sealer;
use crate::spellings::Namespace;
use crate::{Error, Imported, Node, Refused, Result};

impl Node {
    pub(crate) fn import_halo(&self, file: HaloFile) -> Result<Imported> {
        self.write(|log| {
            let mut done = Imported::default();
            let mut agents = HashMap::new();
            let mut names_in_use = HashSet::new();
            file.for_each(&self.progress, &Remarks::default(), |mut event| {
                let (name, agent, trace) = match agents.entry(event.agent) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        let name = name_in_log(log, new.key(), &mut names_in_use)?;
                        let agent = self.agent_commitment(&name);
                        new.insert((name, agent, Trace::default()))
                    }
                };
                event.agent = name.clone();
                // The trace refuses what no ledger could hold: a repeated id, or a link that points forwards.
                trace.push(&event).map_err(Error::invalid)?;
                let held = Located::get(log, event.id)?;
                let record = match held {
                    Some(held) => demand_same(log, held, &event).map(|()| held.record)?,
                    None => self.import_event(log, *agent, &event)?,
                };
                if event.retracted && held.is_none_or(|held| !held.retracted) {
                    log.seal_retraction(event.id, record, None)?;
                }
                if held.is_some() {
                    done.skipped += 1;
                } else {
                    done.imported += 1;
                }
                Ok(())
            })?;
            Ok(done)
        })
    }

    fn import_event(&self, log: &mut Sealer<'_, '_>, agent: Digest, event: &Event) -> Result<Digest> {
        if let Some(last) = Indexed::last(log, agent.into())?.filter(|last| last.id > event.id) {
            return Err(Refused::EventOutOfOrder { id: event.id, last: last.id }.into());
        }
        let mut records = BTreeMap::new();
        for &id in event.uses.iter().chain(event.about.iter().flat_map(|about| &about.0)) {
            if let Some(linked) = Located::get(log, id)?
                && linked.agent == agent.into()
            {
                records.insert(id, linked.record);
            }
        }
        let record_of = &|id| records.get(&id).copied();
        let timing = Timing::Imported;
        let private = Private::default();
        Ok(self.seal_event(log, agent, Checked { event, timing, record_of, cites: &[], digests: &[], private })?.id)
    }
}

/// Returns the log's spelling of an agent of the file. HALO tells agents apart by their exact names, so an agent whose
/// name is `in_use` by another agent of the same file keeps its own.
fn name_in_log(log: &Sealer<'_, '_>, agent: &str, in_use: &mut HashSet<String>) -> Result<String> {
    let mut name = Namespace::Agent.claim(log, agent)?;
    if in_use.contains(&name) {
        log::warn!("the file has both {name:?} and {agent:?}, which stay two agents, as they are for HALO");
        Namespace::Agent.keep_apart(log, agent)?;
        name = agent.into();
    }
    in_use.insert(name.clone());
    Ok(name)
}

/// Fails unless the stored event with this id is the one offered. The comparison ignores what was erased or
/// retracted since, and ignores `client`, which HALO's JSON leaves out.
fn demand_same(log: &Sealer<'_, '_>, held: Located, offered: &Event) -> Result<()> {
    let (mut stored, _) = stored::open(log, &Indexed::get(log, held.agent, offered.id.number())?)?;
    if [&stored.summary, &offered.summary].contains(&&ERASED.into()) {
        stored.summary.clone_from(&offered.summary);
        stored.target.clone_from(&offered.target);
    }
    if (Event { client: offered.client.clone(), retracted: offered.retracted, ..stored }) == *offered {
        return Ok(());
    }
    Err(Refused::EventIdTaken(offered.id).into())
}
