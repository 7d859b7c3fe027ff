//! The trees from which the search starts.

use rayon::prelude::*;
use tributary_model::{Cells, Request, Tree};

use super::forest::Wiring;
use super::terrain::Terrain;
use crate::problem::largest_parents;
use crate::strategies::wedge;
use crate::{Effort, NO_PARENT, TreeProblem};

/// The nodes nearest to the sink, one in so many, may always aggregate.
const INNER_PART: usize = 200;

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

    /// For each cover, a tree on those nodes alone that bring most room for their price, and together
    /// could carry so many times the load. Those whose summed latency is above the budget are left out.
    pub(super) fn on_few_hosts<'a>(
        request: &'a Request,
        terrain: &Terrain,
        covers: &'a [f64],
        budget_ms: f64,
    ) -> impl Iterator<Item = Self> + 'a {
        let mut problem = TreeProblem::within(request.topology, request.sink, &request.limits);
        let is_priced = problem.price_by_measurements(request).is_ok();
        let (sink, count) = (problem.sink as usize, problem.node_count());
        let price = |node| terrain.tariff.as_ref().map_or(1.0, |it| it.node(node).max(1e-9));
        let merit = |node: usize| {
            let gain = problem.capacity[node].saturating_sub(problem.send[node]);
            let merit = (f64::from(gain) / price(node)) as f32;
            // Equal hosts are taken from all over, and not from one end of the curve.
            let chance = (node as u32).reverse_bits();
            (gain > 0 && node != sink).then_some((!merit.to_bits(), chance, gain))
        };
        let mut hosts: Vec<_> = (0..count).into_par_iter().filter_map(merit).collect();
        hosts.par_sort_unstable();
        let sends = problem.send.iter().zip(&problem.is_source).filter(|it| *it.1);
        let load: f64 = sends.map(|it| f64::from(*it.0)).sum();
        let capacity = std::mem::replace(&mut problem.capacity, vec![0; count]);
        // Near the sink all streams crowd together, and every host is needed.
        let mut near = problem.to_sink.clone();
        let near_ms = *near.select_nth_unstable_by(count / INNER_PART, f32::total_cmp).1;
        (0..count)
            .filter(|&it| problem.to_sink[it] <= near_ms)
            .for_each(|it| problem.capacity[it] = capacity[it]);
        let (mut hosts, mut room) = (hosts.into_iter().peekable(), 0.0);
        covers.iter().filter(move |_| is_priced).filter_map(move |cover| {
            hosts.peek()?;
            while let Some((_, chance, gain)) = hosts.next_if(|_| room < cover * load) {
                let node = chance.reverse_bits() as usize;
                (problem.capacity[node], room) = (capacity[node], room + f64::from(gain));
            }
            let parents = wedge::sketch(&Request { progress: &|_| {}, ..*request }, &problem)?;
            // A hop's cost is counted in another way here, so only the forest can tell then.
            let summed_ms: f64 =
                problem.source_latencies(&parents).into_iter().map(f64::from).sum();
            (summed_ms <= budget_ms || request.limits.hop_cost_ms > 0.0)
                .then(|| Self { parents, forwards: vec![false; count] })
        })
    }
}
