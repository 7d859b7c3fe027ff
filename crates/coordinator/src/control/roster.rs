//! The workers: who they are, what each said last, and whether it still lives.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tributary_model::wording::quoted;
use tributary_protocol::{
    Boot, HEARTBEAT, Lead, Progress, Registration, Report, RunId, RunReport, Update, patch,
};
use utoipa::ToSchema;

use super::standing::Letter;
use super::{Meter, Ms, Times};
use crate::error::{Code, Result};

/// A worker's standing orders, once there are any.
pub(crate) type Mail = Option<Arc<Letter>>;

/// What the catalog keeps of a worker.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedWorker {
    pub(crate) address: String,
    pub(super) incarnation: u64,
    #[serde(default)]
    boot: Option<Boot>,
    #[serde(default)]
    heartbeat_ms: Ms,
    /// The process that it has replaced.
    #[serde(default)]
    predecessor: Option<u64>,
}

impl SavedWorker {
    pub(super) fn of(worker: &Registration, predecessor: Option<u64>) -> Self {
        let &Registration { ref address, incarnation, boot, heartbeat_ms, .. } = worker;
        Self { address: address.clone(), incarnation, boot, heartbeat_ms, predecessor }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Load {
    BusyMs,
    Received(RunId),
}

pub(crate) struct Worker {
    pub(crate) known: SavedWorker,
    pub(crate) state: WorkerState,
    /// Its last. Empty for one that is only known from the catalog.
    pub(crate) report: Report,
    /// How many it has made.
    pub(super) reports: u64,
    pub(super) heard: Ms,
    /// Since when it has reported without a gap.
    pub(super) steady_since: Ms,
    /// When the connection of its last report closed.
    dropped: Option<Ms>,
    /// Whether it has reported within a few heartbeats, however long it may be silent.
    is_prompt: bool,
    pub(super) gone_since: Ms,
    load: Meter<Load>,
    pub(super) mailbox: watch::Sender<Mail>,
    pub(super) sent: Sent,
}

/// What a worker was last told.
#[derive(Default)]
pub(super) struct Sent {
    pub(super) orders: Mail,
    pub(super) leads: BTreeMap<(RunId, u32), Lead>,
    pub(super) progress: BTreeMap<RunId, Progress>,
}

/// By node.
#[derive(Default)]
pub(crate) struct Roster(pub(crate) BTreeMap<String, Worker>);

impl Worker {
    pub(super) fn new(known: SavedWorker, now: Ms) -> Self {
        Self {
            known,
            state: WorkerState::Silent,
            report: Report::default(),
            reports: 0,
            heard: now,
            steady_since: now,
            dropped: None,
            is_prompt: true,
            gone_since: now,
            load: Meter::default(),
            mailbox: watch::Sender::new(None),
            sent: Default::default(),
        }
    }

    /// Whether it has reported, and is not gone.
    pub(crate) fn is_live(&self) -> bool {
        self.reports > 0 && self.state != WorkerState::Gone
    }

    pub(crate) fn heartbeat(&self) -> Ms {
        self.known.heartbeat_ms.max(HEARTBEAT.as_millis() as Ms)
    }

    /// The times that hold for it.
    pub(super) fn times(&self, usual: &Times) -> Times {
        usual.stretched(self.heartbeat(), self.report.round_trip_ms)
    }

    /// Why it counts as gone.
    pub(super) fn departure(&self) -> &'static str {
        match self.dropped {
            _ if self.report.is_leaving => "its worker has stopped",
            Some(_) => "its worker's connection has closed",
            None => "its worker has fallen silent",
        }
    }

    /// Whether a report was overtaken by a later one.
    pub(super) fn is_past(&self, report: &Report) -> bool {
        self.report.is_leaving || report.uptime_ms < self.report.uptime_ms
    }

    pub(super) fn hear(&mut self, report: Report, now: Ms, times: &Times) {
        if self.reports == 0 || now - self.heard > self.times(times).silent {
            self.steady_since = now;
        }
        let received = report.runs.iter().map(|run| (Load::Received(run.id), run.received_rows));
        self.load.add(report.uptime_ms, received.chain([(Load::BusyMs, report.busy_ms)]));
        (self.report, self.heard, self.dropped) = (report, now, None);
        self.reports += 1;
    }

    /// The connection closed while the report with this number was held.
    pub(super) fn hang_up(&mut self, number: u64, now: Ms) {
        if number == self.reports {
            self.dropped = Some(now);
        }
    }

    /// Brings its state up to date, and returns whether that has changed.
    pub(super) fn observe(&mut self, now: Ms, times: &Times) -> bool {
        let (quiet, times) = (now - self.heard, self.times(times));
        self.is_prompt = quiet < self.heartbeat().saturating_mul(2).saturating_add(5000);
        let is_gone = self.report.is_leaving
            || self.dropped.is_some_and(|at| now - at >= times.dropped)
            || quiet >= if self.reports == 0 { times.grace } else { times.gone };
        let state = if is_gone {
            WorkerState::Gone
        } else if self.reports == 0 || quiet > times.silent {
            WorkerState::Silent
        } else {
            WorkerState::Alive
        };
        if self.state != WorkerState::Gone {
            self.gone_since = now;
        }
        std::mem::replace(&mut self.state, state) != state
    }

    pub(super) fn run(&self, id: RunId) -> Option<&RunReport> {
        self.report.runs.iter().find(|run| run.id == id)
    }

    /// The seconds that its operators compute in a second.
    pub(crate) fn busy_share(&self) -> Option<f64> {
        self.load.per_second(&Load::BusyMs).map(|ms| ms / 1000.0)
    }

    /// The rows per second that arrive for some of its runs.
    pub(crate) fn received(&self, counts: impl Fn(RunId) -> bool) -> Option<f64> {
        let runs = self.report.runs.iter().filter(|run| counts(run.id));
        let rates = runs.filter_map(|run| self.load.per_second(&Load::Received(run.id)));
        self.busy_share().map(|_| rates.fold(0.0, |sum, rate| sum + rate))
    }
}

impl Roster {
    pub(crate) fn live(&self, node: &str) -> Option<&Worker> {
        self.0.get(node).filter(|worker| worker.is_live())
    }

