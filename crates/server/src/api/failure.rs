//! The reply to a request that was not carried out.

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use hindlog::{Error, Invalid, Node, Refused};
use schemars::JsonSchema;
use serde::Serialize;

use crate::workers::Workers;

/// Why a request was not carried out.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(super) struct Failure {
    #[serde(skip)]
    pub status: StatusCode,
    /// The cause, in a sentence.
    pub error: String,
    /// What the operator's log is told of a failure whose cause the client does not learn.
    #[serde(skip)]
    pub private_cause: Option<String>,
}

pub(super) type Reply<T = Response> = Result<T, Failure>;

impl Failure {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, error: error.into(), private_cause: None }
    }

    pub fn bad_request(error: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub fn busy() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the server is busy")
    }

    pub fn internal(cause: impl ToString) -> Self {
        let failure = Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed");
        Self { private_cause: Some(cause.to_string()), ..failure }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error.without_place() {
            Error::Invalid(Invalid::UnknownRecord(_)) => StatusCode::NOT_FOUND,
            Error::Invalid(Invalid::BatchTooLong(_)) => StatusCode::PAYLOAD_TOO_LARGE,
            _ if error.is_bad_input() => StatusCode::BAD_REQUEST,
            Error::Refused(Refused::Pruned { .. }) => StatusCode::GONE,
            Error::Refused(Refused::HostBusy(_)) => StatusCode::SERVICE_UNAVAILABLE,
            Error::Refused(_) => StatusCode::CONFLICT,
            // An exporter sends its batch again after 503, and drops it after 500.
            _ => {
                let failure = Self::new(StatusCode::SERVICE_UNAVAILABLE, "the store failed; the server's log says why");
                return Self { private_cause: Some(error.to_string()), ..failure };
            }
        };
        Self::new(status, error.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(&self)).into_response();
        let header = match self.status {
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, HeaderValue::from_static("1"))),
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            _ => None,
        };
        response.headers_mut().extend(header);
        response.extensions_mut().insert(self);
        response
    }
}

impl Workers {
    /// Runs the blocking part of an API handler.
    pub(super) async fn reply<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Node) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        self.clone().call(work).await.map_err(Failure::internal)?
    }
}
