//! The hyperparameters that a user may override.

use serde::Serialize;

/// The most groups that k-means forms. Times the dimensions, it is at most [`MAX_CENTRE_VALUES`].
pub const MAX_GROUPS: usize = 4096;
/// The most coordinates of all centres together, which bounds one thread's work on a GPU.
pub const MAX_CENTRE_VALUES: usize = 16_384;

/// Overrides for NEMO-SGD. What is left unset, a portfolio of trials explores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NemoSgdSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) groups: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pull: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) penalty: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) trials: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) map_within_group: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) no_sink_fill: bool,
}

impl NemoSgdSettings {
    /// No overrides.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many groups k-means forms on the first level, from 1 to 4,096.
    #[must_use]
    pub fn groups(self, groups: u32) -> Self {
        Self { groups: Some(groups), ..self }
    }

    /// How far a virtual aggregator rests from its group toward the sink, from 0 to 1.
    #[must_use]
    pub fn pull(self, pull: f32) -> Self {
        Self { pull: Some(pull), ..self }
    }

    /// The weight γ of the capacity penalty, from 0 (off) to 1,000.
    #[must_use]
    pub fn penalty(self, penalty: f32) -> Self {
        Self { penalty: Some(penalty), ..self }
    }

    /// How many settings to try, from 1 to 1,024.
    #[must_use]
    pub fn trials(self, trials: u32) -> Self {
        Self { trials: Some(trials), ..self }
    }

    /// Maps a virtual aggregator only to members of its own group, as the paper does.
    #[must_use]
    pub fn map_within_group(self, map_within_group: bool) -> Self {
        Self { map_within_group, ..self }
    }

    /// Leaves the sink's spare capacity unused after the last level, as the paper does.
    #[must_use]
    pub fn no_sink_fill(self, no_sink_fill: bool) -> Self {
        Self { no_sink_fill, ..self }
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        crate::strategies::ranges::check(&[
            ("groups", self.groups.map(f64::from), 1.0, MAX_GROUPS as f64),
            ("pull", self.pull.map(f64::from), 0.0, 1.0),
            ("penalty", self.penalty.map(f64::from), 0.0, 1000.0),
            ("trials", self.trials.map(f64::from), 1.0, 1024.0),
        ])
    }
}
