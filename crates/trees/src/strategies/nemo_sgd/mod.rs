//! NEMO-SGD: group the streams, move one virtual aggregator per group by gradient descent, map it
//! to physical replicas, and repeat until the sink can take what is left.
//!
//! The constants are public so that another back end runs the same algorithm.

mod cpu;
mod grid;
pub(crate) mod kmeans;
mod level;
mod mapping;
mod portfolio;
mod settings;
mod sgd;
mod sink_fill;

use tributary_model::{Failure, Placed, Progress, Request};
pub use tributary_network::random::draw;

pub use self::cpu::{Cpu, MAX_LEVELS, MAX_STALLS, STALLED, group_count};
pub use self::grid::{GridLines, SEARCH_BUDGET, SEARCH_GROWTH};
pub use self::kmeans::{KMEANS_BATCHES, MAX_MEMBERS, kmeans_batch_size};
pub use self::mapping::MAX_REPLICAS;
pub use self::portfolio::{
    TUNED_LEVELS, Trial, Tuning, best_tree, portfolio, runs_usual_trials, score_of,
};
pub use self::settings::{MAX_CENTRE_VALUES, MAX_GROUPS, NemoSgdSettings};
pub use self::sgd::{
    BANDWIDTH_RANK, CONVERGED, MAX_EPOCHS, NEIGHBOURS, SGD_BATCH, STEPS_PER_EPOCH,
};
use crate::{TreeProblem, feasibility};

/// A device that runs trials.
pub trait Backend {
    /// Runs each trial on the problem.
    fn run(&self, problem: &TreeProblem, trials: &[Trial], progress: Progress) -> Outcomes;
}

/// One outcome per trial, or what went wrong with the device.
pub type Outcomes = Result<Vec<Outcome>, String>;

/// The result of one trial.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// Each node's parent, or [`NO_PARENT`](crate::NO_PARENT). Nothing if the trial gave up.
    pub parents: Option<Vec<u32>>,
    /// The first level's virtual aggregators, point after point, for comparing back ends.
    pub first_positions: Vec<f32>,
}

/// Places a tree with NEMO-SGD on this back end.
pub fn place(
    request: &Request,
    settings: &NemoSgdSettings,
    backend: &dyn Backend,
) -> Result<Placed, Failure> {
    settings.validate().map_err(Failure::Unsuitable)?;
    feasibility::place(request, &NemoSgd { request, settings, backend })
}

struct NemoSgd<'a> {
    request: &'a Request<'a>,
    settings: &'a NemoSgdSettings,
    backend: &'a dyn Backend,
}

impl feasibility::Search for NemoSgd<'_> {
    fn build(&self, problem: &TreeProblem) -> Result<Option<Vec<u32>>, Failure> {
        let Request { seed, progress, .. } = *self.request;
        best_tree(problem, self.settings, seed, self.backend, progress).map_err(Failure::Device)
    }
}
