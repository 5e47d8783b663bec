//! Where each convention puts each fact about a call: OpenTelemetry's GenAI conventions, OpenInference, OpenLLMetry, LiteLLM
//! and Vercel's AI SDK. In each list, the first attribute that a span has is used.

use hindlog_wire::json::{self, Object, Value};

use super::Span;

pub(super) const MODEL: &[&str] = &[
    // LiteLLM gives the model group as the requested model.
    "litellm.provider.model",
    "gen_ai.request.model",
    "llm.model_name",
    "embedding.model_name",
    "reranker.model_name",
    "gen_ai.response.model",
];
pub(super) const TOOL: &[&str] = &["gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"];
pub(super) const CALL_ID: &[&str] = &[
    "gen_ai.tool.call.id",
    "tool.id",
    "tool_call.id",
    "ai.toolCall.id",
    "traceloop.association.properties.lc_tool_call_id",
    "metadata/lc_tool_call_id",
    "output.value/data.tool_call_id",
];
pub(super) const AGENT: &[&str] = &[
    "hindlog.agent",
    "gen_ai.agent.name",
    "agent.name",
    "traceloop.association.properties.lc_agent_name",
    "metadata/lc_agent_name",
];
const SESSION: &[&str] = &[
    "hindlog.session",
    "gen_ai.conversation.id",
    "session.id",
    "traceloop.association.properties.session_id",
    "traceloop.association.properties.thread_id",
];
pub(super) const REQUEST: &[&str] = &["litellm.call_id", "gen_ai.response.id"];
pub(super) const CUSTOMER: &[&str] = &[
    "litellm.metadata.user_api_key_end_user_id",
    "metadata.user_api_key_end_user_id",
    "user.id",
    "enduser.id",
    "llm.user",
    "traceloop.association.properties.user_id",
];
const BASE_URL: &[&str] = &[
    "gen_ai.openai.api_base",
    "llm.openai.api_base",
    "hidden_params/api_base",
    "llm.invocation_parameters/base_url",
    "llm.invocation_parameters/api_base",
];
/// No convention has these, which hindlog's own wrapper of a memory store sets. The step is `remember` or `recall`.
pub(super) const MEMORY_STEP: &str = "hindlog.memory.step";
pub(super) const MEMORY_KEY: &str = "hindlog.memory.key";
/// The call ids of the recalls in the same trace that a model was given.
pub(super) const USES: &str = "hindlog.uses";
const OPERATION: &[&str] = &["gen_ai.operation.name", "llm.request.type"];

/// What a span is the record of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CallKind {
    /// A model was called, for this operation.
    Model(&'static str),
    Tool,
}

/// Returns `None` for a span that is no call, such as an agent's run, a step of a chain or an HTTP request.
pub(super) fn kind(span: &Span) -> Option<CallKind> {
    let attribute = |name: &str| span.attributes[name].as_str();
    if let Some(kind) = attribute("openinference.span.kind") {
        return match &*kind.to_ascii_uppercase() {
            "LLM" => Some(CallKind::Model("chat")),
            "EMBEDDING" => Some(CallKind::Model("embeddings")),
            "RERANKER" => Some(CallKind::Model("rerank")),
            "TOOL" => Some(CallKind::Tool),
            _ => None,
        };
    }
    match OPERATION.iter().find_map(|name| attribute(name)) {
        // Google's ADK adds this span to those of the calls that ran in parallel.
        Some("execute_tool") if attribute("gen_ai.tool.name") == Some("(merged tools)") => None,
        Some("execute_tool") => Some(CallKind::Tool),
        Some(operation) => model_operation(operation).map(CallKind::Model),
        None if attribute("ai.toolCall.name").is_some() => Some(CallKind::Tool),
        None if let Some(kind) = attribute("traceloop.span.kind") => (kind == "tool").then_some(CallKind::Tool),
        // The first versions of the GenAI conventions name no operation.
        None if attribute("gen_ai.system").and(attribute("gen_ai.request.model")).is_some() => {
            Some(CallKind::Model("chat"))
        }
        None => None,
    }
}

/// Returns the action's name for an operation that calls a model. LiteLLM's asynchronous ones start with an `a`.
pub(super) fn model_operation(operation: &str) -> Option<&'static str> {
    Some(match operation.strip_prefix('a').unwrap_or(operation) {
        _ if operation == "anthropic_messages" => "chat",
        "chat" | "completion" | "responses" => "chat",
        "text_completion" => "text_completion",
        "generate_content" | "generate_content_stream" => "generate_content",
        "embeddings" | "embedding" => "embeddings",
        "rerank" => "rerank",
        "image_generation" => "image_generation",
        "transcription" => "transcription",
        "speech" => "speech",
        _ => return None,
    })
}

pub(super) fn session(span: &Span) -> Option<String> {
    first(&span.attributes, SESSION)
}

/// Returns the text of the first of these that is present. `NAME/PATH` is a member of the JSON in the attribute `NAME`.
pub(super) fn first(attributes: &Object, names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| match name.split_once('/') {
        Some((name, path)) => inside(&attributes[name], path),
        None => text(&attributes[*name]),
    })
}

/// Returns the text of the attribute `name`. Where there is none, the end of the name may be a path into the JSON of an
/// attribute, as in `hidden_params.model_id`.
pub(super) fn named(attributes: &Object, name: &str) -> Option<String> {
    let mut splits = name.match_indices('.').map(|(dot, _)| (&name[..dot], &name[dot + 1..]));
    text(&attributes[name]).or_else(|| splits.find_map(|(name, path)| inside(&attributes[name], path)))
}

fn inside(attribute: &Value, path: &str) -> Option<String> {
    let at_path = |root: &Value| text(path.split('.').fold(root, |value, name| &value[name]));
    match attribute.as_str() {
        Some(encoded) => at_path(&json::parse_captured(encoded.as_bytes()).ok()?),
        None => at_path(attribute),
    }
}

/// Returns a string that is not blank, or the digits of an integer.
pub(super) fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) | Value::UnsafeInt(text) => {
            Some(text.trim()).filter(|text| !text.is_empty()).map(String::from)
        }
        Value::Int(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Returns the host of the server that was called, with its port unless that is HTTP's or HTTPS's own.
///
/// The provider's name will not do, because it is `openai` for every server that speaks OpenAI's protocol.
pub(super) fn server(span: &Span) -> Option<String> {
    let Some(address) = text(&span.attributes["server.address"]) else {
        return server_of_url(&first(&span.attributes, BASE_URL)?, None);
    };
    let url = match address.parse::<std::net::Ipv6Addr>() {
        Ok(_) => format!("http://[{address}]"),
        Err(_) if address.contains("://") => address,
        Err(_) => format!("http://{address}"),
    };
    server_of_url(&url, text(&span.attributes["server.port"]).and_then(|port| port.parse().ok()))
}

/// Only the host and the port are taken, because the rest of a URL may hold a secret. `port` applies if the URL has none.
pub(super) fn server_of_url(url: &str, port: Option<u16>) -> Option<String> {
    let url = url::Url::parse(url).ok()?;
    let port = url.port().or(port).filter(|port| ![80, 443].contains(port));
    Some(format!("{}{}", url.host_str()?, port.map(|port| format!(":{port}")).unwrap_or_default()))
}
