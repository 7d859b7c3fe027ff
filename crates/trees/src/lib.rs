//! The planner of aggregation trees: NEMO-SGD, its baselines, and the default strategy `wedge`.
//!
//! | Folder | Its job |
//! |---|---|
//! | `strategies` | Builds a tree on coordinates or measurements |
//! | `on_links` | Builds a tree on a network of links |
//! | `anneal` | Improves a tree |
//! | `feasibility` | Proves that no tree exists, or packs one where a strategy finds none |
//! | `repair` | Keeps a tree valid while the network changes |
//!
//! This crate knows no files and no GPU library.

mod anneal;
mod effort;
mod feasibility;
mod on_links;
mod problem;
pub mod repair;
pub mod strategies;

use tributary_model::{Failure, Placed, Request};

pub use self::anneal::refine;
pub use self::effort::Effort;
pub use self::on_links::OnLinks;
pub use self::problem::{NO_PARENT, Solved, TreeProblem, tree_of};

/// The default strategy, `wedge`, on any kind of network.
pub fn default_tree(request: &Request, effort: Effort) -> Result<Placed, Failure> {
    OnLinks::of(request)
        .map_or_else(|| strategies::wedge::place(request, effort), |links| links.wedge(effort))
}
