//! The shortest routes to the sink, where latencies are measured.

use rayon::prelude::*;
use tributary_model::{Columns, Measured, Refusal, Request};
use tributary_network::measured::MeasuredLatencies;
use tributary_network::points::gather;

use super::TreeProblem;

/// The time to find the shortest paths grows with the square of the places.
const MOST_PLACES_SEARCHED: usize = 4096;

impl TreeProblem {
    /// If the topology has measurements, prices links by them, and makes `to_sink` the shortest path.
    /// Fails if a source has no route at all.
    pub(crate) fn price_by_measurements(&mut self, request: &Request) -> Result<(), Refusal> {
        let nodes = Columns::of(request.topology);
        let Some(measured) = &nodes.space.measured else { return Ok(()) };
        let (count, sink) = (self.node_count(), self.sink as usize);
        let mut toll_ms = vec![0.5 * request.limits.hop_cost_ms as f32; count];
        toll_ms[sink] = 0.0;
        let unusable_ms = 1000.0 * self.to_sink.iter().fold(10.0, |most: f32, &ms| most.max(ms));
        self.points.priced = Some(MeasuredLatencies::new(measured, toll_ms, unusable_ms));
        let relays = self.relays(measured);
        let mut settled_ms = vec![None; count];
        relays.iter().for_each(|&(relay, ms)| settled_ms[relay] = Some(ms));
        let shortest = |node: usize| {
            let via =
                |&(relay, onward_ms): &(usize, f32)| self.points.latency(node, relay) + onward_ms;
            settled_ms[node].unwrap_or_else(|| relays.iter().map(via).fold(f32::INFINITY, f32::min))
        };
        // Nodes of one place share their way, so one of them asks for all.
        let mut asked = vec![None; measured.island.len()];
        (0..count).filter(|&node| node != sink).for_each(|node| {
            asked[measured.place[node] as usize] = Some(node);
        });
        let ways: Vec<f32> = asked.par_iter().map(|node| node.map_or(0.0, shortest)).collect();
        self.to_sink = gather(&ways, &measured.place);
        self.to_sink[sink] = 0.0;
        let is_cut_off = |&node: &usize| self.is_source[node] && self.to_sink[node] >= unusable_ms;
        let cut_off: Vec<usize> = (0..count).filter(is_cut_off).collect();
        match cut_off.is_empty() || measured.island.len() > MOST_PLACES_SEARCHED {
            true => Ok(()),
            false => Err(tributary_model::cut_off(nodes, &cut_off, true)),
        }
    }

    /// The sink, and for each place a node that can aggregate, each with its shortest path to the
    /// sink by Dijkstra's algorithm. With too many places, only the sink.
    fn relays(&self, measured: &Measured) -> Vec<(usize, f32)> {
        let mut settled = vec![(self.sink as usize, 0.0)];
        if measured.island.len() > MOST_PLACES_SEARCHED {
            return settled;
        }
        let mut by_place = vec![None; measured.island.len()];
        for node in (0..self.node_count()).filter(|&node| node != self.sink as usize) {
            if self.capacity[node] > 0 {
                by_place[measured.place[node] as usize] = Some((node, f32::INFINITY));
            }
        }
        let mut open: Vec<(usize, f32)> = by_place.into_iter().flatten().collect();
        while let Some(&(last, onward_ms)) = settled.last().filter(|_| !open.is_empty()) {
            open.iter_mut()
                .for_each(|(node, ms)| *ms = ms.min(self.points.latency(*node, last) + onward_ms));
            let nearest = (0..open.len()).min_by_key(|&at| open[at].1.to_bits()).unwrap_or(0);
            settled.push(open.swap_remove(nearest));
        }
        settled
    }
}
