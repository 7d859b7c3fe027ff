//! The data plane. Every link of a plan is one TCP connection, which the sender opens and all its
//! queries share. Receipts go back over the same connection.

mod frame;
mod link;
mod listener;
mod session;
mod vivaldi;

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::net::TcpListener;
use tokio::sync::mpsc::UnboundedSender;
use tributary_protocol::{Coordinate, Peer, PeerReport};

pub(crate) use self::frame::{Frame, TaskKey};
use self::link::Link;
use self::session::Credentials;
pub(crate) use self::session::steady;
use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::shared::{Event, Mailbox, NETWORK, lock};

pub(crate) struct Net {
    exchange: Arc<Exchange>,
    links: Mutex<BTreeMap<String, Link>>,
    reach: HashMap<String, String>,
    heartbeat: Duration,
    pub(crate) address: SocketAddr,
}

/// What all connections share.
struct Exchange {
    credentials: Credentials,
    tasks: Mutex<HashMap<TaskKey, Mailbox>>,
    /// The way back to each node that has connected.
    answers: Mutex<HashMap<String, UnboundedSender<Vec<u8>>>>,
    /// With whether it rests on a measurement yet.
    coordinate: Mutex<(Coordinate, bool)>,
}

impl Exchange {
    /// Frames for a task that is not here belong to an epoch that is over.
    fn deliver(&self, frame: Frame, payload: &[u8]) {
        let (task, event) = match frame {
            Frame::Downstream(task, edge, head) => {
                (task, Event::Downstream(edge, head, payload.to_vec()))
            }
            Frame::Receipt(task, edge, receipt) => (task, Event::Receipt(edge, receipt)),
            _ => return,
        };
        if let Some(mailbox) = lock(&self.tasks).get(&task) {
            mailbox.post(event);
        }
    }

    fn wake_tasks(&self) {
        lock(&self.tasks).values().for_each(Mailbox::wake);
    }
}

impl Net {
    pub(crate) fn open(settings: &Settings, random: u64) -> Result<Self> {
        let (credentials, wanted) = (Credentials::of(settings)?, settings.listen);
        let refused =
            |why| Error(format!("cannot listen on {wanted}: {why}; choose another with --listen"));
        let listener = NETWORK.block_on(TcpListener::bind(wanted)).map_err(refused)?;
        let address = listener.local_addr().map_err(refused)?;
        let (coordinate, (tasks, answers)) =
            (Mutex::new((vivaldi::first(random), false)), Default::default());
        let exchange = Arc::new(Exchange { credentials, tasks, answers, coordinate });
        NETWORK.spawn(listener::listen(listener, exchange.clone()));
        let (reach, heartbeat) = (settings.reach.iter().cloned().collect(), settings.heartbeat);
        Ok(Self { exchange, links: Mutex::default(), reach, heartbeat, address })
    }

    /// Keeps connections to exactly these.
    pub(crate) fn connect(&self, peers: &[Peer]) {
        let mut links = lock(&self.links);
        let mut before = std::mem::take(&mut *links);
        for peer in peers {
            let address = self.reach.get(&peer.node).unwrap_or(&peer.address).clone();
            let peer = Peer { address, ..peer.clone() };
            let kept = before.remove(&peer.node).filter(|link| *link.peer() == peer);
            links.insert(
                peer.node.clone(),
                kept.unwrap_or_else(|| Link::open(peer, self.exchange.clone())),
            );
        }
    }

    pub(crate) fn attach(&self, task: TaskKey, mailbox: Mailbox) {
        lock(&self.exchange.tasks).insert(task, mailbox);
    }

    pub(crate) fn detach(&self, task: TaskKey) {
        lock(&self.exchange.tasks).remove(&task);
    }

    /// When the present connection to a peer was opened, if there is one. A new one wakes all tasks.
    pub(crate) fn connected_at(&self, node: &str) -> Option<Instant> {
        lock(&self.links).get(node)?.connected_at()
    }

    /// To a peer. It is lost if the connection breaks.
    pub(crate) fn send(&self, node: &str, task: TaskKey, frame: Vec<u8>) {
        if let Some(link) = lock(&self.links).get(node) {
            link.send(task, frame);
        }
    }

    /// To a worker whose peer this one is. It may be lost too.
    pub(crate) fn reply(&self, node: &str, frame: Vec<u8>) {
        if let Some(answers) = lock(&self.exchange.answers).get(node) {
            drop(answers.send(frame));
        }
    }

    pub(crate) fn coordinate(&self) -> Option<Coordinate> {
        let (coordinate, is_measured) = *lock(&self.exchange.coordinate);
        is_measured.then_some(coordinate)
    }

    pub(crate) fn report(&self) -> Vec<PeerReport> {
        lock(&self.links).values_mut().map(|link| link.report(self.heartbeat)).collect()
    }
}
