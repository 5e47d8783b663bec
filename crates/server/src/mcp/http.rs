//! Streamable HTTP at `/mcp`, and HALO's plain routes beside it.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Query, Request, State};
use axum::http::header::{CONTENT_TYPE, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use clap::Args;
use hindlog_halo_analysis::{Event, trim};
use hindlog_store::random;
use hindlog_wire::json::{self, Object, Value};
use hindlog_wire::{Digest, hex};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;

use super::calls::{self, Caller};
use super::{GUIDE, MAX_MESSAGE_BYTES, Tools};
use crate::command::http::guard::Posted;
use crate::command::http::server::Server;
use crate::command::output::{Output, message};
use crate::input::Fields;
use crate::{Error, Node, Result};

const DEFAULT_EVENTS: usize = 50;
const MAX_EVENTS: usize = 500;
/// An agent may think, or wait for its user, for hours between two calls.
const SESSION_IDLE_TIME: Duration = Duration::from_secs(24 * 3600);

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
pub struct Flags {
    /// Serve Streamable HTTP at /mcp, and /events, /report and /guide beside it
    #[arg(long)]
    pub http: bool,
    /// The address to listen on. Any but loopback gets a token
    #[arg(long, requires = "http", default_value = "127.0.0.1", value_parser = host)]
    host: String,
    /// The port; 0 picks a free one
    #[arg(long, requires = "http", default_value_t = 8765)]
    port: u16,
    /// Also answer to this name, as behind a tunnel. It gets a token
    #[arg(long, requires = "http", value_name = "NAME", value_parser = host)]
    public_host: Option<String>,
    /// Move every route under /TOKEN [default, where one is needed: $HALO_TOKEN, else a random one]
    #[arg(long, requires = "http")]
    token: Option<String>,
}

/// The host alone, in lower case, of a name or address that may have a scheme and a port.
fn host(text: &str) -> Result<String, &'static str> {
    let bare = text.split_once("://").map_or(text, |(_, rest)| rest).trim_end_matches('/');
    let authority = bare.parse::<Authority>().ok().map(|authority| authority.host().trim_matches(['[', ']']).into());
    let host = bare.parse::<IpAddr>().ok().map(|address| address.to_string()).or(authority);
    host.map(|host| host.to_ascii_lowercase()).ok_or("not a host name or an address")
}

/// What a request must have to be served at all.
struct Door {
    hosts: Vec<String>,
    /// Digests are compared, so that the time taken says nothing about the token.
    token: Option<Digest>,
}

impl Flags {
    pub(super) fn serve(self, tools: Tools, out: &mut Output) -> anyhow::Result<()> {
        let token = self.token()?;
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(SESSION_IDLE_TIME);
        // Hosted clients do not all start a new session when the server restarts, so a public server keeps none.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(self.public_host.is_none())
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_MESSAGE_BYTES)
            .disable_allowed_hosts();
        let served = tools.clone();
        let routes = Router::new()
            .route_service("/mcp", StreamableHttpService::new(move || Ok(served.clone()), Arc::new(sessions), config))
            .route("/events", get(events).post(log))
            .route("/report", get(report))
            .route("/guide", get(GUIDE))
            .with_state(tools);
        let routes = if token.is_some() { Router::new().nest("/{token}", routes) } else { routes };

        let own = [&*self.host, "localhost", "127.0.0.1", "::1"].map(String::from);
        let hosts = own.into_iter().chain(self.public_host.clone()).collect();
        let door = Arc::new(Door { hosts, token: token.as_ref().map(Digest::of) });
        let app =
            routes.layer(DefaultBodyLimit::max(MAX_MESSAGE_BYTES)).layer(middleware::from_fn_with_state(door, admit));
        let mut server = Server::bind((&*self.host, self.port))?;
        server.connection_time = None;
        let path = token.map_or("/mcp".into(), |token| format!("/{token}/mcp"));
        if let Some(name) = &self.public_host {
            message(format_args!("whoever has the address https://{name}{path} can read and log events"));
        }
        server.run(app, &path, out)
    }

    fn token(&self) -> Result<Option<String>> {
        let is_local = self.host == "localhost" || self.host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let token = match (&self.token, std::env::var("HALO_TOKEN").ok().filter(|token| !token.is_empty())) {
            (Some(token), _) => token.clone(),
            _ if is_local && self.public_host.is_none() => return Ok(None),
            (None, Some(token)) => token,
            (None, None) => hex::encode(random::<18>()?),
        };
        let fits = |byte: u8| byte.is_ascii_alphanumeric() || b"-_~=+".contains(&byte);
        if token.is_empty() || !token.bytes().all(fits) {
            return Err(Error::invalid("a token is part of a URL, so it takes letters, digits and - _ ~ = + only"));
        }
        Ok(Some(token))
    }
}

