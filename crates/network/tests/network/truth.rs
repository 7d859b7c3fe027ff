//! Networks whose latencies are known, and faults to plant in their measurements.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use tributary_model::{Ids, Measurements, Rows, Space};

pub(crate) type Cell = (u32, u32, f64);

/// The space of some `[x, y, height]`.
pub(crate) fn space(points: impl Iterator<Item = [f64; 3]>) -> Space {
    let points: Vec<_> = points.collect();
    let column = |at: usize| points.iter().map(|point| point[at]).collect();
    Space { axes: vec![column(0), column(1)], height: column(2), ..Space::default() }
}

pub(crate) fn line(nodes: usize) -> Space {
    space((0..nodes).map(|node| [10.0 * node as f64, 0.0, 0.0]))
}

pub(crate) fn grid(side: usize) -> Space {
    space(
        (0..side * side)
            .map(|node| [10.0 * (node % side) as f64, 10.0 * (node / side) as f64, 0.0]),
    )
}

/// Two data centres 100 ms apart, with 1 ms between the nodes of each.
pub(crate) fn split(nodes: usize) -> Space {
    space((0..nodes).map(|node| [100.0 * (node % 2) as f64, 0.0, 0.5]))
}

/// A ring, and a node that is farther from all of it than any point of the plane.
pub(crate) fn circle(nodes: usize) -> Space {
    let ring = (1..nodes).map(|node| (TAU * node as f64 / (nodes - 1) as f64).sin_cos());
    space([[0.0, 0.0, 100.0]].into_iter().chain(ring.map(|(y, x)| [100.0 * x, 100.0 * y, 0.0])))
}

/// Continents of unequal size, whose nodes have access links of up to 15 ms.
pub(crate) fn world(nodes: usize, seed: u64) -> Space {
    let mut random = Random::seed_from_u64(seed);
    let centres =
        [[0.0, 0.0], [0.0, 0.0], [0.0, 0.0], [110.0, 10.0], [130.0, 120.0], [-120.0, 150.0]];
    space((0..nodes).map(|node| {
        let [x, y] = centres[node % centres.len()].map(|at| at + random.random_range(-30.0..30.0));
        [x, y, 15.0 * random.random::<f64>().powi(2)]
    }))
}

/// Every cell of the matrix, each off by up to the share `noise`.
pub(crate) fn full(truth: &Space, noise: f64) -> Vec<Cell> {
    let (nodes, mut random) = (truth.axes[0].len() as u32, Random::seed_from_u64(1));
    let pairs = (0..nodes).flat_map(|a| (0..nodes).map(move |b| (a, b))).filter(|(a, b)| a != b);
    pairs.map(|(a, b)| ping(truth, a, b, noise, &mut random)).collect()
}

/// Cells from each node to so many others, drawn at random.
pub(crate) fn sparse(truth: &Space, peers: u32, noise: f64) -> Vec<Cell> {
    let (nodes, mut random) = (truth.axes[0].len() as u32, Random::seed_from_u64(1));
    let cell = |at: u32| ping(truth, at / peers, random.random_range(0..nodes), noise, &mut random);
    (0..nodes * peers).map(cell).collect()
}

fn ping(truth: &Space, a: u32, b: u32, noise: f64, random: &mut Random) -> Cell {
    (
        a,
        b,
        truth.predicted_ms(a as usize, b as usize) * (1.0 + noise * random.random_range(-1.0..1.0)),
    )
}

/// Whether a pair is among a share of all pairs, whichever its direction.
pub(crate) fn drawn(a: u32, b: u32, share: f64) -> bool {
    Random::seed_from_u64(u64::from(a.min(b)) << 32 | u64::from(a.max(b))).random_bool(share)
}

/// `n0`, `n1` and so on.
pub(crate) fn labels(count: usize) -> Ids {
    let mut labels = Ids::default();
    (0..count).for_each(|label| labels.push(&format!("n{label}")));
    labels
}

pub(crate) fn measurements(count: usize, cells: &[Cell]) -> Measurements {
    Rows::collect(labels(count), cells.to_vec()).unwrap()
}

/// The median and the 90th percentile of the relative error, on pairs drawn at random.
pub(crate) fn errors(found: &Space, truth: &Space) -> [f64; 2] {
    let (nodes, mut random) = (truth.axes[0].len(), Random::seed_from_u64(2));
    let error = |_| {
        let a = random.random_range(0..nodes);
        let b = (a + random.random_range(1..nodes)) % nodes;
        (found.predicted_ms(a, b) / truth.predicted_ms(a, b) - 1.0).abs()
    };
    let mut errors: Vec<f64> = (0..10_000).map(error).collect();
    errors.sort_by(f64::total_cmp);
    [errors[5_000], errors[9_000]]
}
