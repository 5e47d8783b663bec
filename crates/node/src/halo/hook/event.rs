//! Reads the hook events of Claude Code, Cursor and Gemini CLI into one type.

use hindlog_wire::json::{self, MemberScanner, Problem, Value};

use super::own_tools;
use crate::input::InputFault;
use crate::{Error, Invalid, Name, Result};

/// The name that Claude Code gives MCP servers, so that its hooks and its tool calls make one trace.
const CLAUDE_CODE: &str = "claude-code";
const CURSOR: &str = "cursor";
const GEMINI_CLI: &str = "gemini-cli";

const RETURNED: &str = "returned";
const FAILED: &str = "failed";
const DENIED: &str = "was denied";
const INTERRUPTED: &str = "was interrupted";

/// Every member that is read, of any host's events.
const MEMBERS: &[&str] = &[
    "agent_id",
    "command",
    "conversation_id",
    "edits",
    "error",
    "error_message",
    "failure_type",
    "file_path",
    "hook_event_name",
    "is_interrupt",
    "mcp_context",
    "mcp_server_name",
    "output",
    "reason",
    "result_json",
    "session_id",
    "tool_calls",
    "tool_input",
    "tool_name",
    "tool_output",
    "tool_response",
    "tool_use_id",
];

/// The start or the end of a tool call. Payloads stay JSON text as the host wrote it, because a tool's output may be cut
/// inside a character, or nested to any depth.
pub(super) struct ToolEvent {
    /// The program that runs the agent.
    pub host: &'static str,
    /// The host's session id. In a subagent, a slash and the subagent's id follow it.
    pub session: String,
    pub tool: Name,
    pub call_id: Option<String>,
    pub input: Option<String>,
    pub end: Option<End>,
}

pub(super) struct End {
    /// How the call ended, in the words of the outcome's summary.
    pub step: &'static str,
    pub output: Option<String>,
}

/// Where one kind of event keeps the parts of a tool call.
struct Layout {
    host: &'static str,
    /// The tool, if the kind of event implies it.
    tool: Option<&'static str>,
    input: &'static str,
    /// How the call ended, and the member that holds its output.
    end: Option<(&'static str, &'static str)>,
}

impl Layout {
    fn of(event_name: &str) -> Option<Self> {
        let any_tool = |host, end| Self { host, tool: None, input: "tool_input", end };
        let cursor_tool = |tool, input, end| Self { host: CURSOR, tool: Some(tool), input, end };
        Some(match event_name {
            "PreToolUse" => any_tool(CLAUDE_CODE, None),
            "PostToolUse" => any_tool(CLAUDE_CODE, Some((RETURNED, "tool_response"))),
            "PostToolUseFailure" => any_tool(CLAUDE_CODE, Some((FAILED, "error"))),
            "PermissionDenied" => any_tool(CLAUDE_CODE, Some((DENIED, "reason"))),
            "BeforeTool" => any_tool(GEMINI_CLI, None),
            "AfterTool" => any_tool(GEMINI_CLI, Some((RETURNED, "tool_response"))),
            "preToolUse" | "beforeMCPExecution" => any_tool(CURSOR, None),
            "postToolUse" => any_tool(CURSOR, Some((RETURNED, "tool_output"))),
            "postToolUseFailure" => any_tool(CURSOR, Some((FAILED, "error_message"))),
            "afterMCPExecution" => any_tool(CURSOR, Some((RETURNED, "result_json"))),
            "beforeShellExecution" => cursor_tool("Shell", "command", None),
            "afterShellExecution" => cursor_tool("Shell", "command", Some((RETURNED, "output"))),
            "beforeReadFile" => cursor_tool("Read", "file_path", None),
            "beforeTabFileRead" => cursor_tool("TabRead", "file_path", None),
            "afterFileEdit" => cursor_tool("Write", "file_path", Some((RETURNED, "edits"))),
            "afterTabFileEdit" => cursor_tool("TabWrite", "file_path", Some((RETURNED, "edits"))),
            _ => return None,
        })
    }
}

