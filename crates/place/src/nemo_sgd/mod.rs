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

pub use self::cpu::{Cpu, MAX_LEVELS, MAX_STALLS, STALLED, group_count};
pub use self::grid::{GridLines, SEARCH_BUDGET, SEARCH_GROWTH};
pub use self::kmeans::{KMEANS_BATCHES, MAX_MEMBERS, kmeans_batch_size};
pub use self::mapping::MAX_REPLICAS;
pub use self::portfolio::{TUNED_LEVELS, Trial, Tuning, best_tree, portfolio};
pub use self::settings::{MAX_CENTRE_VALUES, MAX_GROUPS, NemoSgdSettings};
pub use self::sgd::{
    BANDWIDTH_RANK, CONVERGED, MAX_EPOCHS, NEIGHBOURS, SGD_BATCH, STEPS_PER_EPOCH,
};
use crate::links::OnLinks;
use crate::{Failure, Placed, Problem, Progress, Request, packing};

/// A device that runs trials.
pub trait Backend {
    /// One outcome per trial, or what went wrong with the device.
    fn run(
        &self,
        problem: &Problem,
        trials: &[Trial],
        progress: Progress,
    ) -> Result<Vec<Outcome>, String>;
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

/// Places a tree with NEMO-SGD on this back end.
pub fn place(
    request: &Request,
    settings: &NemoSgdSettings,
    backend: &dyn Backend,
) -> Result<Placed, Failure> {
    settings.validate().map_err(Failure::Unsuitable)?;
    if let Some(links) = OnLinks::of(request) {
        return links.laid_to_fit(&|request| place(request, settings, backend));
    }
    packing::place(request, &NemoSgd { request, settings, backend })
}

struct NemoSgd<'a> {
    request: &'a Request<'a>,
    settings: &'a NemoSgdSettings,
    backend: &'a dyn Backend,
}

impl packing::Search for NemoSgd<'_> {
    fn build(&self, problem: &Problem) -> Result<Option<Vec<u32>>, Failure> {
        let Request { seed, progress, .. } = *self.request;
        best_tree(problem, self.settings, seed, self.backend, progress).map_err(Failure::Device)
    }
}
