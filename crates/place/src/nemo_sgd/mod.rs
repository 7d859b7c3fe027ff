//! NEMO-SGD: group the streams, move one virtual aggregator per group by gradient descent, map it
//! to physical replicas, and repeat until the sink can take what is left.
//!
//! The constants are public so that another back end runs the same algorithm.

mod cpu;
mod grid;
mod kmeans;
mod level;
mod mapping;
mod settings;
mod sgd;

use rayon::prelude::*;

pub use self::cpu::{Cpu, MAX_LEVELS, MAX_STALLS, STALLED, group_count};
pub use self::grid::{GridLines, SEARCH_BUDGET, SEARCH_GROWTH};
pub use self::kmeans::{KMEANS_BATCHES, MAX_MEMBERS, kmeans_batch_size};
pub use self::mapping::MAX_REPLICAS;
pub use self::settings::{MAX_CENTRE_VALUES, MAX_GROUPS, NemoSgdSettings, Trial, portfolio};
pub use self::sgd::{BANDWIDTH_RANK, CONVERGED, MAX_EPOCHS, NEIGHBOURS, SGD_BATCH, STEPS_PER_EPOCH};
use crate::{Problem, Progress};

/// Trials run together while their nodes number no more than this, which bounds the memory.
const NODES_AT_ONCE: usize = 2_000_000;

/// A device that runs trials.
pub trait Backend {
    /// One outcome per trial, or what went wrong with the device.
    fn run(&self, problem: &Problem, trials: &[Trial], progress: Progress) -> Result<Vec<Outcome>, String>;
}

/// What a trial came to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// Each node's parent, or [`NO_PARENT`](crate::NO_PARENT). Nothing if the trial gave up.
    pub parents: Option<Vec<u32>>,
    /// The first level's virtual aggregators, point after point, for comparing back ends.
    pub first_positions: Vec<f32>,
}

/// The `index`-th random number of `seed`. It has no state, so any thread or device draws the same.
#[inline]
pub fn draw(seed: u32, index: u32) -> u32 {
    // The multipliers are those of MurmurHash3's finaliser.
    let mix = |mut bits: u32| {
        bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
        bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
        bits ^ (bits >> 16)
    };
    mix(mix(seed).wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9)))
}

/// The parents of the best trial, or nothing if all gave up.
pub fn best_of(
    problem: &Problem,
    trials: &[Trial],
    backend: &dyn Backend,
    progress: Progress,
) -> Result<Option<Vec<u32>>, String> {
    let mut best: Option<(f64, Vec<u32>)> = None;
    for batch in trials.chunks((NODES_AT_ONCE / problem.node_count()).max(1)) {
        let trees = backend.run(problem, batch, progress)?.into_par_iter().filter_map(|outcome| outcome.parents);
        let score = |parents: &[u32]| if trials.len() == 1 { 0.0 } else { score(problem, parents) };
        let scored: Vec<_> = trees.map(|parents| (score(&parents), parents)).collect();
        best = best.into_iter().chain(scored).min_by(|a, b| a.0.total_cmp(&b.0));
    }
    Ok(best.map(|(_, parents)| parents))
}

/// The paper's measure is the 90th percentile. A little of the mean keeps the other sources in view.
fn score(problem: &Problem, parents: &[u32]) -> f64 {
    let mut latencies = problem.source_latencies(parents);
    if latencies.is_empty() {
        return 0.0;
    }
    let mean = latencies.iter().map(|&latency| f64::from(latency)).sum::<f64>() / latencies.len() as f64;
    let rank = 0.9 * (latencies.len() - 1) as f64;
    let (_, &mut low, above) = latencies.select_nth_unstable_by(rank as usize, f32::total_cmp);
    let high = above.iter().copied().reduce(f32::min).unwrap_or(low);
    f64::from(low) + f64::from(high - low) * rank.fract() + 0.1 * mean
}
