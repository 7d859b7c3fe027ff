//! A worker's own Vivaldi coordinate.

use tributary_network::coordinates::vivaldi::{ERROR_RANGE, Step, update};
use tributary_protocol::Coordinate;

const LEAST_HEIGHT_MS: f64 = 0.01;
const STEP: Step =
    Step { dimensions: 2, gain: 0.25, floor_ms: LEAST_HEIGHT_MS, least_height_ms: LEAST_HEIGHT_MS };

/// Near the origin, but not on it, so that nodes have a direction to push each other in.
pub(super) fn first(random: u64) -> Coordinate {
    let (sin, cos) = (random as f64 / u64::MAX as f64 * std::f64::consts::TAU).sin_cos();
    let position = [cos * LEAST_HEIGHT_MS, sin * LEAST_HEIGHT_MS];
    Coordinate { position, height: LEAST_HEIGHT_MS, error: ERROR_RANGE.1 }
}

/// As a pong carries it.
pub(super) fn packed(it: Coordinate) -> [f32; 4] {
    [it.position[0], it.position[1], it.height, it.error].map(|it| it as f32)
}

/// After one sample of the one-way latency to a peer.
pub(super) fn moved(own: Coordinate, peer: [f32; 4], latency_ms: f64) -> Coordinate {
    let mut node = [own.position[0], own.position[1], own.height, own.error];
    update(STEP, &mut node, &peer, latency_ms);
    let [x, y, height, error] = node;
    if node.iter().all(|it| it.is_finite()) {
        Coordinate { position: [x, y], height, error }
    } else {
        own
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_find_the_latencies_of_a_plane() {
        let places = [[0.0, 0.0], [30.0, 0.0], [0.0, 40.0], [30.0, 40.0], [60.0, 20.0_f64]];
        let truth =
            |a: usize, b: usize| (places[a][0] - places[b][0]).hypot(places[a][1] - places[b][1]);
        let pairs = || (0..5).flat_map(|a| (0..5).filter(move |&b| b != a).map(move |b| (a, b)));
        let mut nodes = [1, 4, 2, 5, 3].map(|fifth| first(u64::MAX / 5 * fifth));
        for (a, b) in (0..500).flat_map(|_| pairs()) {
            nodes[a] = moved(nodes[a], packed(nodes[b]), truth(a, b));
        }
        for (a, b) in pairs() {
            let apart = [0, 1].map(|axis| nodes[a].position[axis] - nodes[b].position[axis]);
            let estimate = apart[0].hypot(apart[1]) + nodes[a].height + nodes[b].height;
            assert!((estimate / truth(a, b) - 1.0).abs() < 0.1, "{a} to {b}: {estimate}");
        }
    }
}
