//! The strategies that the NEMO-SGD paper compares itself with (its section 4.1).
//!
//! [`direct`], [`leach`], [`mst`] and [`chain`] ignore capacities and limits, and leave it to the
//! judge to report the overloads. [`nemo`], [`nemo_plus`] and [`optimal`] respect them.

mod box_tree;
mod chain;
mod direct;
mod hosts;
mod leach;
mod mst;
mod nemo;
mod optimal;
mod vacancies;

pub use self::chain::chain;
pub use self::direct::direct;
pub use self::leach::leach;
pub use self::mst::mst;
pub use self::nemo::{NemoSettings, nemo, nemo_plus};
pub use self::optimal::optimal;
pub use crate::request::Solved;
use crate::{Placed, Request, tree_of};

/// The tree of these parents, with nothing to warn of.
fn placed(request: &Request, parents: &[u32]) -> Placed {
    Placed { tree: tree_of(request.topology, request.sink, parents), warnings: Vec::new() }
}
