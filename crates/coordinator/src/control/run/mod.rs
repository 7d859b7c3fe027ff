//! The life of one run: its epochs are prepared, started or rolled back, and retired, until it finishes.

mod group;
mod succession;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tributary_model::wording::{listed, quoted};
use tributary_protocol::{Gap, Inherited, Report, RunId, RunReport, SinkReport, Start, TaskState};

use super::{
    Claim, Counts, Deployable, Deployment, DeploymentState, Epoch, ExecutionDetail, Identity,
    Membership, Ms, Repair, Revisions, Roster, Tally, Times, doubled,
};

/// The longest that an epoch with a redundant copy runs beside its successor.
const OVERLAP: Ms = 10_000;
/// The least time that an epoch runs before it is replaced for having given up a copy.
const LIMP_PAUSE: Ms = 10_000;
/// Until the next try, after a first failure and after a first deployment that took too long.
const FAILURE_PAUSE: Ms = 5000;
const TIMEOUT_PAUSE: Ms = 500;
/// Once an epoch has run for this long, earlier failures are forgotten.
const PROBATION: Ms = 60_000;
/// For the workers' last reports.
const FAREWELL: Ms = 3000;
/// What each worker of the fleet adds to the time to prepare.
const PER_WORKER: Ms = 1;
const MAX_DEPLOYMENTS: usize = 20;

/// What a run decides on.
pub(super) struct Context<'a> {
    pub(super) now: Ms,
    /// Since 1970.
    pub(super) wall_ms: u64,
    pub(super) times: &'a Times,
    pub(super) roster: &'a Roster,
    pub(super) counts: &'a mut Counts,
    /// Whether another query has results where this one is about to write.
    pub(super) shares_sink: bool,
}

/// The catalog keeps all but the fields that are skipped.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Run {
    query: u64,
    nonce: u64,
    pub(super) identity: Identity,
    started_ms: Option<u64>,
    /// When its own first epoch started, which is later after an edit.
    #[serde(default)]
    began_ms: Option<u64>,
    #[serde(default)]
    inherited: Option<Inherited>,
    /// The nonce of the first run whose windows it may revise, if that is another.
    #[serde(default)]
    lineage: Option<u64>,
    /// Whether its workers have always kept wrong timestamps from its watermarks. The first release's did not.
    #[serde(default)]
    is_guarded: bool,
    highest_epoch: u64,
    /// Those that run, the oldest first.
    pub(crate) epochs: Vec<Epoch>,
    /// The sink's node in the epoch that started last.
    sink: String,
    /// The sources of that epoch, the absent ones too, as stream, node and name.
    #[serde(default)]
    sources: BTreeSet<[String; 3]>,
    /// The windows that lack the rows of sources that were removed.
    #[serde(default)]
    removed: Vec<Gap>,
    pub(crate) tally: Tally,
    pub(crate) deployments: VecDeque<Deployment>,
    #[serde(default)]
    pub(crate) repairs: VecDeque<Repair>,
    #[serde(default)]
    pub(crate) revisions: Revisions,
    /// If a group computes its results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) member: Option<Membership>,
    /// After it has left a group, until it has holds of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) former: Option<Claim>,
    /// Of a group: the streams whose holds must outlast its earlier runs.
    #[serde(skip)]
    unread_streams: Vec<String>,
    /// Its last figures, once it has finished.
    pub(crate) outcome: Option<ExecutionDetail>,
    #[serde(skip)]
    preparing: Option<Epoch>,
    #[serde(skip)]
    pub(crate) setback: Option<EpochFailure>,
    #[serde(skip)]
    setbacks: u32,
    /// Since when the sink has finished, and how many reports each other worker had made by then.
    #[serde(skip)]
    farewell: Option<(Ms, BTreeMap<String, u64>)>,
    /// Whether the catalog and the workers have yet to learn of a change.
    #[serde(skip)]
    pub(super) has_news: bool,
}

/// Why the last epoch did not start, or has stopped.
pub(crate) struct EpochFailure {
    pub(crate) reason: String,
    /// The node whose worker reported a failure. None if the epoch only took too long.
    pub(crate) node: Option<String>,
    epoch: Epoch,
    retry_at: Ms,
}

impl Run {
    pub(super) fn new(query: u64) -> Self {
        Self {
            query,
            nonce: RandomState::new().hash_one(query),
            is_guarded: true,
            ..Self::default()
        }
    }

    pub(crate) fn id(&self) -> RunId {
        RunId { query: self.query, nonce: self.nonce }
    }

    pub(super) fn lineage(&self) -> u64 {
        self.lineage.unwrap_or(self.nonce)
    }

