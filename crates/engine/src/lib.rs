//! Runs the two planners, and has every result judged.
//!
//! [`Problem`] and [`Solution`] are the one front for trees and plans. Below them are the library's
//! own types: [`Placement`] for a tree, and [`Workload`] and [`ExecutionPlan`] for queries.
//!
//! This crate knows no file system and no HTTP. It is internal: programs use the `tributary` crate.

mod advice;
mod device;
mod embedding;
mod front;
mod live;
mod measured;
mod options;
mod placement;
pub mod policies;
mod queries;
mod query_error;
mod scenario;
mod strategy;

pub use self::device::{Device, EarlyOpening};
pub use self::embedding::{EmbedError, Embedding, embed, embed_into, embed_on};
pub use self::front::{
    Backtest, Choice, Lineup, Moved, PlacedTree, Problem, Repaired, Solution, Stored, attempt_tree,
    completed, mark, missed_aims, too_slow,
};
pub use self::live::{LiveTree, place_from};
pub use self::measured::{measured_topology, read_topology};
pub use self::options::PlaceOptions;
pub use self::placement::{PlaceError, Placement, place};
pub use self::policies::{Catalog, read_policy};
pub use self::queries::{
    Decision, ExecutionPlan, Explained, Moves, OperatorMove, PlacedOperator, PlanFile, Query,
    Workload, explainer, sharing,
};
pub use self::query_error::{QueryError, cause_of};
pub use self::scenario::{read_changes, read_frame, read_scenario};
pub use self::strategy::{Strategy, describe, has_use_for, places_queries, usual_on};
