//! Gives the sink's unused capacity to the streams that gain most by going there directly.
//!
//! This step is not in the paper. A level aggregates every stream, also when the sink could take
//! nearly all of them, so the last one tends to leave the sink half empty.

use std::collections::BinaryHeap;

use rayon::prelude::*;

use crate::{NO_PARENT, TreeProblem};

/// Moves whole subtrees to the sink, by the latency saved per unit of load. `parents` form a tree.
pub(super) fn fill_sink(problem: &TreeProblem, parents: &mut [u32]) {
    let (sink, receivers) = (problem.sink, receivers_top_down(problem.sink, parents));
    let mut room = problem.capacity[sink as usize];
    let own = |node: usize| u32::from(problem.is_source[node]);
    let mut sources: Vec<u32> = (0..parents.len()).map(own).collect();
    for (node, &parent) in parents.iter().enumerate().filter(|(_, parent)| **parent != NO_PARENT) {
        sources[parent as usize] += own(node);
        room -= if parent == sink { problem.send[node] } else { 0 };
    }
    for node in receivers.iter().rev().map(|&node| node as usize) {
        sources[parents[node] as usize] += sources[node] - own(node);
    }
    let onward = problem.latencies(&receivers, parents);
    // Positive floats order as their bits do.
    let worth = |node: usize, latency: f32, sources: u32| {
        (sources as f32 * (latency - problem.to_sink[node]).max(0.0) / problem.send[node] as f32)
            .to_bits()
    };
    let offer = |(node, &parent): (usize, &u32)| {
        if parent == NO_PARENT || problem.send[node] > room {
            return (0, node as u32);
        }
        let latency = onward[parent as usize] + problem.points.latency(node, parent as usize);
        (worth(node, latency, sources[node]), node as u32)
    };
    let offers: Vec<_> = parents.par_iter().enumerate().with_min_len(1 << 14).map(offer).collect();
    let mut offers = BinaryHeap::from(offers);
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

/// The nodes that have children, the sink apart, each after its parent.
fn receivers_top_down(sink: u32, parents: &[u32]) -> Vec<u32> {
    let (mut order, mut is_listed) = (Vec::new(), vec![false; parents.len()]);
    is_listed[sink as usize] = true;
    for mut node in parents.iter().copied().filter(|&parent| parent != NO_PARENT) {
        let first = order.len();
        while !std::mem::replace(&mut is_listed[node as usize], true) {
            order.push(node);
            node = parents[node as usize];
        }
        order[first..].reverse();
    }
    order
}
