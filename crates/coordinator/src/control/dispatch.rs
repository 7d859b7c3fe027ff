//! The dispatcher: keeps a run for each query that workers can execute, and says what has changed.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use super::{
    Context, Control, Deployable, ExecutionDetail, Lowering, Ms, Run, SavedWorker, Unsaved,
    WorkerOrders,
};
use crate::catalog::Edit;
use crate::state::{Entry, Placed, State};

/// How often figures that change all the time are stored.
const SAVE_EVERY: Ms = 30_000;

/// A placement, and its tasks or why it has none.
pub(super) struct CachedLowering {
    placed: Weak<Placed>,
    result: Result<Arc<Deployable>, String>,
    /// In a group, the task that writes its results.
    pub(super) reading: Option<Arc<Deployable>>,
}

/// What a round has decided. No worker may see it before it is stored.
#[derive(Default)]
pub(crate) struct Decisions {
    workers: Option<BTreeMap<String, SavedWorker>>,
    measurements: Option<Vec<u8>>,
    /// By query, as JSON.
    runs: Vec<(u64, Vec<u8>)>,
    orders: Vec<WorkerOrders>,
    /// The queries in `runs` that have finished.
    pub(crate) finished: Vec<u64>,
    /// Whether more than figures has changed.
    pub(crate) is_event: bool,
}

impl Decisions {
    /// A query may have been stopped since.
    pub(crate) fn edits(&self, state: &State) -> Vec<Edit<'_>> {
        let groups = state.group_ids();
        let runs = self
            .runs
            .iter()
            .filter(|(id, _)| state.queries.contains_key(id) || groups.contains(id));
        let runs = runs.map(|(id, json)| Edit::Run(*id, json));
        let workers = self.workers.iter().map(|known| Edit::Workers(serde_json::json!(known)));
        runs.chain(workers).chain(self.measurements.as_deref().map(Edit::Measurements)).collect()
    }
}

impl Control {
    /// One round, at the time of the last [`watch`](Self::watch). `wall_ms` counts from 1970.
    pub(crate) fn dispatch(&mut self, wall_ms: u64, state: &State) -> Option<Decisions> {
        self.wall_ms = wall_ms.saturating_add_signed(self.median_skew_ms);
        let log = state.log.as_ref().filter(|_| !self.is_unused())?;
        let nodes = self.locate(log);
        self.note_failures(log);
        let before = self.runs.len();
        let (mut alone, mut groups) = (Vec::new(), BTreeMap::<u64, Vec<&Entry>>::new());
        for entry in state.queries.values() {
            match entry.group {
                _ if self.runs.get(&entry.id).is_some_and(|run| run.outcome.is_some()) => {}
                Some(group) => groups.entry(group).or_default().push(entry),
                None => alone.push(entry),
            }
        }
        self.runs.retain(|id, _| state.queries.contains_key(id) || groups.contains_key(id));
        self.group_plans.retain(|id, _| groups.contains_key(id));
        self.translations.retain(|id, _| state.queries.contains_key(id));
        self.has_news |= self.runs.len() < before;
        let mut leavers = BTreeMap::<u64, Vec<u64>>::new();
        for entry in alone {
            self.advance(entry, state);
            if let Some(group) = self.runs.get(&entry.id).and_then(Run::claimed_group) {
                leavers.entry(group).or_default().push(entry.id);
            }
        }
        for (&id, members) in &groups {
            self.advance_group(id, members, &leavers.remove(&id).unwrap_or_default(), state);
        }

        let has_reports = self.roster.0.values().any(|worker| worker.heard > self.saved_at);
        self.unsaved.figures |= has_reports && self.now - self.saved_at >= SAVE_EVERY;
        let is_event = std::mem::take(&mut self.has_news)
            || self.unsaved.workers
            || self.runs.values().any(|run| run.has_news);
        let orders =
            if is_event { self.standing_orders(&nodes, &log.failures.overlay) } else { Vec::new() };
        let has_changed = is_event || self.unsaved.figures;
        has_changed.then(|| Decisions { orders, is_event, ..self.save(state) })
    }

    fn advance(&mut self, entry: &Entry, state: &State) {
        if self.runs.get_mut(&entry.id).is_none_or(|run| run.leave_group(&self.roster)) {
            let wanted = self.wanted(entry, state);
            self.step_or_finish(entry, wanted.as_ref(), &[]);
        }
    }

