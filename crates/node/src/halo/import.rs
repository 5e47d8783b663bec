//! Sealing the events of a HALO ledger or trace under their own ids.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::Path;

use hindlog_halo_analysis::{About, Event, EventId, Trace};
use hindlog_history::fold_name;
use hindlog_store::Reader;
use hindlog_wire::Digest;

use super::file::HaloFile;
use super::index::{self, Indexed, Located};
use super::record::{Checked, ERASED, Timing};
use super::reserved::Reserved;
use super::stored;
use crate::backfill::ImportRun;
use crate::input::Remarks;
use crate::private::Private;
use crate::sealing::Sealer;
use crate::spellings::Namespace;
use crate::spool::{self, Spool};
use crate::{Error, Imported, Node, Refused, Result, system_time};

/// No event takes fewer bytes of a file, so a file's size bounds its ids unless they have gaps.
const LEAST_EVENT_BYTES: u64 = 20;
/// The guess at the highest id in a pipe.
const MOST_PIPED_EVENTS: u64 = 100_000_000;
/// A guess that an interrupted import has left behind lapses after this time.
const GUESS_SECONDS: i64 = 600;

/// A file's events that have passed every check.
struct Spooled {
    events: Spool,
    count: u64,
    highest_id: u64,
    /// The commitment to each agent's name in the log.
    agents: BTreeMap<String, Digest>,
}

/// One agent of the file that is being checked.
struct Agent {
    /// The agent's name in the log.
    name: String,
    /// The agent's last event in the log, which each new one must follow.
    last: Option<EventId>,
    trace: Trace,
}

impl Node {
    pub(crate) fn import_halo(&self, path: &Path, file: HaloFile) -> Result<Imported> {
        let size = path.metadata().ok().filter(|found| found.is_file()).map(|file| file.len());
        let room = size.map_or(MOST_PIPED_EVENTS, |size| 10_u64.pow((size / LEAST_EVENT_BYTES + 1).ilog10() + 1));
        let (earlier, highest_stored) = self.write(|log| {
            let earlier = Reserved::read(log)?;
            let guess = (index::highest_id(log)?.div_ceil(room) + 1) * room;
            let guess = Some((guess, system_time().saturating_add_seconds(GUESS_SECONDS)));
            let highest_stored = index::highest_stored_id(log)?;
            Reserved { guess, began_after: earlier.began_after.or(Some(highest_stored)), ..earlier }.write(log)?;
            Ok((earlier, highest_stored))
        })?;
        let began_after = earlier.began_after.unwrap_or(highest_stored);
        // What was logged since an interrupted import began does not stand in the way of finishing it.
        let ordered_through = if earlier.through > 0 { earlier.through } else { began_after };
        let spooled = self.spool_events(file, highest_stored, ordered_through);
        let spooled = self.write(|log| {
            let spooled = spooled.and_then(|spooled| spooled.unless_overtaken(log, highest_stored));
            let through = spooled.as_ref().map_or(0, |spooled| spooled.highest_id).max(earlier.through);
            let failed_beside_others = spooled.is_err() && index::highest_stored_id(log)? > began_after;
            Reserved { through, guess: None, began_after: failed_beside_others.then_some(began_after) }.write(log)?;
            Ok(spooled)
        })??;
        self.append_events(spooled, earlier.through)
    }

