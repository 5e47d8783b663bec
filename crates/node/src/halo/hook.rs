//! Claude Code's hook events: a tool call's start is an act, and its end an outcome about that act.

use hindlog_capsule::disclosure::Field;
use hindlog_halo_analysis::{Form, Kind, Submission, Trigger, agent_name};
use hindlog_wire::Digest;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Halo;
use super::draft::{HaloDraft, LocalIds};
use super::logging::Logged;
use crate::{Error, Invalid, Name, OpaqueKey, Result};
use hindlog_wire::json::Value;

/// The name that Claude Code gives MCP servers, so that its hooks and its tool calls make one trace.
const CLIENT: &str = "claude-code";
/// The local id by which the outcome links to the act.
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

impl Halo<'_> {
    /// Seals one hook event, and returns the act and, if the call has ended, its outcome. Events that are not about a
    /// tool call seal nothing, and nor does a repeat. A blank `agent` is the name that the MCP server would use.
    ///
    /// Only the tool's name is kept. Its input and its result enter as salted commitments.
    pub fn hook(self, event: &[u8], agent: &str) -> Result<Vec<Logged>> {
        // serde quotes what it could not read, which may be a secret.
        let unreadable =
            |error: serde_json::Error| Invalid::NotAHookEvent { line: error.line(), column: error.column() };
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
            let text = member.as_deref().ok_or(Invalid::HookWithout(name))?;
            Name::captured(text).map_err(|error| error.at(format_args!("`{name}`")))
        };
        let tool = required(&event.tool_name, "tool_name")?;
        let call = required(&event.tool_use_id, "tool_use_id")?;
        let draft = |kind, step: &str, output: Option<&RawValue>| {
            let agent = agent_name([agent, CLIENT]).into();
            let session = event.session_id.clone();
            let payloads = [(Field::AgentInput, event.tool_input), (Field::AgentOutput, output)];
            Ok::<_, Error>(HaloDraft {
                once: Some(retry_key(&session, &call, step)?),
                client: CLIENT.into(),
                payloads: payloads.into_iter().filter_map(|(field, text)| Some((field, text?.get().into()))).collect(),
                ..Submission { agent, session, ..Submission::new(kind, format!("{tool} {step}")) }.into()
            })
        };

        // The end of a call offers the act again under the start's retry key. That finds the act, or seals it if the
        // start was missed.
        let mut act = HaloDraft { local_id: Some(START.into()), ..draft(Kind::Act, "was attempted", None)? };
        act.event.trigger = Some(Trigger::Request);
        act.event.form = Some(Form::Execution);
        let mut drafts = vec![act];
        if let Some((step, output)) = end {
            let mut outcome = draft(Kind::Outcome, step, output)?;
            outcome.event.about = Some(START.into());
            drafts.push(outcome);
        }
        self.log(&drafts, &mut LocalIds::default())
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
