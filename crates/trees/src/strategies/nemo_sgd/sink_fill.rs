//! Gives the sink's unused capacity to the streams that gain most by going there directly.
//!
//! This step is not in the paper. A level aggregates every stream, also when the sink could take
//! nearly all of them, so the last one tends to leave the sink half empty.

use std::collections::BinaryHeap;

use crate::problem::top_down;
use crate::{NO_PARENT, TreeProblem};

/// Moves whole subtrees to the sink, by the latency saved per unit of load. `parents` form a tree.
pub(super) fn fill_sink(problem: &TreeProblem, parents: &mut [u32]) {
    let (sink, order) = (problem.sink, parents_first(problem.sink, parents));
    let at_sink = order.iter().filter(|&&node| parents[node as usize] == sink);
    let taken: u32 = at_sink.map(|&node| problem.send[node as usize]).sum();
    let mut room = problem.capacity[sink as usize] - taken;
    let mut sources: Vec<u32> = problem.is_source.iter().map(|&source| u32::from(source)).collect();
    for &node in order.iter().rev() {
        sources[parents[node as usize] as usize] += sources[node as usize];
    }
    let latency = problem.latencies(&order, parents);
    // Positive floats order as their bits do.
    let worth = |node: usize, latency: f32, sources: u32| {
        (sources as f32 * (latency - problem.to_sink[node]).max(0.0) / problem.send[node] as f32)
            .to_bits()
    };
    let offer =
        |&node: &u32| (worth(node as usize, latency[node as usize], sources[node as usize]), node);
    let mut offers: BinaryHeap<(u32, u32)> =
        order.iter().filter(|&&node| problem.send[node as usize] <= room).map(offer).collect();
    while let Some((offered, node)) = offers.pop().filter(|&(offered, _)| offered > 0 && room > 0) {
        let node = node as usize;
        if problem.send[node] > room || parents[node] == sink {
            continue;
        }
        // Earlier moves may have taken some of this one's gain.
        let next = |&hop: &usize| Some(parents[hop] as usize).filter(|&it| it != sink as usize);
        let route = || std::iter::successors(Some(node), next);
        let now = route().map(|hop| problem.points.latency(hop, parents[hop] as usize)).sum();
        let current = worth(node, now, sources[node]);
        if current < offered && offers.peek().is_some_and(|&(next, _)| current < next) {
            offers.push((current, node as u32));
            continue;
        }
        route().skip(1).for_each(|ancestor| sources[ancestor] -= sources[node]);
        room -= problem.send[node];
        parents[node] = sink;
    }
}

/// The receivers from the top down, and then the leaves in their own order, in which the
/// processor's cache has them.
fn parents_first(sink: u32, parents: &[u32]) -> Vec<u32> {
    let mut receives = vec![false; parents.len()];
    for &parent in parents.iter().filter(|&&parent| parent != NO_PARENT) {
        receives[parent as usize] = true;
    }
    let inner = parents.iter().zip(&receives);
    let inner = inner.map(|(&parent, &receives)| if receives { parent } else { NO_PARENT });
    let mut order = top_down(sink, &inner.collect::<Vec<u32>>());
    let is_leaf = |&node: &u32| !receives[node as usize] && parents[node as usize] != NO_PARENT;
    order.extend((0..parents.len() as u32).filter(is_leaf));
    order
}
