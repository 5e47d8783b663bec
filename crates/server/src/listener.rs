//! Starting a server, and stopping it cleanly.

use std::future::pending;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ConnectInfo;
use axum::{Extension, Router};
use hindlog::Node;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

use crate::ServerError;

/// Further clients wait to be accepted. The limit leaves room for the store under the usual limit of 1,024 open files.
const MAX_CONNECTIONS: u32 = 512;
/// How long a connection may take to send a request's head, or stay idle between two.
const HEAD_TIME: Duration = Duration::from_secs(10);
/// How long requests in hand may take to finish once the server is told to stop.
const STOP_TIME: Duration = Duration::from_secs(5);

const CONNECTION_TIME: Duration = Duration::from_secs(60);

/// A bound address.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

/// A server that is ready to run.
pub struct Server {
    listener: Listener,
    app: Router,
    /// The PostgreSQL client has a runtime of its own, which cannot be dropped inside the server's. This clone keeps
    /// the client alive until the server's runtime has ended.
    _node: Node,
    /// The path that clients should start at.
    pub(crate) path: String,
    /// After this long a connection takes no further request, and has as long again to finish the one in hand.
    pub(crate) connection_time: Option<Duration>,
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
}

impl Server {
    /// Serves `app`, whose handlers can extract [`ConnectInfo`].
    pub(crate) fn new(listener: Listener, app: Router, node: &Node) -> Self {
        Self { listener, app, _node: node.clone(), path: String::new(), connection_time: Some(CONNECTION_TIME) }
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
        format!("http://{}{}", self.address(), self.path)
    }

    /// Serves until SIGINT or SIGTERM, and then finishes the requests in hand. `ready` is called once those signals
    /// are handled, so that a supervisor which waits for it can stop the server cleanly at once.
    pub fn run(self, ready: impl FnOnce()) -> Result<(), ServerError> {
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        let served = runtime.block_on(serve(self.listener.socket, self.app, self.connection_time, ready));
        runtime.shutdown_timeout(STOP_TIME);
        Ok(served?)
    }
}

async fn serve(
    socket: TcpListener,
    app: Router,
    connection_time: Option<Duration>,
    ready: impl FnOnce(),
) -> std::io::Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    socket.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(socket)?;
    ready();

    let (stop, stopping) = watch::channel(());
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
    loop {
        let next = async { (Arc::clone(&slots).acquire_owned().await, listener.accept().await) };
        let (slot, accepted) = tokio::select! {
            next = next => next,
            _ = interrupt.recv() => break,
            _ = terminate.recv() => break,
        };
        let Ok((stream, client)) = accepted else {
            // The process is out of file descriptors, or the client left first. The server outlives both.
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let service = TowerToHyperService::new(tower_layer::Layer::layer(&Extension(ConnectInfo(client)), app.clone()));
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME);
        let connection = builder.serve_connection(TokioIo::new(stream), service);
        let mut stopping = stopping.clone();
        tokio::spawn(async move {
            let _slot = slot;
            tokio::pin!(connection);
            let expired =
                || async { if let Some(time) = connection_time { sleep(time).await } else { pending().await } };
            tokio::select! {
                _ = connection.as_mut() => return,
                _ = stopping.changed() => {}
                () = expired() => {}
            }
            connection.as_mut().graceful_shutdown();
            tokio::select! {
                _ = connection => {}
                () = expired() => {}
            }
        });
    }
    drop((listener, stop));
    let _ = timeout(STOP_TIME, slots.acquire_many(MAX_CONNECTIONS)).await;
    Ok(())
}
