//! Vivaldi with height vectors (Dabek, Cox, Kaashoek and Morris, SIGCOMM 2004).

use super::layout::Layout;
use super::loss::Model;
use super::springs::Springs;

/// The paper's c_c: the most of an error that one sample corrects.
const POSITION_GAIN: f64 = 0.25;
/// The paper's c_e: the most that one sample counts in a node's estimate of its own error.
const ERROR_GAIN: f64 = 0.25;
/// Bounds on that estimate. At 0 two nodes could not share a correction out between them.
const ERROR_RANGE: (f64, f64) = (1e-3, 1.5);

const ROUNDS: usize = 24;
const SAMPLES_PER_ROUND: usize = 8;

/// Moves a node for one sample of its latency to a peer, which must be finite and not negative.
///
/// Each is given as its coordinates, its height, and its estimate of its relative error.
#[inline]
pub(super) fn update(model: &Model, node: &mut [f64], peer: &[f32], ms: f64) {
    let (height, error) = (model.dimensions, model.dimensions + 1);
    let peer = |at: usize| f64::from(peer[at]);
    let distance = (0..height).map(|axis| (node[axis] - peer(axis)).powi(2)).sum::<f64>().sqrt();
    let predicted = distance + node[height] + peer(height);
    let trust = node[error] / (node[error] + peer(error));
    let sample_error = (predicted - ms).abs() / (ms + model.floor_ms);
    node[error] += ERROR_GAIN * trust * (sample_error - node[error]);
    node[error] = node[error].clamp(ERROR_RANGE.0, ERROR_RANGE.1);
    // The difference of two height vectors is (x − y, both heights), and its length the prediction.
    let stretch = POSITION_GAIN * trust * (ms - predicted) / predicted.max(1e-6 * model.floor_ms);
    (0..height).for_each(|axis| node[axis] += stretch * (node[axis] - peer(axis)));
    node[height] += stretch * (node[height] + peer(height));
    node[height] = node[height].max(model.least_vivaldi_height_ms());
}

/// Lets every label sample its springs in turn, as the nodes of a live network would.
pub(super) fn relax(layout: &mut Layout, springs: &Springs) {
    for round in 0..ROUNDS {
        layout.sweep(|layout, turn| {
            let own = springs.at(turn.label);
            // Springs are in the order of their peers; each label starts elsewhere among them.
            let Some(first) = (turn.label + round * SAMPLES_PER_ROUND).checked_rem(own.len())
            else {
                return;
            };
            for spring in own[first..].iter().chain(&own[..first]).take(SAMPLES_PER_ROUND) {
                let peer = layout.row(spring.peer as usize);
                update(&layout.model, turn.row, peer, f64::from(spring.rest_ms));
            }
        });
    }
}
