//! What a strategy is asked, and the ways in which it can fail.

use std::fmt;

use tributary_model::{Limits, NodeId, Topology, Tree};

/// Hears what a long placement is busy with.
pub type Progress<'a> = &'a (dyn Fn(&dyn fmt::Display) + Sync);

/// A request for a tree.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The network.
    pub topology: &'a Topology,
    /// The root, which must be one of the topology's nodes.
    pub sink: NodeId,
    /// Rules for the whole tree, with every value in range.
    pub limits: Limits,
    /// Seeds every random choice.
    pub seed: u64,
    /// Hears of each step.
    pub progress: Progress<'a>,
}

/// A strategy's tree, not yet judged.
#[derive(Clone, Debug)]
pub struct Placed {
    /// Who sends to whom.
    pub tree: Tree,
    /// What the user should know about how it came about.
    pub warnings: Vec<String>,
}

/// Why a strategy has no tree.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// No valid tree exists, or none was found.
    #[error(transparent)]
    Refused(Refusal),
    /// A setting is out of range, or the strategy does not apply to this input.
    #[error("{0}")]
    Unsuitable(String),
    /// The device failed.
    #[error("{0}")]
    Device(String),
}

/// Why there is no valid placement, and what would help.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Refusal {
    /// True if no valid tree exists; false if the search gave up.
    pub proven: bool,
    /// Which limit binds, and where.
    pub reason: String,
    /// How much load finds no room, in the unit of the weights.
    pub short_by: f64,
    /// What to change.
    pub remedy: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.proven {
            true => "no valid placement exists",
            false => "no valid placement was found, though one may exist",
        };
        let short_by = tributary_model::text::amount(self.short_by);
        write!(out, "{verdict}: {} (short by {short_by}). {}", self.reason, self.remedy)
    }
}

impl std::error::Error for Refusal {}
