//! The operator's API: sealing, routing, reading and operating over HTTP, and the console, all behind tokens.

mod admission;
mod body;
mod console;
mod failure;
mod ingest;
mod metrics;
mod openapi;
mod operations;
mod otlp;
mod query;
mod routes;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use hindlog::Node;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::body::Budget;
use self::console::Console;
use self::failure::Failure;
use self::metrics::Metrics;
use crate::listener::Limits;
use crate::workers::Workers;
use crate::{Listener, Server, ServerError, Tls, Upkeep};

const MOST_CONNECTIONS: u64 = 8192;
/// The open files that the store and an evidence server may need.
const OTHER_FILES: u64 = 768;
/// Longer than the minute for which load balancers keep an idle connection, so that they are the ones to close it.
const IDLE_TIME: Duration = Duration::from_secs(75);

/// What keeps tokens and payloads secret on their way to the API.
pub enum Secrecy {
    /// Nothing, so the address must be on the loopback interface.
    Loopback,
    /// The server speaks TLS.
    Tls(Tls),
    /// The operator says that a proxy or a service mesh supplies TLS.
    Proxy,
}

/// What the handlers share. Each kind of call has its own workers, so that a slow kind cannot hold up another.
struct Api {
    /// Checks of tokens, and routing.
    quick: Workers,
    /// Calls that seal actions and events. They share commits, so there are as many as one commit takes.
    sealing: Workers,
    /// Calls that may wait for the host.
    acting: Workers,
    /// Reads whose cost depends on the request.
    reading: Workers,
    /// Readings of the status, which anyone can ask for.
    probing: Workers,
    /// The console's views, so that they open while scripts keep the other readers busy.
    viewing: Workers,
    console: Console,
    budget: Budget,
    metrics: Metrics,
    upkeep: Upkeep,
}

type Shared = axum::extract::State<Arc<Api>>;

/// Returns the API's server. It raises the process's limit on open files as far as its connections need.
pub fn server(listener: Listener, node: &Node, secrecy: Secrecy, upkeep: &Upkeep) -> Result<Server, ServerError> {
    secrecy.check(&listener)?;
    let api = Arc::new(Api {
        quick: Workers::with_turns(node, 8),
        sealing: Workers::with_turns(node, 64),
        acting: Workers::with_turns(node, 8),
        reading: Workers::with_turns(node, 4),
        probing: Workers::with_turns(node, 2),
        viewing: Workers::with_turns(node, 4),
        console: Console::new(node, &secrecy),
        budget: Budget::new(),
        metrics: Metrics::new(),
        upkeep: upkeep.clone(),
    });
    let mut app = Router::new();
    for route in routes::all() {
        let gate = admission::Gate::new(&api, route.method, route.path, route.scope);
        app = app.route(&route.pattern(), route.handler.route_layer(from_fn_with_state(gate, admission::admit)));
    }
    let app = app
        .merge(console::router(&api))
        .fallback(async || Failure::new(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || {
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "the route has no such method")
        })
        .with_state(api);
    let mut server = Server::new(listener, app, node);
    server.limits = Limits {
        connections: connection_limit(),
        head_time: IDLE_TIME,
        connection_time: None,
        stop_time: admission::REQUEST_TIME,
    };
    if let Secrecy::Tls(tls) = secrecy {
        server.tls = Some(tls);
    }
    Ok(server)
}

impl Secrecy {
    /// Fails if the API may not be served at this address.
    pub fn check(&self, listener: &Listener) -> Result<(), ServerError> {
        match self {
            Self::Loopback if !listener.address().ip().to_canonical().is_loopback() => {
                Err(ServerError::NeedsTls(listener.address()))
            }
            _ => Ok(()),
        }
    }
}

/// A fleet keeps a connection open for each of its pods, which the usual limit of 1,024 files would not allow.
fn connection_limit() -> u32 {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(MOST_CONNECTIONS + OTHER_FILES);
    if limit.current.is_some_and(|current| current < wanted) {
        // If this fails, the limit that is read below is still the old one.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    files.saturating_sub(OTHER_FILES).clamp(128, MOST_CONNECTIONS) as u32
}
