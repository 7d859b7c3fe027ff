//! The planner of aggregation trees: NEMO-SGD, its baselines, and the default strategy `wedge`.
//!
//! | Folder | Its job |
//! |---|---|
//! | `strategies` | Builds a tree on coordinates or measurements |
//! | `on_links` | Builds a tree on a network of links |
//! | `anneal` | Improves a tree |
//! | `feasibility` | Proves that no tree exists, or packs one where a strategy finds none |
//! | `requirements` | Makes a tree keep rules, and lowers an objective other than latency |
//! | `repair` | Keeps a tree valid while the network changes |
//!
//! This crate knows no files and no GPU library.

mod anneal;
mod effort;
mod feasibility;
mod on_links;
mod problem;
pub mod repair;
mod requirements;
pub mod strategies;

use tributary_model::{Failure, Placed, Request, Required};

pub use self::anneal::refine;
pub use self::effort::Effort;
pub use self::on_links::OnLinks;
pub use self::problem::{NO_PARENT, Solved, TreeProblem, tree_of};
pub use self::requirements::meet;

/// The default strategy, `wedge`, on any kind of network and under any requirements.
pub fn default_tree(request: &Request, effort: Effort) -> Result<Placed, Failure> {
    match request.limits.requirements.are_plain() {
        true => Ok(requirements::with_ties_broken(request, effort, fastest_tree(request, effort)?)),
        false => meet(request, effort, &fastest_tree),
    }
}

fn fastest_tree(request: &Request, effort: Effort) -> Result<Placed, Failure> {
    OnLinks::of(request)
        .map_or_else(|| strategies::wedge::place(request, effort), |links| links.wedge(effort))
}
