//! Phase 1: grouping by mini-batch k-means (Sculley 2010).

use rayon::prelude::*;
use tributary_network::points::{Points, gather};
use tributary_network::simd::{squared_distances, vectorised};

use super::draw;

/// How many mini-batches move the centres.
pub const KMEANS_BATCHES: u32 = 6;
/// The most members of a group. A larger one is cut into equal parts, each with its own aggregator.
pub const MAX_MEMBERS: usize = 1024;
/// Neighbouring nodes that share one shortlist of centres.
const TILE: usize = 128;

/// How many nodes a mini-batch samples for this many centres.
pub fn kmeans_batch_size(centres: usize) -> usize {
    (4 * centres).clamp(64, 8192)
}

/// `count` centres for `nodes`, one column per axis. `nodes` are in grid order, and at least `count`.
pub(crate) fn centres(points: &Points, nodes: &[u32], count: usize, seed: u32) -> Vec<Vec<f32>> {
    // One start from each stretch of the grid order spreads the centres as the nodes are spread.
    let start = |centre: usize| {
        let [from, to] = [centre, centre + 1].map(|edge| edge * nodes.len() / count);
        nodes[from + draw(seed, centre as u32) as usize % (to - from)]
    };
    let starts: Vec<u32> = (0..count).map(start).collect();
    let mut centres: Vec<Vec<f32>> = points.axes.iter().map(|axis| gather(axis, &starts)).collect();
    let mut seen = vec![1.0f32; count];
    for batch in 1..=KMEANS_BATCHES {
        let seed = draw(!seed, batch);
        let pick = |sample: usize| nodes[draw(seed, sample as u32) as usize % nodes.len()];
        let mut sample: Vec<u32> = (0..kmeans_batch_size(count)).map(pick).collect();
        sample.sort_unstable();
        for (&node, centre) in sample.iter().zip(nearest_centres(points, &sample, &centres)) {
            let centre = centre as usize;
            seen[centre] += 1.0;
            for (centres, axis) in centres.iter_mut().zip(&points.axes) {
                centres[centre] += (axis[node as usize] - centres[centre]) / seen[centre];
            }
        }
    }
    centres
}

/// The nodes of each centre that has any, in order. A group of more than `most` is split evenly.
pub(crate) fn groups(
    points: &Points,
    nodes: &[u32],
    centres: &[Vec<f32>],
    most: usize,
) -> Vec<Vec<u32>> {
    let nearest = nearest_centres(points, nodes, centres);
    let (order, start) = tributary_network::buckets::sort(&nearest, centres[0].len());
    let members = start.windows(2).map(|ends| &order[ends[0] as usize..ends[1] as usize]);
    let groups = members.filter(|members| !members.is_empty());
    let parts = groups.flat_map(|it| it.chunks(it.len().div_ceil(it.len().div_ceil(most))));
    parts.map(|part| gather(nodes, part)).collect()
}

fn nearest_centres(points: &Points, nodes: &[u32], centres: &[Vec<f32>]) -> Vec<u32> {
    let mut nearest = vec![0; nodes.len()];
    let tiles = nearest.par_chunks_mut(TILE).zip(nodes.par_chunks(TILE));
    tiles.with_min_len(8).for_each(|(nearest, nodes)| {
        let tile: Vec<Vec<f32>> = points.axes.iter().map(|axis| gather(axis, nodes)).collect();
        vectorised(
            #[inline(always)]
            || nearest_in_tile(&tile, centres, nearest),
        );
    });
    nearest
}

#[inline(always)]
fn nearest_in_tile(tile: &[Vec<f32>], centres: &[Vec<f32>], nearest: &mut [u32]) {
    let mut point = vec![0.0; tile.len()];
    let (mut squares, mut best) = ([0.0; TILE], [f32::INFINITY.to_bits(); TILE]);
    // Centres come in rising order, so a nearer one is a higher one. If the compiler saw that a
    // zero changes nothing, it would store under a mask, which takes AMD's cores five times as long.
    let zero = std::hint::black_box(0);
    for centre in shortlist(tile, centres) {
        point.iter_mut().zip(centres).for_each(|(at, axis)| *at = axis[centre as usize]);
        squared_distances(tile, 0, &point, &mut squares[..nearest.len()]);
        for ((nearest, best), &square) in nearest.iter_mut().zip(&mut best).zip(&squares) {
            *nearest = (*nearest).max(if square.to_bits() < *best { centre } else { zero });
            *best = (*best).min(square.to_bits());
        }
    }
}

/// The centres that can be nearest to a node of the tile: those whose distance to the tile's box
/// is within some centre's distance to its far corner.
#[inline(always)]
fn shortlist(tile: &[Vec<f32>], centres: &[Vec<f32>]) -> Vec<u32> {
    let (mut near, mut far) = (vec![0.0f32; centres[0].len()], vec![0.0f32; centres[0].len()]);
    for (axis, centres) in tile.iter().zip(centres) {
        // One instruction, where `f32::max` takes three to allow for NaN.
        let max = |a: f32, b: f32| if a > b { a } else { b };
        let low = -axis.iter().fold(f32::NEG_INFINITY, |low, at| max(low, -at));
        let high = axis.iter().copied().fold(f32::NEG_INFINITY, max);
        for ((near, far), &at) in near.iter_mut().zip(&mut far).zip(centres) {
            let (inside, outside) = (max(max(low - at, at - high), 0.0), max(at - low, high - at));
            *near += inside * inside;
            *far += outside * outside;
        }
    }
    // Squares order as their bits do.
    let least = |squares: &[f32]| squares.iter().fold(u32::MAX, |low, it| low.min(it.to_bits()));
    let (bound, mut listed) = (least(&far), Vec::new());
    for (run, first) in near.chunks(64).zip((0..).step_by(64)) {
        if least(run) <= bound {
            let within = run.iter().zip(first..).filter(|(near, _)| near.to_bits() <= bound);
            listed.extend(within.map(|(_, centre): (_, u32)| centre));
        }
    }
    listed
}

#[cfg(test)]
mod tests {
    use super::*;
    use tributary_network::simd::least;

    fn scattered(count: u32, centre: impl Fn(u32) -> f32) -> Points {
        let axis = |salt| {
            (0..count).map(|node| centre(node) + (draw(salt, node) % 1000) as f32 / 100.0).collect()
        };
        Points { axes: vec![axis(1), axis(2), axis(3)], ..Points::default() }
    }

    #[test]
    fn separate_blobs_become_separate_groups() {
        let points = scattered(600, |node| (node / 200 * 100) as f32);
        let nodes: Vec<u32> = (0..600).collect();
        let centres = centres(&points, &nodes, 3, 7);
        let groups = groups(&points, &nodes, &centres, MAX_MEMBERS);
        assert_eq!(groups, nodes.chunks(200).collect::<Vec<_>>());
        assert!((centres[0][1] - 105.0).abs() < 1.0, "the centre moved to the blob's mean");
    }

    #[test]
    fn the_shortlist_never_drops_the_nearest_centre() {
        let points = scattered(3000, |node| node as f32 / 20.0);
        let nodes: Vec<u32> = (0..3000).collect();
        let centres = centres(&points, &nodes, 90, 7);
        let (mut point, mut squares) = ([0.0; 3], [0.0; 90]);
        for (node, found) in nearest_centres(&points, &nodes, &centres).into_iter().enumerate() {
            points.read(node, &mut point);
            squared_distances(&centres, 0, &point, &mut squares);
            assert_eq!(least(&squares), Some(found as usize));
        }
    }
}
