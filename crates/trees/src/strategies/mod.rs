//! The tree strategies on coordinates and measurements, one file or folder each.
//!
//! [`wedge`] is the default, and [`nemo_sgd`] is the paper's. The others are the paper's baselines
//! (its section 4.1). [`direct`], [`leach`], [`mst`] and [`chain`] ignore limits, and leave it to
//! the judge to report the overloads.

mod chain;
mod direct;
mod leach;
mod mst;
mod nemo;
pub mod nemo_sgd;
mod optimal;
pub mod wedge;

// What several strategies share.
mod box_tree;
mod hosts;
mod ranges;
mod soonest;
mod vacancies;

use tributary_model::{Placed, Request};

pub use self::chain::chain;
pub use self::direct::direct;
pub use self::leach::leach;
pub use self::mst::mst;
pub use self::nemo::{NemoSettings, nemo, nemo_plus};
pub use self::optimal::optimal;
use crate::tree_of;

/// The tree of these parents, with nothing to warn of.
fn placed(request: &Request, parents: &[u32]) -> Placed {
    Placed { tree: tree_of(request.topology, request.sink, parents), warnings: Vec::new() }
}
