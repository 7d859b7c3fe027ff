//! The position of one node among others that stay where they are.

use tributary_model::{MAX_LATENCY_MS, Space};

use super::loss::Model;
use super::quantile;

/// The relative error beyond which a sample begins to lose its say.
const TOLERANCE: f64 = 0.05;
/// The search starts at this many of the nearest anchors: one of them may be the outlier.
const STARTS: usize = 4;
/// The tolerance of each step from a start, as a multiple of the final one.
const APPROACH: [f64; 8] = [8.0, 8.0, 4.0, 4.0, 2.0, 2.0, 1.0, 1.0];
const FINAL_STEPS: usize = 12;

/// The coordinates and height of a new node, from samples of `(node, milliseconds)`.
///
/// A sample that is NaN, negative or infinite is ignored. The height is 0 if the space has none.
pub fn locate(space: &Space, samples: &[(u32, f64)]) -> Result<(Vec<f64>, f64), String> {
    let (dimensions, nodes) = (space.axes.len(), space.axes.first().map_or(0, Vec::len));
    let mut anchors = Vec::with_capacity(samples.len() * (dimensions + 2));
    let mut latencies = Vec::with_capacity(samples.len());
    for &(node, ms) in samples.iter().filter(|sample| (0.0..=MAX_LATENCY_MS).contains(&sample.1)) {
        let node = node as usize;
        if node >= nodes {
            return Err(format!("a measurement is to node number {} of {nodes}", node + 1));
        }
        anchors.extend(space.axes.iter().map(|axis| axis[node]));
        anchors.extend([space.height.get(node).copied().unwrap_or(0.0), ms]);
        latencies.extend((ms > 0.0).then_some(ms));
    }
    if anchors.is_empty() {
        return Err("none of its measurements is a latency: a finite number, 0 or more".into());
    }
    let typical_ms = quantile(&mut latencies, 0.5).unwrap_or(1.0);
    let model = Model::new(dimensions, !space.height.is_empty(), space.globe_radius_ms, typical_ms);
    let mut point = search(&model, &anchors, TOLERANCE);
    point.iter_mut().for_each(|value| *value = value.clamp(-MAX_LATENCY_MS, MAX_LATENCY_MS));
    let height = point.remove(dimensions);
    Ok((point, height))
}

/// The point of least loss that descent finds from several starts. There must be an anchor.
pub(super) fn search(model: &Model, anchors: &[f64], tolerance: f64) -> Vec<f64> {
    let axes = model.dimensions;
    let mut nearest: Vec<&[f64]> = anchors.chunks_exact(model.width()).collect();
    nearest.sort_by(|a, b| (a[axes + 1] - a[axes]).total_cmp(&(b[axes + 1] - b[axes])));
    // Straight above the nearest anchor no latency is underestimated, so that wins a tie.
    let mut best = nearest[0][..=axes].to_vec();
    best[axes] = if model.height { (nearest[0][axes + 1] - best[axes]).max(0.0) } else { 0.0 };
    let mut least = model.loss(&best, anchors, tolerance);
    let mut point = best.clone();
    for start in 0..2 * STARTS {
        start_beside(model, nearest[start / 2 % nearest.len()], start, &mut point);
        APPROACH.iter().for_each(|factor| model.step(&mut point, anchors, factor * tolerance));
        let loss = model.loss(&point, anchors, tolerance);
        if loss < least {
            least = loss;
            best.copy_from_slice(&point);
        }
    }
    (0..FINAL_STEPS).for_each(|_| model.step(&mut best, anchors, tolerance));
    best
}

/// A point at the measured latency from an anchor. Starts `2k` and `2k + 1` lie on opposite sides,
/// to find both mirror images.
fn start_beside(model: &Model, anchor: &[f64], start: usize, point: &mut [f64]) {
    let axes = model.dimensions;
    let reach = (anchor[axes + 1] - anchor[axes]).max(0.0);
    point[axes] = anchor[axes].min(reach / 2.0);
    // Any directions serve that differ from start to start and follow no axis or diagonal.
    let part =
        |axis: usize| (((start / 2 + 1) * (axis + 2).pow(2)) as f64 * 0.618_034).fract() - 0.5;
    let length = (0..axes).map(|axis| part(axis).powi(2)).sum::<f64>().sqrt();
    let side = if start.is_multiple_of(2) { 1.0 } else { -1.0 };
    let stride = side * (reach - point[axes]) / length;
    (0..axes).for_each(|axis| point[axis] = anchor[axis] + stride * part(axis));
    model.onto_globe(point);
}
