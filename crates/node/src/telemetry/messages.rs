//! A call's payloads, and the ids of the tool calls in a model's messages.

use std::collections::BTreeMap;

use hindlog_wire::json::{self, Object, Value};
use hindlog_wire::object;

use super::attributes::{CallKind, text};
use crate::private::Private;

/// A name that ends in a dot stands for the attributes under it, such as `llm.input_messages.0.message.role`.
const MODEL_INPUT: &[&str] = &[
    INPUT_MESSAGES,
    "llm.input_messages.",
    "gen_ai.prompt.",
    "gen_ai.prompt",
    "input.value",
    "ai.prompt.messages",
    "gcp.vertex.agent.llm_request",
];
const MODEL_OUTPUT: &[&str] = &[
    OUTPUT_MESSAGES,
    "llm.output_messages.",
    "gen_ai.completion.",
    "gen_ai.completion",
    "output.value",
    "ai.response.toolCalls",
    "ai.response.text",
    "gcp.vertex.agent.llm_response",
];
const TOOL_INPUT: &[&str] = &[
    "gen_ai.tool.call.arguments",
    "tool_arguments",
    "input.value",
    "traceloop.entity.input",
    "ai.toolCall.args",
    "gcp.vertex.agent.tool_call_args",
    INPUT_MESSAGES,
];
const TOOL_OUTPUT: &[&str] = &[
    "gen_ai.tool.call.result",
    "tool_response",
    "output.value",
    "traceloop.entity.output",
    "ai.toolCall.result",
    "gcp.vertex.agent.tool_response",
    OUTPUT_MESSAGES,
];
const INPUT_MESSAGES: &str = "gen_ai.input.messages";
const OUTPUT_MESSAGES: &str = "gen_ai.output.messages";
const INSTRUCTIONS: &[&str] = &["gen_ai.system_instructions"];
/// An attribute's name is split into no more parts than this, which bounds the depth of a payload.
const MOST_PARTS: usize = 16;

/// What went into a call and what came out, as far as its span says.
pub(super) struct Payloads {
    pub input: Option<Value>,
    pub output: Option<Value>,
    instructions: Option<Value>,
}

impl Payloads {
    pub fn take_from(attributes: &mut Object, kind: CallKind) -> Self {
        let (input, output) =
            if kind == CallKind::Tool { (TOOL_INPUT, TOOL_OUTPUT) } else { (MODEL_INPUT, MODEL_OUTPUT) };
        let [input, output, instructions] = [input, output, INSTRUCTIONS].map(|names| take_first(attributes, names));
        Self { input, output, instructions }
    }

    /// Returns the input, with any system instructions that were given apart from the messages, and the output.
    pub fn into_pair(self) -> (Option<Value>, Option<Value>) {
        let Some(instructions) = self.instructions else { return (self.input, self.output) };
        (Some(object! { "system_instructions" => instructions, "messages" => self.input }.into()), self.output)
    }

    /// Whether the output is LangChain's message for a tool's error. If the tool handled the error, its span is `OK`.
    pub fn is_tool_error(&self) -> bool {
        self.output.as_ref().is_some_and(|output| output["type"] == "tool" && output["data"]["status"] == "error")
    }

    /// The ids of the tool calls that a model asked for.
    pub fn requested_calls(&self) -> Vec<String> {
        let mut ids = Vec::new();
        for message in messages(&self.output) {
            ids.extend(part_ids(message, "tool_call"));
            // OpenInference wraps each call in a member `tool_call`.
            let calls = items(&message["tool_calls"]).map(|call| call.get("tool_call").unwrap_or(call));
            ids.extend(calls.filter_map(|call| text(&call["id"])));
        }
        ids
    }

