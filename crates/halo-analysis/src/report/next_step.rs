//! What an agent must log next to reach a higher level, in words and as a call.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::{EventId, Level};

/// The event or link that a trace lacks for its next level. It displays as advice, in a few sentences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "code", rename_all = "snake_case")]
#[allow(
    missing_docs,
    reason = "each variant's advice describes it, and each field is the id of the event that it names"
)]
pub enum Gap {
    NoMemory,
    MemoryUnlabelled { memory: EventId },
    NoRecall { memory: EventId },
    RecallUnlinked { memory: EventId, recall: EventId },
    RecallUnused { memory: EventId, recall: EventId },
    NoOwnAct,
    NoOutcome { act: EventId },
    OutcomeUnused { outcome: EventId },
    ActUnused { act: EventId },
    NoRevision { outcome: EventId },
    RevisionUnused { revision: EventId },
}

/// The first thing that the next level lacks. It serializes as `level`, `code`, the ids that the code names, `advice`,
/// `event` and `command`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NextStep {
    /// The level above the one that the trace supports. It may need further steps after this one.
    pub level: Level,
    /// What is missing.
    pub gap: Gap,
    pub(crate) agent: String,
    /// Whether some events came from telemetry. If so, the advice for L1 also says how telemetry can show memory.
    pub(crate) has_telemetry: bool,
    /// Whether the report covers only a part of the trace. The whole trace may not have this gap.
    pub(crate) is_partial: bool,
}

impl NextStep {
    /// Says what is missing and how to log it, in a few sentences.
    pub fn advice(&self) -> String {
        let mut advice = self.gap.to_string();
        if self.is_partial {
            advice.insert_str(0, "What follows is about this scope alone. ");
        }
        if self.has_telemetry && self.level == Level::L1 {
            advice += " Telemetry shows memory too, if its spans have a conversation id: name the memory tools in the \
                       settings `remember_tools` and `recall_tools`, or wrap LangGraph's store in `log.watch_store`.";
        }
        advice
    }

    /// The event that would close the gap, as `halo log` reads it. Text in capitals is for the agent to fill in.
    pub fn event(&self) -> Map<String, Value> {
        let mut event = Map::from_iter([("agent".into(), json!(self.agent))]);
        for (name, value) in self.gap.members() {
            event.insert(name.into(), if name == "uses" { json!([value]) } else { json!(value) });
        }
        event
    }

    /// The command that would log [`NextStep::event`].
    pub fn command(&self) -> String {
        // The command is pasted into shells and rendered as Markdown, so a name that needs quoting is left to the user.
        let is_plain = self.agent.starts_with(char::is_alphanumeric)
            && self.agent.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let mut command = format!("hindlog halo log --agent {}", if is_plain { &self.agent } else { "AGENT" });
        for (name, value) in self.gap.members() {
            command += &format!(" --{} {value}", name.replace('_', "-"));
        }
        command
    }
}

impl Gap {
    fn members(self) -> Vec<(&'static str, String)> {
        let (kind, used, further): (_, _, &[_]) = match self {
            Self::NoMemory | Self::MemoryUnlabelled { .. } => ("remember", None, &[]),
            Self::NoRecall { memory } | Self::RecallUnlinked { memory, .. } => ("recall", Some(memory), &[]),
            Self::RecallUnused { recall: used, .. }
            | Self::OutcomeUnused { outcome: used }
            | Self::RevisionUnused { revision: used } => ("act", Some(used), &[("trigger", "request")]),
            Self::NoOwnAct => ("act", None, &[("trigger", "self")]),
            Self::NoOutcome { act } => ("outcome", Some(act), &[]),
            Self::ActUnused { act } => ("remember", Some(act), &[]),
            Self::NoRevision { outcome } => {
                ("revise", Some(outcome), &[("target", "TARGET"), ("made_by", "agent"), ("governance", "approved")])
            }
        };
        let session =
            if kind == "recall" || matches!(self, Self::RecallUnused { .. }) { "LATER_SESSION" } else { "SESSION" };
        let mut members = vec![("session", session.into()), ("kind", kind.into())];
        members.extend(used.map(|used| ("uses", used.to_string())));
        if let Self::NoOutcome { act } = self {
            members.push(("about", act.to_string()));
        }
        members.extend(further.iter().map(|&(name, value)| (name, value.into())));
        members.push(("summary", "TEXT".into()));
        members
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoMemory => f.write_str(
                "The agent has logged no memory. When it stores something for later, log a `remember` with the label \
                 of that session.",
            ),
            Self::MemoryUnlabelled { memory } => write!(
                f,
                "The memory {memory} has no session label, so nothing shows that it outlived its session. Give each \
                 `remember` the label of its conversation."
            ),
            Self::NoRecall { memory } => write!(
                f,
                "No other session uses the memory {memory}. When the agent reads it in a later session, log a `recall` \
                 that uses it."
            ),
            Self::RecallUnlinked { memory, recall } => write!(
                f,
                "The recall {recall} is not linked to a memory of another session, such as {memory}. Have each `recall` \
                 use the memory that it read, by its id or its key."
            ),
            Self::RecallUnused { memory, recall } => write!(
                f,
                "{recall} brings the memory {memory} into another session, but no act uses {recall}. When the agent \
                 acts on what it recalled, log an `act` that uses it."
            ),
            Self::NoOwnAct => f.write_str(
                "Every act was requested. When the agent acts without being asked, log an `act` with the trigger `self`.",
            ),
            Self::NoOutcome { act } => write!(
                f,
                "No act has an outcome. When the agent learns what came of an act, such as {act}, log an `outcome` \
                 about that act."
            ),
            Self::OutcomeUnused { outcome } => write!(
                f,
                "No act or revision uses an outcome, such as {outcome}. When the agent responds to one, log an `act` \
                 that uses it."
            ),
            Self::ActUnused { act } => write!(
                f,
                "No observation, outcome or memory uses an act, such as {act}. When the agent stores what it did, log a \
                 `remember` that uses the act."
            ),
            Self::NoRevision { outcome } => write!(
                f,
                "The agent has made no revision that the user approved or bounded. When an outcome, such as {outcome}, \
                 leads it to change its own rules with that oversight, log a `revise`."
            ),
            Self::RevisionUnused { revision } => write!(
                f,
                "No act uses the revision {revision}. When the agent first follows it, log an `act` that uses it."
            ),
        }
    }
}

impl Serialize for NextStep {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Members {
            level: Level,
            #[serde(flatten)]
            gap: Gap,
            advice: String,
            event: Map<String, Value>,
            command: String,
        }
        let Self { level, gap, .. } = *self;
        Members { level, gap, advice: self.advice(), event: self.event(), command: self.command() }
            .serialize(serializer)
    }
}
