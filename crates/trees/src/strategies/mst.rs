//! The minimum spanning tree, rooted at the sink.

use rayon::prelude::*;
use tributary_model::{Failure, Placed, Request};
use tributary_network::buckets;
use tributary_network::disjoint_sets::Groups;
use tributary_network::points::Points;

use super::box_tree::{self, BoxTree, FEW_DIMENSIONS, Origin};
use super::hosts;
use crate::TreeProblem;

/// Up to this many nodes, looking at every pair takes a few milliseconds.
const FEW_NODES: usize = 1024;

/// The spanning tree of least total length in which the nodes without a slot are leaves.
pub fn mst(request: &Request) -> Result<Placed, Failure> {
    box_tree::check_size("mst", request)?;
    let problem = TreeProblem::new(request.topology, request.sink);
    let mut inner = hosts::with_slot(request);
    inner.push(problem.sink);
    // A leaf's link bears on no other, so the leaves and the tree of the rest are separate problems.
    let mut parents = hosts::join_nearest(&problem, &inner);
    if inner.len() <= FEW_NODES || problem.dimensions() > FEW_DIMENSIONS {
        prim(&problem.points, &inner, problem.sink, &mut parents);
    } else {
        let edges = boruvka(&BoxTree::new(&problem.points, &inner), request);
        orient(&edges, problem.sink, &mut parents);
    }
    Ok(super::placed(request, &parents))
}

/// Prim's algorithm: the node nearest to the tree joins it. It needs no coordinates.
fn prim(points: &Points, nodes: &[u32], sink: u32, parents: &mut [u32]) {
    let others = nodes.iter().filter(|&&node| node != sink);
    let mut outside: Vec<(f32, u32)> = others.map(|&node| (f32::INFINITY, node)).collect();
    let mut newest = sink;
    while !outside.is_empty() {
        let mut nearest = (f32::INFINITY, 0);
        for (index, (least_ms, node)) in outside.iter_mut().enumerate() {
            let latency_ms = points.latency(*node as usize, newest as usize);
            if latency_ms < *least_ms {
                (*least_ms, parents[*node as usize]) = (latency_ms, newest);
            }
            if *least_ms < nearest.0 {
                nearest = (*least_ms, index);
            }
        }
        newest = outside.swap_remove(nearest.1).1;
    }
}

/// Borůvka's algorithm: every component takes its shortest edge outward, until one is left.
///
/// The edges of one round can close a cycle only if they are equally long, so any of them may go.
fn boruvka(tree: &BoxTree, request: &Request) -> Vec<[u32; 2]> {
    let count = tree.nodes.len();
    let mut components = Groups::new(count);
    // No entry of another component is nearer than this. It stays true as components grow.
    let mut clear_ms = vec![0.0; count];
    let mut edges = Vec::with_capacity(count);
    while edges.len() + 1 < count {
        (request.progress)(&format_args!("joining {} components", count - edges.len()));
        let component: Vec<u32> = (0..count as u32).map(|entry| components.first(entry)).collect();
        for [from, to] in shortest_edges(tree, &component, &mut clear_ms) {
            if components.join([from, to]) {
                edges.push([tree.nodes[from as usize], tree.nodes[to as usize]]);
            }
        }
    }
    edges
}

/// Each component's shortest edge to another, as entries.
fn shortest_edges(tree: &BoxTree, component: &[u32], clear_ms: &mut [f32]) -> Vec<[u32; 2]> {
    let sole = tree.summarise(|entry| Some(component[entry]), |a, b| a.filter(|_| a == b));
    let (order, _) = buckets::sort(component, component.len());
    let mut members: Vec<(u32, f32)> =
        order.into_iter().map(|entry| (entry, clear_ms[entry as usize])).collect();
    let shortest = |members: &mut [(u32, f32)]| {
        let (mut shortest_ms, mut edge) = (f32::INFINITY, None);
        for (entry, clear_ms) in members {
            if *clear_ms >= shortest_ms {
                continue;
            }
            let (from, own) = (*entry as usize, component[*entry as usize]);
            let latency = |to: usize| match component[to] == own {
                true => f32::INFINITY,
                false => tree.points.latency(from, to),
            };
            let (origin, open) = (Origin::of(&tree.points, from), |cell| sole[cell] != Some(own));
            if let Some((latency_ms, to)) = tree.nearest(&origin, shortest_ms, open, latency) {
                (shortest_ms, edge) = (latency_ms, Some([*entry, to as u32]));
            }
            *clear_ms = shortest_ms;
        }
        edge
    };
    let together =
        |a: &(u32, f32), b: &(u32, f32)| component[a.0 as usize] == component[b.0 as usize];
    let edges = members.par_chunk_by_mut(together).filter_map(shortest).collect();
    members.into_iter().for_each(|(entry, ms)| clear_ms[entry as usize] = ms);
    edges
}

/// Points every edge toward the sink, by removing leaves one at a time.
fn orient(edges: &[[u32; 2]], sink: u32, parents: &mut [u32]) {
    // Each node's count of neighbours and their exclusive or, which is the neighbour once one is left.
    let mut around = vec![(0u32, 0u32); parents.len()];
    for (node, other) in edges.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
        let (degree, others) = around[node as usize];
        around[node as usize] = (degree + 1, others ^ other);
    }
    for mut node in 0..parents.len() {
        while let ((1, parent), false) = (around[node], node == sink as usize) {
            (parents[node], around[node]) = (parent, (0, 0));
            let (degree, others) = around[parent as usize];
            around[parent as usize] = (degree - 1, others ^ node as u32);
            node = parent as usize;
        }
    }
}
