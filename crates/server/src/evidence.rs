//! `serve`.

use std::thread;
use std::time::Duration;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use clap::Args;
use hindlog_evidence_request::{Encoding, Reason};
use hindlog_wire::Digest;
use serde::Deserialize;

use super::answer::MAX_REFUSED_BYTES;
use super::http::client::Http;
use super::http::guard::{Posted, RateLimit, Workers, large};
use super::http::server::Server;
use super::{Context, Exit, Outcome};
use crate::ask::PATH;
use crate::{Answering, Delivery, Node, Result};

const TICK: Duration = Duration::from_millis(500);
const JSON: &str = Encoding::Json.media_type();

/// Answer requests for evidence over HTTP, and keep checkpoints and witness delivery going
///
/// Anyone who can reach it gets checkpoints and history cards. It speaks plain HTTP: replies are signed, but for
/// secrecy put a TLS proxy in front. It stops on SIGINT or SIGTERM.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog serve --listen 0.0.0.0:8750")]
pub struct Serve {
    /// The host and port; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8750")]
    listen: String,
    #[command(flatten)]
    limit: RateLimit,
}

impl Serve {
    pub fn run(self, context: &mut Context) -> Outcome {
        let node = context.node()?;
        let server = Server::bind(&*self.listen)?;
        if !node.is_replica()? {
            node.checkpoint_or_warn();
            repeat("no checkpoint was cut", &node, Node::checkpoint_if_due);
            repeat("a request was left without an outcome", &node, |node| node.settle_requests().map(drop));
            let http = Http::default();
            repeat("witness delivery failed", &node, move |node| node.deliver(&http, Delivery::WhenDue));
        }
        let app = Router::new()
            .route(PATH, post(answer).get(pinned_checkpoints))
            .route(&format!("{PATH}/checkpoints"), get(pinned_checkpoints))
            .route(&format!("{PATH}/manifest"), get(manifest))
            .route("/health", get(health))
            .with_state(Workers::new(&node));
        server.run(self.limit.guard(app, MAX_REFUSED_BYTES), "", &mut context.out)?;
        Ok(Exit::Done)
    }
}

/// Runs `chore` on a thread of its own until the process ends. Each is safe to stop at any point.
fn repeat(what: &'static str, node: &Node, chore: impl Fn(&Node) -> Result<()> + Send + 'static) {
    let (node, mut last_said) = (node.clone(), None);
    thread::spawn(move || {
        loop {
            let failure = chore(&node).err().map(|error| error.to_string());
            if let Some(cause) = failure.as_ref().filter(|_| failure != last_said) {
                log::warn!("{what}: {cause}");
            }
            last_said = failure;
            thread::sleep(TICK);
        }
    });
}

async fn answer(State(workers): State<Workers>, posted: Posted) -> Response {
    let Some(encoding) = Encoding::from_media_type(&posted.media_type) else {
        return (StatusCode::UNSUPPORTED_MEDIA_TYPE, "send application/json or application/cbor\n").into_response();
    };
    let respond = move |node: &Node| {
        let reply = node.answer(&posted.bytes, encoding, Answering::Unattended)?;
        Ok(large([(CONTENT_TYPE, encoding.media_type()), (CACHE_CONTROL, "no-store")], reply.bytes))
    };
    workers.run(respond).await
}

#[derive(Deserialize)]
struct Pinned {
    subject: Option<String>,
    expected_pin: Digest,
}

/// The draft's §10: under a pin the list never changes, so any cache may keep it.
async fn pinned_checkpoints(State(workers): State<Workers>, Query(query): Query<Pinned>) -> Response {
    if query.subject.is_some_and(|subject| subject != "checkpoints") {
        return (StatusCode::BAD_REQUEST, "only checkpoints can be fetched; POST any other request\n").into_response();
    }
    let fetch = move |node: &Node| {
        let lasting = [(CONTENT_TYPE, JSON), (CACHE_CONTROL, "public, max-age=31536000, immutable")];
        Ok(match node.pinned_checkpoints(query.expected_pin)? {
            Ok(artifact) => large(lasting, artifact),
            Err(Reason::CapacityExceeded) => {
                (StatusCode::FORBIDDEN, "too many; ask for history_card/2\n").into_response()
            }
            Err(_) => (StatusCode::NOT_FOUND, "no such checkpoint\n").into_response(),
        })
    };
    workers.run(fetch).await
}

async fn manifest(State(workers): State<Workers>) -> Response {
    workers.run(|node| Ok(([(CONTENT_TYPE, JSON)], node.manifest().to_object().to_string()).into_response())).await
}

/// It tells a stranger nothing of the log.
pub async fn health(State(workers): State<Workers>) -> Response {
    let probe = |node: &Node| {
        let (status, word) =
            if node.is_healthy() { (StatusCode::OK, "ok") } else { (StatusCode::SERVICE_UNAVAILABLE, "stuck") };
        Ok((status, axum::Json(serde_json::json!({ "status": word }))).into_response())
    };
    workers.run(probe).await
}
