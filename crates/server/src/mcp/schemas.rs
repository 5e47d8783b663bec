//! What `tools/list` gives. HALO's nine come first, with its parameters and some optional ones more.

use hindlog_halo_analysis::{Form, Governance, Kind, MadeBy, Trigger};
use serde_json::{Value, json};

use super::calls::{DEFAULT_LINES, MAX_BATCH, MAX_LINES};

/// A parameter's name and schema.
type Parameter = (&'static str, Value);

fn text(name: &'static str, description: &str) -> Parameter {
    (name, json!({ "type": "string", "description": description }))
}

fn word(name: &'static str, words: &[&str], description: &str) -> Parameter {
    (name, json!({ "type": "string", "enum": words, "description": description }))
}

fn texts(name: &'static str, description: &str) -> Parameter {
    (name, json!({ "type": "array", "items": { "type": "string" }, "description": description }))
}

fn or(default: impl Into<Value>, (name, mut schema): Parameter) -> Parameter {
    schema["default"] = default.into();
    (name, schema)
}

fn object(required: &[&str], parameters: impl IntoIterator<Item = Parameter>) -> Value {
    let mut schema = json!({ "type": "object", "properties": parameters.into_iter().collect::<Value>() });
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

fn writing(name: &str, description: &str, input: Value) -> Value {
    let hints =
        json!({ "readOnlyHint": false, "destructiveHint": false, "idempotentHint": false, "openWorldHint": false });
    json!({ "name": name, "description": description, "inputSchema": input, "annotations": hints })
}

fn reading(name: &str, description: &str, input: Value) -> Value {
    let output = object(&["result"], [("result", json!({ "type": "string" }))]);
    let hints = json!({ "readOnlyHint": true, "openWorldHint": false });
    json!({ "name": name, "description": description, "inputSchema": input, "outputSchema": output, "annotations": hints })
}

fn agent() -> Parameter {
    or("", text("agent", "Whose events; leave it out for your own"))
}

fn session() -> Parameter {
    or("", text("session", "One label for this conversation or wake-up"))
}

fn once() -> Parameter {
    text("once", "A unique key that makes a retry safe: a second call with it adds nothing")
}

fn window() -> [Parameter; 2] {
    [
        text("since", "Only from this time on: 2026-11-01T07:15:00Z, 2026-11-01, or 12h or 7d ago"),
        text("until", "Only before this time"),
    ]
}

fn narrowing() -> impl Iterator<Item = Parameter> {
    [or("", text("session", "Only this session")), agent()].into_iter().chain(window())
}

fn of_every_kind() -> [Parameter; 3] {
    [
        text("summary", "One short sentence, with no secrets"),
        or(json!([]), texts("uses", "The ids of the earlier events that this step drew on")),
        texts("cites", "The ids of sealed records that it rests on, such as one from history_record"),
    ]
}

fn of_an_act() -> [Parameter; 2] {
    [
        word(
            "trigger",
            Trigger::WORDS,
            "Of an act: request if the user asked for it or scheduled it, self if you chose",
        ),
        or(Form::Communication.as_str(), word("form", Form::WORDS, "Of an act: what it was")),
    ]
}

fn of_an_outcome() -> [Parameter; 1] {
    [text("about", "Of an outcome: the id of the act that it came of")]
}

fn of_a_revision() -> [Parameter; 3] {
    [
        text("target", "Of a revision: what was changed"),
        word("made_by", MadeBy::WORDS, "Of a revision: who made it"),
        word(
            "governance",
            Governance::WORDS,
            "Of a revision: approved by the user, bounded by the user's limits, or none",
        ),
    ]
}

fn logging(kind: Kind, description: &str, required: &[&str], own: &[Parameter]) -> Value {
    let parameters = of_every_kind().into_iter().chain(own.to_vec()).chain([session(), agent(), once()]);
    writing(&format!("halo_{kind}"), description, object(&[&["summary"], required].concat(), parameters))
}

fn batch() -> Value {
    let head =
        [word("kind", Kind::WORDS, "Which step"), text("id", "A name, such as a, for later events here to link to")];
    let members = [&head[..], &of_every_kind(), &of_an_act(), &of_an_outcome(), &of_a_revision()].concat();
    let events = json!({ "type": "array", "items": object(&["kind", "summary"], members), "maxItems": MAX_BATCH });
    let description = "Log several linked events in order: all of them, or none. In uses and about, give either a \
                       stored event's id or the name of an earlier event of this call.";
    writing("halo_batch", description, object(&["events"], [("events", events), session(), agent(), once()]))
}

pub fn all() -> Value {
    let search = [
        ("limit", json!({ "type": "integer", "default": DEFAULT_LINES, "minimum": 1, "maximum": MAX_LINES })),
        text("search", "Only events whose summary or target holds each of these words"),
        word("kind", Kind::WORDS, "Only this kind"),
        text("before", "Only events before this id. For the next page, pass the first id that you were shown"),
    ];
    let context = ("context", json!({ "type": "boolean", "description": "Keep earlier events as context" }));
    let payload = |name, what: &str| (name, json!({ "description": format!("{what}; only its digest is kept") }));
    let action = [
        text("action", "What was done. It stands in the record in clear"),
        payload("input", "What went in"),
        payload("output", "What came out"),
        text("peer", "Who served it"),
        text("model", "Which model. It stands in the record in clear"),
        once(),
    ];
    json!([
        logging(Kind::Observe, "Log something that you took in. Returns the event's id.", &[], &[]),
        logging(Kind::Remember, "Log something that you stored for later. Returns the event's id.", &[], &[]),
        logging(Kind::Recall, "Log a lookup of something stored, with that memory's id in uses.", &[], &[]),
        logging(Kind::Act, "Log something that you did, or chose not to do.", &["trigger"], &of_an_act()),
        logging(Kind::Outcome, "Log what came of an earlier act.", &["about"], &of_an_outcome()),
        logging(
            Kind::Revise,
            "Log a change to the way you work.",
            &["target", "made_by", "governance"],
            &of_a_revision()
        ),
        reading(
            "halo_trace",
            "List or search your latest events, oldest first. Use it to find the id of an event to link to.",
            object(&[], search.into_iter().chain(narrowing())),
        ),
        reading(
            "halo_report",
            "Show which channels of your loop carry information, and which level your trace supports.",
            object(&[], narrowing().chain([context])),
        ),
        reading("halo_guide", "Say when to use each tool.", object(&[], [])),
        batch(),
        writing(
            "halo_retract",
            "Withdraw one of your events that was mislabelled. It stays in the log, and reports leave it out.",
            object(&["id"], [text("id", "The event's id"), text("reason", "Why"), agent()]),
        ),
        reading(
            "history_counts",
            "Count what the referees that this node asked said of its peers. A count is not a rate or a score.",
            object(&[], [text("peer", "Only this peer")].into_iter().chain(window())),
        ),
        reading(
            "history_route",
            "Say which of these peers you may route to. Only the operator can lift a block.",
            object(&["peers"], [texts("peers", "The peers that you could use")]),
        ),
        writing(
            "history_record",
            "Seal an action that you took, and return its record's id.",
            object(&["action"], action)
        ),
    ])
}
