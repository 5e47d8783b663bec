//! Logging and retracting events. Each call looks up only the ids that it names.

use std::collections::{BTreeMap, HashMap};

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::{Description, EpistemicType, Link, LinkType};
use hindlog_halo_analysis::sealed::RETRACTION;
use hindlog_halo_analysis::{Accepted, Event, EventId, Submission, trim};
use hindlog_history::fold_name;
use hindlog_store::Reader;
use hindlog_wire::{Digest, Timestamp, object};
use schemars::JsonSchema;
use serde::Serialize;

use super::draft::HaloDraft;
use super::index::{self, Located};
use super::keys::{self, KeyLookup};
use super::local_ids::{LocalIds, StagedIds};
use super::record::{Checked, ERASED, Timing};
use super::retry::{Content, Retry, StoredKey};
use super::{Halo, stored};
use crate::private::Private;
use crate::sealing::Sealer;
use crate::spellings::Namespace;
use crate::{Error, Invalid, Node, Recorded, Refused, Result, lookup};

/// An event that is durable. It serializes as HALO's logging reply, with more members.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Logged {
    /// The event's id.
    #[schemars(with = "String")]
    pub id: EventId,
    /// The agent's name.
    pub agent: String,
    /// The event's session label.
    pub session: String,
    /// What was logged, and the channels of its links.
    pub note: String,
    /// The id of the event's record.
    pub record: Digest,
    /// Whether the retry key had been used for the same content, so nothing was sealed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repeated: bool,
    /// Whether the retry key had been used for other content, so this event was sealed as a new one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub key_reused: bool,
    /// Remarks on input that the caller may not have meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Logged {
    pub(super) fn note_reused_key(&mut self) {
        if !self.key_reused {
            self.key_reused = true;
            self.warnings.push("The retry key was reused with other content, so this is a new event.".into());
        }
    }
}

/// What logging a draft would do.
enum Plan {
    Repeat(EventId),
    Seal(Box<NewEvent>),
}

struct NewEvent {
    accepted: Accepted,
    agent: Digest,
    linked: BTreeMap<EventId, Located>,
    cites: Vec<Digest>,
    once: Option<StoredKey>,
    keys: Vec<Digest>,
    lacks_memory: bool,
}

impl Halo<'_> {
    /// Seals these events in order with one sync: all of them, or none. `ids` carries the names of an input's events
    /// from one call to the next.
    pub fn log(self, drafts: &[HaloDraft], ids: &mut LocalIds) -> Result<Vec<Logged>> {
        let mut names = StagedIds { earlier: Some(ids), staged: LocalIds::default() };
        let logged = self.node.write(|log| self.node.log_events(log, drafts, &mut names))?;
        let staged = names.staged;
        ids.ids.extend(staged.ids);
        Ok(logged)
    }

    /// Seals one event.
    pub fn log_one(self, draft: &HaloDraft) -> Result<Logged> {
        let mut names = StagedIds::default();
        self.node.write(|log| self.node.log_event(log, draft, &mut names).map_err(|error| draft.blame(error)))
    }

    /// Fails if [`Halo::log`] would refuse one of these events. It seals nothing.
    pub fn rehearse(self, drafts: impl IntoIterator<Item = Result<HaloDraft>>) -> Result<()> {
        let node = self.node;
        node.read(|log| {
            let mut names = StagedIds::default();
            let highest_stored = index::highest_id(log)?;
            let mut pending = Vec::<Located>::new();
            let mut new_agents = HashMap::new();
            for draft in drafts {
                let mut draft = draft?;
                // Sealing a new agent's first event would make its spelling known.
                let agent = draft.known_agent(log)?;
                if !Namespace::Agent.is_known(log, &agent)? {
                    draft.event.agent.clone_from(new_agents.entry(fold_name(&agent)).or_insert(agent));
                }
                let id = id_after(highest_stored + pending.len() as u64)?;
                let find = |id: EventId| match id.number().checked_sub(highest_stored + 1) {
                    Some(ahead) => Ok(usize::try_from(ahead).ok().and_then(|ahead| pending.get(ahead)).copied()),
                    None => Located::get(log, id),
                };
                let id = match node.plan(log, &draft, id, node.now(), &names, find).map_err(|e| draft.blame(e))? {
                    Plan::Repeat(first) => first,
                    Plan::Seal(new) => {
                        // A rehearsed event has no record, and the checks never read this field.
                        let record = Digest::from_bytes([0; 32]);
                        pending.push(Located {
                            agent: new.agent.into(),
                            kind: draft.event.kind,
                            record,
                            retracted: false,
                        });
                        names.staged.rehearsed_keys.extend(new.keys.iter().map(|key| (*key, id)));
                        id
                    }
                };
                names.name(&draft, id).map_err(|error| draft.blame(error))?;
                node.progress.step("checking", pending.len() as u64, None);
            }
            Ok(())
        })
    }

    /// Seals the withdrawal of an event. The event stays in the log, and no report or later proof counts it. With
    /// `agent`, only one of that agent's events can be withdrawn. The call is safe to repeat.
    pub fn retract(self, id: EventId, agent: Option<&str>, reason: Option<&str>) -> Result<Recorded> {
        super::draft::check_text("`reason`", reason.unwrap_or_default())?;
        self.node.write(|log| {
            let (located, event) = stored::find(log, id)?;
            if let Some(agent) = agent
                && located.agent != self.node.agent_commitment(&Namespace::Agent.resolve(log, trim(agent))?).into()
            {
                return Err(Invalid::EventOfAnotherAgent { id, agent: agent.into() }.into());
            }
            match event.retracted_at {
                Some(seq) => Recorded::earlier(log, seq),
                None => log.seal_retraction(id, located.record, reason),
            }
        })
    }
}

