//! The conversation with the coordinator. Each side says only what has changed since the last exchange.

mod choice;
mod client;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tributary_protocol::{
    Coordinate, HEARTBEAT, Lead, Orders, Progress, Report, RunId, Standing, Update,
    coordinator_url, patch,
};

use self::choice::Choice;
use self::client::Client;
pub(crate) use self::client::OrdersError;
use crate::chunk::now_us;
use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::shared::{FleetClock, PATIENCE, TASKS};

/// For an answer, beside the hold. It doubles while answers are too long for it.
const ANSWER_TIME: Duration = Duration::from_secs(10);
/// The same while there is another coordinator to ask.
const HURRIED_TIME: Duration = Duration::from_secs(3);
/// Half of what the thinnest link carries.
const LEAST_BYTES_PER_S: usize = 1000;
const ROUND_TRIPS_KEPT: usize = 6;
/// Results in a report may make its round trip this long, and take so many bytes.
const SPARE_MS: u64 = 400;
const MOST_ROOM: usize = 128 << 10;

pub(crate) struct Control {
    client: Client,
    choice: Choice,
    clock: Arc<FleetClock>,
    heartbeat: Duration,
    answer_time: Duration,
    /// The last report, if the coordinator has it.
    told: Option<Report>,
    /// The standing orders as they came, and their version, which is 0 until there are any.
    standing: (u64, Value),
    round_trips_ms: VecDeque<u64>,
    skew_ms: Option<i64>,
    /// The bytes of results that the next report may carry.
    pub(crate) room: usize,
}

/// What is new in an answer.
#[derive(Default)]
pub(crate) struct News {
    pub(crate) standing: Option<Standing>,
    pub(crate) leads: Vec<(RunId, Lead)>,
    pub(crate) progress: Vec<(RunId, Progress)>,
}

impl Control {
    pub(crate) fn new(settings: &Settings, clock: Arc<FleetClock>) -> Result<Self> {
        let (client, heartbeat) = (Client::new(settings)?, settings.heartbeat);
        let urls = settings
            .coordinators
            .iter()
            .map(|it| coordinator_url(it, settings.authority.is_some() || settings.trusts_system));
        let choice = Choice::among(urls.collect::<std::result::Result<_, _>>().map_err(Error)?);
        let (told, standing, round_trips_ms, skew_ms) = Default::default();
        Ok(Self {
            client,
            choice,
            clock,
            heartbeat,
            answer_time: ANSWER_TIME,
            told,
            standing,
            round_trips_ms,
            skew_ms,
            room: 0,
        })
    }

    /// Whether the coordinator has taken the last report.
    pub(crate) fn was_heard(&self) -> bool {
        self.told.is_some()
    }

    /// The worker has dropped its orders.
    pub(crate) fn forget(&mut self) {
        self.standing = Default::default();
    }

    /// If this does not arrive, the worker's silence will say the same.
    pub(crate) fn leave(&self, report: Report) {
        let report = Report { is_leaving: true, seen: self.standing.0, ..report };
        drop(
            self.client
                .exchange((self.choice.url(), json!(report).to_string().as_bytes()), 4 * HEARTBEAT),
        );
    }

    /// Reports, and waits for the answer. There is no news if `stop` is set meanwhile.
    pub(crate) fn exchange(
        &mut self,
        report: Report,
        stop: &AtomicBool,
    ) -> std::result::Result<News, OrdersError> {
        let round_trip_ms = self.round_trip_ms();
        let mut report =
            Report { seen: self.standing.0, round_trip_ms, skew_ms: self.skew_ms, ..report };
        let body = match self.told.take() {
            Some(told) => json!(update(told, &mut report)),
            None => json!(report),
        };
        let (body, client, (sender, answer)) =
            (body.to_string(), self.client.clone(), mpsc::channel());
        // A frozen leader closes no connection, and its successor must hear from this worker soon.
        let hurried = HURRIED_TIME + Duration::from_millis(4 * round_trip_ms);
        let is_hurried = self.choice.has_another() && self.answer_time == ANSWER_TIME;
        let patience = self.heartbeat
            + if is_hurried { hurried.min(ANSWER_TIME) } else { self.answer_time }
            + Duration::from_secs((body.len() / LEAST_BYTES_PER_S) as u64).min(12 * ANSWER_TIME);
        let (sent, url) = (Instant::now(), self.choice.url().to_owned());
        let (bytes, room) = (body.len(), std::mem::take(&mut self.room));
        TASKS.spawn_blocking(move || {
            sender.send(client.exchange((&url, body.as_bytes()), patience)).is_ok()
        });
        let orders = loop {
            match answer.recv_timeout(PATIENCE) {
                Ok(orders) => break orders,
                Err(mpsc::RecvTimeoutError::Timeout) if !stop.load(Ordering::Acquire) => {}
                Err(_) => return Ok(News::default()),
            }
        };
        if let Err(OrdersError::Slow(_)) = orders {
            self.answer_time = (2 * self.answer_time).min(64 * ANSWER_TIME);
        }
        let deposed =
            || OrdersError::Away(Error::new("a coordinator that has lost the lead gives orders"));
        let orders = orders
            .and_then(|it| if self.choice.admits(it.fence) { Ok(it) } else { Err(deposed()) });
        if let Err(OrdersError::Away(_) | OrdersError::Refused(_)) = orders {
            self.choice.move_on(sent.elapsed() >= patience);
        }
        let orders = orders?;
        self.answer_time = ANSWER_TIME;
        // It grows to at most four times what has just gone through, so a thin link is never flooded.
        self.room = match self.measure(&orders, sent.elapsed()) {
            ms @ ..=SPARE_MS => {
                room.max(bytes * SPARE_MS as usize / ms.max(SPARE_MS / 4) as usize).min(MOST_ROOM)
            }
            _ => room / 4,
        };
        self.told = Some(report).filter(|_| !orders.wants_whole);
        self.read(orders)
    }

