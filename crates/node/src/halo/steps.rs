//! The events that one call in an agent's telemetry supports. A link is made only from an id that the trace holds.

use hindlog_halo_analysis::{EventId, Form, Kind, Submission, Trigger, format_ts};
use hindlog_wire::Digest;

use super::draft::{HaloDraft, MAX_LINKS};
use super::keys::EventKey;
use super::local_ids::StagedIds;
use crate::sealing::Sealer;
use crate::{Name, Node, Result};

/// One call's part in an agent's loop.
pub(crate) struct Steps {
    pub agent: Name,
    pub session: Option<Name>,
    /// The name of the model or of the tool.
    pub callee: String,
    pub trace: String,
    /// When the call began, in Unix seconds.
    pub time: Option<i64>,
    pub role: Role,
}

/// What a call was, with the ids of the tool calls that link it to others.
pub(crate) enum Role {
    /// A model was given the results of the calls in `results`, and asked for those in `requests`.
    Turn { results: Vec<String>, requests: Vec<String> },
    /// A tool was called.
    Tool { id: Option<String>, failed: bool },
    /// A tool stored a memory.
    Remember { id: Option<String>, key: Option<String> },
    /// A tool looked a memory up.
    Recall { id: Option<String>, key: Option<String> },
}

impl Steps {
    fn draft(&self, kind: Kind, what: &str, record: Digest) -> HaloDraft {
        let mut event = Submission::new(kind, format!("{} {what}", self.callee));
        event.agent = self.agent.to_string();
        event.session = self.session.clone().map(String::from).unwrap_or_default();
        if kind == Kind::Act {
            // Telemetry cannot show that the agent chose to act.
            event.trigger = Some(Trigger::Request);
            event.form =
                Some(if matches!(self.role, Role::Turn { .. }) { Form::Communication } else { Form::Execution });
        }
        HaloDraft { ts: self.time.map(format_ts), cites: vec![record.into()], is_telemetry: true, ..event.into() }
    }

    fn turns<'a>(&self, calls: impl IntoIterator<Item = &'a String>) -> Vec<EventKey> {
        calls.into_iter().take(MAX_LINKS).map(|call| EventKey::Turn(self.trace.clone(), call.clone())).collect()
    }

    fn results<'a>(&self, calls: impl IntoIterator<Item = &'a String>) -> Vec<EventKey> {
        calls.into_iter().take(MAX_LINKS).map(|call| EventKey::Result(self.trace.clone(), call.clone())).collect()
    }
}

impl Node {
    /// Seals the events of the call whose action is `record`, and returns their number.
    pub(crate) fn log_steps(&self, log: &mut Sealer<'_, '_>, steps: &Steps, record: Digest) -> Result<u64> {
        let mut sealed = 0;
        let mut seal = |draft: HaloDraft| -> Result<EventId> {
            sealed += 1;
            Ok(self.log_event(log, &draft, &mut StagedIds::default())?.id)
        };
        let draft = |kind, what| steps.draft(kind, what, record);
        let memory = |key: &Option<String>| Vec::from_iter(key.clone().map(EventKey::Memory));
        match &steps.role {
            Role::Turn { results, requests } => {
                let act = draft(Kind::Act, "was asked");
                seal(HaloDraft { seeks: steps.results(results), carries: steps.turns(requests), ..act })?;
            }
            Role::Tool { id, failed } => {
                let act = seal(HaloDraft { seeks: steps.turns(id), ..draft(Kind::Act, "was called") })?;
                let mut outcome = draft(Kind::Outcome, if *failed { "failed" } else { "returned" });
                outcome.event.about = Some(act.to_string());
                seal(HaloDraft { carries: steps.results(id), ..outcome })?;
            }
            // The next turn is told only that the memory was stored, and so does not draw on the memory.
            Role::Remember { id, key } => {
                let remember = draft(Kind::Remember, "stored a memory");
                seal(HaloDraft { seeks: steps.turns(id), carries: memory(key), ..remember })?;
            }
            Role::Recall { id, key } => {
                let seeks = [memory(key), steps.turns(id)].concat();
                seal(HaloDraft { seeks, carries: steps.results(id), ..draft(Kind::Recall, "looked a memory up") })?;
            }
        }
        Ok(sealed)
    }
}