impl Node {
    pub(super) fn log_events(
        &self,
        log: &mut Sealer<'_, '_>,
        drafts: &[HaloDraft],
        names: &mut StagedIds<'_>,
    ) -> Result<Vec<Logged>> {
        drafts.iter().map(|draft| self.log_event(log, draft, names).map_err(|error| draft.blame(error))).collect()
    }

    /// Returns the stored event that this draft is a retry of.
    pub(super) fn repeated_event(
        &self,
        log: &Reader<'_>,
        draft: &HaloDraft,
        names: &StagedIds<'_>,
    ) -> Result<Option<EventId>> {
        let next = id_after(index::highest_id(log)?)?;
        Ok(match self.plan(log, draft, next, self.now(), names, |id| Located::get(log, id))? {
            Plan::Repeat(id) => Some(id),
            Plan::Seal(_) => None,
        })
    }

    pub(super) fn log_event(
        &self,
        log: &mut Sealer<'_, '_>,
        draft: &HaloDraft,
        names: &mut StagedIds<'_>,
    ) -> Result<Logged> {
        let next = id_after(index::highest_id(log)?)?;
        let logged = match self.plan(log, draft, next, log.now, names, |id| Located::get(log, id))? {
            Plan::Repeat(id) => {
                let (event, sealing) = stored::open(log, &stored::find(log, id)?.1)?;
                let note = format!("{id} was logged before with this key, so nothing was added.");
                let mut warnings = Vec::new();
                if event.summary == ERASED {
                    warnings.push("Taken for a repeat, though its text is erased and cannot be compared.".into());
                }
                let Event { agent, session, .. } = event;
                Logged { id, agent, session, note, record: sealing.record, repeated: true, key_reused: false, warnings }
            }
            Plan::Seal(new) => self.seal_new(log, draft, *new)?,
        };
        names.name(draft, logged.id)?;
        Ok(logged)
    }

    fn plan(
        &self,
        log: &Reader<'_>,
        draft: &HaloDraft,
        id: EventId,
        now: Timestamp,
        names: &StagedIds<'_>,
        find: impl Fn(EventId) -> Result<Option<Located>>,
    ) -> Result<Plan> {
        draft.check_limits()?;
        let name = &*draft.known_agent(log)?;
        let lookup = KeyLookup { node: self, log, names, agent: self.agent_commitment(name), before: id };
        // A memory may have been stored again since the first attempt, so a retry reads its keys as they were then.
        if let Some(once) = draft.once.as_ref().filter(|_| draft.may_link_by_key())
            && let Some(before) = index::first_with_key(log, self.retry_key(name, once.as_str()))?
            && let Ok(repeat @ Plan::Repeat(_)) =
                self.plan_with(&KeyLookup { before, ..lookup }, name, draft, id, now, &find)
        {
            return Ok(repeat);
        }
        self.plan_with(&lookup, name, draft, id, now, &find)
    }

