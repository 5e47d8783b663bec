//! Turns the span of a call into an action, and into the steps of an agent's loop that it shows.

use hindlog_halo_analysis::agent_name;
use hindlog_wire::{Timestamp, hex};

use super::attributes::{self, CallKind, first};
use super::messages::Payloads;
use super::{Span, TelemetryEvents};
use crate::halo::{Role, Steps};
use crate::{Action, ActionStatus, Invalid, Label, Labels, Name, Result, Settings};

/// The labels that telemetry gives, besides [`Label::REQUEST`].
pub(super) const TRACE: &str = "trace";
pub(super) const CUSTOMER: &str = "customer";
/// The scope of the spans that LiteLLM makes as a gateway.
const LITELLM: &str = "litellm";
/// A span has one of these if its model was offered tools.
const OFFERED_TOOLS: [&str; 3] =
    ["gen_ai.tool.definitions", "llm.tools.0.tool.json_schema", "llm.request.functions.0.name"];

/// A call that is ready to be sealed.
pub(super) struct Call {
    pub action: Action,
    /// When the call began, if the telemetry says.
    pub began: Option<Timestamp>,
    pub steps: Option<Steps>,
}

/// The session and the agent that a trace's spans name in one export. A span that names none inherits these.
#[derive(Debug, Default)]
pub(super) struct OfTrace {
    pub session: Agreed,
    pub agent: Agreed,
}

/// The value that several spans give, unless they differ.
#[derive(Debug, Default)]
pub(super) enum Agreed {
    #[default]
    Unsaid,
    On(String),
    Disputed,
}

impl Agreed {
    pub fn note(&mut self, given: String) {
        match self {
            Self::Unsaid => *self = Self::On(given),
            Self::On(earlier) if *earlier == given => {}
            _ => *self = Self::Disputed,
        }
    }

    fn value(&self) -> Option<String> {
        if let Self::On(value) = self { Some(value.clone()) } else { None }
    }
}

pub(super) fn of_span(mut span: Span, of_trace: &OfTrace, settings: &Settings) -> Result<Call> {
    let place = format!("the span {:.64}", hex::encode(&span.span_id));
    read(&mut span, of_trace, settings).map_err(|error| error.at(place))
}

