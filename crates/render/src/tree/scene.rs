//! Chooses what of a tree is worth drawing.

use std::cmp::Reverse;

use tributary_formats::{MeasuredTree, NodeRole};

use super::poster::WIDTH;

/// Up to this many nodes, every node and link is drawn.
const MOST_DOTS: usize = 5000;
const MOST_LINKS: usize = 2000;
const MOST_AGGREGATORS: usize = 400;

/// The links and aggregators to draw. Each list starts with the one that carries most.
pub(crate) struct Scene {
    /// Whether nodes are dots. If not, they are shading.
    pub(crate) has_dots: bool,
    /// Positions in the tree's links, each with the number of sources that it carries.
    pub(crate) links: Vec<(usize, f64)>,
    /// With them, the forwarders that are overloaded.
    pub(crate) aggregators: Vec<usize>,
    /// The number of sources at or behind each node. Parts of a split stream count by their share.
    pub(crate) sources_behind: Vec<f64>,
}

impl Scene {
    /// A picture narrower than the poster has room for fewer marks.
    pub(crate) fn of(plan: &MeasuredTree, width: f64) -> Self {
        let fitting = |most: usize| (most as f64 * width / WIDTH) as usize;
        let (nodes, links) = (plan.nodes, plan.tree.links());
        let has_dots = nodes.ids.len() <= fitting(MOST_DOTS);
        let sources_behind = count_sources(plan);
        let carried = |index: usize| {
            let node = links[index].node.index();
            sources_behind[node] * links[index].load / plan.sends(node)
        };

        // A split stream can have thousands of parts, so even a small network needs a limit.
        let most_links = fitting(if has_dots { 4 * MOST_DOTS } else { MOST_LINKS });
        // The busiest links of a large tree may all lie beside the sink, so half are a sample.
        let (stride, bonus) = (links.len().div_ceil(most_links / 2), nodes.ids.len() as f64);
        let is_sampled = |index: usize| index.is_multiple_of(stride);
        let score = |index| carried(index) + if is_sampled(index) { bonus } else { 0.0 };
        let mut chosen = largest((0..links.len()).collect(), most_links, score);
        chosen.sort_by(|&a, &b| carried(b).total_cmp(&carried(a)));
        let is_marked = |&node: &usize| match plan.role(node) {
            NodeRole::Forwarder => plan.is_overloaded(node),
            role => role == NodeRole::Aggregator,
        };
        let all = (0..nodes.ids.len()).filter(is_marked).collect();
        let most_aggregators = if has_dots { MOST_DOTS } else { fitting(MOST_AGGREGATORS) };
        // An overload must show, however few sources it affects.
        let bonus = |node| if plan.is_overloaded(node) { bonus } else { 0.0 };
        let mut aggregators =
            largest(all, most_aggregators, |node| sources_behind[node] + bonus(node));
        aggregators.sort_by(|&a, &b| sources_behind[b].total_cmp(&sources_behind[a]));
        let links = chosen.into_iter().map(|index| (index, carried(index))).collect();
        Self { has_dots, links, aggregators, sources_behind }
    }

    /// The number of sources on the busiest link, and at least 1.
    pub(crate) fn busiest(&self) -> f64 {
        self.links.first().map_or(1.0, |&(_, sources)| sources.max(1.0))
    }
}

fn count_sources(plan: &MeasuredTree) -> Vec<f64> {
    let (nodes, links) = (plan.nodes, plan.tree.links());
    let mut behind: Vec<f64> = nodes.weight.iter().map(|&weight| f64::from(weight > 0.0)).collect();
    // A node is deeper than all its parents, so its own count is final by the time it is passed on.
    let mut order: Vec<_> = links
        .iter()
        .zip(0u32..)
        .map(|(link, at)| (Reverse(plan.routes.depth[link.node.index()]), at))
        .collect();
    order.sort_unstable();
    for link in order.into_iter().map(|(_, at)| &links[at as usize]) {
        let node = link.node.index();
        behind[link.parent.index()] += behind[node] * link.load / plan.sends(node);
    }
    behind
}

/// The `most` items of highest score, highest first.
pub(crate) fn largest(
    mut items: Vec<usize>,
    most: usize,
    score: impl Fn(usize) -> f64,
) -> Vec<usize> {
    // Ties are scattered, since the first rows of a sorted table would all lie in one corner.
    let scatter = |item: usize| (item as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let order =
        |&a: &usize, &b: &usize| score(b).total_cmp(&score(a)).then(scatter(a).cmp(&scatter(b)));
    if items.len() > most {
        items.select_nth_unstable_by(most, order);
        items.truncate(most);
    }
    items.sort_unstable_by(order);
    items
}