    fn read(
        &mut self,
        Orders { version, standing, is_patch, leads, progress, .. }: Orders,
    ) -> std::result::Result<News, OrdersError> {
        let Some(news) = standing else { return Ok(News { standing: None, leads, progress }) };
        let (_, mut known) = std::mem::take(&mut self.standing);
        let whole =
            if is_patch { patch::apply(&mut known, news).map(|()| known) } else { Some(news) };
        let standing = whole.as_ref().and_then(|whole| Standing::deserialize(whole).ok());
        let unreadable =
            || OrdersError::Refused(Error::new("the orders are those of a much later release"));
        let standing = Some(standing.ok_or_else(unreadable)?);
        self.standing = (version, whole.unwrap_or_default());
        Ok(News { standing, leads, progress })
    }

    /// Returns the round trip.
    fn measure(&mut self, orders: &Orders, took: Duration) -> u64 {
        let held = orders.held_ms.map_or(self.heartbeat, Duration::from_millis);
        let round_trip_ms = took.saturating_sub(held).as_millis() as u64;
        self.round_trips_ms.push_back(round_trip_ms);
        self.round_trips_ms.drain(..self.round_trips_ms.len().saturating_sub(ROUND_TRIPS_KEPT));
        // The answer left somewhere in the round trip, and a clock that is taken for behind does no harm.
        self.clock.set(orders.now_ms.saturating_add_signed(orders.median_ms), round_trip_ms);
        let skew_ms = (now_us() / 1000).wrapping_sub(orders.now_ms + round_trip_ms / 2) as i64;
        if self.skew_ms.is_none_or(|known| known.abs_diff(skew_ms) > 100 + round_trip_ms / 2) {
            self.skew_ms = Some(skew_ms);
        }
        round_trip_ms
    }

    /// The second longest of the last few, since one may have been a pause. 0 if it is short.
    fn round_trip_ms(&self) -> u64 {
        let mut sorted = Vec::from(self.round_trips_ms.clone());
        sorted.sort_unstable();
        let (ms, beat) = (
            sorted.get(sorted.len().saturating_sub(2)).copied().unwrap_or(0),
            HEARTBEAT.as_millis() as u64,
        );
        if ms > beat { ms.next_multiple_of(beat) } else { 0 }
    }
}

/// Measurements that have hardly moved keep their last values, so that an idle worker has nothing to say.
fn update(told: Report, report: &mut Report) -> Update {
    let is_near = |old: f64, new: f64, noise: f64| (old - new).abs() <= noise + 0.02 * old.abs();
    if is_near(told.memory_bytes as f64, report.memory_bytes as f64, 1e6) {
        report.memory_bytes = told.memory_bytes;
    }
    let is_still = |(old, new): (Coordinate, Coordinate)| {
        let figures = |it: Coordinate| [it.position[0], it.position[1], it.height, 10.0 * it.error];
        figures(old).into_iter().zip(figures(new)).all(|(old, new)| is_near(old, new, 0.5))
    };
    if told.coordinate.zip(report.coordinate).is_some_and(is_still) {
        report.coordinate = told.coordinate;
    }
    for (old, new) in
        told.peers.iter().zip(&mut report.peers).filter(|(old, new)| old.node == new.node)
    {
        if old.rtt_ms.zip(new.rtt_ms).is_some_and(|(old, new)| is_near(old, new, 0.5)) {
            new.rtt_ms = old.rtt_ms;
        }
    }
    Update::between(told, report)
}
