//! Starting a server, and stopping it cleanly.

use std::future::pending;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ConnectInfo;
use axum::{Extension, Router};
use hindlog::Node;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::{ServerError, Tls};

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// How long the calls to the store that are still running get once the connections have ended.
const LAST_CALL_TIME: Duration = Duration::from_secs(5);
/// How long a client gets to read its reply once the server is told to stop.
const LAST_REPLY_TIME: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);
/// Bounds a request's head, and what one connection buffers.
const BUFFER_BYTES: usize = 128 << 10;

/// The limits on a server's connections.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// Further clients wait to be accepted.
    pub connections: u32,
    /// How long a connection may take to send a request's head, or stay idle between two.
    pub head_time: Duration,
    /// After this long a connection takes no further request, and has as long again to finish the one in flight.
    pub connection_time: Option<Duration>,
    /// How long requests in flight may take to finish once the server is told to stop.
    pub stop_time: Duration,
}

impl Limits {
    /// The limits of a server that strangers can reach. They leave room for the store under the usual limit of 1,024
    /// open files.
    pub const PUBLIC: Self = Self {
        connections: 512,
        head_time: Duration::from_secs(10),
        connection_time: Some(Duration::from_secs(60)),
        stop_time: Duration::from_secs(5),
    };
}

/// A bound address.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

/// A server that is ready to run.
pub struct Server {
    listener: Listener,
    app: Router,
    /// The PostgreSQL client has a runtime of its own, which cannot be dropped inside the server's. A clone of this
    /// keeps the client alive until the server's runtime has ended.
    node: Node,
    /// The path that clients should start at.
    pub(crate) path: String,
    pub(crate) limits: Limits,
    pub(crate) tls: Option<Tls>,
}

impl Listener {
    /// Binds an address. Port 0 picks a free port.
    pub fn bind(address: impl ToSocketAddrs + std::fmt::Debug) -> Result<Self, ServerError> {
        let given = || format!("{address:?}");
        let resolved =
            address.to_socket_addrs().map_err(|source| ServerError::BadAddress { address: given(), source })?;
        let socket = TcpListener::bind(&*resolved.collect::<Vec<_>>());
        let socket = socket.map_err(|source| ServerError::Bind { address: given(), source })?;
        Ok(Self { address: socket.local_addr()?, socket })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Server {
    /// Serves `app`, whose handlers can extract [`ConnectInfo`].
    pub(crate) fn new(listener: Listener, app: Router, node: &Node) -> Self {
        Self { listener, app, node: node.clone(), path: String::new(), limits: Limits::PUBLIC, tls: None }
    }

    /// The address that the server listens on.
    pub fn address(&self) -> SocketAddr {
        self.listener.address
    }

    /// The path that clients should start at. It may hold a token.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The URL that clients should start at.
    pub fn url(&self) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}{}", self.address(), self.path)
    }

    /// Serves until SIGINT or SIGTERM, and then finishes the requests in flight. `ready` is called once those signals
    /// are handled, so that a supervisor which waits for it can stop the server cleanly at once.
    pub fn run(self, ready: impl FnOnce()) -> Result<(), ServerError> {
        Self::run_all(vec![self], ready)
    }

    /// Like [`Server::run`], for several servers that stop together.
    pub fn run_all(servers: Vec<Self>, ready: impl FnOnce()) -> Result<(), ServerError> {
        // See `Server::node`: these clones must outlive the runtime.
        let _nodes = Vec::from_iter(servers.iter().map(|server| server.node.clone()));
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        let served = runtime.block_on(serve_all(servers, ready));
        runtime.shutdown_timeout(LAST_CALL_TIME);
        Ok(served?)
    }
}

async fn serve_all(servers: Vec<Server>, ready: impl FnOnce()) -> std::io::Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let (stop, stopping) = watch::channel(());
    let mut serving = JoinSet::new();
    for Server { listener, app, limits, tls, .. } in servers {
        listener.socket.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(listener.socket)?;
        serving.spawn(accept(listener, app, limits, tls, stopping.clone()));
    }
    ready();
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    drop(stop);
    serving.join_all().await;
    Ok(())
}

async fn accept(
    listener: tokio::net::TcpListener,
    app: Router,
    limits: Limits,
    mut tls: Option<Tls>,
    mut stopping: watch::Receiver<()>,
) {
    let slots = Arc::new(Semaphore::new(limits.connections as usize));
    loop {
        let next = async { (Arc::clone(&slots).acquire_owned().await, listener.accept().await) };
        let (slot, accepted) = tokio::select! {
            next = next => next,
            _ = stopping.changed() => break,
        };
        let Ok((stream, client)) = accepted else {
            // The process is out of file descriptors, or the client left first. The server outlives both.
            sleep(POLL).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let acceptor = tls.as_mut().map(Tls::acceptor);
        let app = app.clone();
        let stopping = stopping.clone();
        tokio::spawn(async move {
            let _slot = slot;
            let Some(acceptor) = acceptor else { return serve_connection(stream, client, app, limits, stopping).await };
            if let Ok(Ok(stream)) = timeout(HANDSHAKE_TIME, acceptor.accept(stream)).await {
                serve_connection(stream, client, app, limits, stopping).await;
            }
        });
    }
    drop(listener);
    let _ = timeout(limits.stop_time, slots.acquire_many(limits.connections)).await;
}

/// Answers the requests of one connection.
async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    client: SocketAddr,
    app: Router,
    limits: Limits,
    mut stopping: watch::Receiver<()>,
) {
    let service = TowerToHyperService::new(tower_layer::Layer::layer(&Extension(ConnectInfo(client)), app));
    // Each request holds a clone of this until its reply is ready.
    let in_flight = Arc::new(());
    let service = service_fn(|request| {
        let held = Arc::clone(&in_flight);
        let reply = service.call(request);
        async move {
            let _held = held;
            reply.await
        }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(limits.head_time).max_buf_size(BUFFER_BYTES);
    let connection = builder.serve_connection(TokioIo::new(stream), service);
    tokio::pin!(connection);
    let expired =
        || async { if let Some(time) = limits.connection_time { sleep(time).await } else { pending().await } };
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = stopping.changed() => {}
        () = expired() => {}
    }
    connection.as_mut().graceful_shutdown();
    // A client that has sent only part of a request's head would otherwise hold the stop up for the whole limit.
    let is_idle_at_stop = async {
        let _ = stopping.changed().await;
        while Arc::strong_count(&in_flight) > 1 {
            sleep(POLL).await;
        }
        sleep(LAST_REPLY_TIME).await;
    };
    tokio::select! {
        _ = connection => {}
        () = is_idle_at_stop => {}
        () = expired() => {}
    }
}