impl ToolEvent {
    /// Reads one hook event. Returns `None` if the event is about no tool call, or about a call to this node's own MCP
    /// server. No error quotes a payload, which may hold a secret.
    pub fn read(bytes: &[u8]) -> Result<Option<Self>> {
        let members = Members::of(bytes)?;
        let name = members.label("hook_event_name").ok_or(Invalid::HookWithout("hook_event_name"))?;
        let Some(layout) = Layout::of(&name) else {
            let is_about_a_tool = ["tool_name", "tool_input", "tool_calls"].iter().any(|name| members.has(name));
            return if is_about_a_tool { Err(Invalid::UnknownToolEvent(name).into()) } else { Ok(None) };
        };
        let tool = layout.tool.map(String::from).or_else(|| members.label("tool_name"));
        let tool = tool.ok_or(Invalid::HookWithout("tool_name"))?;
        if own_tools::includes(&tool, members.mcp_server().as_deref()) {
            return Ok(None);
        }
        let session = members.label("session_id").or_else(|| members.label("conversation_id")).unwrap_or_default();
        Ok(Some(Self {
            host: layout.host,
            session: match members.label("agent_id") {
                Some(subagent) => format!("{session}/{subagent}"),
                None => session,
            },
            tool: Name::captured(&tool).map_err(|error| error.at("`tool_name`"))?,
            call_id: members.label("tool_use_id"),
            input: members.payload(layout.input),
            end: layout.end.map(|(step, output)| End {
                step: members.exact_step(layout.host, step),
                output: members.payload(output),
            }),
        }))
    }
}

/// The outermost members of a hook event.
struct Members(MemberScanner);

impl Members {
    fn of(bytes: &[u8]) -> Result<Self> {
        let is_object = bytes.trim_ascii_start().starts_with(b"{");
        match json::parse_captured(bytes) {
            Err(error) if matches!(error.problem, Problem::Mistaken { .. }) => {
                return Err(Error::invalid(InputFault::Json(error)));
            }
            _ if !is_object => return Err(Invalid::NotAnObject.into()),
            Ok(_) => {}
            // The limits are on parsed values, and a payload is committed to as text.
            Err(error) if matches!(error.problem, Problem::TooDeep | Problem::TooMany) => {}
            Err(error) => return Err(Error::invalid(InputFault::Json(error))),
        }
        let mut scanner = MemberScanner::new(MEMBERS, bytes.len());
        scanner.feed(bytes);
        Ok(Self(scanner))
    }

    fn has(&self, name: &str) -> bool {
        self.0.text(name).is_some()
    }

    fn payload(&self, name: &str) -> Option<String> {
        self.0.text(name).map(String::from)
    }

    /// A name or an id, which may be written as a number. A blank one is absent.
    fn label(&self, name: &str) -> Option<String> {
        match self.0.value(name)? {
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            number @ (Value::Int(_) | Value::UnsafeInt(_) | Value::Float(_)) => Some(number.to_string()),
            _ => None,
        }
    }

    fn mcp_server(&self) -> Option<String> {
        self.label("mcp_server_name").or_else(|| self.0.value("mcp_context")?["server_name"].parsed())
    }

    /// Hosts use one event for several ends of a call, and tell those ends apart in its members.
    fn exact_step(&self, host: &str, step: &'static str) -> &'static str {
        let has_error = || self.0.value("tool_response").is_some_and(|response| !response["error"].is_null());
        match step {
            FAILED if self.0.text("is_interrupt") == Some("true") => INTERRUPTED,
            FAILED if self.label("failure_type").as_deref() == Some("permission_denied") => DENIED,
            RETURNED if host == GEMINI_CLI && has_error() => FAILED,
            _ => step,
        }
    }
}
