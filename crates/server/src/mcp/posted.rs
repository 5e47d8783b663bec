//! Reads a message that was posted over HTTP, ahead of `rmcp`, and makes every refusal a JSON-RPC reply.

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hindlog::wire::json::Value;
use http_body_util::BodyExt;
use rmcp::model::ErrorCode;
use tokio::time::timeout;

use super::message::{Accepted, MAX_MESSAGE_BYTES, Received, Refusal};
use crate::guard::{BODY_TIME, JSON};

/// Why a body did not arrive whole.
pub(super) struct BodyError {
    pub status: StatusCode,
    pub cause: &'static str,
}

/// Reads a request's body into `received`, in bounded time and memory.
pub(super) async fn read_body(mut body: Body, received: &mut Received) -> Result<(), BodyError> {
    let read = async {
        while let Some(frame) = body.frame().await {
            let frame =
                frame.map_err(|_| BodyError { status: StatusCode::BAD_REQUEST, cause: "the body ends early" })?;
            if let Some(chunk) = frame.data_ref() {
                received.push(chunk);
            }
        }
        Ok(())
    };
    let late = BodyError { status: StatusCode::REQUEST_TIMEOUT, cause: "the body came too slowly" };
    timeout(BODY_TIME, read).await.unwrap_or(Err(late))
}

/// The middleware in front of `rmcp`'s service.
pub(super) async fn screen(request: Request, next: Next) -> Response {
    if request.method() != Method::POST {
        return next.run(request).await;
    }
    let (mut head, body) = request.into_parts();
    let mut received = Received::new();
    if let Err(BodyError { status, cause }) = read_body(body, &mut received).await {
        return reply(status, Refusal::new(received.id(), ErrorCode::INVALID_REQUEST, cause));
    }
    let Accepted { message, arguments } = match received.read() {
        Ok(Some(accepted)) => accepted,
        Ok(None) => return StatusCode::ACCEPTED.into_response(),
        Err(refusal) if received.bytes().is_none() => return reply(StatusCode::PAYLOAD_TOO_LARGE, refusal),
        Err(refusal) => return reply(StatusCode::BAD_REQUEST, refusal),
    };
    let id = received.id();
    drop(received);
    head.headers.remove(CONTENT_LENGTH);
    head.extensions.insert(arguments);
    let body = axum::Json(message).into_response().into_body();
    with_id(next.run(Request::from_parts(head, body)).await, id).await
}

/// `rmcp` refuses a wrong header or an unknown session in plain text, which a client cannot match to its request.
async fn with_id(response: Response, id: Value) -> Response {
    let status = response.status();
    let is_json = response.headers().get(CONTENT_TYPE).is_some_and(|media_type| media_type == JSON);
    if status.is_success() || is_json {
        return response;
    }
    let cause = to_bytes(response.into_body(), MAX_MESSAGE_BYTES).await.unwrap_or_default();
    let code = if status.is_server_error() { ErrorCode::INTERNAL_ERROR } else { ErrorCode::INVALID_REQUEST };
    reply(status, Refusal::new(id, code, &String::from_utf8_lossy(&cause)))
}

fn reply(status: StatusCode, Refusal(reply): Refusal) -> Response {
    (status, [(CONTENT_TYPE, JSON)], reply.to_string()).into_response()
}
