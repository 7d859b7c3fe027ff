//! Governor's first phase: a route from each origin to its singleton step.

pub(crate) mod disjoint;
pub(crate) mod ears;
pub(crate) mod tree;

use std::cell::Cell;
use std::rc::Rc;

use crate::context::Context;
use crate::draft::{Branch, Draft, Layout};
use crate::graph::{AggregationTree, Cost, Hop, Load, ShortestPaths, Tolls};
use crate::objectives::{Depth, PathCache, Pricing, Variation};

/// A node with more links than this keeps to its shortest path, and does not price them all anew.
const MOST_LINKS_PRICED: usize = 16;
/// How often the shortest paths of a dynamic objective are recomputed in a very large job.
const RENEWALS: usize = 48;

/// Selects the routes of the branches that lead to one singleton step.
pub(crate) struct Paths<'a> {
    cx: &'a Context<'a>,
    tolls: Option<&'a Tolls>,
    pub(crate) shortest: Rc<ShortestPaths>,
    tree: Option<Rc<AggregationTree>>,
    popularity: Vec<f32>,
    /// The least, and the mean, that a branch puts on a link.
    least: Load,
    usual: Load,
    /// Under a dynamic objective, the routes between two recomputations, and those since the last.
    batch: usize,
    served: usize,
    searched: usize,
    /// Whether the shortest paths avoid full links, and whether the last route had to.
    avoids_full: bool,
    pub(crate) has_detoured: bool,
}

impl<'a> Paths<'a> {
    /// `branches` are the singleton step's.
    pub(crate) fn new(
        cx: &'a Context<'a>,
        draft: &Draft,
        tolls: Option<&'a Tolls>,
        branches: std::ops::Range<usize>,
    ) -> Self {
        let (layout, objective) = (cx.layout, cx.tactics.objective);
        let root = draft.target_node(branches.start);
        let shortest = cx.shortest(root, tolls, true);
        let (least, usual) = least_and_usual(layout, &draft.branches[branches.clone()]);
        let pipeline = draft.pipeline(branches.start);
        let uses_tree = cx.uses_tree && pipeline.combiner.is_some();
        let pass_steps = cx.network.pass_steps().max(1);
        let renewals =
            (cx.budget.total / 16 / pass_steps).max(RENEWALS.min(8 * branches.len() / pass_steps));
        // If one Dijkstra pass exceeds this job's budget, it starts from the cached paths instead.
        let is_renewed = renewals > 0 || pass_steps <= cx.budget.total;
        let batch = branches.len().div_ceil(renewals.max(1));
        let mut paths = Self {
            cx,
            tolls,
            shortest,
            tree: uses_tree.then(|| tree::find(cx, draft, branches.clone())).flatten(),
            popularity: Vec::new(),
            // A merge's output is capped, so another branch may add no load after it.
            least: if pipeline.combiner.is_some() { Load::default() } else { least },
            usual,
            batch: if is_renewed { batch } else { usize::MAX },
            served: batch,
            searched: 0,
            avoids_full: false,
            has_detoured: false,
        };
        if objective.counts_nodes() && is_renewed {
            paths.count_popularity(draft, branches);
        }
        paths
    }

    /// Counts the sources that each node could serve, were every link toward the singleton step free.
    fn count_popularity(&mut self, draft: &Draft, branches: std::ops::Range<usize>) {
        let network = self.cx.network;
        let by_hops = self.cx.path_cache.shortest(self.shortest.root, &Depth, true, self.cx.budget);
        let mut popularity = vec![0.0; network.core.len()];
        let spread = |popularity: &mut Vec<f32>, node: u32, sources: f32| {
            let hops = by_hops.cost(network, node).main;
            let is_nearer = |hop: &Hop| by_hops.cost(network, hop.to).main < hops;
            for hop in network.hops_from(node).filter(is_nearer) {
                popularity[network.core_of[hop.to as usize] as usize] += sources;
            }
        };
        draft.branches[branches]
            .iter()
            .for_each(|branch| spread(&mut popularity, branch.node, 1.0));
        for &node in by_hops.settled.iter().skip(1).rev() {
            let sources = popularity[network.core_of[node as usize] as usize];
            spread(&mut popularity, node, sources.min(1e30));
        }
        self.popularity = popularity;
    }

