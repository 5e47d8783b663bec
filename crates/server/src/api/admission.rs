//! What every request passes through: its token, the limits on load and time, and the counting of failures.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hindlog::{ApiToken, Scope};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::failure::{Failure, Reply};
use super::{Api, body, otlp};

/// How long a request may take in all, its wait for a turn included.
pub(super) const REQUEST_TIME: Duration = Duration::from_secs(30);
/// How many requests one route has in flight. Any more are told to come back.
const MOST_IN_FLIGHT: usize = 512;

/// Authorizes the requests of one route, and limits their number.
pub(super) struct Gate {
    api: Arc<Api>,
    method: &'static str,
    path: &'static str,
    scope: Option<Scope>,
    in_flight: Semaphore,
    /// The last cause that was logged. A failing store would otherwise fill the log with one line a request.
    last_cause: Mutex<Option<String>>,
}

impl Gate {
    pub fn new(api: &Arc<Api>, method: &'static str, path: &'static str, scope: Option<Scope>) -> Arc<Self> {
        Arc::new(Self {
            api: api.clone(),
            method,
            path,
            scope,
            in_flight: Semaphore::new(MOST_IN_FLIGHT),
            last_cause: Mutex::default(),
        })
    }

    /// Returns the request's token, if the route needs one.
    async fn authorize(&self, headers: &HeaderMap) -> Reply<Option<ApiToken>> {
        let Some(scope) = self.scope else { return Ok(None) };
        let missing = || Failure::new(StatusCode::UNAUTHORIZED, "send a token, as `Authorization: Bearer TOKEN`");
        self.api.check_token(bearer(headers).ok_or_else(missing)?, scope).await.map(Some)
    }

    async fn pass(&self, request: Request, next: Next) -> Response {
        let (mut head, body) = request.into_parts();
        let admit = async {
            let permit = self.in_flight.try_acquire().map_err(|_| Failure::busy())?;
            let token = self.authorize(&head.headers).await?;
            if self.method == "post" && head.uri.query().is_some_and(|query| !query.is_empty()) {
                return Err(Failure::bad_request("this route takes no parameters; put everything in the body"));
            }
            Ok((permit, token))
        };
        let failure = match admit.await {
            Ok((_permit, token)) => {
                if let Some(token) = token {
                    head.extensions.insert(token);
                }
                return next.run(Request::from_parts(head, body)).await;
            }
            Err(failure) => failure,
        };
        body::discard(body).await;
        failure.into_response()
    }

    /// Logs the cause of a failure, unless it repeats the last one. `None` stands for a success, and resets that.
    fn log(&self, cause: Option<&String>) {
        let mut last = self.last_cause.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(cause) = cause.filter(|cause| last.as_ref() != Some(cause)) {
            log::warn!("a request for {} was not answered: {cause}", self.path);
        }
        *last = cause.cloned();
    }
}

impl Api {
    /// Returns what is known of the token `given`, if that token has `scope`.
    pub(super) async fn check_token(&self, given: String, scope: Scope) -> Reply<ApiToken> {
        let token = self.quick.reply(move |node| Ok(node.tokens().check(&given)?)).await?;
        let token =
            token.ok_or_else(|| Failure::new(StatusCode::UNAUTHORIZED, "the token is wrong, or was revoked"))?;
        demand_scope(&token, scope)?;
        Ok(token)
    }
}

pub(super) fn demand_scope(token: &ApiToken, scope: Scope) -> Reply<()> {
    if token.scopes.contains(&scope) {
        return Ok(());
    }
    Err(Failure::new(StatusCode::FORBIDDEN, format!("the token lacks the scope `{scope}`")))
}

pub(super) async fn admit(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    let encoding = (gate.path == otlp::PATH).then(|| otlp::Encoding::of(request.headers()));
    let mut response =
        timeout(REQUEST_TIME, gate.pass(request, next)).await.unwrap_or_else(|_| Failure::busy().into_response());
    match response.extensions().get::<Failure>().cloned() {
        Some(failure) => {
            gate.api.metrics.count_failure(gate.method, gate.path, failure.status);
            if failure.private_cause.is_some() {
                gate.log(failure.private_cause.as_ref());
            }
            if let Some(encoding) = encoding {
                response = otlp::as_status(response, &failure, encoding);
            }
        }
        None => gate.log(None),
    }
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<String> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().into())
}
