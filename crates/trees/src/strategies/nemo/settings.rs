//! NEMO's hyperparameters.

use serde::Serialize;

use crate::strategies::nemo_sgd::MAX_GROUPS;
use crate::strategies::ranges;

/// Overrides for NEMO and NEMO+. What is left unset is swept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NemoSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) groups: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pull: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) merge_factor: Option<f32>,
}

impl NemoSettings {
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

    /// How many groups a level forms for each group of the level below, from 0 to 1.
    #[must_use]
    pub fn merge_factor(self, merge_factor: f32) -> Self {
        Self { merge_factor: Some(merge_factor), ..self }
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        ranges::check(&[
            ("groups", self.groups.map(f64::from), 1.0, MAX_GROUPS as f64),
            ("pull", self.pull.map(f64::from), 0.0, 1.0),
            ("the merge factor", self.merge_factor.map(f64::from), 0.0, 1.0),
        ])
    }
}
