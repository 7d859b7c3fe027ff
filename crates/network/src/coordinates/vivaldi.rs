//! Vivaldi with height vectors (Dabek, Cox, Kaashoek and Morris, SIGCOMM 2004).

use super::layout::{Layout, Turn};
use super::loss::Model;
use super::springs::{Spring, Springs};

/// The paper's c_c, in the first round and in the last. The paper keeps it at the latter. Long
/// strides shake a batch out of the folds that it would otherwise take hundreds of rounds to leave.
const POSITION_GAIN: (f64, f64) = (2.0, 0.25);
/// The paper's c_e: the most that one sample counts in a node's estimate of its own error.
const ERROR_GAIN: f64 = 0.25;
/// Bounds on that estimate. At 0 two nodes could not share a correction out between them.
pub const ERROR_RANGE: (f64, f64) = (1e-3, 1.5);

const ROUNDS: usize = 52;
const SAMPLES_PER_ROUND: usize = 8;

/// The constants of one update.
#[derive(Clone, Copy)]
pub struct Step {
    /// The number of coordinates.
    pub dimensions: usize,
    /// The paper's c_c.
    pub gain: f64,
    /// It is added to a latency before dividing by it. It must be above 0.
    pub floor_ms: f64,
    /// A height of 0 could never grow.
    pub least_height_ms: f64,
}

/// Moves a node for one sample of its latency to a peer, which must be finite and not negative.
///
/// Each is given as its coordinates, its height, and its estimate of its relative error. Between
/// two equally sure nodes, the move corrects `gain / 2` of the error.
#[inline(always)]
pub fn update(step: Step, node: &mut [f64], peer: &[f32], ms: f64) {
    let Step { dimensions, gain, floor_ms, least_height_ms } = step;
    let (height, error) = (dimensions, dimensions + 1);
    let peer = |at: usize| f64::from(peer[at]);
    let distance = (0..height).map(|axis| (node[axis] - peer(axis)).powi(2)).sum::<f64>().sqrt();
    let predicted = distance + node[height] + peer(height);
    let trust = node[error] / (node[error] + peer(error));
    let sample_error = (predicted - ms).abs() / (ms + floor_ms);
    node[error] += ERROR_GAIN * trust * (sample_error - node[error]);
    node[error] = node[error].clamp(ERROR_RANGE.0, ERROR_RANGE.1);
    // The difference of two height vectors is (x − y, both heights), and its length the prediction.
    let stretch = (gain * trust).min(1.0) * (ms - predicted) / predicted.max(1e-6 * floor_ms);
    (0..height).for_each(|axis| node[axis] += stretch * (node[axis] - peer(axis)));
    node[height] += stretch * (node[height] + peer(height));
    node[height] = node[height].max(least_height_ms);
}

/// Lets every label sample its springs in turn, as the nodes of a live network would.
pub(super) fn relax(layout: &mut Layout, springs: &Springs) {
    for round in 0..ROUNDS {
        let done = round as f64 / (ROUNDS - 1) as f64;
        let gain = POSITION_GAIN.0 + (POSITION_GAIN.1 - POSITION_GAIN.0) * done * done;
        let samples = |label: usize| {
            // Springs are in the order of their peers; each label starts elsewhere among them.
            let own = springs.at(label);
            let parts = own.len().div_ceil(SAMPLES_PER_ROUND).max(1);
            let part = (label + round) % parts;
            &own[part * own.len() / parts..(part + 1) * own.len() / parts]
        };
        let Model { dimensions, floor_ms, .. } = layout.model;
        let least_height_ms = layout.model.least_vivaldi_height_ms();
        let step = Step { dimensions, gain, floor_ms, least_height_ms };
        layout.sweep(samples, |layout, Turn { springs, row, .. }| {
            // With a constant size the node stays in registers from one sample to the next.
            if let Ok(mut node) = <[f64; 4]>::try_from(&*row) {
                sample(Step { dimensions: 2, ..step }, &mut node, layout, springs);
                row.copy_from_slice(&node);
            } else {
                sample(step, row, layout, springs);
            }
        });
    }
}

#[inline(always)]
fn sample(step: Step, node: &mut [f64], layout: &Layout, springs: &[Spring]) {
    for spring in springs {
        update(step, node, layout.row(spring.peer as usize), f64::from(spring.rest_ms));
    }
}
