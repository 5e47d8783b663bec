//! Coding agents' hook events: a tool call's start is an act, and its end an outcome about that act.

mod event;
mod own_tools;

use std::collections::HashSet;

use hindlog_capsule::disclosure::Field;
use hindlog_halo_analysis::{EventId, Form, Kind, Submission, Trigger, agent_name, trim};
use hindlog_store::Reader;
use hindlog_wire::Digest;
use hindlog_wire::json::Value;

use self::event::{End, ToolEvent};
use super::Halo;
use super::draft::HaloDraft;
use super::index::{self, Indexed, Tag};
use super::local_ids::StagedIds;
use super::logging::Logged;
use super::retry::{self, Content};
use crate::spellings::Namespace;
use crate::{Error, Node, OpaqueKey, Result};

const ATTEMPTED: &str = "was attempted";
/// How many of a session's latest events are searched for a start that no retry key finds.
const EVENTS_SEARCHED: usize = 256;

impl Halo<'_> {
    /// Seals one hook event of Claude Code, Cursor or Gemini CLI, and returns what it logged. The end of a call whose
    /// start was missed logs both. A blank `agent` is the host's name.
    ///
    /// A repeat seals nothing. Nor does an event that is about no tool call, or about a call to this node's own MCP
    /// server. Only the tool's name is kept. Its input and its result enter as salted commitments.
    pub fn hook(self, event: &[u8], agent: &str) -> Result<Vec<Logged>> {
        let Some(event) = ToolEvent::read(event)? else { return Ok(Vec::new()) };
        self.node.write(|log| {
            let agent = &Namespace::Agent.resolve(log, agent_name([agent, event.host]))?;
            let call = Call { node: self.node, agent, event: &event };
            let act = call.act()?;
            let mut names = StagedIds::default();
            let Some(end) = &event.end else { return Ok(vec![self.node.log_event(log, &act, &mut names)?]) };
            let mut logged = Vec::new();
            let start = match call.find_start(log, &act, end, &names)? {
                Some(start) if call.ended_otherwise(log, start, end, &names)? => {
                    logged.push_mut(self.node.log_event(log, &call.rerun(end)?, &mut names)?).id
                }
                Some(start) => start,
                None => logged.push_mut(self.node.log_event(log, &act, &mut names)?).id,
            };
            logged.push(self.node.log_event(log, &call.outcome(end, start)?, &mut names)?);
            Ok(logged)
        })
    }
}

/// One agent's tool call, as one hook event describes it.
struct Call<'a> {
    node: &'a Node,
    agent: &'a str,
    event: &'a ToolEvent,
}

/// One of a session's latest acts.
struct RecentAct {
    indexed: Indexed,
    has_outcome: bool,
}

