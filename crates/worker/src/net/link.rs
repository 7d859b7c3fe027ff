//! The connection to one peer: it sends, measures round trips, and emulates latency.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::time::sleep;
use tokio_util::bytes::Bytes;
use tributary_protocol::{HEARTBEAT, Peer, PeerReport};

use super::session::Connection;
use super::{Exchange, Frame, TaskKey, vivaldi};
use crate::error::{Error, Result};
use crate::shared::{NETWORK, lock};

const RETRY_AFTER: Duration = Duration::from_millis(200);
/// A connection is opened anew if it is silent for this long, beside a few pings and round trips.
const DEAD_AFTER: Duration = Duration::from_secs(5);
/// Waiting for a core only ever adds to a round trip, so the least of so many counts.
const ROUND_TRIPS_KEPT: usize = 8;

pub(super) struct Link {
    courier: Arc<Courier>,
    task: tokio::task::AbortHandle,
    last_report: Instant,
    silent: Duration,
}

struct Courier {
    peer: Peer,
    exchange: Arc<Exchange>,
    mail: UnboundedSender<Passing>,
    health: Mutex<Health>,
    born: Instant,
}

/// A frame that waits out the emulated latency.
struct Passing {
    since: Instant,
    /// It is dropped if that has stopped meanwhile.
    task: Option<TaskKey>,
    bytes: Bytes,
}

#[derive(Default)]
struct Health {
    connected_at: Option<Instant>,
    /// Since the last report.
    was_heard: bool,
    /// Since when an answer is due.
    asked: Option<Instant>,
    round_trips_ms: VecDeque<f64>,
    problem: Option<String>,
}

impl Link {
    pub(super) fn open(peer: Peer, exchange: Arc<Exchange>) -> Self {
        let ((mail, outgoing), born) = (mpsc::unbounded_channel(), Instant::now());
        let health = Mutex::new(Health { asked: Some(born), ..Health::default() });
        let courier = Arc::new(Courier { peer, exchange, mail, health, born });
        let task = NETWORK.spawn(courier.clone().run(outgoing)).abort_handle();
        Self { courier, task, last_report: born, silent: Duration::ZERO }
    }

    pub(super) fn peer(&self) -> &Peer {
        &self.courier.peer
    }

    pub(super) fn connected_at(&self) -> Option<Instant> {
        lock(&self.courier.health).connected_at
    }

    pub(super) fn send(&self, task: TaskKey, bytes: Vec<u8>) {
        self.courier.post(Some(task), bytes);
    }

