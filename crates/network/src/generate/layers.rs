//! A fog's layers: how many nodes each has, and where they are.

use std::ops::Range;

use tributary_model::Columns;

use super::{Random, scatter};

/// From the sink outward, which is the order of the nodes.
pub(super) const NAMES: [&str; 5] = ["sink", "cloud", "fog", "gateway", "sensor"];
pub(super) const SENSORS: usize = 4;
/// How far the cloud's nodes typically are from the sink.
const CLOUD_SPREAD_MS: f64 = 8.0;
/// How far the nodes of a layer would be from their hub if it had only one.
const SPREAD_MS: f64 = 16.0;

/// The nodes of each layer. Below five nodes, there are only the sink and sensors.
pub(super) type Layers = [Range<u32>; 5];

/// A million nodes have 32 in the cloud, 700 in the fog and 50,000 gateways; thirty have 2, 4 and 7.
pub(super) fn of(nodes: usize) -> Layers {
    let size = |factor: f64, power: f64| (factor * (nodes as f64).powf(power)).round() as usize;
    let [cloud, fog, gateways] =
        [size(1.0, 0.25), size(0.7, 0.5), size(0.4, 0.85)].map(|it| it.min((nodes - 1) / 4));
    let mut end = 0;
    [1, cloud, fog, gateways, nodes - 1 - cloud - fog - gateways].map(|size| {
        end += size as u32;
        end - size as u32..end
    })
}

/// Names the nodes, and scatters each layer around the nodes of the one before.
pub(super) fn lay_out(layers: &Layers, random: &mut Random) -> Columns {
    let mut nodes = Columns::default();
    scatter(&mut nodes, NAMES[0], [0.0; 2], 0.0, random);
    let mut hubs = &layers[0];
    for (name, layer) in NAMES.iter().zip(layers).skip(1).filter(|it| !it.1.is_empty()) {
        let spread =
            if hubs.start == 0 { CLOUD_SPREAD_MS } else { SPREAD_MS / (hubs.len() as f64).sqrt() };
        for number in 0..layer.len() {
            // Neighbours in the table are neighbours on the map, as in a real inventory.
            let hub = hubs.start as usize + number * hubs.len() / layer.len();
            let centre = [0, 1].map(|axis| nodes.space.axes[axis][hub]);
            scatter(&mut nodes, &format!("{name}{number}"), centre, spread, random);
        }
        hubs = layer;
    }
    nodes
}
