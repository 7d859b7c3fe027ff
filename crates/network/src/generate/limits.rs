//! A fog's capacities and bandwidths: drawn at random, and raised to what one set of routes needs.

use rand::RngExt;
use tributary_model::{Columns, Edge};

use super::layers::{Layers, SENSORS};
use super::uplinks::Uplinks;
use super::{Random, Regime, normal};

/// The widest link of a layer is drawn this many times as wide as the narrowest.
const BANDWIDTH_SPAN: f64 = 5.0;
/// A layer's links are at least this many times as wide as those of the layer below.
const BANDWIDTH_GROWTH: f64 = 1.25;

/// How much room a regime leaves.
struct Room {
    /// Whether the streams fit on both sides at once.
    is_redundant: bool,
    /// A drawn limit, as a multiple of what the average node of its layer needs.
    slack: f64,
    /// The least limit, as a multiple of what its own node or link needs.
    margin: f64,
}

impl Room {
    fn of(regime: Regime) -> Self {
        let (is_redundant, slack, margin) = match regime {
            Regime::Even => (true, 4.0, 2.0),
            Regime::Light => (true, 2.0, 1.5),
            Regime::Heavy => (false, 1.5, 1.25),
            Regime::Tight => (false, 0.5, 1.05),
        };
        Self { is_redundant, slack, margin }
    }
}

/// The rows per second that each node sends along the route on either side.
fn flows(layers: &Layers, weight: &[f64], next: &[[u32; 2]], is_redundant: bool) -> Vec<[f64; 2]> {
    let mut flows = vec![[0.0; 2]; next.len()];
    for sensor in layers[SENSORS].clone().map(|it| it as usize) {
        let is_sent = |side: usize| is_redundant || sensor % 2 == side;
        flows[sensor] = [0, 1].map(|side| if is_sent(side) { weight[sensor] } else { 0.0 });
    }
    for node in (1..next.len()).rev() {
        (0..2).for_each(|side| flows[next[node][side] as usize][side] += flows[node][side]);
    }
    flows
}

/// Sets the capacities and the bandwidths, for sensors that send their weight in rows of `row_bytes`.
pub(super) fn set(
    (nodes, links): (&mut Columns, &mut Uplinks),
    layers: &Layers,
    (regime, sigma): (Regime, f64),
    row_bytes: f64,
    random: &mut Random,
) {
    let Room { is_redundant, slack, margin } = Room::of(regime);
    let flows = flows(layers, &nodes.weight, &links.next, is_redundant);
    let total = |node: u32| flows[node as usize].iter().sum::<f64>();
    let mut drawn = layers
        .clone()
        .map(|it| slack * it.clone().map(total).sum::<f64>() / it.len().max(1) as f64);
    for node in 0..layers[SENSORS].start {
        let skewed = drawn[layer_of(layers, node)] * (sigma * normal(random)).exp();
        nodes.capacity.push(round_up(skewed.max(margin * total(node)).max(1.0)).ceil());
    }
    nodes.capacity.resize(flows.len(), 0.0);

    (0..SENSORS).rev().for_each(|it| drawn[it] = drawn[it].max(BANDWIDTH_GROWTH * drawn[it + 1]));
    let mbps_per_row = row_bytes * 8e-6;
    for Edge { from, to, bandwidth_mbps, .. } in &mut links.edges {
        let (layer, sides) = (layer_of(layers, *from), links.next[*from as usize]);
        let routed = (0..2).filter(|&it| sides[it] == *to).map(|it| flows[*from as usize][it]);
        // Any of a sensor's links can carry its own stream.
        let need = routed.sum::<f64>().max(nodes.weight[*from as usize]);
        let rows = drawn[layer] * BANDWIDTH_SPAN.powf(random.random());
        *bandwidth_mbps = round_up(rows.max(margin * need) * mbps_per_row);
    }
}

fn layer_of(layers: &Layers, node: u32) -> usize {
    layers.partition_point(|layer| layer.end <= node)
}

/// The next number of three digits, from one above 0.
fn round_up(value: f64) -> f64 {
    match 2 - value.log10().floor() as i32 {
        decimals @ 0.. => (value * 10f64.powi(decimals)).ceil() / 10f64.powi(decimals),
        decimals => (value / 10f64.powi(-decimals)).ceil() * 10f64.powi(-decimals),
    }
}
