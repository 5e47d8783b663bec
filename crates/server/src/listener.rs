//! Starting a server, and stopping it cleanly.

use std::future::pending;
use std::net::{TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use axum::extract::ConnectInfo;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

use crate::Error;
use crate::command::output::Output;

/// Further clients wait to be accepted. It leaves room for the store under the usual limit of 1,024 open files.
const MAX_CONNECTIONS: u32 = 512;
/// How long a connection may take to send a request's head, or stay idle between two.
const HEAD_TIME: Duration = Duration::from_secs(10);
/// How long requests in hand may take to finish once the server is told to stop.
const STOP_TIME: Duration = Duration::from_secs(5);

/// A bound address that is not served yet.
pub struct Server {
    listener: TcpListener,
    /// After this long a connection takes no further request, and has as long again to finish the one in hand.
    /// `None` is for replies that stream without end.
    pub connection_time: Option<Duration>,
}

impl Server {
    /// Port 0 picks a free one.
    pub fn bind(address: impl ToSocketAddrs + std::fmt::Debug) -> crate::Result<Self> {
        let place = format!("cannot listen on {address:?}");
        let advise = |cause| Error::invalid(format!("{cause}; give a host and a port, as in 127.0.0.1:8750"));
        let addresses: Vec<_> = address.to_socket_addrs().map_err(|cause| advise(cause).at(&place))?.collect();
        let listener = TcpListener::bind(&*addresses).map_err(|cause| Error::refused(cause).at(&place))?;
        Ok(Self { listener, connection_time: Some(Duration::from_secs(60)) })
    }

    /// Prints the URL of `path` here, then serves until SIGINT or SIGTERM. Handlers can extract [`ConnectInfo`].
    ///
    /// Keep a clone of any `Node` that `app` holds until this returns: the PostgreSQL client has a runtime of its
    /// own, which cannot be dropped inside this one.
    pub fn run(self, app: Router, path: &str, out: &mut Output) -> anyhow::Result<()> {
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        let served = runtime.block_on(self.serve(app, path, out));
        runtime.shutdown_timeout(STOP_TIME);
        served.context("the server failed")
    }

    async fn serve(self, app: Router, path: &str, out: &mut Output) -> std::io::Result<()> {
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        self.listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(self.listener)?;
        let address = listener.local_addr()?;
        let url = format!("http://{address}{path}");
        out.result(&json!({ "address": address, "url": url }), |out, _| out.line(format_args!("Listening on {url}")));
        out.flush();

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
                // Out of files, or the client left first. Neither is the end of the server.
                sleep(Duration::from_millis(50)).await;
                continue;
            };
            let _ = stream.set_nodelay(true);
            let service =
                TowerToHyperService::new(tower_layer::Layer::layer(&Extension(ConnectInfo(client)), app.clone()));
            let mut builder = http1::Builder::new();
            builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME);
            let (connection, mut stopping) =
                (builder.serve_connection(TokioIo::new(stream), service), stopping.clone());
            tokio::spawn(async move {
                let _slot = slot;
                tokio::pin!(connection);
                let old = || async {
                    if let Some(time) = self.connection_time { sleep(time).await } else { pending().await }
                };
                tokio::select! {
                    _ = connection.as_mut() => return,
                    _ = stopping.changed() => {}
                    () = old() => {}
                }
                connection.as_mut().graceful_shutdown();
                tokio::select! {
                    _ = connection => {}
                    () = old() => {}
                }
            });
        }
        drop((listener, stop));
        let _ = timeout(STOP_TIME, slots.acquire_many(MAX_CONNECTIONS)).await;
        Ok(())
    }
}
