//! Listening, and stopping gracefully.

use std::future::pending;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, oneshot, watch};

use crate::access::Access;
use crate::election::Candidate;
use crate::error::{Result, bad_input, internal};
use crate::routes;
use crate::service::{Coordinator, Ticker};
use crate::tls::Tls;

/// The least is below the 1,024 open files that many systems allow a process.
const CONNECTIONS: RangeInclusive<usize> = 900..=100_100;
const OTHER_FILES: usize = 124;
/// The connections that workers cannot take.
const FOR_CLIENTS: usize = 100;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
const MAX_HEAD_BYTES: usize = 64 << 10;
/// For a request's head, and so also for an idle connection.
const HEAD_TIME: Duration = Duration::from_secs(30);
/// For the requests in progress, once the server is told to stop.
const GRACE: Duration = Duration::from_secs(30);
/// Between two tries for the lead.
const ELECTION_PAUSE: Duration = Duration::from_millis(200);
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

    /// Where a process on this machine reaches it without TLS.
    pub fn local_url(&self) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        format!("http://{address}")
    }

    /// Answers until it catches a signal, and then finishes what it has begun. With a `candidate`, it
    /// goes on with another coordinator whenever the lead changes.
    pub fn run(self, coordinator: Arc<Coordinator>, candidate: Option<Candidate>) {
        self.serve((coordinator, candidate), pending(), GRACE);
    }

    /// Answers on a thread of its own.
    pub fn spawn(self, coordinator: Arc<Coordinator>) -> Running {
        let (stop, stopped) = oneshot::channel();
        let stopped = async { _ = stopped.await };
        let thread = thread::spawn(move || self.serve((coordinator, None), stopped, SHORT_GRACE));
        Running(Some((stop, thread)))
    }

    fn serve(
        self,
        (first, mut candidate): (Arc<Coordinator>, Option<Candidate>),
        end: impl Future<Output = ()>,
        grace: Duration,
    ) {
        let Self { listener, address, access, tls, mut signals, runtime } = self;
        let (places, open) = (most_connections(), GracefulShutdown::new());
        let begin = move |coordinator: Arc<Coordinator>| {
            let (stop, stopping) = watch::channel(());
            let router =
                routes::router(coordinator.clone(), access.clone(), places - FOR_CLIENTS, stopping);
            (Term { ticker: Ticker::start(coordinator.clone()), coordinator, _stop: stop }, router)
        };
        let (mut term, router) = begin(first);
        let ((routers, router), (stop, stopped)) = (watch::channel(router), mpsc::channel::<()>());
        let terms = thread::spawn(move || {
            while stopped.recv_timeout(ELECTION_PAUSE) == Err(RecvTimeoutError::Timeout) {
                let candidate = candidate.as_mut().filter(|_| !term.coordinator.is_leading());
                if let Some((next, router)) =
                    candidate.and_then(|it| it.successor(&term.coordinator)).map(&begin)
                {
                    drop(routers.send_replace(router));
                    std::mem::replace(&mut term, next).ticker.stop();
                }
            }
            // Workers that cannot reach it any more have not failed.
            term.ticker.stop();
        });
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
        drop(stop);
        _ = terms.join();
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

/// The time in which one coordinator answers.
struct Term {
    coordinator: Arc<Coordinator>,
    ticker: Ticker,
    /// Dropping it ends the streams of events, and the holds on reports.
    _stop: watch::Sender<()>,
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

/// Each is an open file, so it first raises the process's limit on those as far as it may.
fn most_connections() -> usize {
    #[cfg(unix)]
    let files = {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
        getrlimit(Resource::Nofile).current.map_or(usize::MAX, |it| it as usize)
    };
    #[cfg(not(unix))]
    let files = usize::MAX;
    files.saturating_sub(OTHER_FILES).clamp(*CONNECTIONS.start(), *CONNECTIONS.end())
}

async fn accept(
    listener: TcpListener,
    places: usize,
    tls: Option<Tls>,
    router: &watch::Receiver<Router>,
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

async fn converse(
    stream: TcpStream,
    tls: Option<Tls>,
    router: watch::Receiver<Router>,
    watcher: Watcher,
) {
    // A connection may outlast a term.
    let service =
        service_fn(move |request| TowerToHyperService::new(router.borrow().clone()).call(request));
    let mut http = http1::Builder::new();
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
