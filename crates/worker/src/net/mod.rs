//! The data plane. A worker has one Zenoh session that others connect to, and one to each peer, so
//! every link of a plan is a connection of its own. Receipts go back over the same connection.
//!
//! Frames go out under `to/RECEIVER/SENDER`, and answers under `back/RECEIVER/SENDER`.

mod frame;
mod link;
mod session;
mod vivaldi;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, mpsc};

use tributary_protocol::{Coordinate, Peer, PeerReport};
use zenoh::Wait;

pub(crate) use self::frame::{Frame, TaskKey};
use self::link::Link;
use self::session::{Credentials, hex, plain};
use crate::error::Result;
use crate::settings::Settings;
use crate::shared::{Event, Mailbox, lock, spawn};

/// Answers beyond so many are dropped. All are repeated.
const MOST_ANSWERS_WAITING: usize = 16_384;

pub(crate) struct Net {
    exchange: Arc<Exchange>,
    /// Each with its sender's part of the key.
    answers: mpsc::SyncSender<(String, Vec<u8>)>,
    links: Mutex<HashMap<String, Link>>,
    reach: HashMap<String, String>,
    pub(crate) address: SocketAddr,
}

/// What the network's threads share.
struct Exchange {
    node: String,
    credentials: Credentials,
    tasks: Mutex<HashMap<TaskKey, Mailbox>>,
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
            Frame::Ping(_) | Frame::Pong(..) => return,
        };
        if let Some(mailbox) = lock(&self.tasks).get(&task) {
            mailbox.post(event);
        }
    }
}

impl Net {
    pub(crate) fn open(settings: &Settings, random: u64) -> Result<Self> {
        let credentials = Credentials::of(settings);
        let (session, address) = credentials.listen(settings.listen)?;
        let coordinate = Mutex::new((vivaldi::first(random), false));
        let (node, tasks) = (settings.node.clone(), Mutex::default());
        let exchange = Arc::new(Exchange { node, credentials, tasks, coordinate });
        let (answers, waiting) = mpsc::sync_channel::<(String, Vec<u8>)>(MOST_ANSWERS_WAITING);
        let (own, inbox, pongs) = (hex(&settings.node), exchange.clone(), answers.clone());
        // Blocking in here would stall the session.
        let subscriber = session.declare_subscriber(format!("to/{own}/*"));
        let subscriber =
            subscriber.callback(move |sample| match Frame::decode(&sample.payload().to_bytes()) {
                Some((Frame::Ping(sent_us), _)) => {
                    let sender = sample.key_expr().as_str().rsplit('/').next().unwrap_or_default();
                    let pong = Frame::Pong(sent_us, lock(&inbox.coordinate).0).encode(&[]);
                    drop(pongs.try_send((sender.to_owned(), pong)));
                }
                Some((frame, payload)) => inbox.deliver(frame, payload),
                None => {}
            });
        subscriber.background().wait().map_err(plain)?;
        let answer = move || {
            for (sender, bytes) in waiting {
                drop(session.put(format!("back/{own}/{sender}"), bytes).wait());
            }
            Ok(())
        };
        spawn("answers", answer, |error| tracing::error!("{error}"))?;
        let reach = settings.reach.iter().cloned().collect();
        Ok(Self { exchange, answers, links: Mutex::default(), reach, address })
    }

    /// Keeps connections to exactly these.
    pub(crate) fn connect(&self, peers: &[Peer]) -> Result<()> {
        let mut links = lock(&self.links);
        let mut before = std::mem::take(&mut *links);
        for peer in peers {
            let address = self.reach.get(&peer.node).unwrap_or(&peer.address).clone();
            let peer = Peer { address, ..peer.clone() };
            let link = match before.remove(&peer.node).filter(|link| link.peer == peer) {
                Some(link) => link,
                None => Link::open(peer, self.exchange.clone())?,
            };
            links.insert(link.peer.node.clone(), link);
        }
        Ok(())
    }

    pub(crate) fn attach(&self, task: TaskKey, mailbox: Mailbox) {
        lock(&self.exchange.tasks).insert(task, mailbox);
    }

    pub(crate) fn detach(&self, task: TaskKey) {
        lock(&self.exchange.tasks).remove(&task);
    }

    /// To a peer. It may be lost.
    pub(crate) fn send(&self, node: &str, frame: Vec<u8>) {
        if let Some(link) = lock(&self.links).get(node) {
            link.send(frame);
        }
    }

    /// To a worker whose peer this one is. It may be lost.
    pub(crate) fn reply(&self, node: &str, frame: Vec<u8>) {
        drop(self.answers.try_send((hex(node), frame)));
    }

    pub(crate) fn coordinate(&self) -> Option<Coordinate> {
        let (coordinate, is_measured) = *lock(&self.exchange.coordinate);
        is_measured.then_some(coordinate)
    }

    pub(crate) fn report(&self) -> Vec<PeerReport> {
        let mut peers: Vec<_> = lock(&self.links).values_mut().map(Link::report).collect();
        peers.sort_by(|one, other| one.node.cmp(&other.node));
        peers
    }
}
