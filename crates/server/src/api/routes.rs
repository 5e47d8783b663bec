//! The table of routes, from which both the router and `/openapi.json` are made.

use std::sync::Arc;

use axum::handler::Handler;
use axum::routing::{MethodFilter, MethodRouter, on};
use hindlog::intake::Batch;
use hindlog::{
    Action, BlockList, BlockRequest, CountsReply, CountsRequest, EventInput, JudgmentInput, ListRequest, Logged,
    OpenPeers, PoolChange, RecordPage, Recorded, ReportRequest, Run, Scope, Selection, Shown, TakenVerdict,
    UnblockRequest, WhyRequest,
};
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::{Api, ingest, metrics, openapi, operations, otlp};

/// Gives the schema of a type.
pub(super) type Shape = fn(&mut SchemaGenerator) -> Schema;

pub(super) struct Route {
    pub method: &'static str,
    /// The path as OpenAPI writes it. A name in braces is the rest of the path.
    pub path: &'static str,
    pub scope: Option<Scope>,
    pub summary: &'static str,
    pub handler: MethodRouter<Arc<Api>>,
    /// The types whose members are the query's parameters.
    pub query: Vec<Shape>,
    pub body: Option<RequestBody>,
    /// Each status that is not a failure, with its meaning and the shape of its JSON.
    pub replies: Vec<(u16, &'static str, Option<Shape>)>,
}

pub(super) enum RequestBody {
    Object(Shape),
    /// One item, an array of them, or JSON Lines.
    Items(Shape),
    Otlp,
}

/// An object that the command's `--json` documents.
type AnyObject = serde_json::Map<String, serde_json::Value>;

#[derive(JsonSchema)]
#[expect(dead_code, reason = "only the schema is used")]
struct Candidates {
    /// A candidate. Repeat this for each.
    peer: Vec<String>,
}

impl Route {
    fn new<T: 'static>(
        (method, filter): (&'static str, MethodFilter),
        path: &'static str,
        scope: impl Into<Option<Scope>>,
        summary: &'static str,
        handler: impl Handler<T, Arc<Api>>,
    ) -> Self {
        let handler = on(filter, handler);
        Self { method, path, scope: scope.into(), summary, handler, query: Vec::new(), body: None, replies: Vec::new() }
    }

    /// The path as the router takes it.
    pub fn pattern(&self) -> String {
        self.path.replace('{', "{*")
    }

    fn query<T: JsonSchema>(mut self) -> Self {
        self.query.push(T::json_schema);
        self
    }

    fn body<T: JsonSchema>(self) -> Self {
        Self { body: Some(RequestBody::Object(SchemaGenerator::subschema_for::<T>)), ..self }
    }

    fn reply<T: JsonSchema>(mut self, status: u16, meaning: &'static str) -> Self {
        self.replies.push((status, meaning, Some(SchemaGenerator::subschema_for::<T>)));
        self
    }

    fn ok<T: JsonSchema>(self) -> Self {
        self.reply::<T>(200, "Done")
    }

    fn other_reply(mut self, status: u16, meaning: &'static str) -> Self {
        self.replies.push((status, meaning, None));
        self
    }

    fn seals<Item: JsonSchema, Sealed: JsonSchema>(self) -> Self {
        Self { body: Some(RequestBody::Items(SchemaGenerator::subschema_for::<Item>)), ..self }
            .reply::<Batch<Sealed>>(200, "Every item is durable")
            .reply::<Batch<Sealed>>(207, "Some items failed, and the others are durable")
    }

    fn acts(self) -> Self {
        self.ok::<Run>()
            .reply::<Run>(202, "The host did not confirm, and the server will settle it")
            .reply::<Run>(502, "The host refused, or gave no list of its blocks")
    }
}

pub(super) fn all() -> Vec<Route> {
    use Scope::{Judge, Operate, Read, Record};
    const GET: (&str, MethodFilter) = ("get", MethodFilter::GET);
    const POST: (&str, MethodFilter) = ("post", MethodFilter::POST);
    const PUT: (&str, MethodFilter) = ("put", MethodFilter::PUT);
    const DELETE: (&str, MethodFilter) = ("delete", MethodFilter::DELETE);
    vec![
        Route::new(POST, ingest::RECORDS, Record, "Seal actions", ingest::records).seals::<Action, Recorded>(),
        Route::new(POST, ingest::EVENTS, Record, "Seal HALO events", ingest::events).seals::<EventInput, Logged>(),
        Route::new(POST, ingest::VERDICTS, Judge, "Seal verdicts, and run the rule", ingest::verdicts)
            .seals::<JudgmentInput, TakenVerdict>(),
        Route {
            body: Some(RequestBody::Otlp),
            ..Route::new(POST, otlp::PATH, Record, "Seal the calls in an OTLP export", otlp::traces)
                .ok::<otlp::ExportResponse>()
        },
        Route::new(GET, "/v1/route", Scope::Route, "Say which peers are not blocked", operations::route)
            .query::<Candidates>()
            .ok::<OpenPeers>(),
        Route::new(GET, "/v1/blocks", Scope::Route, "List the blocks in force, with an ETag", operations::blocks)
            .ok::<BlockList>()
            .other_reply(304, "The list is still the one that If-None-Match names"),
        Route::new(PUT, "/v1/pools/{name}", Scope::Route, "Declare a pool", operations::set_pool)
            .body::<operations::PoolMembers>()
            .ok::<PoolChange>(),
        Route::new(POST, "/v1/blocks", Operate, "Block a peer", operations::block).body::<BlockRequest>().acts(),
        Route::new(DELETE, "/v1/blocks/{peer}", Operate, "Undo a block", operations::unblock)
            .query::<UnblockRequest>()
            .acts(),
        Route::new(GET, ingest::RECORDS, Read, "List records, as `hindlog list` does", operations::records)
            .query::<ListRequest>()
            .query::<Selection>()
            .ok::<RecordPage>(),
        Route::new(GET, "/v1/records/{id}", Read, "Show a record with its kept payloads", operations::record)
            .ok::<Shown>(),
        Route::new(GET, "/v1/counts", Read, "Count the verdicts on each peer", operations::counts)
            .query::<CountsRequest>()
            .ok::<CountsReply>(),
        Route::new(GET, "/v1/why/{peer}", Read, "Explain a peer's blocks, as `hindlog why` does", operations::why)
            .query::<WhyRequest>()
            .ok::<AnyObject>(),
        Route::new(GET, "/v1/halo/report", Read, "Report as `hindlog halo report` does", operations::halo_report)
            .query::<ReportRequest>()
            .ok::<AnyObject>(),
        Route::new(GET, "/v1/status", Read, "Give the status, as `hindlog status` does", operations::status)
            .ok::<AnyObject>(),
        Route::new(GET, "/metrics", Read, "Give the metrics", metrics::scrape)
            .other_reply(200, "Prometheus's text format"),
        Route::new(GET, "/health", None, "Say whether anything needs attention", operations::health)
            .ok::<operations::HealthReply>()
            .reply::<operations::HealthReply>(503, "Something needs attention"),
        Route::new(GET, "/openapi.json", None, "Describe this API", openapi::serve).ok::<AnyObject>(),
    ]
}
