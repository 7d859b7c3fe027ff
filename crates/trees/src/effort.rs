//! How long to search.

use tributary_model::named;

/// How much time to trade for a better tree. It counts moves and never reads the clock, so the
/// tree does not depend on the machine's speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Effort {
    /// No annealing at all.
    None,
    /// A fifth of the default.
    Low,
    /// About a second at most, up to a million nodes on two cores.
    #[default]
    Medium,
    /// Six times the default, and more on large trees, all of whose nodes are annealed.
    High,
    /// Forty times the default, and more on large trees.
    Max,
}

named!(Effort, "effort": None = "none", Low = "low", Medium = "medium", High = "high", Max = "max");

impl Effort {
    /// A count of moves, from what it is at the default effort.
    pub(crate) fn scale(self, moves: u64) -> u64 {
        match self {
            Self::None => 0,
            Self::Low => moves / 5,
            Self::Medium => moves,
            Self::High => moves * 6,
            Self::Max => moves * 40,
        }
    }
}
