//! Listening, and stopping gracefully.

use std::future::pending;
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fs, io};

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, oneshot, watch};

use crate::access::Access;
use crate::error::{Result, bad_input, internal};
use crate::routes;
use crate::service::{Coordinator, Ticker};
use crate::tls::Tls;

/// The least is below the 1,024 open files that many systems allow a process.
const CONNECTIONS: RangeInclusive<usize> = 900..=4100;
const OTHER_FILES: usize = 124;
/// The connections that workers cannot take.
const FOR_CLIENTS: usize = 100;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const MAX_HEAD_BYTES: usize = 64 << 10;
/// For a request's head, and so also for an idle connection.
const HEAD_TIME: Duration = Duration::from_secs(30);
/// For the requests in progress, once the server is told to stop.
const GRACE: Duration = Duration::from_secs(30);
const SHORT_GRACE: Duration = Duration::from_millis(200);

/// An address that has been taken, and does not answer yet.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    access: Access,
    tls: Option<Tls>,
    signals: Option<Signals>,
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
        Ok(Self { listener, address, access, tls: None, signals: None, runtime })
    }

    /// Speaks TLS, and nothing else.
    #[must_use]
    pub fn secured(mut self, tls: Tls) -> Self {
        (self.tls, self.access.is_secure) = (Some(tls), true);
        self
    }

    /// From now on, an interrupt or a request to terminate stops the server and not the process.
    pub fn catching_signals(self) -> Result<Self> {
        let signals = self.runtime.block_on(async { Signals::new() }).map_err(internal)?;
        Ok(Self { signals: Some(signals), ..self })
    }

    /// Where it listens, with the port that the system chose.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Answers until it catches a signal, and then finishes what it has begun.
    pub fn run(self, coordinator: Coordinator) {
        self.serve(Arc::new(coordinator), pending(), GRACE);
    }

    /// Answers on a thread of its own.
    pub fn spawn(self, coordinator: Arc<Coordinator>) -> Running {
        let (stop, stopped) = oneshot::channel();
        let stopped = async { _ = stopped.await };
        let thread = thread::spawn(move || self.serve(coordinator, stopped, SHORT_GRACE));
        Running(Some((stop, thread)))
    }

    fn serve(self, coordinator: Arc<Coordinator>, end: impl Future<Output = ()>, grace: Duration) {
        let Self { listener, address, access, tls, mut signals, runtime } = self;
        let ((stop, stopping), places) = (watch::channel(()), most_connections());
        let router = routes::router(coordinator.clone(), access, places - FOR_CLIENTS, stopping);
        let (ticker, open) = (Ticker::start(coordinator), GracefulShutdown::new());
        let mut signal = async || match &mut signals {
            Some(signals) => signals.next().await,
            None => pending().await,
        };
        tracing::info!(%address, "listening");
        runtime.block_on(async {
            tokio::select! {
                () = accept(listener, places, tls, &router, &open) => {}
                () = signal() => {}
                () = end => {}
            }
        });
        tracing::info!("stopping");
        // Workers that cannot reach it any more have not failed.
        ticker.stop();
        drop(stop);
        runtime.block_on(async {
            tokio::select! {
                _ = tokio::time::timeout(grace, open.shutdown()) => {}
                () = signal() => {}
            }
        });
        drop(router);
        // A placement that nobody waits for any more need not finish.
        runtime.shutdown_timeout(Duration::from_secs(1));
    }
}

/// A server on its thread. Dropping this stops it, and waits for that.
pub struct Running(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Drop for Running {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

/// Each is an open file. Only Linux says how many of those it allows without unsafe code.
fn most_connections() -> usize {
    let limits = fs::read_to_string("/proc/self/limits").unwrap_or_default();
    let line = limits.lines().find_map(|line| line.strip_prefix("Max open files"));
    let files = line.and_then(|line| line.split_whitespace().next()?.parse::<usize>().ok());
    files.unwrap_or(0).saturating_sub(OTHER_FILES).clamp(*CONNECTIONS.start(), *CONNECTIONS.end())
}

async fn accept(
    listener: TcpListener,
    places: usize,
    tls: Option<Tls>,
    router: &Router,
    open: &GracefulShutdown,
) {
    let places = Arc::new(Semaphore::new(places));
    while let Ok(place) = places.clone().acquire_owned().await {
        match listener.accept().await.and_then(|(it, _)| it.set_nodelay(true).map(|()| it)) {
            Ok(stream) => {
                let connection = converse(stream, tls.clone(), router.clone(), open.watcher());
                tokio::spawn(async move { (connection.await, drop(place)) });
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn converse(stream: TcpStream, tls: Option<Tls>, router: Router, watcher: Watcher) {
    let (mut http, service) = (http1::Builder::new(), TowerToHyperService::new(router));
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD_BYTES);
    let Some(Tls(acceptor)) = tls else {
        return drop(watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await);
    };
    match tokio::time::timeout(HANDSHAKE_TIME, acceptor.accept(stream)).await {
        Ok(Ok(it)) => drop(watcher.watch(http.serve_connection(TokioIo::new(it), service)).await),
        Ok(Err(error)) => tracing::info!(%error, "a TLS handshake has failed"),
        Err(_) => tracing::info!("a TLS handshake took too long"),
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