fn read(span: &mut Span, of_trace: &OfTrace, settings: &Settings) -> Result<Call> {
    let is_id = |id: &[u8], length| id.len() == length && id.iter().any(|byte| *byte != 0);
    let kind = attributes::kind(span).filter(|_| is_id(&span.trace_id, 16) && is_id(&span.span_id, 8));
    let kind = kind.ok_or(Invalid::SpanWithoutIds)?;
    let trace = hex::encode(&span.trace_id);
    let payloads = Payloads::take_from(&mut span.attributes, kind);
    let found = |names| first(&span.attributes, names);
    let failed = span.failed || attributes::text(&span.attributes["error.type"]).is_some() || payloads.is_tool_error();
    let called = match kind {
        CallKind::Model(operation) => operation.into(),
        CallKind::Tool => found(attributes::TOOL).unwrap_or_else(|| span.name.clone()),
    };
    let chosen_peer = settings.telemetry_peer.of(&span.attributes);
    let chosen_peer = chosen_peer.or_else(|| settings.telemetry_peer.of(&span.emitter.resource));
    let mut action = Action {
        peer: name(chosen_peer.or_else(|| attributes::server(span)))?,
        model: name_from_client(found(attributes::MODEL).filter(|_| kind != CallKind::Tool)),
        status: Some(if failed { ActionStatus::Failed } else { ActionStatus::Ok }),
        agent: name(found(attributes::AGENT).or_else(|| of_trace.agent.value()))?,
        session: name_from_client(attributes::session(span).or_else(|| of_trace.session.value())),
        labels: labels([
            (TRACE, Some(trace.clone())),
            (Label::REQUEST, found(attributes::REQUEST)),
            (CUSTOMER, found(attributes::CUSTOMER)),
        ])?,
        keep: settings.telemetry_payloads.0,
        // A program that seeds its random numbers repeats its ids in every run, so the time is part of the key.
        once: Some(format!("span {trace} {} {}", hex::encode(&span.span_id), span.start).parse()?),
        ..Action::new(Name::captured(&called)?)
    };
    let id = found(attributes::CALL_ID).filter(|_| kind == CallKind::Tool);
    let role = match kind {
        CallKind::Model(_) => {
            let recalls = span.attributes[attributes::USES].as_array().unwrap_or_default().iter();
            let results = payloads.new_results().into_iter().chain(recalls.filter_map(attributes::text)).collect();
            Role::Turn { results, requests: payloads.requested_calls() }
        }
        CallKind::Tool => {
            let key = attributes::text(&span.attributes[attributes::MEMORY_KEY]);
            match span.attributes[attributes::MEMORY_STEP].as_str().filter(|_| !failed) {
                Some("remember") => Role::Remember { id, key },
                Some("recall") => Role::Recall { id, key },
                _ => tool_role(&action.name, id, failed, &payloads, settings),
            }
        }
    };
    (action.input, action.output) = payloads.into_pair();
    let gives_events = match settings.telemetry_events {
        TelemetryEvents::Auto => is_made_by_agent(span, &action, &role),
        choice => choice == TelemetryEvents::On,
    };
    let seconds = i64::try_from(span.start / 1_000_000_000).ok().filter(|seconds| *seconds > 0);
    let began = seconds.and_then(|seconds| Timestamp::from_unix(seconds).ok());
    if !gives_events {
        return Ok(Call { action, began, steps: None });
    }
    let agent = action.agent.take().map_or_else(|| Name::captured(service(span)), Ok)?;
    action.agent = Some(agent.clone());
    let steps = Steps {
        agent,
        session: action.session.clone(),
        callee: action.model.as_ref().unwrap_or(&action.name).to_string(),
        trace,
        time: began.map(Timestamp::unix),
        role,
    };
    Ok(Call { action, began, steps: Some(steps) })
}

/// A memory tool that failed has stored or found nothing, so it counts as any other tool.
fn tool_role(tool: &str, id: Option<String>, failed: bool, payloads: &Payloads, settings: &Settings) -> Role {
    let arguments = payloads.input.as_ref();
    match (settings.remember_tools.find(tool), settings.recall_tools.find(tool)) {
        (Some(tool), _) if !failed => Role::Remember { id, key: tool.key_in(arguments) },
        (_, Some(tool)) if !failed => Role::Recall { id, key: tool.key_in(arguments) },
        _ => Role::Tool { id, failed },
    }
}

/// Whether anything shows that an agent made the call. HALO events are never pruned, so a gateway's traffic must not
/// become events by default.
fn is_made_by_agent(span: &Span, action: &Action, role: &Role) -> bool {
    if span.emitter.scope == LITELLM {
        return false;
    }
    let Role::Turn { results, requests } = role else { return true };
    let has_tools =
        !results.is_empty() || !requests.is_empty() || OFFERED_TOOLS.iter().any(|name| span.attributes.contains(name));
    has_tools || action.agent.is_some() || action.session.is_some() || span.emitter.scope.contains("agent")
}

/// The agent's name where the span gives none. An SDK calls a service without a name `unknown_service`.
fn service(span: &Span) -> &str {
    agent_name(span.emitter.resource["service.name"].as_str().filter(|name| !name.starts_with("unknown_service")))
}

pub(super) fn name(text: Option<String>) -> Result<Option<Name>> {
    text.as_deref().map(Name::captured).transpose()
}

/// A gateway's clients choose the model and the session. If such a name is too long, the call is sealed without it.
pub(super) fn name_from_client(text: Option<String>) -> Option<Name> {
    Name::captured(&text?).ok()
}

/// As in [`name_from_client`], a value that is too long is left out.
pub(super) fn labels<const N: usize>(pairs: [(&str, Option<String>); N]) -> Result<Labels> {
    Labels::new(pairs.into_iter().filter_map(|(key, value)| Label::new(key, &value?).ok()))
}
