//! A fog's links, which hold two routes from each node that share no other node but the sink.
//!
//! Inner nodes are on one of two sides, by the parity of their number. A node links to the nearest
//! of either side in the next layer, so a route can stay on its side all the way.

use rand::RngExt;
use rayon::prelude::*;
use tributary_model::{Edge, Space};

use super::Random;
use super::layers::{Layers, SENSORS};
use crate::kd_tree::KdTree;
use crate::points::Points;

const SINGLE_SENSOR_SHARE: f64 = 0.1;
const THIRD_LINK_SHARE: f64 = 0.35;
const SKIPPING_SHARE: f64 = 0.08;
/// The latency that every link has on top of its distance.
const HOP_MS: f64 = 0.5;

pub(super) struct Uplinks {
    /// In the order of their senders. Bandwidths are still unlimited.
    pub(super) edges: Vec<Edge>,
    /// For each node, where its route on either side goes next.
    pub(super) next: Vec<[u32; 2]>,
}

/// The nodes of one layer, by side. The sink is on both.
struct Sides<'a>([KdTree<'a>; 2]);

impl<'a> Sides<'a> {
    fn new(points: &'a Points, layer: &std::ops::Range<u32>) -> Self {
        Self([0, 1].map(|side| {
            let nodes = || layer.clone().filter(|&node| node == 0 || node % 2 == side);
            let mut tree = KdTree::new(points, nodes());
            nodes().for_each(|node| tree.set_room(node, 1.0));
            tree
        }))
    }

    /// The nearest of a side, or the one after it.
    fn nearest(&self, from: u32, side: usize, rank: usize) -> Option<u32> {
        self.0[side].nearest(from, 1.0, rank + 1).nth(rank)
    }
}

pub(super) fn of(layers: &Layers, space: &Space, random: &mut Random) -> Uplinks {
    let points = Points::centred(space, 0);
    let inner: Vec<Sides> = layers[..SENSORS].iter().map(|it| Sides::new(&points, it)).collect();
    // A layer of one node has one side only, and a route on the other skips it.
    let onward = |node, below: usize, side| {
        inner[..below].iter().rev().find_map(|layer| layer.nearest(node, side, 0))
    };
    let mut links = Uplinks { edges: Vec::new(), next: vec![[0; 2]] };
    for (number, layer) in layers.iter().enumerate().skip(1) {
        let both = |node| [0, 1].map(|side| onward(node, number, side).unwrap_or(0));
        links.next.par_extend(layer.clone().into_par_iter().map(both));
        for from in layer.clone() {
            let (next, side) = (&mut links.next[from as usize], random.random_range(0..2));
            let distance_ms = |to: u32| space.predicted_ms(from as usize, to as usize);
            let mut further = [None; 2];
            if number == SENSORS && random.random_bool(SINGLE_SENSOR_SHARE) {
                *next = [next[usize::from(distance_ms(next[1]) < distance_ms(next[0]))]; 2];
            } else if random.random_bool(SKIPPING_SHARE) {
                further[0] = onward(from, number - 1, side);
            } else if random.random_bool(THIRD_LINK_SHARE) {
                further[1] = inner[number - 1].nearest(from, side, 1);
            }
            let first = links.edges.len();
            for to in next.iter().copied().chain(further.into_iter().flatten()) {
                if links.edges[first..].iter().all(|edge| edge.to != to) {
                    // A long haul is a detour, or else every fastest route would skip.
                    let detour = if further[0] == Some(to) { 1.2..2.4 } else { 1.0..1.6 };
                    let ms: f64 = HOP_MS + distance_ms(to) * random.random_range(detour);
                    let latency_ms = (ms * 100.0).round() / 100.0;
                    links.edges.push(Edge { from, to, latency_ms, bandwidth_mbps: f64::INFINITY });
                }
            }
        }
    }
    links
}
