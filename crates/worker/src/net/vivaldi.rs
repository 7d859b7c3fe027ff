//! A worker's own coordinate (Dabek, Cox, Kaashoek and Morris, SIGCOMM 2004, with height vectors).

use tributary_protocol::Coordinate;

/// The paper's c_c and c_e.
const GAIN: f64 = 0.25;
/// At an error of 0 two nodes could not share a correction out between them.
const ERROR_RANGE: (f64, f64) = (1e-3, 1.5);
/// A height of 0 could never grow.
const LEAST_HEIGHT_MS: f64 = 0.01;

/// Near the origin, but not on it, so that nodes have a direction to push each other in.
pub(super) fn first(random: u64) -> Coordinate {
    let (sin, cos) = (random as f64 / u64::MAX as f64 * std::f64::consts::TAU).sin_cos();
    let position = [cos * LEAST_HEIGHT_MS, sin * LEAST_HEIGHT_MS];
    Coordinate { position, height: LEAST_HEIGHT_MS, error: ERROR_RANGE.1 }
}

/// After one sample of the one-way latency to a peer.
pub(super) fn moved(own: Coordinate, peer: Coordinate, latency_ms: f64) -> Coordinate {
    let apart = [0, 1].map(|axis| own.position[axis] - peer.position[axis]);
    let heights = own.height + peer.height;
    let predicted = apart[0].hypot(apart[1]) + heights;
    let trust = own.error / (own.error + peer.error);
    let sample_error = (predicted - latency_ms).abs() / latency_ms.max(LEAST_HEIGHT_MS);
    let stretch = GAIN * trust * (latency_ms - predicted) / predicted;
    let error = own.error + GAIN * trust * (sample_error - own.error);
    if !(stretch + error).is_finite() {
        return own;
    }
    Coordinate {
        position: [0, 1].map(|axis| own.position[axis] + stretch * apart[axis]),
        height: (own.height + stretch * heights).max(LEAST_HEIGHT_MS),
        error: error.clamp(ERROR_RANGE.0, ERROR_RANGE.1),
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
            nodes[a] = moved(nodes[a], nodes[b], truth(a, b));
        }
        for (a, b) in pairs() {
            let apart = [0, 1].map(|axis| nodes[a].position[axis] - nodes[b].position[axis]);
            let estimate = apart[0].hypot(apart[1]) + nodes[a].height + nodes[b].height;
            assert!((estimate / truth(a, b) - 1.0).abs() < 0.1, "{a} to {b}: {estimate}");
        }
    }
}
