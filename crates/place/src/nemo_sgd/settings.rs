//! The hyperparameters, and the portfolio that spares users from tuning them.

use serde::{Deserialize, Serialize};

use super::draw;

/// The most groups that k-means forms. Times the dimensions, it is at most [`MAX_CENTRE_VALUES`].
pub const MAX_GROUPS: usize = 4096;
/// The most coordinates of all centres together, which bounds one thread's work on a GPU.
pub const MAX_CENTRE_VALUES: usize = 16_384;

/// Overrides for NEMO-SGD. What is left unset, a portfolio of trials explores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct NemoSgdSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    groups: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pull: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    penalty: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trials: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    map_within_group: bool,
}

/// One setting of every hyperparameter: one complete run of the three phases, level after level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trial {
    /// Seeds every [`draw`].
    pub seed: u32,
    /// How many groups the first level has.
    pub groups: u32,
    /// A later level has this many groups per stream.
    pub merge: f32,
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
    /// Whether replicas come from the group's own members alone, as in the paper.
    pub within_group: bool,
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

    pub(crate) fn validate(&self) -> Result<(), String> {
        let ranges = [
            ("groups", self.groups.map(f64::from), 1.0, MAX_GROUPS as f64),
            ("pull", self.pull.map(f64::from), 0.0, 1.0),
            ("penalty", self.penalty.map(f64::from), 0.0, 1000.0),
            ("trials", self.trials.map(f64::from), 1.0, 1024.0),
        ];
        ranges.into_iter().try_for_each(|(name, value, low, high)| match value {
            Some(value) if !(low..=high).contains(&value) => {
                Err(format!("{name} must lie between {low} and {high}, not at {}", value as f32))
            }
            _ => Ok(()),
        })
    }
}

/// The trials for a problem of this many nodes: fewer as it grows, the first a safe all-rounder.
pub fn portfolio(settings: &NemoSgdSettings, nodes: usize, seed: u64) -> Vec<Trial> {
    let seed = draw((seed >> 32) as u32, seed as u32);
    let count = settings.trials.unwrap_or((400_000 / nodes.max(1)).clamp(1, 128) as u32);
    let trial = |index: u32| {
        let seed = draw(seed, index);
        // Log-uniform between two bounds.
        let pick = |which: u32, safe: f32, low: f32, high: f32| {
            let env = |p:&str, d:f32| std::env::var(format!("{p}{which}")).map_or(d, |v| v.parse().unwrap());
            let (safe, low, high) = (env("S",safe), env("L",low), env("H",high));
            let share = draw(seed, which) as f32 / u32::MAX as f32;
            if index == 0 { safe } else { low * (high / low).powf(share) }
        };
        let groups = (nodes as f32).sqrt() * pick(0, 3.0, 0.3, 5.0);
        Trial {
            seed,
            groups: settings.groups.unwrap_or(groups.ceil() as u32),
            merge: pick(1, 0.05, 0.02, 0.3),
            pull: settings.pull.unwrap_or(pick(2, 0.5, 0.2, 0.95)),
            reach: if settings.pull.is_some() { f32::MAX } else { pick(3, 3.0, 2.0, 50.0) },
            penalty: settings.penalty.unwrap_or(pick(4, 1.0, 0.25, 8.0)),
            gain: pick(5, 4.0, 2.0, 16.0),
            slack: pick(6, 1.5, 1.0, 3.0),
            within_group: settings.map_within_group,
        }
    };
    (0..count).map(trial).collect()
}
