//! What the baselines that ignore capacity still obey: only a node with a slot aggregates.

use rayon::prelude::*;
use tributary_model::{Columns, Request};

use super::box_tree::{BoxTree, Origin};
use crate::{NO_PARENT, TreeProblem};

/// The nodes that may aggregate, the sink apart.
pub(super) fn with_slot(request: &Request) -> Vec<u32> {
    let nodes = Columns::of(request.topology);
    let hosts = (0..nodes.ids.len()).filter(|&node| node != request.sink.index());
    hosts.filter(|&node| nodes.has_slot(node)).map(|node| node as u32).collect()
}

/// Parents that link each source which is not one of the `hosts` to the nearest of them.
pub(super) fn join_nearest(problem: &TreeProblem, hosts: &[u32]) -> Vec<u32> {
    let mut joins = problem.is_source.clone();
    hosts.iter().for_each(|&host| joins[host as usize] = false);
    if !joins.contains(&true) {
        return vec![NO_PARENT; joins.len()];
    }
    let tree = BoxTree::new(&problem.points, hosts);
    let parent = |(node, joins): (usize, bool)| {
        if !joins {
            return NO_PARENT;
        }
        let latency = |entry: usize| problem.points.latency(node, tree.nodes[entry] as usize);
        let found =
            tree.nearest(&Origin::of(&problem.points, node), f32::INFINITY, |_| true, latency);
        found.map_or(problem.sink, |(_, entry)| tree.nodes[entry])
    };
    joins.into_par_iter().enumerate().map(parent).collect()
}
