//! What every step of placing one job can see.

use std::cell::RefCell;
use std::rc::Rc;

use tributary_model::Job;

use super::Task;
use crate::draft::Draft;
use crate::draft::layout::Layout;
use crate::draft::measures::latency;
use crate::draft::sharing::Offer;
use crate::graph::Network;
use crate::graph::aggregation_tree::AggregationTrees;
use crate::graph::budget::Budget;
use crate::graph::cost::{Cost, Tolls};
use crate::graph::shortest_paths::ShortestPaths;
use crate::objectives::Pricing;
use crate::objectives::path_cache::PathCache;
use crate::policy::tactics::Tactics;
use crate::repair::prior::OldJob;

pub(crate) struct Context<'a> {
    pub(crate) task: &'a Task<'a>,
    pub(crate) network: &'a Network<'a>,
    pub(crate) path_cache: &'a PathCache<'a>,
    pub(crate) budget: &'a Budget,
    pub(crate) job: &'a Job,
    pub(crate) layout: &'a Layout,
    pub(crate) tactics: Tactics,
    /// What other jobs have for this one's shared steps.
    pub(crate) offers: &'a [Offer],
    /// The job in the plan that is being repaired.
    pub(crate) old: Option<&'a OldJob<'a>>,
    /// Whether to give up at the first branch that cannot stay as it was.
    pub(crate) only_intact: bool,
    /// Whether the tree strategy routes the pipelines that have combiners.
    pub(crate) is_guided: bool,
    pub(crate) guides: RefCell<AggregationTrees>,
    /// How many more aggregators the limits allow.
    pub(crate) aggregators_left: usize,
}

impl Context<'_> {
    /// The ways to a node, or from it, by the job's objective. Those with tolls are its own.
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

    /// Lower is better. With `tolls`, the draft's last copy is judged by how it avoids them.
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
