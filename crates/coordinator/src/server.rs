//! Listening, and stopping gracefully.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, watch};

use crate::access::Access;
use crate::problem::{Result, bad_input, internal};
use crate::routes;
use crate::service::Coordinator;

/// Below the 1,024 open files that many systems allow a process.
const MAX_CONNECTIONS: usize = 900;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// For a request's head, and so also for an idle connection.
const HEAD_TIME: Duration = Duration::from_secs(30);
/// For the requests in progress, once the server is told to stop.
const GRACE: Duration = Duration::from_secs(30);

/// An address that has been taken, and does not answer yet.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    access: Access,
    signals: Signals,
    runtime: Runtime,
}

impl Server {
    /// Refuses any address but loopback, unless there is a token.
    pub fn bind(address: SocketAddr, access: Access) -> Result<Self> {
        if !address.ip().to_canonical().is_loopback() && !access.needs_token() {
            return Err(bad_input(format!(
                "others can reach {address}, so it needs a token; give --token-file FILE, or set TRIBUTARY_TOKEN"
            )));
        }
        let runtime = Runtime::new().map_err(internal)?;
        let listener = runtime.block_on(TcpListener::bind(address)).map_err(|error| {
            bad_input(format!("cannot listen on {address}: {error}; choose another with --listen"))
        })?;
        let address = listener.local_addr().map_err(internal)?;
        let signals = runtime.block_on(async { Signals::new() }).map_err(internal)?;
        Ok(Self { listener, address, access, signals, runtime })
    }

    /// Where it listens, with the port that the system chose.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers until it is interrupted or terminated, and then finishes what it has begun.
    pub fn run(self, coordinator: Coordinator) {
        let Self { listener, address, access, mut signals, runtime } = self;
        let (stop, stopping) = watch::channel(());
        let (router, open) =
            (routes::router(coordinator, access, stopping), GracefulShutdown::new());
        runtime.block_on(async {
            tracing::info!(%address, "listening");
            tokio::select! {
                () = accept(listener, &router, &open) => {}
                () = signals.next() => {}
            }
            tracing::info!("stopping");
            drop(stop);
            tokio::select! {
                _ = tokio::time::timeout(GRACE, open.shutdown()) => {}
                () = signals.next() => {}
            }
        });
        drop(router);
        // A placement that nobody waits for any more need not finish.
        runtime.shutdown_timeout(Duration::from_secs(1));
    }
}

async fn accept(listener: TcpListener, router: &Router, open: &GracefulShutdown) {
    let (mut http, places) = (http1::Builder::new(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD_BYTES);
    while let Ok(place) = places.clone().acquire_owned().await {
        match listener.accept().await.and_then(|(it, _)| it.set_nodelay(true).map(|()| it)) {
            Ok(stream) => {
                let service = TowerToHyperService::new(router.clone());
                let connection = open.watch(http.serve_connection(TokioIo::new(stream), service));
                tokio::spawn(async move { (connection.await, drop(place)) });
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// The requests to stop.
#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

/// The requests to stop.
#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
