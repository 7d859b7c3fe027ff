//! One front for trees and plans. The command line and the coordinator both call it.
//!
//! A [`Problem`] is a scenario with queries, or with the sink of a tree. It is placed, checked and
//! compared. The result is a [`Solution`], which owns all that it needs to be written or repaired.

mod aims;
mod backtest;
mod compare;
mod frontier;
mod problem;
mod repair;
mod solution;
mod stored;

pub use self::aims::missed_aims;
pub use self::backtest::Backtest;
pub use self::compare::{Choice, Lineup, attempt_tree, mark, too_slow};
pub use self::problem::Problem;
pub use self::repair::{Moved, Repaired};
pub use self::solution::{PlacedTree, Solution};
pub use self::stored::{Stored, completed};