    fn plan_with(
        &self,
        lookup: &KeyLookup<'_>,
        name: &str,
        draft: &HaloDraft,
        id: EventId,
        now: Timestamp,
        find: impl Fn(EventId) -> Result<Option<Located>>,
    ) -> Result<Plan> {
        let KeyLookup { log, names, agent, .. } = *lookup;
        let mut event = Submission { agent: name.into(), ..names.resolve(draft)? };
        let lacks_memory = lookup.link(draft, &mut event.uses)?;
        let keys = self.carried_keys(agent, draft);
        let mut linked = BTreeMap::new();
        for id in event.cited() {
            if let Some(found) = find(id)?
                && found.agent == agent.into()
            {
                linked.insert(id, found);
            }
        }
        let kind_of = |id| linked.get(&id).map(|found| found.kind);
        let mut accepted = match event.check(id, now.unix(), name, kind_of) {
            Ok(accepted) => accepted,
            Err(refusal) => {
                // A clash of numbering is the better explanation of a link that leads nowhere.
                names.check_numbering(draft, id)?;
                return Err(Error::invalid(refusal));
            }
        };
        accepted.event.client.clone_from(&draft.client);
        if let Some(ts) = &draft.ts {
            accepted.event.ts.clone_from(ts);
        }
        let mut cites = Vec::new();
        for given in &draft.cites {
            let record = lookup::find(log, given)?.id;
            if !cites.contains(&record) {
                cites.push(record);
            }
        }
        let mut once = None;
        if let Some(key) = &draft.once {
            let content = Content { event: &accepted.event, cites: &cites, keys: &keys, draft };
            match self.find_retry(log, self.retry_key(name, key.as_str()), &content)? {
                Retry::Repeat(id) => return Ok(Plan::Repeat(id)),
                Retry::New(key) => once = Some(key),
            }
        }
        // These checks depend on what was logged since a first attempt, so a retry is not held to them.
        names.check_numbering(draft, id)?;
        if let Some((id, _)) = linked.iter().find(|(_, found)| found.retracted) {
            return Err(Invalid::LinkToRetracted(*id).into());
        }
        Ok(Plan::Seal(Box::new(NewEvent { accepted, agent, linked, cites, once, keys, lacks_memory })))
    }

    fn seal_new(&self, log: &mut Sealer<'_, '_>, draft: &HaloDraft, new: NewEvent) -> Result<Logged> {
        let NewEvent { accepted, agent, linked, cites, once, keys, lacks_memory } = new;
        Namespace::Agent.note(log, &accepted.event.agent)?;
        let mut private = Private::default();
        let mut digests = Vec::new();
        if let Some(key) = once {
            key.keep_in(&mut private);
        }
        keys::keep_in(&mut private, keys);
        for (field, payload) in &draft.payloads {
            digests.push((field.digest_member(), private.commit(field.as_str(), payload.clone(), false)?));
        }
        let checked = Checked {
            event: &accepted.event,
            timing: if draft.ts.is_some() { Timing::Claimed } else { Timing::Store },
            is_telemetry: draft.is_telemetry,
            record_of: &|id| linked.get(&id).map(|found| found.record),
            cites: &cites,
            digests: &digests,
            private,
        };
        let record = self.seal_event(log, agent, checked)?.id;
        let note = accepted.note();
        let mut warnings = accepted.warnings();
        if lacks_memory {
            warnings.push("No earlier remember has this key, so the event is not linked to one.".into());
        }
        let Event { id, agent, session, .. } = accepted.event;
        let mut logged = Logged { id, agent, session, note, record, repeated: false, key_reused: false, warnings };
        if once.is_some_and(StoredKey::is_reused) {
            logged.note_reused_key();
        }
        Ok(logged)
    }
}

impl Sealer<'_, '_> {
    pub(super) fn seal_retraction(&mut self, id: EventId, record: Digest, reason: Option<&str>) -> Result<Recorded> {
        let mut private = Private::default();
        let mut body = object! { "id" => id.to_string() };
        body.insert_some("reason", reason.map(|text| private.commit("reason", text.into(), true)).transpose()?);
        let about = Description::new(RETRACTION, EpistemicType::ProducerClaim)
            .with_statement(body)
            .with_links([Link::new(LinkType::Supersedes, record)]);
        let capsule = self.capsule(RETRACTION, ActionType::Fyi)?;
        Ok(Recorded::from(&self.seal(capsule, about, &private)?))
    }
}

fn id_after(number: u64) -> Result<EventId> {
    Ok(EventId::new(number + 1).ok_or(Refused::NoEventIdLeft)?)
}
