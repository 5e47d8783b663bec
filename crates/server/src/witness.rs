//! Countersigns other logs' checkpoints over HTTP, with the routes of the upstream witness.

use std::num::NonZeroU32;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use hindlog::wire::Digest;
use hindlog::{Node, ReadProof, WITNESS_PATH, WitnessRefusal, Witnessing};
use hindlog_local_log::{CheckpointError, LEGACY_CONTENT_TYPE, MAX_CHECKPOINT_BYTES};
use serde_json::json;

use crate::guard::{self, Posted};
use crate::workers::{Workers, health};
use crate::{Listener, Server, ServerError};

/// The draft names no media type, so the one for any COSE message (RFC 9052) is taken too. The bytes decide the form.
const MEDIA_TYPES: [&str; 2] = [LEGACY_CONTENT_TYPE, "application/cose"];

/// Returns a witness that signs receipts with the node's key. Fails for a store that only reads.
///
/// `rate` limits the requests a second from one address. By default the limit is 100, and loopback has none.
pub fn server(
    listener: Listener,
    node: &Node,
    whose: Witnessing,
    rate: Option<NonZeroU32>,
) -> Result<Server, ServerError> {
    node.check_signable()?;
    let key = node.identity().key;
    let authority = json!({ "pubkey_hex": key, "key_id": format!("{:.16}", Digest::of(key.as_bytes())) });
    let app = Router::new()
        .route(WITNESS_PATH, post(move |workers, posted| register(workers, posted, whose)))
        .route(&format!("{WITNESS_PATH}/{{*log_id}}"), get(read_back))
        .route("/anchor/authority-pubkey", get(async || Json(authority)))
        .route("/health", get(health))
        .with_state(Workers::new(node));
    Ok(Server::new(listener, guard::limit(app, rate, MAX_CHECKPOINT_BYTES), node))
}

async fn register(State(workers): State<Workers>, posted: Posted, whose: Witnessing) -> Response {
    if !MEDIA_TYPES.contains(&&*posted.media_type) {
        return (StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("send {}\n", MEDIA_TYPES.join(" or "))).into_response();
    }
    let decide = move |node: &Node| {
        Ok(node.witness(&posted.bytes, whose)?.map_or_else(refuse, |done| Json(done).into_response()))
    };
    workers.respond(decide).await
}

/// Tells the holder of a log's key where that log stands here.
async fn read_back(State(workers): State<Workers>, Path(log_id): Path<String>, headers: HeaderMap) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().into();
    let proof = ReadProof { time: header(ReadProof::TIME_HEADER), signature: header(ReadProof::SIGNATURE_HEADER) };
    let read = move |node: &Node| {
        Ok(match node.witnessed_state(&log_id, &proof)? {
            Ok(Some(state)) => {
                Json(json!({ "log_id": log_id, "mmr_size": state.size().nodes(), "root": state.root() }))
                    .into_response()
            }
            Ok(None) => {
                let unknown = json!({ "detail": { "error": "this witness holds no checkpoint of the log" } });
                (StatusCode::NOT_FOUND, Json(unknown)).into_response()
            }
            Err(refusal) => refuse(refusal),
        })
    };
    workers.respond(read).await
}

fn refuse(refusal: WitnessRefusal) -> Response {
    let (status, mut detail) = match &refusal {
        WitnessRefusal::Invalid(CheckpointError::Signature) | WitnessRefusal::NotTheOwner => {
            (StatusCode::UNAUTHORIZED, json!({}))
        }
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