impl Call<'_> {
    fn act(&self) -> Result<HaloDraft> {
        let mut act = self.draft(Kind::Act, ATTEMPTED, None)?;
        act.event.trigger = Some(Trigger::Request);
        act.event.form = Some(Form::Execution);
        Ok(act)
    }

    /// The start of a call that ran again with the same id and input, so that its own start was taken for a repeat.
    fn rerun(&self, end: &End) -> Result<HaloDraft> {
        let step = format!("ran again and {} {}", end.step, end.output.as_deref().unwrap_or_default());
        let once = self.event.call_id.as_ref().map(|id| retry_key(&self.event.session, id, &step)).transpose()?;
        Ok(HaloDraft { once, ..self.act()? })
    }

    /// Whether the act `start` has ended in the same way before, with another result.
    fn ended_otherwise(&self, log: &Reader<'_>, start: EventId, end: &End, names: &StagedIds<'_>) -> Result<bool> {
        let outcome = self.outcome(end, start)?;
        let Some(key) = &outcome.once else { return Ok(false) };
        if index::first_with_key(log, self.node.retry_key(self.agent, key.as_str()))?.is_none()
            || self.node.repeated_event(log, &outcome, names)?.is_some()
        {
            return Ok(false);
        }
        for recent in self.recent_acts(log) {
            let recent = recent?;
            if recent.indexed.id == start {
                return Ok(recent.has_outcome);
            }
        }
        Ok(true)
    }

    fn outcome(&self, end: &End, start: EventId) -> Result<HaloDraft> {
        let mut outcome = self.draft(Kind::Outcome, end.step, end.output.as_deref())?;
        outcome.event.about = Some(start.to_string());
        Ok(outcome)
    }

    fn draft(&self, kind: Kind, step: &str, output: Option<&str>) -> Result<HaloDraft> {
        let ToolEvent { host, session, tool, call_id, input, .. } = self.event;
        let mut event = Submission::new(kind, format!("{tool} {step}"));
        event.agent = self.agent.into();
        event.session.clone_from(session);
        let payloads = [(Field::AgentInput, input.as_deref()), (Field::AgentOutput, output)];
        Ok(HaloDraft {
            // Without a call id, a repeated event cannot be told from a second call with the same input.
            once: call_id.as_ref().map(|id| retry_key(session, id, step)).transpose()?,
            client: (*host).into(),
            payloads: payloads.into_iter().filter_map(|(field, text)| Some((field, text?.into()))).collect(),
            ..event.into()
        })
    }

    /// Finds the act that the call's start sealed. `act` is that start as the call's end describes it.
    fn find_start(
        &self,
        log: &Reader<'_>,
        act: &HaloDraft,
        end: &End,
        names: &StagedIds<'_>,
    ) -> Result<Option<EventId>> {
        let Some(key) = &act.once else { return self.open_act_like(log, act) };
        if let Some(start) = self.node.repeated_event(log, act, names)? {
            return Ok(Some(start));
        }
        // The input may have changed on its way to the tool, as when another hook rewrites it. But an act that has
        // another outcome already belongs to an earlier call with this id.
        let Some(latest) = self.latest_act_with(log, key, &act.event.summary)? else { return Ok(None) };
        let start = latest.indexed.id;
        let fits = !latest.has_outcome || self.node.repeated_event(log, &self.outcome(end, start)?, names)?.is_some();
        Ok(fits.then_some(start))
    }

    /// The latest act without an outcome that has this tool and this input.
    fn open_act_like(&self, log: &Reader<'_>, act: &HaloDraft) -> Result<Option<EventId>> {
        for recent in self.recent_acts(log) {
            let RecentAct { indexed, has_outcome } = recent?;
            if has_outcome {
                continue;
            }
            let accepted = act.event.check(indexed.id, 0, self.agent, |_| None).map_err(Error::invalid)?;
            if (Content { event: &accepted.event, cites: &[], keys: &[], draft: act }).is_that_of(log, &indexed)? {
                return Ok(Some(indexed.id));
            }
        }
        Ok(None)
    }

    /// The latest act with this retry key and this summary, which names the tool.
    fn latest_act_with(&self, log: &Reader<'_>, key: &OpaqueKey, summary: &str) -> Result<Option<RecentAct>> {
        let key = self.node.retry_key(self.agent, key.as_str());
        if index::first_with_key(log, key)?.is_none() {
            return Ok(None);
        }
        for recent in self.recent_acts(log) {
            let recent = recent?;
            if retry::has_key(log, &recent.indexed, key)?
                && super::stored::open(log, &recent.indexed)?.0.summary == summary
            {
                return Ok(Some(recent));
            }
        }
        Ok(None)
    }

    /// The acts among the session's latest events, newest first, without those that were retracted.
    fn recent_acts<'a>(&self, log: &Reader<'a>) -> impl Iterator<Item = Result<RecentAct>> + use<'a> {
        let agent = self.node.agent_commitment(self.agent);
        let session = self.node.session_commitment(agent, trim(&self.event.session)).map(Tag::from);
        let mut ended = HashSet::new();
        let events = Indexed::backwards(*log, Some((agent.into(), session)), u64::MAX).take(EVENTS_SEARCHED);
        events.filter_map(move |event| match event {
            Ok(indexed) if indexed.kind == Kind::Act && indexed.retracted_at.is_none() => {
                Some(Ok(RecentAct { has_outcome: ended.contains(&indexed.id), indexed }))
            }
            Ok(other) => {
                ended.extend(other.about);
                None
            }
            Err(error) => Some(Err(error)),
        })
    }
}

/// The retry key of one step of a tool call. Stores hold hashes of these keys, so the hashed text must not change.
fn retry_key(session: &str, call: &str, step: &str) -> Result<OpaqueKey> {
    let quoted = ["hook", session, call, step].map(|part| Value::from(part).to_string());
    Digest::of(format!("[{}]", quoted.join(", "))).to_string().parse()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retry_key_hashes_the_text_that_stores_already_hold() {
        let key = retry_key("größe \"1\"", "toolu_01", "returned").unwrap();
        assert_eq!(key.as_str(), Digest::of(r#"["hook", "größe \"1\"", "toolu_01", "returned"]"#).to_string());
    }
}
