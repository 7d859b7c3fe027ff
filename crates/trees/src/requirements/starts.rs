//! The trees from which the search starts.

use rayon::prelude::*;
use tributary_model::{Cells, Request, Tree};

use super::forest::Wiring;
use super::terrain::Terrain;
use crate::problem::largest_parents;
use crate::strategies::wedge;
use crate::{Effort, NO_PARENT, TreeProblem};

impl Wiring {
    /// That of a tree. On links, an idle relay gets the next node of its shortest route.
    pub(super) fn of(terrain: &Terrain, tree: &Tree) -> Self {
        let (nodes, mut parents) = (terrain.nodes, largest_parents(tree, terrain.count()));
        let mut forwards = vec![false; parents.len()];
        let Some(graph) = terrain.graph else { return Self { parents, forwards } };
        let mut loads = vec![[0.0; 2]; parents.len()];
        for link in tree.links() {
            loads[link.parent.index()][0] += link.load;
            loads[link.node.index()][1] += link.load;
        }
        let shortest_ms = graph.latencies_to(terrain.sink);
        for (node, [received, sent]) in loads.into_iter().enumerate() {
            // Where merging would send the same, it is still free to merge more.
            forwards[node] = nodes.forwards(node, received, sent) && sent != nodes.sends(node);
            if parents[node] == NO_PARENT && received == 0.0 && !terrain.is_source(node as u32) {
                let links = graph.leaving(node as u32).map(|it| graph.edges()[it as usize]);
                let nearer = links.filter(|it| {
                    (shortest_ms[it.to as usize], it.to) < (shortest_ms[node], it.from)
                        || it.to == terrain.sink
                });
                let best =
                    nearer.min_by_key(|it| (it.latency_ms + shortest_ms[it.to as usize]).to_bits());
                parents[node] = best.map_or(NO_PARENT, |it| it.to);
            }
        }
        Self { parents, forwards }
    }

    /// A tree for each domain by itself, with a part of the sink's capacity. Few raw streams are then left
    /// to cross. Nothing if some domain has no such tree.
    pub(super) fn by_domain(request: &Request, domains: &Cells, effort: Effort) -> Option<Self> {
        let mut problem = TreeProblem::within(request.topology, request.sink, &request.limits);
        problem.price_by_measurements(request).ok()?;
        let (sink, count) = (problem.sink, problem.node_count());
        let mut members = vec![vec![sink]; domains.texts().len()];
        (0..count as u32)
            .filter(|&it| it != sink)
            .for_each(|it| members[domains.of_node[it as usize] as usize].push(it));
        let sources =
            |nodes: &[u32]| nodes.iter().filter(|&&it| problem.is_source[it as usize]).count();
        members.retain(|nodes| sources(nodes) > 0);
        let (all, effort) = (
            sources(&members.concat()),
            if members.len() > 4 { effort.min(Effort::None) } else { effort },
        );
        let quiet = Request { progress: &|_| {}, ..*request };
        let build = |nodes: &Vec<u32>| {
            let (mut part, share) = (problem.renumbered(nodes), sources(nodes) as f64 / all as f64);
            let heaviest = part.send.iter().copied().max().unwrap_or(1);
            // Leaves would fill all the room that they are given.
            let streams = if domains.differ(nodes[1] as usize, sink as usize) {
                (nodes.len() as f64).sqrt() / 2.0
            } else {
                f64::MAX
            };
            let room = (f64::from(part.capacity[0]) * share).min(streams * f64::from(heaviest));
            part.max_aggregators = (f64::from(part.max_aggregators)
                * if part.max_aggregators == u32::MAX { 1.0 } else { share })
                as u32;
            [(room as u32).max(heaviest), u32::MAX >> 2].into_iter().find_map(|room| {
                part.capacity[0] = room;
                wedge::build(&quiet, effort, &part)
            })
        };
        let parts: Vec<Option<Vec<u32>>> = members.par_iter().map(build).collect();
        let mut parents = vec![NO_PARENT; count];
        for (nodes, part) in members.iter().zip(parts) {
            for (&node, parent) in nodes.iter().zip(part?).skip(1) {
                parents[node as usize] = nodes.get(parent as usize).copied().unwrap_or(NO_PARENT);
            }
        }
        Some(Self { parents, forwards: vec![false; count] })
    }
}
