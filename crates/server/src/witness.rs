//! Countersigns other logs' checkpoints over HTTP, with the routes of the upstream witness.

use std::num::NonZeroU32;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use hindlog::wire::Digest;
use hindlog::{Node, WITNESS_PATH, WitnessRefusal, Witnessing};
use hindlog_local_log::{CheckpointError, LEGACY_CONTENT_TYPE, MAX_CHECKPOINT_BYTES};
use serde_json::json;

use crate::guard::{self, Posted};
use crate::workers::{Workers, health};
use crate::{Listener, Server};

/// Returns a witness that signs receipts with the node's key.
///
/// `rate` limits the requests a second from one address. By default the limit is 100, and loopback has none.
pub fn server(listener: Listener, node: &Node, whose: Witnessing, rate: Option<NonZeroU32>) -> Server {
    let key = node.identity().key;
    let authority = json!({ "pubkey_hex": key, "key_id": format!("{:.16}", Digest::of(key.as_bytes())) });
    let app = Router::new()
        .route(WITNESS_PATH, post(move |workers, posted| register(workers, posted, whose)))
        .route("/anchor/authority-pubkey", get(async || Json(authority)))
        .route("/health", get(health))
        .with_state(Workers::new(node));
    Server::new(listener, guard::limit(app, rate, MAX_CHECKPOINT_BYTES), node)
}

async fn register(State(workers): State<Workers>, posted: Posted, whose: Witnessing) -> Response {
    if posted.media_type != LEGACY_CONTENT_TYPE {
        return (StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("send {LEGACY_CONTENT_TYPE}\n")).into_response();
    }
    let decide = move |node: &Node| {
        Ok(node.witness(&posted.bytes, whose)?.map_or_else(refuse, |done| Json(done).into_response()))
    };
    workers.respond(decide).await
}

fn refuse(refusal: WitnessRefusal) -> Response {
    let (status, mut detail) = match &refusal {
        WitnessRefusal::Invalid(CheckpointError::Signature) => (StatusCode::UNAUTHORIZED, json!({})),
        WitnessRefusal::Invalid(_) | WitnessRefusal::NoGrowth => (StatusCode::BAD_REQUEST, json!({})),
        WitnessRefusal::Unknown => (StatusCode::FORBIDDEN, json!({ "code": "unknown_key" })),
        WitnessRefusal::KeyMismatch => (StatusCode::FORBIDDEN, json!({ "code": "log_key_mismatch" })),
        WitnessRefusal::NotContinuous(tip) => {
            let last = json!({ "last_accepted_mmr_size": tip.size().nodes(), "last_accepted_root": tip.root() });
            (StatusCode::CONFLICT, last)
        }
    };
    detail["error"] = refusal.to_string().into();
    (status, Json(json!({ "detail": detail }))).into_response()
}
