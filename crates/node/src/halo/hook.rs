//! Claude Code's hook events: a tool call's start is an act, and its end an outcome about that act.

use hindlog_capsule::disclosure::Field;
use hindlog_halo_analysis::{Form, Kind, Submission, Trigger, agent_name};
use hindlog_wire::Digest;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{HaloDraft, LocalIds, Logged};
use crate::{Error, Name, Node, Result};

/// The name that Claude Code gives MCP servers, so that its hooks and its tool calls make one trace.
const CLIENT: &str = "claude-code";
/// What the outcome calls the act.
const START: &str = "start";

/// Payloads stay as the host wrote them. A tool's output may be cut inside a character, or nested to any depth.
#[derive(Deserialize)]
struct HookEvent<'a> {
    hook_event_name: String,
    #[serde(default)]
    session_id: String,
    tool_name: Option<String>,
    tool_use_id: Option<String>,
    is_interrupt: Option<bool>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    tool_response: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    reason: Option<&'a RawValue>,
}

impl Node {
    /// Seals one hook event, and gives the act and, if the call has ended, its outcome. Events that are not about a
    /// tool call seal nothing, and nor does a repeat. A blank `agent` is the name that the MCP server would use.
    ///
    /// Only the tool's name is kept. Its input and its result enter as salted commitments.
    pub fn hook(&self, event: &[u8], agent: &str) -> Result<Vec<Logged>> {
        // serde quotes what it could not read, which may be a secret.
        let unreadable = |error: serde_json::Error| {
            Error::invalid(format!("not a hook event: see its line {}, column {}", error.line(), error.column()))
        };
        let event: HookEvent<'_> = serde_json::from_slice(event).map_err(unreadable)?;
        let end = match &*event.hook_event_name {
            "PreToolUse" => None,
            "PostToolUse" => Some(("returned", event.tool_response)),
            "PostToolUseFailure" if event.is_interrupt == Some(true) => Some(("was interrupted", event.error)),
            "PostToolUseFailure" => Some(("failed", event.error)),
            "PermissionDenied" => Some(("was denied", event.reason)),
            _ => return Ok(Vec::new()),
        };
        let required = |member: &Option<String>, name| {
            let text = member.as_deref().ok_or_else(|| Error::invalid(format!("the hook event has no `{name}`")))?;
            text.parse::<Name>().map_err(|error| error.at(format_args!("`{name}`")))
        };
        let (tool, call) = (required(&event.tool_name, "tool_name")?, required(&event.tool_use_id, "tool_use_id")?);
        let draft = |kind, step: &str, output: Option<&RawValue>| {
            let (agent, session) = (agent_name([agent, CLIENT]).into(), event.session_id.clone());
            let key = Digest::of(format!("{:?}", ["hook", &session, &call, step]));
            let payloads = [(Field::AgentInput, event.tool_input), (Field::AgentOutput, output)];
            Ok::<_, Error>(HaloDraft {
                once: Some(key.to_string().parse()?),
                client: CLIENT.into(),
                payloads: payloads.into_iter().filter_map(|(field, text)| Some((field, text?.get().into()))).collect(),
                ..Submission { agent, session, ..Submission::new(kind, format!("{tool} {step}")) }.into()
            })
        };

        // An end offers the act again under the start's key: that finds it, or seals it if the start was missed.
        let mut act = HaloDraft { local_id: Some(START.into()), ..draft(Kind::Act, "was attempted", None)? };
        (act.event.trigger, act.event.form) = (Some(Trigger::Request), Some(Form::Execution));
        let mut drafts = vec![act];
        if let Some((step, output)) = end {
            let mut outcome = draft(Kind::Outcome, step, output)?;
            outcome.event.about = Some(START.into());
            drafts.push(outcome);
        }
        self.halo_log(&drafts, &mut LocalIds::default())
    }
}
