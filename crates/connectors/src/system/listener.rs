//! A port that serves HTTP. The queries of a worker that name the same address share it.

use std::any::Any;
use std::io::{self, ErrorKind};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};

use axum::Router;
use axum::extract::Request;
use axum::response::Response;
use tokio::sync::oneshot;

use crate::Error;
use crate::common::{RETRY, lock};

/// The port may still be held by a listener that is closing.
const BIND_ATTEMPTS: usize = 8;

/// By address. A port belongs to the process, so this does too.
static OPEN: Mutex<Vec<(String, Weak<dyn Any + Send + Sync>)>> = Mutex::new(Vec::new());

/// One query's part in a port.
pub(crate) trait Member: Send + Sync + Sized + 'static {
    /// Answers for all that have joined.
    fn answer(all: Vec<Arc<Self>>, request: Request) -> impl Future<Output = Response> + Send;
}

/// The port closes when the last clone is dropped.
pub(crate) struct Listener<M> {
    members: Arc<Mutex<Vec<Weak<M>>>>,
    server: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
    pub(crate) is_loopback: bool,
}

impl<M: Member> Listener<M> {
    pub(crate) fn join(address: &str, member: &Arc<M>) -> Result<Arc<Self>, Error> {
        let mut open = lock(&OPEN);
        open.retain(|(_, listener)| listener.strong_count() > 0);
        let Some(shared) = open.iter().find(|it| it.0 == address).and_then(|it| it.1.upgrade())
        else {
            let new = Arc::new(bind(address, || Self::open(address, member))?);
            open.push((address.to_owned(), Arc::downgrade(&new) as _));
            return Ok(new);
        };
        let listener: Arc<Self> = shared.downcast().map_err(|_| {
            Error(format!("cannot listen on {address}: a source and a sink both name it"))
        })?;
        let mut members = lock(&listener.members);
        members.retain(|member| member.strong_count() > 0);
        members.push(Arc::downgrade(member));
        drop(members);
        Ok(listener)
    }

    fn open(address: &str, first: &Arc<M>) -> io::Result<Self> {
        let socket = TcpListener::bind(address)?;
        let is_loopback = socket.local_addr()?.ip().to_canonical().is_loopback();
        socket.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let socket = runtime.block_on(async { tokio::net::TcpListener::from_std(socket) })?;
        let members = Arc::new(Mutex::new(vec![Arc::downgrade(first)]));
        let known = members.clone();
        let router = Router::new().fallback(move |request: Request| {
            M::answer(lock(&known).iter().filter_map(Weak::upgrade).collect(), request)
        });
        let (stop, stopped) = oneshot::channel();
        let serve = async move {
            tokio::select! {
                _ = axum::serve(socket, router) => {}
                _ = stopped => {}
            }
        };
        let thread =
            thread::Builder::new().name("http".into()).spawn(move || runtime.block_on(serve))?;
        Ok(Self { members, server: Some((stop, thread)), is_loopback })
    }
}

/// Tries to take a port, and waits a little for one that is in use.
pub(crate) fn bind<T>(
    address: &str,
    mut attempt: impl FnMut() -> io::Result<T>,
) -> Result<T, Error> {
    for _ in 0..BIND_ATTEMPTS {
        match attempt() {
            Err(cause) if cause.kind() == ErrorKind::AddrInUse => thread::sleep(RETRY),
            outcome => {
                return outcome
                    .map_err(|cause| Error(format!("cannot listen on {address}: {cause}")));
            }
        }
    }
    let holders = "by another program, or by another source or node on this machine";
    Err(Error(format!("cannot listen on {address}: it is in use, {holders}")))
}

impl<M> Drop for Listener<M> {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.server.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}