    /// The ids of the tool calls whose results are new in a model's input. The input repeats the whole conversation, so
    /// those are the results after the model's own last message.
    pub fn new_results(&self) -> Vec<String> {
        let is_from_model = |message: &&Value| ["assistant", "model", "ai"].iter().any(|role| message["role"] == *role);
        let mut ids = Vec::new();
        for message in messages(&self.input).rev().take_while(|message| !is_from_model(message)) {
            ids.extend(part_ids(message, "tool_call_response").chain(text(&message["tool_call_id"])));
        }
        ids
    }
}

/// Puts the messages that an event holds among its span's attributes. The span's own attributes go first.
pub(super) fn add_event(attributes: &mut Object, name: &str, mut event: Object) {
    let role = name.strip_prefix("gen_ai.").and_then(|name| name.strip_suffix(".message"));
    if role.is_none() && name != "gen_ai.choice" {
        for name in [INPUT_MESSAGES, OUTPUT_MESSAGES, "gen_ai.prompt", "gen_ai.completion", INSTRUCTIONS[0]] {
            attributes.insert_some(name, event.remove(name).filter(|_| !attributes.contains(name)));
        }
        return;
    }
    event.insert("role", role.unwrap_or("assistant"));
    let list = if role.is_some() { INPUT_MESSAGES } else { OUTPUT_MESSAGES };
    match attributes.get_mut(list) {
        Some(Value::Array(messages)) => messages.push(event.into()),
        Some(_) => {}
        None => attributes.insert(list, vec![event]),
    }
}

fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().unwrap_or_default().iter()
}

/// OpenInference wraps each message in a member `message`.
fn messages(payload: &Option<Value>) -> impl DoubleEndedIterator<Item = &Value> {
    payload.iter().flat_map(items).map(|message| message.get("message").unwrap_or(message))
}

fn part_ids<'a>(message: &'a Value, kind: &'a str) -> impl Iterator<Item = String> {
    items(&message["parts"]).filter(move |part| part["type"] == kind).filter_map(|part| text(&part["id"]))
}

fn take_first(attributes: &mut Object, names: &[&str]) -> Option<Value> {
    names.iter().find_map(|name| match name.ends_with('.') {
        true => numbered_under(attributes, name),
        false => attributes.remove(name).filter(|value| !value.is_null()).map(decoded),
    })
}

/// An attribute cannot be an object in most SDKs, so it holds one as JSON. JSON that was cut short stays text.
fn decoded(attribute: Value) -> Value {
    let encoded = attribute.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
    let parsed = encoded.and_then(|text| json::parse_captured(text.as_bytes()).ok());
    parsed.filter(|value| Private::check_depth(value).is_ok()).unwrap_or(attribute)
}

/// Puts a list together again that was flattened into attributes under `prefix`.
fn numbered_under(attributes: &Object, prefix: &str) -> Option<Value> {
    let mut members = Vec::new();
    for (name, value) in attributes.iter() {
        if let Some(path) = name.strip_prefix(prefix).filter(|path| path.starts_with(|c: char| c.is_ascii_digit())) {
            members.push((path, value));
        }
    }
    (!members.is_empty()).then(|| nested(members, MOST_PARTS))
}

/// Builds the value whose leaves are at these dotted paths. Members whose names are all numbers make an array.
fn nested(leaves: Vec<(&str, &Value)>, parts_left: usize) -> Value {
    if let [("", only)] = leaves[..] {
        return only.clone();
    }
    if parts_left == 0 {
        return leaves.into_iter().map(|(path, value)| (path, value.clone())).collect::<Object>().into();
    }
    let mut children = BTreeMap::<_, Vec<_>>::new();
    for (path, value) in leaves {
        let (name, rest) = path.split_once('.').unwrap_or((path, ""));
        children.entry((name.parse::<u64>().ok(), name)).or_default().push((rest, value));
    }
    if children.keys().all(|(number, _)| number.is_some()) {
        return children.into_values().map(|leaves| nested(leaves, parts_left - 1)).collect();
    }
    children.into_iter().map(|((_, name), leaves)| (name, nested(leaves, parts_left - 1))).collect::<Object>().into()
}
