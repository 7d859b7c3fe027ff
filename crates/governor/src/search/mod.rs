//! Runs the two phases for every branch of a job, and backtracks where they get stuck.
//!
//! [`hosts`] chooses a node for each singleton step, from the [`candidates`]. For each such choice,
//! [`routing`] selects a path and assigns the operators, branch by branch. A branch that does not
//! fit goes to [`a_star`], and then to [`eviction`]. [`polish`] improves the finished draft.
//! [`long_routes`] is a shortcut for a job whose routes are too long to be walked one by one.

pub(crate) mod a_star;
mod candidates;
pub(crate) mod eviction;
pub(crate) mod hosts;
pub(crate) mod long_routes;
mod polish;
pub(crate) mod routing;

pub(crate) use self::a_star::{PathQuery, Search};
pub(crate) use self::eviction::Stream;
pub(crate) use self::hosts::{Solved, solve};
pub(crate) use self::routing::{Attempt, Fit, Router, Stuck};