    /// Each once.
    pub(super) fn source_nodes(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().map(|[_, node, _]| node.as_str()).collect::<BTreeSet<_>>().into_iter()
    }

    /// An epoch that was being prepared when the coordinator stopped is not listed any more.
    pub(super) fn restore(&mut self) {
        self.close_log(DeploymentState::RolledBack, None, Some("the coordinator stopped".into()));
    }

    /// `part` is one of the report's.
    pub(super) fn hear(&mut self, report: &Report, part: &RunReport) {
        let was_unwritten = self.tally.is_unwritten();
        self.tally.take(report, part);
        // After a restart, too, the results must not be emptied again.
        self.has_news |= was_unwritten && !self.tally.is_unwritten();
    }

    /// Those that workers should have.
    pub(super) fn listed(&self) -> impl Iterator<Item = &Epoch> {
        self.epochs.iter().chain(&self.preparing).chain(&self.revisions.running)
    }

    /// Whether an epoch runs, and no other is on its way.
    pub(crate) fn is_settled(&self) -> bool {
        !self.epochs.is_empty() && self.preparing.is_none() && self.setback.is_none()
    }

    pub(super) fn is_about_to_write(&self) -> bool {
        self.preparing.is_some() && self.tally.is_unwritten()
    }

    pub(super) fn has_written_where(&self, other: &Self) -> bool {
        let node = other.preparing.as_ref().and_then(|it| Some(&it.plan.as_ref()?.lowered.sink));
        !self.tally.is_unwritten()
            && (Some(&self.sink), self.identity.sink()) == (node, other.identity.sink())
    }

    pub(crate) fn sink(&self) -> Option<&SinkReport> {
        self.tally.sink_on(&self.sink)
    }

    /// Whether the sink has finished and the other workers' last counts are in, or overdue.
    pub(super) fn is_complete(&mut self, helpers: &[String], cx: &Context) -> bool {
        if self.farewell.is_none()
            && self.sink().is_some_and(|sink| sink.is_finished)
            && !self.revise(true, cx)
        {
            let others = self.tally.parts.keys().chain(helpers).filter(|node| **node != self.sink);
            let asked = others.filter_map(|node| {
                let worker = cx.roster.live(node)?;
                // This ends the hold on its report.
                worker.mailbox.send_modify(|_| {});
                Some((node.clone(), worker.reports))
            });
            self.farewell = Some((cx.now, asked.collect()));
        }
        self.farewell.as_ref().is_some_and(|(since, asked)| {
            let is_in = |(node, &then): (&String, &u64)| {
                cx.roster.live(node).is_none_or(|worker| worker.reports != then)
            };
            cx.now - since >= FAREWELL || asked.iter().all(is_in)
        })
    }

    pub(super) fn finish(&mut self, outcome: ExecutionDetail) {
        let Self { query, nonce, .. } = *self;
        *self = Self { query, nonce, outcome: Some(outcome), has_news: true, ..Self::default() };
        tracing::info!(query, "a query has finished");
    }

    /// `wanted` is the query's plan, if it has one and each of its nodes has a live worker.
    pub(super) fn step(&mut self, wanted: Option<&Arc<Deployable>>, cx: &mut Context) {
        if self.farewell.is_some() {
            return;
        }
        self.retire(cx);
        self.check_newest(wanted, cx);
        if let Some(epoch) = self.preparing.take() {
            self.follow(epoch, wanted, cx);
        }
        let is_undisturbed =
            wanted.is_some_and(|plan| self.is_settled() && self.cause(plan, cx).is_none());
        if is_undisturbed {
            self.close_repairs(None);
        }
        self.revise(is_undisturbed, cx);
        let Some(plan) = wanted.filter(|_| self.preparing.is_none()) else { return };
        match self.cause(plan, cx) {
            Some(cause) if self.may_try(plan, cx) => self.prepare(plan, cause, cx),
            Some(_) => {}
            None => self.has_news |= self.setback.take().is_some(),
        }
    }

    /// Moves the revisions on, and says whether one runs or is due. Any change of the plan or a worker ends one.
    fn revise(&mut self, is_undisturbed: bool, cx: &Context) -> bool {
        let (id, Self { epochs, revisions, tally, sink, has_news, .. }) = (self.id(), self);
        let main = epochs
            .first()
            .filter(|it| is_undisturbed && epochs.len() == 1 && it.stranger(cx.roster).is_none());
        let Some((main, plan)) = main.and_then(|main| Some((main, main.plan.as_ref()?))) else {
            *has_news |= revisions.running.take().is_some();
            return false;
        };
        let part = tally.parts.get(sink).map(|part| &part.latest);
        if part.is_some_and(|it| {
            it.tasks.iter().all(|task| task.epoch >= main.number)
                && it.sink.as_ref().is_some_and(|it| !it.is_draining)
        }) {
            *has_news |= revisions.close_absences(plan, tally);
        }
        *has_news |= revisions.step((id, main, sink), tally, cx);
        revisions.running.is_some() || revisions.due(plan, tally).is_some()
    }

