//! One deployment of a run: a plan, and the worker processes that were given it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use tributary_protocol::{Revision, RunId, Start, Task, TaskState};

use super::{Lowered, Ms, Roster, fingerprint};

/// A plan that can be deployed.
pub(crate) struct Deployable {
    pub(crate) lowered: Lowered,
    /// Of its tasks.
    pub(super) fingerprint: u64,
    share_key: OnceLock<u64>,
}

/// The catalog keeps only its number. Its workers go on with their tasks without being told again.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Epoch {
    pub(crate) number: u64,
    #[serde(skip)]
    pub(crate) plan: Option<Arc<Deployable>>,
    /// The incarnation on each node. Any other would take the task up in the middle, without its state.
    #[serde(skip)]
    pub(super) crew: BTreeMap<String, u64>,
    #[serde(skip)]
    pub(super) start: Option<Start>,
    /// When it was sent out, and later when it started.
    #[serde(skip)]
    pub(super) since: Ms,
    /// How many of its workers have prepared, and since when.
    #[serde(skip)]
    pub(super) advance: (usize, Ms),
    /// Set once a newer one has started.
    #[serde(skip)]
    pub(super) retire_at: Option<Ms>,
    /// If it only computes some windows again.
    #[serde(skip)]
    pub(super) revision: Option<Revision>,
    /// In a group: the operators that no query needs any more, and whether several runs read the others.
    #[serde(skip)]
    pub(super) idle: BTreeSet<u32>,
    #[serde(skip)]
    pub(super) has_many_readers: bool,
}

impl Deployable {
    pub(super) fn new(lowered: Lowered) -> Arc<Self> {
        Arc::new(Self {
            fingerprint: fingerprint(&lowered.tasks),
            lowered,
            share_key: OnceLock::new(),
        })
    }

    pub(super) fn share_key(&self) -> u64 {
        *self.share_key.get_or_init(|| self.lowered.share_key())
    }
}

impl Epoch {
    pub(super) fn new(number: u64, plan: &Arc<Deployable>, roster: &Roster, now: Ms) -> Self {
        let member = |node: &String| Some((node.clone(), roster.live(node)?.known.incarnation));
        let crew = plan.lowered.tasks.keys().filter_map(member).collect();
        Self { number, plan: Some(plan.clone()), crew, since: now, ..Self::default() }
    }

    pub(super) fn has_plan(&self, plan: &Deployable) -> bool {
        self.plan.as_ref().is_some_and(|own| own.fingerprint == plan.fingerprint)
    }

    /// A node of its plan whose worker is not the one with the task.
    pub(super) fn stranger(&self, roster: &Roster) -> Option<&String> {
        let is_crew = |node: &String| self.crew.get(node).and_then(|&it| roster.same(node, it));
        let is_needed = |task: &Task| task.operators.iter().any(|it| !self.idle.contains(&it.id));
        let mut tasks = self.plan.as_ref()?.lowered.tasks.iter();
        tasks.find(|(node, task)| is_crew(node).is_none() && is_needed(task)).map(|it| it.0)
    }

    /// The state of the task on each of its workers, if the worker reports one.
    pub(super) fn states<'a>(
        &'a self,
        run: RunId,
        roster: &'a Roster,
    ) -> impl Iterator<Item = (&'a String, Option<&'a TaskState>)> {
        self.crew.iter().map(move |(node, &incarnation)| {
            let report = roster.same(node, incarnation).and_then(|worker| worker.run(run));
            let task = report.and_then(|it| it.tasks.iter().find(|it| it.epoch == self.number));
            (node, task.map(|task| &task.state))
        })
    }

    /// A node whose task has failed, and why.
    pub(super) fn failure(&self, run: RunId, roster: &Roster) -> Option<(String, String)> {
        self.states(run, roster).find_map(|(node, state)| match state {
            Some(TaskState::Failed(reason)) => Some((node.clone(), reason.clone())),
            _ => None,
        })
    }

    pub(super) fn task(&self, node: &str, incarnation: u64) -> Option<Task> {
        self.crew.get(node).filter(|&&it| it == incarnation)?;
        let mut task = self.plan.as_ref()?.lowered.tasks.get(node)?.clone();
        if let Some(group) = &mut task.group {
            let readers =
                task.operators.iter().flat_map(|it| &it.readers).map(|port| port.operator);
            let near: BTreeSet<_> = task.operators.iter().map(|it| it.id).chain(readers).collect();
            group.idle = near.intersection(&self.idle).copied().collect();
            group.has_many_readers = self.has_many_readers;
        }
        Some(Task {
            epoch: self.number,
            start: self.start.clone(),
            revision: self.revision,
            ..task
        })
    }
}
