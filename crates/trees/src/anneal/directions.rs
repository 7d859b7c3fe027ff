//! Cuts nodes into wedges: groups that lie in one direction as seen from the sink.

use rayon::prelude::*;
use tributary_network::buckets::{keyed, sort_keyed};
use tributary_network::points::Points;

/// Orders `nodes` so that every run of `size` is a wedge.
pub(crate) fn arrange(points: &Points, nodes: &[u32], size: usize) -> Vec<u32> {
    let mut entries: Vec<u64> = nodes.iter().map(|&node| node.into()).collect();
    match &points.axes[..] {
        [xs, ys] if nodes.len() > size => {
            set_keys(&mut entries, |node| bearing(xs[node], ys[node]));
            sort_keyed(&mut entries);
        }
        _ => split(points, &mut entries, size),
    }
    entries.into_iter().map(|entry| entry as u32).collect()
}

/// Halves the entries by direction, again and again.
fn split(points: &Points, entries: &mut [u64], size: usize) {
    if entries.len() <= size {
        return;
    }
    let axis = widest_axis(points, entries);
    set_keys(entries, |node| 2.0 + direction(points, node, axis));
    let middle = entries.len().div_ceil(size) / 2 * size;
    entries.select_nth_unstable(middle);
    let (low, high) = entries.split_at_mut(middle);
    rayon::join(|| split(points, low, size), || split(points, high, size));
}

/// Keys are not negative, so they order as their bits do.
fn set_keys(entries: &mut [u64], key: impl Fn(usize) -> f32 + Sync) {
    entries.par_chunks_mut(1 << 16).for_each(|entries| {
        for entry in entries {
            *entry = keyed(key(*entry as u32 as usize).to_bits(), *entry as u32);
        }
    });
}

/// From 0 to 4 around the circle. It orders as the angle does, and is cheaper.
#[inline]
pub(crate) fn bearing(x: f32, y: f32) -> f32 {
    let across = x / (x.abs() + y.abs()).max(f32::MIN_POSITIVE);
    std::hint::select_unpredictable(y >= 0.0, 1.0 - across, 3.0 + across)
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