    /// Ends the epochs that a newer one has replaced.
    fn retire(&mut self, cx: &Context) {
        let (id, before) = (self.id(), self.epochs.len());
        let caught_up = self.sink().map_or(0, |sink| sink.caught_up);
        self.epochs.retain(|epoch| {
            epoch.retire_at.is_none_or(|at| {
                cx.now < at && caught_up <= epoch.number && epoch.failure(id, cx.roster).is_none()
            })
        });
        self.has_news |= self.epochs.len() < before;
    }

    fn check_newest(&mut self, wanted: Option<&Arc<Deployable>>, cx: &Context) {
        let id = self.id();
        let Some(newest) = self.epochs.last_mut() else { return };
        if let Some(plan) = wanted.filter(|plan| newest.has_plan(plan)) {
            // The same tasks may come with other predictions.
            newest.plan = Some(plan.clone());
        }
        if self.setback.is_none() && cx.now - newest.since >= PROBATION {
            self.setbacks = 0;
        }
        let lacking = newest.states(id, cx.roster).filter(|(_, state)| state.is_none());
        for node in lacking.map(|(node, _)| node.clone()).collect::<Vec<_>>() {
            newest.crew.remove(&node);
            self.has_news = true;
        }
        if let Some((node, reason)) = newest.failure(id, cx.roster) {
            let stopped = std::mem::take(newest);
            self.epochs.clear();
            tracing::warn!(query = self.query, node, reason, "a query has failed");
            self.set_back(stopped, reason, Some(node), cx.now);
        }
    }

    /// Why a new epoch is due, if it is.
    fn cause(&self, plan: &Deployable, cx: &Context) -> Option<String> {
        let Some(newest) = self.epochs.last() else {
            let cause = match (self.highest_epoch, self.began_ms) {
                (0, _) => "the query is new",
                _ if plan.lowered.is_group && self.setback.is_none() => "the group has changed",
                (_, None) if self.inherited.is_some() => "the query has changed",
                _ => "another try",
            };
            return Some(cause.to_owned());
        };
        if newest.plan.is_none() {
            return Some("the coordinator has restarted".to_owned());
        } else if !newest.has_plan(plan) {
            let tapped = self.tapped().zip(plan.lowered.tapped.as_ref());
            let is_as_before =
                tapped.is_some_and(|(old, new)| old.own.share_key() == new.own.share_key());
            return Some(match self.repairs.back().filter(|it| it.is_open) {
                _ if is_as_before => "its group is deployed anew".to_owned(),
                Some(it) => {
                    format!("the plan has changed because of {}: {}", quoted(&it.node), it.cause)
                }
                None => "the plan has changed".to_owned(),
            });
        } else if let Some(node) = newest.stranger(cx.roster) {
            return Some(format!("the worker on {} is new, or lacks its task", quoted(node)));
        }
        let mut states = newest.states(self.id(), cx.roster);
        let (node, _) = states.find(|(_, state)| *state == Some(&TaskState::Limping))?;
        let is_due = cx.now - newest.since >= LIMP_PAUSE;
        is_due.then(|| format!("one copy has fallen behind on {}", quoted(node)))
    }

    fn may_try(&self, plan: &Deployable, cx: &Context) -> bool {
        self.setback.as_ref().is_none_or(|EpochFailure { epoch, retry_at, .. }| {
            cx.now >= *retry_at || !epoch.has_plan(plan) || epoch.stranger(cx.roster).is_some()
        })
    }

    fn prepare(&mut self, plan: &Arc<Deployable>, cause: String, cx: &Context) {
        self.highest_epoch += 1;
        let (epoch, at_ms, state) = (self.highest_epoch, cx.wall_ms, DeploymentState::Preparing);
        self.preparing = Some(Epoch::new(epoch, plan, cx.roster, cx.now));
        self.deployments.drain(..(self.deployments.len() + 1).saturating_sub(MAX_DEPLOYMENTS));
        let (took_ms, reason) = (None, None);
        self.deployments.push_back(Deployment { epoch, cause, at_ms, took_ms, state, reason });
        self.has_news = true;
    }

