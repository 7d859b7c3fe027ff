//! How to place.

use std::fmt;
use std::sync::Arc;

use tributary_place::named;

use crate::{Device, Limits, NemoSgdSettings};

/// A way to build a tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// NEMO-SGD: k-means groups, and aggregators placed by gradient descent.
    #[default]
    NemoSgd,
}

named!(Strategy, "strategy": NemoSgd = "nemo-sgd");

/// Options for [`place`](crate::place). The defaults need no tuning.
#[derive(Clone, Debug, Default)]
pub struct PlaceOptions {
    pub(crate) strategy: Strategy,
    pub(crate) device: Device,
    pub(crate) seed: u64,
    pub(crate) limits: Limits,
    pub(crate) nemo_sgd: NemoSgdSettings,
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

    /// Overrides NEMO-SGD's hyperparameters.
    #[must_use]
    pub fn nemo_sgd(self, nemo_sgd: NemoSgdSettings) -> Self {
        Self { nemo_sgd, ..self }
    }

    /// Calls `listener`, from any thread, with a few words on each step. The words may change
    /// between releases.
    #[must_use]
    pub fn on_progress(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Listener(Arc::new(listener))), ..self }
    }
}