    pub(super) fn report(&mut self, heartbeat: Duration) -> PeerReport {
        let mut health = lock(&self.courier.health);
        let passed = std::mem::replace(&mut self.last_report, Instant::now()).elapsed();
        // After a longer pause than this, it is this worker that stood still.
        self.silent += passed.min(heartbeat * 3 / 2);
        let is_due = health.asked.is_some_and(|since| since.elapsed() > heartbeat / 4);
        if std::mem::take(&mut health.was_heard) || !is_due {
            self.silent = Duration::ZERO;
        }
        PeerReport {
            node: self.peer().node.clone(),
            rtt_ms: health.least_round_trip_ms(),
            silent_ms: self.silent.as_millis() as u64,
            problem: health.problem.clone(),
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Health {
    fn least_round_trip_ms(&self) -> Option<f64> {
        self.round_trips_ms.iter().copied().reduce(f64::min)
    }
}

impl Courier {
    fn post(&self, task: Option<TaskKey>, bytes: Vec<u8>) {
        drop(self.mail.send(Passing { since: Instant::now(), task, bytes: bytes.into() }));
    }

    fn between_pings(&self) -> Duration {
        Duration::from_millis(self.peer.ping_ms).max(HEARTBEAT)
    }

    fn delay(&self) -> Duration {
        Duration::try_from_secs_f64(self.peer.delay_ms / 1000.0).unwrap_or_default()
    }

    async fn run(self: Arc<Self>, mut outgoing: UnboundedReceiver<Passing>) {
        let mut pause = RETRY_AFTER;
        loop {
            let ending = match self.exchange.credentials.connect(&self.peer).await {
                Ok(connection) => self.carry(connection, &mut outgoing).await,
                Err(error) => Err(error),
            };
            let was_well = {
                let mut health = lock(&self.health);
                health.connected_at = None;
                health.asked.get_or_insert_with(Instant::now);
                let problem = ending.err().map_or("it has closed the connection".into(), |it| it.0);
                health.problem.replace(problem).is_none()
            };
            pause = if was_well { RETRY_AFTER } else { self.between_pings().min(2 * pause) };
            sleep(pause).await;
        }
    }

    /// Until the connection breaks.
    async fn carry(
        &self,
        connection: Connection,
        outgoing: &mut UnboundedReceiver<Passing>,
    ) -> Result<()> {
        // Channels send again what is dropped here.
        while outgoing.try_recv().is_ok() {}
        lock(&self.health).connected_at = Some(Instant::now());
        self.exchange.wake_tasks();
        let ((mut out, mut frames), (arrivals, mut arrived)) =
            (connection.split(), mpsc::unbounded_channel());
        let write = async {
            while let Some(Passing { since, task, bytes }) = outgoing.recv().await {
                if since.elapsed() < self.delay() {
                    out.flush().await?;
                    sleep(self.delay().saturating_sub(since.elapsed())).await;
                }
                if task.is_none_or(|task| lock(&self.exchange.tasks).contains_key(&task)) {
                    out.feed(bytes).await?;
                }
                if outgoing.is_empty() {
                    out.flush().await?;
                }
            }
            std::io::Result::Ok(())
        };
        let read = async {
            loop {
                let round_trip = Duration::from_secs_f64(
                    lock(&self.health).least_round_trip_ms().unwrap_or(0.0) / 1000.0,
                );
                let patience =
                    DEAD_AFTER + 2 * self.between_pings() + 4 * round_trip.max(self.delay());
                let frame = tokio::time::timeout(patience, frames.next()).await;
                let Some(frame) = frame.map_err(|_| Error::new("it has stopped answering"))? else {
                    return Ok(());
                };
                let bytes = frame.map_err(Error::new)?;
                if let Some((Frame::Refusal(reason), _)) = Frame::decode(&bytes) {
                    return Err(Error(reason));
                }
                drop(arrivals.send((Instant::now(), bytes)));
            }
        };
        let take = async {
            while let Some((since, bytes)) = arrived.recv().await {
                if since.elapsed() < self.delay() {
                    sleep(self.delay().saturating_sub(since.elapsed())).await;
                }
                self.take_answer(&bytes, since + self.delay());
            }
        };
        let ping = async {
            loop {
                lock(&self.health).asked.get_or_insert_with(Instant::now);
                self.post(None, Frame::Ping(self.born.elapsed().as_micros() as u32).encode(&[]));
                sleep(self.between_pings()).await;
            }
        };
        tokio::select! {
            written = write => written.map_err(Error::new),
            ending = read => ending,
            () = take => Ok(()),
            never = ping => never,
        }
    }

    fn take_answer(&self, bytes: &[u8], arrived: Instant) {
        let mut health = lock(&self.health);
        (health.was_heard, health.asked, health.problem) = (true, None, None);
        match Frame::decode(bytes) {
            Some((Frame::Pong(sent_us, theirs), _)) => {
                let round_trip_us =
                    ((arrived - self.born).as_micros() as u32).wrapping_sub(sent_us);
                if health.round_trips_ms.len() == ROUND_TRIPS_KEPT {
                    health.round_trips_ms.pop_front();
                }
                health.round_trips_ms.push_back(f64::from(round_trip_us) / 1000.0);
                let latency_ms = health.least_round_trip_ms().unwrap_or_default() / 2.0;
                let mut own = lock(&self.exchange.coordinate);
                *own = (vivaldi::moved(own.0, theirs, latency_ms), true);
            }
            Some((frame, payload)) => self.exchange.deliver(frame, payload),
            None => {}
        }
    }
}
