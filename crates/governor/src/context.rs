//! What every step of placing one job can see.

use std::cell::RefCell;
use std::rc::Rc;

use tributary_model::{Job, Requirements};

use crate::PlanningTask;
use crate::draft::{Draft, Layout, Offer, latency};
use crate::graph::{AggregationTrees, Budget, Cost, Network, ShortestPaths, Tolls};
use crate::objectives::{Latency, PathCache, Pricing};
use crate::policy::Tactics;
use crate::repair::OldJob;

/// One job under one relaxation of its policy, with the network and the budget for placing it.
pub(crate) struct Context<'a> {
    pub(crate) task: &'a PlanningTask<'a>,
    pub(crate) network: &'a Network<'a>,
    pub(crate) path_cache: &'a PathCache<'a>,
    pub(crate) budget: &'a Budget,
    pub(crate) job: &'a Job,
    pub(crate) layout: &'a Layout,
    pub(crate) tactics: Tactics,
    /// The outputs of other jobs that this one can read instead of running the steps itself.
    pub(crate) offers: &'a [Offer],
    /// The job in the plan that is being repaired.
    pub(crate) old: Option<&'a OldJob<'a>>,
    /// Whether to give up at the first branch that cannot stay as it was.
    pub(crate) only_intact: bool,
    /// Whether the tree strategy routes the pipelines that have combiners.
    pub(crate) uses_tree: bool,
    pub(crate) trees: RefCell<AggregationTrees>,
    /// How many more aggregators the limits allow.
    pub(crate) aggregators_left: usize,
    /// The job's rules, and its objective if this attempt pursues that.
    pub(crate) requirements: Requirements,
}

impl Context<'_> {
    /// The shortest paths toward a node or from it, by the job's objective. They are cached unless
    /// there are tolls.
    pub(crate) fn shortest(
        &self,
        root: u32,
        tolls: Option<&Tolls>,
        is_toward: bool,
    ) -> Rc<ShortestPaths> {
        match tolls {
            Some(_) => {
                Rc::new(self.path_cache.priced(root, &self.pricing(tolls), is_toward, self.budget))
            }
            None => self.path_cache.shortest(root, self.tactics.objective, is_toward, self.budget),
        }
    }

    /// The paths of least latency to a node.
    pub(crate) fn fastest_to(&self, root: u32) -> Rc<ShortestPaths> {
        self.path_cache.shortest(root, &Latency, true, self.budget)
    }

    /// A draft's cost. With `tolls`, the draft's last copy is judged by how it avoids them.
    pub(crate) fn score(&self, draft: &Draft, tolls: Option<&Tolls>) -> Cost {
        self.budget.spend(draft.instances.len());
        let Some(tolls) = tolls else {
            return self.tactics.objective.score(draft, self.tactics.makes_copies);
        };
        let copy = draft.branches.last().map_or(0, |branch| branch.copy);
        let own = draft.senders().filter(|(sender, _)| sender.copy == copy);
        Cost { main: own.map(|(_, hop)| tolls.on(hop)).sum(), tie: latency(draft) }
    }

    /// The prices of [`Self::shortest`].
    pub(crate) fn pricing<'t>(&'t self, tolls: Option<&'t Tolls>) -> Pricing<'t> {
        Pricing { tolls, ..Pricing::new(self.network, self.tactics.objective.on_empty_network()) }
    }
}
