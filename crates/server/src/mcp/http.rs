//! Streamable HTTP at `/TOKEN/mcp`, and HALO's plain routes beside it.

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, Request, State};
use axum::http::header::{CONTENT_TYPE, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{any_service, get};
use axum::{Json, Router};
use hindlog::halo_analysis::{Event, trim};
use hindlog::wire::Digest;
use hindlog::wire::json::{self, Object, Value};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;

use super::arguments::Search;
use super::calls::{CallError, Caller, GUIDE};
use super::given::Given;
use super::message::{MAX_MESSAGE_BYTES, Received, too_long};
use super::posted::{self, BodyError};
use super::token::Token;
use super::tools::{ToolOptions, Tools};
use crate::guard::{JSON, media_type};
use crate::{Listener, Server, ServerError};
use hindlog::input::InputFault;
use hindlog::{Error, Node};

/// The header that names an unknown parameter, where the reply is an array with no room for a warning.
const WARNING: &str = "hindlog-warning";
const DEFAULT_EVENTS: usize = 50;
const MAX_EVENTS: usize = 500;
/// An agent may think, or wait for its user, for hours between two calls.
const SESSION_IDLE_TIME: Duration = Duration::from_secs(24 * 3600);

/// How to serve MCP over HTTP.
#[derive(Clone, Debug)]
pub struct HttpOptions {
    /// The address to listen on.
    pub host: HostName,
    /// The port. Port 0 picks a free one.
    pub port: u16,
    /// A further name to answer to, as behind a tunnel.
    pub public_host: Option<HostName>,
    /// The token that every path must start with. By default it is a random one, kept in the store's folder.
    pub token: Option<String>,
    /// The operator's decisions about the tools.
    pub tools: ToolOptions,
}

/// A host's name or address in lower case. Parsing drops any scheme and port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostName(String);

impl FromStr for HostName {
    type Err = ServerError;

    fn from_str(text: &str) -> Result<Self, ServerError> {
        let bare = text.split_once("://").map_or(text, |(_, rest)| rest).trim_end_matches('/');
        if let Ok(address) = bare.parse::<IpAddr>() {
            return Ok(Self(address.to_string()));
        }
        let authority: Authority = bare.parse().map_err(|_| ServerError::BadHost)?;
        Ok(Self(authority.host().trim_matches(['[', ']']).to_ascii_lowercase()))
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What a request must have to be served at all.
struct Admission {
    hosts: Vec<String>,
    /// Digests are compared, so that the time taken says nothing about the token.
    token: Digest,
}

/// Binds a server of Streamable HTTP at `/TOKEN/mcp`, with HALO's plain routes beside it. There is always a token,
/// because every user of a machine can reach its loopback interface.
pub fn http_server(node: &Node, options: &HttpOptions) -> Result<Server, ServerError> {
    let token = match &options.token {
        Some(given) => given.parse()?,
        None => Token::kept_by(node)?,
    };
    let tools = Tools::new(node, &options.tools);
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(SESSION_IDLE_TIME);
    // Hosted clients do not all start a new session when the server restarts, so a public server keeps none.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(options.public_host.is_none())
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_MESSAGE_BYTES)
        .disable_allowed_hosts();
    let served = tools.clone();
    let mcp = StreamableHttpService::new(move || Ok(served.clone()), Arc::new(sessions), config);
    let routes = Router::new()
        .route("/mcp", any_service(mcp).layer(middleware::from_fn(posted::screen)))
        .route("/events", get(events).post(log))
        .route("/report", get(report))
        .route("/guide", get(GUIDE))
        .with_state(tools);
    let routes = Router::new().nest("/{token}", routes);

    let own = [&*options.host.0, "localhost", "127.0.0.1", "::1"].map(String::from);
    let hosts = own.into_iter().chain(options.public_host.clone().map(|name| name.0)).collect();
    let admission = Arc::new(Admission { hosts, token: Digest::of(token.as_str()) });
    let app = routes.layer(middleware::from_fn_with_state(admission, admit));
    let mut server = Server::new(Listener::bind((&*options.host.0, options.port))?, app, node);
    // An MCP reply may stream without end.
    server.limits.connection_time = None;
    server.path = format!("/{}/mcp", token.as_str());
    Ok(server)
}

/// The checks on Host and Origin keep web pages out, also those whose name was made to resolve to this machine.
async fn admit(State(admission): State<Arc<Admission>>, request: Request, next: Next) -> Response {
    let named = request.headers().get(HOST).and_then(|name| name.to_str().ok()?.parse::<HostName>().ok());
    if !named.is_some_and(|name| admission.hosts.contains(&name.0)) {
        return refuse(
            StatusCode::MISDIRECTED_REQUEST,
            "this server does not answer to that Host; give the name as its public host",
        );
    }
    if request.headers().contains_key(ORIGIN) {
        return refuse(StatusCode::FORBIDDEN, "this server does not answer web pages");
    }
    if request.uri().path().split('/').nth(1).map(Digest::of) != Some(admission.token) {
        return refuse(StatusCode::NOT_FOUND, "every path starts with the server's token; use the URL that it printed");
    }
    let ends_session = request.method() == Method::DELETE;
    let mut response = next.run(request).await;
    // rmcp answers 202 here, which the official Python client reports as a failure.
    if ends_session && response.status() == StatusCode::ACCEPTED {
        *response.status_mut() = StatusCode::OK;
    }
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

fn refuse(status: StatusCode, error: &str) -> Response {
    (status, Json(json!({ "error": error }))).into_response()
}

impl Tools {
    /// Runs a plain route. Plain HTTP has no client's name to fall back on, so an agent must be given.
    async fn plain(
        self,
        arguments: hindlog::Result<Value>,
        work: impl FnOnce(&Caller, &Node, Value) -> Result<Response, CallError> + Send + 'static,
    ) -> Response {
        let caller = Caller { options: self.options, client: "http".into() };
        let call = move |node: &Node| {
            let arguments = arguments?;
            if trim(arguments["agent"].as_str().unwrap_or_default()).is_empty()
                && trim(&caller.options.agent).is_empty()
            {
                return Err(CallError::AgentRequired);
            }
            work(&caller, node, arguments)
        };
        let respond = move |node: &Node| match call(node) {
            Ok(response) => Ok(response),
            Err(CallError::Node(error)) if !error.is_bad_input() => Err(error),
            Err(error) => Ok((StatusCode::BAD_REQUEST, Json(error.to_json())).into_response()),
        };
        self.workers.respond(respond).await
    }
}

async fn log(State(tools): State<Tools>, request: Request) -> Response {
    if media_type(request.headers()) != JSON {
        return refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send the event as application/json");
    }
    let mut received = Received::new();
    if let Err(BodyError { status, cause }) = posted::read_body(request.into_body(), &mut received).await {
        return refuse(status, cause);
    }
    let Some(event) = received.bytes() else { return refuse(StatusCode::PAYLOAD_TOO_LARGE, &too_long()) };
    let log = |caller: &Caller, node: &Node, event| {
        let logged = caller.log(node, event)?;
        Ok((if logged.repeated { StatusCode::OK } else { StatusCode::CREATED }, Json(logged)).into_response())
    };
    tools.plain(json::parse_captured(event).map_err(|error| Error::invalid(InputFault::Json(error))), log).await
}

type Parameters = Query<BTreeMap<String, String>>;

fn arguments(Query(parameters): Parameters) -> Value {
    parameters.into_iter().collect::<Object>().into()
}

async fn events(State(tools): State<Tools>, parameters: Parameters) -> Response {
    let list = |caller: &Caller, node: &Node, arguments| {
        let Given { arguments: search, warnings } = Given::<Search>::read(arguments)?;
        let limit = search.limit.unwrap_or(DEFAULT_EVENTS).min(MAX_EVENTS);
        let found = caller.search(node, search, limit)?.events.into_iter();
        let events = Vec::from_iter(found.map(|found| Event { client: String::new(), ..found.event }));
        let warnings = AppendHeaders(warnings.into_iter().map(|warning| (WARNING, warning)));
        Ok((warnings, Json(events)).into_response())
    };
    tools.plain(Ok(arguments(parameters)), list).await
}

async fn report(State(tools): State<Tools>, parameters: Parameters) -> Response {
    let render = |caller: &Caller, node: &Node, arguments| {
        let text = Given::read(arguments)?.text(|analyse| caller.report(node, analyse))?;
        Ok(([(CONTENT_TYPE, "text/markdown; charset=utf-8")], text).into_response())
    };
    tools.plain(Ok(arguments(parameters)), render).await
}
