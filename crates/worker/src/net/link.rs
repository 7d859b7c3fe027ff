//! The connection to one peer: its thread sends, measures round trips, and emulates latency.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use tributary_protocol::{HEARTBEAT, Peer, PeerReport};
use zenoh::key_expr::KeyExpr;
use zenoh::{Session, Wait};

use super::session::{hex, plain};
use super::{Exchange, Frame, vivaldi};
use crate::error::Result;
use crate::shared::{lock, spawn};

const PING_EVERY: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = Duration::from_millis(200);
/// Waiting for a core only ever adds to a round trip, so the least of so many counts.
const ROUND_TRIPS_KEPT: usize = 8;

pub(super) struct Link {
    pub(super) peer: Peer,
    mail: mpsc::Sender<Delivery>,
    health: Arc<Mutex<Health>>,
    last_report: Instant,
    silent: Duration,
}

/// What a link's thread is asked to do.
enum Delivery {
    Frame(Passing),
    Close,
}

impl Delivery {
    fn frame(is_outgoing: bool, bytes: Vec<u8>) -> Self {
        Self::Frame(Passing { since: Instant::now(), is_outgoing, bytes })
    }
}

struct Passing {
    since: Instant,
    is_outgoing: bool,
    bytes: Vec<u8>,
}

#[derive(Default)]
struct Health {
    /// Since the last report.
    was_heard: bool,
    round_trips_ms: VecDeque<f64>,
    problem: Option<String>,
}

struct LinkSender {
    peer: Peer,
    exchange: Arc<Exchange>,
    mail: mpsc::Receiver<Delivery>,
    health: Arc<Mutex<Health>>,
    born: Instant,
}

impl Link {
    pub(super) fn open(peer: Peer, exchange: Arc<Exchange>) -> Result<Self> {
        let ((mail, inbox), health) = (mpsc::channel(), Arc::<Mutex<Health>>::default());
        let born = Instant::now();
        let courier =
            LinkSender { peer: peer.clone(), exchange, mail: inbox, health: health.clone(), born };
        let (answers, failed) = (mail.clone(), health.clone());
        spawn("link", move || courier.run(&answers), move |it| lock(&failed).problem = Some(it.0))?;
        Ok(Self { peer, mail, health, last_report: born, silent: Duration::ZERO })
    }

    pub(super) fn send(&self, bytes: Vec<u8>) {
        drop(self.mail.send(Delivery::frame(true, bytes)));
    }

    pub(super) fn report(&mut self) -> PeerReport {
        let mut health = lock(&self.health);
        let passed = std::mem::replace(&mut self.last_report, Instant::now()).elapsed();
        // After a longer pause than this, it is this worker that stood still.
        self.silent += passed.min(HEARTBEAT * 3 / 2);
        if std::mem::take(&mut health.was_heard) {
            self.silent = Duration::ZERO;
        }
        PeerReport {
            node: self.peer.node.clone(),
            rtt_ms: health.least_round_trip_ms(),
            silent_ms: self.silent.as_millis() as u64,
            problem: health.problem.clone(),
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        drop(self.mail.send(Delivery::Close));
    }
}

impl Health {
    fn least_round_trip_ms(&self) -> Option<f64> {
        self.round_trips_ms.iter().copied().reduce(f64::min)
    }
}

impl LinkSender {
    fn run(self, answers: &mpsc::Sender<Delivery>) -> Result<()> {
        loop {
            match self.connect(answers.clone()) {
                Ok((session, key)) => {
                    lock(&self.health).problem = None;
                    self.carry(&session, &key);
                    // It would reconnect otherwise.
                    return session.close().wait().map_err(plain);
                }
                Err(error) => lock(&self.health).problem = Some(error.0),
            }
            std::thread::sleep(RETRY_AFTER);
            // Channels send again what is dropped here.
            if self.mail.try_iter().any(|mail| matches!(mail, Delivery::Close)) {
                return Ok(());
            }
        }
    }

    fn connect(&self, answers: mpsc::Sender<Delivery>) -> Result<(Session, KeyExpr<'static>)> {
        let session = self.exchange.credentials.connect(&self.peer.address)?;
        let pair = format!("{}/{}", hex(&self.peer.node), hex(&self.exchange.node));
        let subscriber = session.declare_subscriber(format!("back/{pair}"));
        let subscriber = subscriber.callback(move |sample| {
            drop(answers.send(Delivery::frame(false, sample.payload().to_bytes().into_owned())));
        });
        subscriber.background().wait().map_err(plain)?;
        let key = session.declare_keyexpr(format!("to/{pair}")).wait().map_err(plain)?;
        Ok((session, key))
    }

    /// Until the link is closed. Frames of both directions wait out the delay in one queue.
    fn carry(&self, session: &Session, key: &KeyExpr) {
        let delay = Duration::try_from_secs_f64(self.peer.delay_ms / 1000.0).unwrap_or_default();
        let (mut passing, mut next_ping) = (VecDeque::<Passing>::new(), Instant::now());
        loop {
            let now = Instant::now();
            if now >= next_ping {
                let bytes = Frame::Ping((now - self.born).as_micros() as u64).encode(&[]);
                passing.push_back(Passing { since: now, is_outgoing: true, bytes });
                next_ping = now + PING_EVERY;
            }
            while let Some(frame) = passing.pop_front_if(|frame| frame.since.elapsed() >= delay) {
                if frame.is_outgoing {
                    // Whatever this loses, channels send again.
                    drop(session.put(key, frame.bytes).wait());
                } else {
                    self.take_answer(&frame.bytes, frame.since + delay);
                }
            }
            let first = passing.front().map(|frame| delay.saturating_sub(frame.since.elapsed()));
            let wait = next_ping.saturating_duration_since(Instant::now());
            match self.mail.recv_timeout(wait.min(first.unwrap_or(wait))) {
                Ok(Delivery::Frame(frame)) => passing.push_back(frame),
                Ok(Delivery::Close) => return,
                Err(_) => {}
            }
        }
    }

    fn take_answer(&self, bytes: &[u8], arrived: Instant) {
        let mut health = lock(&self.health);
        health.was_heard = true;
        match Frame::decode(bytes) {
            Some((Frame::Pong(sent_us, theirs), _)) => {
                let round_trip =
                    (arrived - self.born).saturating_sub(Duration::from_micros(sent_us));
                if health.round_trips_ms.len() == ROUND_TRIPS_KEPT {
                    health.round_trips_ms.pop_front();
                }
                health.round_trips_ms.push_back(round_trip.as_secs_f64() * 1000.0);
                let latency_ms = health.least_round_trip_ms().unwrap_or_default() / 2.0;
                let mut own = lock(&self.exchange.coordinate);
                *own = (vivaldi::moved(own.0, theirs, latency_ms), true);
            }
            Some((frame, payload)) => self.exchange.deliver(frame, payload),
            None => {}
        }
    }
}
