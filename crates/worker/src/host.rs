//! The worker's loop: report, get orders, carry them out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tributary_connectors::Files;
use tributary_protocol::{HEARTBEAT, Registration, Report, RunId, Standing, VERSION};

use crate::control::{Control, News, OrdersError};
use crate::disk::Disk;
use crate::error::{Error, Result};
use crate::health::Health;
use crate::journal::Journals;
use crate::net::Net;
use crate::run::{Run, WorkerContext};
use crate::settings::Settings;
use crate::shared::{FleetClock, PATIENCE};

const RETRY_AFTER: Duration = Duration::from_millis(200);
/// Of the troubles that are logged once, such as one for each standby.
const MOST_REMEMBERED: usize = 8;
/// For so long, and three heartbeats, it waits for another process of its node to end, or for a topology.
const CONFLICT_PATIENCE: Duration = Duration::from_secs(15);

/// A worker that listens for other workers, reads the sources of its last orders, and has not reported yet.
pub struct Worker {
    registration: Registration,
    control: Control,
    health: Health,
    context: Arc<WorkerContext>,
    runs: BTreeMap<RunId, Run>,
    heartbeat: Duration,
    is_transient: bool,
    born: Instant,
}

impl Worker {
    /// Refuses to listen on any address but loopback, unless there is a token.
    pub fn bind(settings: Settings) -> Result<Self> {
        let listen = settings.listen;
        if !listen.ip().to_canonical().is_loopback() && settings.token.is_none() {
            return Err(Error(format!(
                "others can reach {listen}, so it needs a token; give --worker-token-file FILE, or set TRIBUTARY_WORKER_TOKEN"
            )));
        } else if listen.ip().is_unspecified() && settings.advertise.is_none() {
            return Err(Error(format!(
                "other workers cannot connect to {listen}; say where they can with --advertise HOST:PORT"
            )));
        } else if settings.node.is_empty() {
            return Err(Error::new("a node's id cannot be empty"));
        }
        let clock = Arc::<FleetClock>::default();
        let control = Control::new(&settings, clock.clone())?;
        let files = Files::new(settings.files.clone())?.with_secrets(settings.secrets.clone())?;
        let (files, health) =
            (files.with_proxy(settings.uses_proxy), Health::serve(settings.health)?);
        let disk =
            settings.data.as_deref().map(|path| Disk::open(path, &settings.node)).transpose()?;
        let (incarnation, boot) =
            (getrandom::u64().map_err(Error::new)?, disk.as_ref().map(|it| it.boot));
        let net = Arc::new(Net::open(&settings, incarnation)?);
        let journals = Journals::open(disk, settings.journal_bytes, files.clone(), clock.clone())?;
        let Settings {
            node,
            advertise,
            slots,
            capacity,
            joining,
            printing,
            heartbeat,
            is_transient,
            ..
        } = settings;
        let (address, heartbeat_ms) =
            (advertise.unwrap_or_else(|| net.address.to_string()), heartbeat.as_millis() as u64);
        let registration = Registration {
            node,
            incarnation,
            address,
            slots,
            capacity,
            joining,
            boot,
            heartbeat_ms,
        };
        let context = Arc::new(WorkerContext {
            net,
            files,
            journals,
            clock,
            printing,
            busy_us: Arc::default(),
            taps: Default::default(),
            outboxes: Default::default(),
        });
        let (runs, born) = (BTreeMap::new(), Instant::now());
        Ok(Self { registration, control, health, context, runs, heartbeat, is_transient, born })
    }

    /// Works until `stop` is set, or the coordinator refuses it for good. While the coordinator is
    /// away, its tasks go on.
    pub fn run(mut self, stop: &AtomicBool) -> Result<()> {
        let outcome = self.converse(stop);
        self.runs.values_mut().filter(|_| self.is_transient).for_each(Run::retire);
        self.runs.clear();
        self.context.journals.close();
        outcome
    }

    fn converse(&mut self, stop: &AtomicBool) -> Result<()> {
        let (mut conflict_since, mut told, mut pause) = (None, Vec::new(), RETRY_AFTER);
        let (mut is_registered, mut was_served) = (false, self.context.journals.has_orders());
        while !stop.load(Ordering::Acquire) {
            self.context.files.tidy();
            self.health.note(is_registered, self.runs.len());
            let since = conflict_since.take();
            let trouble = match self.control.exchange(self.report(), stop) {
                Ok(_) if stop.load(Ordering::Acquire) => break,
                Ok(news) => {
                    if !std::mem::replace(&mut is_registered, true) {
                        tracing::info!(address = self.registration.address, "registered");
                    }
                    (was_served, told, pause) = (true, Vec::new(), RETRY_AFTER);
                    if self.control.was_heard() {
                        self.context.outboxes.acknowledge();
                    }
                    self.obey(news);
                    continue;
                }
                Err(OrdersError::Unknown(error)) => return Err(error),
                Err(OrdersError::Refused(error)) if !was_served => return Err(error),
                Err(OrdersError::Conflict(error)) => {
                    // Its successor may be writing the same results.
                    self.runs.clear();
                    self.control.forget();
                    let since = conflict_since.insert(since.unwrap_or_else(Instant::now));
                    if since.elapsed() > CONFLICT_PATIENCE + 3 * (self.heartbeat - HEARTBEAT) {
                        return Err(error);
                    }
                    error
                }
                Err(
                    OrdersError::Away(error)
                    | OrdersError::Slow(error)
                    | OrdersError::Refused(error),
                ) => error,
            };
            if !told.contains(&trouble) {
                tracing::warn!("{trouble}; trying again");
                told.truncate(MOST_REMEMBERED - 1);
                told.insert(0, trouble);
            }
            let retry_at = Instant::now() + pause;
            while Instant::now() < retry_at && !stop.load(Ordering::Acquire) {
                std::thread::sleep(PATIENCE);
            }
            (is_registered, pause) = (false, (2 * pause).min(self.heartbeat * 2 / 5));
        }
        if is_registered {
            self.control.leave(self.report());
        }
        Ok(())
    }

    fn obey(&mut self, News { standing, leads, progress }: News) {
        if let Some(Standing { runs, peers, readers }) = standing {
            self.context.net.connect(&peers);
            let mut before = std::mem::take(&mut self.runs);
            let kept: Vec<_> = runs.iter().map(|orders| before.remove(&orders.id)).collect();
            // A new run may want a file or a port that an old one has.
            before.into_values().for_each(|mut run| run.retire());
            self.context.journals.keep_only(&readers);
            for (orders, run) in runs.iter().zip(kept) {
                let mut run = run.unwrap_or_else(|| Run::new(orders.id, self.context.clone()));
                run.obey(orders);
                self.runs.insert(orders.id, run);
            }
        }
        for (id, lead) in leads {
            self.runs.get(&id).iter().for_each(|run| run.follow(lead));
        }
        for (id, progress) in progress {
            self.runs.get(&id).iter().for_each(|run| run.learn(&progress));
        }
    }

    /// Without what the conversation itself knows.
    fn report(&self) -> Report {
        Report {
            protocol: VERSION,
            worker: self.registration.clone(),
            uptime_ms: self.born.elapsed().as_millis() as u64,
            busy_ms: self.context.busy_us.load(Ordering::Relaxed) / 1000,
            memory_bytes: memory_stats::memory_stats().map_or(0, |it| it.physical_mem as u64),
            coordinate: self.context.net.coordinate(),
            peers: self.context.net.report(),
            runs: self.runs.values().map(Run::report).collect(),
            excerpts: self.context.outboxes.excerpts(self.control.room),
            ..Report::default()
        }
    }
}