    /// Moves a run on, unless it is complete. Returns whether it is. `helpers` are the nodes of its group.
    pub(super) fn step(
        &mut self,
        id: u64,
        wanted: Option<&Arc<Deployable>>,
        helpers: &[String],
    ) -> bool {
        let new = self.runs.get(&id).filter(|run| run.is_about_to_write());
        let shares_sink =
            new.is_some_and(|new| self.runs.values().any(|it| it.has_written_where(new)));
        let Self { now, wall_ms, ref times, ref roster, ref mut counts, ref mut runs, .. } = *self;
        let Some(run) = runs.get_mut(&id) else { return false };
        let mut cx = Context { now, wall_ms, times, roster, counts, shares_sink };
        run.tally.date_notices(wall_ms);
        let is_complete = run.is_complete(helpers, &cx);
        if !is_complete {
            run.step(wanted, &mut cx);
        }
        is_complete
    }

    pub(super) fn step_or_finish(
        &mut self,
        entry: &Entry,
        wanted: Option<&Arc<Deployable>>,
        helpers: &[String],
    ) {
        if !self.step(entry.id, wanted, helpers) {
            return;
        }
        let outcome = ExecutionDetail::of(entry, self).into_final();
        self.runs.entry(entry.id).and_modify(|run| run.finish(outcome));
        self.translations.remove(&entry.id);
    }

    /// A query's plan, if it can be deployed now. Only then is it lowered, since it may be huge.
    pub(super) fn wanted(&mut self, entry: &Entry, state: &State) -> Option<Arc<Deployable>> {
        let placed = entry.runnable()?;
        if self.lacking(placed).next().is_some() {
            return None;
        }
        if self.translation(entry).is_none() {
            let result = match Lowering::of(entry, state)?.lower() {
                Ok(lowered) => {
                    let run = self.runs.entry(entry.id).or_insert_with(|| Run::new(entry.id));
                    Ok(Deployable::new(run.admit(lowered, &self.roster, self.wall_ms)?))
                }
                Err(refusal) => Err(refusal),
            };
            if let Some((group, own)) = entry.group.zip(result.as_ref().ok()) {
                self.enrol(entry.id, group, own);
            }
            let placed = Arc::downgrade(placed);
            self.translations.insert(entry.id, CachedLowering { placed, result, reading: None });
            self.has_news = true;
        }
        // Without any source it would finish at once, and for good.
        let may_run = |plan: &&Arc<Deployable>| {
            !plan.lowered.lacks_all_sources() && plan.lowered.awaited.is_empty()
        };
        self.translation(entry)?.as_ref().ok().filter(may_run).cloned()
    }

    /// The tasks of a query's present placement, or why it has none, once it has been lowered.
    pub(crate) fn translation(&self, entry: &Entry) -> Option<&Result<Arc<Deployable>, String>> {
        let (placed, known) = entry.standing.as_ref().ok().zip(self.translations.get(&entry.id))?;
        (known.placed.as_ptr() == Arc::as_ptr(placed)).then_some(&known.result)
    }

    /// The nodes of a placement that have no live worker.
    pub(crate) fn lacking<'a>(&self, placed: &'a Placed) -> impl Iterator<Item = &'a str> {
        let hosts = placed.hosts.iter().map(|&node| placed.network.live.topology.id(node));
        hosts.filter(|node| self.roster.live(node).is_none())
    }

    fn save(&mut self, state: &State) -> Decisions {
        let Unsaved { workers, figures } = std::mem::take(&mut self.unsaved);
        let mut decisions =
            Decisions { workers: workers.then(|| self.roster.known()), ..Decisions::default() };
        for (&id, run) in &mut self.runs {
            if std::mem::take(&mut run.has_news) || figures && run.outcome.is_none() {
                decisions.runs.extend(serde_json::to_vec(run).map(|json| (id, json)));
                decisions.finished.extend(run.outcome.is_some().then_some(id));
            }
        }
        if figures {
            decisions.measurements = serde_json::to_vec(self.measure(state)).ok();
            self.saved_at = self.now;
        }
        decisions
    }

    /// The latest figures, to be stored when the coordinator stops.
    pub(crate) fn final_figures(&mut self, state: &State) -> Decisions {
        self.unsaved.figures = !self.is_unused();
        self.save(state)
    }

    /// Hands the workers their orders, now that these are stored.
    pub(crate) fn publish(&mut self, decisions: Decisions) {
        for WorkerOrders { node, incarnation, letter } in decisions.orders {
            let Some(worker) = self.roster.same(&node, incarnation) else { continue };
            worker.mailbox.send_if_modified(|mail| {
                let is_new = mail.as_ref().is_none_or(|old| old.version != letter.version);
                *mail = Some(Arc::new(letter));
                is_new
            });
        }
    }

    /// Marks what could not be stored as unsaved, so that the next round tries again.
    pub(crate) fn retract(&mut self, decisions: &Decisions) {
        self.unsaved.workers = true;
        for (id, _) in &decisions.runs {
            self.runs.entry(*id).and_modify(|run| run.has_news = true);
        }
    }
}
