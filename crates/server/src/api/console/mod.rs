//! The operator's console: views that are drawn on the server, and the forms that block and unblock.

mod forms;
mod reports;
mod session;
mod views;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::http::{HeaderName, HeaderValue};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{get, post};
use hindlog::Node;
use hindlog_page::console;

use self::reports::Reports;
use self::session::Cookie;
use super::admission::{Gate, admit};
use super::failure::Failure;
use super::{Api, Secrecy, Shared};

const HTML: &str = "text/html; charset=utf-8";
/// Room for the longest reason, with every byte escaped.
const FORM_BYTES: usize = 256 << 10;

/// What the console's handlers share.
pub(super) struct Console {
    cookie: Cookie,
    policy: String,
    reports: Arc<Reports>,
}

impl Console {
    pub fn new(node: &Node, secrecy: &Secrecy) -> Self {
        let cookie = Cookie::new(node, !matches!(secrecy, Secrecy::Loopback));
        Self { cookie, policy: console::policy(), reports: Arc::default() }
    }
}

pub(super) fn router(api: &Arc<Api>) -> Router<Arc<Api>> {
    let mut routes = Vec::from([
        ("post", "/sign-in", post(forms::sign_in).get(forms::go_home)),
        ("post", "/sign-out", post(forms::sign_out).get(forms::go_home)),
        ("post", "/block", post(forms::block).get(forms::go_home)),
        ("post", "/unblock", post(forms::unblock).get(forms::go_home)),
    ]);
    for (path, view) in views::ALL {
        routes.push(("get", path, get(move |api, reader, parameters| views::draw(view, api, reader, parameters))));
    }
    let mut router = Router::new();
    for (method, path, handler) in routes {
        // Each handler checks the token itself, because only the console takes one from a cookie.
        let gate = Gate::new(api, method, path, None);
        router = router.route(path, handler.route_layer(from_fn_with_state(gate, admit)));
    }
    router.route_layer(from_fn_with_state(api.clone(), present)).layer(DefaultBodyLimit::max(FORM_BYTES))
}

/// Turns a failure into a page, and adds the headers that confine every page.
async fn present(State(api): Shared, request: Request, next: Next) -> Response {
    let view = request.uri().path_and_query().map_or("/", |target| target.as_str());
    let asked_for = if request.method() == "GET" { format!(".{view}") } else { "./".into() };
    let has_token = api.console.cookie.token_in(request.headers()).is_some();
    let mut response = next.run(request).await;
    if let Some(failure) = response.extensions_mut().remove::<Failure>() {
        let page = match failure.status.as_u16() {
            401 => console::sign_in(&asked_for, has_token.then_some(&failure.error)),
            _ => console::failure(&failure.error),
        };
        *response.body_mut() = page.into();
        response.headers_mut().remove("content-length");
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(HTML));
    }
    let headers = response.headers_mut();
    headers.extend(HeaderValue::from_str(&api.console.policy).map(|policy| (CONTENT_SECURITY_POLICY, policy)));
    // An address holds names and labels. `no-referrer` would also blank the `Origin` of the console's own forms.
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    for isolating in ["cross-origin-opener-policy", "cross-origin-resource-policy"] {
        headers.insert(HeaderName::from_static(isolating), HeaderValue::from_static("same-origin"));
    }
    response
}