    /// Checks the file's events against each other, and against the stored events with ids up to `highest_stored`. A
    /// new event must follow its agent's stored ones with ids up to `ordered_through`.
    fn spool_events(&self, file: HaloFile, highest_stored: u64, ordered_through: u64) -> Result<Spooled> {
        let mut spooled =
            Spooled { events: Spool::in_folder(self.folder())?, count: 0, highest_id: 0, agents: BTreeMap::new() };
        let mut agents = HashMap::new();
        let mut ids = HashSet::new();
        file.for_each(&self.progress, &Remarks::default(), |mut event| {
            let agent = match agents.entry(event.agent) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let agent =
                        self.read(|log| self.new_agent(log, new.key(), &mut spooled.agents, ordered_through))?;
                    new.insert(agent)
                }
            };
            event.agent = agent.name.clone();
            // The trace refuses what no ledger could hold: a repeated id, or a link that points forwards.
            agent.trace.push(&event).map_err(Error::invalid)?;
            // Nor can two agents share an id.
            if !ids.insert(event.id) {
                return Err(Refused::EventIdTaken(event.id).into());
            }
            let is_held = event.id.number() <= highest_stored && self.read(|log| held(log, &event))?.is_some();
            if let Some(last) = agent.last.filter(|last| !is_held && *last > event.id) {
                return Err(Refused::EventOutOfOrder { id: event.id, last }.into());
            }
            spooled.count += 1;
            spooled.highest_id = spooled.highest_id.max(event.id.number());
            spooled.events.push(&encode(&event)?)
        })?;
        Ok(spooled)
    }

    /// HALO tells agents apart by their exact names, so an agent whose name in the log is taken by another agent of the
    /// same file keeps its own.
    fn new_agent(
        &self,
        log: &Reader<'_>,
        given: &str,
        taken: &mut BTreeMap<String, Digest>,
        ordered_through: u64,
    ) -> Result<Agent> {
        let mut name = Namespace::Agent.resolve(log, given)?;
        let folded = fold_name(given);
        if let Some(other) = taken.keys().find(|other| fold_name(other) == folded) {
            log::warn!("the file has both {other:?} and {given:?}, which stay two agents, as they are for HALO");
            name = given.into();
        }
        let commitment = self.agent_commitment(&name);
        taken.insert(name.clone(), commitment);
        let last = Indexed::backwards(*log, Some((commitment.into(), None)), ordered_through).next().transpose()?;
        Ok(Agent { name, last: last.map(|last| last.id), trace: Trace::default() })
    }

    fn append_events(&self, spooled: Spooled, earlier_reserved: u64) -> Result<Imported> {
        let Spooled { events, count, highest_id, agents } = spooled;
        let mut events = events.into_lines()?;
        let run = ImportRun::new()?;
        let mut done = Imported::default();
        self.write_in_pieces(|log, piece| {
            for line in events.by_ref() {
                let event = decode(&line?)?;
                let held = held(log, &event)?;
                let record = match held {
                    Some(held) => held.record,
                    None => {
                        self.import_event(log, &run, *agents.get(&event.agent).ok_or_else(spool::damaged)?, &event)?
                    }
                };
                if event.retracted && held.is_none_or(|held| !held.retracted) {
                    log.seal_retraction(event.id, record, None)?;
                }
                *if held.is_some() { &mut done.skipped } else { &mut done.imported } += 1;
                self.progress.step("appending", done.skipped + done.imported, Some(count));
                if piece.is_over() {
                    return Ok(ControlFlow::Continue(()));
                }
            }
            // The ids of another import that was interrupted stay reserved.
            let through = if earlier_reserved > highest_id { earlier_reserved } else { 0 };
            Reserved { through, ..Reserved::read(log)? }.write(log)?;
            Ok(ControlFlow::Break(()))
        })?;
        Ok(done)
    }

    fn import_event(&self, log: &mut Sealer<'_, '_>, run: &ImportRun, agent: Digest, event: &Event) -> Result<Digest> {
        Namespace::Agent.keep_apart(log, &event.agent)?;
        let mut records = BTreeMap::new();
        for &id in event.uses.iter().chain(event.about.iter().flat_map(|about| &about.0)) {
            if let Some(linked) = Located::get(log, id)?
                && linked.agent == agent.into()
            {
                records.insert(id, linked.record);
            }
        }
        let record_of = &|id| records.get(&id).copied();
        let checked = Checked {
            event,
            timing: Timing::Imported(run),
            is_telemetry: false,
            record_of,
            cites: &[],
            digests: &[],
            private: Private::default(),
        };
        Ok(self.seal_event(log, agent, checked)?.id)
    }
}

impl Spooled {
    /// Fails if an event that was logged while the file was read may have taken one of the file's ids.
    fn unless_overtaken(self, log: &Reader<'_>, highest_before: u64) -> Result<Self> {
        let last = Indexed::backwards(*log, None, self.highest_id).next().transpose()?;
        if let Some(logged_since) = last.filter(|last| last.id.number() > highest_before) {
            return Err(Refused::EventIdTaken(logged_since.id).into());
        }
        Ok(self)
    }
}

/// Returns the stored event with this one's id, and fails unless the two are the same. The comparison ignores what was
/// erased or retracted since, and ignores `client`, which HALO's JSON leaves out.
fn held(log: &Reader<'_>, offered: &Event) -> Result<Option<Located>> {
    let Some(held) = Located::get(log, offered.id)? else { return Ok(None) };
    let (mut stored, _) = stored::open(log, &Indexed::get(log, held.agent, offered.id.number())?)?;
    if [&stored.summary, &offered.summary].contains(&&ERASED.into()) {
        stored.summary.clone_from(&offered.summary);
        stored.target.clone_from(&offered.target);
    }
    if (Event { client: offered.client.clone(), retracted: offered.retracted, ..stored }) == *offered {
        return Ok(Some(held));
    }
    Err(Refused::EventIdTaken(offered.id).into())
}

/// An event's own JSON leaves out its client, and does not tell an empty link or target from none.
type SpooledEvent<E, T> = (E, T, Option<[Option<EventId>; 1]>, Option<T>);

fn encode(event: &Event) -> Result<Vec<u8>> {
    let whole: SpooledEvent<_, _> = (event, &event.client, event.about.map(|about| [about.0]), event.target.as_ref());
    serde_json::to_vec(&whole).map_err(Error::invalid)
}

fn decode(line: &[u8]) -> Result<Event> {
    let (event, client, about, target): SpooledEvent<Event, String> =
        serde_json::from_slice(line).map_err(|_| spool::damaged())?;
    Ok(Event { client, about: about.map(|[about]| About(about)), target, ..event })
}
