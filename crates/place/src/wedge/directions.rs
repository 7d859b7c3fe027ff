//! Cuts nodes into wedges: groups that lie in one direction as seen from the sink.

use rayon::prelude::*;

use crate::points::Points;

/// Orders `nodes` so that every run of `size` is a wedge.
pub(crate) fn arrange(points: &Points, nodes: &[u32], size: usize) -> Vec<u32> {
    let mut keyed: Vec<u64> = nodes.iter().map(|&node| node.into()).collect();
    split(points, &mut keyed, size, points.axes.len() == 2);
    keyed.into_iter().map(|entry| entry as u32).collect()
}

/// Each entry holds a key above its node.
fn split(points: &Points, entries: &mut [u64], size: usize, by_bearing: bool) {
    if entries.len() <= size {
        return;
    }
    if by_bearing {
        set_keys(entries, |node| bearing(points.axes[0][node], points.axes[1][node]));
        return entries.par_sort_unstable();
    }
    let axis = widest_axis(points, entries);
    set_keys(entries, |node| 2.0 + direction(points, node, axis));
    let middle = entries.len().div_ceil(size) / 2 * size;
    entries.select_nth_unstable(middle);
    let (low, high) = entries.split_at_mut(middle);
    rayon::join(|| split(points, low, size, false), || split(points, high, size, false));
}

/// Keys are not negative, so they order as their bits do.
fn set_keys(entries: &mut [u64], key: impl Fn(usize) -> f32 + Sync) {
    entries.par_iter_mut().with_min_len(4096).for_each(|entry| {
        let node = *entry as u32;
        *entry = u64::from(key(node as usize).to_bits()) << 32 | u64::from(node);
    });
}

/// From 0 to 4 around the circle. It orders as the angle does, and is cheaper.
pub(crate) fn bearing(x: f32, y: f32) -> f32 {
    let across = x / (x.abs() + y.abs()).max(f32::MIN_POSITIVE);
    if y >= 0.0 { 1.0 - across } else { 3.0 + across }
}

/// One coordinate of the unit vector toward a node.
fn direction(points: &Points, node: usize, axis: usize) -> f32 {
    let length = points.axes.iter().map(|axis| axis[node] * axis[node]).sum::<f32>().sqrt();
    (points.axes[axis][node] / length.max(f32::MIN_POSITIVE)).clamp(-1.0, 1.0)
}

fn widest_axis(points: &Points, entries: &[u64]) -> usize {
    let spread = |axis: usize| {
        let sample = entries.iter().step_by(entries.len().div_ceil(32));
        let along = sample.map(|&entry| direction(points, entry as u32 as usize, axis));
        let mean = along.clone().sum::<f32>() / along.len() as f32;
        along.map(|at| (at - mean) * (at - mean)).sum::<f32>().to_bits()
    };
    (0..points.axes.len()).max_by_key(|&axis| spread(axis)).unwrap_or(0)
}
