//! Runs a node's blocking calls for async handlers.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hindlog::Node;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::task::JoinError;

/// The most store calls at once. Each holds a connection, and an answer in memory.
const WORKERS: usize = 16;

/// A node for handlers. Its calls block, so they run on threads of their own.
#[derive(Clone)]
pub(crate) struct Workers {
    node: Arc<Node>,
    turns: Arc<Semaphore>,
}

impl Workers {
    pub fn new(node: &Node) -> Self {
        Self::with_turns(node, WORKERS)
    }

    /// Returns a pool that makes at most this many calls at once.
    pub fn with_turns(node: &Node, turns: usize) -> Self {
        Self { node: Arc::new(node.clone()), turns: Arc::new(Semaphore::new(turns)) }
    }

    /// Runs `work` when a worker is free. It fails only if `work` panics or the server stops first.
    pub async fn call<T: Send + 'static>(self, work: impl FnOnce(&Node) -> T + Send + 'static) -> Result<T, JoinError> {
        let turn = self.turns.acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&self.node)
        });
        done.await
    }

    /// Runs an HTTP handler's `work`. After an error the client learns only that the server failed, and the
    /// operator's log has the cause.
    pub async fn respond(self, work: impl FnOnce(&Node) -> hindlog::Result<Response> + Send + 'static) -> Response {
        let context = "a request was not answered";
        match self.call(work).await {
            Ok(Ok(response)) => return response,
            Ok(Err(error)) => error.warn(context),
            Err(error) => log::warn!("{context}: {error}"),
        }
        (StatusCode::INTERNAL_SERVER_ERROR, "the server failed\n").into_response()
    }
}

/// The handler of `/health`. The reply tells a stranger nothing about the log.
pub(crate) async fn health(State(workers): State<Workers>) -> Response {
    let probe = |node: &Node| {
        let (status, word) =
            if node.is_healthy() { (StatusCode::OK, "ok") } else { (StatusCode::SERVICE_UNAVAILABLE, "stuck") };
        Ok((status, Json(json!({ "status": word }))).into_response())
    };
    workers.respond(probe).await
}
