//! Seals the model calls and tool calls in telemetry: OpenTelemetry's spans, and the objects that LiteLLM posts.
//!
//! ```
//! use hindlog::telemetry::Export;
//! use hindlog::{Init, Location, Node};
//!
//! let folder = tempfile::tempdir()?;
//! let location = Location { store: folder.path().join("store"), state: folder.path().join("state") };
//! let node = Node::init(&location, Init::default())?;
//!
//! let body = br#"{"resourceSpans": [{"scopeSpans": [{"spans": [{
//!     "traceId": "5b8efff798038103d269b633813fc60c", "spanId": "eee19b7ec3c1b174",
//!     "attributes": [{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}]}]}]}]}"#;
//! assert_eq!(node.record_telemetry(Export::from_json(body)?)?.counts.sealed, 1);
//! assert_eq!(node.record_telemetry(Export::from_json(body)?)?.counts.repeated, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attributes;
mod call;
mod files;
mod json;
pub(crate) mod litellm;
mod messages;
mod protobuf;
mod settings;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

pub(crate) use files::{is_json, is_protobuf};
use hindlog_capsule::Opening;
use hindlog_wire::Digest;
use hindlog_wire::json::{Object, Value};
use serde::Serialize;
pub use settings::{MemoryTools, PeerAttribute, TelemetryEvents};

use self::call::{Call, OfTrace};
use crate::backfill::ImportRun;
use crate::{Action, Error, Node, Result, Settings};

/// About as many calls as one commit takes.
const PREFETCHED_CALLS: usize = 1024;
/// The `type` of an imported call's `source_ref`.
const SOURCE_TYPE: &str = "x-hindlog-telemetry-call";

/// One span, whichever way it was encoded.
#[derive(Clone, Debug, Default)]
struct Span {
    /// The trace's id, which must have 16 bytes.
    trace_id: Vec<u8>,
    /// The span's id, which must have 8 bytes.
    span_id: Vec<u8>,
    /// The span's name.
    name: String,
    /// When the span began, in nanoseconds since 1970; 0 if it does not say.
    start: u64,
    /// Whether the span's status is an error.
    failed: bool,
    /// The span's attributes.
    attributes: Object,
    /// Where the span comes from.
    emitter: Arc<Emitter>,
}

/// The process and the library that made a span.
#[derive(Clone, Debug, Default)]
struct Emitter {
    /// The attributes of the resource, such as `service.name`.
    resource: Arc<Object>,
    /// The name of the instrumentation's scope.
    scope: String,
}

impl Span {
    /// Takes in one of the span's events. Some versions of the GenAI conventions put the messages there.
    fn add_event(&mut self, name: &str, attributes: Object) {
        messages::add_event(&mut self.attributes, name, attributes);
    }
}

/// The contents of one request or file.
#[derive(Debug, Default)]
pub struct Export {
    spans: Vec<Span>,
    /// LiteLLM's standard logging objects.
    requests: Vec<Value>,
    /// What was left out as the export was read.
    left_out: Ingested,
    traces: HashMap<Vec<u8>, OfTrace>,
}

/// What became of an export's spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct SpanCounts {
    /// The number of calls that were sealed, each as one action.
    pub sealed: u64,
    /// The number of calls that the log held already.
    pub repeated: u64,
    /// The number of spans that are no call.
    pub ignored: u64,
    /// The number of spans that could not be read or sealed.
    pub rejected: u64,
    /// The number of HALO events that were sealed.
    pub events: u64,
}

/// The result of sealing an export.
#[derive(Debug, Default)]
pub struct Ingested {
    /// How many spans were sealed, repeated, ignored and rejected.
    pub counts: SpanCounts,
    /// Why the first of the rejected spans was rejected.
    pub first_error: Option<Error>,
}

impl Ingested {
    fn reject(&mut self, error: Error) {
        self.counts.rejected += 1;
        self.first_error.get_or_insert(error);
    }
}

