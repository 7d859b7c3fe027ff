//! NEMO and NEMO+: group the streams, rest one virtual aggregator per group on springs, fill the
//! nodes nearest to it, and repeat until the sink can take what is left.

mod grouping;
mod levels;
mod settings;

use rayon::prelude::*;
use tributary_model::{Columns, Failure, NodeId, Placed, Request, Tree, TreeLink};
use tributary_network::points::gather;
use tributary_network::random::draw;

use self::levels::{Link, Setup};
pub use self::settings::NemoSettings;
use super::box_tree::{self, BoxTree};
use super::nemo_sgd::MAX_GROUPS;
use crate::{NO_PARENT, TreeProblem, feasibility};

/// The steps and the merge factors of a sweep.
const SWEPT: [f32; 5] = [0.1, 0.3, 0.5, 0.7, 0.9];
/// With more sources than this, one setting runs: that of the authors' scalability experiment.
const MAX_SWEPT_SOURCES: usize = 20_000;
const LARGE_STEP: f32 = 0.2;
const LARGE_MERGE_FACTOR: f32 = 0.6;
const LARGE_SOURCES_PER_GROUP: usize = 1000;

/// Places a tree with NEMO, which keeps streams whole.
pub fn nemo(request: &Request, settings: &NemoSettings) -> Result<Placed, Failure> {
    settings.validate().map_err(Failure::Unsuitable)?;
    box_tree::check_size("nemo", request)?;
    feasibility::place(request, &Nemo { request, settings })
}

/// Places a tree with NEMO+, which splits a stream where an aggregator fills up.
///
/// Where the limits forbid splitting, or no setting gives a tree, it is [`nemo`].
pub fn nemo_plus(request: &Request, settings: &NemoSettings) -> Result<Placed, Failure> {
    settings.validate().map_err(Failure::Unsuitable)?;
    box_tree::check_size("nemo-plus", request)?;
    let search = Nemo { request, settings };
    match (!request.limits.no_split).then(|| search.split_tree()).flatten() {
        Some(tree) => Ok(Placed { tree, warnings: Vec::new() }),
        None => feasibility::place(request, &search),
    }
}

struct Nemo<'a> {
    request: &'a Request<'a>,
    settings: &'a NemoSettings,
}

impl feasibility::Search for Nemo<'_> {
    fn build(&self, problem: &TreeProblem) -> Result<Option<Vec<u32>>, Failure> {
        Ok(self.sweep(problem, false).map(|links| {
            let mut parents = vec![NO_PARENT; problem.node_count()];
            links.iter().for_each(|link| parents[link.node as usize] = link.parent);
            parents
        }))
    }
}

impl Nemo<'_> {
    fn split_tree(&self) -> Option<Tree> {
        let Request { topology, sink, limits, .. } = *self.request;
        let problem = TreeProblem::within(topology, sink, &limits);
        let in_load = |Link { node, parent, units }| {
            let share = f64::from(units) / f64::from(problem.send[node as usize]);
            let load = share * Columns::of(topology).sends(node as usize);
            TreeLink::new(NodeId::new(node), NodeId::new(parent), load)
        };
        Some(Tree::new(sink, self.sweep(&problem, true)?.into_iter().map(in_load).collect()))
    }

    /// The links of the setting with the best 90th percentile, among those that keep the limits.
    fn sweep(&self, problem: &TreeProblem, may_split: bool) -> Option<Vec<Link>> {
        let all: Vec<u32> = (0..problem.node_count() as u32).collect();
        let tree = BoxTree::new(&problem.points, &all);
        let problem = &problem.renumbered(&tree.nodes);
        let mut sources = all;
        sources.retain(|&node| problem.is_source[node as usize]);
        if sources.is_empty() {
            return Some(Vec::new());
        }
        (self.request.progress)(&format_args!("grouping {} streams", sources.len()));
        let seed = draw((self.request.seed >> 32) as u32, self.request.seed as u32);
        let large = sources.len() > MAX_SWEPT_SOURCES;
        let count = match self.settings.groups {
            Some(count) => count as usize,
            None if large => (sources.len() / LARGE_SOURCES_PER_GROUP).min(MAX_GROUPS),
            None => grouping::count_by_silhouette(&problem.points, &sources, seed),
        };
        let groups = grouping::groups(&problem.points, &sources, count, seed);
        let least_room = least_room(problem, &sources);
        let setup = Setup { problem, tree: &tree, groups, least_room, may_split, seed };
        (self.request.progress)(&"mapping the groups to aggregators");
        let runs = self.grid(large).into_par_iter().filter_map(|(step, merge_factor)| {
            let links = setup.run(step, merge_factor)?;
            Some((score(problem, &links)?, links))
        });
        let (_, mut links) = runs.reduce_with(|a, b| if b.0 < a.0 { b } else { a })?;
        for link in &mut links {
            link.node = tree.nodes[link.node as usize];
            link.parent = tree.nodes[link.parent as usize];
        }
        Some(links)
    }

    /// The pairs of step and merge factor to run.
    fn grid(&self, large: bool) -> Vec<(f32, f32)> {
        let values = |given: Option<f32>, when_large: f32| {
            given.or(large.then_some(when_large)).map_or(SWEPT.to_vec(), |value| vec![value])
        };
        let factors = values(self.settings.merge_factor, LARGE_MERGE_FACTOR);
        let steps = values(self.settings.pull, LARGE_STEP).into_iter();
        steps.flat_map(|step| factors.iter().map(move |&factor| (step, factor))).collect()
    }
}

/// A candidate is passed over once its free capacity is at most the median weight plus one unit.
fn least_room(problem: &TreeProblem, sources: &[u32]) -> u32 {
    *gather(&problem.send, sources).select_nth_unstable((sources.len() - 1) / 2).1 + 2
}

/// The 90th percentile and the sum of the sources' latencies, unless the tree's shape breaks a
/// limit. A split stream counts by its slowest part.
fn score(problem: &TreeProblem, links: &[Link]) -> Option<(f32, f64)> {
    let count = problem.node_count();
    let (mut latency, mut depth) = (vec![0.0f32; count], vec![0; count]);
    let mut receives = vec![false; count];
    for link in links.iter().rev() {
        let (node, parent) = (link.node as usize, link.parent as usize);
        latency[node] = latency[node].max(latency[parent] + problem.points.latency(node, parent));
        depth[node] = depth[node].max(depth[parent] + 1);
        receives[parent] = link.parent != problem.sink;
    }
    let aggregators = receives.iter().filter(|&&receives| receives).count() as u32;
    if aggregators > problem.max_aggregators || depth.iter().any(|&at| at > problem.max_depth) {
        return None;
    }
    let of_sources = latency.into_iter().zip(&problem.is_source).filter(|(_, source)| **source);
    let mut latencies: Vec<f32> = of_sources.map(|(latency, _)| latency).collect();
    let sum = latencies.iter().map(|&latency| f64::from(latency)).sum();
    let rank = 0.9 * (latencies.len() - 1) as f64;
    let (_, &mut low, above) = latencies.select_nth_unstable_by(rank as usize, f32::total_cmp);
    let high = above.iter().copied().reduce(f32::min).unwrap_or(low);
    Some((low + (high - low) * rank.fract() as f32, sum))
}
