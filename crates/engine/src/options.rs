//! How to place.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tributary_model::Limits;
use tributary_trees::Effort;
use tributary_trees::strategies::NemoSettings;
use tributary_trees::strategies::nemo_sgd::NemoSgdSettings;

use crate::{Device, Strategy};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

/// Options for [`place`](crate::place). The defaults need no tuning.
#[derive(Clone, Debug, Default)]
pub struct PlaceOptions {
    pub(crate) strategy: Strategy,
    pub(crate) device: Device,
    pub(crate) seed: u64,
    pub(crate) limits: Limits,
    pub(crate) effort: Effort,
    pub(crate) refine: bool,
    pub(crate) nemo_sgd: NemoSgdSettings,
    pub(crate) nemo: NemoSettings,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) max_moves: Option<usize>,
    pub(crate) min_gain_ms: Option<f64>,
    pub(crate) skip_advice: bool,
    pub(crate) listener: Option<Listener>,
}

#[derive(Clone)]
pub(crate) struct Listener(pub(crate) Arc<dyn Fn(&str) + Send + Sync>);

impl fmt::Debug for Listener {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Listener")
    }
}

impl PlaceOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    tributary_model::setters! {
        /// Picks the strategy.
        strategy: Strategy,
        /// Picks the device.
        device: Device,
        /// Seeds every random choice. The same input, seed and device give the same tree, at any
        /// number of threads.
        seed: u64,
        /// Sets the rules for the whole tree.
        limits: Limits,
        /// Sets how long `wedge`, and refining, search.
        effort: Effort,
        /// Improves the strategy's tree by `wedge`'s annealing. A tree that breaks a limit is first
        /// made to keep it, if that is possible.
        refine: bool,
        /// Overrides the settings of NEMO and NEMO+, which are otherwise swept.
        nemo: NemoSettings,
        /// Bounds how long `optimal` searches for a proof; 10 seconds by default.
        time_limit: Some(Duration),
        /// Overrides NEMO-SGD's hyperparameters.
        nemo_sgd: NemoSgdSettings,
        /// Lets one repair give at most this many nodes another parent. One that needs more is refused.
        max_moves: Some(usize),
        /// Lets a repair move a node by choice only if that saves it this much latency. The default is
        /// 0.2% of the mean direct latency. Queries, and trees on links or with requirements, move by choice only
        /// if it is set: to a fresh placement, if that lowers the mean latency by so much.
        min_gain_ms: Some(f64),
        /// Leaves the amount out of the remedy when queries under policies are refused. Finding it takes
        /// about a dozen more placements.
        skip_advice: bool,
    }

    pub(crate) fn time_for_proof(&self) -> Duration {
        self.time_limit.unwrap_or(DEFAULT_TIME_LIMIT)
    }

    pub(crate) fn tell(&self, step: &dyn fmt::Display) {
        tributary_model::interrupt::point();
        self.listener.iter().for_each(|listener| listener.0(&step.to_string()));
    }

    /// Calls `listener`, from any thread, with a few words on each step. The words may change
    /// between releases.
    #[must_use]
    pub fn on_progress(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Listener(Arc::new(listener))), ..self }
    }
}
