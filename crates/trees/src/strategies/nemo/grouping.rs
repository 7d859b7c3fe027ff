//! Phase 1: grouping by k-means, and the choice of how many groups to form.

use rayon::prelude::*;
use tributary_network::points::Points;

use crate::strategies::nemo_sgd::kmeans;

/// The counts of groups that the authors choose from.
const CHOICES: std::ops::RangeInclusive<usize> = 2..=30;
/// A silhouette looks at every pair, so it takes an even sample of at most this many nodes.
const SAMPLE: usize = 1000;
/// Lloyd's iterations stop once they have looked at this many nodes, or at [`MAX_ROUNDS`].
const LLOYD_BUDGET: usize = 2_000_000;
const MAX_ROUNDS: usize = 30;

/// At most `count` groups of `nodes`, none empty. Nodes close in that order must be close in space.
pub(super) fn groups(points: &Points, nodes: &[u32], count: usize, seed: u32) -> Vec<Vec<u32>> {
    if nodes.is_empty() {
        return Vec::new();
    }
    let mut centres = kmeans::centres(points, nodes, count.clamp(1, nodes.len()), seed);
    let mut groups = kmeans::groups(points, nodes, &centres, usize::MAX);
    for _ in 0..(LLOYD_BUDGET / nodes.len()).min(MAX_ROUNDS) {
        let means = |axis: &Vec<f32>| groups.iter().map(|group| mean(axis, group)).collect();
        let moved: Vec<Vec<f32>> = points.axes.iter().map(means).collect();
        if moved == centres {
            break;
        }
        centres = moved;
        groups = kmeans::groups(points, nodes, &centres, usize::MAX);
    }
    groups
}

/// A group's centroid on one axis.
pub(super) fn mean(axis: &[f32], group: &[u32]) -> f32 {
    let sum: f64 = group.iter().map(|&node| f64::from(axis[node as usize])).sum();
    (sum / group.len() as f64) as f32
}

/// The count of groups with the best silhouette; of equals, the least.
pub(super) fn count_by_silhouette(points: &Points, nodes: &[u32], seed: u32) -> usize {
    let sample: Vec<u32> =
        nodes.iter().copied().step_by(nodes.len().div_ceil(SAMPLE).max(1)).collect();
    // k-means does not see heights, so its groups are judged without them.
    let points = Points { height: Vec::new(), ..points.gather(&sample) };
    let all: Vec<u32> = (0..sample.len() as u32).collect();
    let row = |from| (0..all.len()).map(|to| points.latency(from, to)).collect();
    let latencies: Vec<Vec<f32>> = (0..all.len()).into_par_iter().map(row).collect();
    let scored = |count| (silhouette(&latencies, &groups(&points, &all, count, seed)), count);
    let scores = CHOICES.into_par_iter().filter(|&count| count < all.len()).map(scored);
    scores.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1))).map_or(1, |(_, count)| count)
}

/// Σ (b − a) / max(a, b) over all nodes, where a is the mean latency to the rest of a node's group
/// and b that to the nearest other group. A node alone in its group counts 0.
fn silhouette(latencies: &[Vec<f32>], groups: &[Vec<u32>]) -> f32 {
    let mut sum = 0.0;
    for (own, group) in groups.iter().enumerate().filter(|(_, group)| group.len() > 1) {
        for row in group.iter().map(|&node| &latencies[node as usize]) {
            let within = mean(row, group) * group.len() as f32 / (group.len() - 1) as f32;
            let others = groups.iter().enumerate().filter(|&(other, _)| other != own);
            let beside = others.map(|(_, other)| mean(row, other)).reduce(f32::min);
            if let Some(beside) = beside.filter(|&beside| beside > 0.0) {
                sum += (beside - within) / beside.max(within);
            }
        }
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;
    use tributary_network::random::draw;

    #[test]
    fn the_silhouette_counts_separate_blobs() {
        let axis = (0..500).map(|node| (node / 100 * 100 + draw(1, node) % 10) as f32).collect();
        let points = Points { axes: vec![axis], ..Points::default() };
        assert_eq!(count_by_silhouette(&points, &(0..500).collect::<Vec<_>>(), 3), 5);
    }
}
