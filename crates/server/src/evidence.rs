//! Answers requests for evidence over HTTP.

use std::num::NonZeroU32;

use axum::Router;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use hindlog::wire::Digest;
use hindlog_evidence_request::{Encoding, Reason};
use serde::Deserialize;

use crate::guard::{self, JSON, Posted, large};
use crate::workers::{Workers, health};
use crate::{Listener, Server, ServerError};
use hindlog::ask::PATH;
use hindlog::{Answering, Node};

/// Returns the evidence server. It cuts no checkpoint, so start an [`Upkeep`](crate::Upkeep) too.
///
/// `rate` limits the requests a second from one address. By default the limit is 100, and loopback has none.
pub fn server(listener: Listener, node: &Node, rate: Option<NonZeroU32>) -> Result<Server, ServerError> {
    node.check_answers()?;
    let app = Router::new()
        .route(PATH, post(answer).get(pinned_checkpoints))
        .route(&format!("{PATH}/checkpoints"), get(pinned_checkpoints))
        .route(&format!("{PATH}/manifest"), get(manifest))
        .route("/health", get(health))
        .with_state(Workers::new(node));
    Ok(Server::new(listener, guard::limit(app, rate, Node::MAX_REQUEST_BYTES), node))
}

async fn answer(State(workers): State<Workers>, posted: Posted) -> Response {
    let Some(encoding) = Encoding::from_media_type(&posted.media_type) else {
        return (StatusCode::UNSUPPORTED_MEDIA_TYPE, "send application/json or application/cbor\n").into_response();
    };
    let respond = move |node: &Node| {
        let reply = node.answer(&posted.bytes, encoding, Answering::Unattended)?;
        Ok(large([(CONTENT_TYPE, encoding.media_type()), (CACHE_CONTROL, "no-store")], reply.bytes))
    };
    workers.respond(respond).await
}

#[derive(Deserialize)]
struct Pinned {
    subject: Option<String>,
    expected_pin: Digest,
}

/// Serves the list of checkpoints under a pin. That list never changes, so any cache may keep it (§10).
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
    workers.respond(fetch).await
}

async fn manifest(State(workers): State<Workers>) -> Response {
    workers.respond(|node| Ok(([(CONTENT_TYPE, JSON)], node.manifest().to_object().to_string()).into_response())).await
}
