//! Vivaldi with height vectors (Dabek, Cox, Kaashoek and Morris, SIGCOMM 2004).

use super::springs::{Spring, Springs};
use super::sweeps::Sweep;

/// The paper's c_c. We end with it, and start higher: long strides shake a layout out of the folds
/// that it would otherwise take hundreds of rounds to leave.
const LAST_GAIN: f64 = 0.25;
/// The paper's c_e: the most that one sample counts in a node's estimate of its own error.
pub const ERROR_GAIN: f64 = 0.25;
/// Bounds on that estimate. At 0 two nodes could not share a correction out between them.
pub const ERROR_RANGE: (f64, f64) = (1e-3, 1.5);

/// The most samples that a label takes in a round.
pub const SAMPLES_PER_ROUND: usize = 8;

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

/// The rounds in which every label samples its springs, as the nodes of a live network would.
pub(super) fn rounds(count: usize, first_gain: f64) -> impl Iterator<Item = Sweep> {
    (0..count).map(move |round| {
        let done = round as f64 / (count - 1) as f64;
        let gain = first_gain + (LAST_GAIN - first_gain) * done * done;
        Sweep::Vivaldi { round, gain }
    })
}

/// A label's samples in a turn. Springs are in the order of their peers, so not all labels may have the same turn.
#[inline(always)]
pub(super) fn samples(springs: &Springs, label: usize, turn: usize) -> &[Spring] {
    let own = springs.at(label);
    let count = own.len() as u32;
    let parts = count.div_ceil(SAMPLES_PER_ROUND as u32).max(1);
    let (part, size, more) = (turn as u32 % parts, count / parts, count % parts);
    &own[(part * size + part.min(more)) as usize..][..(size + u32::from(part < more)) as usize]
}
