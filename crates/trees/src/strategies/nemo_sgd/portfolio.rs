//! The portfolio that spares users from tuning.
//!
//! The paper tunes its hyperparameters per experiment. Here trials draw them at random, level by
//! level, and the best tree wins.

use rayon::prelude::*;
use tributary_model::Progress;

use super::sink_fill::fill_sink;
use super::{Backend, NemoSgdSettings, Outcome, draw};
use crate::TreeProblem;

/// Levels with hyperparameters of their own. Higher levels use the last.
pub const TUNED_LEVELS: usize = 4;
/// By default, trials × nodes stays below this, down to a single trial.
const NODE_BUDGET: usize = 400_000;
const MAX_DEFAULT_TRIALS: usize = 256;
/// Trials run together while their nodes number no more than this, which bounds the memory.
const NODES_AT_ONCE: usize = 2_000_000;

/// One complete run of the three phases, level after level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial {
    /// The hyperparameters, from the sources upward.
    pub levels: [Tuning; TUNED_LEVELS],
    /// Whether replicas come from a group's own members alone, as in the paper.
    pub within_group: bool,
}

/// The hyperparameters of one level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    /// Seeds every [`draw`].
    pub seed: u32,
    /// How many groups to form, or 0 to go by `spread`.
    pub groups: u32,
    /// There are this many groups per square root of the number of streams.
    pub spread: f32,
    /// β / (α·|U| + β): how far from the group's centroid toward the sink equation 3 rests.
    pub pull: f32,
    /// The pull is cut to move a virtual node at most this many group radii.
    pub reach: f32,
    /// γ, in units of the neighbourhood's squared bandwidth.
    pub penalty: f32,
    /// A node may become a replica if it can take this many times what it sends.
    pub gain: f32,
    /// A group claims replicas for this many times its load.
    pub slack: f32,
}

impl Trial {
    /// Settings that do well on any input: the first trial, and on large inputs the only one.
    ///
    /// Upper levels reach farther toward the sink the more spare capacity there is, since a
    /// strong pull crowds all groups onto the inner nodes.
    fn all_round(settings: &NemoSgdSettings, problem: &TreeProblem, seed: u64) -> Self {
        let total =
            |column: &[u32]| column.iter().map(|&units| u64::from(units)).sum::<u64>() as f32;
        let abundance = total(&problem.capacity) / total(&problem.send);
        Self::new(settings, |level| {
            let seed = draw(fold(seed), level as u32);
            let first = Tuning {
                seed,
                groups: 0,
                spread: 3.0,
                pull: 0.5,
                reach: 3.0,
                penalty: 1.0,
                gain: 4.0,
                slack: 1.5,
            };
            let reach = (abundance * abundance / 3.0).clamp(3.0, 20.0);
            match level {
                0 => first,
                _ => Tuning { spread: 2.0, pull: 0.7, reach, slack: 2.0, ..first },
            }
        })
    }

    /// The hyperparameters of a level, counted from 0.
    pub fn tuning(&self, level: u32) -> &Tuning {
        &self.levels[(level as usize).min(TUNED_LEVELS - 1)]
    }

    fn new(settings: &NemoSgdSettings, tuning: impl Fn(usize) -> Tuning) -> Self {
        let overridden = |level| {
            let tuning = tuning(level);
            Tuning {
                groups: settings.groups.filter(|_| level == 0).unwrap_or(0),
                pull: settings.pull.unwrap_or(tuning.pull),
                reach: if settings.pull.is_some() { 1e18 } else { tuning.reach },
                penalty: settings.penalty.unwrap_or(tuning.penalty),
                ..tuning
            }
        };
        Self { levels: std::array::from_fn(overridden), within_group: settings.map_within_group }
    }
}

impl Tuning {
    fn random(seed: u32) -> Self {
        let between = |which: u32, low: f32, high: f32| {
            low * (high / low).powf(draw(seed, which) as f32 / u32::MAX as f32)
        };
        Self {
            seed: draw(seed, 0),
            groups: 0,
            spread: between(1, 0.07, 2.5),
            pull: 1.0 - between(2, 0.03, 0.8),
            reach: between(3, 2.0, 50.0),
            penalty: between(4, 0.25, 16.0),
            gain: between(5, 1.3, 6.0),
            slack: between(6, 1.0, 3.5),
        }
    }
}

fn fold(seed: u64) -> u32 {
    draw((seed >> 32) as u32, seed as u32)
}

/// The size of the portfolio, unless the settings give one.
fn usual_trials(nodes: usize) -> usize {
    (NODE_BUDGET / nodes.max(1)).clamp(1, MAX_DEFAULT_TRIALS)
}

/// Whether the portfolio is at least as large as it is by default.
pub fn runs_usual_trials(settings: &NemoSgdSettings, nodes: usize) -> bool {
    settings.trials.is_none_or(|trials| trials as usize >= usual_trials(nodes))
}

/// The trials for a problem: the all-rounder, then random ones.
pub fn portfolio(settings: &NemoSgdSettings, problem: &TreeProblem, seed: u64) -> Vec<Trial> {
    let count = settings.trials.unwrap_or(usual_trials(problem.node_count()) as u32);
    let random = |index| {
        Trial::new(settings, |level| Tuning::random(draw(draw(!fold(seed), index), level as u32)))
    };
    let first = Trial::all_round(settings, problem, seed);
    std::iter::once(first).chain((1..count).map(random)).collect()
}

/// The parents of the best trial, or nothing if all gave up.
pub fn best_tree(
    problem: &TreeProblem,
    settings: &NemoSgdSettings,
    seed: u64,
    backend: &dyn Backend,
    progress: Progress,
) -> Result<Option<Vec<u32>>, String> {
    let trials = portfolio(settings, problem, seed);
    let mut best: Option<(f64, Vec<u32>)> = None;
    for batch in trials.chunks((NODES_AT_ONCE / problem.node_count()).max(1)) {
        let finish = |outcome: Outcome| {
            let mut parents = outcome.parents?;
            if !settings.no_sink_fill {
                fill_sink(problem, &mut parents);
            }
            let score = if trials.len() == 1 { 0.0 } else { score(problem, &parents) };
            problem.allows(&parents).then_some((score, parents))
        };
        let scored: Vec<_> =
            backend.run(problem, batch, progress)?.into_par_iter().filter_map(finish).collect();
        best = best.into_iter().chain(scored).min_by(|a, b| a.0.total_cmp(&b.0));
    }
    Ok(best.map(|(_, parents)| parents))
}

/// What the portfolio minimises. The paper's measure is the 90th percentile. A little of the mean
/// keeps the other sources in view.
pub fn score_of(p90_ms: f64, mean_ms: f64) -> f64 {
    p90_ms + 0.1 * mean_ms
}

fn score(problem: &TreeProblem, parents: &[u32]) -> f64 {
    let mut latencies = problem.source_latencies(parents);
    if latencies.is_empty() {
        return 0.0;
    }
    let mean =
        latencies.iter().map(|&latency| f64::from(latency)).sum::<f64>() / latencies.len() as f64;
    let rank = 0.9 * (latencies.len() - 1) as f64;
    let (_, &mut low, above) = latencies.select_nth_unstable_by(rank as usize, f32::total_cmp);
    let high = above.iter().copied().reduce(f32::min).unwrap_or(low);
    score_of(f64::from(low) + f64::from(high - low) * rank.fract(), mean)
}
