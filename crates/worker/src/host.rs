//! The worker's loop: report, get orders, carry them out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tributary_connectors::Files;
use tributary_protocol::{Orders, Registration, Report, RunId, Standing, VERSION};

use crate::control::{Control, OrdersError};
use crate::error::{Error, Result};
use crate::net::Net;
use crate::run::{Run, WorkerContext};
use crate::settings::Settings;

const RETRY_AFTER: Duration = Duration::from_millis(200);
/// For so long it waits for an earlier process of its node to be given up, or for a topology.
const CONFLICT_PATIENCE: Duration = Duration::from_secs(15);

/// A worker that listens for other workers, and has not reported yet.
pub struct Worker {
    registration: Registration,
    control: Control,
    context: Arc<WorkerContext>,
    runs: BTreeMap<RunId, Run>,
    /// The version of its standing orders; 0 until it has any.
    seen: u64,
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
        let control = Control::new(&settings)?;
        let files = Files::new(settings.files.clone())?.with_secrets(settings.secrets.clone())?;
        let incarnation = getrandom::u64().map_err(Error::new)?;
        let net = Arc::new(Net::open(&settings, incarnation)?);
        let Settings { node, advertise, slots, capacity, joining, printing, .. } = settings;
        let address = advertise.unwrap_or_else(|| net.address.to_string());
        let registration = Registration { node, incarnation, address, slots, capacity, joining };
        let context = Arc::new(WorkerContext { net, files, printing, busy_us: Arc::default() });
        let (runs, born) = (BTreeMap::new(), Instant::now());
        Ok(Self { registration, control, context, runs, seen: 0, born })
    }

    /// Works until `stop` is set, or the coordinator refuses it. While the coordinator is away, its
    /// tasks go on.
    pub fn run(mut self, stop: &AtomicBool) -> Result<()> {
        let (mut conflict_since, mut last_trouble) = (None, None);
        while !stop.load(Ordering::Acquire) {
            let trouble = match self.control.exchange(&self.report(false)) {
                Ok(orders) => {
                    if last_trouble.take().is_some() || self.seen == 0 {
                        tracing::info!(address = self.registration.address, "registered");
                    }
                    conflict_since = None;
                    self.obey(orders)?;
                    continue;
                }
                Err(OrdersError::Refused(error)) => return Err(error),
                Err(OrdersError::Untrusted(error)) if self.seen == 0 => return Err(error),
                Err(OrdersError::Conflict(error)) => {
                    // Its successor may be writing the same results.
                    (self.runs, self.seen) = (BTreeMap::new(), 0);
                    let since = conflict_since.get_or_insert_with(Instant::now);
                    if since.elapsed() > CONFLICT_PATIENCE {
                        return Err(error);
                    }
                    error
                }
                Err(OrdersError::Away(error) | OrdersError::Untrusted(error)) => error,
            };
            if last_trouble.replace(trouble.clone()).is_none_or(|last| last != trouble) {
                tracing::warn!("{trouble}; trying again");
            }
            std::thread::sleep(RETRY_AFTER);
        }
        if self.seen != 0 && last_trouble.is_none() {
            // If this does not arrive, its silence will say the same.
            drop(self.control.exchange(&self.report(true)));
        }
        Ok(())
    }

    fn obey(&mut self, Orders { version, standing, leads }: Orders) -> Result<()> {
        if let Some(Standing { runs, peers }) = standing {
            self.context.net.connect(&peers)?;
            let mut before = std::mem::take(&mut self.runs);
            let kept: Vec<_> = runs.iter().map(|orders| before.remove(&orders.id)).collect();
            // A new run may want a file that an old one writes.
            drop(before);
            for (orders, run) in runs.iter().zip(kept) {
                let mut run = run.unwrap_or_else(|| Run::new(orders.id, self.context.clone()));
                run.obey(orders);
                self.runs.insert(orders.id, run);
            }
            self.seen = version;
        }
        for (id, lead) in leads {
            self.runs.get(&id).iter().for_each(|run| run.follow(lead));
        }
        Ok(())
    }

    fn report(&self, is_leaving: bool) -> Report {
        Report {
            protocol: VERSION,
            worker: self.registration.clone(),
            seen: self.seen,
            is_leaving,
            uptime_ms: self.born.elapsed().as_millis() as u64,
            busy_ms: self.context.busy_us.load(Ordering::Relaxed) / 1000,
            memory_bytes: memory_stats::memory_stats().map_or(0, |it| it.physical_mem as u64),
            coordinate: self.context.net.coordinate(),
            peers: self.context.net.report(),
            runs: self.runs.values().map(Run::report).collect(),
        }
    }
}