/// The checks on Host and Origin keep web pages out, also those whose name was made to resolve to this machine.
async fn admit(State(door): State<Arc<Door>>, request: Request, next: Next) -> Response {
    let named = request.headers().get(HOST).and_then(|name| host(name.to_str().ok()?).ok());
    if !named.is_some_and(|name| door.hosts.contains(&name)) {
        return refuse(StatusCode::MISDIRECTED_REQUEST, "this server does not answer to that Host; see --public-host");
    }
    if request.headers().contains_key(ORIGIN) {
        return refuse(StatusCode::FORBIDDEN, "this server does not answer web pages");
    }
    if door.token.is_some_and(|token| request.uri().path().split('/').nth(1).map(Digest::of) != Some(token)) {
        return StatusCode::NOT_FOUND.into_response();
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
        arguments: Result<Value>,
        work: impl FnOnce(&Caller, &Node, Value) -> Result<Response> + Send + 'static,
    ) -> Response {
        let caller = Caller { agent: self.agent, client: "http".into() };
        let run = move |node: &Node| {
            let done = arguments.and_then(|arguments| {
                if trim(arguments["agent"].as_str().unwrap_or_default()).is_empty() && trim(&caller.agent).is_empty() {
                    return Err(Error::invalid("`agent` is required, as the server has no --agent"));
                }
                work(&caller, node, arguments)
            });
            match done {
                Err(error) if error.is_bad_input() => {
                    Ok((StatusCode::BAD_REQUEST, Json(calls::describe(&error))).into_response())
                }
                done => done,
            }
        };
        self.workers.run(run).await
    }
}

async fn log(State(tools): State<Tools>, body: Posted) -> Response {
    if body.media_type != "application/json" {
        return refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send the event as application/json");
    }
    let log = |caller: &Caller, node: &Node, event| {
        let logged = caller.log(node, event)?;
        Ok((if logged.repeated { StatusCode::OK } else { StatusCode::CREATED }, Json(logged)).into_response())
    };
    tools.plain(json::parse(&body.bytes).map_err(Error::invalid), log).await
}

type Parameters = Query<BTreeMap<String, String>>;

fn arguments(Query(parameters): Parameters) -> Value {
    let typed = |(name, text): (String, String)| match (&*name, text.parse::<bool>()) {
        ("context", Ok(flag)) => (name, Value::from(flag)),
        _ => (name, text.into()),
    };
    parameters.into_iter().map(typed).collect::<Object>().into()
}

async fn events(State(tools): State<Tools>, parameters: Parameters) -> Response {
    let list = |caller: &Caller, node: &Node, arguments| {
        let mut fields = Fields::of(arguments)?;
        let limit =
            calls::limit(&mut fields, DEFAULT_EVENTS).ok_or_else(|| Error::invalid("`limit` must be a number"))?;
        let found = caller.search(node, &mut fields, limit.min(MAX_EVENTS))?.events.into_iter();
        Ok(Json(Vec::from_iter(found.map(|found| Event { client: String::new(), ..found.event }))).into_response())
    };
    tools.plain(Ok(arguments(parameters)), list).await
}

async fn report(State(tools): State<Tools>, parameters: Parameters) -> Response {
    let render = |caller: &Caller, node: &Node, arguments| {
        let text = caller.report(node, &mut Fields::of(arguments)?)?;
        Ok(([(CONTENT_TYPE, "text/markdown; charset=utf-8")], text).into_response())
    };
    tools.plain(Ok(arguments(parameters)), render).await
}