    /// Starts an epoch that is being prepared, rolls it back, or leaves it more time.
    fn follow(&mut self, mut epoch: Epoch, wanted: Option<&Arc<Deployable>>, cx: &mut Context) {
        let is_wanted =
            |plan: &&Arc<_>| epoch.has_plan(plan) && epoch.stranger(cx.roster).is_none();
        let Some(plan) = wanted.filter(is_wanted) else {
            return self.roll_back(&epoch, "the plan or a worker changed meanwhile".to_owned(), cx);
        };
        if let Some((node, reason)) = epoch.failure(self.id(), cx.roster) {
            self.roll_back(&epoch, format!("on {}: {reason}", quoted(&node)), cx);
            return self.set_back(epoch, reason, Some(node), cx.now);
        }
        let late = epoch.states(self.id(), cx.roster).filter(|(_, state)| state.is_none());
        let late: Vec<&str> = late.map(|(node, _)| node.as_str()).collect();
        let patience = late
            .iter()
            .filter_map(|node| Some(cx.roster.live(node)?.times(cx.times).prepare))
            .max();
        // In a large fleet, orders and reports queue at the coordinator itself.
        let patience = patience.unwrap_or(cx.times.prepare) + PER_WORKER * cx.roster.0.len() as Ms;
        let prepared = epoch.crew.len() - late.len();
        let is_advancing = prepared > epoch.advance.0;
        if late.is_empty() {
            self.start(epoch, plan, cx);
        } else if is_advancing {
            epoch.advance = (prepared, cx.now);
            self.preparing = Some(epoch);
        } else if cx.now - epoch.since.max(epoch.advance.1) >= doubled(patience, self.setbacks) {
            let reason = format!("{} did not prepare in time", listed(late));
            self.roll_back(&epoch, reason.clone(), cx);
            self.set_back(epoch, reason, None, cx.now);
        } else {
            self.preparing = Some(epoch);
        }
    }

    fn start(&mut self, epoch: Epoch, plan: &Deployable, cx: &mut Context) {
        let is_first =
            self.started_ms.is_none() || self.inherited.is_some() && self.began_ms.is_none();
        let started_ms = *self.started_ms.get_or_insert(cx.wall_ms);
        let began_ms = *self.began_ms.get_or_insert(if is_first { cx.wall_ms } else { started_ms });
        self.note_removed_sources(plan, is_first);
        let start = Some(Start {
            started_ms,
            began_ms,
            inherited: self.inherited.clone(),
            progress: self.tally.progress.clone(),
            is_first,
            empties_sink: self.tally.is_unwritten() && !cx.shares_sink,
            removed: self.removed.clone(),
            unread_streams: self.unread_streams.clone(),
        });
        self.revisions.note_plan(plan, &self.tally);
        // The plan of an epoch from before a restart is not known, and is likely the same.
        self.epochs.retain(|old| old.plan.as_deref().unwrap_or(plan).lowered.is_redundant);
        self.epochs.iter_mut().for_each(|old| _ = old.retire_at.get_or_insert(cx.now + OVERLAP));
        self.close_log(DeploymentState::Started, Some(cx.now - epoch.since), None);
        self.close_repairs(Some(cx.wall_ms));
        tracing::info!(query = self.query, epoch = epoch.number, "an epoch has started");
        self.epochs.push(Epoch { start, since: cx.now, ..epoch });
        (self.sink, self.setback) = (plan.lowered.sink.clone(), None);
        cx.counts.deployments += 1;
    }

    fn roll_back(&mut self, epoch: &Epoch, reason: String, cx: &mut Context) {
        tracing::warn!(query = self.query, epoch = epoch.number, reason, "an epoch is rolled back");
        self.close_log(DeploymentState::RolledBack, Some(cx.now - epoch.since), Some(reason));
        cx.counts.rollbacks += 1;
    }

    fn set_back(&mut self, epoch: Epoch, reason: String, node: Option<String>, now: Ms) {
        let pause = if node.is_some() { FAILURE_PAUSE } else { TIMEOUT_PAUSE };
        let retry_at = now + doubled(pause, self.setbacks);
        self.setback = Some(EpochFailure { reason, node, epoch, retry_at });
        (self.setbacks, self.has_news) = (self.setbacks + 1, true);
    }

    /// `started_ms` is when an epoch has started for them, if one had to.
    fn close_repairs(&mut self, started_ms: Option<u64>) {
        for repair in self.repairs.iter_mut().rev().take_while(|it| it.is_open) {
            (repair.is_open, repair.took_ms) =
                (false, started_ms.map(|it| it.saturating_sub(repair.at_ms)));
            self.has_news = true;
        }
    }

    fn close_log(&mut self, state: DeploymentState, took_ms: Option<Ms>, reason: Option<String>) {
        let open = self.deployments.back_mut().filter(|it| it.state == DeploymentState::Preparing);
        if let Some(last) = open {
            (last.state, last.took_ms, last.reason) = (state, took_ms, reason);
            self.has_news = true;
        }
    }
}
