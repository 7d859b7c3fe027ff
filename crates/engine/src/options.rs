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

    /// Picks the strategy.
    #[must_use]
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// Picks the device.
    #[must_use]
    pub fn device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Seeds every random choice. The same input, seed and device give the same tree, at any
    /// number of threads.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets the rules for the whole tree.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets how long `wedge`, and refining, search.
    #[must_use]
    pub fn effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }

    /// Improves the strategy's tree by `wedge`'s annealing. A tree that breaks a limit is first
    /// made to keep it, if that is possible.
    #[must_use]
    pub fn refine(self, refine: bool) -> Self {
        Self { refine, ..self }
    }

    /// Overrides the settings of NEMO and NEMO+, which are otherwise swept.
    #[must_use]
    pub fn nemo(self, nemo: NemoSettings) -> Self {
        Self { nemo, ..self }
    }

    /// Bounds how long `optimal` searches for a proof; 10 seconds by default.
    #[must_use]
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit: Some(time_limit), ..self }
    }

    /// Overrides NEMO-SGD's hyperparameters.
    #[must_use]
    pub fn nemo_sgd(self, nemo_sgd: NemoSgdSettings) -> Self {
        Self { nemo_sgd, ..self }
    }

    /// Lets one repair give at most this many nodes another parent. One that needs more is refused.
    #[must_use]
    pub fn max_moves(self, nodes: usize) -> Self {
        Self { max_moves: Some(nodes), ..self }
    }

    /// Lets a repair move a node by choice only if that saves it this much latency. The default is
    /// 0.2% of the mean direct latency.
    #[must_use]
    pub fn min_gain_ms(self, min_gain_ms: f64) -> Self {
        Self { min_gain_ms: Some(min_gain_ms), ..self }
    }

    pub(crate) fn time_for_proof(&self) -> Duration {
        self.time_limit.unwrap_or(DEFAULT_TIME_LIMIT)
    }

    pub(crate) fn tell(&self, step: &dyn fmt::Display) {
        self.listener.iter().for_each(|listener| listener.0(&step.to_string()));
    }

    /// Calls `listener`, from any thread, with a few words on each step. The words may change
    /// between releases.
    #[must_use]
    pub fn on_progress(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Listener(Arc::new(listener))), ..self }
    }
}