impl Export {
    /// Adds a span. One that is no call is only counted.
    fn push(&mut self, span: Span) {
        let is_call = attributes::kind(&span).is_some();
        // The GenAI conventions name the conversation on an agent's span, and not on those of its tools.
        if let Some(session) = attributes::session(&span) {
            self.traces.entry(span.trace_id.clone()).or_default().session.note(session);
        }
        if !is_call {
            self.left_out.counts.ignored += 1;
            return;
        }
        // An agent's own span ends last, often in a later batch, so a name from there would split the agent in two.
        if let Some(agent) = attributes::first(&span.attributes, attributes::AGENT) {
            self.traces.entry(span.trace_id.clone()).or_default().agent.note(agent);
        }
        self.spans.push(span);
    }

    fn push_read(&mut self, span: Result<Span>) {
        match span {
            Ok(span) => self.push(span),
            Err(error) => self.left_out.reject(error),
        }
    }

    /// Returns the calls in the order in which they began, which is the order in which they can link to each other.
    fn into_calls(mut self, settings: &Settings) -> (Vec<Result<Call>>, Ingested) {
        self.spans.sort_by_key(|span| span.start);
        let of_span = |span: Span| {
            let trace = self.traces.get(&span.trace_id);
            call::of_span(span, trace.unwrap_or(&OfTrace::default()), settings)
        };
        let of_request = |request| {
            Ok(Call { began: litellm::began(&request), action: litellm::action(request, settings)?, steps: None })
        };
        (self.spans.into_iter().map(of_span).chain(self.requests.into_iter().map(of_request)).collect(), self.left_out)
    }
}

impl Node {
    /// Seals each call of an export as an action, with the HALO events that it supports, and returns once they are
    /// durable. A call that the log holds already is not sealed again, so an export is safe to repeat. A span that is
    /// at fault is rejected alone, and the call fails only if the store does.
    pub fn record_telemetry(&self, export: Export) -> Result<Ingested> {
        self.seal_calls(export, None)
    }

    /// Like [`Node::record_telemetry`]. With `run`, the calls come from a file, and their records say so.
    fn seal_calls(&self, export: Export, run: Option<&ImportRun>) -> Result<Ingested> {
        let (calls, mut done) = export.into_calls(&*self.current_settings()?);
        let mut ready = Vec::with_capacity(calls.len());
        for call in calls {
            let committed = call.and_then(|Call { action, began, steps }| {
                let source = run.and_then(|_| self.source_of(&action));
                let mut action = self.commit_to(action)?;
                // The ids alone decide, because a change of the settings gives the same span other content.
                action.key_decides = true;
                Ok((action, steps, source, began))
            });
            match committed {
                Ok(call) => ready.push(call),
                Err(error) if error.is_bad_input() => done.reject(error),
                Err(error) => return Err(error),
            }
        }
        if ready.is_empty() {
            return Ok(done);
        }
        let mut ready = ready.into_iter();
        self.write_in_pieces(|log, piece| {
            let next = ready.as_slice().iter().take(PREFETCHED_CALLS);
            log.prefetch(&Vec::from_iter(next.flat_map(|(action, ..)| action.lookups())))?;
            for (action, steps, source, began) in ready.by_ref() {
                let backfill = run.zip(source).map(|(run, source)| run.backfill(SOURCE_TYPE, source, began, log.now));
                log.backfilling(backfill, |log| {
                    let record = log.seal_action(self, action)?;
                    if record.repeated {
                        done.counts.repeated += 1;
                    } else {
                        done.counts.events += steps.map_or(Ok(0), |steps| self.log_steps(log, &steps, record.id))?;
                        done.counts.sealed += 1;
                    }
                    Ok::<_, Error>(())
                })?;
                if piece.is_over() {
                    return Ok(ControlFlow::Continue(()));
                }
            }
            Ok(ControlFlow::Break(()))
        })?;
        Ok(done)
    }

    /// Returns a commitment to the ids of the span or request behind `action`. Every call has those as its retry key.
    fn source_of(&self, action: &Action) -> Option<Digest> {
        let ids = action.once.as_ref()?.as_str();
        Some(Opening::of_text(*self.keyed("import source", ids).as_bytes(), ids).commitment())
    }
}
