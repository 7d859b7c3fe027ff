//! The dispatcher and monitoring, as plain data: reports and the time go in, and orders come out.
//!
//! `docs/monitoring.md` has the rules.

mod dispatch;
mod epoch;
mod execution;
mod groups;
mod history;
mod identity;
mod lowering;
mod measuring;
mod meter;
mod origins;
mod outages;
mod overload;
mod probation;
mod repairs;
mod revisions;
mod roster;
mod run;
mod standing;
mod tally;
#[cfg(test)]
mod tests;
mod times;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use tokio::sync::watch;

use tributary_protocol::{Report, fingerprint};

use self::dispatch::CachedLowering;
pub(crate) use self::dispatch::Decisions;
use self::epoch::{Deployable, Epoch};
use self::execution::{Deployment, Notice, Repair, RepairKind};
pub use self::execution::{
    DeploymentState, Execution, ExecutionDetail, ExecutionState, ResultRow, SourceFigures,
    SourceState,
};
use self::groups::{Claim, Combined, GroupPlan, Membership, Renewal, Share, Tapped};
use self::history::Histories;
pub(crate) use self::history::StoppedQuery;
pub use self::history::{NumberedRow, ResultColumn, ResultPage};
use self::identity::{Identity, Succession};
pub(crate) use self::lowering::{Feed, Lowered, Lowering};
use self::meter::Meter;
use self::outages::Outages;
use self::overload::Overloads;
use self::probation::Probation;
use self::revisions::Revisions;
pub(crate) use self::roster::{Mail, Roster, SavedWorker, Worker, WorkerState};
use self::run::Context;
pub(crate) use self::run::Run;
use self::standing::WorkerOrders;
pub(crate) use self::tally::Counter;
use self::tally::Tally;
pub use self::times::USUAL_WORKER_TIMEOUT;
use self::times::doubled;
pub(crate) use self::times::{Clock, Ms, Times};
use crate::catalog::{Stored, json};
use crate::error::Result;
use crate::state::{Measurements, Network, NetworkLog, Overlay, State};

#[derive(Default)]
pub(crate) struct Control {
    times: Times,
    emulates_latency: bool,
    now: Ms,
    /// The fleet's time at the last round, since 1970.
    wall_ms: u64,
    /// How far the median of the workers' clocks and its own is ahead of its own.
    pub(crate) median_skew_ms: i64,
    /// The topology for which it was last asked which sources have no route.
    routed: Weak<()>,
    pub(crate) roster: Roster,
    /// The network that was looked at last, and the extract of it that has the workers' nodes.
    log: Weak<NetworkLog>,
    nodes: Option<Arc<Network>>,
    /// By query or group.
    pub(crate) runs: BTreeMap<u64, Run>,
    translations: BTreeMap<u64, CachedLowering>,
    group_plans: BTreeMap<u64, GroupPlan>,
    pub(crate) histories: Histories,
    outages: Outages,
    overloads: Overloads,
    measurements: Measurements,
    pub(crate) counts: Counts,
    /// Whether orders may have to change.
    has_news: bool,
    unsaved: Unsaved,
    saved_at: Ms,
}

/// What the catalog holds for the dispatcher and monitoring.
#[derive(Default)]
pub(crate) struct SavedControlState {
    pub(crate) workers: BTreeMap<String, SavedWorker>,
    pub(crate) runs: BTreeMap<u64, Run>,
    pub(crate) measurements: Measurements,
}

impl SavedControlState {
    pub(crate) fn read(Stored { workers, runs, measurements, .. }: &Stored) -> Result<Self> {
        Ok(Self {
            workers: workers.as_deref().map(json).transpose()?.unwrap_or_default(),
            runs: runs.iter().map(|(id, it)| Ok((*id, json(it)?))).collect::<Result<_>>()?,
            measurements: measurements.as_deref().map(json).transpose()?.unwrap_or_default(),
        })
    }
}

/// Since the start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub(crate) deployments: u64,
    pub(crate) rollbacks: u64,
    /// Changes that monitoring has made to the network.
    pub(crate) repairs: u64,
}

#[derive(Default)]
struct Unsaved {
    workers: bool,
    figures: bool,
}

/// What monitoring would have plans assume.
pub(crate) struct OverlayRequest {
    /// It holds only for this network.
    pub(crate) log: Arc<NetworkLog>,
    pub(crate) overlay: Overlay,
    /// Whether it is dropped if a query would lose its placement.
    pub(crate) is_optional: bool,
}

/// A report that waits for its answer.
pub(crate) struct Ticket {
    node: String,
    incarnation: u64,
    /// Which of the worker's reports it is.
    number: u64,
    pub(crate) mailbox: watch::Receiver<Mail>,
}

impl Control {
    pub(crate) fn new(times: Times, emulates_latency: bool, memory: SavedControlState) -> Self {
        let SavedControlState { workers, mut runs, measurements } = memory;
        runs.values_mut().for_each(Run::restore);
        let roster = Roster(workers.into_iter().map(|it| (it.0, Worker::new(it.1, 0))).collect());
        Self { times, emulates_latency, roster, runs, measurements, ..Self::default() }
    }

