//! Planning on measurements: what a strategy is charged for a link, and the shortest ways.

use std::sync::Arc;

use rayon::prelude::*;
use tributary_model::{Columns, Link, Measured, Rows};

use crate::points::gather;
use crate::{Problem, Refusal, Request};

/// An estimate counts for this much more, so that a measured link wins a near-tie.
const DOUBT: f64 = 1.05;
/// The shortest ways take the square of the places to find.
const MOST_PLACES_SEARCHED: usize = 4096;

/// What planning charges for a link, where an unusable one costs `unusable_ms`.
#[inline]
pub(crate) fn charge_ms(link: Link, measured: Option<&Measured>, unusable_ms: f64) -> f64 {
    match link {
        Link::Known(ms) => ms,
        Link::Estimated(ms) if !measured.is_some_and(is_nearly_full) => DOUBT * ms,
        // A pair that reported the impossible, or nothing where nearly all others did, may well be
        // broken: it is a last resort.
        Link::Estimated(ms) | Link::Distrusted(ms) => 3.0 * ms + 100.0,
        Link::Unusable => unusable_ms,
    }
}

fn is_nearly_full(measured: &Measured) -> bool {
    let places = Rows::of(&measured.measurements).labels.len() as f64;
    measured.measurements.pair_count() as f64 >= 0.75 * places * (places - 1.0)
}

/// The measurements between some nodes.
#[derive(Clone, Debug)]
pub(crate) struct Priced {
    measured: Arc<Measured>,
    /// Each one's number in the topology.
    nodes: Vec<u32>,
    /// The part of each one's height that stands for the hop cost, which measurements lack.
    toll_ms: Vec<f32>,
    /// Finite, so that a search can start from a tree with such links and work them out.
    unusable_ms: f32,
}

impl Priced {
    pub(crate) fn gather(&self, nodes: &[u32]) -> Self {
        Self {
            measured: Arc::clone(&self.measured),
            nodes: gather(&self.nodes, nodes),
            toll_ms: gather(&self.toll_ms, nodes),
            unusable_ms: self.unusable_ms,
        }
    }

    /// `predicted_ms` is what the coordinates say, hop cost included.
    pub(crate) fn latency(
        &self,
        child: usize,
        parent: usize,
        predicted_ms: impl Fn() -> f32,
    ) -> f32 {
        let toll_ms = self.toll_ms[child] + self.toll_ms[parent];
        let predict = || f64::from(predicted_ms() - toll_ms).max(0.0);
        let link =
            self.measured.link(self.nodes[child] as usize, self.nodes[parent] as usize, predict);
        charge_ms(link, Some(&self.measured), self.unusable_ms.into()) as f32 + toll_ms
    }
}

impl Problem {
    /// If the topology has measurements, prices links by them, and makes `to_sink` the shortest way.
    /// Fails if a source has no way at all.
    pub(crate) fn price_by_measurements(&mut self, request: &Request) -> Result<(), Refusal> {
        let nodes = Columns::of(request.topology);
        let Some(measured) = &nodes.space.measured else { return Ok(()) };
        let (count, sink) = (self.node_count(), self.sink as usize);
        let mut toll_ms = vec![0.5 * request.limits.hop_cost_ms as f32; count];
        toll_ms[sink] = 0.0;
        let unusable_ms = 1000.0 * self.to_sink.iter().fold(10.0, |most: f32, &ms| most.max(ms));
        let numbers = (0..count as u32).collect();
        let priced =
            Priced { measured: Arc::clone(measured), nodes: numbers, toll_ms, unusable_ms };
        self.points.priced = Some(priced);
        let relays = self.relays(measured);
        let shortest = |node: usize| {
            let via = |&(relay, onward_ms): &(usize, f32)| match relay == node {
                true => onward_ms,
                false => self.points.latency(node, relay) + onward_ms,
            };
            relays.iter().map(via).fold(f32::INFINITY, f32::min)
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
            false => Err(Refusal::cut_off(nodes, &cut_off, true)),
        }
    }

    /// The sink, and for each place a node that can aggregate, each with its shortest way to the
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