    pub(crate) fn pricing(&self) -> Pricing<'_> {
        let (network, objective) = (self.cx.network, self.cx.tactics.objective);
        Pricing { network, objective, tolls: self.tolls, popularity: &self.popularity }
    }

    pub(crate) fn tree(&self) -> Option<&AggregationTree> {
        self.tree.as_deref()
    }

    /// The factor that turns the cost of a shortest path into a lower bound for a branch.
    pub(crate) fn bound_factor(&self, least_bytes: f64) -> f64 {
        match self.cx.tactics.objective.variation() {
            Variation::WithBytes => least_bytes,
            // The paths were priced earlier, or by another objective, so they are no bound.
            Variation::WithUsage => 0.0,
            Variation::Fixed => 1.0,
        }
    }

    /// Counts a search's steps. Once they cost as much as new shortest paths, those avoid full links.
    pub(crate) fn note_search(&mut self, steps: usize) {
        self.searched += steps;
    }

    fn renew(&mut self, draft: &Draft) {
        let (network, pricing) = (self.cx.network, self.pricing());
        let (load, avoids_full) = (self.priced_load(self.usual), Cell::new(false));
        let price = |from, hop| {
            let is_open = draft.usage.excess(network, hop, self.least).is_none();
            avoids_full.set(avoids_full.get() || !is_open);
            is_open.then(|| pricing.hop(&draft.usage, from, hop, load))
        };
        self.shortest = Rc::new(ShortestPaths::toward(network, self.shortest.root, price));
        self.cx.budget.spend(network.pass_steps());
        (self.served, self.searched, self.avoids_full) = (0, 0, avoids_full.get());
    }

    fn priced_load(&self, load: Load) -> Load {
        if self.cx.tactics.objective.is_dynamic() { load } else { PathCache::UNIT }
    }

    /// For loads that are added only before a recomputation, which must then be frequent to spread them.
    pub(crate) fn renew_often(&mut self, branches: usize) {
        self.batch = self.batch.min(branches.div_ceil(RENEWALS));
    }

    /// Whether the shortest paths are to be recomputed before the next branch.
    pub(crate) fn is_outdated(&self) -> bool {
        let is_due = self.cx.tactics.objective.is_dynamic() && self.served >= self.batch;
        self.tree.is_none() && (is_due || self.searched > self.cx.network.pass_steps())
    }

    /// Call it once for each branch, before [`Self::select`].
    pub(crate) fn next_branch(&mut self, draft: &Draft) {
        if self.is_outdated() {
            self.renew(draft);
        }
        self.served += 1;
    }

    /// Fills `route` for a branch, with at most so many hops. Returns false if it leads nowhere.
    pub(crate) fn select(
        &mut self,
        draft: &Draft,
        branch: usize,
        route: &mut Vec<Hop>,
        most: usize,
    ) -> bool {
        let (network, branch) = (self.cx.network, &draft.branches[branch]);
        route.clear();
        if let Some(tree) = &self.tree {
            return tree.route(network, branch.node, route, most);
        }
        let pipeline = self.cx.layout.pipeline(branch);
        let load =
            self.priced_load(self.cx.layout.load_at(pipeline, branch.rate, pipeline.chain.len()));
        let (pricing, mut node) = (self.pricing(), branch.node);
        let has_detoured = Cell::new(self.avoids_full);
        let is_open = |hop: &Hop| {
            let is_open = draft.usage.excess(network, *hop, self.least).is_none();
            has_detoured.set(has_detoured.get() || !is_open);
            is_open
        };
        let is_static = pricing.objective.variation() == Variation::Fixed;
        // Of equally fast first hops it takes the least busy, unless streams gain by meeting.
        let spreads = pricing.objective.is_latency()
            && pipeline.combiner.is_none()
            && !self.cx.tactics.shares_instances
            && !self.cx.tactics.makes_copies;
        while node != self.shortest.root && route.len() < most {
            let keeps_to_shortest = is_static && !(spreads && route.is_empty())
                || network.hops_from(node).len() > MOST_LINKS_PRICED;
            let kept = keeps_to_shortest.then(|| self.shortest.next(network, node)).flatten();
            let crowding = |hop: Hop| {
                let rows = if spreads && route.is_empty() {
                    draft.usage.received[hop.to as usize]
                } else {
                    0.0
                };
                Cost { main: 0.0, tie: 0.5 * rows / (rows + 1e6) }
            };
            let price = |hop| {
                is_open(&hop).then(|| pricing.hop(&draft.usage, node, hop, load) + crowding(hop))
            };
            let best = || self.shortest.best_hop(network, node, price).map(|(hop, _)| hop);
            let Some(hop) = kept.filter(is_open).or_else(best) else { return false };
            route.push(hop);
            node = hop.to;
        }
        self.has_detoured = has_detoured.get();
        true
    }
}

/// The least that any of the branches puts on a link, and their mean bytes after their chains.
fn least_and_usual(layout: &Layout, branches: &[Branch]) -> (Load, Load) {
    let (mut least, mut usual) =
        (Load { rows: f64::INFINITY, bytes: f64::INFINITY }, Load::default());
    for branch in branches {
        let pipeline = layout.pipeline(branch);
        for stage in 0..pipeline.carriers.len() {
            let load = layout.load_at(pipeline, branch.rate, stage);
            least = Load { rows: least.rows.min(load.rows), bytes: least.bytes.min(load.bytes) };
        }
        usual.bytes += layout.load_at(pipeline, branch.rate, pipeline.chain.len()).bytes;
    }
    usual.bytes /= branches.len() as f64;
    (least, usual)
}
