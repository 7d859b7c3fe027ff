//! The workers: who they are, what each said last, and whether it still lives.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tributary_model::wording::quoted;
use tributary_protocol::{Orders, Registration, Report, RunId, RunReport};
use utoipa::ToSchema;

use super::{Meter, Ms, Times};
use crate::error::{Code, Result};

/// A worker's standing orders, once there are any.
pub(crate) type Mail = Option<Arc<Orders>>;

/// What the catalog keeps of a worker.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedWorker {
    pub(crate) address: String,
    pub(super) incarnation: u64,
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
    pub(super) gone_since: Ms,
    load: Meter<Load>,
    pub(super) mailbox: watch::Sender<Mail>,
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
            gone_since: now,
            load: Meter::default(),
            mailbox: watch::Sender::new(None),
        }
    }

    /// Whether it has reported, and is not gone.
    pub(crate) fn is_live(&self) -> bool {
        self.reports > 0 && self.state != WorkerState::Gone
    }

    /// Whether a report was overtaken by a later one.
    pub(super) fn is_past(&self, report: &Report) -> bool {
        self.report.is_leaving || report.uptime_ms < self.report.uptime_ms
    }

    pub(super) fn hear(&mut self, report: Report, now: Ms, times: &Times) {
        if self.reports == 0 || now - self.heard > times.silent {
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
        let quiet = now - self.heard;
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

    /// Whether a worker has registered before. It is refused while its node has another.
    pub(crate) fn knows(&self, worker: &Registration) -> Result<bool> {
        let Registration { node, incarnation, .. } = worker;
        match (self.same(node, *incarnation), self.live(node)) {
            (None, Some(other)) => Err(Code::Conflict.because(format!(
                "the node {} has a worker already, at {}; stop that one, or choose another node",
                quoted(node),
                quoted(&other.known.address)
            ))),
            (same, _) => Ok(same.is_some()),
        }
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
