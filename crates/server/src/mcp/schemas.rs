//! The reply to `tools/list`. HALO's nine tools come first, with HALO's parameters and some optional ones more.
//!
//! Each schema is derived from the type that the tool's arguments are read into.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use hindlog::halo_analysis::Kind;
use hindlog::{Action, EventInput, ReportRequest};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::arguments::{Batch, Count, Nothing, Retract, Route, Search};

const OF_EVERY_EVENT: [&str; 3] = ["summary", "uses", "cites"];
const OF_EVERY_CALL: [&str; 3] = ["session", "agent", "once"];
const OF_A_MEMORY: [&str; 1] = ["key"];
const OF_AN_ACT: [&str; 2] = ["trigger", "form"];
const OF_AN_OUTCOME: [&str; 1] = ["about"];
const OF_A_REVISION: [&str; 3] = ["target", "made_by", "governance"];

pub(super) fn all(allow_keep: bool) -> Value {
    let mut action = vec!["action", "input", "output", "peer", "model", "status", "agent", "session", "labels", "once"];
    if allow_keep {
        action.push("keep");
    }
    json!([
        logging(Kind::Observe, "Log something that you took in. Returns the event's id.", &[], &[]),
        logging(Kind::Remember, "Log something that you stored for later. Returns the event's id.", &OF_A_MEMORY, &[]),
        logging(
            Kind::Recall,
            "Log a lookup of something stored, with that memory's key, or its id in uses.",
            &OF_A_MEMORY,
            &[]
        ),
        logging(Kind::Act, "Log something that you did, or chose not to do.", &OF_AN_ACT, &["trigger"]),
        logging(Kind::Outcome, "Log what came of an earlier act.", &OF_AN_OUTCOME, &OF_AN_OUTCOME),
        logging(Kind::Revise, "Log a change to the way you work.", &OF_A_REVISION, &OF_A_REVISION),
        reading::<Search>(
            "halo_trace",
            "List or search your latest events, oldest first. Use it to find the id of an event to link to.",
        ),
        reading::<ReportRequest>(
            "halo_report",
            "Show which channels of your loop carry information, and which level your trace supports.",
        ),
        reading::<Nothing>("halo_guide", "Say when to use each tool."),
        batch(),
        writing(
            "halo_retract",
            "Withdraw one of your events that was mislabelled. It stays in the log, and reports leave it out.",
            schema::<Retract>(),
        ),
        reading::<Count>(
            "history_counts",
            "Count what the referees that this node asked said of its peers. A count is not a rate or a score.",
        ),
        reading::<Route>(
            "history_route",
            "Say which of these peers you may route to. Only the operator can lift a block."
        ),
        writing(
            "history_record",
            "Seal an action that you took, and return its record's id.",
            narrowed::<Action>(&action, &["action"]),
        ),
    ])
}

fn logging(kind: Kind, description: &str, own: &[&str], required: &[&str]) -> Value {
    let parameters = [&OF_EVERY_EVENT, own, &OF_EVERY_CALL].concat();
    let input = narrowed::<EventInput>(&parameters, &[&["summary"], required].concat());
    writing(&format!("halo_{kind}"), description, input)
}

fn batch() -> Value {
    let members =
        [&["kind", "id"][..], &OF_EVERY_EVENT, &OF_A_MEMORY, &OF_AN_ACT, &OF_AN_OUTCOME, &OF_A_REVISION].concat();
    let mut input = schema::<Batch>();
    input["properties"]["events"]["items"] = narrowed::<EventInput>(&members, &["kind", "summary"]);
    let description = "Log several linked events in order: all of them, or none. In uses and about, give either a \
                       stored event's id or the name of an earlier event of this call.";
    writing("halo_batch", description, input)
}

fn writing(name: &str, description: &str, input: Value) -> Value {
    let hints =
        json!({ "readOnlyHint": false, "destructiveHint": false, "idempotentHint": false, "openWorldHint": false });
    json!({ "name": name, "description": description, "inputSchema": input, "annotations": hints })
}

fn reading<T: JsonSchema>(name: &str, description: &str) -> Value {
    json!({
        "name": name,
        "description": description,
        "inputSchema": schema::<T>(),
        "outputSchema": { "type": "object", "properties": { "result": { "type": "string" } }, "required": ["result"] },
        "annotations": { "readOnlyHint": true, "openWorldHint": false },
    })
}

/// The schema of `T`, with only these parameters.
fn narrowed<T: JsonSchema>(parameters: &[&str], required: &[&str]) -> Value {
    let whole = schema::<T>();
    let properties: Map<_, _> =
        parameters.iter().map(|&name| (name.into(), whole["properties"][name].clone())).collect();
    json!({ "type": "object", "properties": properties, "required": required })
}

/// The schema of `T` in the plain form that every model provider takes: no references, and one type a parameter.
fn schema<T: JsonSchema>() -> Value {
    let mut schema = derive::<T>();
    for parameter in schema["properties"].as_object_mut().into_iter().flat_map(Map::values_mut) {
        // A payload may be any JSON value, but some providers refuse a parameter with no type or with several.
        if let Some(parameter) = parameter.as_object_mut() {
            parameter.entry("type").or_insert_with(|| "string".into());
        }
    }
    schema
}

/// Returns the derived schema, which every call needs. Deriving it would take as long as the rest of a call that reads.
pub(super) fn derived<T: JsonSchema>() -> Arc<Value> {
    static BY_TYPE: Mutex<BTreeMap<Cow<'static, str>, Arc<Value>>> = Mutex::new(BTreeMap::new());
    let mut schemas = BY_TYPE.lock().unwrap_or_else(PoisonError::into_inner);
    Arc::clone(schemas.entry(T::schema_id()).or_insert_with(|| Arc::new(derive::<T>())))
}

/// The schema of `T` with no references, and at most one type a parameter.
fn derive<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let derived = settings.into_generator().into_root_schema_for::<T>().to_value();
    let mut properties = derived["properties"].as_object().cloned().unwrap_or_default();
    for parameter in properties.values_mut().filter_map(Value::as_object_mut) {
        // An optional parameter is left out, so its schema need not mention null.
        parameter.retain(|keyword, value| keyword != "format" && !value.is_null());
        if let Some(Value::Array(types)) = parameter.get("type")
            && let Some(only) = types.iter().find(|name| *name != "null").cloned()
        {
            parameter.insert("type".into(), only);
        }
    }
    let mut schema = json!({ "type": "object", "properties": properties });
    if let Some(required) = derived.get("required") {
        schema["required"] = required.clone();
    }
    schema
}
