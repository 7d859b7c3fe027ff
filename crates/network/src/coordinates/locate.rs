//! The position of one node among others that stay where they are.

use tributary_model::{MAX_LATENCY_MS, Space};

use super::anchors::Anchors;
use super::loss::Model;
use super::quantile;

/// The relative error beyond which a sample begins to lose weight.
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
    let is_latency = |sample: &&(u32, f64)| (0.0..=MAX_LATENCY_MS).contains(&sample.1);
    let usable: Vec<_> =
        samples.iter().filter(is_latency).map(|&(node, ms)| (node as usize, ms)).collect();
    if usable.is_empty() {
        return Err("none of its measurements is a latency: a finite number, 0 or more".into());
    }
    if let Some((node, _)) = usable.iter().find(|sample| sample.0 >= nodes) {
        return Err(format!("a measurement is to node number {} of {nodes}", node + 1));
    }
    let anchor = |&(node, ms): &(usize, f64)| {
        let height = space.height.get(node).copied().unwrap_or(0.0);
        (ms, space.axes.iter().map(move |axis| axis[node]).chain([height]))
    };
    let mut anchors = Anchors::default();
    anchors.fill(dimensions, usable.iter().map(anchor));
    let mut latencies: Vec<f64> =
        usable.iter().map(|sample| sample.1).filter(|&ms| ms > 0.0).collect();
    let typical_ms = quantile(&mut latencies, 0.5).unwrap_or(1.0);
    let model = Model::new(dimensions, !space.height.is_empty(), space.globe_radius_ms, typical_ms);
    let mut point = search(&model, &anchors, TOLERANCE);
    point.iter_mut().for_each(|value| *value = value.clamp(-MAX_LATENCY_MS, MAX_LATENCY_MS));
    let height = point.remove(dimensions);
    Ok((point, height))
}

/// The point of least loss that descent finds from several starts. There must be an anchor.
pub(super) fn search(model: &Model, anchors: &Anchors, tolerance: f64) -> Vec<f64> {
    let axes = model.dimensions;
    let mut nearest: Vec<usize> = (0..anchors.count()).collect();
    nearest.sort_by(|&a, &b| anchors.reach_ms(a).total_cmp(&anchors.reach_ms(b)));
    // Straight above the nearest anchor no latency is underestimated, so that wins a tie.
    let mut best: Vec<f64> = (0..=axes).map(|axis| anchors.coordinate(nearest[0], axis)).collect();
    best[axes] = if model.height { anchors.reach_ms(nearest[0]) } else { 0.0 };
    let mut least = model.loss(&best, anchors, tolerance);
    let mut point = best.clone();
    for start in 0..2 * STARTS {
        start_beside(model, anchors, nearest[start / 2 % nearest.len()], start, &mut point);
        APPROACH.iter().for_each(|factor| model.step(&mut point, anchors, factor * tolerance, 1.0));
        let loss = model.loss(&point, anchors, tolerance);
        if loss < least {
            least = loss;
            best.copy_from_slice(&point);
        }
    }
    (0..FINAL_STEPS).for_each(|_| model.step(&mut best, anchors, tolerance, 1.0));
    best
}

/// A point at the measured latency from an anchor. Starts `2k` and `2k + 1` lie on opposite sides,
/// to find both mirror images.
fn start_beside(model: &Model, anchors: &Anchors, anchor: usize, start: usize, point: &mut [f64]) {
    let axes = model.dimensions;
    let reach = anchors.reach_ms(anchor);
    point[axes] = anchors.coordinate(anchor, axes).min(reach / 2.0);
    // Any directions serve that differ from start to start and follow no axis or diagonal.
    let part =
        |axis: usize| (((start / 2 + 1) * (axis + 2).pow(2)) as f64 * 0.618_034).fract() - 0.5;
    let length = (0..axes).map(|axis| part(axis).powi(2)).sum::<f64>().sqrt();
    let side = if start.is_multiple_of(2) { 1.0 } else { -1.0 };
    let stride = side * (reach - point[axes]) / length;
    (0..axes).for_each(|axis| point[axis] = anchors.coordinate(anchor, axis) + stride * part(axis));
    model.onto_globe(point);
}