    /// Takes a report in, and registers its worker if that is new. Its node must exist.
    pub(crate) fn hear(&mut self, report: Report) -> Result<Ticket> {
        let (node, incarnation) = (report.worker.node.clone(), report.worker.incarnation);
        let mut predecessor = None;
        if !self.roster.knows(&report.worker)? {
            tracing::info!(node, address = report.worker.address, "a worker has registered");
            let before = self.roster.0.remove(&node);
            if before.as_ref().is_some_and(Worker::is_live) {
                self.note_repair(RepairKind::Restart, &node, "its worker has restarted");
            }
            predecessor = before.map(|it| it.known.incarnation);
            (self.unsaved.workers, self.log) = (true, Weak::new());
        }
        report.excerpts.iter().for_each(|it| self.take_excerpt(it));
        let known = || SavedWorker::of(&report.worker, predecessor);
        let worker = self.roster.0.entry(node.clone());
        let worker = worker.or_insert_with(|| Worker::new(known(), self.now));
        if !worker.is_past(&report) {
            for part in &report.runs {
                let run = self.runs.get_mut(&part.id.query);
                if let Some(run) = run.filter(|run| run.id() == part.id && run.outcome.is_none()) {
                    run.hear(&report, part);
                }
            }
            worker.hear(report, self.now, &self.times);
            self.has_news |= worker.observe(self.now, &self.times);
        }
        let (number, mailbox) = (worker.reports, worker.mailbox.subscribe());
        Ok(Ticket { node, incarnation, number, mailbox })
    }

    /// The connection of a report has closed before the answer.
    pub(crate) fn hang_up(&mut self, ticket: &Ticket) {
        let worker = self.roster.0.get_mut(&ticket.node);
        if let Some(worker) = worker.filter(|it| it.known.incarnation == ticket.incarnation) {
            worker.hang_up(ticket.number, self.now);
        }
    }

    /// How far a worker's clock is ahead of the fleet's.
    pub(crate) fn skew_of(&self, node: &str) -> Option<i64> {
        Some(self.roster.0.get(node)?.report.skew_ms?.saturating_sub(self.median_skew_ms))
    }

    /// No one clock decides, not even its own. Of two in the middle, the nearer to its own counts.
    fn compare_clocks(&mut self) {
        let live = self.roster.0.values().filter(|worker| worker.is_live());
        let mut skews: Vec<i64> = live.filter_map(|it| it.report.skew_ms).chain([0]).collect();
        skews.sort_unstable();
        let middle = [skews[(skews.len() - 1) / 2], skews[skews.len() / 2]]
            .into_iter()
            .min_by_key(|it| it.unsigned_abs());
        self.median_skew_ms = middle.filter(|it| it.unsigned_abs() > 1000).unwrap_or(0);
    }

    /// Moves the time on, and says how the network should change for what the workers show.
    pub(crate) fn watch(&mut self, now: Ms, state: &State) -> Option<OverlayRequest> {
        self.now = now;
        self.histories.tidy(now, state);
        let log = state.log.clone().filter(|_| !self.is_unused())?;
        self.forget_restored(&log.failures.overlay);
        let nodes = self.locate(&log);
        for (node, worker) in &mut self.roster.0 {
            if worker.observe(now, &self.times) {
                tracing::warn!(node, state = ?worker.state, "a worker does not report");
                self.has_news = true;
            }
        }
        self.compare_clocks();
        let (before, mut overlay) = (&log.failures.overlay, log.failures.overlay.clone());
        self.review_nodes(&log, &mut overlay);
        self.review_links(&nodes, before, &mut overlay);
        self.review_loads(&nodes, before, &mut overlay);
        let is_new = std::mem::replace(&mut self.routed, Arc::downgrade(&log.edition)).as_ptr()
            != Arc::as_ptr(&log.edition);
        let is_optional = overlay == *before && (!is_new || overlay.stranded.is_empty());
        if is_optional {
            overlay.limits.extend([self.relief(state, &nodes)?]);
        }
        Some(OverlayRequest { log, overlay, is_optional })
    }

    fn is_unused(&self) -> bool {
        self.roster.0.is_empty() && self.runs.is_empty() && !self.unsaved.workers
    }

    /// The workers' nodes. It drops the workers of those that have left the topology.
    pub(crate) fn locate(&mut self, log: &Arc<NetworkLog>) -> Arc<Network> {
        if let Some(nodes) = self.nodes.clone().filter(|_| self.log.as_ptr() == Arc::as_ptr(log)) {
            return nodes;
        }
        let nodes = log
            .around(self.roster.0.keys().map(String::as_str))
            .unwrap_or_else(|_| log.whole().clone());
        let before = self.roster.0.len();
        self.roster.0.retain(|node, _| nodes.position(node).is_some());
        self.unsaved.workers |= self.roster.0.len() < before;
        (self.log, self.nodes, self.has_news) = (Arc::downgrade(log), Some(nodes.clone()), true);
        nodes
    }
}
