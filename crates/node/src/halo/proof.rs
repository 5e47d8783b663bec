//! A proof of a level. Every condition says that some path exists, so the few events on those paths are enough.

use hindlog_capsule::OUTSIDE_ID;
use hindlog_evidence_request::{Anchor, Derivation, Derived, Reason, Stop, Subject, SubjectForm};
use hindlog_halo_analysis::{EventId, Level, Scope, trim};
use hindlog_local_log::{Form, InclusionPath, ReadError};
use hindlog_store::{Reader, StoreError};
use hindlog_wire::json::{Object, Value};
use hindlog_wire::{Digest, hex, object};
use serde::Serialize;

use super::index::{self, Indexed};
use crate::node::exchange::Offered;
use crate::verify::level::{LEVEL_PROOF, MAX_EVENTS, level_definition};
use crate::{Error, Node, Result};

/// A level with what lets anyone recompute it. It serializes without the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LevelProof {
    /// Whose level.
    pub agent: String,
    /// The level that the file's events give.
    pub level: Level,
    /// Those events.
    pub events: Vec<EventId>,
    /// The checkpoint that they are proved to be under.
    pub anchor: Digest,
    /// The file, which `verify` checks with no store.
    #[serde(skip)]
    pub text: String,
}

/// The events that show a level.
struct Chosen {
    level: Level,
    /// Each with its leaf index, ascending.
    events: Vec<(EventId, u64)>,
}

impl Node {
    /// Cuts a checkpoint, and proves the level of an agent's whole trace under it. The same log gives the same bytes.
    pub fn halo_prove(&self, agent: &str) -> Result<LevelProof> {
        let agent = trim(agent);
        let nothing = || Error::refused(format!("{agent:?} has no event that counts, so there is no level to prove"));
        self.checkpoint()?;
        self.read(|log| {
            let anchor = log.last_anchor()?.ok_or_else(nothing)?;
            let chosen = self.choose(log, agent, anchor.leaves)?.ok_or_else(nothing)?;
            let (events, leaves): (Vec<_>, Vec<_>) = chosen.events.iter().copied().unzip();
            if events.len() > MAX_EVENTS {
                let cause = format!("the shortest paths have {} events, and a proof holds {MAX_EVENTS}", events.len());
                return Err(Error::refused(cause));
            }
            let checkpoint = log.checkpoint(&anchor, Form::Legacy)?;
            let paths = InclusionPath::prove_each(log, checkpoint.size(), &leaves).map_err(Error::refused)?;
            let entry = |(leaf, path): (&u64, &InclusionPath)| {
                let record = log.record(leaf + 1)?;
                let damaged = |_| StoreError::DamagedIndex(format!("the tree above position {}", record.seq));
                path.verify(checkpoint.state(), &record.id).map_err(damaged)?;
                let members = record.value.into_object().unwrap_or_default().into_iter();
                let hashed: Object = members.filter(|(name, _)| !OUTSIDE_ID.contains(&&**name)).collect();
                Ok(object! { "record" => hashed, "inclusion" => hex::encode(path.to_cbor()) })
            };
            let mut file = self.claim(agent, &chosen);
            file.insert("proof", LEVEL_PROOF);
            file.insert("derivation", level_definition(agent));
            file.insert("checkpoint", hex::encode(checkpoint.bytes()));
            file.insert("events", leaves.iter().zip(&paths).map(entry).collect::<Result<Value>>()?);
            let text = format!("{file}\n");
            Ok(LevelProof { agent: agent.into(), level: chosen.level, events, anchor: anchor.digest(), text })
        })
    }

    /// It reads nothing past `leaves`, so a checkpoint always gives the same choice.
    fn choose(&self, log: &Reader<'_>, agent: &str, leaves: u64) -> Result<Option<Chosen>> {
        let trace = self.stored_trace(log, agent, leaves)?;
        let (analysis, tag) = (trace.analyse(&Scope::default()), self.agent_commitment(agent).into());
        let place = |id: EventId| Ok((id, Indexed::get(log, tag, id.number())?.seq - 1));
        let events = analysis.level_evidence().into_iter().map(place).collect::<Result<_>>()?;
        Ok(analysis.level().map(|level| Chosen { level, events }))
    }

    fn claim(&self, agent: &str, chosen: &Chosen) -> Object {
        object! { "agent" => self.agent_opening(agent), "level" => u64::from(chosen.level.number()) }
    }
}

/// One agent's level, as a derivation over a snapshot.
struct LevelOf<'a> {
    node: &'a Node,
    log: Reader<'a>,
    agent: String,
}

pub(in crate::node) fn offered<'a>(node: &'a Node, log: Reader<'a>, id: Digest) -> Result<Option<Offered<'a>>> {
    let offer = |agent| Offered { derivation: Box::new(LevelOf { node, log, agent }), recipient: None };
    Ok(agent_defined_by(&log, id)?.map(offer))
}

/// Whether `id` names a level, and an event or a retraction of its agent is under no checkpoint yet.
pub(in crate::node) fn has_uncovered(node: &Node, log: &Reader<'_>, id: Digest) -> Result<bool> {
    let Some(agent) = agent_defined_by(log, id)? else { return Ok(false) };
    let covered = log.last_anchor()?.map_or(0, |anchor| anchor.leaves);
    let is_uncovered = |event: &Indexed| event.retracted_at.unwrap_or(event.seq) > covered;
    let mut newest_first = Indexed::backwards(*log, Some((node.agent_commitment(&agent).into(), None)), u64::MAX);
    Ok(newest_first.find(|event| event.as_ref().map_or(true, is_uncovered)).transpose()?.is_some())
}

fn agent_defined_by(log: &Reader<'_>, id: Digest) -> Result<Option<String>> {
    index::agent_names(log).find(|name| name.as_ref().map_or(true, |name| level_definition(name) == id)).transpose()
}

impl Derivation for LevelOf<'_> {
    fn id(&self) -> Digest {
        level_definition(&self.agent)
    }

    fn answers(&self, form: SubjectForm) -> bool {
        form == SubjectForm::Checkpoints
    }

    fn derive(&self, _: &Subject, anchor: &Anchor, _: u64) -> Result<Derived, Stop> {
        let chosen = self.node.choose(&self.log, &self.agent, anchor.leaves).map_err(ReadError::storage)?;
        let chosen = chosen.ok_or(Stop::Refuse(Reason::CoverageUnsatisfiable))?;
        let records = chosen.events.iter().map(|(_, leaf)| *leaf).collect();
        Ok(Derived { members: self.node.claim(&self.agent, &chosen), records })
    }
}