    /// A node's worker, if it is still the same process.
    pub(super) fn same(&self, node: &str, incarnation: u64) -> Option<&Worker> {
        self.0.get(node).filter(|worker| worker.known.incarnation == incarnation)
    }

    /// Whether a worker has registered before. It is refused while its node may have another that lives.
    pub(crate) fn knows(&self, worker: &Registration) -> Result<bool> {
        let Registration { node, incarnation, address, boot, .. } = worker;
        let (None, Some(other)) = (self.same(node, *incarnation), self.live(node)) else {
            return Ok(self.same(node, *incarnation).is_some());
        };
        // No two processes have one disk or one port at a time.
        let is_later = |(new, old): (Boot, Boot)| new.disk == old.disk && new.number >= old.number;
        let has_ended = boot.zip(other.known.boot).is_some_and(is_later)
            || other.known.address == *address
            || other.dropped.is_some();
        if has_ended && other.known.predecessor != Some(*incarnation) {
            return Ok(false);
        }
        let (node, address) = (quoted(node), quoted(&other.known.address));
        Err(match other.is_prompt {
            true => Code::Conflict.because(format!("the node {node} has a worker already, at {address}; stop that one, or choose another node")),
            false => Code::Busy.because(format!("the last worker of {node}, at {address}, is not given up yet")),
        })
    }

    /// The report that an update stands for. Nothing if it follows another than the worker's last.
    pub(crate) fn updated(&self, Update { node, after, ms, patch }: Update) -> Option<Report> {
        let last =
            &self.0.get(&node).filter(|it| it.reports > 0 && it.report.stamp() == after)?.report;
        let mut report = last.clone();
        if let Some(patch) = patch {
            let mut value = serde_json::to_value(last).ok()?;
            report = patch::apply(&mut value, patch)
                .and_then(|()| serde_json::from_value(value).ok())?;
        }
        report.uptime_ms = last.uptime_ms.checked_add(ms)?;
        Some(report).filter(|report| report.worker == last.worker)
    }

    pub(super) fn known(&self) -> BTreeMap<String, SavedWorker> {
        self.0.iter().map(|(node, worker)| (node.clone(), worker.known.clone())).collect()
    }
}

/// Whether a worker reports. A silent one is late, or has not been heard since the coordinator's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WorkerState {
    Alive,
    Silent,
    Gone,
}
