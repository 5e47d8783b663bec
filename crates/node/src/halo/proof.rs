//! A proof of a level. Every condition says that some path exists, so the few events on those paths are enough.

use hindlog_evidence_request::{Anchor, Derivation, Derived, Reason, Stop, Subject, SubjectForm};
use hindlog_halo_analysis::sealed::{Claim, WriteError, level_definition};
use hindlog_halo_analysis::{EventId, Level, Scope};
use hindlog_local_log::{Form, InclusionPath, ReadError};
use hindlog_store::{Reader, StoreError};
use hindlog_wire::Digest;
use serde::Serialize;

use super::Halo;
use super::index::{self, Indexed};
use crate::derivation::Offered;
use crate::{Error, Node, Refused, Result};

/// An agent's level, with the file that lets anyone compute it again. It serializes without the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LevelProof {
    /// The agent's name.
    pub agent: String,
    /// The level that the file's events give.
    pub level: Level,
    /// The ids of those events.
    pub events: Vec<EventId>,
    /// The checkpoint that the events are proved to be under.
    pub anchor: Digest,
    /// The file's text, which the verifier checks with no store.
    #[serde(skip)]
    pub text: String,
}

/// The events that show a level.
struct Chosen {
    level: Level,
    /// Each event with its leaf index, ascending.
    events: Vec<(EventId, u64)>,
}

impl Halo<'_> {
    /// Cuts a checkpoint, and proves the level of an agent's whole trace under it. The same log gives the same bytes.
    pub fn prove(self, agent: &str) -> Result<LevelProof> {
        let node = self.node;
        let agent = &*node.known_agent(agent)?;
        let no_level = || Refused::NoLevel(agent.into());
        node.checkpoint()?;
        node.read(|log| {
            let anchor = log.last_anchor()?.ok_or_else(no_level)?;
            let chosen = node.choose(log, agent, anchor.leaves)?.ok_or_else(no_level)?;
            let (events, leaves): (Vec<_>, Vec<_>) = chosen.events.iter().copied().unzip();
            let checkpoint = log.checkpoint(&anchor, Form::Legacy)?;
            let paths = InclusionPath::prove_each(log, checkpoint.size(), &leaves).map_err(Error::refused)?;
            let mut records = Vec::with_capacity(leaves.len());
            for (leaf, path) in leaves.iter().zip(paths) {
                records.push((log.record(leaf + 1)?.value, path));
            }
            let claim = Claim { agent: node.agent_opening(agent), level: chosen.level };
            let text = claim.write_proof(&checkpoint, records).map_err(|error| match error {
                WriteError::NotIncluded { position } => {
                    StoreError::DamagedIndex(format!("the tree above position {position}")).into()
                }
                error => Error::refused(error),
            })?;
            Ok(LevelProof { agent: agent.into(), level: chosen.level, events, anchor: anchor.digest(), text })
        })
    }
}

impl Node {
    /// Chooses the events that show an agent's level. Nothing past `leaves` is read, so the choice under a
    /// checkpoint never changes.
    fn choose(&self, log: &Reader<'_>, agent: &str, leaves: u64) -> Result<Option<Chosen>> {
        let trace = self.stored_trace(log, agent, Some(leaves))?;
        let analysis = trace.analyse(&Scope::default());
        let tag = self.agent_commitment(agent).into();
        let place = |id: EventId| Ok((id, Indexed::get(log, tag, id.number())?.seq - 1));
        let events = analysis.level_evidence().into_iter().map(place).collect::<Result<_>>()?;
        Ok(analysis.level().map(|level| Chosen { level, events }))
    }
}

/// One agent's level, as a derivation over a snapshot.
struct LevelOf<'a> {
    node: &'a Node,
    log: Reader<'a>,
    agent: String,
}

pub(crate) fn offered<'a>(node: &'a Node, log: Reader<'a>, id: Digest) -> Result<Option<Offered<'a>>> {
    let offer = |agent| Offered { derivation: Box::new(LevelOf { node, log, agent }), recipient: None };
    Ok(agent_defined_by(&log, id)?.map(offer))
}

/// Whether `id` names a level, and an event or a retraction of its agent is under no checkpoint yet.
pub(crate) fn has_uncovered(node: &Node, log: &Reader<'_>, id: Digest) -> Result<bool> {
    let Some(agent) = agent_defined_by(log, id)? else { return Ok(false) };
    let covered = log.last_anchor()?.map_or(0, |anchor| anchor.leaves);
    let is_uncovered = |event: &Indexed| event.retracted_at.unwrap_or(event.seq) > covered;
    for event in Indexed::backwards(*log, Some((node.agent_commitment(&agent).into(), None)), u64::MAX) {
        if is_uncovered(&event?) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn agent_defined_by(log: &Reader<'_>, id: Digest) -> Result<Option<String>> {
    for agent in index::agents(log) {
        let (_, name) = agent?;
        if level_definition(&name) == id {
            return Ok(Some(name));
        }
    }
    Ok(None)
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
        Ok(Derived {
            members: Claim { agent: self.node.agent_opening(&self.agent), level: chosen.level }.to_object(),
            records,
        })
    }
}
