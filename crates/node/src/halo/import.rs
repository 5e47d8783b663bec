//! Sealing the events of a HALO ledger or trace under their own ids.

use std::collections::{BTreeMap, HashMap};

use hindlog_halo_analysis::{Event, Trace};
use hindlog_wire::Digest;

use super::file::HaloFile;
use super::index::{Indexed, Located};
use super::record::{Checked, ERASED, Timing};
use super::stored;
use crate::node::private::Private;
use crate::node::sealing::Sealer;
use crate::{Error, Imported, Node, Result};

const REMEDY: &str = "import into a new store, or let `hindlog halo log` give a JSON trace new ids";

impl Node {
    pub(in crate::node) fn import_halo(&self, file: HaloFile) -> Result<Imported> {
        self.write(|log| {
            let (mut done, mut agents) = (Imported::default(), HashMap::new());
            file.for_each(&self.progress, |event| {
                let entry = agents.entry(event.agent.clone());
                let (agent, trace) = entry.or_insert_with(|| (self.agent_commitment(&event.agent), Trace::default()));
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
                *if held.is_some() { &mut done.skipped } else { &mut done.imported } += 1;
                Ok(())
            })?;
            Ok(done)
        })
    }

    fn import_event(&self, log: &mut Sealer<'_, '_>, agent: Digest, event: &Event) -> Result<Digest> {
        if let Some(last) = Indexed::last(log, agent.into())?.filter(|last| last.id > event.id) {
            let (id, last) = (event.id, last.id);
            return Err(Error::refused(format!("{id} would come after {last}, which this agent has here; {REMEDY}")));
        }
        let mut records = BTreeMap::new();
        for &id in event.uses.iter().chain(event.about.iter().flat_map(|about| &about.0)) {
            let linked = Located::get(log, id)?.filter(|linked| linked.agent == agent.into());
            records.extend(linked.map(|linked| (id, linked.record)));
        }
        let record_of = &|id| records.get(&id).copied();
        let (timing, private) = (Timing::Imported, Private::default());
        Ok(self.seal_event(log, agent, Checked { event, timing, record_of, cites: &[], digests: &[], private })?.id)
    }
}

/// Fails unless the stored event with this id is the one offered. What was erased or retracted since makes no odds,
/// and nor does `client`, which HALO's JSON leaves out.
fn demand_same(log: &Sealer<'_, '_>, held: Located, offered: &Event) -> Result<()> {
    let (mut stored, _) = stored::open(log, &Indexed::get(log, held.agent, offered.id.number())?)?;
    if [&stored.summary, &offered.summary].contains(&&ERASED.into()) {
        (stored.summary, stored.target) = (offered.summary.clone(), offered.target.clone());
    }
    if (Event { client: offered.client.clone(), retracted: offered.retracted, ..stored }) == *offered {
        return Ok(());
    }
    Err(Error::refused(format!("this store has another event with the id {}; {REMEDY}", offered.id)))
}
